"""Random draws that do not depend on how the rows are split into batches, threads or chunks."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from .._utils import Array, BucketSearch, Seed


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


def weighted_choice(probabilities: Array) -> BucketSearch:
    """Its ``count_up_to`` turns uniform numbers into indices with these probabilities."""
    return BucketSearch(np.cumsum(probabilities[: np.flatnonzero(probabilities)[-1]]))


def normalized(weights: Array, size: int, name: str) -> Array:
    weights = np.asarray(weights, np.float64)
    total = weights.sum()
    if weights.shape != (size,) or not 0 < total < np.inf or weights.min() < 0:
        raise ValueError(
            f"{name} must be {size} finite numbers, none negative and not all 0. "
            f"Got shape {weights.shape} and a sum of {total}."
        )
    return weights / total
