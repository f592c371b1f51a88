"""Skipping far cells must never change an answer, and must really skip."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import ExactNeighbors
from smote_geom._neighbors import cell_search, search
from smote_geom._neighbors.costs import Choice, Costs
from smote_geom._neighbors.distance_bounds import Factor

from .. import oracle


def mixed_table(rng, n_rows, n_levels=90):
    """Clustered numbers, a count, and two one-hot categories, one of which follows the cluster."""
    cluster = rng.integers(30, size=n_rows)
    numbers = 3 * rng.normal(size=(30, 9))[cluster] + rng.normal(size=(n_rows, 9)) / 4
    place = (3 * cluster + rng.geometric(0.5, n_rows)) % n_levels
    kind = rng.integers(3, size=n_rows)
    indicators = np.hstack([np.eye(n_levels)[place], np.eye(3)[kind]]) / np.sqrt(2)
    return np.column_stack([numbers, rng.poisson(1, n_rows) / 3, indicators])


TABLES = {
    "mixed": mixed_table,
    "mixed_on_a_grid": lambda r, n: np.round(mixed_table(r, n, 12), 0) / 3,
    "mixed_with_copies": lambda r, n: mixed_table(r, n, 12)[r.zipf(1.1, n) % n],
    "unequal_weights": lambda r, n: r.normal(size=(n, 30)) * 0.7 ** np.arange(30),
    "a_line": lambda r, n: r.integers(10 * n, size=(n, 1)) * r.normal(size=6) + 50,
    "unscaled": lambda r, n: mixed_table(r, n, 12) * np.r_[1e5, np.ones(24)],
}


@pytest.fixture
def many_cells(monkeypatch):
    monkeypatch.setattr(Costs, "choose", lambda *_: Choice("cells", 40))


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.usefixtures("many_cells")
def test_cells_equal_direct_differences(kind, container, rng):
    X = TABLES[kind](rng, 1500)
    rows, queries = X[:1300], np.vstack([X[1200:], 3 * X[:20]])
    fitted = ExactNeighbors(n_jobs=3).fit(container(rows))
    own, outside = oracle.neighbors(rows, 19), oracle.neighbors(rows, 19, queries)
    for k in (1, 5, 19):
        assert_array_equal(fitted.kneighbors(None, k)[1], own[:, :k])
        assert_array_equal(fitted.kneighbors(container(queries), k)[1], outside[:, :k])


@pytest.mark.parametrize(
    ("limit", "value"),
    [("_SPARSE_SETUP_NANOSECONDS", -99), ("_MOST_HITS_PER_NEIGHBOR", 2), ("_TILE_ENTRIES", 900)],
)
def test_cells_beyond_their_limits(limit, value, monkeypatch, rng):
    monkeypatch.setattr(Costs, "choose", lambda *_: Choice("cells", 5))
    monkeypatch.setattr(cell_search, limit, value)
    X = mixed_table(rng, 1500, 30)
    found = ExactNeighbors().fit(sparse.csr_array(X)).kneighbors()[1]
    assert_array_equal(found, oracle.neighbors(X, 5))


@pytest.mark.parametrize("n_queries", [None, 4000])
def test_most_pairs_of_a_clustered_table_are_skipped(n_queries, monkeypatch, rng):
    X, pairs, tiles = mixed_table(rng, 20_000), [], Factor.tiles

    def counted(points, queries, *arguments):
        pairs.append(len(points) * len(queries))
        return tiles(points, queries, *arguments)

    monkeypatch.setattr(Factor, "tiles", counted)
    queries = n_queries and sparse.csr_array(X[:n_queries])
    found = ExactNeighbors().fit(sparse.csr_array(X)).kneighbors(queries)[1]
    assert 0 < sum(pairs) < 0.2 * len(found) * len(X)
    direct = oracle.squared_distances(X[:30], X)
    skip = int(n_queries is None)
    assert_array_equal(found[:30], np.argsort(direct, axis=1)[:, skip : skip + 5])


def test_no_cells_are_built_for_data_that_fills_its_columns(monkeypatch, rng):
    monkeypatch.setattr(search, "search_cells", lambda *_: pytest.fail("Cells were built."))
    ExactNeighbors().fit(rng.normal(size=(10_000, 20))).kneighbors()
