"""The exact mean and covariance of the rows that a set of segments yields."""

import numpy as np
from scipy import sparse

from .._utils import Array, Matrix, dense
from .segments import Segments


def segment_moments(
    numbers: Matrix, segments: Segments, clipped: Array | None = None
) -> tuple[Array, Array]:
    """Integrate over a simulator's segments, whose gaps are symmetric around 1/2.

    A new row is (1 - u) P + u Q, so its second moment is X' M X for a sparse M. In the
    ``clipped`` columns, u is clipped to [0, 1].
    """
    n_rows = numbers.shape[0]
    weights = segments.weights
    if weights is None:
        weights = np.full(len(segments), 1 / len(segments))
    edges = sparse.csr_array((weights, tuple(segments.ends.T)), (n_rows, n_rows))
    edges = edges + edges.T
    usage = edges.sum(axis=1)
    numbers, origin = _centred(numbers.astype(np.float64))
    mean = numbers.T @ usage / 2
    own = dense(numbers.T @ (sparse.diags_array(usage) @ numbers))
    shared = dense(numbers.T @ (edges @ numbers))

    # E[u v] for two columns' gaps, by how many of the two are clipped.
    width, end = segments.width, (1 + segments.width) / 2
    products = np.array(
        [1 / 4 + width**2 / 12, (1 / 3 + (end**2 - 1) / 2) / width, (1 / 3 + end - 1) / width]
    )
    product = products[0 if clipped is None else np.add.outer(clipped, clipped, dtype=int)]
    covariance = product * own + (1 / 2 - product) * shared - np.outer(mean, mean)
    return origin + mean, (covariance + covariance.T) / 2


def _centred(numbers: Matrix) -> tuple[Matrix, Array]:
    """A large offset would cancel the covariance's digits. Only a filled column can have one."""
    origin = numbers.mean(axis=0)
    if isinstance(numbers, np.ndarray):
        return numbers - origin, origin
    origin[2 * np.bincount(numbers.indices, minlength=len(origin)) < numbers.shape[0]] = 0
    ones = sparse.csr_array(np.ones((numbers.shape[0], 1)))
    return numbers - ones @ sparse.csr_array(origin[None]), origin
