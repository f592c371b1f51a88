"""Categories as columns of 0 and 1, such that any mismatch differs in exactly two of them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._tables import ColumnTypes, Table, flags_on
from .._utils import Array, Matrix, entry_rows


@dataclass(frozen=True)
class Indicators:
    """A category is either one-hot, or has one level at the origin, which keeps it sparse.

    Each of its other levels then marks its own column and one that they all share.

    Attributes
    ----------
    marks : matrix of shape (n_rows, n_indicators)
    owners : ndarray of shape (n_indicators,)
        The category behind each indicator: the coded columns in order, then the groups of flags.
    is_shared : ndarray of shape (n_indicators,)
    """

    marks: Matrix
    owners: Array
    is_shared: Array


def indicators(table: Table, types: ColumnTypes) -> list[Indicators]:
    """Levels are numbered within one call, and a missing cell is a level of its own."""
    parts = []
    if len(types.coded):
        is_sparse = table.schema.storage == "sparse"
        parts.append((_of_sparse_codes if is_sparse else _of_codes)(table, types.coded))
    if len((flags := types.flags).positions):
        on = flags_on(table.numbers(flags.positions), flags.off_values)
        parts.append(_with_shared(on, flags.groups, ~flags.is_complete, len(types.coded)))
    return parts


def _of_codes(table: Table, positions: Array) -> Indicators:
    slots = np.empty((len(table), len(positions)), np.int32)
    sizes, has_origin = np.zeros(len(positions), np.intp), np.zeros(len(positions), bool)
    width = 0
    for index, position in enumerate(positions):
        codes = table.column(position).codes()
        codes = codes - codes.min()
        if codes.max() > 1:
            slots[:, index], sizes[index] = width + codes, codes.max() + 1
        else:
            unusual = codes != codes[0]
            marked = unusual if unusual.mean() <= 0.5 else ~unusual
            slots[:, index], sizes[index], has_origin[index] = np.where(marked, width, -1), 1, True
        width += sizes[index]
    is_marked = slots >= 0
    starts = np.append(0, np.cumsum(np.count_nonzero(is_marked, axis=1)))
    marks = sparse.csr_array(
        (np.ones(starts[-1], bool), slots[is_marked], starts), (len(table), width)
    )
    return _with_shared(marks, np.repeat(np.arange(len(positions)), sizes), has_origin)


def _of_sparse_codes(table: Table, positions: Array) -> Indicators:
    cells = table.numbers(positions)
    stored = cells.data != 0
    _, values = np.unique(cells.data[stored], return_inverse=True)
    n_values = values.max(initial=0) + 1
    levels, slots = np.unique(
        cells.indices[stored] * np.int64(n_values) + values, return_inverse=True
    )
    entries = entry_rows(cells)[stored], slots
    marks = sparse.csr_array((np.ones(len(slots), bool), entries), (len(table), len(levels)))
    return _with_shared(marks, levels // n_values, np.ones(len(positions), bool))


def _with_shared(
    marks: Matrix, owners: Array, has_origin: Array, first_owner: int = 0
) -> Indicators:
    """Append one shared column for each category that has a level at the origin."""
    sharing = np.flatnonzero(has_origin)
    if len(sharing):
        sharers = np.flatnonzero(has_origin[owners])
        if len(sharers) == len(sharing) and (owners[sharers] == sharing).all():
            shared = marks[:, sharers]
        else:
            entries = sharers, np.searchsorted(sharing, owners[sharers])
            shape = len(owners), len(sharing)
            shared = marks @ sparse.csr_array((np.ones(len(sharers), bool), entries), shape)
        is_dense = isinstance(marks, np.ndarray)
        marks = (
            np.hstack([marks, shared]) if is_dense else sparse.hstack([marks, shared], format="csr")
        )
    is_shared = np.arange(marks.shape[1]) >= len(owners)
    return Indicators(marks, first_owner + np.append(owners, sharing), is_shared)
