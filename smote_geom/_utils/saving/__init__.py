"""Save fitted objects with pickle or skops, whatever values of the caller's they hold."""

from .states import SavedCompactly, SavedSafely

__all__ = ["SavedCompactly", "SavedSafely"]
