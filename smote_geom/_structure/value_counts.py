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
        if not isinstance(numbers, np.ndarray):
            n_zeros = n_rows - np.bincount(numbers.indices, minlength=n_columns)
            with_zeros = np.flatnonzero(n_zeros)
            columns = np.concatenate([numbers.indices, with_zeros])
            values = np.concatenate([numbers.data, np.zeros(len(with_zeros))])
            counts = np.concatenate([np.ones(numbers.nnz, np.intp), n_zeros[with_zeros]])
            # Two sorts are faster than lexsort, since narrow integers get a radix sort.
            order = np.argsort(values)
            narrow_columns = columns.astype(np.min_scalar_type(n_columns))
            order = order[np.argsort(narrow_columns[order], kind="stable")]
            columns, values = columns[order], values[order]
            is_first: Array = np.ones(len(order), bool)
            is_first[1:] = (values[1:] != values[:-1]) | (columns[1:] != columns[:-1])
            firsts = np.flatnonzero(is_first)
            pieces = [(columns[firsts], values[firsts], np.add.reduceat(counts[order], firsts))]
        else:
            pieces = []
            for part in blocks(n_columns, 2**20 // n_rows):
                cells = np.array(numbers[:, part].T, np.float64, order="C")
                cells.sort(axis=1)
                is_first = np.ones(cells.shape, bool)
                is_first[:, 1:] = cells[:, 1:] != cells[:, :-1]
                firsts = np.flatnonzero(is_first)
                counts = np.diff(firsts, append=cells.size)
                pieces.append((part.start + firsts // n_rows, cells.ravel()[firsts], counts))
        columns, values, counts = map(np.concatenate, zip(*pieces, strict=True))
        present = values == values
        return cls(columns[present], values[present], counts[present], n_columns)

    def total(self, weights: Array | None = None) -> Array:
        """Add up one weight for each entry, column by column."""
        return np.bincount(self.columns, weights, self.n_columns)

    @cached_property
    def n_distinct(self) -> Array:
        return self.total()

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.n_distinct) - self.n_distinct

    def extremes(self) -> tuple[Array, Array]:
        """Each column's lowest and highest value, or NaN where all are missing."""
        padded, is_empty = np.append(self.values, np.nan), self.n_distinct == 0
        low = padded[np.where(is_empty, -1, self.starts)]
        return low, padded[np.where(is_empty, -1, self.starts + self.n_distinct - 1)]

    def largest_counts(self) -> Array:
        largest = np.zeros(self.n_columns, np.intp)
        is_filled = self.n_distinct > 0
        largest[is_filled] = np.maximum.reduceat(self.counts, self.starts[is_filled])
        return largest

    def of_column(self, column: int) -> Array:
        return self.values[self.starts[column] :][: self.n_distinct[column]]
