"""``scaling="relevance"``: columns that say nothing about a class hardly choose its neighbours.

A column's weight is ``sqrt(max(a^2 - 1/n, 0) + 0.25/n)``, where a is the mean standardized rank
of the class's n rows in it. For a category, a^2 is the chi-squared distance between the class's
shares and the table's.
"""

from dataclasses import replace

import numpy as np

from .._io import Table, Target
from .._structure import ValueCounts
from .._utils import Array, Matrix, spread_positions
from .search_space import SearchSpace, rounded_weights
from .source import Source

# With so many rows, a weight's sampling error is about 0.03 standard deviations.
_CLASS_ROWS, _OTHER_ROWS = 1_000, 3_000
_BYTES_PER_BATCH = 2**25
# The share of chance's own squared effect that every column keeps
_FLOOR = 0.25


def class_and_others(target: Target, index: int, members: Array, n_others: int) -> Array:
    """Some rows of a class and a fixed subset of at most ``n_others`` other rows, in order."""
    all_members = members if len(members) == target.counts[index] else target.members([index])[0]
    ranks = spread_positions(len(target.codes) - len(all_members), n_others)
    # The r-th other row comes after r others, and after the members that precede it.
    others_before = all_members - np.arange(len(all_members))
    others = ranks + np.searchsorted(others_before, ranks, side="right")
    return np.sort(np.concatenate([members, others]))


def classes_per_batch(source: Source) -> int:
    """How many classes' pools and weights to hold at once. Dask reads X once for each batch."""
    subset = source.subset
    pool_bytes = (_CLASS_ROWS + _OTHER_ROWS) * (8 + subset.spread(100).bytes_per_row())
    return max(1, int(_BYTES_PER_BATCH / (pool_bytes + 8 * len(subset.schema.names))))


def relevance_spaces(
    source: Source, space: SearchSpace, target: Target, members: dict[int, Array]
) -> dict[int, SearchSpace]:
    """Weight the standardized ``space`` for each class."""
    pools = [
        class_and_others(target, index, rows[spread_positions(len(rows), _CLASS_ROWS)], _OTHER_ROWS)
        for index, rows in members.items()
    ]
    return {
        index: _weighted(space, table, np.flatnonzero(target.codes[pool] == index))
        for index, pool, table in zip(members, pools, source.take(pools), strict=True)
    }


def _weighted(space: SearchSpace, pool: Table, members: Array) -> SearchSpace:
    if space.divisors is not None:
        effects = _rank_effects(space.filled_numbers(pool), members)
        space = replace(space, divisors=space.divisors / _weights(effects, 1, len(members)))
    if space.types.has_categories:
        effects, n_free, mismatch_rates = _level_effects(space, pool, members)
        # Two random rows are then as far apart in a category as in an equally relevant number.
        units = np.sqrt(2 / np.maximum(mismatch_rates, 2 / len(pool)))
        space = replace(
            space, mismatch=rounded_weights(units * _weights(effects, n_free, len(members)))
        )
    return space


def _weights(squared_effects: Array, n_free: Array | int, n_members: int) -> Array:
    """Take off what chance alone would show, which is 1 / n for each degree of freedom."""
    excess = np.maximum(squared_effects - n_free / n_members, 0)
    return rounded_weights(np.sqrt(excess + _FLOOR / n_members))


def _rank_effects(numbers: Matrix, members: Array) -> Array:
    """The square of the members' mean standardized rank in each column."""
    n_rows, n_columns = numbers.shape
    if isinstance(numbers, np.ndarray):
        pooled, own = (
            np.sort(np.ascontiguousarray(cells.T)) for cells in (numbers, numbers[members])
        )
        rank_sums, tie_sums = np.zeros(n_columns), np.full(n_columns, float(n_rows))
        has_ties = (pooled[:, 1:] == pooled[:, :-1]).any(axis=1)
        for column, (values, chosen) in enumerate(zip(pooled, own, strict=True)):
            below = values.searchsorted(chosen).sum()
            up_to = (
                values.searchsorted(chosen, "right").sum()
                if has_ties[column]
                else below + len(chosen)
            )
            rank_sums[column] = (below + up_to) / 2
        if has_ties.any():
            tied = ValueCounts.of(pooled[has_ties].T)
            tie_sums[has_ties] = tied.total(tied.counts**3)
    else:
        counts, chosen_counts = ValueCounts.of(numbers), ValueCounts.of(numbers[members])
        ranks = np.cumsum(counts.counts) - counts.counts / 2 - counts.columns * n_rows
        # Complex numbers sort by their real part first, which here is the column.
        keys, chosen_keys = (part.columns + 1j * part.values for part in (counts, chosen_counts))
        rank_sums = chosen_counts.total(
            chosen_counts.counts * ranks[np.searchsorted(keys, chosen_keys)]
        )
        tie_sums = counts.total(counts.counts**3)
    variances = (n_rows**3 - tie_sums) / (12 * n_rows)
    shifts = rank_sums / len(members) - n_rows / 2
    return np.divide(shifts**2, variances, out=np.zeros(n_columns), where=variances > 0)


def _level_effects(space: SearchSpace, pool: Table, members: Array) -> tuple[Array, Array, Array]:
    """Each category's chi-squared effect, its degrees of freedom, and its rate of mismatches."""
    n_categories = len(space.types.coded) + len(space.types.flags.is_complete)
    parts = space.categories.indicators(pool)
    owners = np.concatenate([part.owners[~part.is_shared] for part in parts])
    shares = []
    for rows, size in ((slice(None), len(pool)), (members, len(members))):
        counts = np.concatenate([part.marks[rows].sum(axis=0)[~part.is_shared] for part in parts])
        at_origin = size - np.bincount(owners, counts, n_categories)
        shares.append(np.append(counts, np.maximum(at_origin, 0)) / size)
    occurs = shares[0] > 0
    overall, own = shares[0][occurs], shares[1][occurs]
    owners = np.append(owners, np.arange(n_categories))[occurs]
    return (
        np.bincount(owners, (own - overall) ** 2 / overall, n_categories),
        np.bincount(owners, minlength=n_categories) - 1,
        1 - np.bincount(owners, overall**2, n_categories),
    )
