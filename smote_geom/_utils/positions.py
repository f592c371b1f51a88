"""Fixed pseudo-random functions of a row's position: the tie ring and row subsets."""

import numpy as np

from .types import Array

_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def ring_keys(positions: Array) -> Array:
    """Place rows on a ring of 2**64 points, with SplitMix64's one-to-one mixer.

    Among tied rows a query prefers those that follow it on the ring. That favours neither
    early rows nor the same rows for every query.
    """
    keys = (positions + 1).astype(np.uint64)
    keys ^= keys >> 30
    keys *= _FIRST
    keys ^= keys >> 27
    keys *= _SECOND
    keys ^= keys >> 31
    return keys


def query_keys(positions: Array) -> Array:
    """Ring keys for outside queries. They differ from row keys, or query i would favour row i."""
    return ring_keys(-2 - positions)


def spread_positions(n_rows: int, size: int, first: int | None = None) -> Array:
    """Pick at most ``size`` increasing positions, jittered so that periodic data cannot align.

    ``first`` asks for only so many of them.
    """
    count = min(n_rows, size, size if first is None else first)
    if size >= n_rows:
        return np.arange(count)
    return spread_positions_at(n_rows, size, np.arange(count, dtype=np.int64))


def spread_positions_at(n_rows: int, size: int, places: Array) -> Array:
    """``spread_positions(n_rows, size)[places]`` for a ``size`` below ``n_rows``."""
    starts, ends = (edge * n_rows // max(1, size) for edge in (places, places + 1))
    jitter = (ring_keys(places) >> 1).astype(np.int64)
    return starts + jitter % (ends - starts)
