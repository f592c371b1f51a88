"""The exact mean and covariance of the rows that a geometry yields."""

import numpy as np
from scipy import sparse

from .._io import Table
from .._utils import Array, Matrix, check_covariance_fits
from .geometry import Geometry


def exact_moments(rows: Table, geometry: Geometry) -> tuple[Array, Array]:
    """Cover the number and time columns of one class's rows, before any column type applies."""
    schema = rows.schema
    check_covariance_fits(len(schema.numeric))
    has_hard_limits = np.zeros(len(schema.numeric), bool)
    if not schema.is_matrix:
        has_hard_limits[:] = [rows.column(at).has_hard_limits for at in schema.numeric]
    numbers, origin = _centred(rows.numbers().astype(np.float64))
    mean, products = geometry.moments(numbers, has_hard_limits)
    covariance = products - np.outer(mean, mean)
    return origin + mean, (covariance + covariance.T) / 2


def _centred(numbers: Matrix) -> tuple[Matrix, Array]:
    """A large offset would cancel the covariance's digits. Only a filled column can have one."""
    origin = numbers.mean(axis=0)
    if isinstance(numbers, np.ndarray):
        return numbers - origin, origin
    origin[2 * np.bincount(numbers.indices, minlength=len(origin)) < numbers.shape[0]] = 0
    ones = sparse.csr_array(np.ones((numbers.shape[0], 1)))
    return numbers - ones @ sparse.csr_array(origin[None]), origin
