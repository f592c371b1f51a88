"""The distinct values of many columns at once, for dense and sparse matrices alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._utils import Array, Matrix, blocks, cached_property


@dataclass(frozen=True)
class ValueCounts:
    """One entry for each value that occurs, sorted by column and then by value. NaN is left out."""

    columns: Array
    values: Array
    counts: Array
    n_columns: int

    @classmethod
    def of(cls, numbers: Matrix) -> Self:
        n_rows, n_columns = numbers.shape
        if isinstance(numbers, np.ndarray):
            pieces = [_dense_counts(numbers, part) for part in blocks(n_columns, 2**20 // n_rows)]
            columns, values, counts = map(np.concatenate, zip(*pieces, strict=True))
        else:
            columns, values, counts = _sparse_counts(numbers)
        present = values == values
        return cls(columns[present], values[present], counts[present], n_columns)

    def total(self, weights: Array) -> Array:
        """Add up one weight for each entry, column by column."""
        return self._by_column(np.add, weights, np.float64)

    @cached_property
    def n_distinct(self) -> Array:
        return np.bincount(self.columns, minlength=self.n_columns)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.n_distinct) - self.n_distinct

    def extremes(self) -> tuple[Array, Array]:
        """Each column's lowest and highest value, or NaN where all are missing."""
        padded, is_empty = np.append(self.values, np.nan), self.n_distinct == 0
        low = padded[np.where(is_empty, -1, self.starts)]
        return low, padded[np.where(is_empty, -1, self.starts + self.n_distinct - 1)]

    def largest_counts(self) -> Array:
        return self._by_column(np.maximum, self.counts, np.intp)

    def of_column(self, column: int) -> Array:
        return self.values[self.starts[column] :][: self.n_distinct[column]]

    def _by_column(self, combine: np.ufunc, entries: Array, dtype: type) -> Array:
        """A column with no entry gets 0."""
        combined: Array = np.zeros(self.n_columns, dtype)
        is_filled = self.n_distinct > 0
        combined[is_filled] = combine.reduceat(entries, self.starts[is_filled], dtype=dtype)
        return combined


def _dense_counts(numbers: Array, part: slice) -> tuple[Array, Array, Array]:
    cells = np.array(numbers[:, part].T, np.float64, order="C")
    cells.sort(axis=1)
    is_first = np.ones(cells.shape, bool)
    is_first[:, 1:] = cells[:, 1:] != cells[:, :-1]
    firsts = np.flatnonzero(is_first)
    counts = np.diff(firsts, append=cells.size)
    return part.start + firsts // len(numbers), cells.ravel()[firsts], counts


def _sparse_counts(numbers: Matrix) -> tuple[Array, Array, Array]:
    by_column = numbers.tocsc()
    cells, edges = by_column.data.astype(np.float64), by_column.indptr
    n_stored = np.diff(edges)
    # Even for 100,000 short columns, this loop is faster than one sort by column and value.
    unsorted = np.flatnonzero(n_stored > 1)
    for start, stop in zip(edges[unsorted].tolist(), edges[unsorted + 1].tolist(), strict=True):
        cells[start:stop].sort()
    # One 0 stands for all that a column does not store, and goes after its negative cells.
    n_zeros = numbers.shape[0] - n_stored
    n_negative = np.diff(np.searchsorted(np.flatnonzero(cells < 0), edges))
    cells = np.insert(cells, (edges[:-1] + n_negative)[n_zeros > 0], 0)
    columns = np.repeat(np.arange(len(n_stored)), n_stored + (n_zeros > 0))
    is_first = np.ones(len(cells), bool)
    is_first[1:] = (cells[1:] != cells[:-1]) | (columns[1:] != columns[:-1])
    firsts = np.flatnonzero(is_first)
    columns, values, counts = columns[firsts], cells[firsts], np.diff(firsts, append=len(cells))
    zeros = np.flatnonzero(values == 0)
    counts[zeros] += np.maximum(n_zeros[columns[zeros]] - 1, 0)
    return columns, values, counts
