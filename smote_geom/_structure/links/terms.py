"""One column of a link: how to read its cells as floats, and which values it can hold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._io import SECONDS_PER_DAY, Column
from ..._utils import Array
from ..column_types import CATEGORY, CONTINUOUS
from ..one_hot import flags_on

FINEST_TIME_STEP = 1e-6
_MOST_DECIMALS = 9
_SINGLE_PRECISION, _DOUBLE_PRECISION = 2.0**-23, 2.0**-50


@dataclass(frozen=True)
class Term:
    """A column or a one-hot group, as the real rows hold it.

    Attributes
    ----------
    positions : ndarray
    type : int
        Its index in ``TYPE_NAMES``.
    is_time : bool
    low, high : float
    step : float
        The last digit of its values, or 0 if they have none.
    values : ndarray or None
        The increasing values of a ``"levels"`` column.
    levels : list or None
        A category's levels by their number. A one-hot group's are the places of its flags.
    off_values : ndarray or None
        Those of a one-hot group's flags.
    """

    positions: Array
    type: int
    is_time: bool
    low: float
    high: float
    step: float
    values: Array | None = None
    levels: list[object] | None = None
    off_values: Array | None = None

    @property
    def position(self) -> int:
        return int(self.positions[0])

    @property
    def is_category(self) -> bool:
        return self.type == CATEGORY

    def read(self, column_at: Callable[[int], Column]) -> Array:
        """The cells of any rows, numbered as in the ``Variables`` that links were learned from.

        A level that those rows lacked is NaN, like a missing cell.
        """
        if self.levels is None:
            return column_at(self.position).floats()
        if self.off_values is None:
            codes, levels = column_at(self.position).levels()
        else:
            flags = np.column_stack([column_at(at).floats() for at in self.positions.tolist()])
            on = flags_on(flags, self.off_values)
            codes = np.where(on.any(axis=1), on.argmax(axis=1) + 1, 0)
            levels = list(range(len(self.positions) + 1))
        numbers = {level: number for number, level in enumerate(self.levels)}
        return np.array([*(numbers.get(level, np.nan) for level in levels), np.nan])[codes]

    def rounded(self, cells: Array) -> Array:
        """The nearest level, or the nearest multiple of the step."""
        if self.values is not None:
            middles = (self.values[1:] + self.values[:-1]) / 2
            return np.where(np.isnan(cells), cells, self.values[np.searchsorted(middles, cells)])
        if self.step >= 1:
            return self.low + np.rint((cells - self.low) / self.step) * self.step
        return np.round(cells, round(-np.log10(self.step))) if self.step else cells

    def nearest_inside(self, cells: Array, low: Array, high: Array) -> Array:
        """Round cells to values of the column between the limits, or to NaN if there is none."""
        result = self.rounded(cells)
        if self.values is not None:
            first = np.minimum(np.searchsorted(self.values, low), len(self.values) - 1)
            last = np.searchsorted(self.values, high, "right") - 1
            result = np.minimum(np.maximum(result, self.values[first]), self.values[last])
        elif self.step:
            result = self.rounded(result + self.step * ((result < low) - 1.0 * (result > high)))
        has_any_value = self.type == CONTINUOUS and not self.is_time
        return np.where(
            (low <= result) & (result <= high), result, cells if has_any_value else np.nan
        )


def last_digits(cells: Array, is_time: Array, most_exceptions: int = 0) -> tuple[Array, Array]:
    """For each row of ``cells``, the step between its values and their relative precision."""
    cells = np.abs(np.where(cells == cells, cells, 0))
    with np.errstate(over="ignore"):
        # On its way through a file, a float32 may gain an error in the last bits of a float64.
        is_single = (np.abs(cells.astype(np.float32) - cells) <= 1e-14 * cells).all(axis=1)
    is_whole = np.count_nonzero(np.rint(cells) != cells, axis=1) <= most_exceptions
    precisions = np.where(is_single & ~is_whole & ~is_time, _SINGLE_PRECISION, _DOUBLE_PRECISION)
    steps, open_rows = is_whole * 1.0, np.flatnonzero(~is_whole)
    for decimals in range(1, _MOST_DECIMALS + 1):
        if not len(open_rows):
            break
        scaled = cells[open_rows] * 10.0**decimals
        errors = scaled * precisions[open_rows, None]
        fits = (np.abs(scaled - np.rint(scaled)) > errors).sum(axis=1) <= most_exceptions
        # Where the floats are too coarse for this digit, any value would fit.
        steps[open_rows[fits & (errors.min(axis=1) < 0.1)]] = 10.0**-decimals
        open_rows = open_rows[~fits]
    for index in np.flatnonzero(is_time):
        steps[index] = max(steps[index], FINEST_TIME_STEP)
        times = cells[index][cells[index] > 0]
        for step in (60, 3600, SECONDS_PER_DAY):
            if not ((times - times[:1]) % step).any():
                steps[index] = step
    return steps, precisions
