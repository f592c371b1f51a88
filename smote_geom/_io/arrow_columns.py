"""Arrow columns and frames. This module is imported only once an Arrow object has been seen.

Columns that Arrow cannot take from or rank are recast, and the results are cast back.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import Array, blocks
from .columns import Column, NumpyColumn, UnusableColumnError
from .values import WIDE_DECIMALS

# Plain text has 32-bit offsets, which overflow when taking rows joins the chunks.
_WITH_WIDE_OFFSETS = {
    "string": pa.large_string(),
    "string_view": pa.large_string(),
    "binary": pa.large_binary(),
    "binary_view": pa.large_binary(),
}
_MOST_BYTES_IN_CHUNK = 2**31 - 2
_INTERVAL_BYTES = pa.binary(16)


class ArrowColumn(Column):
    """A ChunkedArray of a workable type."""

    def take(self, rows: Array) -> Self:
        return self.like(self.storage.take(rows))

    def extended(self, others: Sequence[Self]) -> Self:
        chunks = [chunk for column in (self, *others) for chunk in column.storage.chunks]
        return self.like(pa.chunked_array(chunks, self.storage.type))

    def _encode(self) -> Array:
        cells = _without_dictionary(self.storage) if self.has_fixed_levels else self.storage
        if pa.types.is_floating(cells.type):
            return NumpyColumn(cells.to_numpy(), self.kind).codes()
        if cells.null_count == len(cells):
            return np.full(len(cells), -1)
        indices = cells.combine_chunks().dictionary_encode().indices
        return indices.fill_null(-1).to_numpy().astype(np.intp)

    def ranks(self) -> Array | None:
        if not getattr(self.storage.type, "ordered", False):
            return None
        indices = self.storage.unify_dictionaries().combine_chunks().indices
        return indices.cast("float64").to_numpy(zero_copy_only=False)

    @property
    def is_integer(self) -> bool:
        return pa.types.is_integer(self.storage.type)

    @property
    def has_fixed_levels(self) -> bool:
        return pa.types.is_dictionary(self.storage.type)

    def renamed(self, is_renamed: Array, levels: Array) -> Self:
        if not self.has_fixed_levels:
            return super().renamed(is_renamed, levels)
        plain = self.like(_without_dictionary(self.storage)).renamed(is_renamed, levels)
        return self.like(_with_dictionary(self.storage.type, plain.storage))

    def _read(self) -> tuple[Array, Array]:
        cells = _without_dictionary(self.storage) if self.has_fixed_levels else self.storage
        if pa.types.is_floating(cells.type):
            return NumpyColumn(cells.to_numpy(), self.kind)._read()
        if cells.null_count == len(cells):
            return np.empty(0), np.ones(len(cells), bool)
        missing = np.zeros(len(cells), bool)
        if cells.null_count:
            cells, missing = cells.drop_null(), cells.is_null().to_numpy()
        values = cells.to_numpy()
        return values.astype("M8[D]") if pa.types.is_date(cells.type) else values, missing

    def _wrap(self, values: Array) -> Any:
        arrow_type = self.storage.type
        if pa.types.is_decimal(arrow_type) and arrow_type.scale < 0:
            # Such a type counts in tens or more, and Arrow refuses to round to those.
            unit = Decimal(1).scaleb(-arrow_type.scale)
            rounded = [Decimal(value).quantize(unit, context=WIDE_DECIMALS) for value in values]
            return pa.chunked_array([pa.array(rounded, arrow_type)])
        return pa.chunked_array([pa.array(values).cast(arrow_type)])


def arrow_column(cells: pa.ChunkedArray, categorical: bool = False) -> ArrowColumn:
    categorical = categorical or is_opaque(cells.type)
    cells = _to_workable(cells)
    is_number = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    is_time = pa.types.is_date, pa.types.is_timestamp, pa.types.is_duration
    if not categorical and any(test(cells.type) for test in is_number):
        return ArrowColumn(cells, "number")
    if not categorical and any(test(cells.type) for test in is_time):
        return ArrowColumn(cells, "time")
    return ArrowColumn(cells, "category")


def to_frame(frame_type: Any, schema: pa.Schema, columns: list[pa.ChunkedArray]) -> Any:
    columns = list(map(from_workable, schema.types, columns))
    if frame_type is pa.RecordBatch:
        columns = list(map(one_chunk, columns, (f"Column {name!r}" for name in schema.names)))
    return frame_type.from_arrays(columns, schema=schema)


def is_opaque(arrow_type: pa.DataType) -> bool:
    """An extension type may store numbers, but nothing says that they can be interpolated."""
    return isinstance(arrow_type, pa.BaseExtensionType)


def _to_workable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same cells, in a type that Arrow's kernels accept."""
    return pa.chunked_array([_workable(chunk) for chunk in _chunks(column)])


def _without_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(
        [_workable(chunk.dictionary).take(chunk.indices) for chunk in _chunks(column)]
    )


def _with_dictionary(arrow_type: pa.DictionaryType, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Encode in chunks so short that the type's indices can count their values."""
    cells = column.combine_chunks().cast(arrow_type.value_type)
    parts = blocks(len(cells), 2 ** (arrow_type.index_type.bit_width - 1) - 1)
    chunks = [cells[part].dictionary_encode().cast(arrow_type) for part in parts]
    return pa.chunked_array(chunks, arrow_type)


def from_workable(arrow_type: pa.DataType, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo ``_to_workable``, in more chunks where one of ``arrow_type`` would overflow."""
    pieces = [piece for chunk in column.chunks for piece in _restored(chunk, arrow_type)]
    return pa.chunked_array(pieces, arrow_type)


def one_chunk(column: pa.ChunkedArray, described: str) -> pa.Array:
    try:
        return pa.concat_arrays(_chunks(column))
    except (pa.ArrowInvalid, pa.ArrowCapacityError) as reason:
        raise ValueError(
            f"{described} outgrows one Arrow array of type {column.type}. "
            "Pass a Table or a ChunkedArray, which can hold several."
        ) from reason


def _chunks(column: pa.ChunkedArray) -> list[pa.Array]:
    return column.chunks or [column.combine_chunks()]


def _workable(cells: pa.Array) -> pa.Array:
    arrow_type = cells.type
    if is_opaque(arrow_type):
        return _workable(cells.storage)
    if pa.types.is_run_end_encoded(arrow_type):
        runs = pa.RunEndEncodedArray.from_arrays(cells.run_ends, _workable(cells.values))
        return pc.run_end_decode(runs.slice(cells.offset, len(cells)))
    if arrow_type.num_fields:
        raise UnusableColumnError(f"has the dtype {arrow_type}. Drop or flatten it")
    if pa.types.is_interval(arrow_type):
        return cells.view(_INTERVAL_BYTES)
    if pa.types.is_decimal(arrow_type) and arrow_type.bit_width < 128:
        return cells.cast(pa.decimal128(arrow_type.precision, arrow_type.scale))
    wide = _WITH_WIDE_OFFSETS.get(str(arrow_type))
    return cells if wide is None else cells.cast(wide)


def _restored(cells: pa.Array, arrow_type: pa.DataType) -> list[pa.Array]:
    if cells.type == arrow_type:
        return [cells]
    if is_opaque(arrow_type):
        return [arrow_type.wrap_array(piece) for piece in _restored(cells, arrow_type.storage_type)]
    if pa.types.is_run_end_encoded(arrow_type):
        most_rows = 2 ** (arrow_type.run_end_type.bit_width - 1) - 1
        return [
            pc.run_end_encode(piece[part], run_end_type=arrow_type.run_end_type)
            for piece in _restored(cells, arrow_type.value_type)
            for part in blocks(len(piece), most_rows)
        ]
    if pa.types.is_interval(arrow_type):
        return [cells.view(arrow_type)]
    if cells.get_total_buffer_size() > _MOST_BYTES_IN_CHUNK and len(cells) > 1:
        # A slice keeps its large offsets, so each half is copied.
        halves = cells[: len(cells) // 2], cells[len(cells) // 2 :]
        return [
            piece for half in halves for piece in _restored(pa.concat_arrays([half]), arrow_type)
        ]
    return [cells.cast(arrow_type)]
