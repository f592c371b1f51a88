"""Fast, exact oversampling for real tables, and a simulator of new rows."""

from importlib.metadata import version as _installed_version

from ._classifier import ResampledClassifier, ResampledClassifierCV
from ._evaluation import FidelityReport, KSelection, fidelity_report, select_k
from ._generation import Provenance
from ._neighbors import ExactNeighbors
from ._samplers import (
    AdasynSampler,
    BorderlineSmoteSampler,
    KMeansSmoteSampler,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
    SvmSmoteSampler,
    TableSimulator,
    TableUnderSampler,
)

__version__ = _installed_version("smote-geom")

__all__ = [
    "AdasynSampler",
    "BorderlineSmoteSampler",
    "ExactNeighbors",
    "FidelityReport",
    "KMeansSmoteSampler",
    "KSelection",
    "Provenance",
    "ResampledClassifier",
    "ResampledClassifierCV",
    "SafeCloudSampler",
    "SafeLevelSmoteSampler",
    "SmoteSimulator",
    "SvmSmoteSampler",
    "TableSimulator",
    "TableUnderSampler",
    "fidelity_report",
    "select_k",
]
