"""The steps that every sampler shares, from the caller's table to the resampled one."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler

from .._generation import Plan, Provenance, Segments, class_stream, draw_seed
from .._space import Neighborhoods, TableNeighborhoods, fit_space, requested_k
from .._tables import Recipe, Schema, Table, Target, read_table, read_target
from .._utils import (
    COLUMN_SELECTIONS,
    POSITIVE,
    SEEDS,
    THREAD_COUNTS,
    Array,
    Constraints,
    HasMethods,
    Interval,
    StrOptions,
    Workers,
    check_output_fits,
    check_parameters,
    single_threaded_blas,
    warn,
)
from .strategy import requested_counts


@dataclass(frozen=True)
class SampledClass:
    """A class that gets segments, and the k that its size allows."""

    index: int
    label: Any
    members: Array
    k: int


class SegmentSampler(BaseOverSampler):
    """An oversampler whose rows lie on segments. A subclass only chooses the segments."""

    _parameter_constraints: ClassVar[Constraints] = {
        "sampling_strategy": [
            Interval(Real, 0, 1, closed="right"),
            StrOptions({"auto", "minority", "not minority", "not majority", "all"}),
            Mapping,
            callable,
        ],
        "k_neighbors": [POSITIVE, HasMethods(["fit", "kneighbors"])],
        "scaling": [
            StrOptions({"auto", "standard", "robust", "minmax"}),
            HasMethods(["fit", "transform"]),
            None,
        ],
        "categorical_features": COLUMN_SELECTIONS,
        "random_state": SEEDS,
        "n_jobs": THREAD_COUNTS,
        "verbose": ["verbose"],
    }

    sampling_strategy: Any
    k_neighbors: Any
    scaling: Any
    categorical_features: Any
    random_state: Any
    n_jobs: int | None
    verbose: bool

    @abstractmethod
    def _segments(
        self, classes: list[SampledClass], neighborhoods: Neighborhoods, target: Target, seed: int
    ) -> list[Segments]:
        """Return the segments of each class."""

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the original rows, unchanged and in order, then new rows, class by class.

        Parameters
        ----------
        X : array, list, sparse matrix or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), or one-hot of shape (n_samples, n_classes)

        Returns
        -------
        X_resampled, y_resampled
            In the containers and dtypes of X and y.
        """
        return self._fit_resample(X, y)

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        with single_threaded_blas():
            table = self._read(X)
            target = self._read_target(y, len(table))
            requested = requested_counts(self.sampling_strategy, target)
            check_output_fits(
                len(table) + self._most_new_rows(requested, target), table.bytes_per_row()
            )
            neighborhoods = self._neighborhoods(table)
            plans = self._plan(requested, neighborhoods, target)
            recipes = self._recipes(plans, neighborhoods, target)
            X_resampled = table.build(recipes, True, self._workers)
            firsts = np.array([plan.members[0] for plan in plans], np.intp)
            sizes = np.array([plan.size for plan in plans], np.intp)
            return X_resampled, target.with_repeats(firsts, sizes)

    @property
    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _start_fit(self) -> None:
        """Check the parameters, and forget any earlier fit."""
        for name in [name for name in vars(self) if name.endswith("_") and name[-2] != "_"]:
            delattr(self, name)
        check_parameters(self)
        requested_k(self.k_neighbors)

    def _read(self, X: Any) -> Table:
        self._start_fit()
        table = read_table(X, self.categorical_features)
        self._record_columns(table.schema)
        return table

    def _record_columns(self, schema: Schema) -> None:
        self.n_features_in_ = len(schema.names)
        if all(isinstance(name, str) for name in schema.names):
            self.feature_names_in_ = np.array(schema.names, object)

    def _read_target(self, y: Any, n_rows: int) -> Target:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return read_target(y, n_rows)

    def _neighborhoods(self, table: Table) -> TableNeighborhoods:
        space = fit_space(table, self.scaling, has_missing=table.check(self._workers))
        self.scaling_ = space.scaling
        return TableNeighborhoods(table, space, self.k_neighbors, self._workers)

    def _classes_to_sample(self, requested: dict[int, int]) -> list[int]:
        return [index for index, count in requested.items() if count]

    def _most_new_rows(self, requested: dict[int, int], target: Target) -> int:
        return sum(requested.values())

    def _plan(
        self, requested: dict[int, int], neighborhoods: Neighborhoods, target: Target
    ) -> list[Plan]:
        """Decide every new row, without touching a cell."""
        seed = draw_seed(self.random_state)
        classes = self._describe(self._classes_to_sample(requested), target)
        plans = []
        for one, segments in zip(
            classes, self._segments(classes, neighborhoods, target, seed), strict=True
        ):
            size = len(segments) if segments.in_turn or not len(segments) else requested[one.index]
            plans.append(
                Plan(one.index, one.members, segments, class_stream(seed, one.index), size)
            )
        made = requested | {plan.class_index: plan.size for plan in plans}
        self.sampling_strategy_ = {target.labels[index]: size for index, size in made.items()}
        self.provenance_ = Provenance(plans, len(target.codes), keeps_originals=True)
        return plans

    def _describe(self, indices: list[int], target: Target) -> list[SampledClass]:
        k = requested_k(self.k_neighbors)
        classes = []
        for index, members in zip(indices, target.members(indices), strict=True):
            label = target.labels[index]
            name = "X" if label is None else f"Class {label!r}"
            if len(members) == 1:
                raise ValueError(
                    f"{name} has only 1 sample, and a new row needs two parents. Drop that row, "
                    "or leave its class out of fit_resample with a sampling_strategy dict that "
                    "lists the other classes."
                )
            if len(members) <= k:
                warn(
                    f"{name} has only {len(members)} rows, too few for k={k}. "
                    f"Using k={len(members) - 1} for it."
                )
            classes.append(SampledClass(index, label, members, min(k, len(members) - 1)))
        self.k_neighbors_ = {one.label: one.k for one in classes}
        return classes

    def _recipes(
        self, plans: list[Plan], neighborhoods: TableNeighborhoods, target: Target
    ) -> list[Recipe]:
        return [
            Recipe(neighborhoods.rows_of(plan.members), plan.size, plan.blend) for plan in plans
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        return tags


def check_sampler(sampler: Any) -> None:
    if not isinstance(sampler, SegmentSampler):
        raise TypeError(
            f"sampler must be a SmoteSimulator or a SafeLevelSmoteSampler. Got {sampler!r}."
        )
