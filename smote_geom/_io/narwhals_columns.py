"""Polars and Arrow columns and frames. The only module that imports narwhals."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from .._utils import Array
from .columns import Column, Kind, NumpyColumn, UnusableColumnError


class NarwhalsColumn(Column):
    """A narwhals Series over a polars Series or a pyarrow ChunkedArray."""

    def __getstate__(self) -> tuple[Any, Kind]:
        """skops can save neither a narwhals Series nor an Arrow array."""
        if not self.storage.implementation.is_pyarrow():
            return self.to_native(), self.kind
        from .arrow_types import to_bytes

        return to_bytes(self.to_native()), self.kind

    def __setstate__(self, state: tuple[Any, Kind]) -> None:
        native, self.kind = state
        if isinstance(native, bytes):
            from .arrow_types import from_bytes

            native = from_bytes(native)
        self.storage = nw.from_native(native, series_only=True)

    def to_native(self) -> Any:
        return self.storage.to_native()

    def extended(self, others: Sequence[Self]) -> Self:
        if not others:
            return self
        frames = [column.storage.to_frame() for column in (self, *others)]
        return self.like(nw.concat(frames).get_column(self.storage.name))

    def _encode(self) -> Array:
        series = self.storage
        if series.dtype == nw.Categorical and series.implementation.is_pyarrow():
            from .arrow_types import without_dictionary

            series = nw.from_native(without_dictionary(self.to_native()), series_only=True)
        elif series.dtype in (nw.Categorical, nw.Enum):
            series = series.cast(nw.String)
        if series.dtype.is_float():
            return NumpyColumn(series.to_numpy(), self.kind).codes()
        if series.null_count() == len(series):
            return np.full(len(series), -1)
        return series.rank("dense").fill_null(0).to_numpy().astype(np.intp) - 1

    def ranks(self) -> Array | None:
        series = self.storage
        if series.implementation.is_pyarrow():
            if not getattr(self.to_native().type, "ordered", False):
                return None
            indices = self.to_native().unify_dictionaries().combine_chunks().indices
            return indices.cast("float64").to_numpy(zero_copy_only=False)
        if series.dtype != nw.Enum:
            return None
        return self.to_native().to_physical().to_numpy().astype(np.float64)

    @property
    def is_integer(self) -> bool:
        return self.storage.dtype.is_integer()

    @property
    def has_fixed_levels(self) -> bool:
        return self.storage.dtype in (nw.Categorical, nw.Enum)

    def renamed(self, is_renamed: Array, levels: Array) -> Self:
        if not self.has_fixed_levels:
            return super().renamed(is_renamed, levels)
        if self.storage.implementation.is_pyarrow():
            from .arrow_types import with_dictionary, without_dictionary

            plain = narwhals_column(without_dictionary(self.to_native()), categorical=True)
            cells = plain.renamed(is_renamed, levels).to_native()
            encoded = with_dictionary(self.to_native().type, cells)
            return self.like(nw.from_native(encoded, series_only=True))
        # An Enum has no room for other levels.
        plain = self.like(self.storage.cast(nw.String))
        return self.like(plain.renamed(is_renamed, levels).storage.cast(nw.Categorical))

    def _read(self) -> tuple[Array, Array]:
        series = self.storage
        if series.dtype.is_float():
            values = series.to_numpy()
            missing = np.isnan(values)
            return values[~missing] if missing.any() else values, missing
        if series.null_count() == len(series):
            return np.empty(0), np.ones(len(series), bool)
        present = series.drop_nulls()
        if series.dtype in (nw.Decimal, nw.Int128, nw.UInt128):
            values = np.array(present.to_list(), object)
        elif series.dtype == nw.Date:
            values = present.to_numpy().astype("datetime64[D]")
        else:
            values = present.to_numpy()
        return values, series.is_null().to_numpy()

    def _wrap(self, values: Array) -> Any:
        # Narwhals' dtypes are coarser than the libraries' own, so cast natively.
        library, model = self.storage.implementation.to_native_namespace(), self.to_native()
        if self.storage.implementation.is_pyarrow():
            native = library.chunked_array([library.array(values).cast(model.type)])
        elif values.dtype == object:
            native = library.Series(model.name, values.tolist(), model.dtype)
        else:
            native = library.Series(model.name, values).cast(model.dtype)
        return nw.from_native(native, series_only=True)


def wrapper_of(data: Any) -> Callable[[Any], Any] | None:
    """If data is itself a narwhals object, the ``from_native`` of its version of narwhals."""
    module = type(data).__module__
    if not module.startswith("narwhals."):
        return None
    namespace = sys.modules[module if module.startswith("narwhals.stable.") else "narwhals"]
    return partial(namespace.from_native, allow_series=True)


def is_series(data: Any) -> bool:
    return isinstance(nw.from_native(data, allow_series=True, pass_through=True), nw.Series)


def is_frame(data: Any) -> bool:
    if _is_arrow_frame(data):
        return True
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{type(data).__name__} is lazy. Collect it into memory first.")
    return isinstance(frame, nw.DataFrame)


def narwhals_column(native: Any, categorical: bool = False) -> NarwhalsColumn:
    if nw.dependencies.is_pyarrow_chunked_array(native):
        from .arrow_types import is_opaque, to_workable

        categorical = categorical or is_opaque(native.type)
        native = to_workable(native)
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype.is_nested() or dtype == nw.Object:
        raise UnusableColumnError(f"has the dtype {dtype}. Drop or flatten it")
    kind: Kind = "category"
    if not categorical and dtype.is_numeric():
        kind = "number"
    elif not categorical and dtype in (nw.Date, nw.Datetime, nw.Duration):
        kind = "time"
    return NarwhalsColumn(series, kind)


def split_frame(native: Any) -> tuple[list[str], list[Any], Callable[[list[Any]], Any]]:
    """Return a frame's names, its columns, and a function that joins such columns again."""
    if _is_arrow_frame(native):
        # Arrow allows repeated names and has field metadata; narwhals keeps neither.
        columns = nw.dependencies.get_pyarrow().table(native).columns
        return native.schema.names, columns, partial(_arrow_frame, type(native), native.schema)
    frame = nw.from_native(native, eager_only=True)
    columns = [series.to_native() for series in frame.iter_columns()]
    return frame.columns, columns, partial(_named_frame, type(native), frame.columns)


def _named_frame(frame_type: Any, names: list[str], columns: list[Any]) -> Any:
    # Given a list of columns, polars would invent a name for one that is named "".
    return frame_type(dict(zip(names, columns, strict=True)))


def _is_arrow_frame(data: Any) -> bool:
    arrow = nw.dependencies.get_pyarrow()
    return arrow is not None and isinstance(data, arrow.Table | arrow.RecordBatch)


def _arrow_frame(frame_type: Any, schema: Any, columns: list[Any]) -> Any:
    from .arrow_types import from_workable, one_chunk

    columns = list(map(from_workable, schema.types, columns))
    if frame_type is nw.dependencies.get_pyarrow().RecordBatch:
        columns = list(map(one_chunk, columns, (f"Column {name!r}" for name in schema.names)))
    return frame_type.from_arrays(columns, schema=schema)
