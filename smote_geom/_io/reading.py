"""Read the caller's container into a table, and remember how to give the same kind back."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._utils import Array, Container, Matrix, canonical_csr
from .columns import Column, UnusableColumnError, common_dtype, numpy_column
from .spelled_columns import read_spellings, with_spellings
from .spellings import Spelling
from .table import ColumnTable, DeclaredTypes, DenseTable, Schema, SparseTable, Table

Restore: TypeAlias = Callable[[Container], Container]
TypeChoice: TypeAlias = str | Mapping[object, str]
ColumnSelection: TypeAlias = str | Iterable[object] | Callable[[Container], Iterable[object]] | None

_DECLARABLE = ("continuous", "whole", "levels", "category", "identifier", "number", "time")


def read_table(
    X: Container,
    categorical_features: ColumnSelection = "auto",
    argument: str = "X",
    column_types: object = None,
    spellings: Mapping[int, Spelling] | None = None,
) -> Table:
    """Wrap X without copying or converting its cells, and note the types that were declared.

    Dates and amounts held as text are read by ``spellings``, or if that is None by their own.
    """
    table = _read_cells(X, categorical_features, argument, column_types)
    return read_spellings(table) if spellings is None else with_spellings(table, spellings)


def _read_cells(
    X: Container, categorical_features: ColumnSelection, argument: str, column_types: object
) -> Table:
    refuse_dask(X)
    if wrap := _narwhals_wrapper(X):
        listed = categorical_features(X) if callable(categorical_features) else categorical_features
        table = _read_cells(X.to_native(), listed, argument, column_types)
        table.schema = replace(table.schema, restore=partial(_chained, table.schema.restore, wrap))
        return table
    reader = _Reader(X, categorical_features, argument, column_types)
    if _is_instance(X, "pandas", "DataFrame"):
        from . import pandas_columns

        reader.check_shape(X.shape)
        names, dtypes = X.columns.tolist(), X.dtypes.tolist()
        matrix = pandas_columns.as_matrix(X, dtypes)
        if matrix is not None:
            restore = pandas_columns.FrameBuilder(pandas_columns.from_matrix, X.columns, dtypes)
            return reader.matrix(matrix, names, restore)
        restore = pandas_columns.FrameBuilder(pandas_columns.to_frame, X.columns, dtypes)
        cells = [series for _, series in X.items()]
        return reader.columns(cells, names, pandas_columns.pandas_column, restore)
    if sparse.issparse(X):
        reader.check_shape(X.shape)
        return reader.matrix(X, range(X.shape[1]), type(X))
    if _is_instance(X, "polars", "DataFrame"):
        from . import polars_columns

        reader.check_shape(X.shape)
        join = partial(polars_columns.to_frame, X.columns)
        return reader.columns(X.get_columns(), X.columns, polars_columns.polars_column, join)
    if _is_instance(X, "pyarrow", "Table", "RecordBatch"):
        from . import arrow_columns

        reader.check_shape(X.shape)
        cells = sys.modules["pyarrow"].table(X).columns
        join = partial(arrow_columns.to_frame, type(X), X.schema)
        return reader.columns(cells, X.schema.names, arrow_columns.arrow_column, join)
    if not isinstance(X, np.ndarray) and isinstance(
        nw.from_native(X, pass_through=True), nw.LazyFrame
    ):
        raise TypeError(f"{type(X).__name__} is lazy. Collect it into memory first.")

    is_list = isinstance(X, list | tuple)
    array = _float_rows(X) if is_list else None
    if array is None:
        array = _as_array(X, argument)
    if array.size and (array.ndim != 2 or array.dtype.names):
        raise ValueError(
            f"Expected a 2D table for {argument}, with rows of equal length, got shape "
            f"{array.shape}. {_how_to_make_a_table(array, argument)}"
        )
    reader.check_shape(array.shape)
    if array.dtype.kind in "fiub":
        return reader.matrix(array, range(array.shape[1]), partial(_like_input, is_list))
    return reader.columns(
        list(array.T), range(array.shape[1]), numpy_column, partial(_join_columns, is_list)
    )


def read_column(y: Container) -> tuple[Column, Restore] | None:
    """Read one-dimensional labels as a category, or return None if y has more dimensions."""
    refuse_dask(y)
    if len(getattr(y, "shape", ())) > 1:
        return None
    if (wrap := _narwhals_wrapper(y)) and (flat := read_column(y.to_native())):
        return flat[0], partial(_chained, flat[1], wrap)
    if _is_instance(y, "pandas", "Series", "Index", "Categorical") or hasattr(y, "factorize"):
        from . import pandas_columns

        series = sys.modules["pandas"].Series(y, dtype=y.dtype, copy=False)
        restore: Restore = pandas_columns.SeriesBuilder(y.dtype, series.name)
        return pandas_columns.pandas_column(series, categorical=True), restore
    if _is_instance(y, "pyarrow", "Array", "ChunkedArray"):
        from .arrow_columns import arrow_column, from_workable, one_chunk

        restore = partial(from_workable, y.type)
        if _is_instance(y, "pyarrow", "Array"):
            y = sys.modules["pyarrow"].chunked_array([y])
            restore = partial(_chained, restore, partial(one_chunk, described="y"))
        return arrow_column(y, categorical=True), restore
    if _is_instance(y, "polars", "Series"):
        from .polars_columns import polars_column, to_series

        return polars_column(y, categorical=True), partial(to_series, y.name)
    array = _as_array(y, "y")
    if array.ndim > 1:
        return None
    if array.ndim == 0:
        raise ValueError(f"y should be a 1d array of labels, one for each row. Got {y!r}.")
    return numpy_column(array, True), partial(_like_input, isinstance(y, list | tuple))


def refuse_dask(data: Container) -> None:
    if hasattr(type(data), "__dask_graph__"):
        raise TypeError(
            "Got a Dask collection, which this would load whole. Use "
            "smote_geom.dask.fit_resample(sampler, X, y), or call .compute() first."
        )


def _is_instance(data: Container, module: str, *classes: str) -> bool:
    """An object cannot come from a library that was never imported."""
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, c) for c in classes))


def _float_rows(rows: Container) -> Array | None:
    """Convert equally long lists of floats directly, which is much faster than as objects."""
    if set(map(type, rows)) != {list} or len(set(map(len, rows))) != 1:
        return None
    if set(map(type, chain.from_iterable(rows))) != {float}:
        return None
    return np.fromiter(chain.from_iterable(rows), np.float64).reshape(len(rows), -1)


def _as_array(data: Container, argument: str) -> Array:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise TypeError(
            f"{argument} is a masked array, whose mask would be lost. "
            f"Pass {argument}.astype(float).filled(np.nan) instead."
        )
    # As objects, the integers, floats and text of a list each stay what they are.
    return np.asarray(data, object if isinstance(data, list | tuple) else None)


def _how_to_make_a_table(array: Array, name: str) -> str:
    first = array.flat[0]
    if array.dtype.names:
        return f"It is a structured array. Use a data frame: pandas.DataFrame({name}.ravel())."
    if array.ndim > 2:
        return f"Flatten each sample into a row: numpy.reshape({name}, (len({name}), -1))."
    if isinstance(first, Mapping):
        return f"Use a data frame: pandas.DataFrame({name})."
    if array.ndim == 0:
        return "Pass an array, a list of rows, a sparse matrix or a data frame."
    if isinstance(first, str | bytes):
        return (
            "Raw texts have nothing to interpolate. Vectorize them first: "
            f"sklearn.feature_extraction.text.TfidfVectorizer().fit_transform({name})."
        )
    if isinstance(first, list | tuple | np.ndarray):
        return f"Pad or cut the rows to one length, then stack them: numpy.stack(list({name}))."
    return f"Reshape your data if it has a single column: numpy.asarray({name}).reshape(-1, 1)."


def _narwhals_wrapper(data: Container) -> Restore | None:
    """If data is itself a narwhals object, the ``from_native`` of its version of narwhals."""
    module = type(data).__module__
    if not module.startswith("narwhals."):
        return None
    namespace = sys.modules[module if module.startswith("narwhals.stable.") else "narwhals"]
    return partial(namespace.from_native, allow_series=True)


def _chained(first: Restore, second: Restore, cells: Container) -> Container:
    return second(first(cells))


def _like_input(is_list: bool, array: Array) -> Container:
    return array.tolist() if is_list else array


def _join_columns(is_list: bool, columns: list[Array]) -> Container:
    return _like_input(is_list, np.stack(columns, axis=1, dtype=common_dtype(columns)))


class _Reader:
    def __init__(
        self,
        X: Container,
        categorical_features: ColumnSelection,
        argument: str,
        column_types: object,
    ) -> None:
        self._X, self._categorical_features, self._argument = X, categorical_features, argument
        self._column_types = column_types

    def check_shape(self, shape: tuple[int, ...]) -> None:
        name = self._argument
        if shape[:1] == (0,):
            raise ValueError(f"{name} is empty: found 0 sample(s) (shape={shape}).")
        if len(shape) != 2:
            raise ValueError(
                f"Expected a 2D table for {name}, with rows of equal length, got shape {shape}. "
                "Reshape your data, with reshape(-1, 1) if it has a single column."
            )
        if shape[1] == 0:
            raise ValueError(
                f"{name} has no columns: found 0 feature(s) (shape={shape}) "
                "while a minimum of 1 is required."
            )

    def matrix(self, matrix: Matrix, names: Sequence[object], restore: Restore) -> Table:
        if matrix.dtype.kind not in "fiub":
            raise ValueError(f"Complex data not supported: {self._argument} is {matrix.dtype}.")
        declared = self._declared(names)
        is_category = declared.mask("category", len(names)) | (matrix.dtype == bool)
        kinds = np.where(is_category, "category", "number")
        is_integer = ~is_category & (matrix.dtype.kind in "iu")
        storage: Literal["dense", "sparse"] = (
            "dense" if isinstance(matrix, np.ndarray) else "sparse"
        )
        schema = Schema(names, kinds, is_integer, declared, storage, restore, self._argument)
        if storage == "dense":
            return DenseTable(matrix, schema)
        return SparseTable(canonical_csr(matrix), schema)

    def columns(
        self,
        cells: list[Container],
        names: Sequence[object],
        read: Callable[[Container, bool], Column],
        restore: Restore,
    ) -> Table:
        columns, declared = [], self._declared(names)
        is_listed = declared.mask("category", len(names))
        for name, native, listed in zip(names, cells, is_listed, strict=True):
            try:
                columns.append(read(native, listed))
            except UnusableColumnError as reason:
                raise UnusableColumnError(
                    f"Column {name!r} of {self._argument} {reason}."
                ) from None
        kinds = np.array([column.kind for column in columns])
        is_integer = np.array([column.kind == "number" and column.is_integer for column in columns])
        schema = Schema(names, kinds, is_integer, declared, "columns", restore, self._argument)
        return ColumnTable(columns, schema)

    def _declared(self, names: Sequence[object]) -> DeclaredTypes:
        given = self._column_types if isinstance(self._column_types, Mapping) else {}
        types = dict.fromkeys(self._categorical_positions(names), "category")
        listed = set(types)
        for entry, type_name in given.items():
            for position in positions_of(entry, names, "column_types"):
                if position in listed and type_name not in ("category", "identifier"):
                    raise ValueError(
                        f"Column {names[position]!r} is a category by categorical_features, so "
                        f"column_types cannot make it {type_name!r}. Leave it out of one of them."
                    )
                if type_name not in _DECLARABLE and "%" not in str(type_name):
                    raise ValueError(
                        f"column_types gives {entry!r} the type {type_name!r}. Choose from "
                        f"{_DECLARABLE}, or give a date format such as '%d/%m/%Y'."
                    )
                types[position] = type_name
        return DeclaredTypes(types, infers_others=self._column_types != "dtypes")

    def _categorical_positions(self, names: Sequence[object]) -> list[int]:
        chosen = self._categorical_features
        if chosen is None or isinstance(chosen, str):
            return []
        chosen = list(chosen(self._X) if callable(chosen) else chosen)
        if chosen and all(isinstance(entry, bool | np.bool_) for entry in chosen):
            if len(chosen) != len(names):
                raise ValueError(
                    f"categorical_features is a mask of length {len(chosen)}, "
                    f"but {self._argument} has {len(names)} columns."
                )
            return [at for at, is_chosen in enumerate(chosen) if is_chosen]
        if len(set(chosen)) < len(chosen) and set(chosen) <= {0, 1}:
            raise ValueError(
                "categorical_features repeats the positions 0 and 1. If it is meant as a mask, "
                "pass True and False."
            )
        return [at for entry in chosen for at in positions_of(entry, names, "categorical_features")]


def positions_of(entry: object, names: Sequence[object], parameter: str) -> list[int]:
    """Find the columns that a name or a position stands for."""
    # A matrix has no names, and may have very many columns.
    named = (
        [] if isinstance(names, range) else [at for at, name in enumerate(names) if name == entry]
    )
    if isinstance(entry, Integral) and -len(names) <= int(entry) < len(names):
        position = int(entry) % len(names)
        if named and named != [position]:
            raise ValueError(
                f"{parameter} has {entry}, which is the name of one column and the "
                "position of another. Rename the columns, or for categorical_features pass a mask."
            )
        return [position]
    if not named:
        raise ValueError(
            f"{parameter} has {entry!r}, which is neither a name nor a position among "
            f"the {len(names)} columns {list(names[:10])}{'...' * (len(names) > 10)}."
        )
    return named
