"""New rows of a table whose columns each have their own dtype and storage."""

from collections.abc import Sequence

import numpy as np

from .._io import Column, ColumnTable
from .._structure import LEVELS, WHOLE
from .._utils import Array, Container, Workers, blocks
from .drafts import Draft, RowsToBuild
from .interpolation import interpolate
from .row_rules import COPIED

# Few enough rows for the second-level cache, and enough to repay a call into pandas or polars
_BLOCK_ROWS = 2**15


def build_columns(
    first: ColumnTable, requests: Sequence[RowsToBuild[ColumnTable]], workers: Workers
) -> Container:
    def build_block(task: tuple[RowsToBuild[ColumnTable], slice]) -> list[Column]:
        draft = _ColumnDraft(*task)
        draft.complete()
        return [draft[position] for position in range(len(first.columns))]

    tasks = [(one, part) for one in requests for part in blocks(one.size, _BLOCK_ROWS)]
    cost = 10 * len(first.columns) * sum(one.size for one in requests)
    pieces = workers.map(build_block, tasks, cost)
    if len(first) or not pieces:
        pieces.insert(0, first.columns)
    # Each column's pieces are let go as soon as they are joined.
    by_column = list(zip(*pieces, strict=True))[::-1]
    del pieces
    joined = []
    while by_column:
        head, *others = by_column.pop()
        joined.append(head.extended(others))
    return ColumnTable(joined, first.schema).to_native()


class _ColumnDraft(Draft[ColumnTable]):
    def _copy_and_interpolate(self) -> None:
        self._columns = {}
        for position, column in enumerate(self.parents.columns):
            treatment = self.rules.treatments[position]
            if treatment == COPIED:
                self._columns[position] = column.take(self.donors(position))
            elif self.mix.sources is None:
                mixed = self._nearest_levels if treatment == LEVELS else self._interpolated
                self._columns[position] = mixed(column, np.array([position]))

    def _weights(self, column: Column, at: Array) -> Array:
        mix = self.mix
        return self.rules.other_weights(
            self.parents, mix, (slice(None), None), at, lambda: column.floats()[mix.parents, None]
        )[..., 0]

    def _nearest_levels(self, column: Column, at: Array) -> Column:
        levels, mix = self.rules.types.levels, self.mix
        found = self.rules.nearest_levels(
            column.floats()[mix.parents], self._weights(column, at), at
        )
        rows = np.where(found < 0, mix.parents[0], -1 - (found - levels.start_of(at[0])))
        return column.take_with(rows, levels.examples[at[0]])

    def _interpolated(self, column: Column, at: Array) -> Column:
        """If any parent's cell is missing, take the heaviest parent's."""
        mix, whole = self.mix, self.rules.treatments[at[0]] == WHOLE
        bounds = self.rules.bounds(at, column.has_hard_limits)
        (values, slots), weights = column.present, self._weights(column, at)
        if slots is None:
            cells = values.take(mix.parents)
            return column.holding(interpolate(cells, weights, whole=whole, bounds=bounds))
        parents = slots.take(mix.parents)
        is_complete = (parents >= 0).all(axis=0)
        if not is_complete.any():
            return column.take(mix.parents[0])
        cells, other_weights = values.take(parents[:, is_complete]), weights[:, is_complete]
        mixed = column.holding(interpolate(cells, other_weights, whole=whole, bounds=bounds))
        rows = np.where(is_complete, -np.cumsum(is_complete, dtype=np.intp), mix.parents[0])
        return column.take_with(rows, mixed)

    def __getitem__(self, position: int) -> Column:
        return self._columns[position]

    def __setitem__(self, position: int, column: Column) -> None:
        self._columns[position] = column
