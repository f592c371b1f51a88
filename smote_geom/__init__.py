"""Fast, exact oversampling for real tables, and a simulator of new rows."""

from importlib.metadata import version as _installed_version

from ._classifier import ResampledClassifier
from ._evaluation import FidelityReport, KSelection, fidelity_report, select_k
from ._generation import Provenance
from ._neighbors import ExactNeighbors
from ._samplers import (
    AdasynSampler,
    BorderlineSmoteSampler,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
)

__version__ = _installed_version("smote-geom")

__all__ = [
    "AdasynSampler",
    "BorderlineSmoteSampler",
    "ExactNeighbors",
    "FidelityReport",
    "KSelection",
    "Provenance",
    "ResampledClassifier",
    "SafeCloudSampler",
    "SafeLevelSmoteSampler",
    "SmoteSimulator",
    "fidelity_report",
    "select_k",
]
