"""Simulate a table cell by cell, each from a real row that resembles the new one so far.

``simulation`` joins a table to the ``chain``, whose ``step`` for one variable rests on ``coding``,
``regression`` and ``neighborhoods``. The chain itself sees only floats.
"""

from .conditions import Given
from .simulation import ChainPlan, ChainSimulation

__all__ = ["ChainPlan", "ChainSimulation", "Given"]
