"""A table in memory as a source, searched through ``NearestNeighbors``."""

from collections import Counter
from collections.abc import Callable
from numbers import Integral

import numpy as np
from joblib import Memory
from joblib import hash as digest_of
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import VALID_METRICS_SPARSE

from .._io import FixedSubset, Table
from .._neighbors import ExactNeighbors, is_euclidean
from .._utils import (
    Array,
    Matrix,
    Workers,
    cached_property,
    check_output_fits,
    dense,
    restoring_blas_limits,
    ring_keys,
    take_rows,
)
from .column_statistics import column_extremes
from .source import Search

# Serves k up to 20 with the spare neighbours of preserve, and the usual values of m.
_CACHED_WIDTH = 31
# Up to this many cells, SciPy's fixed costs outweigh what sparse points save.
_DENSE_CELLS = 2**17


class _DefaultSearch(ExactNeighbors):
    def _validate_params(self) -> None:
        """The sampler has checked them, and checking again takes as long as a small search."""


class MemorySource:
    def __init__(
        self,
        table: Table,
        workers: Workers,
        k_neighbors: int | BaseEstimator = 5,
        memory: Memory | None = None,
    ) -> None:
        self.table, self._workers, self._memory = table, workers, memory
        self.subset = FixedSubset.of(table)
        self.has_missing = table.check_and_find_missing(workers)
        self._estimator = None if isinstance(k_neighbors, Integral) else k_neighbors
        self._taken: dict[int, tuple[Array, Table]] = {}

    def extremes(self) -> tuple[Array, Array]:
        return self._extremes

    @cached_property
    def _extremes(self) -> tuple[Array, Array]:
        return column_extremes(self.table)

    def count_levels(self, positions: Array) -> list[Counter[object]]:
        return [self.table.column(position).count_levels() for position in positions]

    def take(self, selections: list[Array]) -> list[Table]:
        return [self.table.take(rows) for rows in selections]

    def class_rows(self, members: Array) -> Table:
        """A copy of one class's rows, made once."""
        if id(members) not in self._taken:
            self._taken[id(members)] = members, self.table.take(members)
        return self._taken[id(members)][1]

    def check_room_for(self, n_new_rows: int) -> None:
        check_output_fits(len(self.table) + n_new_rows, self.table.bytes_per_row())

    def search(self, searches: list[Search]) -> list[Array]:
        return [self._search(search) for search in searches]

    def _search(self, search: Search) -> Array:
        if search.is_within_class:
            rows, queries = self.class_rows(search.queries[0]), None
        else:
            rows, queries = self.table, np.concatenate(search.queries)
            if search.among is not None:
                rows, queries = rows.take(search.among), np.searchsorted(search.among, queries)
        points = search.space.embed(rows, _DENSE_CELLS)
        given = self._estimator if search.estimator is None else search.estimator
        if given is None:
            estimator = _DefaultSearch(n_jobs=self._workers.n_jobs, verbose=self._workers.verbose)
        else:
            estimator = clone(given)
        if not (isinstance(estimator, ExactNeighbors) and is_euclidean(estimator)):
            if _needs_dense(estimator) and rows.schema.storage != "sparse":
                points = dense(points)
            with restoring_blas_limits():
                return _scrambled_search(estimator, points, queries, search.width)
        if self._memory is None:
            return _exact_search(estimator, points, queries, search.width)
        # The nearest few of a wider answer are the narrower answer, ties included.
        width = min(max(_CACHED_WIDTH, 2 ** search.width.bit_length() - 1), len(rows) - 1)
        found = self._memory.cache(_remembered, ignore=["search"])(
            digest_of(_content(points, queries)),
            width,
            lambda: _exact_search(estimator, points, queries, width),
        )
        return np.array(found[:, : search.width], np.intp)


def _remembered(digest: str, width: int, search: Callable[[], Array]) -> Array:
    """joblib writes a function's arguments beside its result, so it only gets a digest."""
    found = search()
    return found.astype(np.min_scalar_type(found.max()))


def _content(points: Matrix, queries: Array | None) -> tuple[object, ...]:
    if isinstance(points, np.ndarray):
        return np.ascontiguousarray(points), queries
    return points.data, points.indices, points.indptr, queries


def without_self(neighbors: Array, own: Array) -> Array:
    """Drop each row's own position, or its last neighbour if duplicates crowded it out."""
    is_own = neighbors == own[:, None]
    is_own[:, -1] |= ~is_own.any(axis=1)
    return neighbors[~is_own].reshape(len(own), -1)


def _exact_search(search: ExactNeighbors, points: Matrix, rows: Array | None, width: int) -> Array:
    """Neighbours of the points at ``rows``, or of all points."""
    search.fit(points)
    if rows is None:
        return np.asarray(search.kneighbors(None, width, return_distance=False))
    found = search.kneighbors(take_rows(points, rows), width + 1, return_distance=False)
    return without_self(np.asarray(found), rows)


def _scrambled_search(
    search: BaseEstimator, points: Matrix, rows: Array | None, width: int
) -> Array:
    """Other searches give ties to early rows, so they get the rows in a scrambled order."""
    positions = np.arange(points.shape[0])
    order = np.argsort(ring_keys(positions))
    search.fit(points[order])
    queries = points if rows is None else points[rows]
    found = search.kneighbors(queries, n_neighbors=width + 1, return_distance=False)
    return without_self(order[found], positions if rows is None else rows)


def _needs_dense(search: BaseEstimator) -> bool:
    """Many levels make the points of a dense table sparse, which not every metric takes."""
    metric = getattr(search, "metric", None)
    if metric == "minkowski":
        return getattr(search, "p", 2) not in (1, 2)
    return metric not in VALID_METRICS_SPARSE["brute"]
