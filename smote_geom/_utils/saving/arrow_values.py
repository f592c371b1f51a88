"""Arrow's columns, types and schemas, through its stream format, which holds data and no code."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from ..types import Array


def parts(value: Any) -> tuple[Any, ...] | None:
    """A builder's name, then its arguments. None for a value that is not described here."""
    match value:
        case pa.ChunkedArray():
            return "column", value.chunks, value.type
        case pa.ExtensionArray():
            return "wrapped", value.type, value.storage
        case pa.DictionaryArray():
            return "coded", value.indices, value.dictionary, None, value.type.ordered
        case pa.Array():
            return "array", _to_stream(value)
        case pa.Schema():
            return "schema", list(value), value.metadata
        case pa.Field():
            return "field", value.name, value.type, value.nullable, value.metadata
        case pa.MonthDayNano():
            return "interval", tuple(value)
        case pa.ExtensionType(extension_name="arrow.py_extension_type"):
            # It describes itself by a pickle.
            return None
        case pa.ExtensionType():
            # A stream forgets a type written in Python, unless the reader has registered it.
            return "extension", type(value), value.storage_type, value.__arrow_ext_serialize__()
        case pa.DictionaryType():
            return "dictionary", value.index_type, value.value_type, value.ordered
        case pa.RunEndEncodedType():
            return "runs", value.run_end_type, value.value_type
        case pa.DataType():
            return "type", _to_stream(pa.nulls(0, value))
    return None


def _to_stream(cells: pa.Array) -> Array:
    batch, sink = pa.record_batch({"cells": cells}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _from_stream(stream: Array) -> pa.Array:
    return pa.ipc.open_stream(stream.tobytes()).read_next_batch()["cells"]


BUILDERS: dict[str, Callable[..., Any]] = {
    "column": pa.chunked_array,
    "wrapped": pa.ExtensionArray.from_storage,
    "coded": pa.DictionaryArray.from_arrays,
    "array": _from_stream,
    "schema": pa.schema,
    "field": pa.field,
    "interval": pa.MonthDayNano,
    "extension": lambda cls, storage, saved: cls.__arrow_ext_deserialize__(storage, saved),
    "dictionary": pa.dictionary,
    "runs": pa.run_end_encoded,
    "type": lambda stream: _from_stream(stream).type,
}
