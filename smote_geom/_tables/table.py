"""What the samplers need from a table, whatever holds it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._utils import LARGEST_VALUE, Array, Matrix, Workers
from .columns import Column
from .interpolation import Blend


@dataclass(frozen=True)
class Schema:
    """Column names and kinds, and how to put finished rows into the caller's container."""

    names: Sequence[Any]
    kinds: Array
    restore: Callable[[Any], Any]
    argument: str

    def describe(self, position: int) -> str:
        return f"Column {self.names[position]!r} of {self.argument}"

    @cached_property
    def numeric(self) -> Array:
        """Positions of the number and time columns."""
        return np.flatnonzero(self.kinds != "category")

    @cached_property
    def categorical(self) -> Array:
        return np.flatnonzero(self.kinds == "category")


@dataclass(frozen=True)
class Recipe:
    """``size`` new rows made from ``parents``. ``blend`` describes any slice of them."""

    parents: Any
    size: int
    blend: Callable[[slice], Blend]


class Table(ABC):
    """Rows in their own dtypes. Original cells are only ever copied."""

    schema: Schema

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Array) -> Self: ...

    @abstractmethod
    def numbers(self) -> Matrix:
        """The number and time columns, with NaN for a missing cell. Not to be modified."""

    @abstractmethod
    def column(self, position: int) -> Column: ...

    @abstractmethod
    def check(self, workers: Workers) -> bool:
        """Refuse infinite and huge values, and tell whether any number is missing."""

    @abstractmethod
    def build(self, recipes: Sequence[Recipe], keep_originals: bool, workers: Workers) -> Any:
        """Return the new rows, after this table's if asked, in the caller's container."""

    def bytes_per_row(self) -> float:
        return 8 * len(self.schema.kinds)

    def indicators(self) -> Matrix:
        """One-hot columns for the categories, with a missing cell as a level of its own.

        A mismatch always differs in two of them. Memory does not grow with the levels.
        """
        rows, slots, width = [], [], 0
        for position in self.schema.categorical:
            codes = self.column(position).codes()
            codes = codes - codes.min()
            if codes.max() > 1:
                rows.append(np.arange(len(codes)))
                slots.append(width + codes)
            else:
                # Marking the rarer of two levels twice keeps dummy columns sparse.
                unusual = codes != codes[0]
                marked = np.flatnonzero(unusual if unusual.mean() <= 0.5 else ~unusual)
                rows.append(np.repeat(marked, 2))
                slots.append(np.tile([width, width + 1], len(marked)))
            width += max(2, codes.max() + 1)
        entries = np.concatenate(rows), np.concatenate(slots)
        return sparse.csr_array((np.ones(len(entries[0])), entries), (len(self), width))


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
