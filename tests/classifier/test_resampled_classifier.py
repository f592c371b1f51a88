"""Chains of samplers, weights and fit parameters, against doing each step by hand."""

import numpy as np
import pytest
from imblearn import pipeline as imblearn_pipeline
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from smote_geom import ResampledClassifier, ResampledClassifierCV, SafeCloudSampler, SmoteSimulator

from .recorder import Recorder

SAMPLER = SmoteSimulator(random_state=0)


@pytest.mark.parametrize("make", [make_pipeline, imblearn_pipeline.make_pipeline])
def test_a_transformer_in_the_sampler_is_refused(make, data):
    model = ResampledClassifier(make(StandardScaler(), SAMPLER), LogisticRegression())
    with pytest.raises(ValueError, match=r"StandardScaler.*make_pipeline\(transformer, Resampled"):
        model.fit(*data)


def test_weights_follow_a_chain_of_samplers(data, rng):
    (X, y), weights = data, rng.exponential(size=300)
    steps = [RandomUnderSampler(sampling_strategy={0: 150}, random_state=0), SAMPLER, TomekLinks()]
    chain = imblearn_pipeline.make_pipeline(*steps, "passthrough")
    model = ResampledClassifier(chain, Recorder()).fit(X, y, weights)

    under, over, clean = map(clone, steps)
    expected = clean.fit_resample(*over.fit_resample(*under.fit_resample(X, y)))[0]
    carried = over.provenance_.expand(weights[under.sample_indices_])[clean.sample_indices_]
    assert_array_equal(model.X_, expected)
    assert_array_equal(model.weights_, carried)
    assert len(model.sampler_[1].provenance_) == 200


@pytest.mark.parametrize("sampler", ["passthrough", None])
def test_no_sampler_is_the_estimator_alone(sampler, data, rng):
    weights = rng.integers(3, size=300)
    forest = RandomForestClassifier(30, oob_score=True, random_state=0)
    model = ResampledClassifier(sampler, forest).fit(*data, weights)
    assert_array_equal(
        model.oob_decision_function_, forest.fit(*data, weights).oob_decision_function_
    )
    grid = {"sampler": [sampler, SAMPLER]}
    search = GridSearchCV(ResampledClassifier(SAMPLER, LogisticRegression()), grid).fit(*data)
    alone = cross_validate(LogisticRegression(), *data)["test_score"].mean()
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(alone)


@pytest.mark.parametrize("name", ["oob_score_", "oob_decision_function_"])
def test_out_of_bag_attributes_say_why_they_are_absent(name, data):
    forest = RandomForestClassifier(30, oob_score=True, random_state=0)
    with pytest.raises(AttributeError, match=f"{name} is not passed on.*cross_val_score"):
        getattr(ResampledClassifier(SAMPLER, forest).fit(*data), name)


def test_bagging_an_estimator_that_takes_no_weights(data, routing):
    model = ResampledClassifier(SAMPLER, KNeighborsClassifier())
    assert BaggingClassifier(model, random_state=0).fit(*data).score(*data) > 0.85


@pytest.mark.parametrize("wrap", [lambda step: step, make_pipeline], ids=["alone", "pipeline"])
def test_whole_weights_repeat_rows_and_others_are_refused(wrap, data, routing, rng):
    (X, y), counts = data, rng.integers(1, 4, size=300)
    model = ResampledClassifier(SAMPLER, wrap(KNeighborsClassifier())).fit(X, y, counts)
    sampler = clone(SAMPLER)
    rows = sampler.fit_resample(X, y)
    repeated = (np.repeat(part, sampler.provenance_.expand(counts), axis=0) for part in rows)
    expected = KNeighborsClassifier().fit(*repeated)
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        model.fit(X, y, counts / 2)
    with pytest.raises(MemoryError, match="sample_weight"):
        model.fit(X, y, counts * 10**12)


def test_parameters_follow_the_rows_but_a_validation_set_does_not(data, routing):
    (X, y), groups = data, [f"group {row}" for row in range(300)]
    weights, inner = np.arange(300) % 5, Recorder(early_stopping=True)
    if routing:
        inner.set_fit_request(groups=True, X_val=True, y_val=True)
    model = ResampledClassifier(SAMPLER, inner)
    model.fit(X, y, weights, groups=groups, X_val=-X, y_val=y)
    expected = model.sampler_.provenance_.expand(groups)
    assert_array_equal(model.groups_, expected)
    assert_array_equal(model.X_val_, -X)
    assert_array_equal(model.y_val_, y)


def test_parameters_that_cannot_follow_the_rows_are_refused_by_name(data):
    with pytest.raises(ValueError, match="so groups cannot follow them"):
        ResampledClassifier(SMOTE(), Recorder()).fit(*data, groups=np.arange(300))


@pytest.mark.usefixtures("with_routing")
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_aliases_are_routed_from_outside(in_pipeline, data):
    (X, y), weights = data, np.arange(300) % 5
    inner = Recorder().set_fit_request(sample_weight="costs", groups="sites", X_val="later")
    model = make_pipeline(
        ResampledClassifier(SAMPLER, make_pipeline(inner) if in_pipeline else inner)
    )
    fitted = model.fit(X, y, costs=weights, sites=y, later=-X)[-1]
    seen = fitted.estimator_[-1] if in_pipeline else fitted
    assert_array_equal(seen.weights_, fitted.sampler_.provenance_.expand(weights))
    assert_array_equal(seen.groups_, seen.y_)
    assert_array_equal(seen.X_val_, -X)
    with pytest.raises(TypeError, match="unheard_of"):
        model.fit(X, y, unheard_of=y)


def test_prediction_passes_keywords_on(data, routing):
    inner = Recorder()
    if routing:
        inner.set_predict_request(answer=True).set_predict_proba_request(answer=True)
    model = make_pipeline(ResampledClassifier(SAMPLER, inner)).fit(*data)
    assert set(model.predict(data[0], answer=2)) == {2}
    assert model.predict_proba(data[0], answer=1)[:, 1].all()


@pytest.mark.parametrize("stops_early", [False, True])
@pytest.mark.parametrize("first", [None, RandomUnderSampler(sampling_strategy={0: 90})])
def test_provenance_and_safe_levels_refer_to_the_given_rows(stops_early, first, data):
    (X, y), weights = data, np.arange(300) % 5
    chain = imblearn_pipeline.make_pipeline(first, SafeCloudSampler(random_state=0))
    model = ResampledClassifier(chain, Recorder(stops_early)).fit(X, y, weights)
    sampler = model.sampler_[-1]
    provenance, is_new = sampler.provenance_, sampler.provenance_.is_synthetic

    rebuilt = np.einsum("np,npc->nc", provenance.weights, X[provenance.parents])
    real = model.X_[~is_new]
    assert_allclose(model.X_[is_new], rebuilt.clip(real.min(axis=0), real.max(axis=0)))
    assert_array_equal(y[provenance.base], model.y_[is_new])
    assert_array_equal(provenance.expand(weights), model.weights_)
    seen = provenance.expand(np.arange(300))[~is_new]
    assert_array_equal(X[seen], real)
    if first is not None:
        assert_array_equal(model.sampler_[0].sample_indices_, seen)

    expected = np.full(300, -1)
    expected[seen] = clone(sampler).fit(X[seen], y[seen]).safe_levels_
    assert_array_equal(sampler.safe_levels_, expected)


def test_steps_after_new_rows_count_their_own_input(data):
    chain = imblearn_pipeline.make_pipeline(SAMPLER, TomekLinks())
    (X, y), is_used = data, np.arange(300) % 5 > 0
    model = ResampledClassifier(chain, Recorder()).fit(X, y, is_used)
    X_res, _ = clone(SAMPLER).fit_resample(X[is_used], y[is_used])
    assert_array_equal(X_res[model.sampler_[1].sample_indices_], model.X_)


CLASSIFIERS = pytest.mark.parametrize("Classifier", [ResampledClassifier, ResampledClassifierCV])


@CLASSIFIERS
@pytest.mark.parametrize(
    "wrap",
    [lambda step: step, make_pipeline, lambda step: GridSearchCV(step, {}, cv=2)],
    ids=["alone", "pipeline", "search"],
)
def test_a_stack_with_the_default_final_estimator(Classifier, wrap, data):
    X, y = data[0], data[1] == 2
    stack = wrap(StackingClassifier([("linear", LogisticRegression())], cv=2))
    with pytest.warns(UserWarning, match="cross-validates"):
        model = Classifier(SAMPLER, stack).fit(X, y)
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.9


@CLASSIFIERS
def test_an_estimator_that_cannot_predict_is_refused(Classifier, data):
    with pytest.raises(ValueError, match="estimator must be a classifier with predict"):
        Classifier(SAMPLER, StandardScaler()).fit(*data)


class Doubler:
    """A sampler with nothing of scikit-learn's."""

    def fit_resample(self, X, y):
        return np.vstack([X, X[y == 2]]), np.append(y, y[y == 2])


class Rewriter(Doubler):
    """Like the samplers of smote-variants, it can be neither cloned nor deeply copied."""

    def __init__(self, options=None, random_state=None):
        self.options, self.seed = dict(options or {}), random_state
        self.random_state = np.random if random_state is None else np.random.default_rng(self.seed)

    def get_params(self, deep=False):
        return {"options": self.options, "random_state": self.seed}


def test_such_a_sampler_follows_the_classifiers_seed(data):
    model = ResampledClassifierCV(Rewriter(), Recorder(), cv=2, random_state=0)
    first, second = (model.fit(*data).best_sampler_.random_state.random() for _ in range(2))
    assert first == second


@pytest.mark.parametrize("sampler", [Doubler(), Rewriter(), Pipeline([("only", Rewriter())])])
def test_samplers_that_are_no_estimators(sampler, data):
    X, y = data
    by_hand = imblearn_pipeline.make_pipeline(Doubler(), LogisticRegression())
    model = ResampledClassifier(sampler, LogisticRegression())
    assert_array_equal(cross_val_predict(model, X, y), cross_val_predict(by_hand, X, y))
    assert model.fit(X, y).sampler_ is not sampler
    assert clone(ResampledClassifierCV([sampler], LogisticRegression())).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("weight", [2, 0.5, np.float32(3), np.array(2.0)])
def test_one_number_weighs_every_row(weight, data):
    for sampler in (SAMPLER, SMOTE()):
        model = ResampledClassifier(sampler, Recorder()).fit(*data, weight)
        assert_array_equal(model.weights_, np.full(600, weight))
    inner = make_pipeline(Recorder())
    model = ResampledClassifier(SAMPLER, inner).fit(*data, recorder__sample_weight=weight)
    assert_array_equal(model.estimator_[-1].weights_, np.full(600, weight))
    tuned = ResampledClassifierCV(None, Recorder(), cv=2).fit(*data, weight)
    assert_array_equal(tuned.estimator_.weights_, np.full(300, weight))


WRAPPERS = [
    OneVsRestClassifier(LogisticRegression()),
    VotingClassifier([("near", KNeighborsClassifier())], voting="soft"),
    make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression())),
]


@pytest.mark.parametrize("inner", WRAPPERS)
def test_whole_weights_repeat_rows_for_a_wrapper_that_refuses_them(inner, data, routing, rng):
    (X, y), counts = data, rng.integers(3, size=300)
    model = ResampledClassifier(SAMPLER, inner).fit(X, y, counts)
    sampler = clone(SAMPLER)
    rows = sampler.fit_resample(X[counts > 0], y[counts > 0])
    repeats = sampler.provenance_.expand(counts[counts > 0])
    expected = clone(inner).fit(*(np.repeat(part, repeats, axis=0) for part in rows))
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))
    with pytest.raises((TypeError, ValueError), match=r"sample.weight"):
        model.fit(X, y, counts / 3)


@pytest.mark.parametrize("sampler", [SAMPLER, SMOTE(random_state=0)])
@pytest.mark.parametrize(
    "inner",
    [LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression()), *WRAPPERS],
)
def test_bagging(sampler, inner, data, routing):
    bagging = BaggingClassifier(ResampledClassifier(sampler, inner), 3, random_state=0).fit(*data)
    assert bagging.score(*data) > 0.85
    first, second = (bag.predict_proba(data[0]) for bag in bagging.estimators_[:2])
    assert not np.allclose(first, second)


def test_counts_follow_the_nearest_row_if_a_sampler_names_no_parents(data, rng):
    (X, y), counts = data, rng.integers(1, 9, size=300)
    X[1], y[1], counts[:2] = X[0], y[0], [1, 8]
    model = ResampledClassifier(SMOTE(random_state=0), Recorder()).fit(X, y, counts)
    assert_array_equal(model.weights_[:300], counts)
    for row, label, weight in zip(
        model.X_[300:], model.y_[300:], model.weights_[300:], strict=True
    ):
        distances = np.where(y == label, np.linalg.norm(X - row, axis=1), np.inf)
        assert weight in counts[distances == distances.min()]


def test_counts_follow_another_librarys_rows_of_text(data, rng):
    pd = pytest.importorskip("pandas")
    (X, y), shops = data, rng.choice(["north", "south"], 300)
    frame = pd.DataFrame({"x": X[:, 0], "shop": shops})
    model = ResampledClassifier(SMOTENC([1], random_state=0), Recorder())
    model.fit(frame, y, np.where(shops == "north", 1, 2))
    assert np.mean(model.weights_[300:] == np.where(model.X_.shop[300:] == "north", 1, 2)) > 0.9


@pytest.mark.usefixtures("with_routing")
@pytest.mark.parametrize("sampler", [SAMPLER, None])
@pytest.mark.parametrize("asked", [False, "costs"])
def test_an_inner_pipeline_may_decline_weights_or_ask_for_others(sampler, asked, data):
    (X, y), weights, costs = data, np.arange(300) % 5, np.arange(1.0, 301)
    scaler = StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=False)
    inner = make_pipeline(scaler, Recorder().set_fit_request(sample_weight=asked))
    others = {"costs": costs} if asked else {}
    seen = ResampledClassifier(sampler, inner).fit(X, y, weights, **others).estimator_[-1]
    assert_array_equal(seen.X_[:240], X[weights > 0])
    if asked:
        assert_array_equal(seen.weights_[:240], costs[weights > 0])
    else:
        assert seen.weights_ is None


@pytest.mark.usefixtures("with_routing")
def test_other_weights_need_every_step_to_say_what_it_wants(data):
    model = ResampledClassifier(SAMPLER, make_pipeline(StandardScaler(), LogisticRegression()))
    with pytest.raises(UnsetMetadataPassedError, match="set_fit_request"):
        model.fit(*data, 0.5)


@CLASSIFIERS
@pytest.mark.parametrize("container", ["table", "record_batch"])
def test_arrow_with_rows_of_weight_zero(Classifier, container, data):
    pa = pytest.importorskip("pyarrow")
    (X, y), weights = data, np.arange(300) % 5
    table = getattr(pa, container)(dict(zip("abcd", X.T, strict=True)))
    model = Classifier(SAMPLER, LogisticRegression())
    if Classifier is ResampledClassifierCV:
        model.set_params(random_state=0)
    expected = model.fit(X, y, weights).predict_proba(X)
    assert_allclose(model.fit(table, pa.array(y), weights).predict_proba(table), expected)
