"""A table whose columns each have their own dtype and storage."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from .._utils import Array, Container, Workers, blocks
from .column_types import IDENTIFIER, LEVELS, WHOLE
from .columns import Column
from .parent_mix import ParentMix
from .row_rules import COPIED, RowRules
from .table import RowsToBuild, Schema, Table, check_values

# Few enough rows for the second-level cache, and enough to repay a call into pandas or polars
_BLOCK_ROWS = 2**15


class ColumnTable(Table):
    def __init__(self, columns: list[Column], schema: Schema) -> None:
        self._columns = columns
        self.schema = schema

    def __len__(self) -> int:
        return len(self._columns[0])

    def take(self, rows: Array) -> Self:
        return type(self)([column.take(rows) for column in self._columns], self.schema)

    def column(self, position: int) -> Column:
        return self._columns[position]

    def numbers(self, positions: Array | None = None) -> Array:
        positions = self.schema.numeric if positions is None else positions
        numbers = np.empty((len(self), len(positions)), order="F")
        for index, position in enumerate(positions):
            numbers[:, index] = self._columns[position].floats()
        return numbers

    def check_and_find_missing(self, workers: Workers) -> bool:
        def check_column(position: int) -> bool:
            name = self.schema.describe(position)
            return check_values(self._columns[position].floats(), lambda _: name)

        return any([check_column(position) for position in self.schema.numeric])  # noqa: C419

    def to_native(self) -> Container:
        return self.schema.restore([column.to_native() for column in self._columns])

    def build(
        self, requests: Sequence[RowsToBuild[Self]], keep_originals: bool, workers: Workers
    ) -> Container:
        tasks = [(one, part) for one in requests for part in blocks(one.size, _BLOCK_ROWS)]
        pieces = workers.map(
            lambda task: task[0].parents.children(task[0].rules, task[0].mix(task[1])),
            tasks,
            10 * len(self._columns) * sum(one.size for one in requests),
        )
        if keep_originals or not pieces:
            pieces.insert(0, (self if keep_originals else self.take(np.arange(0)))._columns)
        # Each column's pieces are let go as soon as they are joined.
        by_column = list(zip(*pieces, strict=True))[::-1]
        del pieces
        joined = []
        while by_column:
            first, *others = by_column.pop()
            joined.append(first.extended(others))
        return type(self)(joined, self.schema).to_native()

    def children(self, rules: RowRules, mix: ParentMix) -> list[Column]:
        donors_by_group: dict[int, Array] = {}

        def donors(position: int) -> Array:
            group = int(rules.groups[position])
            if group not in donors_by_group:
                donors_by_group[group] = rules.donors(mix, np.array([position]))[:, 0]
            return donors_by_group[group]

        def child(position: int, column: Column) -> Column:
            treatment, at = rules.treatments[position], np.array([position])
            if mix.serial is not None and rules.types.codes[position] == IDENTIFIER:
                return column.fresh_identifiers(mix.serial, len(mix))
            if treatment == COPIED:
                return column.take(donors(position))
            if mix.sources is not None:
                return column.take(mix.sources[:, np.searchsorted(rules.interpolated, position)])
            if treatment == LEVELS:
                levels = rules.types.levels
                found = rules.nearest_levels(column.floats()[mix.parents], mix.pulls, at)
                rows = np.where(found < 0, mix.parents[0], -1 - (found - levels.start_of(position)))
                return column.take_with(rows, levels.examples[position])
            return column.mixed(mix, treatment == WHOLE, rules.bounds(at, column.has_hard_limits))

        children = [child(*pair) for pair in enumerate(self._columns)]
        if rules.checks:
            cells = np.array([children[at].floats() for at in rules.checked])
            given = np.array([self._columns[at].floats()[donors(at)] for at in rules.checked])
            for at, broken in zip(rules.checked, rules.repairs(cells.T, given.T).T, strict=True):
                if broken.any():
                    rows = np.where(broken, donors(at), -1 - np.arange(len(mix)))
                    children[at] = self._columns[at].take_with(rows, children[at])
        return children
