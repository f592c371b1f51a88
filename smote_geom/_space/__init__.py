"""Turn a table into points, and answer who is near whom."""

from .column_statistics import ColumnStatistics, column_extremes
from .memory_source import MemorySource, without_self
from .neighborhoods import Neighborhoods, SampledClass, requested_k
from .scaling import Scaling, fit_space
from .search_space import SearchSpace
from .source import Search, Source

__all__ = [
    "ColumnStatistics",
    "MemorySource",
    "Neighborhoods",
    "SampledClass",
    "Scaling",
    "Search",
    "SearchSpace",
    "Source",
    "column_extremes",
    "fit_space",
    "requested_k",
    "without_self",
]
