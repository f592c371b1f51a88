"""Fast, exact SMOTE and Safe-Level-SMOTE for real tables, and a faithful simulator."""

from ._evaluation import FidelityReport, KSelection, fidelity_report, select_k
from ._generation import Provenance
from ._neighbors import ExactNeighbors
from ._samplers import ResampledClassifier, SafeLevelSmoteSampler, SmoteSimulator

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
