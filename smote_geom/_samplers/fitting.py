"""Fitting, written once for every sampler and every source.

    source -> column types -> search space -> neighbourhoods -> geometries -> links -> plans

These functions set the sampler's fitted attributes. None of those holds a cell of the table.
"""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TypeAlias

import numpy as np
from joblib import Memory
from sklearn.base import BaseEstimator

from .._generation import (
    ClassModel,
    ClassPlan,
    Clouds,
    Geometry,
    MarginalMap,
    Provenance,
    draw_seed,
)
from .._space import (
    MemorySource,
    Neighborhoods,
    SampledClass,
    Scaling,
    Source,
    fit_space,
    requested_k,
)
from .._tables import (
    CONTINUOUS,
    ColumnTypes,
    Link,
    RowRules,
    Target,
    TypesByName,
    find_links,
    fit_rules,
    infer_types,
    listed_links,
    read_table,
    read_target,
)
from .._utils import Array, Container, Workers, cached_property, check_parameters, warn
from .strategy import requested_counts

# A BaseSampler, whose module imports this one
Sampler: TypeAlias = BaseEstimator


def workers_of(sampler: Sampler) -> Workers:
    return Workers(sampler.n_jobs, sampler.verbose)


def start_fit(sampler: Sampler) -> None:
    """Check the parameters, and forget any earlier fit."""
    for name in [name for name in vars(sampler) if name.endswith("_") and name[-2] != "_"]:
        delattr(sampler, name)
    check_parameters(sampler)
    requested_k(sampler.k_neighbors)


def read_source(sampler: Sampler, X: Container) -> MemorySource:
    """Start a fit on a table in memory."""
    start_fit(sampler)
    table = read_table(X, sampler.categorical_features, column_types=sampler.column_types)
    if _preserve(sampler) == "marginals" and table.schema.storage == "sparse":
        raise ValueError(
            "preserve='marginals' would densify sparse X. "
            "Use preserve='moments', or pass dense data."
        )
    memory = sampler.memory
    if isinstance(memory, str | PurePath):
        memory = Memory(str(memory), verbose=0)
    return MemorySource(table, workers_of(sampler), sampler.k_neighbors, memory)


def read_labels(sampler: Sampler, y: Container, n_rows: int) -> Target:
    if y is None:
        raise ValueError(
            f"{type(sampler).__name__} requires y to be passed, but the target y is None."
        )
    return read_target(y, n_rows)


def plan_resampling(
    sampler: Sampler, source: Source, target: Target, builds_rows: bool = True
) -> tuple[RowRules, list[ClassPlan]]:
    """Decide every row that ``fit_resample`` adds."""
    requested = requested_counts(sampler.sampling_strategy, target)
    # A single pass makes up to one row for each real row, however many were asked for.
    is_single_pass = getattr(sampler, "single_pass", False)
    if builds_rows:
        source.check_room_for(len(target.codes) if is_single_pass else sum(requested.values()))
    indices = [index for index, count in requested.items() if count or is_single_pass]
    advice = ", or leave its class out with a sampling_strategy dict that lists the other classes"
    fit = Fit.start(sampler, source, target, indices, draw_seed(sampler.random_state), advice)
    geometries, rules = fit.finish()
    plans = []
    for rows, geometry in zip(fit.classes, geometries, strict=True):
        size = requested[rows.index] if geometry.fixed_size is None else geometry.fixed_size
        plans.append(ClassPlan(rows.index, rows.members, geometry, rows.seed, size))
    made = requested | {plan.class_index: plan.size for plan in plans}
    sampler.sampling_strategy_ = {target.labels[index]: size for index, size in made.items()}
    sampler.provenance_ = Provenance(plans, len(target.codes), keeps_originals=True)
    return rules, plans


@dataclass
class Fit:
    """A fit whose search is ready. ``finish`` may be called again with a smaller k."""

    sampler: Sampler
    source: Source
    types: ColumnTypes
    listed_links: list[Link]
    neighborhoods: Neighborhoods
    classes: list[SampledClass]

    @classmethod
    def start(
        cls,
        sampler: Sampler,
        source: Source,
        target: Target,
        indices: list[int],
        seed: int = 0,
        advice: str = "",
    ) -> "Fit":
        """Prepare the classes at ``indices``. ``advice`` is a way out for a class of one row."""
        schema, k = source.subset.schema, requested_k(sampler.k_neighbors)
        sampler.n_features_in_ = len(schema.names)
        if all(isinstance(name, str) for name in schema.names):
            sampler.feature_names_in_ = np.array(schema.names, object)
        members = dict(zip(indices, target.members(indices), strict=True))
        for index, rows in members.items():
            _check_size(target.labels[index], len(rows), k, advice)
        listed = listed_links(sampler.linked_columns, schema)
        types = infer_types(source.subset, sampler.column_types)
        labels = None if target.storage is None else target.codes
        space = fit_space(source, types, _scaling(sampler, types), labels)
        sampler.column_types_ = TypesByName(schema.names, types.codes)
        sampler.scaling_ = space.scaling
        neighborhoods = Neighborhoods(source, space, target, members)
        classes = [SampledClass(index, k, seed, neighborhoods) for index in indices]
        return cls(sampler, source, types, listed, neighborhoods, classes)

    def finish(self, k: int | None = None) -> tuple[list[Geometry], RowRules]:
        """Apply the sampler's rule to each class, and fit the rules that its rows need."""
        sampler = self.sampler
        classes = self.classes if k is None else [replace(c, requested_k=k) for c in self.classes]
        geometries = [sampler.choose_geometry(rows) for rows in classes]
        is_cloud = any(isinstance(geometry, Clouds) for geometry in geometries)
        stays_between = all(geometry.stays_between_parents for geometry in geometries)
        # Between two complete rows of continuous numbers, every order and equation holds anyway.
        is_safe = stays_between and self.types.is_continuous and not self.source.has_missing
        is_safe = is_safe and self.source.subset.schema.is_all_numbers and not self.listed_links
        links = self.listed_links + ([] if is_safe else self._learned_links)
        rules = fit_rules(
            self.source.subset,
            self.types,
            links,
            extremes=self.source.extremes if is_cloud else None,
            passes_bounds=_preserve(sampler) == "moments",
            stays_in_range=_preserve(sampler) is None and (is_cloud or stays_between),
        )
        sampler.links_ = [link.description for link in links]
        sampler.k_neighbors_ = {rows.label: rows.k for rows in classes}
        self._record_safe_levels()
        if _preserve(sampler):
            is_known = (rules.treatments == CONTINUOUS).any()
            sampler.balance_ = {
                rows.label: one.balance if is_known else replace(one.balance, copy_share=np.nan)
                for rows, one in zip(classes, geometries, strict=True)
            }
        return geometries, rules

    @cached_property
    def _learned_links(self) -> list[Link]:
        if self.sampler.linked_columns is None:
            return []
        return find_links(self.source.subset, self.types)

    def _record_safe_levels(self) -> None:
        found, target = self.neighborhoods.safe_levels, self.neighborhoods.target
        if found or hasattr(self.sampler, "m_neighbors"):
            self.sampler.m_neighbors_ = {target.labels[index]: m for index, (m, _) in found.items()}
            self.sampler.safe_levels_ = np.full(len(target.codes), -1, np.int32)
            for index, (_, levels) in found.items():
                self.sampler.safe_levels_[self.neighborhoods.members[index]] = levels


def class_model(
    sampler: Sampler, source: MemorySource, rules: RowRules, members: Array, geometry: Geometry
) -> ClassModel:
    marginals = None
    if _preserve(sampler) == "marginals":
        marginals = MarginalMap(source.class_rows(members), rules, geometry, workers_of(sampler))
    return ClassModel(members, geometry, marginals)


def _scaling(sampler: Sampler, types: ColumnTypes) -> Scaling:
    """Only segments follow the published algorithm. A term matrix has one unit, and keeps it."""
    is_cloud = getattr(sampler, "geometry", None) == "cloud"
    if sampler.scaling == "auto" and is_cloud and not types.is_term_matrix:
        return "association"
    return sampler.scaling


def _preserve(sampler: Sampler) -> str | None:
    return getattr(sampler, "preserve", None)


def _check_size(label: object, n_rows: int, k: int, advice: str) -> None:
    name = "X" if label is None else f"Class {label!r}"
    if n_rows == 1:
        way_out = "Pass more rows" if label is None else f"Drop that row{advice}"
        raise ValueError(f"{name} has only 1 sample, and a new row needs two parents. {way_out}.")
    if n_rows <= k:
        warn(f"{name} has only {n_rows} rows, too few for k={k}. Using k={n_rows - 1} for it.")
