"""One column of a table, whatever library holds it, and the NumPy kind of column."""

import datetime
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from .._utils import Array
from .interpolation import Blend, interpolate, stays_on_segment

Kind: TypeAlias = Literal["number", "time", "category"]

NUMPY_KINDS: dict[str, Kind] = {
    **dict.fromkeys("fiu", "number"),
    **dict.fromkeys("mM", "time"),
    **dict.fromkeys("bUST", "category"),
}
_EPOCH = datetime.datetime(1970, 1, 1)


class UnusableColumnError(ValueError, TypeError):
    """Says why a column cannot be used. Whoever knows the column's name adds it."""


class Column(ABC):
    """Cells in their own storage. Subclasses only move and convert them."""

    def __init__(self, storage: Any, kind: Kind) -> None:
        self.storage = storage
        self.kind = kind

    def __len__(self) -> int:
        return len(self.storage)

    def like(self, storage: Any) -> Self:
        return type(self)(storage, self.kind)

    def take(self, rows: Array) -> Self:
        return self.like(self.storage[rows])

    @abstractmethod
    def extended(self, others: Sequence[Self]) -> Self:
        """Return these cells followed by the others'."""

    @abstractmethod
    def codes(self) -> Array:
        """Number the distinct values from 0 in any order, with -1 for a missing cell."""

    @abstractmethod
    def _read(self) -> tuple[Array, Array]:
        """Return the values of the cells that are present, and a mask of the missing ones."""

    @abstractmethod
    def _wrap(self, values: Array) -> Any:
        """Put values like those of ``_read`` into this column's storage and dtype."""

    def to_native(self) -> Any:
        """The cells as the caller's library holds them."""
        return self.storage

    def to_numpy(self) -> Array:
        return self._read()[0]

    def levels(self) -> tuple[Array, list[Any]]:
        """Return the codes, and the value that each stands for."""
        codes = self.codes()
        examples = np.zeros(codes.max() + 2, np.intp)
        examples[codes] = np.arange(len(codes))
        values = self.take(examples[:-1]).to_numpy()
        return codes, list(values) if values.dtype.kind in "mM" else values.tolist()

    def with_repeats(self, rows: Array, counts: Array) -> Self:
        """Return these cells, then each of ``rows`` repeated."""
        return self.extended([self.take(np.repeat(rows, counts))])

    def floats(self) -> Array:
        """Return float64 values, with times in seconds and NaN for a missing cell."""
        values, missing = self._read()
        if not missing.any():
            return _to_floats(values)
        floats = np.full(len(self), np.nan)
        floats[~missing] = _to_floats(values)
        return floats

    def blended(self, blend: Blend) -> Self:
        """Interpolate new cells. If either parent's is missing, take the nearer parent's."""
        values, slots = self._cells
        if slots is None:
            cells = interpolate(values[blend.near], values[blend.far], blend.pull)
            return self.like(self._wrap(cells))
        near, far, nearer = slots[blend.near], slots[blend.far], self.take(blend.near)
        both = np.flatnonzero((near >= 0) & (far >= 0))
        if not len(both):
            return nearer
        cells = interpolate(values[near[both]], values[far[both]], blend.pull[both])
        picks = np.arange(len(near))
        picks[both] = len(near) + np.arange(len(both))
        return nearer.extended([self.like(self._wrap(cells))]).take(picks)

    @property
    def stays_on_segment(self) -> bool:
        return stays_on_segment(self._cells[0])

    @cached_property
    def _cells(self) -> tuple[Array, Array | None]:
        """The present values and, if some are missing, each row's place among them or -1."""
        values, missing = self._read()
        return values, np.where(missing, -1, np.cumsum(~missing) - 1) if missing.any() else None


def _to_floats(values: Array) -> Array:
    """Whole seconds convert exactly, so that a time's resolution does not decide ties."""
    if values.dtype.kind in "mM":
        whole = values.astype(f"{values.dtype.kind}8[s]")
        return whole.view(np.int64) + (values - whole) / np.timedelta64(1, "s")
    if values.dtype == object:
        return np.fromiter(map(_object_to_float, values), np.float64, len(values))
    return values.astype(np.float64, copy=False)


def _object_to_float(value: Any) -> float:
    if isinstance(value, datetime.datetime):
        value = value - (_EPOCH.replace(tzinfo=datetime.UTC) if value.tzinfo else _EPOCH)
    elif isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    if isinstance(value, datetime.timedelta):
        return value.days * 86400 + value.seconds + value.microseconds / 1e6
    return float(value)


class NumpyColumn(Column):
    """A one-dimensional array of any dtype but object."""

    def extended(self, others: Sequence[Self]) -> Self:
        pieces = [self.storage, *(other.storage for other in others)]
        return self.like(np.concatenate(pieces, dtype=self.storage.dtype))

    def with_repeats(self, rows: Array, counts: Array) -> Self:
        extended = np.empty(len(self) + counts.sum(), self.storage.dtype)
        extended[: len(self)] = self.storage
        start = len(self)
        for row, count in zip(rows, counts, strict=True):
            extended[start : start + count] = self.storage[row : row + 1]
            start += count
        return self.like(extended)

    def codes(self) -> Array:
        if self.storage.dtype == bool:
            return (self.storage != self.storage[0]).astype(np.intp)
        values, missing = self._read()
        codes = np.full(len(self), -1)
        codes[~missing] = np.unique(values, return_inverse=True)[1]
        return codes

    def _read(self) -> tuple[Array, Array]:
        cells = self.storage
        if not cells.dtype.isnative:
            # Times are interpolated as the integers that their bytes spell on this machine.
            cells = cells.astype(cells.dtype.newbyteorder())
        missing = cells != cells
        return cells[~missing] if missing.any() else cells, missing

    def _wrap(self, values: Array) -> Any:
        return values.astype(self.storage.dtype, copy=False)


class ObjectColumn(NumpyColumn):
    """Python objects, read by what they are."""

    def __init__(self, storage: Array, kind: Kind, holds: type = object) -> None:
        super().__init__(storage, kind)
        self.holds = holds

    @classmethod
    def infer(cls, cells: Array, categorical: bool) -> Self:
        types = set(map(type, cells))
        for cell_type in types:
            if cell_type.__hash__ is None or issubclass(cell_type, complex):
                raise UnusableColumnError(
                    f"holds {cell_type.__name__} values, but each cell of this argument must be a "
                    "string, a real number or a time. Drop or encode the column"
                )
        if categorical:
            return cls(cells, "category")
        if len(types) > 1 or not types <= {str, int, float}:
            types = set(map(type, cells[~_missing_objects(cells)]))
        families = {_family(cell_type) for cell_type in types}
        if families == {int, float} or not families:
            families = {float}
        if families <= {bool, object}:
            return cls(cells, "category")
        if len(families) > 1:
            names = " and ".join(sorted(cell_type.__name__ for cell_type in types))
            raise UnusableColumnError(
                f"mixes {names} values. Convert it to one type, with None for a missing cell, "
                "or list it in categorical_features"
            )
        family = families.pop()
        return cls(cells, "number" if family in (int, float, Decimal) else "time", family)

    def like(self, storage: Any) -> Self:
        return type(self)(storage, self.kind, self.holds)

    def codes(self) -> Array:
        cells = self.storage.tolist()
        levels = np.fromiter(dict.fromkeys(cells), object)
        present = ~_missing_objects(levels)
        numbering = dict(
            zip(levels, np.where(present, np.cumsum(present) - 1, -1).tolist(), strict=True)
        )
        return np.fromiter(map(numbering.__getitem__, cells), np.intp, len(cells))

    def _read(self) -> tuple[Array, Array]:
        missing = _missing_objects(self.storage)
        values = self.storage[~missing]
        if self.holds is float:
            return values.astype(np.float64), missing
        if self.holds is int:
            # NumPy would choose float64 for a mix of negative and very large integers.
            integers = list(map(int, values))
            fits = max(map(abs, integers), default=0) < 2**63
            return np.array(integers, np.int64 if fits else object), missing
        if self.holds in (np.datetime64, np.timedelta64) and len(values):
            return np.array(values.tolist()), missing
        return values, missing

    def _wrap(self, values: Array) -> Any:
        return np.fromiter(values, object) if values.dtype.kind in "mM" else values.astype(object)


def _family(cell_type: type) -> type:
    if issubclass(cell_type, bool | np.bool_):
        return bool
    times = (datetime.datetime, datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
    for family in (*times, Decimal):
        if issubclass(cell_type, family):
            return family
    if issubclass(cell_type, Real):
        return int if issubclass(cell_type, Integral) else float
    return object


def _missing_objects(cells: Array) -> Array:
    """None, and whatever does not equal itself: NaN, NaT and pandas' NA."""
    try:
        return (cells != cells) | (cells == None)  # noqa: E711
    except TypeError:
        # pandas' NA compares to NA, which has no truth value.
        return sys.modules["pandas"].isna(cells)


def numpy_column(cells: Array, categorical: bool = False) -> NumpyColumn:
    if cells.dtype == object:
        return ObjectColumn.infer(cells, categorical)
    if cells.dtype.kind == "c":
        raise UnusableColumnError("is complex. Complex data not supported: split it in two")
    if cells.dtype.kind not in NUMPY_KINDS:
        raise UnusableColumnError(f"has the dtype {cells.dtype}. Drop or encode it")
    return NumpyColumn(cells, "category" if categorical else NUMPY_KINDS[cells.dtype.kind])
