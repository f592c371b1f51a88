"""pandas columns and frames.

pandas is optional: this module is imported only once a pandas object has been seen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from .._utils import Array, Container, Matrix
from .columns import NUMPY_KINDS, Column, numpy_column


@dataclass(eq=False)
class FrameBuilder:
    """Gives finished cells their frame's names and dtypes, by ``to_frame`` or ``from_matrix``."""

    build: Callable[[Any, list[Any], Any], Any]
    names: Any
    dtypes: list[Any]

    def __call__(self, cells: Any) -> Any:
        return self.build(self.names, self.dtypes, cells)


@dataclass(eq=False)
class SeriesBuilder:
    dtype: object
    name: object

    def __call__(self, cells: Container) -> Container:
        return to_series(self.dtype, self.name, cells)


class ExtensionColumn(Column):
    """A pandas extension array: nullable, categorical, string or with a time zone."""

    def take(self, rows: Array) -> Self:
        return self.like(self.storage.take(rows))

    def extended(self, others: Sequence[Self]) -> Self:
        arrays = [column.storage for column in (self, *others)]
        if self.has_fixed_levels and any(one.dtype != self.storage.dtype for one in arrays):
            return self.like(pd.api.types.union_categoricals(arrays))
        # A documented part of the extension array interface, despite its name.
        return self.like(type(self.storage)._concat_same_type(arrays))

    def _encode(self) -> Array:
        return self.storage.factorize()[0]

    def ranks(self) -> Array | None:
        if not getattr(self.storage, "ordered", False):
            return None
        return np.where(self.storage.codes < 0, np.nan, self.storage.codes.astype(np.float64))

    @property
    def is_integer(self) -> bool:
        return self.storage.dtype.kind in "iu"

    @property
    def has_fixed_levels(self) -> bool:
        return isinstance(self.storage, pd.Categorical)

    def renamed(self, is_renamed: Array, levels: Array) -> Self:
        if not self.has_fixed_levels:
            return super().renamed(is_renamed, levels)
        cells = np.array(self.storage, object)
        cells[is_renamed] = levels
        names = pd.Index(pd.unique(cells)).dropna().astype(self.storage.categories.dtype)
        return self.like(pd.Categorical(cells, names))

    def _read(self) -> tuple[Array, Array]:
        missing, dtype = np.asarray(self.storage.isna()), self.storage.dtype
        present = self.storage[~missing] if missing.any() else self.storage
        if isinstance(dtype, pd.DatetimeTZDtype):
            return np.asarray(present.tz_convert(None)), missing
        return np.asarray(present, getattr(dtype, "numpy_dtype", None)), missing

    def _wrap(self, values: Array) -> Any:
        dtype = self.storage.dtype
        if isinstance(dtype, pd.DatetimeTZDtype):
            return pd.array(values).tz_localize("UTC").tz_convert(dtype.tz)
        return pd.array(values, dtype=dtype)


def pandas_column(series: Any, categorical: bool = False) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return numpy_column(np.asarray(series), categorical)
    if isinstance(dtype, pd.ArrowDtype):
        from .arrow_columns import arrow_column

        return arrow_column(series.array.__arrow_array__(), categorical)
    kind = "category" if categorical else NUMPY_KINDS.get(dtype.kind, "category")
    return ExtensionColumn(series.array, kind)


def to_series(dtype: Any, name: Any, native: Any) -> Any:
    if isinstance(dtype, pd.ArrowDtype):
        from .arrow_columns import from_workable

        native = pd.arrays.ArrowExtensionArray(from_workable(dtype.pyarrow_dtype, native))
    return pd.Series(native, dtype=dtype, name=name, copy=False)


def to_frame(names: Any, dtypes: list[Any], natives: list[Any]) -> Any:
    columns = (
        native if _keeps_dtype(native, dtype) else to_series(dtype, None, native)
        for dtype, native in zip(dtypes, natives, strict=True)
    )
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = names
    return frame


def _keeps_dtype(native: Any, dtype: Any) -> bool:
    """Whether a frame takes these cells as they are. It would infer an object column anew."""
    if isinstance(native, pd.Categorical):
        return True
    return dtype != "O" and dtype == getattr(native, "dtype", None)


def as_matrix(frame: Any, dtypes: list[Any]) -> Matrix | None:
    """Return a frame of one numeric dtype as an array, or as a sparse matrix if it is one."""
    if len(set(dtypes)) != 1 or dtypes[0].kind not in "fiub":
        return None
    if isinstance(dtypes[0], np.dtype):
        return frame.to_numpy()
    if isinstance(dtypes[0], pd.SparseDtype) and dtypes[0].fill_value in (0,):
        return frame.sparse.to_coo()
    return None


def from_matrix(names: Any, dtypes: list[Any], matrix: Matrix) -> Any:
    if isinstance(matrix, np.ndarray):
        return pd.DataFrame(matrix, columns=names, copy=False)
    by_column = sparse.csc_matrix(matrix)
    columns = [pd.arrays.SparseArray.from_spmatrix(by_column[:, j]) for j in range(len(dtypes))]
    return to_frame(names, dtypes, columns)
