"""Keep a number that few real rows share out of simulated rows.

No rule can tell every account number from an income, so all are treated alike: where a new cell
would equal such a number, it moves to a nearby one that no real row has.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._io import Column, SpelledColumn, Table
from .._structure import ColumnTypes, PointMasses, ValueCounts, columns_beside_terms, last_digits
from .._utils import Array, cached_property, ring_keys

_FEWEST_SHARING_ROWS = 5
# Where real numbers take more than this share of the possible ones, showing one says nothing.
_DENSEST_GRID = 0.5
_DENSITY_WINDOW = 5
# A number moves by at most so many typical gaps, and this share of the column's deviation. So
# neither an outlier nor a tiny sample makes a move that shows in the statistics.
_MOST_GAPS, _MOST_DEVIATIONS = 5, 0.002
# In a column of repeating values, shorter numbers are codes such as postcodes and times of day.
_SHORTEST_KEY = 100_000
# Sentinels such as 0, -1, -999 and 9998 are nobody's own, and would no longer be known if moved.
_SENTINELS = np.append([0, 1], np.subtract.outer(10.0 ** np.arange(1, 13), [1, 2, 3]))


@dataclass(frozen=True)
class RareNumbers:
    """One column.

    Attributes
    ----------
    values : ndarray
        Its distinct values in order.
    is_moved : ndarray of the same shape
    is_floor, is_ceiling : ndarray of the same shape
        The values that no move may pass, on its way down and on its way up.
    origin, step, decimals
        The values lie on a grid of this step, or use every digit if that is 0.
    is_key : bool
        Whether the values mostly repeat, so that equal ones must move alike.
    is_plain : bool
        Whether every row has its own float, which a point inside a segment then never equals.
    """

    values: Array
    is_moved: Array
    is_floor: Array
    is_ceiling: Array
    origin: float
    step: float
    decimals: int
    is_key: bool
    is_plain: bool

    @classmethod
    def of(
        cls,
        values: Array,
        counts: Array,
        masses: PointMasses | None,
        is_levels: bool,
        is_plain: bool,
    ) -> Self | None:
        """Point masses have no say in the grid, nor in how dense the other values are."""
        is_free = ~masses.holds(values) if masses else np.ones(len(values), bool)
        if len(free := values[is_free]) < 2:
            return None
        step, decimals = _grid_of(free)
        is_moved = counts < _FEWEST_SHARING_ROWS
        if masses:
            is_moved &= is_free | ~np.isin(np.abs(values), _SENTINELS)
        if step:
            places = np.arange(len(free))
            low = np.maximum(places - _DENSITY_WINDOW, 0)
            high = np.minimum(places + _DENSITY_WINDOW, len(free) - 1)
            is_moved[is_free] &= (high - low) * step <= _DENSEST_GRID * (free[high] - free[low])
            if is_levels:
                is_moved &= np.abs(values) >= _SHORTEST_KEY * step
        if not is_moved.any():
            return None
        is_key = 3 * np.count_nonzero(counts[is_free] == 1) < counts[is_free].sum()
        is_floor = is_free & np.append(True, ~is_free[:-1])
        is_ceiling = is_free & np.append(~is_free[1:], True)
        is_floor[0] = is_ceiling[-1] = True
        return cls(
            values, is_moved, is_floor, is_ceiling, free[0], step, decimals, is_key, is_plain
        )

    def within(self, lows: Array, highs: Array) -> Self:
        """Let no number leave any of these ranges. One that they leave no room stays as it is.

        Only a long whole number moves even so, since it may be an account's, and then all its
        cells move alike.
        """
        bounded = replace(
            self,
            is_floor=self.is_floor | np.isin(self.values, lows),
            is_ceiling=self.is_ceiling | np.isin(self.values, highs),
        )
        is_stuck = self.is_moved & np.equal(*bounded._windows)
        is_long = np.abs(self.values) >= _SHORTEST_KEY * self.step
        if self.step and not self.decimals and (is_stuck & is_long).any():
            return replace(self, is_key=True)
        return replace(bounded, is_moved=self.is_moved & ~is_stuck)

    def offsets(self, cells: Array, uniforms: Array) -> Array:
        """What to add to each cell, given a uniform draw for each. It is 0 for nearly any other."""
        found = np.minimum(np.searchsorted(self.values, cells), len(self.values) - 1)
        rows = np.flatnonzero((self.values[found] == cells) & self.is_moved[found])
        low, high = self._windows
        rows = rows[low[found[rows]] < high[found[rows]]]
        found, offsets = found[rows], np.zeros(len(cells))
        draws = ring_keys(found) / 2.0**64 if self.is_key else uniforms[rows]
        drawn = low[found] + draws * (high - low)[found]
        if self.step:
            # The draw counts free places of the grid, and so skips those of real values.
            drawn = np.minimum(np.floor(drawn), np.ceil(high[found]) - 1)
            drawn += np.searchsorted(self._places, drawn, side="right")
            drawn = np.round(self.origin + drawn * self.step, self.decimals)
        offsets[rows] = drawn - cells[rows]
        return offsets

    @cached_property
    def _places(self) -> Array:
        """The values, or on a grid the number of free places below each."""
        if not self.step:
            return self.values
        on_grid = np.rint((self.values - self.origin) / self.step)
        return np.maximum.accumulate(on_grid - np.arange(len(on_grid)))

    @cached_property
    def _windows(self) -> tuple[Array, Array]:
        """Each value may move half the way to its neighbours, but past no floor or ceiling."""
        places, gaps = self._places, np.diff(self._places)
        least = 1 if self.step else 0
        most = min(_MOST_GAPS * np.median(gaps), _MOST_DEVIATIONS * places.std())
        halves = np.clip(gaps / 2, least, max(most, 4 * least))
        low, high = places - np.append(halves[0], halves), places + np.append(halves, halves[-1])
        floors = np.maximum.accumulate(np.where(self.is_floor, places, -np.inf))
        ceilings = np.minimum.accumulate(np.where(self.is_ceiling, places, np.inf)[::-1])[::-1]
        return np.maximum(low, floors), np.minimum(high, ceilings)


def find_rare_numbers(table: Table, types: ColumnTypes) -> dict[int, RareNumbers]:
    """By position. Columns whose values the user declared to be levels keep them."""
    schema = table.schema
    if not schema.declared.infers_others:
        return {}
    is_levels = np.zeros(len(schema.names), bool)
    is_levels[types.levels.positions] = True
    # A moved time could leave the calendar that its levels keep, such as local midnights.
    keeps_values = schema.declared.mask("levels", len(is_levels)) | (is_levels & schema.is_time)
    positions = types.measured[~(schema.is_category | keeps_values)[types.measured]]
    if types.is_term_matrix:
        positions = np.intersect1d(positions, columns_beside_terms(table))
    if not len(positions):
        return {}
    counts, found = ValueCounts.of(table.numbers(positions)), {}
    for index in np.flatnonzero(counts.total(counts.counts < _FEWEST_SHARING_ROWS)).tolist():
        position, values = int(positions[index]), counts.of_column(index)
        n_rows = counts.counts[counts.starts[index] :][: len(values)]
        is_plain = len(values) == len(table) and (
            schema.is_matrix or _is_float(table.column(position))
        )
        masses = types.point_masses.get(position)
        if rare := RareNumbers.of(values, n_rows, masses, is_levels[position], is_plain):
            found[position] = rare
    return found


def _is_float(column: Column) -> bool:
    """Times, decimals and text are rounded to their own precision."""
    return not column.has_hard_limits and not isinstance(column, SpelledColumn)


def _grid_of(values: Array) -> tuple[float, int]:
    """The step between sorted values and its decimals, or 0 if they use all of their digits.

    One value in fifty may be off the grid, as an imputed mean is.
    """
    (digit,), (precision,) = last_digits(values[None], np.zeros(1, bool), len(values) // 50)
    if not digit:
        return 0.0, 0
    decimals = round(-np.log10(digit))
    scaled = values * 10.0**decimals
    # Beyond this size, floats cannot show a move by one digit, or integers overflow.
    if np.abs(scaled).max() > (0.2 / precision if decimals else 2.0**62):
        return 0.0, 0
    whole = np.rint(scaled)
    whole = whole[np.abs(scaled - whole) <= precision * np.abs(scaled)].astype(np.int64)
    step = np.gcd.reduce(np.diff(whole))
    return float(step) / 10**decimals, decimals
