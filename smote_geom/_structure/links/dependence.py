"""Which rows of a matrix are linear in others, up to known errors of rounding."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dgeqrf, dtrtri

from ..._utils import Array
from .evidence import ROWS_PER_EXCEPTION

# Any few rows satisfy some equation, so one counts only with so many more.
SPARE_ROWS = 20
# An exception hides an equation from any sample that holds it, but seldom from three small ones.
_SMALL_SAMPLES = 3
# A term is needed if leaving it out adds half to the unexplained variance, and so many times
# what a random column would explain.
_NEEDED = 30
# No variable is known better than this, which keeps triangular factors invertible.
_FLOOR = 1e-14
# The share of a variable's variance that even coarse rounding leaves unexplained
_MOST_UNEXPLAINED = 0.02
_EXACT = 1e-10


def may_be_dependent(cells: Array, errors: Array) -> list[slice]:
    """The samples of places in which some variable is explained about as well as rounding allows.

    That shows when rounding all variables once more adds much to what is left unexplained.
    """
    n_variables, n_places = cells.shape
    samples, size = [slice(0, n_places)], n_variables + SPARE_ROWS + 5
    if n_places >= ROWS_PER_EXCEPTION:
        n_small = min(_SMALL_SAMPLES, n_places // size)
        samples += [slice(start, start + size) for start in range(0, n_small * size, size)]
    products, noise = np.empty((len(samples), n_variables, n_variables)), []
    shifted, variances = cells - cells[:, :1], errors * errors
    for sample, product in zip(samples, products, strict=True):
        centred = shifted[:, sample] - shifted[:, sample].mean(axis=1, keepdims=True)
        np.matmul(centred, centred.T, out=product)
        noise.append(variances[:, sample].sum(axis=1) / 3)
    diagonal = np.arange(n_variables)
    sizes = products[:, diagonal, diagonal]
    scales = np.where(sizes > 0, sizes, np.inf) ** -0.5
    both = np.array([products * scales[:, :, None] * scales[:, None]] * 2)
    both[0][:, diagonal, diagonal] = 1 + 1e-11
    both[1][:, diagonal, diagonal] = 1 + 3e-11 + noise * scales**2
    plain, noisy = np.linalg.cholesky(both)[..., diagonal, diagonal] ** 2
    passes = ((noisy > 1.5 * plain) & (plain < _MOST_UNEXPLAINED)).any(axis=1)
    return [sample for sample, does in zip(samples, passes, strict=True) if does]


def dependent_sets(
    cells: Array, errors: Array, is_usable: Array, most_inexact: int
) -> Iterator[Array]:
    """Small sets of usable variables, in each of which the last follows from the others.

    Of those that hold only within rounding, the ``most_inexact`` closest are looked into.
    """
    centred = cells - cells[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(centred, axis=1)
    indices = np.flatnonzero(is_usable & (sizes > 0))
    if len(indices) < 2:
        return
    noise = np.linalg.norm(errors[indices], axis=1) / np.sqrt(3) / sizes[indices] + _FLOOR
    scaled = centred[indices] / sizes[indices, None]
    factor = _triangle(np.vstack([scaled.T, _FLOOR * np.eye(len(indices))]))
    n_spare = cells.shape[1] - len(indices)
    is_independent = np.ones(len(indices), bool)
    left = factor.diagonal() ** 2
    weights = dtrtri(factor)[0] * factor.diagonal()
    ratios = left / np.square(weights * noise[:, None]).sum(axis=0)
    candidates = np.flatnonzero((left < _MOST_UNEXPLAINED) & (ratios < 2))
    candidates = candidates[np.argsort(left[candidates], kind="stable")]
    n_exact = np.count_nonzero(left < _EXACT)
    for last in np.sort(candidates[: n_exact + most_inexact]).tolist():
        terms = np.append(np.flatnonzero(is_independent[:last]), last)
        needed = _needed_terms(factor[: last + 1], terms, noise, n_spare)
        if needed is not None:
            is_independent[last] = False
            yield indices[needed]


def _needed_terms(factor: Array, terms: Array, noise: Array, n_spare: int) -> Array | None:
    """Drop terms from a regression while the rest explain the last one within rounding."""
    left, losses = _regression(factor, terms, noise)
    if losses is None:
        return None
    while len(terms) > 2:
        limit = left * max(_NEEDED / n_spare, 0.5)
        weak = np.argsort(losses)[: np.count_nonzero(losses < limit)]
        # Two terms that can stand in for each other both look weak, so not all may go at once.
        while len(weak):
            fewer = np.delete(terms, weak[: len(terms) - 2])
            more_left, new_losses = _regression(factor, fewer, noise)
            if new_losses is not None and more_left < left + len(weak) * limit:
                break
            weak = weak[: len(weak) // 2]
        if not len(weak):
            break
        assert new_losses is not None
        terms, left, losses = fewer, more_left, new_losses
    return terms


def _regression(factor: Array, terms: Array, noise: Array) -> tuple[float, Array | None]:
    """What is left of the last term and, if rounding explains that, what each other one takes."""
    triangle = _triangle(factor[:, terms])
    inverse, left = dtrtri(triangle)[0], triangle[-1, -1] ** 2
    weights = inverse[:, -1] * triangle[-1, -1]
    if len(terms) < 2 or left > 2 * np.square(weights * noise[terms]).sum():
        return left, None
    return left, weights[:-1] ** 2 / np.square(inverse[:-1, :-1]).sum(axis=1)


def _triangle(matrix: Array) -> Array:
    """The R of a tall matrix's QR decomposition."""
    return np.triu(dgeqrf(matrix)[0][: matrix.shape[1]])
