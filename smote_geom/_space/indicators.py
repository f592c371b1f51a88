"""Categories as columns of 0 and 1, such that any mismatch differs in exactly two of them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .._io import Column, Table
from .._structure import ColumnTypes, flags_on
from .._utils import Array, Matrix, entry_rows
from .source import Source

_UNSEEN = complex(0, np.inf)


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


@dataclass(frozen=True)
class LevelSlots:
    """The indicator of each level of one coded column. None stands for a missing cell.

    ``width`` may leave a last slot, which all levels share that fitting did not see. Where there
    are only two levels, the commoner one has the slot -1, the origin.
    """

    slots: dict[object, int]
    width: int

    @classmethod
    def of(cls, counts: Counter[object], expects_others: bool) -> Self:
        if len(counts) > 2 or expects_others:
            slots = {level: slot for slot, level in enumerate(counts)}
            return cls(slots, len(slots) + expects_others)
        return cls({level: rank - 1 for rank, (level, _) in enumerate(counts.most_common())}, 1)

    def of_cells(self, column: Column) -> Array:
        codes, levels = column.levels()
        slots = [self.slots.get(level, self.width - 1) for level in (*levels, None)]
        return np.array(slots, np.int32)[codes]


@dataclass(frozen=True)
class CategoryEncoder:
    """Fitted once, so that the indicators of any rows can be compared.

    The coded columns have ``by_column``, or in a sparse table the sorted keys of ``_entry_keys``.
    """

    types: ColumnTypes
    by_column: list[LevelSlots]
    sparse_keys: Array | None = None

    @classmethod
    def fit(cls, source: Source, types: ColumnTypes, expects_others: bool) -> Self:
        if not len(types.coded):
            return cls(types, [])
        if source.subset.schema.storage != "sparse":
            counts = source.count_levels(types.coded)
            return cls(types, [LevelSlots.of(one, expects_others) for one in counts])
        assert source.subset.whole is not None
        keys = _entry_keys(source.subset.whole.numbers(types.coded))[1]
        unseen = np.arange(len(types.coded) * expects_others) + _UNSEEN
        return cls(types, [], np.union1d(keys, unseen))

    def indicators(self, table: Table) -> list[Indicators]:
        types, parts = self.types, []
        if self.sparse_keys is not None:
            parts.append(self._of_sparse_columns(table, self.sparse_keys))
        elif self.by_column:
            parts.append(self._of_columns(table))
        if len((flags := types.flags).positions):
            on = flags_on(table.numbers(flags.positions), flags.off_values)
            parts.append(_with_shared(on, flags.groups, ~flags.is_complete, len(types.coded)))
        return parts

    def _of_columns(self, table: Table) -> Indicators:
        widths = np.array([one.width for one in self.by_column])
        pairs = zip(self.by_column, self.types.coded, strict=True)
        slots = np.column_stack([one.of_cells(table.column(at)) for one, at in pairs])
        is_marked = slots >= 0
        slots += (np.cumsum(widths) - widths).astype(np.int32)
        starts = np.append(0, np.cumsum(np.count_nonzero(is_marked, axis=1)))
        marks = sparse.csr_array(
            (np.ones(starts[-1], bool), slots[is_marked], starts), (len(table), widths.sum())
        )
        return _with_shared(marks, np.repeat(np.arange(len(widths)), widths), widths == 1)

    def _of_sparse_columns(self, table: Table, known: Array) -> Indicators:
        rows, keys = _entry_keys(sparse.csr_array(table.numbers(self.types.coded)))
        slots = np.searchsorted(known, np.where(np.isin(keys, known), keys, keys.real + _UNSEEN))
        marks = sparse.csr_array(
            (np.ones(len(rows), bool), (rows, slots)), (len(table), len(known))
        )
        return _with_shared(marks, known.real.astype(np.intp), np.ones(len(self.types.coded), bool))


def _entry_keys(cells: Matrix) -> tuple[Array, Array]:
    """Each non-zero cell's row, and a complex number that sorts by column and then by value."""
    stored = cells.data != 0
    keys = cells.indices[stored].astype(complex)
    keys.imag = np.where(np.isnan(cells.data), -np.inf, cells.data)[stored]
    return entry_rows(cells)[stored], keys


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
