"""Fast, exact SMOTE and Safe-Level-SMOTE for real tables, and a faithful simulator."""

from ._classifier import ResampledClassifier
from ._exact_neighbors import ExactNeighbors
from ._provenance import Provenance
from ._report import FidelityReport, fidelity_report
from ._safe_level import SafeLevelSmoteSampler
from ._select_k import KSelection, select_k
from ._simulator import SmoteSimulator

__all__ = [
    "ExactNeighbors",
    "FidelityReport",
    "KSelection",
    "Provenance",
    "ResampledClassifier",
    "SafeLevelSmoteSampler",
    "SmoteSimulator",
    "fidelity_report",
    "select_k",
]
