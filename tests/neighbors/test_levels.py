"""The search by levels, which only long searches on numbers beside categories reach."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import ExactNeighbors
from smote_geom._neighbors import level_search, search
from smote_geom._neighbors.costs import Costs

from .. import oracle

N = 420


def one_hot(rng, n_levels, mark=0.7):
    return mark * np.eye(n_levels)[rng.integers(n_levels, size=N)]


TABLES = {
    "many_levels": lambda r, X: [X, one_hot(r, 90)],
    "few_levels": lambda r, X: [one_hot(r, 3), X],
    "two_categories": lambda r, X: [one_hot(r, 9), X, one_hot(r, 4, -0.2)],
    "dropped_level": lambda r, X: [X, one_hot(r, 12)[:, 1:]],
    "flags": lambda r, X: [X, 0.4 * (r.random((N, 4)) < 0.3)],
    "huge_mark": lambda r, X: [X, one_hot(r, 2, 1e9), one_hot(r, 8, 0.1)],
    "tiny_mark": lambda r, X: [X, one_hot(r, 8, 1e-170)],
    "ties_with_a_mismatch": lambda r, X: [np.round(2 * X), one_hot(r, 6, 1)],
    "duplicates": lambda r, X: [np.hstack([X, one_hot(r, 6)])[r.geometric(0.04, N)]],
    "timestamp": lambda r, X: [X + np.array([1.7e9, 0]), one_hot(r, 20)],
    "huge_numbers": lambda r, X: [X * 1e149, one_hot(r, 30, 1e149)],
    "float32": lambda r, X: [np.hstack([X, one_hot(r, 20)]).astype(np.float32)],
}


@pytest.fixture
def settled_shares(monkeypatch):
    """Force the search by levels, and list the share of its queries that each call settled."""
    shares = []

    def counted(ranking, pending, *others):
        left = level_search.search_levels(ranking, pending, *others)
        shares.append(1 - len(left) / len(pending))
        return left

    monkeypatch.setattr(search, "is_tiny", lambda *_: False)
    monkeypatch.setattr(search, "search_levels", counted)
    monkeypatch.setattr(Costs, "widest_level_list", lambda costs, _: costs._n_points - 1)
    monkeypatch.setattr(level_search, "_LEAST_SETTLED_SHARE", 0)
    return shares


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(("store", "k"), [(np.asarray, 5), (sparse.csr_array, 1)])
def test_it_equals_direct_differences(kind, store, k, settled_shares, rng):
    both = np.hstack(TABLES[kind](rng, rng.normal(size=(N, 2))))
    queries, X = both[:120], both[120:]
    fitted = ExactNeighbors(n_neighbors=k).fit(store(X))
    assert_array_equal(fitted.kneighbors()[1], oracle.neighbors(X, k))
    assert_array_equal(fitted.kneighbors(store(queries))[1], oracle.neighbors(X, k, queries))
    assert min(settled_shares) > 0.5


def test_a_failed_trial_leaves_all_to_the_other_searches(settled_shares, monkeypatch, rng):
    monkeypatch.setattr(level_search, "_LEAST_SETTLED_SHARE", 0.5)
    X = np.hstack([rng.normal(size=(N, 2)) / 100, *(one_hot(rng, 5) for _ in range(6))])
    assert_array_equal(ExactNeighbors().fit(X).kneighbors()[1], oracle.neighbors(X, 5))
    assert settled_shares == [0]


def test_a_long_table_with_many_levels_takes_it_unforced(monkeypatch, rng):
    n_rows = 40_000
    marks = sparse.csr_array(
        (np.full(n_rows, 0.7), rng.integers(500, size=n_rows), np.arange(n_rows + 1))
    )
    X = sparse.hstack([rng.normal(size=(n_rows, 4)), marks], format="csr")
    left = []
    monkeypatch.setattr(
        search, "search_levels", lambda *a: left.append(level_search.search_levels(*a)) or left[0]
    )
    found = ExactNeighbors(n_jobs=2).fit(X).kneighbors()[1]
    assert len(left[0]) < n_rows / 100
    for row in range(0, n_rows, 4000):
        distances = ((X - X[[row] * n_rows]) ** 2).sum(axis=1)
        assert_array_equal(found[row], np.argsort(distances)[1:6])
