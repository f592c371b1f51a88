"""The exact mean and covariance of the rows that a set of segments yields."""

import numpy as np
from scipy import sparse

from ._points import dense
from ._segments import Segments
from ._typing import Array, Matrix


def segment_moments(numbers: Matrix, segments: Segments) -> tuple[Array, Array]:
    """A new row is (1 - u) P + u Q, so its second moment is X' M X for a sparse M."""
    n_rows = numbers.shape[0]
    weights = segments.weights
    if weights is None:
        weights = np.full(len(segments), 1 / len(segments))
    mean_gap = segments.low + segments.width / 2
    mean_square = mean_gap**2 + segments.width**2 / 12
    base, neighbor = segments.ends.T

    def per_row(at_base: Array | float, at_neighbor: Array | float) -> Array:
        return np.bincount(base, weights * at_base, n_rows) + np.bincount(
            neighbor, weights * at_neighbor, n_rows
        )

    cross = sparse.csr_array((weights * (mean_gap - mean_square), (base, neighbor)), (n_rows,) * 2)
    mixing = (
        cross + cross.T + sparse.diags_array(per_row(1 - 2 * mean_gap + mean_square, mean_square))
    )

    numbers = numbers.astype(np.float64)
    origin = np.zeros(numbers.shape[1])
    if isinstance(numbers, np.ndarray):
        # Without centring, a large offset would cancel the covariance's digits.
        origin = numbers.mean(axis=0)
        numbers -= origin
    mean = numbers.T @ per_row(1 - mean_gap, mean_gap)
    covariance = dense(numbers.T @ (mixing @ numbers)) - np.outer(mean, mean)
    return origin + mean, (covariance + covariance.T) / 2
