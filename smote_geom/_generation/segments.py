"""Segments, which are all that a sampler decides, and the random draws on them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from .._tables import Blend
from .._utils import Array

_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Segments:
    """Segment i joins rows ``ends[i]`` of one class; its gap is uniform on ``low + [0, width)``.

    ``weights`` are probabilities, equal if None. With ``in_turn``, new row i uses segment i.
    """

    ends: Array
    low: Array | float = 0.0
    width: Array | float = 1.0
    weights: Array | None = None
    in_turn: bool = False

    @classmethod
    def of_graph(cls, neighbors: Array) -> Self:
        """Join each row to each of its neighbours."""
        ends = np.empty((*neighbors.shape, 2), np.intp)
        ends[..., 0] = np.arange(len(neighbors))[:, None]
        ends[..., 1] = neighbors
        return cls(ends.reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.ends)

    def pick(self, uniforms: Array, start: int = 0) -> tuple[Array, Array]:
        """Turn pairs of uniform numbers into segments and gaps."""
        if self.in_turn:
            chosen = np.arange(start, start + len(uniforms))
        elif self.weights is None:
            chosen = (uniforms[:, 0] * len(self)).astype(np.intp)
        else:
            chosen = np.searchsorted(self._boundaries, uniforms[:, 0], side="right")
        low, width = (
            values[chosen] if isinstance(values, np.ndarray) else values
            for values in (self.low, self.width)
        )
        return chosen, uniforms[:, 1] * width + low

    def blend(self, chosen: Array, gaps: Array) -> Blend:
        ends, near = self.ends.ravel(), 2 * chosen + is_nearer_neighbor(gaps)
        return Blend(ends[near], ends[near ^ 1], np.minimum(gaps, 1 - gaps))

    def lattice(self, size: int) -> Blend:
        """Rows spread evenly over segments and gaps, with far less noise than random draws."""
        steps = np.arange(size) + 0.5
        return self.blend(*self.pick(np.column_stack([steps / size, steps * _GOLDEN_RATIO % 1])))

    @cached_property
    def _boundaries(self) -> Array:
        assert self.weights is not None
        return np.cumsum(self.weights[:-1])


def is_nearer_neighbor(gaps: Array) -> Array:
    return gaps > 0.5


def draw_seed(random_state: Any) -> int:
    """An int is its own seed. Generators, and NumPy's global one for None, are advanced."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if not isinstance(random_state, np.random.Generator):
        random_state = check_random_state(random_state)
    return int.from_bytes(random_state.bytes(16), "little")


def uniforms(stream: np.random.SeedSequence, part: slice) -> Array:
    """New row i always gets draws 2i and 2i + 1, however the rows are split up."""
    bits = np.random.PCG64(stream)
    if part.start:
        bits.advance(2 * int(part.start))
    return np.random.Generator(bits).random((part.stop - part.start, 2))


def class_stream(seed: int, class_index: int, purpose: int = 0) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(class_index, purpose))


@dataclass(frozen=True)
class Plan:
    """The ``size`` new rows of one class. Any slice of them can be drawn at any time."""

    class_index: int
    members: Array
    segments: Segments
    stream: np.random.SeedSequence
    size: int

    def draw(self, part: slice) -> tuple[Array, Array]:
        return self.segments.pick(uniforms(self.stream, part), part.start)

    def blend(self, part: slice, offset: int = 0) -> Blend:
        return self.segments.blend(*self.draw(slice(offset + part.start, offset + part.stop)))
