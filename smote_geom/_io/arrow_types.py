"""Recast Arrow columns that Arrow cannot take from or rank, and cast the results back.

pyarrow is optional: this module is imported only once an Arrow object has been seen.
"""

import pyarrow as pa
import pyarrow.compute as pc

from .._utils import blocks
from .columns import UnusableColumnError

# Plain text has 32-bit offsets, which overflow when taking rows joins the chunks.
_WITH_WIDE_OFFSETS = {
    "string": pa.large_string(),
    "string_view": pa.large_string(),
    "binary": pa.large_binary(),
    "binary_view": pa.large_binary(),
}
_MOST_BYTES_IN_CHUNK = 2**31 - 2
_INTERVAL_BYTES = pa.binary(16)


def is_opaque(arrow_type: pa.DataType) -> bool:
    """An extension type may store numbers, but nothing says that they can be interpolated."""
    return isinstance(arrow_type, pa.BaseExtensionType)


def to_workable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same cells, in a type that Arrow's kernels accept."""
    return pa.chunked_array([_workable(chunk) for chunk in _chunks(column)])


def without_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(
        [_workable(chunk.dictionary).take(chunk.indices) for chunk in _chunks(column)]
    )


def with_dictionary(arrow_type: pa.DictionaryType, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Encode in chunks so short that the type's indices can count their values."""
    cells = column.combine_chunks().cast(arrow_type.value_type)
    parts = blocks(len(cells), 2 ** (arrow_type.index_type.bit_width - 1) - 1)
    chunks = [cells[part].dictionary_encode().cast(arrow_type) for part in parts]
    return pa.chunked_array(chunks, arrow_type)


def from_workable(arrow_type: pa.DataType, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo ``to_workable``, in more chunks where one of ``arrow_type`` would overflow."""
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


def to_bytes(column: pa.ChunkedArray) -> bytes:
    """The column in Arrow's own format, which holds data and no code."""
    table, sink = pa.table({"cells": column}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue().to_pybytes()


def from_bytes(saved: bytes) -> pa.ChunkedArray:
    return pa.ipc.open_stream(saved).read_all()["cells"]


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
    return cells.cast(_WITH_WIDE_OFFSETS.get(str(arrow_type), arrow_type))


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
