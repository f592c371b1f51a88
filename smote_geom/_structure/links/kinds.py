"""Links: relations between columns that hold in every real row, and must in every new one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..._utils import Array


@dataclass(frozen=True)
class Link:
    """Columns whose copied cells all come from one parent, the link's donor.

    ``copied`` are those that always come from it. For a plain ``Link``, that keeps the relation.
    """

    columns: Array
    copied: Array
    description: str


@dataclass(frozen=True)
class OneHot(Link):
    """Flags of which at most one is on."""


@dataclass(frozen=True)
class Determination(Link):
    """The first column is a category that determines the others."""


@dataclass(frozen=True)
class CheckedLink(Link, ABC):
    """A link that leaves cells free to move. A row that breaks it takes them from the donor."""

    @abstractmethod
    def is_broken(self, cells: Array, donor_cells: Array) -> Array:
        """Both arguments are floats of shape (n_rows, len(columns)). A missing cell breaks none."""


@dataclass(frozen=True)
class Order(CheckedLink):
    """The first column is at most the second, or less than it if ``is_strict``."""

    is_strict: bool

    def is_broken(self, cells: Array, donor_cells: Array) -> Array:
        return (np.greater_equal if self.is_strict else np.greater)(cells[:, 0], cells[:, 1])


@dataclass(frozen=True)
class Equation(CheckedLink):
    """``(cells - origin) @ coefficients`` is 0, where ``origin`` is one real row."""

    coefficients: Array
    origin: Array
    tolerance: float

    def is_broken(self, cells: Array, donor_cells: Array) -> Array:
        return np.abs(self.residuals(cells)) > self.tolerance

    def residuals(self, cells: Array) -> Array:
        # Unlike a matrix product, this rounds the same way in any batch.
        total = np.zeros(len(cells))
        for column, start, coefficient in zip(cells.T, self.origin, self.coefficients, strict=True):
            total += (column - start) * coefficient
        return total


@dataclass(frozen=True)
class TimeEquation(Link):
    """An equation among times, kept by copying. ``approximate`` finds all but tiny errors."""

    approximate: Equation


@dataclass(frozen=True)
class Bands(CheckedLink):
    """The first column is a number that determines the others, as age does an age group.

    The others are copied, and the number may move within the band of values that gives the same.
    """

    lows: Array
    highs: Array

    def is_broken(self, cells: Array, donor_cells: Array) -> Array:
        values, donor_values = cells[:, 0], donor_cells[:, 0]
        band = np.maximum(np.searchsorted(self.lows, donor_values, side="right") - 1, 0)
        low, high = self.lows[band], self.highs[band]
        inside = (low <= values) & (values <= high) & (low <= donor_values) & (donor_values <= high)
        return ~(inside | (values == donor_values) | np.isnan(values))
