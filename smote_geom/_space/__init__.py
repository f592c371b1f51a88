"""Turn a table into points, and answer who is near whom."""

from .column_statistics import ColumnStatistics, extremes, subset_positions
from .neighborhoods import Neighborhoods, TableNeighborhoods, requested_k, without_self
from .scaling import SearchSpace, fit_space, named_space

__all__ = [
    "ColumnStatistics",
    "Neighborhoods",
    "SearchSpace",
    "TableNeighborhoods",
    "extremes",
    "fit_space",
    "named_space",
    "requested_k",
    "subset_positions",
    "without_self",
]
