"""How strongly columns of any type go together, by their mutual information."""

import numpy as np

from .._utils import Array, single_threaded_blas, spread_positions
from .column_types import ColumnTypes
from .table import Table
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
        strengths = information_shares(variables)
    np.fill_diagonal(strengths, 0)
    return variables.positions, strengths


def information_shares(variables: Variables) -> Array:
    """Each pair's mutual information as a share of the smaller entropy, less that of chance."""
    n_rows = variables.cells.shape[1]
    bins = [_binned(*pair) for pair in zip(variables.cells, variables.is_category, strict=True)]
    sizes = np.array([one.max() + 1 for one in bins])
    starts = np.cumsum(sizes) - sizes
    marks = np.zeros((n_rows, sizes.sum()), np.float32)
    marks[np.arange(n_rows), np.array(bins) + starts[:, None]] = 1
    joint = (marks.T @ marks).astype(np.intp)
    shares = np.arange(1, n_rows + 1) / n_rows
    terms = np.append(0, -shares * np.log(shares))[joint]
    joint_entropies = np.add.reduceat(np.add.reduceat(terms, starts, axis=0), starts, axis=1)
    entropies = np.diag(joint_entropies)
    information = np.add.outer(entropies, entropies) - joint_entropies
    information -= np.outer(sizes - 1, sizes - 1) / (2 * n_rows)
    return np.maximum(information, 0) / np.maximum(np.minimum.outer(entropies, entropies), 1e-12)


def _binned(cells: Array, is_category: bool) -> Array:
    """Number the bins that occur from 0. Missing cells have their own."""
    missing = np.isnan(cells)
    _, levels, counts = np.unique(np.where(missing, np.inf, cells), False, True, True)
    if is_category:
        bins = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_LEVELS)
    else:
        bins = (np.cumsum(counts) - counts / 2) * _BINS // len(cells)
        bins[-1] += missing.any()
    return np.unique(bins, return_inverse=True)[1][levels]
