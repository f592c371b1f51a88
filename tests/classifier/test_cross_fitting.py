"""Transformers with their own cv, against fitting them on the real rows by hand."""

import pickle

import numpy as np
import pytest
from imblearn.over_sampling import SMOTENC
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler, TargetEncoder

from smote_geom import ResampledClassifier, SafeCloudSampler, SmoteSimulator

from .recorder import Recorder

SAMPLER = SmoteSimulator(categorical_features=[0, 2], random_state=0)


class SeededEncoder(TargetEncoder):
    """How to seed the folds differs between versions of scikit-learn."""

    def fit_transform(self, X, y, **parameters):
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            return super().fit_transform(X, y, **parameters)
        finally:
            np.random.set_state(state)  # noqa: NPY002


class Negator(TransformerMixin, BaseEstimator):
    """For tests under routing, where the TargetEncoder of scikit-learn 1.9 fails by itself."""

    cv = 3

    def fit(self, X, y):
        self.n_rows_ = len(X)
        return self

    def transform(self, X):
        return -X


def shops(n_rows, rng):
    """A shop that says nothing, a number that says much, and a weekday."""
    y = (rng.random(n_rows) < 0.08).astype(int)
    numbers = rng.normal(size=n_rows) + 1.5 * y
    return np.column_stack([rng.integers(300, size=n_rows), numbers, np.arange(n_rows) % 7]), y


def encoder(**settings):
    steps = (
        (OneHotEncoder(sparse_output="sparse_threshold" in settings), [2]),
        (SeededEncoder(), [0]),
    )
    return make_column_transformer(*steps, remainder="passthrough", **settings)


def as_array(table):
    return table.toarray() if sparse.issparse(table) else np.asarray(table)


@pytest.mark.parametrize(
    "sampler",
    [SAMPLER, SafeCloudSampler(categorical_features=[0, 2]), SMOTENC([0, 2], random_state=0)],
)
def test_a_target_encoder_does_as_well_as_before_the_sampler(sampler, rng):
    (X, y), (X_test, y_test) = shops(1500, rng), shops(4000, rng)
    inside = ResampledClassifier(sampler, make_pipeline(encoder(), LogisticRegression()))
    before = make_pipeline(encoder(), ResampledClassifier(SmoteSimulator(), LogisticRegression()))
    scores = [
        roc_auc_score(y_test, model.fit(X, y).decision_function(X_test))
        for model in (inside, before)
    ]
    leaky = make_pipeline(encoder(), LogisticRegression()).fit(*clone(sampler).fit_resample(X, y))
    assert scores[0] > scores[1] - 0.015
    assert scores[0] > roc_auc_score(y_test, leaky.decision_function(X_test)) + 0.03


@pytest.mark.parametrize("output", ["default", "sparse", "pandas", "polars"])
def test_new_rows_take_their_parents_cross_fitted_cells(output, tmp_path, rng):
    (X, y), weights = shops(400, rng), np.arange(400) % 5
    steps = encoder(sparse_threshold=1) if output == "sparse" else encoder()
    if output in ("pandas", "polars"):
        pytest.importorskip(output)
        steps.set_output(transform=output)
    inner = Pipeline([("encode", steps), ("last", Recorder())], memory=str(tmp_path))
    model = ResampledClassifier(SAMPLER, inner).fit(X, y, weights)
    fitted = pickle.loads(pickle.dumps(model)).estimator_

    X, y, sampler = X[weights > 0], y[weights > 0], clone(SAMPLER)
    cross_fitted = steps.fit_transform(X, y)
    expected = as_array(steps.transform(sampler.fit_resample(X, y)[0])).copy()
    expected[:, 7] = sampler.provenance_.expand(as_array(cross_fitted)[:, 7])
    assert type(fitted[-1].X_) is type(cross_fitted)
    assert_array_equal(as_array(fitted[-1].X_), expected)
    assert_array_equal(fitted[-1].weights_, sampler.provenance_.expand(weights[weights > 0]))
    assert list(fitted.named_steps) == ["encode", "last"]
    assert_array_equal(as_array(fitted[0].transform(X)), as_array(steps.transform(X)))


@pytest.mark.parametrize("as_frame", [False, True])
def test_text_and_missing_cells_pass_by(as_frame, rng):
    pd = pytest.importorskip("pandas")
    X, y = shops(400, rng)
    frame = pd.DataFrame({"shop": pd.Categorical(X[:, 0]), "x": X[:, 1]})
    frame = frame.assign(x=frame.x.where(X[:, 2] > 0), day=rng.choice(["a", "b", None], 400))
    steps = make_column_transformer((SeededEncoder(), ["shop"]), remainder="passthrough")
    steps.set_output(transform="pandas" if as_frame else "default")
    sampler = SmoteSimulator(column_types={"shop": "category"}, random_state=0)
    seen = ResampledClassifier(sampler, make_pipeline(steps, Recorder())).fit(frame, y).estimator_
    expected = pd.DataFrame(steps.fit(frame, y).transform(sampler.fit_resample(frame, y)[0]))
    cross_fitted = pd.DataFrame(steps.fit_transform(frame, y)).iloc[:, 0]
    expected.iloc[:, 0] = sampler.provenance_.expand(cross_fitted)
    pd.testing.assert_frame_equal(pd.DataFrame(seen[-1].X_), expected)


def test_each_step_gets_its_own_rows_of_a_parameter(routing, rng):
    (X, y), weights = shops(400, rng), rng.exponential(size=400)
    scaler, last = StandardScaler(), Recorder(early_stopping=True)
    given = {"scale__sample_weight": weights}
    if routing:
        scaler.set_fit_request(sample_weight=True)
        last.set_fit_request(sample_weight=True)
        given = {}
    inner = Pipeline([("scale", scaler), ("encode", Negator()), ("last", last)])
    model = ResampledClassifier(SAMPLER, inner).fit(X, y, weights, **given)
    fitted, provenance = model.estimator_, model.sampler_.provenance_
    real = provenance.expand(np.arange(400))[~provenance.is_synthetic]
    assert_allclose(fitted[0].mean_, np.average(X[real], axis=0, weights=weights[real]))
    assert fitted[1].n_rows_ == len(real)
    assert_array_equal(fitted[-1].weights_, provenance.expand(weights))
    assert_allclose(fitted[-1].X_val_, fitted[:-1].transform(np.delete(X, real, axis=0)))


@pytest.mark.usefixtures("with_routing")
def test_a_pipeline_still_transforms_its_listed_inputs(rng):
    (X, y), last = shops(400, rng), Recorder().set_fit_request(X_val=True, y_val=True)
    inner = make_pipeline(Negator(), StandardScaler(), last, transform_input=["X_val"])
    fitted = ResampledClassifier(SAMPLER, inner).fit(X, y, X_val=X[:9], y_val=y[:9]).estimator_
    assert_allclose(fitted[-1].X_val_, fitted[:-1].transform(X[:9]))


def test_a_selector_cross_validates_on_real_rows(data):
    selector = RFECV(LogisticRegression(), cv=2)
    model = ResampledClassifier(SmoteSimulator(), make_pipeline(selector, Recorder())).fit(*data)
    scores = [
        one.cv_results_["mean_test_score"] for one in (model.estimator_[0], selector.fit(*data))
    ]
    assert_array_equal(*scores)


@pytest.mark.parametrize("solver", ["full", "randomized"])
@pytest.mark.parametrize("kind", ["normal", "repeating"])
def test_steps_that_merely_approximate_leave_new_rows_new(solver, kind, rng):
    X, y = rng.normal(size=(200, 60)) + 100, (np.arange(200) < 40).astype(int)
    if kind == "repeating":
        X = X[np.arange(200) // 4 * 4]
    given, sampler = X.copy(), SmoteSimulator(k_neighbors=9, column_types="dtypes", random_state=0)
    # With few rows that differ, the randomized solver is exact but for rounding.
    components = PCA(45 if kind == "repeating" else 5, svd_solver=solver, random_state=0)
    inner = make_pipeline(StandardScaler(copy=False), components, Negator(), Recorder())
    fitted = ResampledClassifier(sampler, inner).fit(X, y).estimator_
    assert_array_equal(X, given)
    assert_allclose(fitted[-1].X_, fitted[:-1].transform(sampler.fit_resample(X, y)[0]), atol=0.6)
    assert len(np.unique(fitted[-1].X_[200:].round(6), axis=0)) > 60


def test_a_step_that_mixes_codes_with_numbers_leaks_nothing_and_copies_nothing(rng):
    (X, y), (X_test, y_test) = shops(1500, rng), shops(4000, rng)
    mixing = make_pipeline(encoder(), Normalizer())
    seen = ResampledClassifier(SAMPLER, make_pipeline(mixing, Recorder())).fit(X, y).estimator_
    assert len(np.unique(seen[-1].X_, axis=0)) > 0.99 * len(seen[-1].X_)
    scores = LogisticRegression().fit(seen[-1].X_, seen[-1].y_).decision_function
    assert roc_auc_score(y_test, scores(seen[0].transform(X_test))) > 0.82


@pytest.mark.parametrize("outer", [[], [("first", StandardScaler())]])
def test_a_nested_pipeline_gives_what_a_flat_one_does(outer, rng):
    (X, y), weights = shops(400, rng), rng.exponential(size=400)
    steps = [("scale", StandardScaler()), ("encode", encoder()), ("last", Recorder(True))]
    flat = ResampledClassifier(SAMPLER, Pipeline(outer + steps))
    flat = flat.fit(X, y, weights, scale__sample_weight=weights).estimator_
    nested = ResampledClassifier(SAMPLER, Pipeline([*outer, ("inner", Pipeline(steps))]))
    nested = nested.fit(X, y, weights, inner__scale__sample_weight=weights).estimator_
    assert list(nested[-1].named_steps) == ["scale", "encode", "last"]
    assert len(nested) == len(outer) + 1
    assert_array_equal(nested[-1][0].mean_, flat["scale"].mean_)
    for name in ("X_", "weights_", "X_val_"):
        assert_array_equal(getattr(nested[-1][-1], name), getattr(flat[-1], name))


@pytest.mark.usefixtures("with_routing")
@pytest.mark.parametrize("last_asks", [False, True])
def test_a_selector_gets_its_routed_weights_and_groups(last_asks, data, rng):
    weights, groups = rng.exponential(size=300), np.arange(300) % 4
    linear = LogisticRegression().set_fit_request(sample_weight=True)
    scorer = make_scorer(accuracy_score).set_score_request(sample_weight=False)
    selector = RFECV(linear, cv=GroupKFold(2), scoring=scorer)
    inner = make_pipeline(
        selector, Recorder().set_fit_request(sample_weight=last_asks, groups=False)
    )
    try:
        alone = clone(inner).fit(*data, sample_weight=weights, groups=groups)[0]
    except TypeError:
        pytest.skip("this scikit-learn routes nothing to a selector in a pipeline")
    model = ResampledClassifier(SmoteSimulator(), inner).fit(*data, weights, groups=groups)
    assert_array_equal(model.estimator_[0].estimator_.coef_, alone.estimator_.coef_)


def test_an_encoder_that_meets_interpolated_numbers_says_what_to_do(rng):
    model = ResampledClassifier(SMOTENC([0]), make_pipeline(encoder(), LogisticRegression()))
    with pytest.raises(ValueError, match="make that column a category in the sampler"):
        model.fit(*shops(400, rng))


def test_a_new_combination_of_categories_takes_only_cross_fitted_codes(rng):
    X, y = rng.integers(60, size=(400, 3)), (np.arange(400) < 40).astype(int)
    sampler = SmoteSimulator(categorical_features=[0, 1, 2], random_state=0)
    model = ResampledClassifier(sampler, make_pipeline(SeededEncoder(), Recorder())).fit(X, y)
    provenance = model.sampler_.provenance_
    assert (sampler.fit_resample(X, y)[0] != provenance.expand(X)).any()
    expected = provenance.expand(SeededEncoder().fit_transform(X, y))
    assert_array_equal(model.estimator_[-1].X_, expected)
