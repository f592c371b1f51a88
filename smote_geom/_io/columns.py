"""One column of a table, whatever library holds it, and the NumPy kind of column."""

import datetime
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Literal, Self, TypeAlias

import numpy as np

from .._utils import Array, Container, SavedSafely, cached_property
from .values import has_hard_limits, moved_values, to_floats

Kind: TypeAlias = Literal["number", "time", "category"]

NUMPY_KINDS: dict[str, Kind] = {
    **dict.fromkeys("fiu", "number"),
    **dict.fromkeys("mM", "time"),
    **dict.fromkeys("bUST", "category"),
}


# Numbers in fewer distinct cells of text are codes.
FEWEST_AMOUNTS = 20


class UnusableColumnError(ValueError, TypeError):
    """Says why a column cannot be used. Whoever knows the column's name adds it."""


class Column(SavedSafely, ABC):
    """Cells in their own storage. Subclasses only move and convert them."""

    def __init__(self, storage: Container, kind: Kind) -> None:
        self.storage = storage
        self.kind = kind

    def __len__(self) -> int:
        return len(self.storage)

    def _state(self) -> dict[str, object]:
        """Leave out the cached properties, which are working copies of the cells."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def like(self, storage: Container) -> Self:
        return type(self)(storage, self.kind)

    def holding(self, values: Array) -> Self:
        """A column of this storage and dtype, from values like those of ``present``."""
        return self.like(self._wrap(values))

    def take(self, rows: Array) -> Self:
        return self.like(self.storage[rows])

    @abstractmethod
    def extended(self, others: Sequence[Self]) -> Self:
        """Return these cells followed by the others'."""

    def codes(self) -> Array:
        """Number the distinct values from 0 in any order, with -1 for a missing cell."""
        return self._codes

    @cached_property
    def _codes(self) -> Array:
        return self._encode()

    @abstractmethod
    def _encode(self) -> Array: ...

    @abstractmethod
    def _read(self) -> tuple[Array, Array]:
        """Return the values of the cells that are present, and a mask of the missing ones."""

    @abstractmethod
    def _wrap(self, values: Array) -> Container:
        """Put values like those of ``_read`` into this column's storage and dtype."""

    def to_native(self) -> Container:
        """The cells as the caller's library holds them."""
        return self.storage

    def to_numpy(self) -> Array:
        return self._read()[0]

    def levels(self) -> tuple[Array, list[object]]:
        """Return the codes, and the value that each stands for."""
        return self._levels

    @cached_property
    def _levels(self) -> tuple[Array, list[object]]:
        codes = self.codes()
        examples = np.zeros(codes.max(initial=-1) + 2, np.intp)
        examples[codes] = np.arange(len(codes))
        values = self.take(examples[:-1]).to_numpy()
        return codes, list(values) if values.dtype.kind in "mM" else values.tolist()

    def count_levels(self) -> Counter[object]:
        """How often each level occurs, with None for a missing cell."""
        codes, levels = self.levels()
        counts = np.bincount(codes + 1).tolist()
        return +Counter(dict(zip([None, *levels], counts, strict=True)))

    def with_repeats(self, rows: Array, counts: Array) -> Self:
        """Return these cells, then each of ``rows`` repeated."""
        return self.extended([self.take(np.repeat(rows, counts))])

    def take_with(self, rows: Array, other: Self) -> Self:
        """Take from both columns: ``rows`` of 0 and up are this one's, and -1 down the other's."""
        is_own = rows >= 0
        # The chosen cells of this column are appended to the other, and picked from there.
        own_places = len(other) + np.cumsum(is_own) - 1
        picks = np.where(is_own, own_places, -1 - rows)
        return other.extended([self.take(rows[is_own])]).take(picks)

    def replaced(self, is_replaced: Array, cells: Self) -> Self:
        """A copy with ``cells`` in the marked rows, in order."""
        rows = np.where(is_replaced, -np.cumsum(is_replaced, dtype=np.intp), np.arange(len(self)))
        return self.take_with(rows, cells)

    def ranks(self) -> Array | None:
        """If the dtype orders its levels, each cell's place among them, with NaN if missing."""
        return None

    @property
    @abstractmethod
    def is_integer(self) -> bool: ...

    def floats(self) -> Array:
        """Return float64 values, with times in seconds and NaN for a missing cell.

        A category gives its ranks, or else those of its levels that are numbers or booleans.
        """
        return self._floats

    @cached_property
    def _floats(self) -> Array:
        if self.kind == "category":
            if (ranks := self.ranks()) is not None:
                return ranks
            codes, levels = self.levels()
            numbers = [level if isinstance(level, Real) else np.nan for level in levels]
            return np.array([*numbers, np.nan], np.float64)[codes]
        values, slots = self.present
        return to_floats(values) if slots is None else np.append(to_floats(values), np.nan)[slots]

    def moved(self, offsets: Array) -> Self:
        """Add an offset, in the units of ``floats``, to each cell. Missing cells stay missing."""
        is_moved = (offsets != 0) & ~np.isnan(offsets + self.floats())
        if not is_moved.any():
            return self
        values, slots = self.present
        chosen = values[is_moved if slots is None else slots[is_moved]]
        return self.replaced(is_moved, self.holding(moved_values(chosen, offsets[is_moved])))

    def renamed(self, is_renamed: Array, levels: Array) -> Self:
        """Put new levels into the marked rows of a category. Its dtype keeps no level that left."""
        return self.replaced(is_renamed, self.holding(levels))

    @property
    def has_fixed_levels(self) -> bool:
        """Whether the dtype lists the levels, as a categorical does."""
        return False

    @property
    def has_hard_limits(self) -> bool:
        return self.kind != "category" and has_hard_limits(self.present[0])

    @cached_property
    def present(self) -> tuple[Array, Array | None]:
        """The present values and, if some are missing, each row's place among them or -1."""
        values, missing = self._read()
        return values, np.where(missing, -1, np.cumsum(~missing) - 1) if missing.any() else None


class NumpyColumn(Column):
    """A one-dimensional array of any dtype but object."""

    def extended(self, others: Sequence[Self]) -> Self:
        pieces = [self.storage, *(other.storage for other in others)]
        return self.like(np.concatenate(pieces, dtype=common_dtype(pieces)))

    def with_repeats(self, rows: Array, counts: Array) -> Self:
        extended = np.empty(len(self) + counts.sum(), self.storage.dtype)
        extended[: len(self)] = self.storage
        start = len(self)
        for row, count in zip(rows, counts, strict=True):
            extended[start : start + count] = self.storage[row : row + 1]
            start += count
        return self.like(extended)

    def replaced(self, is_replaced: Array, cells: Self) -> Self:
        storage = self.storage.astype(common_dtype([self.storage, cells.storage]))
        storage[is_replaced] = cells.storage
        return self.like(storage)

    def _encode(self) -> Array:
        if self.storage.dtype == bool:
            return (self.storage != self.storage[0]).astype(np.intp)
        values, missing = self._read()
        codes = np.full(len(self), -1)
        codes[~missing] = np.searchsorted(np.unique(values), values)
        return codes

    def _read(self) -> tuple[Array, Array]:
        cells = self.storage
        if not cells.dtype.isnative:
            # Times are interpolated as the integers that their bytes spell on this machine.
            cells = cells.astype(cells.dtype.newbyteorder())
        # Text of no fixed width may mark its missing cells by any object.
        is_marked = hasattr(cells.dtype, "na_object")
        missing = _missing_objects(cells.astype(object)) if is_marked else cells != cells
        return cells[~missing] if missing.any() else cells, missing

    def _wrap(self, values: Array) -> Container:
        dtype = self.storage.dtype
        # Text of a fixed width gets a wider dtype where it needs one.
        return values.astype(dtype.kind if dtype.kind in "US" else dtype, copy=False)

    @property
    def is_integer(self) -> bool:
        return self.storage.dtype.kind in "iu"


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
        # After one stray cell, read_csv leaves numbers in some stretches and text in others.
        is_spelled = str in types and families <= {int, float, object}
        if families <= {bool, object} or (is_spelled and len(set(cells)) >= FEWEST_AMOUNTS):
            return cls(cells, "category")
        if len(families) > 1:
            names = " and ".join(sorted(cell_type.__name__ for cell_type in types))
            raise UnusableColumnError(
                f"mixes {names} values. Convert it to one type, with None for a missing cell, "
                "or list it in categorical_features"
            )
        family = families.pop()
        return cls(cells, "number" if family in (int, float, Decimal) else "time", family)

    def like(self, storage: Container) -> Self:
        return type(self)(storage, self.kind, self.holds)

    @property
    def is_integer(self) -> bool:
        return self.holds is int

    def _encode(self) -> Array:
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

    def _wrap(self, values: Array) -> Container:
        return np.fromiter(values, object) if values.dtype.kind in "mM" else values.astype(object)


def common_dtype(arrays: Sequence[Array]) -> np.dtype[np.generic]:
    """The first dtype as it is, byte order included, unless a later one holds longer text."""
    return max((array.dtype for array in arrays), key=lambda dtype: dtype.itemsize)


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
