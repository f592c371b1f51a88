"""Per-column statistics for scaling, bit for bit the same for dense, sparse and Dask input.

Their rounding decides ties. So extremes come from all rows, where order cannot matter, and
the rest from a subset fixed by row position, added up in row order.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._io import SUBSET_ROWS, Table
from .._utils import Array, Matrix, add_rows_in_turn, blocks, dense, spread_positions

# NumPy is slow on rows shorter than this, so such tables are laid out by column.
_SHORT_ROW = 32
# The interquartile range of a standard normal distribution.
_NORMAL_IQR = 1.3489795003921634


def column_extremes(table: Table) -> tuple[Array, Array]:
    """The ``extremes`` of the number and time columns, with NaN for the others."""
    low, high = np.full((2, len(table.schema.names)), np.nan)
    low[table.schema.numeric], high[table.schema.numeric] = extremes(table.numbers())
    return low, high


def extremes(numbers: Matrix) -> tuple[Array, Array]:
    """Each column's lowest and highest value, or NaN where all are missing."""
    if isinstance(numbers, np.ndarray):
        low, high = np.full((2, numbers.shape[1]), np.nan)
        for part in blocks(len(numbers), 4096):
            cells = np.asfortranarray(numbers[part]) if len(low) < _SHORT_ROW else numbers[part]
            low, high = np.fmin(low, np.fmin.reduce(cells)), np.fmax(high, np.fmax.reduce(cells))
        return low.astype(np.float64), high.astype(np.float64)
    has_zeros = np.bincount(numbers.indices, minlength=numbers.shape[1]) < numbers.shape[0]
    low, high = np.where(has_zeros, 0, np.nan), np.where(has_zeros, 0, np.nan)
    np.fmin.at(low, numbers.indices, numbers.data.astype(np.float64, copy=False))
    np.fmax.at(high, numbers.indices, numbers.data.astype(np.float64, copy=False))
    return low, high


@dataclass(frozen=True)
class ColumnStatistics:
    subset: Matrix
    low: Array
    high: Array
    n_rows: int

    @classmethod
    def of(cls, numbers: Matrix) -> Self:
        n_rows = numbers.shape[0]
        subset = (
            numbers if n_rows <= SUBSET_ROWS else numbers[spread_positions(n_rows, SUBSET_ROWS)]
        )
        return cls(subset, *extremes(numbers), n_rows)

    def ranges(self) -> Array:
        return np.fmax(self.high - self.low, 0)

    def deviations(self) -> Array:
        """Standard deviations of the present cells: positive unless the column is constant."""
        n_rows = self.subset.shape[0]
        totals, n_missing = self._sums()
        n_present = np.maximum(n_rows - n_missing, 1)
        means = totals / n_present
        squares, n_skipped = self._sums(means)
        deviations = np.sqrt((squares + (n_skipped - n_missing) * means**2) / n_present)
        # A column that varies only outside the subset is taken to do so in about one row.
        low, high = extremes(self.subset) if n_rows < self.n_rows else (self.low, self.high)
        seen = (high > low) & self._is_usable(deviations)
        return np.where(seen, deviations, self.ranges() / np.sqrt(self.n_rows))

    def robust_deviations(self) -> Array:
        lower, upper = self._quantiles([0.25, 0.75])
        spreads = (upper - lower) / _NORMAL_IQR
        usable = self._is_usable(spreads)
        return spreads if usable.all() else np.where(usable, spreads, self.deviations())

    def medians(self) -> Array:
        medians = self._quantiles([0.5])[0]
        return np.nan_to_num(np.where(np.isnan(medians), (self.low + self.high) / 2, medians))

    def _is_usable(self, spreads: Array) -> Array:
        """A spread so small that dividing by it would overflow the distances counts as 0."""
        return spreads > 1e-100 * self.ranges()

    def _sums(self, means: Array | None = None) -> tuple[Array, Array]:
        """Add up the cells, or their squared differences from ``means``, and count those skipped.

        NaNs are skipped. So are zeros when given ``means``, since sparse data does not list them.
        """
        subset, (n_rows, n_columns) = self.subset, self.subset.shape
        if not isinstance(subset, np.ndarray):
            cells, columns = subset.data.astype(np.float64, copy=False), subset.indices
            missing = np.isnan(cells)
            if means is None:
                sums = np.bincount(columns[~missing], cells[~missing], n_columns)
                return sums, np.bincount(columns[missing], minlength=n_columns)
            counted = ~missing & (cells != 0)
            columns = columns[counted]
            sums = np.bincount(columns, (cells[counted] - means[columns]) ** 2, n_columns)
            return sums, n_rows - np.bincount(columns, minlength=n_columns)

        totals, n_skipped = np.zeros((2, n_columns))
        for part in blocks(n_rows, 2**15 // max(1, n_columns)):
            terms = np.array(subset[part], np.float64, order="F" if n_columns < _SHORT_ROW else "C")
            skipped = np.isnan(terms)
            if means is not None:
                skipped |= terms == 0
                terms -= means
                terms *= terms
            if skipped.any():
                terms[skipped] = 0
                n_skipped += skipped.sum(axis=0)
            terms[0] += totals
            totals = add_rows_in_turn(terms)
        return totals, n_skipped

    def _quantiles(self, levels: list[float]) -> Array:
        subset, n_rows = self.subset, self.subset.shape[0]
        quantiles = np.zeros((len(levels), subset.shape[1]))
        columns = np.arange(subset.shape[1])
        if not isinstance(subset, np.ndarray):
            # The quartiles of a column with so few stored cells are 0.
            columns = np.flatnonzero(np.bincount(subset.indices) >= (n_rows - 1) / 4)
        for part in blocks(len(columns), 2**22 // n_rows):
            cells = np.array(dense(subset[:, columns[part]]).T, np.float64, order="C")
            cells.sort(axis=1)
            last = np.maximum(n_rows - 1 - np.isnan(cells).sum(axis=1), 0)
            place, line = np.outer(levels, last), np.arange(len(cells))
            below, above = (
                cells[line, edge(place).astype(np.intp)] for edge in (np.floor, np.ceil)
            )
            quantiles[:, columns[part]] = below + (above - below) * (place % 1)
        return quantiles
