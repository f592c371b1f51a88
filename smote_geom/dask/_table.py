"""A partitioned table: one pass that checks and measures it, and new rows built from its blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Self, TypeAlias

import dask
import numpy as np
from dask.delayed import Delayed

from .._generation import ClassRows
from .._io import (
    ColumnSelection,
    ObjectColumn,
    Schema,
    Table,
    Target,
    find_fractions,
    read_table,
)
from .._rows import RowRules, build_rows
from .._space import column_extremes
from .._utils import Array, Workers, blocks, cached_property, shifted
from ._blocks import Blocks, join, shared, take, task
from ._dtypes import Dtypes, cast, object_contents, other_dtypes, writable
from ._repeatable import Fingerprint
from ._sizes import row_bytes, rows_per_block
from ._types import Block

Reader: TypeAlias = Callable[[Block], Table]

# Dask runs tasks side by side, so each keeps to one thread.
SERIAL = Workers(1)


@dataclass(frozen=True)
class Scan:
    """What one partition holds. ``low`` and ``high`` cover all columns, with NaN if unknown.

    ``row_bytes`` has each row's size, or one size for all. ``first_row`` stands for the dtypes,
    and ``contents`` tells what the object columns hold.
    """

    n_rows: int
    schema: Schema
    has_missing: bool
    low: Array
    high: Array
    has_fractions: Array
    row_bytes: Array
    first_row: Block
    contents: set[tuple[int, str]]


def first_pass(
    categorical_features: ColumnSelection, column_types: object, is_shuffled: bool, block: Block
) -> tuple[Scan | None, Fingerprint]:
    found = (
        _scan(
            read_table(block, categorical_features, column_types=column_types, spellings={}), block
        )
        if len(block)
        else None
    )
    return found, Fingerprint.of(block, is_shuffled)


def _scan(table: Table, block: Block) -> Scan:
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
    has_missing = table.check_and_find_missing(SERIAL)
    low, high = column_extremes(table)
    has_fractions = np.zeros(len(low), bool)
    # Most columns of measurements show a fraction at once.
    for rows in (table.take(np.zeros(1, np.intp)), table):
        floats = np.flatnonzero(~(has_fractions | schema.is_integer | schema.is_category))
        has_fractions[floats] = find_fractions(rows, floats)
    first_row = take(np.zeros(1, np.intp), block).copy()
    return Scan(
        len(table),
        schema,
        has_missing,
        low,
        high,
        has_fractions,
        row_bytes(block),
        first_row,
        object_contents(block),
    )


def _scan_again(read: Reader, block: Block) -> Scan:
    return _scan(read(block), block)


def _with_values_of(scan: Scan, parts: Sequence[Scan]) -> Scan:
    return replace(
        scan,
        has_missing=any(one.has_missing for one in parts),
        low=np.fmin.reduce([one.low for one in parts]),
        high=np.fmax.reduce([one.high for one in parts]),
        has_fractions=np.any([one.has_fractions for one in parts], axis=0),
    )


def read_block(whole: Schema, block: Block) -> Table:
    """Read any block with the whole table's categories, spellings and declared types."""
    table = read_table(block, whole.is_category, spellings=whole.spellings)
    table.schema = replace(table.schema, declared=whole.declared)
    return table


@dataclass(frozen=True)
class DaskTable:
    """Whenever ``blocks`` are computed they give the rows of the first pass, or fail."""

    blocks: Blocks
    whole: Scan

    @classmethod
    def of(cls, parts: list[Delayed], passes: list[tuple[Scan | None, Fingerprint]]) -> Self:
        found = [one for one, _ in passes if one is not None]
        if not found:
            raise ValueError("X is empty: found 0 sample(s).")
        kinds = _agreed_kinds(found)
        _check_orders_agree(found)
        # Joining finds the dtypes of the whole table, such as floats for integers with a null.
        first_row = take(slice(0, 1), join(*(one.first_row for one in found)))
        rows = Blocks.of(
            [
                task(_read_again, fingerprint, other_dtypes(one.first_row, first_row))(part)
                for part, (one, fingerprint) in zip(parts, passes, strict=True)
                if one is not None
            ],
            [one.n_rows for one in found],
        )
        whole = replace(
            _with_values_of(found[0], found),
            n_rows=len(rows),
            schema=replace(found[0].schema, kinds=kinds),
            row_bytes=np.max([one.row_bytes.mean() for one in found]),
            first_row=first_row,
            contents=set().union(*(one.contents for one in found)),
        )
        return cls(rows, whole)

    @property
    def read(self) -> Reader:
        return partial(read_block, self.whole.schema)

    @cached_property
    def schema(self) -> Schema:
        """The schema of the joined partitions, whose dtypes may be wider than the first one's."""
        return replace(self.read(self.whole.first_row).schema, kinds=self.whole.schema.kinds)

    @property
    def block_rows(self) -> int:
        return rows_per_block(float(self.whole.row_bytes))

    def spelled_like(self, subset: Schema) -> Self:
        """Read dates and amounts as the subset does. Their ranges then take one more pass."""
        schema = replace(self.whole.schema, declared=subset.declared, spellings=subset.spellings)
        whole = replace(self.whole, schema=schema)
        if subset.spellings:
            read = partial(read_block, schema)
            found = dask.compute(*map(task(_scan_again, read), self.blocks.parts))
            kinds = np.where(
                [at in subset.spellings for at in range(len(schema.names))],
                subset.kinds,
                schema.kinds,
            )
            whole = replace(_with_values_of(whole, found), schema=replace(schema, kinds=kinds))
        return replace(self, whole=whole)

    def sized_for(self, target: Target, scans: list[Scan]) -> Self:
        """Shorten the blocks if a class has longer text than the average row."""
        totals = np.zeros(len(target.counts))
        for one, span in zip(scans, self.blocks.spans, strict=True):
            if one.row_bytes.ndim:
                totals += np.bincount(target.codes[span], one.row_bytes, len(totals))
        widest = np.max(totals / target.counts, initial=float(self.whole.row_bytes))
        return replace(self, whole=replace(self.whole, row_bytes=np.asarray(widest)))

    def meta(self, declared: Block) -> Block:
        """The empty block that Dask declared, with the dtypes that the rows really have."""
        actual = cast(other_dtypes(declared, self.whole.first_row), declared)
        return writable(actual, self.whole.contents)

    def class_blocks(self, members: list[Array], piece_rows: Callable[[int], int]) -> list[Blocks]:
        """The rows of each class, in pieces whose length depends on the size of the class."""
        spans = [blocks(len(rows), piece_rows(len(rows))) for rows in members]
        selections = [rows[span] for rows, own in zip(members, spans, strict=True) for span in own]
        parts = iter(self.blocks.gather_each(selections, self.block_rows))
        return [Blocks.sized_like(list(islice(parts, len(own))), own) for own in spans]

    def new_rows(
        self, rows: ClassRows, rules: Delayed, parents: Blocks, spans: list[slice]
    ) -> list[Delayed]:
        """Each chunk fetches only its own parents, so no task needs a class of many blocks."""
        shared_rows = shared(rows)
        if len(parents.parts) == 1:
            return [
                task(_build, self.read, span)(shared_rows, rules, None, *parents.parts)
                for span in spans
            ]
        chunks = []
        for span in spans:
            needed = task(_needed_parents, span)(shared_rows)
            pieces = [
                task(_take_needed, held)(needed, part)
                for part, held in zip(parents.parts, parents.spans, strict=True)
            ]
            chunks.append(task(_build, self.read, span)(shared_rows, rules, needed, *pieces))
        return chunks


def _read_again(fingerprint: Fingerprint, dtypes: Dtypes, block: Block) -> Block:
    return cast(dtypes, fingerprint.restore(block))


def _check_orders_agree(scans: list[Scan]) -> None:
    for position, dtypes in enumerate(
        zip(*(getattr(one.first_row, "dtypes", ()) for one in scans), strict=True)
    ):
        if getattr(dtypes[0], "ordered", False) and any(dtype != dtypes[0] for dtype in dtypes):
            raise ValueError(
                f"{scans[0].schema.describe(position)} is ordered, but its partitions have "
                "different categories. List them all: CategoricalDtype(categories, ordered=True)."
            )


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


def _needed_parents(span: slice, rows: ClassRows) -> Array:
    needed = np.zeros(len(rows.plan.members), bool)
    for part in blocks(span.stop - span.start, 2**15):
        needed[rows.mix(shifted(part, span.start)).parents] = True
    return needed


def _take_needed(rows: slice, needed: Array, block: Block) -> Block:
    return take(np.flatnonzero(needed[rows]), block)


def _build(
    read: Reader,
    span: slice,
    rows: ClassRows,
    rules: RowRules,
    needed: Array | None,
    *pieces: Block,
) -> Block:
    """The pieces hold the class's rows that are ``needed``, or all of them."""
    parents = read(join(*(piece for piece in pieces if len(piece))))
    places = None if needed is None else np.cumsum(needed) - 1
    return build_rows([rows.request(parents, rules, span, places)], SERIAL)
