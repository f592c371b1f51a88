"""The exact neighbour search: proposers suggest candidates, and a ranking proves the answer."""

from .distances import pair_distances
from .exact_neighbors import ExactNeighbors, is_euclidean
from .ranking import nearest_first
from .search import nearest_rows

__all__ = ["ExactNeighbors", "is_euclidean", "nearest_first", "nearest_rows", "pair_distances"]
