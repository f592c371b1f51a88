"""A partitioned table: one pass that checks and measures it, and new rows built from its blocks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import dask
import numpy as np

from .._generation import Plan
from .._space import ColumnStatistics, extremes, subset_positions
from .._tables import Blend, ObjectColumn, Recipe, Schema, Table, read_table
from .._utils import Array, Workers, blocks
from ._blocks import Blocks, join, rows_per_block, take, task

# Dask runs tasks side by side, so each keeps to one thread.
SERIAL = Workers(1)


@dataclass(frozen=True)
class Scan:
    """What one partition holds. ``low`` and ``high`` cover all columns, with NaN if unknown."""

    n_rows: int
    schema: Schema
    has_missing: bool
    low: Array
    high: Array
    bytes_per_row: float


def scan(categorical_features: Any, block: Any) -> Scan | None:
    if not len(block):
        return None
    table = read_table(block, categorical_features)
    schema = table.schema
    for position in schema.numeric:
        column = table.column(position)
        if (
            isinstance(column, ObjectColumn)
            and column.holds in (int, float)
            and column.codes().max() >= 0
        ):
            raise ValueError(
                f"{schema.describe(position)} holds numbers as objects, which "
                "partitions could read differently. Give it a numeric dtype with astype."
            )
    has_missing = table.check(SERIAL)
    low, high = np.full((2, len(schema.kinds)), np.nan)
    low[schema.numeric], high[schema.numeric] = extremes(table.numbers())
    return Scan(len(table), schema, has_missing, low, high, table.bytes_per_row())


def read_block(categorical: Array, block: Any) -> Table:
    return read_table(block, categorical)


@dataclass(frozen=True)
class DaskTable:
    blocks: Blocks
    whole: Scan

    @classmethod
    def of(cls, parts: list[Any], scans: list[Scan | None]) -> Self:
        found = [one for one in scans if one is not None]
        if not found:
            raise ValueError("X is empty: found 0 sample(s).")
        rows = Blocks.of(parts, [one.n_rows if one else 0 for one in scans])
        whole = Scan(
            len(rows),
            replace(found[0].schema, kinds=_agreed_kinds(found)),
            any(one.has_missing for one in found),
            np.fmin.reduce([one.low for one in found]),
            np.fmax.reduce([one.high for one in found]),
            found[0].bytes_per_row,
        )
        return cls(rows, whole)

    @property
    def read(self) -> Any:
        """A function that reads any block with the whole table's categories."""
        return partial(read_block, self.whole.schema.kinds == "category")

    @property
    def block_rows(self) -> int:
        return rows_per_block(self.whole.bytes_per_row)

    def statistics(self) -> ColumnStatistics:
        whole, numeric = self.whole, self.whole.schema.numeric
        pieces = self.blocks.pieces(subset_positions(whole.n_rows))
        subset = np.concatenate(dask.compute(*map(task(_numbers, self.read), pieces)))
        return ColumnStatistics(subset, whole.low[numeric], whole.high[numeric], whole.n_rows)

    def class_blocks(self, members: Array, block_rows: int) -> Blocks:
        spans = blocks(len(members), block_rows)
        parts = [self.blocks.gather(members[span]) for span in spans]
        return Blocks.sized_like(parts, spans)

    def new_rows(self, plan: Plan, spans: list[slice]) -> list[Any]:
        """Each chunk fetches only its own parents, so no task needs a class of many blocks."""
        parents = self.class_blocks(plan.members, self.block_rows)
        shared_plan = dask.delayed(plan, traverse=False)
        if len(parents.parts) == 1:
            return [
                task(_build, self.read, span)(shared_plan, None, *parents.parts) for span in spans
            ]
        chunks = []
        for span in spans:
            needed = task(_needed_parents, span)(shared_plan)
            pieces = [
                task(_take_needed, rows)(needed, part)
                for part, rows in zip(parents.parts, parents.spans, strict=True)
            ]
            chunks.append(task(_build, self.read, span)(shared_plan, needed, *pieces))
        return chunks


def _agreed_kinds(scans: list[Scan]) -> Array:
    """An object column with no cell in some partition reads as a number there."""
    kinds = scans[0].schema.kinds.astype("U8")
    for position in range(len(kinds)):
        seen = {
            str(one.schema.kinds[position])
            for one in scans
            if one.schema.kinds[position] != "number" or not np.isnan(one.low[position])
        }
        if len(seen) > 1:
            raise ValueError(
                f"{scans[0].schema.describe(position)} holds {' and '.join(sorted(seen))} values "
                "in different partitions. Convert it to one type, or list it in "
                "categorical_features."
            )
        kinds[position] = seen.pop() if seen else "number"
    return kinds


def _numbers(read: Any, block: Any) -> Array:
    return read(block).numbers()


def _needed_parents(span: slice, plan: Plan) -> Array:
    needed = np.zeros(len(plan.members), bool)
    for part in blocks(span.stop - span.start, 2**15):
        blend = plan.blend(part, span.start)
        needed[blend.near] = needed[blend.far] = True
    return needed


def _take_needed(rows: slice, needed: Array, block: Any) -> Any:
    return take(np.flatnonzero(needed[rows]), block)


def _build(read: Any, span: slice, plan: Plan, needed: Array | None, *pieces: Any) -> Any:
    """The pieces hold the class's rows that are ``needed``, or all of them."""
    parents = read(join(*(piece for piece in pieces if len(piece))))
    slots = None if needed is None else np.cumsum(needed) - 1

    def blend(part: slice) -> Blend:
        drawn = plan.blend(part, span.start)
        return drawn if slots is None else Blend(slots[drawn.near], slots[drawn.far], drawn.pull)

    return parents.build([Recipe(parents, span.stop - span.start, blend)], False, SERIAL)
