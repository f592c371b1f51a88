"""Choose the number of neighbours for a simulator."""

from .choice import KSelection, select_k

__all__ = ["KSelection", "select_k"]
