"""Values that many rows share beside an empty gap: a sentinel such as -999, or a zero balance."""

from dataclasses import dataclass

import numpy as np

from .._utils import Array
from .value_counts import ValueCounts

# A gap is wider than the stretch that so many values beside it take up.
_VALUES_BESIDE_A_GAP = 10
# Sentinels come in small families, such as 9997, 9998 and 9999.
_MOST_VALUES_TOGETHER = 3
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class PointMasses:
    """One column's increasing ``values``, and the two ends of each gap beside them, in order."""

    values: Array
    gap_ends: Array

    def holds(self, cells: Array) -> Array:
        found = cells == self.values[0]
        for value in self.values[1:]:
            found |= cells == value
        return found

    def is_in_gap(self, cells: Array) -> Array:
        found = np.zeros(cells.shape, bool)
        for low, high in self.gap_ends:
            found |= (low < cells) & (cells < high)
        return found


def find_point_masses(counts: ValueCounts, is_searched: Array) -> dict[int, PointMasses]:
    """Search the marked columns of ``counts``. The keys are their places in it."""
    values, columns, reach = counts.values, counts.columns, _VALUES_BESIDE_A_GAP
    if len(values) < reach + 2:
        return {}
    spans = values[reach:] - values[:-reach]
    spans[columns[reach:] != columns[:-reach]] = np.inf
    beside = np.full(len(values) - 1, np.inf)
    beside[reach:] = spans[:-1]
    beside[:-reach] = np.minimum(beside[:-reach], spans[1:])
    is_last = columns[1:] != columns[:-1]
    is_gap = (values[1:] - values[:-1] > beside) & ~is_last
    if not is_gap.any():
        return {}
    # Gaps cut each column into runs of values.
    starts = np.append(0, np.flatnonzero(is_gap | is_last) + 1)
    ends = np.append(starts[1:], len(values))
    is_mass = (ends - starts <= _MOST_VALUES_TOGETHER) & is_searched[columns[starts]]
    is_mass &= np.maximum.reduceat(counts.counts, starts) >= _FEWEST_ROWS
    is_mass &= ends - starts < counts.n_distinct[columns[starts]]
    is_member = np.repeat(is_mass, ends - starts)
    borders = np.flatnonzero((is_member[1:] | is_member[:-1]) & ~is_last)
    found = {}
    for column in np.unique(columns[starts[is_mass]]).tolist():
        own = borders[columns[borders] == column]
        gap_ends = np.column_stack([values[own], values[own + 1]])
        found[column] = PointMasses(values[is_member & (columns == column)], gap_ends)
    return found
