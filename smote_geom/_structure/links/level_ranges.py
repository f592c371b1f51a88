"""One column's range within each level of another, on all rows, and whether that is a link."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._utils import Array, cached_property
from .evidence import ENOUGH_EVIDENCE, ROWS_PER_EXCEPTION
from .level_screen import COMMON_VALUE_SHARE

# Values that seldom repeat would determine nearly anything.
_ROWS_PER_LEVEL = 2.5
# A range is much narrower if it holds at most this share of the other levels' rows: on average
# over all levels, or for one level on its own.
_NARROW_ON_AVERAGE, _NARROW_ALONE = 0.3, 0.1
# Single levels must rule out this share of the rows that a random pairing would give.
_LEAST_RULED_OUT = 0.01
# Exceptions may all fall into a few levels. Each level may lose one row in so many at each end.
_ROWS_PER_DROPPED = 60
# Fewer rows than this say little about the range of a level's fresh ones.
_FEWEST_SURE_ROWS = 8


@dataclass(frozen=True)
class Coded:
    """The distinct ``values``, and each row's place among them, with -1 for a missing cell."""

    values: Array
    codes: Array
    is_complete: bool

    @classmethod
    def of(cls, cells: Array) -> Self:
        if (low := cells.min()) + len(cells) > cells.max():
            # Small whole numbers need no sorting.
            steps = (cells - low).astype(np.intp)
            if (steps + low == cells).all():
                occurs = np.bincount(steps) > 0
                return cls(low + occurs.nonzero()[0], (occurs.cumsum() - 1)[steps], True)
        is_present, codes = cells == cells, np.full(len(cells), -1)
        values, codes[is_present] = np.unique(cells[is_present], return_inverse=True)
        return cls(values, codes, bool(is_present.all()))

    def paired(self, other: "Coded") -> "Coded":
        """Both columns as one, with values as ``level_keys`` gives them for a pair."""
        is_missing, size = (self.codes < 0) | (other.codes < 0), len(other.values)
        joined = Coded.of(np.where(is_missing, np.nan, self.codes * size + other.codes))
        first, second = np.divmod(joined.values.astype(np.intp), size)
        values = self.values[first] + 1j * other.values[second]
        return Coded(values, joined.codes, joined.is_complete)


@dataclass(frozen=True)
class Ranges:
    """The codes of a target's lowest and highest value in each level, exceptions apart.

    ``below[code]`` counts the rows with a lower value than that.
    """

    levels: Array
    counts: Array
    lows: Array
    highs: Array
    n_exceptions: Array
    below: Array
    is_category: bool

    @classmethod
    def of(cls, key: Coded, target: Coded, is_category: bool) -> Self | None:
        codes, values, n_values = key.codes, target.codes, len(target.values)
        if not (key.is_complete and target.is_complete):
            rows = (codes >= 0) & (values >= 0)
            codes, values = codes[rows], values[rows]
        if len(codes) < ENOUGH_EVIDENCE:
            return None
        below = np.bincount(values + 1, minlength=n_values + 1).cumsum()
        counts = np.bincount(codes)
        levels = counts.nonzero()[0]
        counts, bases = counts[levels], levels * n_values
        # Sorted by level and then by value
        cells = (codes * n_values + values).astype(np.int32 if bases[-1] < 2**30 else np.int64)
        cells.sort()
        stops = counts.cumsum()
        starts = stops - counts
        most = len(codes) // ROWS_PER_EXCEPTION
        # Exceptions are a few rows far from the rest, whose range is then much smaller.
        n_dropped = np.minimum(1 + counts // _ROWS_PER_DROPPED, most) * (counts > 3)
        lows, highs = cells[starts] - bases, cells[stops - 1] - bases
        inner_lows, inner_highs = (
            cells[starts + n_dropped] - bases,
            cells[stops - 1 - n_dropped] - bases,
        )
        inner, outer = below[inner_highs + 1] - below[inner_lows], below[highs + 1] - below[lows]
        is_point = inner_lows == inner_highs
        is_better = (inner < outer) & (is_point | ((4 * inner < outer) & (not is_category)))
        if is_better.any():
            # Rows within the inner range's own width of it are no exceptions after all.
            reach = inner * ~is_point
            nearest = below[1:].searchsorted(below[inner_lows] - reach, "right")
            furthest = below[:-1].searchsorted(below[inner_highs + 1] + reach) - 1
            firsts = np.where(is_better, cells.searchsorted(bases + nearest), starts)
            ends = np.where(is_better, cells.searchsorted(bases + furthest, "right"), stops)
            n_exceptions = counts - (ends - firsts)
            if n_exceptions.sum() <= most:
                lows, highs = cells[firsts] - bases, cells[ends - 1] - bases
                return cls(levels, counts, lows, highs, n_exceptions, below, is_category)
        return cls(levels, counts, lows, highs, 0 * counts, below, is_category)

    @cached_property
    def is_point(self) -> Array:
        return self.lows == self.highs

    @cached_property
    def n_covered(self) -> Array:
        """The rows of all levels whose value is within each level's range."""
        return self.below[self.highs + 1] - self.below[self.lows]

    @cached_property
    def surprise(self) -> Array:
        """Minus the logarithm of the chance that so many random rows span so small a share."""
        n_kept = self.counts - self.n_exceptions
        n_choices = self.n_exceptions + ~self.is_point
        surprise = (1 - n_kept) * np.log(self.n_covered / self.below[-1])
        return np.maximum(surprise - n_choices * np.log(self.counts), 0)

    def determines(self) -> bool:
        n_rows = self.below[-1]
        n_off = self.n_exceptions.sum() + self.counts[~self.is_point].sum() // 2
        if n_off > n_rows // ROWS_PER_EXCEPTION or n_rows < _ROWS_PER_LEVEL * len(self.counts):
            return False
        # Exceptions must be few beside the rows that differ from the commonest value.
        n_unusual = n_rows - np.diff(self.below).max()
        return bool(10 * n_off <= n_unusual and self._is_no_accident(self.is_point))

    def confining(self, has_few_levels: bool) -> Array:
        """Mark the levels whose range says something: all together, or each on its own."""
        n_rows, counts = self.below[-1], self.counts
        others = (self.n_covered - counts + self.n_exceptions) / np.maximum(n_rows - counts, 1)
        # A sample of m rows spans (m - 1) / (m + 1) of what its level could.
        others *= np.where(self.is_point, 1, (counts + 1) / np.maximum(counts - 1, 1))
        repeats, may_narrow = counts > 1, has_few_levels and not self.is_category
        if may_narrow and 4 * len(counts) <= n_rows:
            is_narrow = others @ (counts * repeats) <= _NARROW_ON_AVERAGE * (counts @ repeats)
            if is_narrow and self._is_no_accident(repeats):
                return repeats
        is_narrow = self.is_point | ((others <= _NARROW_ALONE) & may_narrow)
        is_narrow &= has_few_levels | (counts >= COMMON_VALUE_SHARE * n_rows)
        # Paired at random, far more rows than the exceptions would be outside.
        is_narrow &= 20 * self.n_exceptions <= counts * (1 - others)
        is_narrow &= self.surprise > ENOUGH_EVIDENCE + np.log(len(counts))
        return is_narrow & ((counts * (1 - others))[is_narrow].sum() >= _LEAST_RULED_OUT * n_rows)

    def _is_no_accident(self, chosen: Array) -> bool:
        """Add up the levels' evidence. Each pays a price, or enough small accidents would do.

        For a chance p, ``(1 + 0.1 * p**-0.9) / 2`` has a mean of 1 by accident, as has the product.
        """
        gains = np.logaddexp(0, 0.9 * self.surprise * chosen + np.log(0.1)) - np.log(2)
        return bool(gains[self.counts > 1].sum() > ENOUGH_EVIDENCE)

    def ends(self, chosen: Array, values: Array) -> tuple[Array, Array, Array, Array]:
        """The chosen ranges as values, and as far as fresh rows may well go.

        That is half a range's width further, or anywhere if the level has few rows. Ranges that
        do not overlap at all are bands, and each may reach up to the next.
        """
        lows, highs = values[self.lows[chosen]], values[self.highs[chosen]]
        order = np.argsort(lows)
        if chosen.all() and (lows[order][1:] > highs[order][:-1]).all() and (lows < highs).any():
            fresh_lows, fresh_highs = np.empty((2, len(lows)))
            fresh_lows[order] = np.nextafter(np.append(-np.inf, highs[order][:-1]), np.inf)
            fresh_highs[order] = np.nextafter(np.append(lows[order][1:], np.inf), -np.inf)
            return lows, highs, fresh_lows, fresh_highs
        is_sure = (self.counts[chosen] >= _FEWEST_SURE_ROWS) | self.is_point[chosen].all()
        margins = np.where(is_sure, (highs - lows) / 2, np.inf)
        return lows, highs, lows - margins, highs + margins
