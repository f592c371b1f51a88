"""Where the rows are: the one seam between fitting and memory or Dask."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from sklearn.base import BaseEstimator

from .._io import FixedSubset, Table
from .._utils import Array

if TYPE_CHECKING:
    from .search_space import SearchSpace


@dataclass(frozen=True)
class Search:
    """Ask for the ``width`` nearest other rows of each query. All arrays hold row positions.

    Attributes
    ----------
    space : SearchSpace
    queries : list of ndarray
        One increasing array for each class.
    among : ndarray or None
        The increasing rows to choose from, which include the queries. None means all rows.
    width : int
    estimator : NearestNeighbors-like estimator or None
        Searches in place of the source's own choice. Only a source in memory can follow it.
    """

    space: "SearchSpace"
    queries: list[Array]
    among: Array | None
    width: int
    estimator: BaseEstimator | None = None

    @property
    def is_within_class(self) -> bool:
        return self.among is self.queries[0]


class Source(Protocol):
    """A checked table that need not be in memory."""

    @property
    def subset(self) -> FixedSubset: ...

    @property
    def has_missing(self) -> bool: ...

    def extremes(self) -> tuple[Array, Array]:
        """The lowest and highest value of each number or time column, and NaN for the others."""

    def count_levels(self, positions: Array) -> list[Counter[object]]:
        """``Column.count_levels`` of these columns, over all rows."""

    def take(self, selections: list[Array]) -> list[Table]:
        """Fetch a few rows for each array of increasing positions."""

    def search(self, searches: list[Search]) -> list[Array]:
        """Answer each search with positions within its ``among``, of shape (n_queries, width)."""

    def check_room_for(self, n_new_rows: int) -> None:
        """Refuse an output that cannot be made, before any work is spent on it."""
