"""Judge simulated rows: the fidelity report, the choice of k, and how both are shown."""

from .k_selection import KSelection, select_k
from .report import FidelityReport, fidelity_report

__all__ = [
    "FidelityReport",
    "KSelection",
    "fidelity_report",
    "select_k",
]
