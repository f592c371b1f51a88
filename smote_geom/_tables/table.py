"""What the samplers need from a table, whatever holds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Self, TypeVar

import numpy as np

from .._utils import (
    LARGEST_VALUE,
    Array,
    Container,
    Matrix,
    SavedCompactly,
    Workers,
    cached_property,
)
from .columns import Column
from .parent_mix import ParentMix
from .row_rules import RowRules

ParentTable = TypeVar("ParentTable", bound="Table")


@dataclass(frozen=True)
class Schema(SavedCompactly):
    """How a table is stored, and how to put finished rows into the caller's container.

    Attributes
    ----------
    names : sequence
    kinds : ndarray of shape (n_columns,)
        "number", "time" or "category", by dtype and ``categorical_features`` alone.
    is_integer, is_listed : ndarray of shape (n_columns,)
        Which numbers have an integer dtype, and which columns the user listed as categories.
    storage : {"dense", "sparse", "columns"}
    restore : callable
    argument : str
        The table's name in messages.
    """

    names: Sequence[object]
    kinds: Array
    is_integer: Array
    is_listed: Array
    storage: Literal["dense", "sparse", "columns"]
    restore: Callable[[Container], Container]
    argument: str

    def describe(self, position: int) -> str:
        return f"Column {self.names[position]!r} of {self.argument}"

    @property
    def is_matrix(self) -> bool:
        return self.storage != "columns"

    @cached_property
    def is_category(self) -> Array:
        return self.kinds == "category"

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


@dataclass(frozen=True)
class RowsToBuild(Generic[ParentTable]):
    """``size`` new rows from the table ``parents``. ``mix`` describes any slice of them."""

    parents: ParentTable
    rules: RowRules
    size: int
    mix: Callable[[slice], ParentMix]

    @property
    def n_parents(self) -> int:
        return len(self.mix(slice(0, 0)).parents)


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
    def build(
        self, requests: Sequence[RowsToBuild[Self]], keep_originals: bool, workers: Workers
    ) -> Container:
        """Return the new rows, after this table's if asked, in the caller's container."""

    @abstractmethod
    def to_native(self) -> Container:
        """These rows in the caller's container."""

    def bytes_per_row(self) -> float:
        return 8 * len(self.schema.names)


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
