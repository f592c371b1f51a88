import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from smote_geom import ExactNeighbors, SafeCloudSampler, SmoteSimulator

from .. import oracle


def relevance(a_squared, n, n_free=1):
    return np.sqrt(np.maximum(a_squared - n_free / n, 0) + 0.25 / n)


def relevant_points(X, is_member):
    effects = stats.zscore(stats.rankdata(X, axis=0))[is_member].mean(axis=0)
    return X / X.std(axis=0) * relevance(effects**2, is_member.sum())


@pytest.mark.parametrize("label", [1, 2])
def test_bases_parents_and_rows_follow_the_rule(data, label):
    X, y = data
    X[:, 3] = np.round(X[:, 3])
    sampler = SafeCloudSampler(
        sampling_strategy={1: 20_060, 2: 20_040}, column_types="dtypes", random_state=0
    )
    X_res, y_res = sampler.fit_resample(X, y)
    p, own, members = sampler.provenance_, y_res[300:] == label, np.flatnonzero(y == label)
    points, m = relevant_points(X, y == label), 2 * 300 // len(members)
    levels = oracle.safe_levels(points, y, m)[members]
    assert sampler.m_neighbors_[label] == m
    assert_array_equal(sampler.safe_levels_[members], levels)

    shares = (levels + 0.5) ** 2 / ((levels + 0.5) ** 2).sum()
    counts = np.bincount(p.base[own], minlength=300)[members]
    assert stats.chisquare(counts, 20_000 * shares).pvalue > 0.01
    pairs = zip(np.repeat(p.base[own], 6), p.parents[own].ravel(), strict=True)
    allowed = oracle.class_pairs(points, y, label, 5) | {(i, i) for i in members}
    assert len(allowed - (found := set(pairs))) < 0.05 * len(allowed)
    assert found <= allowed
    assert_allclose(
        X_res[300:], np.clip(oracle.weighted_rows(X, p), X.min(0), X.max(0)), atol=1e-12
    )


def test_a_category_counts_by_its_chi_squared_effect(rng):
    y = np.arange(400) < 80
    levels = np.column_stack([rng.integers(4 - 2 * y), rng.integers(3, size=400)])
    x = rng.normal(size=(400, 1)) + y[:, None] / 2
    parts = [relevant_points(x, y)]
    for dummies in (np.eye(4)[levels[:, 0]], np.eye(3)[levels[:, 1]]):
        overall, own = dummies.mean(0), dummies[y].mean(0)
        weight = relevance(((own - overall) ** 2 / overall).sum(), 80, len(own) - 1)
        parts.append(dummies * weight / np.sqrt(1 - overall @ overall))
    simulator = SmoteSimulator(scaling="relevance", categorical_features=[1, 2], random_state=0)
    _, p = simulator.fit(np.hstack([x, levels]), y).sample(9000, label=True, return_provenance=True)
    assert oracle.pairs_of(p) == oracle.class_pairs(np.hstack(parts), y, True, 5)


def test_the_search_does_not_grow_with_the_majority(monkeypatch, rng):
    sizes, fit = [], ExactNeighbors.fit
    monkeypatch.setattr(ExactNeighbors, "fit", lambda s, X: sizes.append(len(X)) or fit(s, X))
    y = np.arange(50_000) >= 49_900
    sampler = SafeCloudSampler().fit(rng.normal(size=(50_000, 2)), y)
    assert sorted(sizes) == [100, 900]
    assert sampler.m_neighbors_ == {True: 18}
    # Where the classes are alike, one row in nine of that subset is of the class.
    assert sampler.safe_levels_[y].mean() == pytest.approx(2, abs=0.5)


def test_the_gap_between_two_modes_stays_empty(rng):
    y = np.arange(2000) < 100
    X = rng.uniform(-4, 4, (2000, 2))
    X[y] = rng.choice([-3, 3], (100, 1)) + 0.2 * rng.normal(size=(100, 2))
    assert np.abs(SafeCloudSampler(random_state=0).fit_resample(X, y)[0][2000:]).min() > 1.5


def test_it_beats_smote_where_most_columns_are_noise(rng):
    def f1(sampler, X, y):
        tree = DecisionTreeClassifier(random_state=0).fit(*sampler.fit_resample(X[:1500], y[:1500]))
        return f1_score(y[1500:], tree.predict(X[1500:]))

    y = rng.random(6000) < 0.05
    X = rng.normal(size=(6000, 20)) + np.outer(y, np.arange(20) < 3)
    assert (
        f1(SafeCloudSampler(random_state=0), X, y) > f1(SmoteSimulator(random_state=0), X, y) + 0.03
    )


def test_safe_bases_change_the_missing_rate_and_smote_does_not(rng):
    y = (np.arange(3000) < 300).astype(int)
    X = rng.normal(size=(3000, 2))
    # The rows with a missing cell are the ones that stand apart.
    X[:90] = np.column_stack([np.full(90, np.nan), 6 + X[:90, 1]])
    rates = [
        np.isnan(sampler(random_state=0).fit_resample(X, y)[0][3000:, 0]).mean()
        for sampler in (SmoteSimulator, SafeCloudSampler)
    ]
    assert rates[0] == pytest.approx(0.3, abs=0.03)
    assert rates[1] > 0.6
