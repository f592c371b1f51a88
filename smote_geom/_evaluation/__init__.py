"""Judge simulated rows: the fidelity report, the choice of k, and how both are shown."""

from .figures import GUIDE_COLOR, NEW_COLOR, REAL_COLOR, new_axes
from .k_selection import KSelection, select_k
from .report import FidelityReport, fidelity_report

__all__ = [
    "GUIDE_COLOR",
    "NEW_COLOR",
    "REAL_COLOR",
    "FidelityReport",
    "KSelection",
    "fidelity_report",
    "new_axes",
    "select_k",
]
