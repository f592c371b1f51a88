"""How each cell of a new row follows from its parents' cells. Every row builder asks here.

``rows`` indexes a mix, and the result broadcasts against the positions ``columns``. So one call
serves a dense block, the entries of a sparse one, or a single column.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._structure import CATEGORY, LEVELS, WHOLE, CheckedLink, ColumnTypes, Link
from .._utils import Array, SavedCompactly, cached_property, ring_keys
from .interpolation import Bounds, interpolate
from .parent_mix import ParentMix

# A column's treatment is its type, unless it is copied from a parent.
COPIED = CATEGORY
HEAVIEST_PARENT = -1
Rows: TypeAlias = Array | tuple[slice, None]


@dataclass(frozen=True)
class RowRules(SavedCompactly):
    """The same rules serve every class of a table.

    Attributes
    ----------
    types : ColumnTypes
    links : list of Link
    treatments : ndarray of shape (n_columns,)
        ``CONTINUOUS``, ``WHOLE``, ``LEVELS`` or ``COPIED``.
    groups : ndarray of shape (n_columns,)
        Columns of one group share their donor: the parent that their copied cells come from.
    checks : list of CheckedLink
        The links that a new row could break.
    low, high : ndarray of shape (n_columns,) or None
        The table's range, for clouds.
    passes_bounds : bool
        Whether rows may leave the range and break orders, as exact moments need.
    """

    types: ColumnTypes
    links: list[Link]
    treatments: Array
    groups: Array
    checks: list[CheckedLink]
    low: Array | None = None
    high: Array | None = None
    passes_bounds: bool = False

    @cached_property
    def interpolated(self) -> Array:
        return np.flatnonzero(self.treatments != COPIED)

    @cached_property
    def used_treatments(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.treatments)).tolist()

    @cached_property
    def columns_by_treatment(self) -> dict[int, Array]:
        return {one: np.flatnonzero(self.treatments == one) for one in self.used_treatments}

    @cached_property
    def checked(self) -> Array:
        """Positions of the columns that ``repairs`` reads."""
        return np.unique(np.concatenate([link.columns for link in self.checks]))

    def bounds(self, columns: Array, always: bool = False) -> Bounds | None:
        if self.low is None or self.high is None or (self.passes_bounds and not always):
            return None
        return self.low[columns], self.high[columns]

    def donor_slots(self, mix: ParentMix, rows: Rows, columns: Array) -> Array | None:
        """Which parent gives each copied cell, or None if the heaviest gives them all.

        In a cloud it is any parent, by equal chance. On a segment it is the nearer one. A table
        with nothing to interpolate would then only get copies, so there a parent's chance is its
        weight. Draws are a hash of the row and the group, which costs nothing for unused groups.
        """
        if mix.keys is None and len(self.interpolated):
            return None
        keys = (mix.other_weights[0] if mix.keys is None else mix.keys)[rows]
        groups = self.groups[columns]
        draws = (ring_keys(keys.view(np.uint64) ^ ring_keys(groups)) >> 11).view(np.int64) / 2**53
        slots = draws < keys if mix.keys is None else draws * len(mix.parents)
        return slots.astype(np.intp) * (groups != HEAVIEST_PARENT)

    def donors(self, mix: ParentMix, columns: Array) -> Array:
        """The donors' positions, in a shape that broadcasts to (len(mix), len(columns))."""
        rows = np.arange(len(mix))[:, None]
        slots = self.donor_slots(mix, rows, columns)
        return mix.parents[0][:, None] if slots is None else mix.parents[slots, rows]

    def nearest_levels(self, floats: Array, other_weights: Array, columns: Array) -> Array:
        """See ``Levels.nearest``. ``floats`` are the parents' cells, and are overwritten."""
        # A missing cell just makes the mix NaN, and no level is nearer to that.
        mixed = interpolate(floats, other_weights, unchecked=True)
        return self.types.levels.nearest(mixed, floats[0], columns)

    def matrix_cells(
        self,
        treatment: int,
        cells: Array,
        mix: ParentMix,
        rows: Rows,
        columns: Array,
        unchecked: bool = False,
    ) -> Array:
        """New cells from the parents' ``cells``, which have one numeric dtype and treatment."""
        if treatment == COPIED:
            slots = self.donor_slots(mix, rows, columns)
            return cells[0] if slots is None else np.take_along_axis(cells, slots[None], 0)[0]
        other_weights = (
            mix.other_weights[:, *rows]
            if isinstance(rows, tuple)
            else mix.other_weights.take(rows, axis=1)
        )
        if treatment == LEVELS:
            found = self.nearest_levels(
                cells.astype(np.float64, copy=False), other_weights, columns
            )
            return np.where(
                found < 0, cells[0], self.types.levels.values[found].astype(cells.dtype)
            )
        bounds = self.bounds(columns)
        return interpolate(
            cells, other_weights, whole=treatment == WHOLE, bounds=bounds, unchecked=unchecked
        )
