"""polars columns and frames. This module is imported only once a polars object has been seen."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from .._utils import Array
from .columns import Column, Kind, NumpyColumn, UnusableColumnError, numpy_column

# NumPy holds these as they are, and a call into it costs a tenth of one into polars.
_PLAIN_TYPES = frozenset(
    [pl.Boolean, pl.Float32, pl.Float64]
    + [getattr(pl, f"{name}{bits}") for name in ("Int", "UInt") for bits in (8, 16, 32, 64)]
)


class PolarsColumn(Column):
    def take(self, rows: Array) -> Self:
        return self.like(self.storage[rows.astype(np.uint32) if len(self) < 2**32 else rows])

    def extended(self, others: Sequence[Self]) -> Self:
        return self.like(pl.concat([column.storage for column in (self, *others)]))

    def _encode(self) -> Array:
        series = self.storage
        if series.dtype.is_float():
            return NumpyColumn(series.to_numpy(), self.kind).codes()
        if series.null_count() == len(series):
            return np.full(len(series), -1)
        ranks = (series.cast(pl.String) if self.has_fixed_levels else series).rank("dense")
        return (ranks.fill_null(0) if ranks.null_count() else ranks).to_numpy().astype(np.intp) - 1

    def ranks(self) -> Array | None:
        if self.storage.dtype != pl.Enum:
            return None
        return self.storage.to_physical().to_numpy().astype(np.float64)

    @property
    def is_integer(self) -> bool:
        return self.storage.dtype.is_integer()

    @property
    def has_fixed_levels(self) -> bool:
        return self.storage.dtype in (pl.Categorical, pl.Enum)

    def renamed(self, is_renamed: Array, levels: Array) -> Self:
        if not self.has_fixed_levels:
            return super().renamed(is_renamed, levels)
        # An Enum has no room for other levels.
        plain = self.like(self.storage.cast(pl.String))
        return self.like(plain.renamed(is_renamed, levels).storage.cast(pl.Categorical))

    def _read(self) -> tuple[Array, Array]:
        series = self.storage
        if series.dtype.is_float():
            return NumpyColumn(series.to_numpy(), self.kind)._read()
        if series.null_count() == len(series):
            return np.empty(0), np.ones(len(series), bool)
        missing = np.zeros(len(series), bool)
        if series.null_count():
            series, missing = series.drop_nulls(), series.is_null().to_numpy()
        if series.dtype.is_numeric() and series.dtype not in _PLAIN_TYPES:
            return np.array(series.to_list(), object), missing
        return series.to_numpy(), missing

    def _wrap(self, values: Array) -> Any:
        name, dtype = self.storage.name, self.storage.dtype
        if values.dtype == object:
            return pl.Series(name, values.tolist(), dtype)
        return pl.Series(name, values).cast(dtype)


def polars_column(series: Any, categorical: bool = False) -> Column:
    dtype = series.dtype
    if dtype.is_nested() or dtype == pl.Object:
        raise UnusableColumnError(f"has the dtype {dtype}. Drop or flatten it")
    if dtype in _PLAIN_TYPES and not series.null_count():
        return numpy_column(series.to_numpy(), categorical)
    kind: Kind = "category"
    if not categorical and dtype.is_numeric():
        kind = "number"
    elif not categorical and dtype in (pl.Date, pl.Datetime, pl.Duration):
        kind = "time"
    return PolarsColumn(series, kind)


def to_series(name: str, cells: Any) -> Any:
    return pl.Series(name, cells) if isinstance(cells, np.ndarray) else cells


def to_frame(names: list[str], columns: list[Any]) -> Any:
    # Given a list of columns, polars would invent a name for one that is named "".
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
