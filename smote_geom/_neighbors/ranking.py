"""Turn candidates into neighbours: prove each answer and break ties, for every kind of search.

A search only proposes. For some queries it lists the ``width`` most promising points, with a
lower and an upper bound on each squared distance, in increasing order of the lower bound. A
point that it leaves out is either beyond the last lower bound or surely not a neighbour.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._utils import Array, Matrix, blocks
from .distances import squared_distances
from .duplicates import find_duplicates

# (which of the proposed queries, width) -> candidates, lower bounds, upper bounds
Shortlist: TypeAlias = Callable[[Array, int], tuple[Array, Array, Array]]

_BATCH_ENTRIES = 2**18


class Ranking:
    """One search's queries and points, and the answers so far."""

    def __init__(
        self, rows: Matrix, row_keys: Array, queries: Matrix, query_keys: Array, k: int
    ) -> None:
        self._duplicates = find_duplicates(rows, row_keys)
        self._row_keys, self._query_keys = row_keys, query_keys
        self._k = k
        self.queries = queries
        self.points = rows if self._duplicates is None else rows[self._duplicates.representatives]
        self.n_points: int = self.points.shape[0]
        # This many distinct points always hold k rows.
        self.wanted = min(k, self.n_points)
        self.neighbors = np.empty((queries.shape[0], k), np.intp)

    def settle(self, queries: Array, shortlist: Shortlist, width: int = 0) -> None:
        """Answer ``queries``, asking for ever longer lists until each answer is proven."""
        pending = np.arange(len(queries))
        width = max(width, self.wanted + 1)
        rows_per_point = 1 if self._duplicates is None else self._k
        while len(pending):
            width = min(width, self.n_points)
            unproven = []
            for part in blocks(len(pending), _BATCH_ENTRIES // (width * rows_per_point)):
                batch = pending[part]
                unproven.append(batch[self._rank(queries[batch], *shortlist(batch, width))])
            pending = np.concatenate(unproven)
            width *= 3

    def _rank(self, queries: Array, candidates: Array, lower: Array, upper: Array) -> Array:
        """Store the answers that these lists prove, and return where the others are."""
        k, width = self._k, candidates.shape[1]
        unclear = np.arange(len(queries))
        if self._duplicates is None and width > k:
            # Bounds that do not touch already prove the order.
            self.neighbors[queries] = candidates[:, :k]
            unclear = np.flatnonzero((lower[:, 1 : k + 1] <= upper[:, :k]).any(axis=1))
            if not len(unclear):
                return unclear
            lower, upper = lower[unclear], upper[unclear]

        ceiling = np.maximum.accumulate(upper, axis=1)
        if self._duplicates is None:
            reach = ceiling[:, k - 1]
        else:
            last = (np.cumsum(self._duplicates.sizes[candidates], axis=1) < k).sum(axis=1)
            reach = ceiling[unclear, last]
        proven = (lower[:, -1] > reach) | (width == self.n_points)
        if proven.any():
            relevant = (lower <= reach[:, None]) & proven[:, None]
            touching = np.zeros(lower.shape, bool)
            touching[:, 1:] = lower[:, 1:] <= ceiling[:, :-1]
            touching[:, :-1] |= upper[:, :-1] >= lower[:, 1:]
            # A bound that touches no other sorts as the true distance would.
            distances = np.where(relevant, lower, np.inf)
            row, column = np.nonzero(relevant & touching & (lower < upper))
            distances[row, column] = squared_distances(
                self.queries, queries[unclear[row]], self.points, candidates[unclear[row], column]
            )
            done = unclear[proven]
            self._store(queries[done], candidates[done], distances[proven])
        return unclear[~proven]

    def _store(self, queries: Array, candidates: Array, distances: Array) -> None:
        keys = self._query_keys[queries]
        if self._duplicates is not None:
            candidates, distances = self._duplicates.expand(candidates, distances, keys, self._k)
        order = nearest_first(distances, self._row_keys[candidates], keys, self._k)
        self.neighbors[queries] = np.take_along_axis(candidates, order, axis=1)


def nearest_first(distances: Array, row_keys: Array, query_keys: Array, k: int) -> Array:
    """Return the columns of each query's k best candidates. This is the tie rule.

    Ties go to the row that follows the query soonest on the ring. A row follows itself at
    once, so in a self-search it comes first even among its duplicates.
    """
    steps = row_keys - query_keys[:, None]
    if distances.shape[1] <= 8 * k:
        return np.lexsort((steps, distances))[:, :k]
    # Long lists are mostly ties: select before sorting.
    edge = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    priority = np.where(distances > edge, np.iinfo(np.uint64).max, steps)
    priority[distances < edge] = 0
    best = np.argpartition(priority, k - 1, axis=1)[:, :k]
    order = np.lexsort([np.take_along_axis(key, best, axis=1) for key in (steps, distances)])
    return np.take_along_axis(best, order, axis=1)
