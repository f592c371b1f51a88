"""Word counts and weights: very many columns, nearly all mostly zero, that share one unit."""

import numpy as np

from .._io import FixedSubset, Table
from .._utils import Array, Matrix, dense, spread_positions, stored_values
from .column_types import WHOLE, ColumnTypes
from .one_hot import group_flags

# A term matrix has so many columns, and most are non-zero in at most this share of a sample of
# rows. Unlike a one-hot table, it has many other columns than dummies, nearly all mostly zero.
_TERM_MATRIX_COLUMNS, _TERM_SHARE, _TERM_ROWS, _FEWEST_TERMS = 200, 0.05, 2_000, 20
_SCREENED_ROWS, _MOST_ROWS_PER_VALUE = 64, 3


def is_term_matrix(subset: FixedSubset) -> bool:
    """Word counts and weights look like flags and levels, but all share one unit."""
    schema = subset.schema
    if len(schema.names) < _TERM_MATRIX_COLUMNS or not schema.is_all_numbers:
        return False
    if 2 * np.count_nonzero(stored_values(subset.head(32).numbers())) > 32 * len(schema.names):
        return False
    table = subset.table
    sample = table.take(np.arange(0, len(table), -(-len(table) // _TERM_ROWS))).numbers()
    columns, values = _non_zero_cells(sample)
    n_filled = np.bincount(columns, minlength=len(schema.names))
    is_no_dummy = _is_no_dummy(columns, values, len(n_filled))
    n_terms = np.count_nonzero(is_no_dummy & (2 * n_filled < sample.shape[0]))
    if n_terms < max(_FEWEST_TERMS, 0.75 * np.count_nonzero(is_no_dummy)):
        return False
    return bool(np.median(n_filled[n_filled > 0]) <= max(2, _TERM_SHARE * sample.shape[0]))


def term_types(numbers: Matrix, codes: Array) -> ColumnTypes:
    columns, values = _non_zero_cells(numbers)
    is_filled, has_fraction = np.zeros((2, len(codes)), bool)
    is_filled[columns] = True
    has_fraction[columns[np.floor(values) < values]] = True
    codes[is_filled & ~has_fraction] = WHOLE
    dummies = np.flatnonzero(is_filled & ~_is_no_dummy(columns, values, len(codes)))
    if not len(dummies):
        return ColumnTypes(codes, is_term_matrix=True)
    flags = group_flags(dummies, numbers[:, dummies], np.zeros(len(dummies)))
    return ColumnTypes(codes, flags=flags.only(~flags.is_alone()), is_term_matrix=True)


def columns_beside_terms(table: Table) -> Array:
    """Positions of the columns that are mostly filled and mostly differ, as a customer's number."""
    sample = table.take(spread_positions(len(table), _SCREENED_ROWS)).numbers()
    n_rows = sample.shape[0]
    filled = np.flatnonzero(2 * np.bincount(_non_zero_cells(sample)[0]) > n_rows)
    cells = np.sort(dense(sample[:, filled]), axis=0)
    n_values = 1 + np.count_nonzero(cells[1:] > cells[:-1], axis=0)
    return filled[_MOST_ROWS_PER_VALUE * n_values > n_rows]


def _is_no_dummy(columns: Array, values: Array, n_columns: int) -> Array:
    """A dummy has one non-zero value, which is 1, or more after a scaler."""
    last_values, result = np.zeros(n_columns, values.dtype), np.zeros(n_columns, bool)
    last_values[columns] = values
    result[columns[(values != last_values[columns]) | (np.abs(values) < 1)]] = True
    return result


def _non_zero_cells(numbers: Matrix) -> tuple[Array, Array]:
    """The column and the value of each cell that is neither 0 nor missing."""
    if isinstance(numbers, np.ndarray):
        rows, columns = np.nonzero(numbers)
        values = numbers[rows, columns]
    else:
        columns, values = numbers.indices, numbers.data
    kept = (values != 0) & (values == values)
    return (columns, values) if kept.all() else (columns[kept], values[kept])
