"""The direct float64 distance, which defines what "exact" means."""

import numpy as np
from scipy import sparse

from .._utils import (
    Array,
    Matrix,
    add_rows_in_turn,
    blocks,
    canonical_csr,
    entry_rows,
    row_size,
    take_rows,
)

# Squared distances that round to the same 40 significant bits, about 12 digits, are ties.
_TIE_BITS = 40
_DROPPED_BITS = 53 - _TIE_BITS
_HALF_STEP = 1 << (_DROPPED_BITS - 1)


def rounded(distances: Array) -> Array:
    """Round float64 squared distances to the precision at which they are compared.

    Rounding keeps their order, so it also turns bounds into bounds on the rounded distance.
    It goes to the nearest value, because cutting bits off would part 2.0 from the float below.
    """
    bits = distances.view(np.int64) + _HALF_STEP
    bits &= -1 << _DROPPED_BITS
    return bits.view(np.float64)


def before_ties(rounded_distances: Array) -> Array:
    """The smallest squared distance that rounds to each of these."""
    return (np.maximum(rounded_distances.view(np.int64), _HALF_STEP) - _HALF_STEP).view(np.float64)


def beyond_ties(distances: Array) -> Array:
    """Raise squared distances past every value that ties with them."""
    return distances * (1 + 2.0 ** (2 - _TIE_BITS)) + np.finfo(np.float64).tiny


def squared_distances(
    queries: Matrix, query_rows: Array, points: Matrix, point_rows: Array
) -> Array:
    """Direct float64 distances between pairs of rows.

    Terms are added strictly left to right. Zeros then change nothing, so sparse and dense
    data round alike, and tie alike.
    """
    distances = np.empty(len(query_rows))
    for part in blocks(len(distances), 2**15 // row_size(points)):
        left = take_rows(queries, query_rows[part]).astype(np.float64, copy=False)
        difference = left - take_rows(points, point_rows[part])
        if sparse.issparse(difference):
            distances[part] = np.bincount(
                entry_rows(difference), difference.data**2, minlength=difference.shape[0]
            )
        else:
            difference *= difference
            distances[part] = add_rows_in_turn(difference.T)
    return distances


def pair_distances(queries: Matrix, points: Matrix, neighbors: Array) -> Array:
    """Squared distances from each query to the points in its row of ``neighbors``."""
    if isinstance(queries, np.ndarray) != isinstance(points, np.ndarray):
        queries, points = canonical_csr(queries), canonical_csr(points)
    asked = np.repeat(np.arange(len(neighbors)), neighbors.shape[1])
    return squared_distances(queries, asked, points, neighbors.ravel()).reshape(neighbors.shape)
