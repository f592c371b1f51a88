"""Propose neighbours for a few numbers beside categories, with trees on the numbers alone.

A *mark* is a column that holds only 0 and one other value, as a category's indicators do. A
row's marks are its *combination* of levels. One tree finds the nearest rows of the query's own
combination. Any other row is at least one mismatch away, so if k are nearer than that, they are
the answer. Otherwise a second tree lists all rows by their numbers, and a row that it leaves out
is at least as far as its last one, plus one mismatch.
"""

from dataclasses import dataclass

import numpy as np

from .._utils import Array, Matrix, Workers, blocks, entry_rows, ring_keys, spread_positions
from .ranking import Candidates, Ranking
from .tree_search import QUERIES_PER_BLOCK, build_tree, tree_bounds

# Beyond these, a tree is slow and hardly any row shares its combination.
_MOST_NUMBERS, _MOST_MARKS_PER_ROW = 7, 8
_TRIAL_ROWS = 256
# The search goes on only if a trial settles this share of its queries, with short lists.
_LEAST_SETTLED_SHARE = 0.5
# Keeps the square of a combination's coordinate finite.
_LARGEST_COORDINATE = 1e153


@dataclass(frozen=True)
class _Levels:
    """Rows as numbers and a combination.

    Attributes
    ----------
    numbers : ndarray of shape (n_rows, n_numbers)
    combinations : ndarray of shape (n_rows,)
    marks : ndarray of shape (most_marks, n_combinations)
        Each combination's columns, padded with one that costs nothing.
    costs : ndarray of shape (most_marks, n_combinations)
        The squared distance that each of them adds where the other row lacks it.
    mismatch : float
        No two combinations are nearer than this squared distance.
    """

    numbers: Array
    combinations: Array
    marks: Array
    costs: Array
    mismatch: float

    def between(self, first: Array, second: Array) -> Array:
        """Squared distances between two arrays of combinations, which broadcast."""
        marks = self.marks.take(first, axis=1), self.marks.take(second, axis=1)
        total = np.zeros(np.broadcast_shapes(first.shape, second.shape))
        for combination, own, others in [(first, *marks), (second, *marks[::-1])]:
            for mark, cost in zip(own, self.costs.take(combination, axis=1), strict=True):
                total += cost * (mark != others).all(axis=0)
        return total


def search_levels(ranking: Ranking, pending: Array, widest: int, workers: Workers) -> Array:
    """Settle what lists of at most ``widest`` points prove, and return the other queries."""
    points, n_points, k = ranking.points, ranking.n_points, ranking.wanted
    sample = _split([points[spread_positions(n_points, _TRIAL_ROWS)]])
    if sample is None:
        return pending
    # Past four numbers, each one about doubles a tree's time.
    widest >>= max(0, sample.numbers.shape[1] - 4)
    if widest // 3 <= k:
        return pending
    is_self_search = ranking.queries is points
    levels = _split([points] if is_self_search else [points, ranking.queries])
    if levels is None:
        return pending
    first_query = 0 if is_self_search else n_points
    numbers, combinations = levels.numbers, levels.combinations
    # An extra coordinate sets the combinations apart. Its spacing affects only the speed.
    spacing = 2 * float(np.ptp(numbers)) + np.sqrt(levels.mismatch)
    spacing = min(spacing, _LARGEST_COORDINATE / levels.marks.shape[1])
    apart = np.column_stack([numbers, spacing * combinations])
    own_tree, whole_tree = workers.map(
        build_tree, [apart[:n_points], numbers[:n_points]], 400 * n_points
    )

    def shortlist(rows: Array, width: int) -> Candidates:
        own = combinations[rows][:, None]
        n_own = max(k + 1, width // 3)
        candidates = np.zeros((len(rows), n_own + width), np.intp)
        distances = np.full(candidates.shape, np.inf)

        lengths, found = own_tree.query(apart[rows], n_own)
        candidates[:, :n_own] = found
        distances[:, :n_own] = np.where(combinations[found] == own, lengths**2, np.inf)
        own_horizon, other_horizon = lengths[:, -1] ** 2, np.full(len(rows), levels.mismatch)

        far = np.flatnonzero(distances[:, k - 1] > 0.999 * levels.mismatch)
        lengths, found = whole_tree.query(numbers[rows[far]], width)
        theirs = combinations[found]
        candidates[far, n_own:] = found
        totals = lengths**2 + levels.between(own[far], theirs)
        distances[far, n_own:] = np.where(theirs != own[far], totals, np.inf)
        other_horizon[far] += lengths[:, -1] ** 2

        order = np.argsort(distances, axis=1)[:, :width]
        distances = np.take_along_axis(distances, order, axis=1)
        # Unlisted points may lie just beyond the horizon, so no lower bound may pass it.
        horizon = np.minimum(own_horizon, other_horizon)[:, None]
        lower, upper = tree_bounds(np.minimum(distances, horizon))[0], tree_bounds(distances)[1]
        return np.take_along_axis(candidates, order, axis=1), lower, upper

    def settle(queries: Array, widest: int = widest) -> Array:
        rows = first_query + queries
        return ranking.settle(
            queries, lambda batch, width: shortlist(rows[batch], width), widest=widest
        )

    tried = spread_positions(len(pending), _TRIAL_ROWS)
    unsettled = settle(pending[tried], widest // 3)
    if len(unsettled) > (1 - _LEAST_SETTLED_SHARE) * len(tried):
        return pending
    rest = np.append(np.delete(pending, tried), unsettled)
    # Queries of one combination visit the same leaves, which stay in the cache.
    rest = rest[np.argsort(combinations[first_query + rest])]
    parts = [rest[part] for part in blocks(len(rest), QUERIES_PER_BLOCK)]
    left = workers.map(settle, parts, 500 * len(rest) * k, "Neighbours")
    return np.sort(np.concatenate([pending[:0], *left]))


def _split(matrices: list[Matrix]) -> _Levels | None:
    """The rows of these matrices in turn, or None unless they are a few numbers and marks."""
    rows, columns, values = _non_zeros(matrices)
    n_rows, n_columns = sum(matrix.shape[0] for matrix in matrices), matrices[0].shape[1]
    some_value, is_number = np.zeros(n_columns + 1), np.zeros(n_columns, bool)
    some_value[columns] = values
    is_number[columns[values != some_value[columns]]] = True
    is_mark = ~is_number[columns]
    counts = np.bincount(rows[is_mark], minlength=n_rows)
    if not (0 < is_number.sum() <= _MOST_NUMBERS and 0 < counts.max() <= _MOST_MARKS_PER_ROW):
        return None

    numbers = np.zeros((n_rows, is_number.sum()))
    numbers[rows[~is_mark], (np.cumsum(is_number) - 1)[columns[~is_mark]]] = values[~is_mark]
    marks = np.full((n_rows, counts.max()), n_columns)
    marks[np.arange(counts.max()) < counts[:, None]] = columns[is_mark]

    # A combination's key is the sum of its marks' keys.
    mark_keys = np.append(ring_keys(np.arange(n_columns)), np.uint64(0))
    keys, combinations = np.unique(sum(mark_keys[one] for one in marks.T), return_inverse=True)
    distinct = np.empty((len(keys), marks.shape[1]), marks.dtype)
    distinct[combinations] = marks
    if (distinct[combinations] != marks).any():
        return None
    costs, is_used = some_value[distinct] ** 2, distinct < n_columns
    # Two levels of a category differ in two marks, but a lone flag makes only one.
    one_may_differ = np.isin((keys[:, None] - mark_keys[distinct])[is_used], keys).any()
    mismatch = float(costs[is_used].min()) * (1 if one_may_differ else 2)
    return _Levels(numbers, combinations, distinct.T.copy(), costs.T.copy(), mismatch)


def _non_zeros(matrices: list[Matrix]) -> tuple[Array, ...]:
    """The row, column and float64 value of each non-zero cell, row by row."""
    parts, offset = [], 0
    for matrix in matrices:
        if isinstance(matrix, np.ndarray):
            rows, columns = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])
            values = matrix[rows, columns]
        else:
            kept = matrix.data != 0
            rows, columns, values = (
                entry_rows(matrix)[kept],
                matrix.indices[kept],
                matrix.data[kept],
            )
        parts.append((rows + offset, columns, values.astype(np.float64, copy=False)))
        offset += matrix.shape[0]
    return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
