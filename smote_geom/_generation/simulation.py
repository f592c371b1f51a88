"""A fitted simulator: real rows and each class's geometry, from which any batch can be built."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._io import LabelStorage, Table, Target
from .._rows import Disguise, ParentMix, RowRules, RowsToBuild, StandIns, build_rows
from .._utils import Array, Container, SavedSafely, Workers, shifted
from .model import ClassModel, Model
from .moments import exact_moments
from .plans import ClassPlan, MixedPlan


@dataclass(frozen=True)
class Simulation(SavedSafely):
    """``rows`` is a copy of the fitted table, class by class, and ``starts`` says where each is."""

    rows: Table
    starts: Array
    rules: RowRules
    models: list[ClassModel]
    labels: list[object]
    # One label of each class in y's own container, or None without y
    label_examples: LabelStorage | None
    disguise: Disguise

    @classmethod
    def of(cls, model: Model, table: Table, target: Target) -> Self:
        rules, models = model.rules, list(model.classes.values())
        rows = table.take(np.concatenate([one.members for one in models]))
        firsts = np.array([one.members[0] for one in models])
        examples = None if target.storage is None else target.storage.take(firsts)
        return cls(
            rows,
            np.cumsum(target.counts) - target.counts,
            rules,
            models,
            target.labels,
            examples,
            Disguise.of(StandIns.of(rows, rules.types), rows, rules),
        )

    def plan(self, size: int, index: int | None, seed: int) -> ClassPlan | MixedPlan:
        """Plan rows of one class, or of all if ``index`` is None."""
        self.disguise.stand_ins.announce(size)
        if index is None and len(self.models) > 1:
            members = [model.members for model in self.models]
            return MixedPlan(members, [model.geometry for model in self.models], seed, size)
        model = self.models[index or 0]
        return ClassPlan(index or 0, model.members, model.geometry, seed, size)

    def build(
        self, plan: ClassPlan | MixedPlan, part: slice, workers: Workers, return_y: bool = False
    ) -> Container:
        def mix(piece: slice) -> ParentMix:
            piece = shifted(piece, part.start)
            if isinstance(plan, ClassPlan):
                drawn = self._mix(plan.class_index, plan.draws(piece))
            else:
                by_class, order = plan.draws_by_class(piece)
                drawn = _shuffled([self._mix(*pair) for pair in by_class], order)
            return replace(drawn, serial=piece.start)

        request = RowsToBuild(self.rows, self.rules, part.stop - part.start, mix, self.disguise)
        rows = build_rows([request], workers)
        return (rows, self.build_labels(plan, part)) if return_y else rows

    def build_lattice(self, index: int, size: int, workers: Workers) -> Container:
        """Rows of one class that stand for its whole simulated distribution."""
        mix = replace(self._mix(index, self.models[index].geometry.lattice(size)), serial=0)
        return build_rows(
            [RowsToBuild(self.rows, self.rules, size, mix.take, self.disguise)], workers
        )

    def build_labels(self, plan: ClassPlan | MixedPlan, part: slice) -> Container:
        assert self.label_examples is not None
        if isinstance(plan, MixedPlan):
            return self.label_examples.take(plan.classes(part)).to_native()
        return self.label_examples.take(
            np.full(part.stop - part.start, plan.class_index)
        ).to_native()

    def moments(self, index: int) -> tuple[Array, Array]:
        model = self.models[index]
        rows = self.rows.take(self.starts[index] + np.arange(len(model.members)))
        return exact_moments(rows, model.geometry)

    def _mix(self, index: int, draws: Array) -> ParentMix:
        mix, start = self.models[index].mix(draws), self.starts[index]
        if not start:
            return mix
        sources = None if mix.sources is None else mix.sources + start
        return replace(mix, parents=mix.parents + start, sources=sources)


def _shuffled(mixes: Sequence[ParentMix], order: Array) -> ParentMix:
    def field(name: str, axis: int) -> Array | None:
        parts = [getattr(mix, name) for mix in mixes]
        return None if parts[0] is None else np.concatenate(parts, axis).take(order, axis)

    parents, other_weights = field("parents", 1), field("other_weights", 1)
    assert parents is not None
    assert other_weights is not None
    return ParentMix(parents, other_weights, field("keys", 0), field("sources", 0))
