from collections import Counter, defaultdict

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from smote_geom import SafeLevelSmoteSampler

from .. import oracle


@pytest.fixture
def noisy(rng):
    y = rng.permutation(np.repeat([0, 1], [400, 80]))
    return rng.normal(size=(480, 2)) + 0.9 * y[:, None], y


@pytest.mark.parametrize("m", [None, 3, 12])
def test_safe_levels(data, m):
    X, y = data
    sampler = SafeLevelSmoteSampler(m_neighbors=m, random_state=0).fit(X, y)
    assert_array_equal(sampler.safe_levels_, np.where(y == 0, -1, oracle.safe_levels(X, y, m or 5)))


def test_each_case_occurs_and_gets_its_range(noisy):
    X, y = noisy
    sampler = SafeLevelSmoteSampler(sampling_strategy={1: 40_080}, random_state=0)
    X_res, _ = sampler.fit_resample(X, y)
    p, levels = sampler.provenance_, oracle.safe_levels(X, y, 5)
    cases = {pair: oracle.safe_case(*levels[list(pair)]) for pair in oracle.class_pairs(X, y, 1, 5)}
    assert {case for case, _ in cases.values()} == {1, 2, 3, 4, 5}
    counts = Counter(zip(p.base, p.neighbor, strict=True))
    assert set(counts) == {pair for pair, (case, _) in cases.items() if case != 1}
    assert counts.total() == 40_000
    assert stats.chisquare(list(counts.values())).pvalue > 0.01

    spread, copied = defaultdict(list), set()
    for base, neighbor, gap, row in zip(p.base, p.neighbor, p.gap, X_res[480:], strict=True):
        case, (low, high) = cases[base, neighbor]
        assert low <= gap <= high
        if low == high:
            assert (row == X[base if case == 2 else neighbor]).all()
            copied.add(case)
        else:
            spread[case].append((gap - low) / (high - low))
    assert copied == {2, 5}
    assert all(stats.kstest(spread[case], "uniform").pvalue > 0.01 for case in (3, 4, 5))


def test_single_pass_yields_one_row_per_base_but_for_case_one(noisy):
    X, y = noisy
    levels, pairs = oracle.safe_levels(X, y, 5), oracle.class_pairs(X, y, 1, 1)
    sampler = SafeLevelSmoteSampler(k_neighbors=1, m_neighbors=5, single_pass=True, random_state=0)
    X_res, _ = sampler.fit_resample(X, y)
    case_one = {pair for pair in pairs if not levels[list(pair)].any()}
    assert case_one
    assert len(X_res) - 480 == 80 - len(case_one) == sampler.sampling_strategy_[1]
    assert oracle.pairs_of(sampler.provenance_) == pairs - case_one


def test_single_pass_draws_each_neighbour_equally_often(noisy):
    X, y = noisy
    counts = Counter()
    for seed in range(150):
        sampler = SafeLevelSmoteSampler(
            single_pass=True, sampling_strategy={1: 80}, random_state=seed
        )
        provenance = sampler.fit(X, y).provenance_
        assert len(set(provenance.base)) == len(provenance.base)
        counts.update(oracle.pairs_of(provenance))
    levels = oracle.safe_levels(X, y, 5)
    assert set(counts) == {p for p in oracle.class_pairs(X, y, 1, 5) if levels[list(p)].any()}
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


@pytest.mark.parametrize("single_pass", [False, True])
def test_all_noise_gets_no_rows(single_pass):
    X, y = np.arange(200.0)[:, None], np.where(np.arange(200) % 20, "common", "rare")
    sampler = SafeLevelSmoteSampler(m_neighbors=None, single_pass=single_pass)
    with pytest.warns(UserWarning, match="'rare' gets no new rows.*m_neighbors.*Smote") as caught:
        X_res, y_res = sampler.fit_resample(X, y)
    assert len(caught) == 1
    assert_array_equal(X_res, X)
    assert_array_equal(y_res, y)


def test_mostly_copies_warns_once():
    X, y = np.arange(200.0)[:, None], np.arange(200) % 20 == 0
    y[101] = True
    with pytest.warns(UserWarning, match="True is nearly all noise.*m_neighbors") as caught:
        X_res, _ = SafeLevelSmoteSampler(m_neighbors=None, random_state=0).fit_resample(X, y)
    assert len(caught) == 1
    assert np.isin(X_res[200:], [100, 101]).mean() > 0.5


@pytest.mark.parametrize("order", [1, -1])
def test_sorting_by_class_does_not_bias_tied_safe_levels(order):
    y = np.repeat([1, 0], [600, 1400])[::order]
    sampler = SafeLevelSmoteSampler(random_state=0).fit(np.zeros((2000, 1)), y)
    assert sampler.safe_levels_[y == 1].mean() == pytest.approx(5 * 0.3, abs=0.2)


def test_auto_is_the_papers_rule_where_that_works(noisy):
    auto, paper = (SafeLevelSmoteSampler(m_neighbors=m, random_state=0) for m in ("auto", None))
    assert_array_equal(auto.fit_resample(*noisy)[0], paper.fit_resample(*noisy)[0])
    assert auto.m_neighbors_ == paper.m_neighbors_ == {1: 5}


def test_a_widened_m_does_not_grow_with_the_majority(rng):
    X, y = rng.normal(size=(9000, 3)), np.arange(9000) % 900 == 0
    sampler = SafeLevelSmoteSampler(sampling_strategy=0.01, random_state=0).fit(X, y)
    assert sampler.m_neighbors_ == {True: 502}
    # The levels estimate those among all rows, at the m where two are expected by chance.
    distances = oracle.squared_distances(X[y], X)
    among_all = y[np.argsort(distances, axis=1)[:, 1:1801]].sum(axis=1)
    assert np.abs(sampler.safe_levels_[y] - among_all).mean() < 0.5


def test_auto_widens_for_a_class_that_would_get_copies(rng):
    y = rng.permutation(np.repeat([0, 1, 2], [2000, 500, 25]))
    X = rng.normal(size=(len(y), 5)) + 3 * (y == 1)[:, None]
    sampler = SafeLevelSmoteSampler(random_state=0)
    X_res, y_res = sampler.fit_resample(X, y)
    assert sampler.m_neighbors_ == {1: 5, 2: 2 * 2525 // 25}
    assert_array_equal(sampler.safe_levels_[y == 2], oracle.safe_levels(X, y, 202)[y == 2])
    assert np.bincount(y_res).tolist() == [2000] * 3
    assert np.isin(X_res[-1975:, 0], X).mean() < 0.5
