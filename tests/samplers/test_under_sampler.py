import pickle
from collections import Counter

import numpy as np
import pytest
from imblearn import FunctionSampler, under_sampling
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from smote_geom import ExactNeighbors, ResampledClassifier, SmoteSimulator, TableUnderSampler

# Each selector, and whether it can use the exact search
SELECTORS = [
    (under_sampling.TomekLinks(), False),
    (under_sampling.EditedNearestNeighbours(n_neighbors=4, kind_sel="mode"), True),
    (under_sampling.EditedNearestNeighbours(sampling_strategy="all"), True),
    (under_sampling.EditedNearestNeighbours(sampling_strategy=[2]), True),
    (under_sampling.RepeatedEditedNearestNeighbours(), True),
    (under_sampling.AllKNN(), False),
    (under_sampling.NeighbourhoodCleaningRule(), True),
    (under_sampling.NearMiss(version=1), True),
    (under_sampling.NearMiss(version=2), True),
    (under_sampling.NearMiss(version=3, n_neighbors_ver3=30), True),
    (under_sampling.OneSidedSelection(n_neighbors=1, random_state=0), False),
    (under_sampling.CondensedNearestNeighbour(sampling_strategy=[1], random_state=0), False),
    (under_sampling.InstanceHardnessThreshold(estimator=GaussianNB(), random_state=0), False),
    (under_sampling.RandomUnderSampler(replacement=True, random_state=0), False),
]


@pytest.fixture
def frame(data, rng):
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame(data[0] * [1, 10, 100, 1000], columns=list("abcd"), index=np.arange(300) * 7)
    return X.assign(plan=rng.choice(["secret plan", "plus", "trial"], 300))


@pytest.mark.parametrize(("selector", "is_exact"), SELECTORS, ids=lambda one: type(one).__name__)
def test_numbers_keep_exactly_the_selectors_rows(selector, is_exact, data, monkeypatch):
    peer, fits, fit = clone(selector), [], ExactNeighbors.fit
    expected = peer.fit_resample(*data)
    monkeypatch.setattr(ExactNeighbors, "fit", lambda *given: fits.append(1) or fit(*given))
    sampler = TableUnderSampler(selector, scaling=None)
    for ours, theirs in zip(sampler.fit_resample(*data), expected, strict=True):
        assert_array_equal(ours, theirs)
    assert_array_equal(sampler.sample_indices_, peer.sample_indices_)
    assert sampler.sampling_strategy_ == peer.sampling_strategy_
    assert len(expected[1]) < 300
    assert bool(fits) == is_exact


def test_a_raw_frame_is_cleaned_as_its_encoding_would_be(frame, data):
    y, peer = np.array(["ok", "late", "lost"])[data[1]], under_sampling.EditedNearestNeighbours()
    numbers = frame[list("abcd")].to_numpy()
    dummies = frame["plan"].to_numpy(object)[:, None] == frame["plan"].unique().tolist()
    peer.fit_resample(np.hstack([numbers / numbers.std(axis=0), dummies / np.sqrt(2)]), y)
    frame["customer_id"] = [f"c{row}" for row in range(300)]
    sampler = TableUnderSampler(peer)
    X_res, y_res = sampler.fit_resample(frame, y)
    assert X_res.equals(frame.iloc[peer.sample_indices_].reset_index(drop=True))
    assert_array_equal(y_res, y[peer.sample_indices_])
    assert b"secret plan" not in pickle.dumps(sampler)


@pytest.mark.parametrize("scaling", ["auto", "robust", "relevance", "association"])
def test_missing_cells_come_back_missing(frame, data, scaling):
    frame.loc[frame.index[::9], ["a", "plan"]] = None
    sampler = TableUnderSampler(under_sampling.NearMiss(), scaling=scaling)
    X_res, _ = sampler.fit_resample(frame, data[1])
    assert X_res.equals(frame.iloc[sampler.sample_indices_].reset_index(drop=True))
    assert len(X_res) == 120
    assert X_res["a"].isna().any()


@pytest.mark.parametrize("strategy", [{"ok": 50}, lambda y: {"ok": np.sum(y == "ok") // 4}])
def test_strategies_name_the_users_labels(data, strategy):
    y = np.array(["ok", "late", "lost"])[data[1]]
    sampler = TableUnderSampler(under_sampling.NearMiss(sampling_strategy=strategy))
    assert Counter(sampler.fit_resample(data[0], y)[1]) == {"ok": 50, "late": 60, "lost": 40}
    assert sampler.sampling_strategy_ == {"ok": 50}
    with pytest.raises(ValueError, match="sampling_strategy names the class 'ok'"):
        TableUnderSampler(under_sampling.TomekLinks(sampling_strategy=["ok"])).fit(*data)


def test_it_chains_after_an_oversampler_and_weights_follow(frame, data):
    y, weights = data[1], np.linspace(1, 2, 300)
    smote = SmoteSimulator(random_state=0)
    cleaner = TableUnderSampler(under_sampling.EditedNearestNeighbours(sampling_strategy="all"))
    model = ResampledClassifier(make_pipeline(smote, cleaner), DummyClassifier())
    model.fit(frame, y, sample_weight=weights)
    _, y_res = cleaner.fit_resample(*smote.fit_resample(frame, y))
    followed = smote.provenance_.expand(weights)[cleaner.sample_indices_]
    assert 300 < len(y_res) < 600
    assert model.class_prior_ == pytest.approx(np.bincount(y_res, followed) / followed.sum())


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (under_sampling.ClusterCentroids(), "ClusterCentroids does not: it may make rows"),
        (FunctionSampler(), "sample_indices_, but FunctionSampler does not"),
        (RandomOverSampler(), "RandomOverSampler adds some"),
    ],
)
def test_selectors_that_make_rows_are_refused(selector, message, data):
    with pytest.raises(ValueError, match=message):
        TableUnderSampler(selector).fit_resample(*data)


@pytest.mark.parametrize("method", ["fit", "fit_resample"])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_regression_targets_are_pointed_to_the_recipe(rng, method, noise):
    X, y = rng.normal(size=(2000, 2)), rng.poisson(40, 2000) + noise
    with pytest.raises(ValueError, match=r"add y to X as a column.*migrating\.md"):
        getattr(SmoteSimulator(), method)(X, y)
