"""Find the closest row of one table to rows of another."""

from dataclasses import dataclass
from typing import Self

from .._neighbors import ExactNeighbors
from .._utils import Array, Matrix, spread_positions

MOST_QUERIES = 5_000


@dataclass(frozen=True)
class Closest:
    """A bounded number of queries, and for each its closest row and the distance to that."""

    queries: Matrix
    rows: Array
    distances: Array

    @classmethod
    def among(cls, points: Matrix, queries: Matrix, skip: int = 0) -> Self:
        queries = queries[spread_positions(queries.shape[0], MOST_QUERIES)]
        distances, rows = ExactNeighbors().fit(points).kneighbors(queries, 1 + skip)
        return cls(queries, rows[:, skip], distances[:, skip])
