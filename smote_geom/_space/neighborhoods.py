"""The two neighbour questions that samplers ask, answered through ``NearestNeighbors``."""

from numbers import Integral
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import VALID_METRICS_SPARSE

from .._neighbors import ExactNeighbors, is_euclidean
from .._tables import SparseTable, Table
from .._utils import Array, Matrix, Workers, dense, ring_keys
from .scaling import SearchSpace


class Neighborhoods(Protocol):
    """``members`` are the row positions of some classes. No row is its own neighbour."""

    def within_classes(self, members: list[Array], widths: list[int]) -> list[Array]:
        """Each row's nearest rows of its class, as positions within the class."""

    def among_all_rows(self, members: list[Array], width: int) -> list[Array]:
        """Each row's nearest rows of any class, as positions in the table."""


def requested_k(k_neighbors: Any) -> int:
    """The number of neighbours apart from the row itself."""
    if isinstance(k_neighbors, Integral):
        return int(k_neighbors)
    if getattr(k_neighbors, "metric", None) == "precomputed":
        raise ValueError(
            "k_neighbors has metric='precomputed', but new rows need the features themselves. "
            "Pass the features as X, and choose a metric by name or as a function."
        )
    count = getattr(k_neighbors, "n_neighbors", None)
    if not isinstance(count, Integral) or int(count) < 2:
        raise ValueError(
            "The n_neighbors of a k_neighbors estimator counts the row itself, "
            f"so it must be at least 2. Got {count!r}."
        )
    return int(count) - 1


def without_self(neighbors: Array, own: Array) -> Array:
    """Drop each row's own position, or its last neighbour if duplicates crowded it out."""
    is_own = neighbors == own[:, None]
    is_own[:, -1] |= ~is_own.any(axis=1)
    return neighbors[~is_own].reshape(len(own), -1)


class TableNeighborhoods:
    """Neighbourhoods of a table in memory."""

    def __init__(
        self, table: Table, space: SearchSpace, k_neighbors: Any, workers: Workers
    ) -> None:
        self._table, self._space, self._workers = table, space, workers
        self._estimator = None if isinstance(k_neighbors, Integral) else k_neighbors
        self._class_rows: dict[int, Table] = {}

    def rows_of(self, members: Array) -> Table:
        """A copy of one class's rows, made once."""
        first = int(members[0])
        if first not in self._class_rows:
            self._class_rows[first] = self._table.take(members)
        return self._class_rows[first]

    def within_classes(self, members: list[Array], widths: list[int]) -> list[Array]:
        return [
            self._nearest(self._space.embed(self.rows_of(rows)), None, width)
            for rows, width in zip(members, widths, strict=True)
        ]

    def among_all_rows(self, members: list[Array], width: int) -> list[Array]:
        nearest = self._nearest(self._space.embed(self._table), np.concatenate(members), width)
        return np.split(nearest, np.cumsum([len(rows) for rows in members[:-1]], dtype=np.intp))

    def _nearest(self, points: Matrix, rows: Array | None, width: int) -> Array:
        """Neighbours of the points at ``rows``, or of all points."""
        if self._estimator is None:
            search = ExactNeighbors(n_jobs=self._workers.n_jobs, verbose=self._workers.verbose)
        else:
            search = clone(self._estimator)
        if isinstance(search, ExactNeighbors) and is_euclidean(search):
            search.fit(points)
            if rows is None:
                return np.asarray(search.kneighbors(None, width, return_distance=False))
            found = search.kneighbors(points[rows], width + 1, return_distance=False)
            return without_self(np.asarray(found), rows)
        if _needs_dense(search) and not isinstance(self._table, SparseTable):
            points = dense(points)
        # Other searches give ties to early rows, so they get the rows in a scrambled order.
        positions = np.arange(points.shape[0])
        order = np.argsort(ring_keys(positions))
        search.fit(points[order])
        queries = points if rows is None else points[rows]
        found = search.kneighbors(queries, n_neighbors=width + 1, return_distance=False)
        return without_self(order[found], positions if rows is None else rows)


def _needs_dense(search: Any) -> bool:
    """Many levels make the points of a dense table sparse, which not every metric takes."""
    metric = getattr(search, "metric", None)
    if metric == "minkowski":
        return getattr(search, "p", 2) not in (1, 2)
    return metric not in VALID_METRICS_SPARSE["brute"]
