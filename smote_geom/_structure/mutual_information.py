"""How strongly columns of any type go together, by their mutual information."""

import numpy as np

from .._io import Table
from .._utils import Array, single_threaded_blas, spread_positions
from .column_types import ColumnTypes
from .variables import Variables

_ROWS = 2_000
_BINS = 8
# Rarer levels of a category share one bin.
_MOST_LEVELS = 24


def associations(table: Table, types: ColumnTypes) -> tuple[list[Array], Array]:
    """The columns behind each variable, and how strongly each two go together, from 0 to 1."""
    variables = Variables.of(table.take(spread_positions(len(table), _ROWS)), types)
    if not len(variables):
        return [], np.empty((0, 0))
    with single_threaded_blas():
        strengths, _ = information_shares(binned(variables))
    np.fill_diagonal(strengths, 0)
    return variables.positions, strengths


def binned(variables: Variables, n_leading: int | None = None) -> Array:
    """Each cell's bin, in the shape of ``variables.cells``.

    Numbers are cut into equal counts of the ``n_leading`` first rows, by default of all.
    """
    bins = np.empty(variables.cells.shape, np.intp)
    for index, cells in enumerate(variables.cells):
        bins[index] = _bins_of(cells, variables.is_category[index], n_leading)
    return bins


def information_shares(bins: Array) -> tuple[Array, Array]:
    """Each pair's mutual information as a share of the smaller entropy.

    Return the part beyond chance, and what independent columns of so many rows show by chance.
    """
    n_rows = bins.shape[1]
    sizes = bins.max(axis=1) + 1
    starts = np.cumsum(sizes) - sizes
    marks = np.zeros((n_rows, sizes.sum()), np.float32)
    marks[np.arange(n_rows), bins + starts[:, None]] = 1
    joint = (marks.T @ marks).astype(np.intp)
    shares = np.arange(1, n_rows + 1) / n_rows
    terms = np.append(0, -shares * np.log(shares))[joint]
    joint_entropies = np.add.reduceat(np.add.reduceat(terms, starts, axis=0), starts, axis=1)
    entropies = np.diag(joint_entropies)
    information = np.add.outer(entropies, entropies) - joint_entropies
    # Some rows of a binned table may leave a bin empty.
    freedoms = np.add.reduceat(np.diag(joint) > 0, starts) - 1
    chance = np.outer(freedoms, freedoms) / (2 * n_rows)
    smaller_entropies = np.maximum(np.minimum.outer(entropies, entropies), 1e-12)
    return np.maximum(information - chance, 0) / smaller_entropies, chance / smaller_entropies


def _bins_of(cells: Array, is_category: bool, n_leading: int | None) -> Array:
    """Number the bins that occur from 0. Missing cells have their own."""
    missing = np.isnan(cells)
    _, levels, counts = np.unique(np.where(missing, np.inf, cells), False, True, True)
    if is_category:
        bins = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_LEVELS)
    else:
        counts = np.bincount(levels[:n_leading], minlength=len(counts))
        bins = np.minimum((np.cumsum(counts) - counts / 2) * _BINS // counts.sum(), _BINS - 1)
        bins[-1] += missing.any()
    return np.unique(bins, return_inverse=True)[1][levels]
