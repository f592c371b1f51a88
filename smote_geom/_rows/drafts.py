"""The steps from parents to finished rows, written once for every kind of table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from .._io import Column, Table
from .._utils import Array
from .parent_mix import ParentMix
from .repairs import repair_links
from .row_rules import RowRules
from .stand_ins import fresh_identifiers

ParentTable = TypeVar("ParentTable", bound=Table)


@dataclass(frozen=True)
class RowsToBuild(Generic[ParentTable]):
    """``size`` new rows from the table ``parents``. ``mix`` describes any slice of them."""

    parents: ParentTable
    rules: RowRules
    size: int
    mix: Callable[[slice], ParentMix]


class Draft(ABC, Generic[ParentTable]):
    """A block of new rows. A subclass holds its cells, and copies and interpolates them in bulk."""

    def __init__(self, request: RowsToBuild[ParentTable], part: slice) -> None:
        self.parents, self.rules, self.mix = request.parents, request.rules, request.mix(part)
        self._donors_by_group: dict[int, Array] = {}

    def complete(self) -> None:
        rules, mix = self.rules, self.mix
        self._copy_and_interpolate()
        if mix.sources is not None:
            for position, rows in zip(rules.interpolated.tolist(), mix.sources.T, strict=True):
                self[position] = self.parents.column(position).take(rows)
        if rules.checks:
            repair_links(self)
        if mix.serial is not None:
            for position in rules.types.identifiers.tolist():
                real = self.parents.column(position)
                self[position] = fresh_identifiers(real, mix.serial, len(mix))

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
