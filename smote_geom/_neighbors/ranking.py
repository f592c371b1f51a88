"""Turn candidates into neighbours: prove each answer and break ties, for every kind of search.

A search only proposes. For some queries it lists the ``width`` most promising points, with a
lower and an upper bound on each squared distance, in increasing order of the lower bound. A
point that it leaves out is either beyond the last lower bound or surely not a neighbour.

Take k = 3 and this list for one query:

    point   A     B     C     D     E
    lower   1.0   2.0   2.1   2.2   5.0
    upper   1.1   2.3   2.2   2.4   5.1

A, B and C are all within 2.3, so the third neighbour is too. Call 2.3 the *reach*. The last
lower bound, 5.0, is beyond the reach, so E and every unlisted point are out, and the list is
proven to hold the answer. Had it ended at D, a longer one would be asked for. A's bounds
overlap no others, so A is first. Those of B, C and D do, so only their distances are measured.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._utils import Array, Matrix, blocks, cached_property
from .distances import beyond_ties, rounded, squared_distances
from .duplicates import find_duplicates

# Points, lower bounds and upper bounds, each of shape (n_queries, width).
Candidates: TypeAlias = tuple[Array, Array, Array]
# Takes positions within the proposed queries, and the width.
Shortlist: TypeAlias = Callable[[Array, int], Candidates]

_BATCH_ENTRIES = 2**18


class Ranking:
    """One search's queries and points, and the answers so far.

    A *point* is a row, or a group of identical rows where there are many of those. Proposers
    see only the points, while ``neighbors``, of shape (n_queries, k), holds rows.
    """

    def __init__(
        self, rows: Matrix, row_keys: Array, queries: Matrix, query_keys: Array, k: int
    ) -> None:
        self._duplicates = find_duplicates(rows, row_keys)
        self._row_keys, self._query_keys = row_keys, query_keys
        self.k = k
        self.queries = queries
        self.points = rows if self._duplicates is None else rows[self._duplicates.representatives]
        self.n_points: int = self.points.shape[0]
        # This many distinct points always hold k rows.
        self.wanted = min(k, self.n_points)
        self.neighbors = np.empty((queries.shape[0], k), np.intp)

    def settle(
        self, queries: Array, shortlist: Shortlist, width: int = 0, widest: float = np.inf
    ) -> Array:
        """Answer ``queries``, asking for ever longer lists until each answer is proven.

        ``queries`` are positions in ``self.queries``, and ``width`` is the first length to try.
        Return the queries that would need a list longer than ``widest``.
        """
        pending = np.arange(len(queries))
        width = max(width, self.wanted + 1)
        rows_per_point = 1 if self._duplicates is None else self.k
        while len(pending) and width <= widest:
            width = min(width, self.n_points)
            unproven = []
            for part in blocks(len(pending), _BATCH_ENTRIES // (width * rows_per_point)):
                batch = pending[part]
                unproven.append(batch[self._rank(queries[batch], *shortlist(batch, width))])
            pending = np.concatenate(unproven)
            width *= 3
        return queries[pending]

    def followers(self, queries: Array, width: int) -> Array:
        """The points of the first ``width`` rows after each query on the ring, in turn."""
        keys, points = self._ring
        first = np.searchsorted(keys, self._query_keys[queries])
        return points.take(first[:, None] + np.arange(min(width, len(keys))), mode="wrap")

    @cached_property
    def _ring(self) -> tuple[Array, Array]:
        """The rows' keys in increasing order, and the point of each."""
        order = np.argsort(self._row_keys)
        points = order if self._duplicates is None else self._duplicates.groups_of_rows()[order]
        return self._row_keys[order], points

    def _rank(self, queries: Array, candidates: Array, lower: Array, upper: Array) -> Array:
        """Store the answers that these lists prove, and return where the others are.

        ``queries`` has shape (n,), and the rest (n, width). The result indexes ``queries``.
        """
        k, width = self.k, candidates.shape[1]
        unclear = np.arange(len(queries))
        if self._duplicates is None and width > k:
            # Usually the first k + 1 bounds do not overlap, which already proves the order.
            self.neighbors[queries] = candidates[:, :k]
            unclear = np.flatnonzero((lower[:, 1 : k + 1] <= beyond_ties(upper[:, :k])).any(axis=1))
            if not len(unclear):
                return unclear
            lower, upper = lower[unclear], upper[unclear]

        lower, upper = rounded(lower), rounded(upper)
        highest_so_far = np.maximum.accumulate(upper, axis=1)
        if self._duplicates is None:
            reach = highest_so_far[:, k - 1]
        else:
            # The k-th row belongs to the first point that brings the count of rows to k.
            last = (np.cumsum(self._duplicates.sizes[candidates], axis=1) < k).sum(axis=1)
            reach = highest_so_far[unclear, last]
        proven = (lower[:, -1] > reach) | (width == self.n_points)
        if proven.any():
            relevant = (lower <= reach[:, None]) & proven[:, None]
            overlaps = np.zeros(lower.shape, bool)
            overlaps[:, 1:] = lower[:, 1:] <= highest_so_far[:, :-1]
            overlaps[:, :-1] |= upper[:, :-1] >= lower[:, 1:]
            # A bound that overlaps no other sorts as the true distance would. Equal bounds are
            # the rounded distance itself.
            distances = np.where(relevant, lower, np.inf)
            row, column = np.nonzero(relevant & overlaps & (lower < upper))
            distances[row, column] = squared_distances(
                self.queries, queries[unclear[row]], self.points, candidates[unclear[row], column]
            )
            done = unclear[proven]
            self._store(queries[done], candidates[done], distances[proven])
        return unclear[~proven]

    def _store(self, queries: Array, candidates: Array, distances: Array) -> None:
        keys = self._query_keys[queries]
        if self._duplicates is not None:
            candidates, distances = self._duplicates.expand(candidates, distances, keys, self.k)
        order = nearest_first(distances, self._row_keys[candidates], keys, self.k)
        self.neighbors[queries] = np.take_along_axis(candidates, order, axis=1)


def nearest_first(distances: Array, row_keys: Array, query_keys: Array, k: int) -> Array:
    """Return the columns of each query's k best candidates. This is the tie rule.

    ``distances`` and ``row_keys`` have shape (n_queries, n_candidates), and ``query_keys``
    (n_queries,). Squared distances that round alike are ties. They go to the row that follows
    the query soonest on the ring. A row follows itself at once, so in a self-search it comes
    first even among its duplicates.
    """
    distances = rounded(distances)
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
