"""The steps from parents to finished rows, written once for every kind of table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from .._io import Column, Table
from .._structure import CONTINUOUS
from .._utils import Array, ring_keys
from .disguise import Disguise
from .parent_mix import ParentMix
from .rare_numbers import RareNumbers
from .repairs import repair_links
from .row_rules import COPIED, RowRules

ParentTable = TypeVar("ParentTable", bound=Table)

# How often a number that a repair left on a rare real one is moved aside again
_FURTHER_MOVES = 10


@dataclass(frozen=True)
class RowsToBuild(Generic[ParentTable]):
    """``size`` new rows from the table ``parents``. ``mix`` describes any slice of them."""

    parents: ParentTable
    rules: RowRules
    size: int
    mix: Callable[[slice], ParentMix]
    disguise: Disguise | None = None


class Draft(ABC, Generic[ParentTable]):
    """A block of new rows. A subclass holds its cells, and copies and interpolates them in bulk."""

    def __init__(self, request: RowsToBuild[ParentTable], part: slice) -> None:
        self.parents, self.rules, self.mix = request.parents, request.rules, request.mix(part)
        self._disguise = request.disguise
        self._donors_by_group: dict[int, Array] = {}

    def complete(self) -> None:
        rules, mix = self.rules, self.mix
        self._copy_and_interpolate()
        if mix.sources is not None:
            for position, rows in zip(rules.interpolated.tolist(), mix.sources.T, strict=True):
                self[position] = self.parents.column(position).take(rows)
        else:
            self._keep_gaps_empty()
        if self._disguise is None:
            self._repair_links()
        else:
            self._repair_and_disguise(self._disguise)

    def _repair_links(self) -> None:
        if self.rules.checks:
            repair_links(self)

    def _repair_and_disguise(self, disguise: Disguise) -> None:
        mix = self.mix
        assert mix.serial is not None
        before, after = disguise.moved_first, disguise.moved_last
        is_inside_segments = (
            mix.sources is None
            and len(mix.parents) == 2
            and (mix.parents[0] != mix.parents[1]).all()
        )
        for position, rare in before.items():
            if not (
                is_inside_segments
                and rare.is_plain
                and self.rules.treatments[position] == CONTINUOUS
            ):
                self._move(position, rare)
        self._repair_links()
        self._move_again({at: before[at] for at in before if at in self.rules.checked_terms})
        for position, rare in after.items():
            self._move(position, rare)
        for position in self.rules.types.renamed.tolist():
            self[position] = disguise.stand_ins.cells(position, self.donors(position), mix.serial)

    def _keep_gaps_empty(self) -> None:
        """Like a missing cell, a point mass is not mixed: the heaviest parent's cell is taken."""
        parents = self.mix.parents
        for position, masses in self.rules.types.point_masses.items():
            if self.rules.treatments[position] == COPIED:
                continue
            real, new = self.parents.column(position), self[position]
            is_taken = masses.holds(real.floats()[parents]).any(axis=0)
            is_taken |= masses.is_in_gap(new.floats())
            self[position] = new.replaced(is_taken, real.take(parents[0][is_taken]))

    def _move_again(self, linked: dict[int, RareNumbers]) -> None:
        """A repair may end on a rare number, and its last resort is to copy the donor's.

        A row that gets the donor's back, as at the end of a range, tries another draw.
        """
        rows = np.arange(len(self.mix))
        for attempt in range(1, _FURTHER_MOVES + 1):
            is_moved = np.zeros(len(rows), bool)
            for position, rare in linked.items():
                is_moved |= self._move(position, rare, rows, attempt)
            if not len(rows := rows[is_moved]):
                return
            repair_links(self, rows)
            donors = self.mix.parents[0, rows]
            is_copied = np.zeros(len(rows), bool)
            for position in linked:
                real = self.parents.column(position).floats()
                is_copied |= self[position].floats()[rows] == real[donors]
            rows = rows[is_copied]

    def _move(
        self, position: int, rare: RareNumbers, rows: Array | slice = slice(None), attempt: int = 0
    ) -> Array:
        """Move the cells of these rows that equal a rare number, and mark those among them."""
        row_bits = self.mix.other_weights[0, rows].view(np.uint64)
        draws = ring_keys(row_bits + np.uint64(position + (attempt << 32))) / 2.0**64
        offsets = np.zeros(len(self.mix))
        offsets[rows] = rare.offsets(self[position].floats()[rows], draws)
        self[position] = self[position].moved(offsets)
        return offsets[rows] != 0

    def donors(self, position: int) -> Array:
        """For each new row, the parent that this column's cell is copied from."""
        group = int(self.rules.groups[position])
        if group not in self._donors_by_group:
            self._donors_by_group[group] = self.rules.donors(self.mix, np.array([position]))[:, 0]
        return self._donors_by_group[group]

    @abstractmethod
    def _copy_and_interpolate(self) -> None:
        """Fill every column, except those that ``mix.sources`` decides."""

    @abstractmethod
    def __getitem__(self, position: int) -> Column: ...

    @abstractmethod
    def __setitem__(self, position: int, column: Column) -> None: ...
