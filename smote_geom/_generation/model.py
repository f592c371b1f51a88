"""The fitted model, from which resampling, simulation and Dask all plan and build their rows."""

from dataclasses import dataclass, replace

from .._io import Schema, Table
from .._rows import ParentMix, RowRules, RowsToBuild
from .._space import Scaling
from .._utils import Array, shifted
from .geometry import Geometry
from .marginals import MarginalMap
from .plans import ClassPlan


@dataclass(frozen=True)
class ClassModel:
    """One class's geometry and, under ``preserve="marginals"``, its map."""

    members: Array
    k: int
    geometry: Geometry
    marginals: MarginalMap | None

    def mix(self, draws: Array, start: int = 0) -> ParentMix:
        """Parents are positions within the class."""
        mix = self.geometry.mix(draws, start)
        return mix if self.marginals is None else self.marginals.apply(mix)


@dataclass(frozen=True)
class ClassRows:
    """The rows that resampling adds to one class. Only ``plan`` is sure to hold no real cell."""

    model: ClassModel
    plan: ClassPlan
    # Among the model's classes
    place: int

    def mix(self, part: slice) -> ParentMix:
        return self.model.mix(self.plan.draws(part), part.start)

    def request(
        self, parents: Table, rules: RowRules, span: slice, places: Array | None = None
    ) -> RowsToBuild[Table]:
        """``parents`` holds the class's rows, or only some, each at its entry of ``places``."""

        def mix(part: slice) -> ParentMix:
            drawn = self.mix(shifted(part, span.start))
            return drawn if places is None else replace(drawn, parents=places[drawn.parents])

        if rules.shifts is not None:
            rules = replace(rules, shifts=rules.shifts.only(self.place))
        return RowsToBuild(parents, rules, span.stop - span.start, mix)


@dataclass(frozen=True)
class Model:
    """A class is known by its index in ``labels``. ``safe_levels`` holds its m and its levels."""

    schema: Schema
    labels: list[object]
    scaling: Scaling
    rules: RowRules
    classes: dict[int, ClassModel]
    safe_levels: dict[int, tuple[int, Array]]

    def plan_class(self, index: int, size: int, seed: int) -> ClassRows:
        """A geometry with a fixed size overrules ``size``."""
        model = self.classes[index]
        fixed_size = model.geometry.fixed_size
        size = size if fixed_size is None else fixed_size
        model = replace(model, geometry=model.geometry.for_size(size))
        plan = ClassPlan(index, model.members, model.geometry, seed, size)
        return ClassRows(model, plan, list(self.classes).index(index))
