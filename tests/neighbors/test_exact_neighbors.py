import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import NearestNeighbors, kneighbors_graph, radius_neighbors_graph

from smote_geom import ExactNeighbors
from smote_geom._neighbors import ranking as _ranking
from smote_geom._neighbors import search as _search

from .. import oracle

HARD_INPUTS = {
    "normal": lambda r, X: X,
    "float32": lambda r, X: X.astype(np.float32),
    "huge_float32": lambda r, X: (X * 5e37).astype(np.float32),
    "timestamp": lambda r, X: X + 1.7e9 * np.eye(X.shape[1])[0],
    "far_clusters": lambda r, X: X + 1e8 * r.integers(3, size=(len(X), 1)),
    "near_clusters": lambda r, X: X + 1e3 * r.integers(9, size=(len(X), 1)),
    "tiny": lambda r, X: X * 1e-30,
    "float32_underflow": lambda r, X: X * 10.0 ** r.choice([-24, 0], size=(len(X), 1)),
    "underflow": lambda r, X: X * 1e-162,
    "huge": lambda r, X: X * 1e30,
    "mixed_units": lambda r, X: X * 10.0 ** r.uniform(-8, 8, X.shape[1]),
    "heavy_tails": lambda r, X: X / r.normal(size=X.shape) ** 3,
    "outlier": lambda r, X: np.vstack([X[1:], X[:1] * 1e25]),
    "bootstrap": lambda r, X: X[r.integers(len(X), size=len(X))],
    "duplicates": lambda r, X: X[r.geometric(0.15, size=len(X))],
    "half_zero_rows": lambda r, X: X * r.integers(2, size=(len(X), 1)),
    "constant": lambda r, X: X * 0 + 0.1,
    "near_duplicates": lambda r, X: X[r.integers(20, size=len(X))] + X * 1e-9,
    "binary": lambda r, X: (X > 0.5) * 1.0,
    "decimal_grid": lambda r, X: np.round(X / 5, 1),
    "mostly_zero": lambda r, X: X * (r.random(X.shape) < 0.04),
}


@pytest.mark.parametrize("kind", HARD_INPUTS)
@pytest.mark.parametrize(("n", "d", "k"), [(70, 1, 1), (900, 3, 5), (450, 24, 17)])
def test_every_path_equals_direct_differences(store, kind, n, d, k, rng):
    both = HARD_INPUTS[kind](rng, rng.normal(size=(n + 40, d)))
    queries, X = both[:40], both[40:]
    search = ExactNeighbors(n_neighbors=k).fit(store(X))
    assert_array_equal(search.kneighbors(return_distance=False), oracle.neighbors(X, k))
    distances, indices = search.kneighbors(store(queries))
    assert_array_equal(indices, oracle.neighbors(X, k, queries))
    direct = np.take_along_axis(oracle.squared_distances(queries, X), indices, axis=1)
    assert_array_equal(distances, np.sqrt(np.maximum.accumulate(direct, axis=1)))


@pytest.mark.parametrize("kind", ["normal", "far_clusters", "binary", "heavy_tails"])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_many_tiles_on_threads(kind, n_jobs, rng):
    X = HARD_INPUTS[kind](rng, rng.normal(size=(2501, 14)))
    found = ExactNeighbors(n_jobs=n_jobs).fit(X).kneighbors(return_distance=False)
    assert_array_equal(found, oracle.neighbors(X, 5))


def test_queries_beyond_one_pass(store, monkeypatch, rng):
    monkeypatch.setattr(_search, "MOST_QUERIES", 300)
    X = rng.normal(size=(700, 12))
    assert_array_equal(ExactNeighbors().fit(store(X)).kneighbors()[1], oracle.neighbors(X, 5))


def test_all_other_rows(store, rng):
    X = rng.integers(3, size=(40, 2)).astype(float)
    found = ExactNeighbors(n_neighbors=39).fit(store(X)).kneighbors()[1]
    assert_array_equal(found, oracle.neighbors(X, 39))


def test_dense_and_sparse_mix(rng):
    X = HARD_INPUTS["mostly_zero"](rng, rng.normal(size=(200, 30)))
    expected = ExactNeighbors().fit(X).kneighbors(X[:9])
    for rows, queries in [(sparse.csc_matrix(X), X[:9]), (X, sparse.coo_array(X[:9]))]:
        assert_array_equal(ExactNeighbors().fit(rows).kneighbors(queries), expected)


def test_ties_make_no_hubs_and_ignore_row_order():
    X = np.zeros((2000, 3))
    search = ExactNeighbors().fit(X)
    assert set(np.bincount(search.kneighbors()[1].ravel())) == {5}
    assert np.mean(search.kneighbors(X[:400])[1] < 400) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    "make",
    [
        lambda r: r.normal(size=(10, 20))[r.integers(10, size=30_000)],
        lambda r: r.integers(2, size=(30_000, 4)).astype(float),
        lambda r: r.integers(2, size=(30_000, 3)) * [1e14, -1.0, 1] + [1.7e18, 0, 0],
        lambda r: sparse.eye_array(2000, format="csr"),
    ],
    ids=["duplicates", "grid", "huge_column", "equidistant"],
)
def test_ties_cost_linear_memory_and_few_direct_distances(make, monkeypatch, rng):
    X, measured = make(rng), []
    direct = _ranking.squared_distances
    monkeypatch.setattr(
        _ranking, "squared_distances", lambda *a: measured.append(len(a[1])) or direct(*a)
    )
    tracemalloc.start()
    ExactNeighbors(n_jobs=1).fit(X).kneighbors(return_distance=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert sum(measured) < 10 * X.shape[0]


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "euclidean"])
def test_stands_in_for_its_parent(metric, rng):
    X = rng.normal(size=(60, 3))
    ours, parent = (cls(metric=metric).fit(X) for cls in (ExactNeighbors, NearestNeighbors))
    for graph in ("kneighbors_graph", "radius_neighbors_graph"):
        found, expected = (getattr(s, graph)(mode="distance").toarray() for s in (ours, parent))
        assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("X", "k", "message"),
    [
        ([[0.0], [np.nan]], 1, "NaN"),
        ([[0.0], [1e200]], 1, "overflow"),
        ([[0.0], [1.0]], 2, "n_neighbors=2 is more than the 1 rows"),
        ([[0.0], [1.0]], 0, "'n_neighbors' parameter"),
    ],
)
def test_errors(X, k, message):
    with pytest.raises(ValueError, match=message):
        ExactNeighbors(n_neighbors=k).fit(np.array(X)).kneighbors()


@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize(("graph", "size"), [(kneighbors_graph, 3), (radius_neighbors_graph, 0.9)])
def test_graph_functions_take_a_fitted_search(graph, size, include_self, rng):
    X = rng.normal(size=(60, 3))
    found, expected = (
        graph(cls().fit(X), size, include_self=include_self).toarray()
        for cls in (ExactNeighbors, NearestNeighbors)
    )
    assert_array_equal(found, expected)


def test_a_negative_radius_is_refused():
    with pytest.raises(ValueError, match="'radius' parameter"):
        ExactNeighbors(radius=-1).fit([[0.0], [1.0]])
