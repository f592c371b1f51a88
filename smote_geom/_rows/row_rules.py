"""How each cell of a new row follows from its parents' cells. Every row builder asks here.

``rows`` indexes a mix, and the result broadcasts against the positions ``columns``. So one call
serves a dense block, the entries of a sparse one, or a single column.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._io import Table
from .._structure import CATEGORY, LEVELS, WHOLE, CheckedLink, ColumnTypes, Link, Term
from .._utils import Array, SavedCompactly, cached_property, ring_keys
from .interpolation import Bounds, interpolate, shifted_weights
from .parent_mix import ParentMix
from .shifts import Shifts

# A column's treatment is its type, unless it is copied from a parent.
COPIED = CATEGORY
HEAVIEST_PARENT = 0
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
        In a table with something to interpolate, all are ``HEAVIEST_PARENT``.
    checks : list of CheckedLink
        The links that a new row could break.
    low, high : ndarray of shape (n_columns,) or None
        The table's range, for clouds.
    passes_bounds : bool
        Whether rows may leave the range, as exact moments need.
    shifts : Shifts or None
        For clouds beside categories.
    """

    types: ColumnTypes
    links: list[Link]
    treatments: Array
    groups: Array
    checks: list[CheckedLink]
    low: Array | None = None
    high: Array | None = None
    passes_bounds: bool = False
    shifts: Shifts | None = None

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
    def checked_terms(self) -> dict[int, Term]:
        """The columns that repairs read, by their position."""
        return {term.position: term for link in self.checks for term in link.terms}

    @cached_property
    def checked_places(self) -> list[Array]:
        """For each check, where its columns are among ``checked_terms``."""
        places = {position: place for place, position in enumerate(self.checked_terms)}
        return [np.array([places[at] for at in link.columns.tolist()]) for link in self.checks]

    def bounds(self, columns: Array, always: bool = False) -> Bounds | None:
        if self.low is None or self.high is None or (self.passes_bounds and not always):
            return None
        return self.low[columns], self.high[columns]

    def donor_slots(self, mix: ParentMix, rows: Rows, columns: Array) -> Array | None:
        """Which parent gives each copied cell, or None if the heaviest gives them all.

        A table with nothing to interpolate would then only get copies. So there each group draws
        its own: by equal chance in a cloud, and by weight on a segment. Draws are a hash of the
        row and the group.
        """
        if len(self.interpolated):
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

    def other_weights(
        self,
        parents: Table,
        mix: ParentMix,
        rows: Rows,
        columns: Array,
        floats: Callable[[], Array],
    ) -> Array:
        """The mix's weights, changed for each cell by its shift. ``floats`` gives the parents'."""
        if isinstance(rows, tuple):
            weights, positions = mix.other_weights[:, *rows], mix.parents[:, *rows]
        else:
            weights, positions = mix.other_weights.take(rows, 1), mix.parents.take(rows, 1)
        if self.shifts is None:
            return weights
        offsets = self.shifts.offsets(parents, positions, weights, columns)
        return shifted_weights(floats(), weights, *offsets)

    def nearest_levels(self, floats: Array, other_weights: Array, columns: Array) -> Array:
        """See ``Levels.nearest``. ``floats`` are the parents' cells, and are overwritten."""
        # A missing cell just makes the mix NaN, and no level is nearer to that.
        mixed = interpolate(floats, other_weights, unchecked=True)
        return self.types.levels.nearest(mixed, floats[0], columns)

    def matrix_cells(
        self,
        treatment: int,
        parents: Table,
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
        other_weights = self.other_weights(parents, mix, rows, columns, lambda: cells)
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
