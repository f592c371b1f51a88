"""The base of every sampler: the shared parameters, and the one rule that a subclass supplies."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Real
from pathlib import PurePath
from typing import ClassVar, Self

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from joblib import Memory
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from .._generation import ClassRows, Fitting, Geometry, Model, Provenance, Settings, draw_seed
from .._io import ColumnSelection, Target, TypeChoice, read_table
from .._rows import build_rows
from .._space import MemorySource, SampledClass, Scaling, Source, requested_k
from .._structure import LinkChoice
from .._utils import (
    COLUMN_SELECTIONS,
    POSITIVE,
    SEEDS,
    THREAD_COUNTS,
    Array,
    Constraints,
    Container,
    HasMethods,
    Interval,
    SavedSafely,
    Seed,
    StrOptions,
    Workers,
    single_threaded_blas,
    warn,
)
from .attributes import read_required_target, record_columns, start_fit
from .strategy import Strategy, requested_counts

NEIGHBOR_COUNTS: list[object] = [POSITIVE, HasMethods(["fit", "kneighbors"])]


# scikit-learn reads parameters from the signature of __init__, which the dataclass writes.
@dataclass(kw_only=True, repr=False, eq=False)
class BaseSampler(SavedSafely, BaseOverSampler):
    """An oversampler. A subclass adds its own parameters and ``choose_geometry``, and no more."""

    sampling_strategy: Strategy = "auto"
    k_neighbors: int | BaseEstimator = 5
    scaling: Scaling = "auto"
    categorical_features: ColumnSelection = "auto"
    column_types: TypeChoice = "auto"
    linked_columns: LinkChoice = "auto"
    memory: str | PurePath | Memory | None = None
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    _parameter_constraints: ClassVar[Constraints] = {
        "sampling_strategy": [
            Interval(Real, 0, 1, closed="right"),
            StrOptions({"auto", "minority", "not minority", "not majority", "all"}),
            Mapping,
            callable,
        ],
        "k_neighbors": NEIGHBOR_COUNTS,
        "scaling": [
            StrOptions({"auto", "standard", "robust", "minmax", "relevance", "association"}),
            HasMethods(["fit", "transform"]),
            None,
        ],
        "categorical_features": COLUMN_SELECTIONS,
        "column_types": [StrOptions({"auto", "dtypes"}), Mapping],
        "linked_columns": [StrOptions({"auto"}), list, tuple, None],
        "memory": [str, PurePath, HasMethods(["cache"]), None],
        "random_state": SEEDS,
        "n_jobs": THREAD_COUNTS,
        "verbose": ["verbose"],
    }

    # False for a rule that needs the points themselves, and not only who is near whom
    _runs_on_dask: ClassVar[bool] = True

    @abstractmethod
    def choose_geometry(self, rows: SampledClass) -> Geometry:
        """The sampler's rule: how likely each row of a class is as a base, and its parents."""

    def fit(self, X: Container, y: Container) -> Self:
        """Set every attribute that ``fit_resample`` sets, without building the rows."""
        source = self._read_source(X)
        self._plan_resampling(source, self._read_labels(y, len(source.table)), builds_rows=False)
        return self

    def fit_resample(self, X: Container, y: Container) -> tuple[Container, Container]:
        """Return the original rows, unchanged and in order, then new rows, class by class.

        The sampler keeps no cell of X.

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

    def _fit_resample(self, X: Container, y: Container) -> tuple[Container, Container]:
        with self._one_blas_thread():
            source = self._read_source(X)
            target = self._read_labels(y, len(source.table))
            model, added = self._plan_resampling(source, target)
            requests = [
                one.request(
                    source.class_rows(one.plan.members), model.rules, slice(0, one.plan.size)
                )
                for one in added
            ]
            X_resampled = build_rows(requests, self._workers(), source.table)
        firsts = np.array([one.plan.members[0] for one in added], np.intp)
        sizes = np.array([one.plan.size for one in added], np.intp)
        assert target.storage is not None
        return X_resampled, target.storage.with_repeats(firsts, sizes)

    def _workers(self) -> Workers:
        return Workers(self.n_jobs, self.verbose)

    def _settings(self) -> Settings:
        k = requested_k(self.k_neighbors)
        return Settings(self.choose_geometry, k, self.scaling, self.linked_columns, self._workers())

    def _most_new_rows(self, target: Target) -> dict[int, int]:
        """Each targeted class's index and its new rows, unless its geometry makes fewer."""
        return requested_counts(self.sampling_strategy, target)

    def _start_fit(self) -> None:
        start_fit(self)
        requested_k(self.k_neighbors)

    def _read_source(self, X: Container) -> MemorySource:
        """Start a fit on a table in memory."""
        self._start_fit()
        table = read_table(X, self.categorical_features, column_types=self.column_types)
        return MemorySource(table, self._workers(), self.k_neighbors, _opened(self.memory))

    def _read_labels(self, y: Container, n_rows: int) -> Target:
        return read_required_target(self, y, n_rows)

    def _plan_resampling(
        self, source: Source, target: Target, builds_rows: bool = True
    ) -> tuple[Model, list[ClassRows]]:
        """Fit, and decide every row that ``fit_resample`` adds."""
        requested = self._most_new_rows(target)
        if builds_rows:
            source.check_room_for(sum(requested.values()))
        indices = [index for index, count in requested.items() if count]
        seed = draw_seed(self.random_state)
        model = Fitting(self._settings(), source, target, indices, seed).model()
        added = [model.plan_class(index, requested[index], seed) for index in indices]
        made = requested | {one.plan.class_index: one.plan.size for one in added}
        self._record(model, len(target.codes))
        self.sampling_strategy_ = {target.labels[index]: size for index, size in made.items()}
        plans = [one.plan for one in added]
        self.provenance_ = Provenance(plans, len(target.codes), keeps_originals=True)
        return model, added

    def _record(self, model: Model, n_rows: int) -> None:
        """Set the attributes that describe a model. None of them holds a cell of the table."""
        record_columns(self, model.schema, model.rules.types)
        self.links_ = [link.description for link in model.rules.links]
        self.scaling_ = model.scaling
        self.k_neighbors_ = {model.labels[index]: one.k for index, one in model.classes.items()}
        if model.safe_levels or "m_neighbors" in self._parameter_constraints:
            self.m_neighbors_, self.safe_levels_ = {}, np.full(n_rows, -1, np.int32)
            for index, (m, levels) in model.safe_levels.items():
                self.m_neighbors_[model.labels[index]] = m
                self.safe_levels_[model.classes[index].members] = levels

    def _one_blas_thread(self) -> AbstractContextManager[object]:
        """Setting the limit once saves each step doing so, but a user's estimator keeps its own."""
        runs_user_code = any(hasattr(value, "fit") for value in vars(self).values())
        return nullcontext() if runs_user_code else single_threaded_blas()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        return tags


def _opened(memory: str | PurePath | Memory | None) -> Memory | None:
    if not isinstance(memory, str | PurePath):
        return memory
    try:
        return Memory(str(memory), verbose=0)
    except OSError as error:
        raise ValueError(
            f"memory must name a folder that can be written to, but {str(memory)!r} gave: "
            f"{error.strerror}. Pass another path, or None."
        ) from None


def or_all_rows(base_weights: Array, rows: SampledClass, condition: str) -> Array | None:
    """Return the weights, or warn and return None for equal ones if no row qualifies."""
    if base_weights.any():
        return base_weights
    warn(f"Class {rows.label!r} has no row that {condition}, so all its rows are used as bases.")
    return None


def seeded_clone(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """A helper with no seed of its own follows the sampler's."""
    estimator = clone(estimator)
    if estimator.get_params().get("random_state", seed) is None:
        estimator.set_params(random_state=seed)
    return estimator


def check_sampler(sampler: object) -> None:
    if not isinstance(sampler, BaseSampler):
        raise TypeError(
            "sampler must be one of smote_geom's oversamplers, such as SafeCloudSampler(). "
            f"Got {sampler!r}."
        )
