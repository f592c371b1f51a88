"""Chains of samplers, fit parameters and validation, against doing each step by hand."""

import numpy as np
import pytest
from imblearn import pipeline as imblearn_pipeline
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from smote_geom import ResampledClassifier, SmoteSimulator

SAMPLER = SmoteSimulator(random_state=0)

needs_validation_sets = pytest.mark.skipif(
    not has_fit_parameter(HistGradientBoostingClassifier(), "X_val"),
    reason="boosting takes a validation set from scikit-learn 1.7",
)


class Recorder(ClassifierMixin, BaseEstimator):
    """Keeps what it was given."""

    def __init__(self, early_stopping=False, validation_fraction=0.2, random_state=0):
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.random_state = random_state

    def fit(
        self, X, y, sample_weight=None, groups=None, X_val=None, y_val=None, sample_weight_val=None
    ):
        self.classes_ = np.unique(y)
        self.X_, self.y_, self.weights_, self.groups_ = X, y, sample_weight, groups
        self.X_val_, self.y_val_, self.weights_val_ = X_val, y_val, sample_weight_val
        return self

    def predict(self, X, answer=0):
        return np.full(len(X), answer)

    def predict_proba(self, X, answer=0):
        return np.eye(3)[self.predict(X, answer)]


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture
def with_routing():
    with config_context(enable_metadata_routing=True):
        yield


def positions_in(X, rows):
    return np.array([np.flatnonzero((row == X).all(axis=1)).item() for row in rows])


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
    expected = model.sampler_.provenance_.expand(np.array(groups)[weights > 0])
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
    assert_array_equal(seen.weights_, fitted.sampler_.provenance_.expand(weights[weights > 0]))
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


def test_validation_rows_are_real_and_parent_nothing(data, rng):
    (X, y), weights = data, rng.exponential(size=300)
    model = ResampledClassifier(SAMPLER, Recorder(early_stopping=True)).fit(X, y, weights)
    held_out = positions_in(X, model.X_val_)
    assert_array_equal(model.y_val_, y[held_out])
    assert_array_equal(np.bincount(model.y_val_), [40, 12, 8])
    rest = np.delete(np.arange(300), held_out)
    sampler = clone(SAMPLER)
    assert_array_equal(model.X_, sampler.fit_resample(X[rest], y[rest])[0])
    assert_array_equal(model.weights_, sampler.provenance_.expand(weights[rest]))
    growth = 160 / np.array([160, 48, 32])
    assert_allclose(model.weights_val_, weights[held_out] * growth[y[held_out]])


@pytest.mark.parametrize("nested", [False, True])
def test_an_inner_pipeline_transforms_the_validation_rows(nested, data, routing, tmp_path, rng):
    weights, last, scaler = rng.exponential(size=300), Recorder(True), StandardScaler()
    bare = ResampledClassifier(SAMPLER, last).fit(*data, weights)
    if routing:
        last.set_fit_request(sample_weight=True)
        scaler.set_fit_request(sample_weight=False)
    inner = Pipeline(
        [("scale", scaler), ("last", make_pipeline("passthrough", last) if nested else last)],
        memory=str(tmp_path),
    )
    fitted = ResampledClassifier(SAMPLER, inner).fit(*data, weights).estimator_
    seen = fitted[-1][-1] if nested else fitted[-1]
    assert type(seen) is Recorder
    assert_allclose(seen.X_val_, StandardScaler().fit(bare.X_).transform(bare.X_val_))
    assert_array_equal(seen.weights_val_, bare.weights_val_)
    assert_array_equal(seen.weights_, bare.weights_)


@needs_validation_sets
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_boosting_stops_early_on_noise(in_pipeline, rng):
    X, y = rng.normal(size=(12_000, 5)), np.where(rng.random(12_000) < 0.1, "rare", "common")
    boosting = HistGradientBoostingClassifier(random_state=0)
    inner = make_pipeline(StandardScaler(), boosting) if in_pipeline else boosting
    fitted = ResampledClassifier(SAMPLER, inner).fit(X, y).estimator_
    assert (fitted[-1] if in_pipeline else fitted).n_iter_ < 30


@needs_validation_sets
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_early_stopping_on_frames(library, data):
    frames = pytest.importorskip(library)
    X, y = frames.DataFrame(dict(zip("abcd", data[0].T, strict=True))), frames.Series(data[1])
    boosting = HistGradientBoostingClassifier(max_iter=5, early_stopping=True, random_state=0)
    model = ResampledClassifier(SAMPLER, boosting)
    assert_array_equal(model.fit(X, y).validation_score_, model.fit(*data).validation_score_)


def test_a_frozen_model_is_left_alone(data):
    fitted = HistGradientBoostingClassifier(max_iter=1).fit(*data)
    ResampledClassifier(SAMPLER, VotingClassifier([("old", FrozenEstimator(fitted))])).fit(*data)
    assert fitted.early_stopping == "auto"


def test_new_rows_do_not_switch_early_stopping_on(data):
    sampler = SmoteSimulator(sampling_strategy={1: 11_000})
    model = ResampledClassifier(sampler, HistGradientBoostingClassifier(max_iter=1)).fit(*data)
    assert not model.do_early_stopping_
    assert model.estimator.early_stopping == "auto"


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        (SGDClassifier(early_stopping=True), "SGDClassifier stops early"),
        (make_pipeline(SGDClassifier(early_stopping=True)), "SGDClassifier stops early"),
        (GradientBoostingClassifier(n_estimators=2, n_iter_no_change=1), "Classifier stops early"),
        (VotingClassifier([("one", Recorder(early_stopping=True))]), "Recorder stops early"),
        (GridSearchCV(LogisticRegression(), {"C": [1]}), "GridSearchCV cross-validates"),
        (CalibratedClassifierCV(LogisticRegression()), "CalibratedClassifierCV cross-validates"),
    ],
)
def test_validation_on_new_rows_gets_a_warning(inner, message, data):
    with pytest.warns(UserWarning, match=message) as caught:
        ResampledClassifier(SAMPLER, inner).fit(*data)
    assert [warning.filename for warning in caught] == [__file__]
    # Warnings are errors here, and without new rows there is none.
    ResampledClassifier(RandomUnderSampler(), inner).fit(*data)
