"""Warnings that point at the caller's line."""

import inspect
import warnings

_LIBRARY = __name__.partition(".")[0]


def warn(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == _LIBRARY:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
