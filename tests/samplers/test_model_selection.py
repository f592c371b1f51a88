import numpy as np
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from smote_geom import ResampledClassifier, SmoteSimulator


def test_both_pipelines_equal_resampling_by_hand(AnySampler, data):
    X, y = data
    sampler, scaled = AnySampler(random_state=0), StandardScaler().fit_transform(X)
    expected = LogisticRegression().fit(*sampler.fit_resample(scaled, y)).predict_proba(scaled)
    for model in (
        make_pipeline(StandardScaler(), sampler, LogisticRegression()),
        pipeline.make_pipeline(
            StandardScaler(), ResampledClassifier(sampler, LogisticRegression())
        ),
    ):
        assert_allclose(model.fit(X, y).predict_proba(X), expected)
        assert cross_validate(model, X, y, scoring="f1_macro")["test_score"].mean() > 0.7


@pytest.mark.filterwarnings("ignore:Class 1 (has only [69] rows|is nearly all noise|has no row)")
def test_parallel_grid_with_k_above_the_class_size(AnySampler, rng):
    y = np.repeat([0, 1], [90, 9])
    X = rng.normal(size=(99, 3)) + 2 * y[:, None]
    model = make_pipeline(AnySampler(random_state=0), LogisticRegression())
    grid = {f"{model.steps[0][0]}__k_neighbors": [1, 5, 9]}
    parallel, serial = (
        GridSearchCV(model, grid, cv=3, n_jobs=n_jobs, scoring="neg_log_loss", error_score="raise")
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for n_jobs in (2, 1)
    )
    assert np.isfinite(parallel).all()
    assert_allclose(parallel, serial)


def test_balanced_bagging(Sampler, data):
    model = BalancedBaggingClassifier(sampler=Sampler(), random_state=0).fit(*data)
    assert all(len(bag["sampler"].provenance_) > 0 for bag in model.estimators_)
    assert model.score(*data) > 0.9


def test_weights_follow_the_nearer_parent_and_zero_weights_parent_nothing(Sampler, data, rng):
    X, y = data
    weights = rng.integers(4, size=300).astype(float)
    X[weights == 0] = 1e6
    model = ResampledClassifier(Sampler(random_state=0), LogisticRegression())
    model.fit(X, y, sample_weight=weights)

    X, y, weights = (values[weights > 0] for values in (X, y, weights))
    sampler = Sampler(random_state=0)
    X_res, y_res = sampler.fit_resample(X, y)
    p = sampler.provenance_
    carried = np.append(weights, weights[p.parents[np.arange(len(p)), p.weights.argmax(axis=1)]])
    assert_allclose(model.coef_, LogisticRegression().fit(X_res, y_res, carried).coef_)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_cross_a_grid_search(data, routing, rng):
    weights = rng.exponential(size=300)
    model = ResampledClassifier(SmoteSimulator(random_state=0), LogisticRegression())
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, {"sampler__k_neighbors": [2, 6]}, error_score="raise")
        search.fit(*data, sample_weight=weights)
    model.set_params(**search.best_params_)
    assert_allclose(search.best_estimator_.coef_, model.fit(*data, sample_weight=weights).coef_)
    assert not np.allclose(search.best_estimator_.coef_, model.fit(*data).coef_)


def test_exposes_what_the_inner_estimator_exposes(data):
    linear = ResampledClassifier(SmoteSimulator(), LinearSVC())
    forest = ResampledClassifier(SmoteSimulator(), RandomForestClassifier(5))
    assert not hasattr(linear, "classes_")
    for model in (linear.fit(*data), forest.fit(*data)):
        assert_array_equal(model.classes_, [0, 1, 2])
        for name in ("predict_proba", "decision_function", "coef_", "feature_importances_"):
            assert hasattr(model, name) == hasattr(model.estimator_, name)


def test_weights_with_other_libraries_samplers(data, rng):
    (X, y), weights = data, rng.exponential(size=300)
    model = ResampledClassifier(RandomUnderSampler(random_state=0), LogisticRegression())
    kept = model.fit(X, y, weights).sampler_.sample_indices_
    assert_allclose(model.coef_, LogisticRegression().fit(X[kept], y[kept], weights[kept]).coef_)
    with pytest.raises(ValueError, match="SMOTE does not say where its rows come from"):
        model.set_params(sampler=SMOTE()).fit(X, y, weights)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_end_of_an_inner_pipeline(data, routing, rng):
    weights, sampler = rng.exponential(size=300), SmoteSimulator(random_state=0)
    expected = ResampledClassifier(sampler, LogisticRegression()).fit(*data, weights).coef_
    with config_context(enable_metadata_routing=routing):
        last = LogisticRegression()
        if routing:
            last.set_fit_request(sample_weight=True)
        model = ResampledClassifier(sampler, pipeline.make_pipeline("passthrough", last))
        assert_allclose(model.fit(*data, weights).estimator_[-1].coef_, expected)


def test_an_estimator_can_decline_weights(data, rng):
    with config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight=False)
        model = ResampledClassifier(SmoteSimulator(random_state=0), inner)
        assert_allclose(model.fit(*data, rng.exponential(size=300)).coef_, model.fit(*data).coef_)


def test_other_fit_parameters_pass_through(data):
    model = ResampledClassifier(
        SmoteSimulator(), SGDClassifier(learning_rate="constant", eta0=1e-12)
    )
    assert_allclose(model.fit(*data, coef_init=np.ones((3, 4))).coef_, 1, atol=1e-6)
