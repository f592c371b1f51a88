"""Links: relations between columns that the real rows keep, and that new ones must keep too.

All that is done with a ``CheckedLink`` follows from one question, ``interval``: given the other
cells, where must this one lie? Throughout, ``cells`` are floats of shape (len(columns), n_rows)
as ``link.read`` gives them, and ``place`` indexes ``columns``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..._io import Column
from ..._utils import Array
from .calendar import CalendarPart
from .terms import Term


@dataclass(frozen=True)
class Link:
    """Columns at these table positions, which are kept by taking them all from one parent."""

    columns: Array
    description: str


@dataclass(frozen=True)
class OneHot(Link):
    """Flags of which at most one is on."""


@dataclass(frozen=True)
class CheckedLink(Link, ABC):
    """A link that leaves cells free to move. ``columns`` names a one-hot group by its first flag.

    Attributes
    ----------
    terms : list of Term
        One for each of ``columns``.
    derived : int
        The place of the column that is best set last, from the others. ``find_links`` orders
        equations so that none derives a column that an earlier one uses, wherever that can be.
    """

    terms: list[Term]
    derived: int

    @abstractmethod
    def interval(self, place: int, cells: Array) -> tuple[Array, Array]:
        """The closed interval in which each row's cell at ``place`` must lie, given the others.

        ``cells[place]`` is not read. The ends are infinite where the link says nothing, as when
        another cell is NaN. They are equal for a determination, and an equation's differ only by
        the rounding of the real rows.
        """

    def read(self, column_at: Callable[[int], Column]) -> Array:
        return np.array([term.read(column_at) for term in self.terms])

    def is_broken(self, cells: Array) -> Array:
        """Mark the rows with a cell outside its interval. A missing cell breaks no link."""
        low, high = self.interval(self._checked, cells)
        return (cells[self._checked] < low) | (cells[self._checked] > high)

    def mended(self, place: int, cells: Array) -> Array:
        """Values for ``place`` that keep the link, in rows that break it.

        They are values that the column can hold, and NaN where the interval has none.
        """
        low, high = self.interval(place, cells)
        return self.terms[place].nearest_inside(self._aim(cells[place], low, high), low, high)

    def first_places(self, cells: Array, donor_cells: Array) -> Array:
        """For rows that were mixed and not drawn in turn, the place to try before ``derived``."""
        return np.full(cells.shape[1], self.derived)

    def for_fresh_rows(self) -> "CheckedLink":
        """The link as real rows that it was not learned from can be expected to keep it."""
        return self

    @property
    def _checked(self) -> int:
        return self.derived

    def _aim(self, values: Array, low: Array, high: Array) -> Array:
        """Bounce back from the end that was passed, since that end is some real row's cell."""
        ends = np.minimum(np.maximum(values, low), high)
        excess, width = ends - values, high - low
        return ends + excess / (2 + 2 * np.abs(excess) / np.where(width > 0, width, np.inf)) * (
            width > 0
        )


@dataclass(frozen=True)
class Order(CheckedLink):
    """The first column is at most the second plus ``allowance``, or less if ``is_strict``."""

    allowance: float
    is_strict: bool

    def interval(self, place: int, cells: Array) -> tuple[Array, Array]:
        outward = np.inf if place else -np.inf
        limits = cells[0] - self.allowance if place else cells[1] + self.allowance
        limits = np.nextafter(limits, outward) if self.is_strict else limits
        limits, open_ends = (
            np.where(limits == limits, limits, -outward),
            np.full(len(limits), outward),
        )
        return (limits, open_ends) if place else (open_ends, limits)

    def first_places(self, cells: Array, donor_cells: Array) -> Array:
        """Moving the cell that strayed further from the donor pushes neither column one way."""
        return np.abs(cells - donor_cells).argmax(axis=0)

    def _aim(self, values: Array, low: Array, high: Array) -> Array:
        """Where real rows tie, so may new ones."""
        return super()._aim(values, low, high) if self.is_strict else np.clip(values, low, high)


@dataclass(frozen=True)
class Equation(CheckedLink):
    """The last column is ``constant + coefficients @ others``, to within ``tolerance``."""

    coefficients: Array
    constant: float
    tolerance: float

    def interval(self, place: int, cells: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            if place == self._checked:
                result = self.result(cells)
                ends = result - self.tolerance, result + self.tolerance
            else:
                ends = (
                    self._solved(place, cells, cells[-1] - self.tolerance),
                    self._solved(place, cells, cells[-1] + self.tolerance),
                )
            is_known = np.isfinite(ends[0] + ends[1])
        low, high = np.minimum(*ends), np.maximum(*ends)
        return np.where(is_known, low, -np.inf), np.where(is_known, high, np.inf)

    def for_fresh_rows(self) -> "Equation":
        return replace(self, tolerance=1.5 * self.tolerance)

    def result(self, cells: Array, without: int = -1) -> Array:
        """The right-hand side. Unlike a matrix product, this rounds the same way in any batch."""
        total = np.zeros(cells.shape[1])
        for place, coefficient in enumerate(self.coefficients.tolist()):
            if place != without:
                total += coefficient * cells[place]
        return total + self.constant

    def _solved(self, place: int, cells: Array, results: Array) -> Array:
        return (results - self.result(cells, without=place)) / self.coefficients[place]

    @property
    def _checked(self) -> int:
        return len(self.coefficients)

    def _aim(self, values: Array, low: Array, high: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return (low + high) / 2


@dataclass(frozen=True)
class Product(Equation):
    """An equation on logarithms: ``constant`` times the others, to the ``coefficients``' powers."""

    def result(self, cells: Array, without: int = -1) -> Array:
        total = np.ones(cells.shape[1])
        for place, power in enumerate(self.coefficients.tolist()):
            if place != without and power > 0:
                total *= cells[place] ** power
            elif place != without:
                total /= cells[place] ** -power
        return total * self.constant

    def _solved(self, place: int, cells: Array, results: Array) -> Array:
        return (results / self.result(cells, without=place)) ** (1 / self.coefficients[place])


@dataclass(frozen=True)
class RangeByLevel(CheckedLink):
    """Within each level of the first one or two columns, the last keeps to a range.

    Where the ranges are points, that is a determination. The last column is always the derived
    one, and the link gives no interval for the others.

    Attributes
    ----------
    levels : ndarray
        Increasing, as ``level_keys`` gives them. The link says nothing of any other level,
        except that a time may have no other part: no cell would be right for that.
    lows, highs : ndarray
    fresh_lows, fresh_highs : ndarray
        Wider ranges, which allow for the real rows being only a sample.
    part : CalendarPart or None
        The part of a time that makes the level.
    pairs : ndarray of complex, or None
        Where each level has its own few values, as a grade has its rates: all (level, value) in
        order. ``is_broken`` and ``mended`` know them, while ``interval`` spans them.
    allows_other_parts : bool
        A fresh real row may have an hour that no other has.
    """

    levels: Array
    lows: Array
    highs: Array
    fresh_lows: Array
    fresh_highs: Array
    part: CalendarPart | None = None
    pairs: Array | None = None
    allows_other_parts: bool = False

    def interval(self, place: int, cells: Array) -> tuple[Array, Array]:
        keys = level_keys(cells[:-1], self.part)
        found = np.minimum(np.searchsorted(self.levels, keys), len(self.levels) - 1)
        is_known = (self.levels[found] == keys) & (place == self.derived)
        return (
            np.where(is_known, self.lows[found], -np.inf),
            np.where(is_known, self.highs[found], np.inf),
        )

    def first_places(self, cells: Array, donor_cells: Array) -> Array:
        """A mix of times has any hour and weekday, while a mix of hours is like its parents."""
        return np.full(cells.shape[1], self.derived if self.part is None else 0)

    def mended(self, place: int, cells: Array) -> Array:
        if self.part is not None and place != self.derived:
            moved = self.part.moved(cells[0], self.levels, self.lows == cells[1][:, None])
            return self.terms[0].rounded(moved)
        values = super().mended(place, cells)
        return values if self.pairs is None else self._nearest_own(cells[0], values)

    def is_broken(self, cells: Array) -> Array:
        if self.part is not None and not self.allows_other_parts:
            low, high = self.interval(self.derived, cells)
            is_other = np.isinf(low) & ~np.isnan(cells).any(axis=0)
            return is_other | (cells[1] < low) | (cells[1] > high)
        if self.pairs is None:
            return super().is_broken(cells)
        return np.abs(self._nearest_own(cells[0], cells[1]) - cells[1]) > 0

    def _nearest_own(self, levels: Array, values: Array) -> Array:
        """The nearest of each level's own values, or NaN for a level that has none."""
        assert self.pairs is not None
        above = np.searchsorted(self.pairs, levels + 1j * values)
        sides = self.pairs.take([above - 1, above], mode="clip")
        below, over = np.where(sides.real == levels, sides.imag, np.nan)
        return np.where((over - values < values - below) | np.isnan(below), over, below)

    def for_fresh_rows(self) -> "RangeByLevel":
        return replace(self, lows=self.fresh_lows, highs=self.fresh_highs, allows_other_parts=True)


def level_keys(cells: Array, part: CalendarPart | None) -> Array:
    """One sortable key for each row. A pair is a complex number, which sorts by both halves."""
    if len(cells) == 2:
        return cells[0] + 1j * cells[1]
    return cells[0] if part is None else part.of(cells[0])
