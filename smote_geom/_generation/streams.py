"""Random draws that do not depend on how the rows are split into batches, threads or chunks."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from .._utils import Array, Seed

_MOST_BUCKETS = 2**18


def draw_seed(random_state: Seed) -> int:
    """An int is its own seed. Generators, and NumPy's global one for None, are advanced."""
    if isinstance(random_state, Integral):
        return int(random_state)
    generator = random_state
    if not isinstance(generator, np.random.Generator):
        generator = check_random_state(random_state)
    return int.from_bytes(generator.bytes(16), "little")


def uniforms(seed: int, key: tuple[int, int], part: slice, per_row: int = 2) -> Array:
    """Draws of shape (n_rows, per_row). Row i always gets the same ones of its stream.

    ``key`` names the stream: a class's index, and a number for the purpose of the draws.
    """
    bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key))
    if part.start:
        bits.advance(per_row * int(part.start))
    return np.random.Generator(bits).random((part.stop - part.start, per_row))


class Lottery:
    """Turns uniform numbers into indices with the given probabilities."""

    def __init__(self, probabilities: Array) -> None:
        self._boundaries = np.cumsum(probabilities[: np.flatnonzero(probabilities)[-1]])
        # A binary search is slow, but most of these equal buckets hold no boundary and need none.
        n_buckets = min(_MOST_BUCKETS, 8 << len(probabilities).bit_length())
        counts = np.bincount((self._boundaries * n_buckets).astype(np.intp), minlength=n_buckets)
        self._winners = np.where(counts, -1, np.cumsum(counts))[:n_buckets].astype(np.int32)

    def draw(self, draws: Array) -> Array:
        buckets = (draws * len(self._winners)).astype(np.intp)
        chosen = self._winners.take(buckets, mode="clip").astype(np.intp)
        undecided = np.nonzero(chosen < 0)
        chosen[undecided] = np.searchsorted(self._boundaries, draws[undecided], side="right")
        return chosen


def normalized(weights: Array, size: int, name: str) -> Array:
    weights = np.asarray(weights, np.float64)
    total = weights.sum()
    if weights.shape != (size,) or not 0 < total < np.inf or weights.min() < 0:
        raise ValueError(
            f"{name} must be {size} finite numbers, none negative and not all 0. "
            f"Got shape {weights.shape} and a sum of {total}."
        )
    return weights / total
