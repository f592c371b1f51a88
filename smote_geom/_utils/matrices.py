"""Operations that work alike on dense arrays and CSR matrices."""

import numpy as np
from scipy import sparse

from .types import Array, Matrix

# Sums of squared differences of larger values would overflow float64.
LARGEST_VALUE = 1e150


def canonical_csr(matrix: Matrix) -> Matrix:
    """Return a CSR array with sorted, unrepeated columns, leaving the input as it is."""
    matrix = sparse.csr_array(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def with_small_indices(matrix: Matrix) -> Matrix:
    """Many of scikit-learn's estimators refuse a sparse matrix with 64-bit indices."""
    if isinstance(matrix, np.ndarray) or max(matrix.nnz, *matrix.shape) >= 2**31:
        return matrix
    indices, starts = (
        part.astype(np.int32, copy=False) for part in (matrix.indices, matrix.indptr)
    )
    return sparse.csr_array((matrix.data, indices, starts), matrix.shape)


def dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def take_rows(matrix: Matrix, rows: Array) -> Matrix:
    """``take`` is faster than indexing, but would first copy all of a strided array."""
    is_plain = isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous
    return matrix.take(rows, axis=0) if is_plain else matrix[rows]


def add_rows_in_turn(terms: Array) -> Array:
    """NumPy adds the rows of a C-ordered array in turn, but a contiguous column pairwise."""
    if terms.shape[1] == 1 or (terms.flags.f_contiguous and len(terms) > 8 * terms.shape[1]):
        return np.cumsum(terms, axis=0)[-1]
    return np.ascontiguousarray(terms).sum(axis=0)


def stored_values(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def entry_rows(matrix: Matrix) -> Array:
    """The row of each stored entry of a CSR array."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def row_size(matrix: Matrix) -> int:
    """The mean number of stored values in a row, at least 1."""
    return max(1, stored_values(matrix).size // max(1, matrix.shape[0]))


def is_safe_to_square(values: Array) -> bool:
    """Tell in one fast pass that no value is NaN, infinite or near its dtype's limit."""
    flat = values.ravel(order="K")
    with np.errstate(all="ignore"):
        return float(np.dot(flat, flat)) < LARGEST_VALUE**2
