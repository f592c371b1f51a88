"""A table as columns with their own dtypes, or as one dense or sparse matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from scipy import sparse

from .._utils import (
    LARGEST_VALUE,
    Array,
    Container,
    Matrix,
    SavedCompactly,
    SavedSafely,
    Workers,
    blocks,
    cached_property,
    is_safe_to_square,
    row_size,
    take_rows,
)
from .columns import Column, NumpyColumn
from .spellings import Spelling

_CHECKED_CELLS = 2**19


@dataclass(frozen=True)
class DeclaredTypes:
    """What ``column_types`` and ``categorical_features`` say together."""

    by_position: dict[int, str]
    infers_others: bool

    def mask(self, type_name: str, n_columns: int) -> Array:
        mask = np.zeros(n_columns, bool)
        mask[[at for at, name in self.by_position.items() if name == type_name]] = True
        return mask


@dataclass(frozen=True)
class Schema(SavedCompactly):
    """How a table is stored, and how to put finished rows into the caller's container.

    Attributes
    ----------
    names : sequence
    kinds : ndarray of shape (n_columns,)
        "number", "time" or "category", by dtype and ``declared`` alone.
    is_integer : ndarray of shape (n_columns,)
        Which numbers have an integer dtype.
    declared : DeclaredTypes
    storage : {"dense", "sparse", "columns"}
    restore : callable
    argument : str
        The table's name in messages.
    spellings : dict
        By position, for the columns that hold dates or amounts as text or digits.
    """

    names: Sequence[object]
    kinds: Array
    is_integer: Array
    declared: DeclaredTypes
    storage: Literal["dense", "sparse", "columns"]
    restore: Callable[[Container], Container]
    argument: str
    spellings: dict[int, Spelling] = field(default_factory=dict)

    def describe(self, position: int) -> str:
        return f"Column {self.names[position]!r} of {self.argument}"

    @property
    def is_matrix(self) -> bool:
        return self.storage != "columns"

    @cached_property
    def is_category(self) -> Array:
        return self.kinds == "category"

    @cached_property
    def is_listed(self) -> Array:
        """Which columns the user declared to be categories."""
        return self.declared.mask("category", len(self.names))

    @cached_property
    def is_time(self) -> Array:
        return np.zeros(len(self.names), bool) if self.is_matrix else self.kinds == "time"

    @cached_property
    def is_all_numbers(self) -> bool:
        return not (self.is_category | self.is_time).any()

    @cached_property
    def numeric(self) -> Array:
        """Positions of the number and time columns."""
        return np.flatnonzero(~self.is_category)

    @cached_property
    def categorical(self) -> Array:
        return np.flatnonzero(self.is_category)


class Table(ABC):
    """Rows in their own dtypes. Original cells are only ever copied."""

    schema: Schema

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @abstractmethod
    def numbers(self, positions: Array | None = None) -> Matrix:
        """The values of these columns, by default the numbers and times. Not to be modified.

        A missing cell is NaN. ``positions`` must be increasing.
        """

    @abstractmethod
    def column(self, position: int) -> Column: ...

    @abstractmethod
    def check_and_find_missing(self, workers: Workers) -> bool:
        """Refuse infinite and huge values, and tell whether any number is missing."""

    @abstractmethod
    def to_native(self) -> Container:
        """These rows in the caller's container."""

    def bytes_per_row(self) -> float:
        return 8 * len(self.schema.names)


class ColumnTable(Table):
    def __init__(self, columns: list[Column], schema: Schema) -> None:
        self.columns = columns
        self.schema = schema

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: Array) -> Self:
        return type(self)([column.take(rows) for column in self.columns], self.schema)

    def column(self, position: int) -> Column:
        return self.columns[position]

    def numbers(self, positions: Array | None = None) -> Array:
        positions = self.schema.numeric if positions is None else positions
        numbers = np.empty((len(self), len(positions)), order="F")
        for index, position in enumerate(positions):
            numbers[:, index] = self.columns[position].floats()
        return numbers

    def check_and_find_missing(self, workers: Workers) -> bool:
        def check_column(position: int) -> bool:
            name = self.schema.describe(position)
            return check_values(self.columns[position].floats(), lambda _: name)

        return any([check_column(position) for position in self.schema.numeric])  # noqa: C419

    def to_native(self) -> Container:
        return self.schema.restore([column.to_native() for column in self.columns])


class MatrixTable(SavedSafely, Table):
    def __init__(self, matrix: Matrix, schema: Schema) -> None:
        self.matrix = matrix
        self.schema = schema

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def take(self, rows: Array) -> Self:
        return type(self)(take_rows(self.matrix, rows), self.schema)

    def numbers(self, positions: Array | None = None) -> Matrix:
        positions = self.schema.numeric if positions is None else positions
        return self.matrix if len(positions) == self.matrix.shape[1] else self.matrix[:, positions]

    def _state(self) -> dict[str, object]:
        """Leave out the working copies."""
        return {"matrix": self.matrix, "schema": self.schema}

    def to_native(self) -> Container:
        return self.schema.restore(self.matrix)

    def bytes_per_row(self) -> float:
        return self.matrix.shape[1] * self.matrix.dtype.itemsize


class DenseTable(MatrixTable):
    def column(self, position: int) -> Column:
        return NumpyColumn(self.matrix[:, position], self.schema.kinds[position])

    def check_and_find_missing(self, workers: Workers) -> bool:
        if self.matrix.dtype.kind != "f" or not len(self.schema.numeric):
            return False
        numbers = self.numbers()
        by_column = numbers.strides[0] < numbers.strides[1]
        lines = numbers.T if by_column else numbers

        def check_part(part: slice) -> bool:
            def column_of(flat: int) -> str:
                line, offset = divmod(flat, lines.shape[1])
                index = part.start + line if by_column else offset
                return self.schema.describe(self.schema.numeric[index])

            return not is_safe_to_square(lines[part]) and check_values(lines[part], column_of)

        parts = blocks(len(lines), _CHECKED_CELLS // lines.shape[1])
        return any(workers.map(check_part, parts, 0.4 * numbers.size))

    def packed(self, columns: Array) -> tuple[Array, bool]:
        """These columns side by side in memory, and whether all are floats safe to square."""
        key = columns.tobytes()
        if key not in self._packed_columns:
            # An array that came over a network may be unaligned, which take would copy each time.
            cells = np.require(self.numbers(columns), requirements=["C", "ALIGNED"])
            self._packed_columns[key] = cells, cells.dtype.kind == "f" and is_safe_to_square(cells)
        return self._packed_columns[key]

    @cached_property
    def _packed_columns(self) -> dict[bytes, tuple[Array, bool]]:
        return {}


class SparseTable(MatrixTable):
    """Holds a canonical CSR array."""

    def bytes_per_row(self) -> float:
        return row_size(self.matrix) * (self.matrix.dtype.itemsize + 4)

    def check_and_find_missing(self, workers: Workers) -> bool:
        if self.matrix.dtype.kind != "f":
            return False
        numbers = self.numbers()
        return not is_safe_to_square(numbers.data) and check_values(
            numbers.data,
            lambda flat: self.schema.describe(self.schema.numeric[numbers.indices[flat]]),
        )

    def column(self, position: int) -> Column:
        cells = self._by_column[:, position : position + 1].toarray()[:, 0]
        return NumpyColumn(cells, self.schema.kinds[position])

    @cached_property
    def _by_column(self) -> Matrix:
        return self.matrix.tocsc()

    def aligned_entries(self, parents: Array) -> tuple[Matrix, Array]:
        """The entries that any parent has, and all parents' cells there, (n_parents, n_entries).

        Adding two parents' tags lines up their entries: the low half of each sum points to the
        first one's value, the high half to the second one's, and 0 to a zero.
        """
        values, tags = self._tagged
        if len(parents) == 2:
            second = tags[parents[1]]
            second.data <<= 32
            pattern = tags[parents[0]] + second
            return pattern, values[np.array([pattern.data & 0xFFFFFFFF, pattern.data >> 32])]
        picked = [tags[rows] for rows in parents]
        pattern = sum(picked[1:], picked[0])
        pattern.data[:] = 1 << 32
        return pattern, values[np.array([(pattern + one).data & 0xFFFFFFFF for one in picked])]

    @cached_property
    def _tagged(self) -> tuple[Array, Matrix]:
        matrix = self.matrix
        numbering = np.arange(1, matrix.nnz + 1, dtype=np.int64)
        tags = sparse.csr_array((numbering, matrix.indices, matrix.indptr), matrix.shape)
        return np.insert(matrix.data, 0, 0), tags


def check_values(values: Array, column_of: Callable[[int], str]) -> bool:
    """Refuse the first unusable float, naming its column, and tell whether any is NaN."""
    unusable = np.abs(values) > min(LARGEST_VALUE, float(np.finfo(values.dtype).max))
    if unusable.any():
        position = int(unusable.argmax())
        value = values.flat[position]
        problem = "an infinite value" if np.isinf(value) else f"{value}, too large to square"
        raise ValueError(
            f"{column_of(position)} contains {problem}. "
            "Clip it, or replace it with NaN to treat it as missing."
        )
    return bool(np.isnan(values).any())
