"""Fast, exact SMOTE and Safe-Level-SMOTE for real tables, and a faithful simulator."""

from ._classifier import ResampledClassifier
from ._exact_neighbors import ExactNeighbors
from ._provenance import Provenance
from ._safe_level import SafeLevelSmoteSampler
from ._simulator import SmoteSimulator

__all__ = [
    "ExactNeighbors",
    "Provenance",
    "ResampledClassifier",
    "SafeLevelSmoteSampler",
    "SmoteSimulator",
]
