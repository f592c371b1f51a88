"""Identifiers that no real row has."""

import numpy as np

from .._io import Column


def n_unused_identifiers(real: Column) -> float:
    """How many numbers the dtype can count beyond the largest cell."""
    values = real.present[0] if real.kind == "number" else np.empty(0)
    if values.dtype.kind not in "iuf" or not len(values):
        return np.inf
    if values.dtype.kind == "f":
        return 2 ** (np.finfo(values.dtype).nmant + 1) - int(values.max())
    return np.iinfo(values.dtype.name).max - int(values.max())


def fresh_identifiers(real: Column, serial: int, size: int) -> Column:
    """Numbers count on from the largest, and others are missing."""
    values = real.present[0] if real.kind == "number" else np.empty(0)
    if not len(values):
        return real.blank(size)
    steps = np.arange(serial + 1, serial + 1 + size).astype(values.dtype)
    return real.holding(values.max() + steps)
