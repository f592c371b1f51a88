"""Everything that simulating one class takes: its rows, its segments and the ``preserve`` rule."""

from dataclasses import dataclass
from typing import Self

from .._tables import Blend, Recipe, Table
from .._utils import Array, Workers
from .balance import SPARE_NEIGHBORS, Balance, balanced_segments
from .marginals import MarginalMap
from .segments import Plan, Segments, class_stream


def search_width(k: int, n_rows: int, preserve: str | None) -> int:
    """How many neighbours ``smote_segments`` needs for each row."""
    return min(k + (SPARE_NEIGHBORS if preserve else 0), n_rows - 1)


def smote_segments(
    neighbors: Array, k: int, preserve: str | None
) -> tuple[Segments, Balance | None]:
    if preserve is None:
        return Segments.of_graph(neighbors[:, :k]), None
    return balanced_segments(neighbors, k)


@dataclass(frozen=True)
class ClassModel:
    class_index: int
    members: Array
    rows: Table
    segments: Segments
    marginals: MarginalMap | None

    @classmethod
    def fit(
        cls,
        class_index: int,
        members: Array,
        rows: Table,
        segments: Segments,
        preserve: str | None,
        workers: Workers,
    ) -> Self:
        marginals = None
        if preserve == "marginals":
            marginals = MarginalMap(rows.numbers(), segments, workers)
        return cls(class_index, members, rows, segments, marginals)

    def plan(self, size: int, seed: int) -> Plan:
        stream = class_stream(seed, self.class_index)
        return Plan(self.class_index, self.members, self.segments, stream, size)

    def recipe(self, plan: Plan, part: slice) -> Recipe:
        """The rows ``part`` of a plan."""

        def blend(piece: slice) -> Blend:
            return self._mapped(plan.blend(piece, part.start))

        return Recipe(self.rows, part.stop - part.start, blend)

    def build(self, plan: Plan, part: slice, workers: Workers) -> object:
        return self.rows.build([self.recipe(plan, part)], False, workers)

    def build_lattice(self, size: int, workers: Workers) -> object:
        """Rows that stand for the whole simulated distribution."""
        blend = self._mapped(self.segments.lattice(size))
        return self.rows.build([Recipe(self.rows, size, blend.take)], False, workers)

    def _mapped(self, blend: Blend) -> Blend:
        return blend if self.marginals is None else self.marginals.apply(blend)
