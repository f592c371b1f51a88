"""Compare a synthetic table with a real one, and flag what noise does not explain."""

from .comparison import fidelity_report
from .result import FidelityReport

__all__ = ["FidelityReport", "fidelity_report"]
