"""Fitting, written once for every sampler and every source.

source -> column types -> search space -> neighbourhoods -> geometries -> links -> model
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from .._io import Target
from .._rows import RowRules, fit_rules
from .._space import MemorySource, Neighborhoods, SampledClass, Scaling, Source, fit_space
from .._structure import Link, LinkChoice, find_links, infer_types, listed_links
from .._utils import Workers, cached_property, warn
from .clouds import Clouds
from .effects import fit_shifts
from .geometry import Geometry
from .marginals import MarginalMap
from .model import ClassModel, Model


@dataclass(frozen=True)
class Settings:
    """All that fitting knows of a sampler.

    Attributes
    ----------
    choose_geometry : callable
    k, scaling, linked_columns, workers, preserve
        The sampler's parameters.
    prefers_association : bool
        Whether ``scaling="auto"`` means ``"association"``, and not the published algorithm's.
    """

    choose_geometry: Callable[[SampledClass], Geometry]
    k: int
    scaling: Scaling
    linked_columns: LinkChoice
    workers: Workers
    preserve: Literal["moments", "marginals"] | None = None
    prefers_association: bool = False


class Fitting:
    """The work that all values of k share, for the classes at ``indices``."""

    def __init__(
        self, settings: Settings, source: Source, target: Target, indices: list[int], seed: int = 0
    ) -> None:
        self._settings, self._source, self._target, self._seed = settings, source, target, seed
        subset = source.subset
        if settings.preserve == "marginals" and subset.schema.storage == "sparse":
            raise ValueError(
                "preserve='marginals' would densify sparse X. "
                "Use preserve='moments', or pass dense data."
            )
        members = dict(zip(indices, target.members(indices), strict=True))
        for index, rows in members.items():
            _check_size(target.labels[index], len(rows), settings.k)
        self._listed_links = listed_links(settings.linked_columns, subset.schema)
        self._types = types = infer_types(subset)
        scaling = settings.scaling
        # A term matrix has one unit, and keeps it.
        if scaling == "auto" and settings.prefers_association and not types.is_term_matrix:
            scaling = "association"
        labels = None if target.storage is None else target.codes
        self._space = fit_space(source, types, scaling, labels)
        self._neighborhoods = Neighborhoods(source, self._space, target, members)

    def model(self, k: int | None = None) -> Model:
        """Given several values of k in turn, the largest first, one search serves them all."""
        settings, neighborhoods = self._settings, self._neighborhoods
        sampled = [
            SampledClass(index, k or settings.k, self._seed, neighborhoods)
            for index in neighborhoods.members
        ]
        geometries = [settings.choose_geometry(rows) for rows in sampled]
        rules = self._fit_rules(geometries)
        if rules.low is not None and settings.preserve != "marginals":
            members = list(neighborhoods.members.values())
            rules = replace(rules, shifts=fit_shifts(self._source, rules, members, geometries))
        classes = {
            rows.index: self._class_model(rows, geometry, rules)
            for rows, geometry in zip(sampled, geometries, strict=True)
        }
        schema, safe_levels = self._source.subset.schema, dict(neighborhoods.safe_levels)
        return Model(schema, self._target.labels, self._space.scaling, rules, classes, safe_levels)

    def _fit_rules(self, geometries: list[Geometry]) -> RowRules:
        source, preserve = self._source, self._settings.preserve
        is_cloud = any(isinstance(geometry, Clouds) for geometry in geometries)
        stays_between = all(geometry.stays_between_parents for geometry in geometries)
        # Between two complete rows of continuous numbers, every order and sum holds anyway, and
        # the published algorithms stay as they are.
        is_safe = stays_between and self._types.is_continuous and not source.has_missing
        is_safe = is_safe and source.subset.schema.is_all_numbers and not self._listed_links
        # A published rule that extrapolates does so freely only where all columns are continuous.
        extrapolates = preserve is None and not stays_between
        is_clipped = is_cloud or (extrapolates and not self._types.is_continuous)
        return fit_rules(
            source.subset,
            self._types,
            self._listed_links + ([] if is_safe else self._learned_links),
            extremes=source.extremes if is_clipped else None,
            passes_bounds=preserve == "moments",
            stays_in_range=preserve is None and (is_cloud or stays_between),
        )

    def _class_model(self, rows: SampledClass, geometry: Geometry, rules: RowRules) -> ClassModel:
        marginals = None
        if self._settings.preserve == "marginals":
            assert isinstance(self._source, MemorySource)
            cells = self._source.class_rows(rows.members)
            marginals = MarginalMap(cells, rules, geometry, self._settings.workers)
        return ClassModel(rows.members, rows.k, geometry, marginals)

    @cached_property
    def _learned_links(self) -> list[Link]:
        if self._settings.linked_columns is None:
            return []
        return find_links(self._source.subset, self._types)


def _check_size(label: object, n_rows: int, k: int) -> None:
    if n_rows == 1 and label is None:
        raise ValueError("X has only 1 sample, and a new row needs two parents. Pass more rows.")
    if n_rows == 1:
        raise ValueError(
            f"Class {label!r} has only 1 sample, and a new row needs two parents. Drop that row. "
            "In fit_resample, you can instead leave its class out with a sampling_strategy dict "
            "that lists the other classes."
        )
    if n_rows <= k:
        name = "X" if label is None else f"Class {label!r}"
        warn(f"{name} has only {n_rows} rows, too few for k={k}. Using k={n_rows - 1} for it.")
