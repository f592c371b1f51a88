"""Early stopping and cross-validation inside the estimator, against doing each step by hand."""

import numpy as np
import pytest
from imblearn import pipeline as imblearn_pipeline
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from smote_geom import ResampledClassifier, SmoteSimulator

from .recorder import Recorder

SAMPLER = SmoteSimulator(random_state=0)

needs_validation_sets = pytest.mark.skipif(
    not has_fit_parameter(HistGradientBoostingClassifier(), "X_val"),
    reason="boosting takes a validation set from scikit-learn 1.7",
)


def positions_in(X, rows):
    return np.array([np.flatnonzero((row == X).all(axis=1)).item() for row in rows])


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


ENCODING = make_pipeline(make_column_transformer((TargetEncoder(), [0])), LogisticRegression())


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        (SGDClassifier(early_stopping=True), "SGDClassifier stops early"),
        (make_pipeline(SGDClassifier(early_stopping=True)), "SGDClassifier stops early"),
        (GradientBoostingClassifier(n_estimators=2, n_iter_no_change=1), "Classifier stops early"),
        (VotingClassifier([("one", Recorder(early_stopping=True))]), "Recorder stops early"),
        (GridSearchCV(LogisticRegression(), {"C": [1]}), "GridSearchCV cross-validates"),
        (CalibratedClassifierCV(LogisticRegression()), "CalibratedClassifierCV cross-validates"),
        (VotingClassifier([("one", ENCODING)]), "TargetEncoder cross-validates.*ensemble"),
        (
            imblearn_pipeline.make_pipeline(TomekLinks(), *ENCODING),
            "TargetEncoder cross-validates.*before any sampler",
        ),
    ],
)
def test_validation_on_new_rows_gets_a_warning(inner, message, data):
    with pytest.warns(UserWarning, match=message) as caught:
        ResampledClassifier(SAMPLER, inner).fit(*data)
    assert [warning.filename for warning in caught] == [__file__]
    # Warnings are errors here, and without new rows there is none.
    ResampledClassifier(RandomUnderSampler(), inner).fit(*data)


@pytest.mark.parametrize("class_weight", [{0: 1, 1: 2, 2: 7}, {2: 3}, "balanced"])
@pytest.mark.parametrize("is_given", [False, True])
def test_a_class_weighs_as_much_in_validation_as_in_training(class_weight, is_given, data):
    (X, y), sampler = data, SmoteSimulator(sampling_strategy={1: 100, 2: 120})
    model = ResampledClassifier(sampler, Recorder(True, class_weight=class_weight))
    model.fit(X, y, **({"X_val": -X, "y_val": y} if is_given else {}))
    in_training = np.bincount(model.y_, compute_sample_weight(class_weight, model.y_))
    in_validation = np.bincount(model.y_val_, model.weights_val_)
    assert_allclose(in_validation, in_training * (1 if is_given else 60 / 240))


@needs_validation_sets
@pytest.mark.parametrize("labels", [[0, 1], [1, 2], ["common", "rare"]])
def test_boosting_validates_on_the_loss_that_its_class_weights_make(labels, data):
    X, y = data[0], np.take(labels, data[1] == 2)
    boosting = HistGradientBoostingClassifier(max_iter=1, early_stopping=True, class_weight={1: 9})
    model = ResampledClassifier(SAMPLER, boosting).fit(X, y)
    # Before the first tree, a loss depends on nothing but the classes' weights.
    assert model.validation_score_[0] == pytest.approx(model.train_score_[0])


@pytest.mark.parametrize("sampler", [SAMPLER, RandomUnderSampler()])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_given_validation_set_is_weighted(sampler, in_pipeline, data, routing):
    (X, y), inner, prefix = data, Recorder(True), "recorder__" * (in_pipeline and not routing)
    if routing:
        inner.set_fit_request(X_val=True, y_val=True, sample_weight_val=True)
    model = ResampledClassifier(sampler, make_pipeline(inner) if in_pipeline else inner)

    def fit(**given):
        model.fit(X, y, **{prefix + name: value for name, value in given.items()})
        return model.estimator_[-1] if in_pipeline else model.estimator_

    seen = fit(X_val=-X[:50], y_val=y[:50])
    assert_array_equal(seen.X_val_, -X[:50])
    assert_allclose(seen.weights_val_, (np.bincount(seen.y_) / np.bincount(y))[y[:50]])
    own = np.arange(50.0)
    assert_array_equal(fit(X_val=-X[:50], y_val=y[:50], sample_weight_val=own).weights_val_, own)
    model.set_params(sampler=None)
    assert fit(X_val=-X[:50], y_val=y[:50]).weights_val_ is None


@needs_validation_sets
@pytest.mark.parametrize("n_real", [300, 10_001])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_auto_counts_real_rows_beside_a_given_validation_set(n_real, in_pipeline, rng):
    X, y = rng.normal(size=(n_real, 2)), (np.arange(n_real) % 10 == 0).astype(int)
    boosting, prefix = HistGradientBoostingClassifier(max_iter=1), "last__" * in_pipeline
    inner = Pipeline([("last", boosting)]) if in_pipeline else boosting
    given = {prefix + "X_val": X[:100], prefix + "y_val": y[:100]}
    model = ResampledClassifier(SmoteSimulator(sampling_strategy={1: 11_000}), inner)
    fitted = [model.fit(X, y, **given).estimator_, clone(inner).fit(X, y, **given)]
    wrapped, alone = ((one[-1] if in_pipeline else one).do_early_stopping_ for one in fitted)
    assert wrapped == alone == (n_real > 10_000)


def booster_of(library, **settings):
    """A booster that stops early, its fit's name for validation weights, and its other needs."""
    module = pytest.importorskip(library)
    settings |= {"n_estimators": 150, "early_stopping_rounds": 10, "n_jobs": 1}
    if library == "lightgbm":
        return module.LGBMClassifier(verbose=-1, **settings), "eval_sample_weight", {}
    booster = module.XGBClassifier(learning_rate=0.1, **settings)
    return booster, "sample_weight_eval_set", {"verbose": False}


def last_losses(booster):
    return [next(iter(one.values())) for one in booster.evals_result_.values()][-1]


@pytest.fixture
def noise(rng):
    y = (np.arange(1500) % 10 == 0).astype(int)
    return [(rng.normal(size=(1500, 5)), y) for _ in range(2)]


takes_eval_set = pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")


@takes_eval_set
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_boosters_stop_early_on_noise(library, in_pipeline, noise):
    (training, validation), prefix = noise, "last__" * in_pipeline
    booster, weights_name, others = booster_of(library)
    inner = Pipeline([("last", booster)]) if in_pipeline else booster

    def losses(**given):
        given = {prefix + name: value for name, value in (given | others).items()}
        fitted = ResampledClassifier(SAMPLER, inner).fit(*training, **given).estimator_
        return last_losses(fitted[-1] if in_pipeline else fitted)

    balanced = {weights_name: [np.where(validation[1], 9.0, 1.0)]}
    by_hand = clone(booster).fit(
        *clone(SAMPLER).fit_resample(*training), eval_set=[validation], **balanced | others
    )
    assert_allclose(losses(eval_set=[validation]), last_losses(by_hand))
    assert len(last_losses(by_hand)) < 25
    assert len(losses(eval_set=[validation], **{weights_name: [np.ones(1500)]})) > 50


@takes_eval_set
@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("lightgbm", {"class_weight": {0: 1, 1: 4}}),
        ("lightgbm", {"class_weight": "balanced"}),
        ("lightgbm", {"is_unbalance": True}),
        ("lightgbm", {"scale_pos_weight": 4}),
        ("xgboost", {"scale_pos_weight": 4}),
    ],
)
def test_boosters_own_class_weights_count_in_validation(library, settings, noise):
    training, validation = noise
    booster, weights_name, others = booster_of(library, **settings)
    # It triples the rare class, which leaves it a third of the other.
    sampler = SmoteSimulator(sampling_strategy={1: 450}, random_state=0)
    factor = 3 if "balanced" in settings.values() or "is_unbalance" in settings else 4
    sets = {"eval_set": [training, validation]} | others
    model = ResampledClassifier(sampler, booster).fit(*training, **sets)
    weights = {weights_name: [np.where(validation[1], 3.0 * factor, 1.0)] * 2}
    by_hand = booster.fit(*sampler.fit_resample(*training), **sets | weights)
    assert_allclose(last_losses(model.estimator_), last_losses(by_hand), rtol=1e-6)


@takes_eval_set
def test_lightgbms_other_ways_to_pass_a_validation_set(noise):
    (training, (X, y)), booster = noise, booster_of("lightgbm")[0]

    def losses(**given):
        return last_losses(ResampledClassifier(SAMPLER, booster).fit(*training, **given).estimator_)

    expected = losses(eval_set=[(X, y)])
    assert losses(eval_set=(X, y)) == expected
    assert losses(eval_set=[(X, y)], eval_class_weight=[{0: 1, 1: 9}]) == expected
    if has_fit_parameter(booster, "eval_X"):
        assert losses(eval_X=X, eval_y=y) == losses(eval_X=(X,), eval_y=(y,)) == expected


def test_xgboost_takes_a_tuple_of_sets(noise):
    (training, validation), (booster, _, others) = noise, booster_of("xgboost")
    losses = [
        last_losses(
            ResampledClassifier(SAMPLER, booster).fit(*training, eval_set=sets, **others).estimator_
        )
        for sets in ([validation], (list(validation),), (list(training), list(validation)))
    ]
    assert losses[0] == losses[1] == losses[2]


def test_a_metric_that_takes_no_weights_gets_none(noise):
    def error(y_true, y_predicted):
        return np.abs(y_true - y_predicted).mean()

    (training, validation), (booster, _, others) = noise, booster_of("xgboost", eval_metric=error)
    model = ResampledClassifier(SAMPLER, booster).fit(*training, eval_set=[validation], **others)
    booster.fit(*clone(SAMPLER).fit_resample(*training), eval_set=[validation], **others)
    assert model.evals_result_ == booster.evals_result_


@needs_validation_sets
@pytest.mark.parametrize("is_given", [False, True])
def test_a_scorer_that_takes_no_weights_gets_none(is_given, data):
    boosting = HistGradientBoostingClassifier(
        max_iter=1, early_stopping=True, scoring=lambda model, X, y: len(y)
    )
    given = {"X_val": data[0][:50], "y_val": data[1][:50]} if is_given else {}
    model = ResampledClassifier(SAMPLER, boosting).fit(*data, **given)
    assert model.validation_score_[-1] == (50 if is_given else 30)
