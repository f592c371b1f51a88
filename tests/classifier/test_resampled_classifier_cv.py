"""ResampledClassifierCV, against the same steps done by hand with scikit-learn."""

import pickle

import numpy as np
import pytest
from imblearn import pipeline as imblearn_pipeline
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, f1_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

from smote_geom import (
    ExactNeighbors,
    ResampledClassifier,
    ResampledClassifierCV,
    SafeCloudSampler,
    SmoteSimulator,
    TableUnderSampler,
)
from smote_geom._classifier import resampled_classifier_cv

SAMPLER = SmoteSimulator(random_state=0)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def tuned(estimator=None, sampler=(SAMPLER,), **parameters):
    estimator = GaussianNB() if estimator is None else estimator
    return ResampledClassifierCV(sampler, estimator, **{"random_state": 0} | parameters)


def logistic_rows(rng, n_rows):
    """About 12% are rare, and the true probabilities are known."""
    X = rng.normal(size=(n_rows, 3))
    truth = expit(2 * X[:, 0] - 3)
    return X, (rng.random(n_rows) < truth).astype(int), truth


@pytest.fixture
def binary(rng):
    return logistic_rows(rng, 400)[:2]


@pytest.fixture
def forced_blend(monkeypatch):
    """Resampling does nothing for a model that is already right, and would be left out."""
    monkeypatch.setattr(resampled_classifier_cv, "choose_blend", lambda *given: 0.75)


@pytest.fixture
def calls():
    Spy.fits, Spy.predictions = [], []
    return Spy


class Spy(GaussianNB):
    """Records the rows of each call, for all its clones."""

    def __init__(self, early_stopping=False, validation_fraction=0.2):
        super().__init__()
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction

    def fit(
        self, X, y, sample_weight=None, tags=None, X_val=None, y_val=None, sample_weight_val=None
    ):
        self.fits.append({"X": X, "y": y, "weights": sample_weight, "tags": tags, "X_val": X_val})
        self.seen_ = X
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X):
        self.predictions.append((self.seen_, X))
        return super().predict_proba(X)


class Scrambler(BaseEstimator):
    """A sampler that does harm."""

    def fit_resample(self, X, y):
        return X, np.random.default_rng(0).permutation(y)


def positions_in(X, rows):
    """-1 for a new row."""
    known = {row.tobytes(): position for position, row in enumerate(X)}
    return np.array([known.get(row.tobytes(), -1) for row in rows])


def test_each_row_of_the_results_is_that_model_out_of_fold(binary):
    (X, y), model = binary, LogisticRegression()
    results = tuned(model, SAMPLER, k_values=[2, 7], cv=FOLDS).fit(X, y).cv_results_
    contenders = [model, clone(model).set_params(class_weight="balanced")]
    contenders += [
        ResampledClassifier(clone(SAMPLER).set_params(k_neighbors=k), model) for k in (2, 7)
    ]
    assert results["name"] == [
        "no resampling",
        "class weights",
        "SmoteSimulator(k_neighbors=2, random_state=0)",
        "SmoteSimulator(k_neighbors=7, random_state=0)",
        "blend",
    ]
    for row, contender in enumerate(contenders):
        scores = cross_val_predict(contender, X, y, cv=FOLDS, method="decision_function")
        assert results["average_precision"][row] == pytest.approx(
            average_precision_score(y, scores)
        )
        best_f1 = max(f1_score(y, scores >= cut) for cut in np.sort(scores)[-90::6])
        assert results["score"][row] == pytest.approx(best_f1, abs=0.04)
    assert_allclose(results["gain"], results["average_precision"] - results["average_precision"][0])


@pytest.mark.usefixtures("forced_blend")
def test_probabilities_are_the_true_ones_despite_resampling(rng):
    X, y, _ = logistic_rows(rng, 4000)
    X_test, _, truth = logistic_rows(rng, 2000)
    for estimator in (LogisticRegression(), RidgeClassifier()):
        model = tuned(estimator).fit(X, y)
        assert model.resampled_estimators_[0].predict(X_test).mean() > 2 * truth.mean()
        assert np.abs(model.predict_proba(X_test)[:, 1] - truth).mean() < 0.015
        assert_array_equal(
            model.predict(X_test), model.predict_proba(X_test)[:, 1] > model.threshold_
        )


def test_a_harmful_sampler_is_left_out(binary):
    model, alone = tuned(sampler=Scrambler()).fit(*binary), tuned(sampler=None).fit(*binary)
    assert (model.blend_, model.resampled_estimators_) == (0, [])
    assert model.verdict_.startswith("No, resampling did not help")
    assert_array_equal(model.predict_proba(binary[0]), alone.predict_proba(binary[0]))


def test_a_helpful_sampler_is_found_and_credited(rng):
    # Leaves of 60 rows are too coarse for a class of 60, until resampling enlarges it.
    y = (np.arange(1500) < 60).astype(int)
    X = rng.normal(size=(1500, 2)) * np.where(y, 0.05, 1)[:, None]
    tree = DecisionTreeClassifier(min_samples_leaf=150, random_state=0)
    model = tuned(tree, [Scrambler(), SAMPLER]).fit(X, y)
    assert model.verdict_.startswith("Yes, resampling helped: SmoteSimulator(random_state=0)")
    assert model.best_sampler_.get_params() == SAMPLER.get_params()
    assert model.blend_ > 0.5
    assert len({one.sampler_.random_state for one in model.resampled_estimators_}) == 3
    assert [one.sampler_.memory for one in model.resampled_estimators_] == [None] * 3


def test_noise_gets_no_and_the_base_rate(rng):
    errors = []
    for _ in range(8):
        X, y = rng.normal(size=(600, 3)), (rng.random(600) < 0.1).astype(int)
        model = tuned(DecisionTreeClassifier(random_state=0)).fit(X, y)
        assert model.verdict_.startswith("No")
        errors.append(np.abs(model.predict_proba(rng.normal(size=(99, 3)))[:, 1] - y.mean()))
    # The tree's own probabilities are off by 0.18.
    assert np.mean(errors) < 0.02


def test_a_cost_sets_the_threshold_that_theory_gives(rng):
    def cost(y, predicted, miss):
        return miss * np.sum((y == "bad") & (predicted == "ok")) + np.sum(
            (y == "ok") & (predicted == "bad")
        )

    X, y, _ = logistic_rows(rng, 20_000)
    scoring = make_scorer(cost, greater_is_better=False, miss=9)
    model = tuned(LogisticRegression(), None, scoring=scoring).fit(X, np.where(y, "bad", "ok"))
    assert model.threshold_ == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("scoring", ["f1", "jaccard"])
def test_named_scores_are_about_the_rare_class_whatever_its_label(scoring, binary):
    X, y = binary
    model = tuned(KNeighborsClassifier(25), None, scoring=scoring, cv=FOLDS)
    expected = model.fit(X, y).predict(X)
    assert model.threshold_ < 0.4
    for labels in (np.array(["ok", "bad"]), np.array([1, 0])):
        assert_array_equal(model.fit(X, labels[y]).predict(X), labels[expected])


@pytest.mark.parametrize(("n_classes", "average"), [(2, "binary"), (3, "macro")])
def test_the_quick_f1_is_scikit_learns(n_classes, average, data, rng):
    X, y, weights = data[0], data[1] % n_classes, rng.exponential(size=300)
    quick, slow = (
        tuned(sampler=None, scoring=scoring).fit(X, y, weights).cv_results_
        for scoring in ("f1", make_scorer(f1_score, average=average))
    )
    assert_allclose(quick["score"], slow["score"])
    assert_allclose(quick["threshold"], slow["threshold"])


def test_many_classes_get_their_shares_and_thresholds(rng):
    y = rng.choice(3, 3000, p=[0.85, 0.1, 0.05])
    X = rng.normal(size=(3000, 3)) + np.eye(3)[y]
    model = tuned(RidgeClassifier()).fit(X, y)
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities.mean(axis=0), np.bincount(y) / 3000, atol=0.005)
    assert_array_equal(model.predict(X), (probabilities / model.threshold_).argmax(axis=1))
    most_probable = f1_score(y, probabilities.argmax(axis=1), average="macro")
    assert f1_score(y, model.predict(X), average="macro") > most_probable + 0.03


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [3, GroupKFold(3)], ids=["int", "splitter"])
def test_folds_test_real_rows_of_other_groups(cv, routing, binary, calls):
    (X, y), groups = binary, np.arange(400) // 8
    with config_context(enable_metadata_routing=routing):
        tuned(Spy(), cv=cv).fit(X, y, groups=groups)
    assert len(calls.predictions) == 9
    for seen, tested in calls.predictions:
        train, test = positions_in(X, seen), positions_in(X, tested)
        assert test.min() >= 0
        assert not set(groups[train[train >= 0]]) & set(groups[test])


def test_two_groups_get_two_folds(binary):
    assert tuned().fit(*binary, groups=np.arange(400) % 2).n_splits_ == 2


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("patient", "groups has 1 value"),
        ([None, "a", "b", "c"] * 100, "groups has missing values"),
        (["a"] * 400, "only 1 group"),
    ],
)
def test_unusable_groups_are_named(groups, message, binary):
    with pytest.raises(ValueError, match=message):
        tuned().fit(*binary, groups=groups)


def test_an_empty_table_is_named(binary):
    with pytest.raises(ValueError, match="X is empty"):
        tuned().fit(binary[0][:0], binary[1][:0])


@pytest.mark.parametrize("kind", [bool, int])
def test_labels_held_as_objects(kind, binary):
    X, y = binary[0], binary[1].astype(kind)
    predicted = tuned().fit(X, y.astype(object)).predict(X)
    assert_array_equal(predicted, tuned().fit(X, y).predict(X), strict=True)


def test_only_the_rows_that_a_splitter_tests_are_judged(binary):
    (X, y), cv = binary, TimeSeriesSplit(3)
    scores = [GaussianNB().fit(X[a], y[a]).predict_proba(X[b])[:, 1] for a, b in cv.split(X)]
    expected = average_precision_score(y[100:], np.concatenate(scores))
    assert tuned(cv=cv).fit(X, y).cv_results_["average_precision"][0] == pytest.approx(expected)


def test_testing_rows_twice_or_scaling_weights_adds_no_evidence(binary):
    folds = list(FOLDS.split(*binary))
    once = tuned(cv=folds).fit(*binary, np.ones(400))
    twice = tuned(cv=folds * 2).fit(*binary, np.full(400, 1000))
    assert twice.blend_ == pytest.approx(once.blend_, abs=0.01)
    assert_allclose(twice.cv_results_["gain_error"][:-1], once.cv_results_["gain_error"][:-1])


@pytest.mark.filterwarnings("ignore:Class True has only")
def test_a_small_class_gets_fewer_folds_or_an_error(rng):
    X = rng.normal(size=(60, 2))
    assert tuned(cv=10).fit(X, np.arange(60) % 15 == 0).n_splits_ == 4
    assert tuned(cv=2).fit(X, np.arange(60) % 20 == 0).n_splits_ == 3
    with pytest.raises(ValueError, match="class 'rare' has only 2 sample"):
        tuned().fit(X, np.where(np.arange(60) < 2, "rare", "common"))
    with pytest.warns(
        UserWarning, match="1 of cv's 3 folds train on fewer than 2 rows of the class 1"
    ):
        assert (
            tuned(sampler=None, cv=TimeSeriesSplit(3))
            .fit(X, (np.arange(60) % 9 == 8) * 1)
            .n_splits_
            == 2
        )
    with pytest.raises(ValueError, match="tests no row of the class 1"):
        tuned(cv=TimeSeriesSplit(3)).fit(X, (np.arange(60) < 9) * 1)


def test_weights_count_in_the_calibration_and_zeros_are_left_out(rng, calls):
    X, y, _ = logistic_rows(rng, 2000)
    weights = np.where(y, 3, 1) * (np.arange(2000) >= 500)
    model = tuned(Spy(), cv=KFold(3)).fit(X, y, weights, tags=np.arange(2000))
    assert min(positions_in(X, tested).min() for _, tested in calls.predictions) == 500
    for call in calls.fits:
        rows = positions_in(X, call["X"])
        assert_array_equal(call["tags"][rows >= 0], rows[rows >= 0])
        assert_array_equal(y[call["tags"]], call["y"])
    mean = np.average(model.predict_proba(X)[:, 1], weights=weights)
    assert mean == pytest.approx(np.average(y, weights=weights), abs=0.01)


def test_rows_of_weight_zero_do_not_decide_which_class_is_rare(binary):
    X, y = binary
    padded = np.vstack([X, np.zeros((500, 3))]), np.append(y, np.ones(500, int))
    with_zeros = tuned(sampler=None).fit(*padded, np.arange(900) < 400)
    without = tuned(sampler=None).fit(X, y)
    for column in ("average_precision", "threshold", "score"):
        assert_allclose(with_zeros.cv_results_[column], without.cv_results_[column])


def test_class_weights_multiply_those_given_to_a_step(binary, calls):
    weights = np.arange(1, 401)
    model = tuned(make_pipeline(Spy()), sampler=None, cv=FOLDS)
    model.fit(*binary, spy__sample_weight=weights)
    plain, balanced = calls.fits[:2]
    factors = len(plain["y"]) / 2 / np.bincount(plain["y"])
    assert_allclose(balanced["weights"], plain["weights"] * factors[plain["y"]])


def test_early_stopping_gets_real_training_rows(binary, calls):
    tuned(Spy(early_stopping=True), cv=FOLDS).fit(*binary)
    given = [call["X_val"] for call in calls.fits if call["X_val"] is not None]
    for X_val, (train, _) in zip(given[:3], FOLDS.split(*binary), strict=True):
        assert set(positions_in(binary[0], X_val)) < set(train)


def test_metadata_is_routed_through_a_search(binary, calls):
    (X, y), amounts = binary, 1.0 + np.arange(400)
    seen = []

    def recovered(y_true, predicted, amounts):
        seen.append((y_true, amounts))
        return amounts @ (y_true * predicted) - 50 * predicted.sum()

    with config_context(enable_metadata_routing=True):
        scoring = make_scorer(recovered).set_score_request(amounts=True)
        model = tuned(Spy().set_fit_request(tags="rows"), scoring=scoring)
        GridSearchCV(model, {"cv": [2]}, cv=2).fit(X, y, amounts=amounts, rows=np.arange(400))
    assert all((y[call["tags"]] == call["y"]).all() for call in calls.fits)
    assert all((y[some.astype(int) - 1] == y_true).all() for y_true, some in seen)
    assert seen


@pytest.mark.parametrize("routing", [False, True])
def test_class_weights_are_a_row_only_where_they_can_be_given(routing, binary):
    def has_row(estimator):
        return "class weights" in tuned(estimator, None).fit(*binary).cv_results_["name"]

    with config_context(enable_metadata_routing=routing):
        assert has_row(GaussianNB())
        assert not has_row(KNeighborsClassifier())
        assert has_row(make_pipeline(StandardScaler(), GaussianNB())) != routing


@pytest.mark.usefixtures("forced_blend")
def test_default_candidates_and_one_search_per_fold(binary, monkeypatch):
    names = tuned(sampler=SafeCloudSampler()).fit(*binary).cv_results_["name"][2:-1]
    expected = ["", "k_neighbors=15", "scaling='standard'"]
    assert names == [f"SafeCloudSampler({parameters})" for parameters in expected]

    searches, fit = [], ExactNeighbors.fit
    monkeypatch.setattr(ExactNeighbors, "fit", lambda *given: searches.append(1) or fit(*given))
    assert tuned(sampler=SAMPLER, k_values=[2, 4, 8]).fit(*binary).blend_
    assert len(searches) == 3 + 1


def test_other_samplers_and_chains(binary):
    chain = imblearn_pipeline.make_pipeline(SmoteSimulator(), TomekLinks())
    model = tuned(sampler=[SMOTE(), chain, RandomUnderSampler(), None], k_values=[3])
    assert model.fit(*binary).cv_results_["name"][2:-1] == [
        "SMOTE(k_neighbors=3)",
        "SmoteSimulator(k_neighbors=3) + TomekLinks()",
        "RandomUnderSampler()",
    ]
    again = pickle.loads(pickle.dumps(clone(model).fit(*binary)))
    assert_array_equal(again.predict_proba(binary[0]), model.predict_proba(binary[0]))
    assert chain[0].get_params() == SmoteSimulator().get_params()


@pytest.mark.usefixtures("forced_blend")
def test_weights_and_seeds_reach_a_chain_with_an_under_sampler(binary, calls):
    (X, y), weights = binary, 1.0 + np.arange(400)
    thin = TableUnderSampler(RandomUnderSampler(sampling_strategy=0.5))
    model = tuned(Spy(), [imblearn_pipeline.make_pipeline(thin, SmoteSimulator())])
    first = model.fit(X, y, weights).predict_proba(X)
    draws = calls.fits[-4:-1]
    assert len({draw["weights"][: y.sum()].tobytes() for draw in draws}) == 3
    for draw in draws:
        rows = positions_in(X, draw["X"])
        assert_array_equal(np.bincount(draw["y"]), [2 * y.sum()] * 2)
        assert_array_equal(draw["weights"][rows >= 0], weights[rows[rows >= 0]])
    assert_array_equal(model.fit(X, y, weights).predict_proba(X), first)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_raw_frames(library, binary, rng):
    frames, (numbers, y) = pytest.importorskip(library), binary
    amounts = np.where(rng.random(400) < 0.1, np.nan, numbers[:, 0])
    towns = np.append(rng.choice(["north", "south"], 399), "island")
    X = frames.DataFrame({"amount": amounts, "town": towns})
    y = frames.Series(np.where(y, "fraud", "ok"))
    boosting = HistGradientBoostingClassifier(max_iter=3)

    def encoded(**options):
        encoder = OneHotEncoder(sparse_output=False, **options)
        columns = make_column_transformer((encoder, ["town"]), remainder="passthrough")
        return make_pipeline(columns, boosting)

    categories = (
        X.astype({"town": "category"})
        if library == "pandas"
        else X.cast({"town": frames.Categorical})
    )
    for estimator, table in (encoded(handle_unknown="ignore"), X), (boosting, categories):
        model = tuned(estimator, [SafeCloudSampler()]).fit(table, y)
        assert average_precision_score(binary[1], model.predict_proba(table)[:, 0]) > 0.35
        assert list(model.feature_names_in_) == ["amount", "town"]
    assert frames.DataFrame(model.cv_results_).shape == (4, 8)
    with pytest.raises(ValueError, match="set the encoder's handle_unknown"):
        tuned(encoded()).fit(X, y)


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i"), ("category", "i")])
def test_pandas_labels_keep_their_kind(dtype, kind, binary):
    X, y = binary[0], pytest.importorskip("pandas").Series(binary[1]).astype(dtype)
    assert tuned(sampler=None).fit(X, y).predict(X).dtype.kind == kind


def test_plot_shows_the_results(binary):
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    model, figure = tuned().fit(binary[0], np.where(binary[1], "$a^$", "b")), Figure()
    gains, curves = model.plot(figure.subplots(1, 2))
    figure.draw_without_rendering()
    assert_allclose([bar[0].get_xdata()[0] for bar in gains.containers], model.cv_results_["gain"])
    recall, precision = curves.lines[-1].get_data()
    assert np.diff(recall) @ precision[1:] == pytest.approx(
        model.cv_results_["average_precision"][0]
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"scoring": "average_precision"}, "cannot choose a threshold"),
        ({"scoring": f1_score}, "Wrap a function of .* in sklearn.metrics.make_scorer"),
        ({"scoring": "f2"}, "'scoring' parameter"),
        ({"k_values": []}, "k_values must hold positive integers"),
        ({"k_values": [3], "sampler": TomekLinks()}, "no sampler has k_neighbors"),
        ({"sampler": [StandardScaler()]}, "no sampler"),
        ({"sampler": SafeCloudSampler}, "must hold sampler objects"),
        ({"sampler": ["smote"]}, "must hold sampler objects"),
        ({"cv": 1}, "'cv' parameter"),
        ({"cv": []}, "cv gave no fold"),
    ],
)
def test_bad_parameters_fail_before_any_fit(parameters, message, binary, calls):
    with pytest.raises(ValueError, match=message):
        tuned(Spy(), **parameters).fit(*binary)
    assert not calls.fits


def check_name(check):
    return getattr(check, "func", check).__name__


def marks_of(check):
    if not check_name(check).startswith("check_sample_weight_equivalence"):
        return []
    reason = "a repeated row changes class sizes and is its own copy's neighbour; a weight is not"
    return [pytest.mark.xfail(reason=reason, strict=True)]


@pytest.mark.filterwarnings("ignore:(Class .*|X) (has only|is nearly|gets no|has no row)")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pytest.param(estimator, check, id=check_name(check), marks=marks_of(check))
        for estimator, check in estimator_checks_generator(tuned(LogisticRegression()))
    ],
)
def test_scikit_learn_suite(estimator, check):
    check(estimator)
