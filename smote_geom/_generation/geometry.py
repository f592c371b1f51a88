"""What a sampler decides for one class: how likely each base is, and how parents are drawn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

from .._rows import ParentMix
from .._utils import Array, Matrix


@dataclass(frozen=True)
class Ancestry:
    """Rows as ``Provenance`` shows them. ``parents`` and ``weights`` are (n_parents, n_rows)."""

    base: Array
    parents: Array
    weights: Array


@dataclass(frozen=True)
class Balance:
    """What it took to make every row a parent equally often.

    Attributes
    ----------
    extra_edges : int
        Edges beyond the k nearest neighbours, given to under-used rows.
    copy_share : float
        The probability that all parents of a new row are one real row, which it then copies.
        NaN for a table with no continuous column, where copies mostly arise in other ways.
    """

    extra_edges: int
    copy_share: float


class Geometry(ABC):
    """Positions count within the class. ``draws`` are uniform, of shape (n_rows, draws_per_row)."""

    balance: Balance | None

    @property
    @abstractmethod
    def draws_per_row(self) -> int: ...

    @property
    def fixed_size(self) -> int | None:
        """The number of new rows, if the geometry and not ``sampling_strategy`` sets it."""
        return None

    @property
    def stays_between_parents(self) -> bool:
        return False

    def for_size(self, size: int) -> Self:
        """The geometry of exactly ``size`` new rows. It differs only if it shares them out."""
        return self

    @abstractmethod
    def mix(self, draws: Array, start: int = 0) -> ParentMix:
        """The new rows from number ``start`` on."""

    @abstractmethod
    def ancestry(self, draws: Array) -> Ancestry: ...

    @abstractmethod
    def lattice(self, size: int) -> Array:
        """Fixed draws that cover the geometry evenly, with less noise than random ones."""

    @abstractmethod
    def pairs(self) -> Array:
        """Each base beside each row that can be its parent, of shape (n_pairs, 2)."""

    @abstractmethod
    def moments(self, numbers: Matrix, has_hard_limits: Array) -> tuple[Array, Array]:
        """The exact mean of new rows, and the mean of their outer products."""
