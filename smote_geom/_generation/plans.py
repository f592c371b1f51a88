"""Plans: every new row is decided here, without touching a cell. Any slice can be drawn at will."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._utils import Array, ring_keys
from .geometry import Ancestry, Geometry
from .streams import uniforms

# Purposes of a stream. Samplers that need draws of their own use the second.
_NEW_ROWS, OWN_DRAWS, _ALL_CLASSES = range(3)
# 2**64 divided by the golden ratio. Steps of this size fill a ring as evenly as steps can.
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


class Plan(Protocol):
    @property
    def size(self) -> int: ...

    def ancestry(self) -> Ancestry:
        """All rows' parents, as positions in the fitted table."""


@dataclass(frozen=True)
class ClassPlan:
    """The ``size`` new rows of the class whose rows are at ``members``."""

    class_index: int
    members: Array
    geometry: Geometry
    seed: int
    size: int

    def draws(self, part: slice) -> Array:
        return uniforms(self.seed, (self.class_index, _NEW_ROWS), part, self.geometry.draws_per_row)

    def ancestry(self) -> Ancestry:
        return in_table(self.geometry.ancestry(self.draws(slice(0, self.size))), self.members)


@dataclass(frozen=True)
class MixedPlan:
    """``size`` new rows of all classes. Any stretch of them has nearly the real proportions."""

    members: list[Array]
    geometries: list[Geometry]
    seed: int
    size: int

    def classes(self, part: slice) -> Array:
        start = ring_keys(np.array([self.seed % 2**62]))
        places = (
            start + np.arange(part.start, part.stop, dtype=np.uint64) * _GOLDEN_STEP
        ) / 2.0**64
        counts = np.cumsum([len(rows) for rows in self.members])
        return np.searchsorted(counts[:-1] / counts[-1], places, side="right")

    def draws_by_class(self, part: slice) -> tuple[list[tuple[int, Array]], Array]:
        """Each class's index and draws, and the order that mixes their joined rows."""
        classes = self.classes(part)
        by_class = np.argsort(classes, kind="stable")
        draws = uniforms(self.seed, (0, _ALL_CLASSES), part, self.geometries[0].draws_per_row)
        counts = np.bincount(classes, minlength=1)
        pieces = np.split(draws[by_class], np.cumsum(counts[:-1]))
        order = np.empty_like(by_class)
        order[by_class] = np.arange(len(order))
        return [pair for pair in enumerate(pieces) if len(pair[1])] or [(0, draws)], order

    def ancestry(self) -> Ancestry:
        pieces, order = self.draws_by_class(slice(0, self.size))
        found = [
            in_table(self.geometries[index].ancestry(draws), self.members[index])
            for index, draws in pieces
        ]
        whole = joined(found)
        return Ancestry(whole.base[order], whole.parents[:, order], whole.weights[:, order])


def joined(parts: list[Ancestry]) -> Ancestry:
    fields = zip(*((part.base, part.parents, part.weights) for part in parts), strict=True)
    return Ancestry(*(np.concatenate(arrays, axis=-1) for arrays in fields))


def in_table(ancestry: Ancestry, members: Array) -> Ancestry:
    return Ancestry(members[ancestry.base], members[ancestry.parents], ancestry.weights)
