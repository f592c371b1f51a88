"""The base of every sampler: the shared parameters, and the one rule that a subclass supplies."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import PurePath
from typing import Any, ClassVar, Self

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._generation import Geometry
from .._space import SampledClass, Scaling
from .._tables import ColumnSelection, LinkChoice, TypeChoice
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
    Seed,
    StrOptions,
    single_threaded_blas,
    warn,
)
from .fitting import class_model, plan_resampling, read_labels, read_source, workers_of
from .strategy import Strategy

_BY_CLASS = {"sampling_strategy_", "k_neighbors_", "m_neighbors_", "balance_"}


# scikit-learn reads parameters from the signature of __init__, which the dataclass writes.
@dataclass(kw_only=True, repr=False, eq=False)
class BaseSampler(BaseOverSampler):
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
        "k_neighbors": [POSITIVE, HasMethods(["fit", "kneighbors"])],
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

    @abstractmethod
    def choose_geometry(self, rows: SampledClass) -> Geometry:
        """The sampler's rule: how likely each row of a class is as a base, and its parents."""

    def fit(self, X: Container, y: Container) -> Self:
        """Set every attribute that ``fit_resample`` sets, without building the rows."""
        source = read_source(self, X)
        plan_resampling(self, source, read_labels(self, y, len(source.table)), builds_rows=False)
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
            source = read_source(self, X)
            target = read_labels(self, y, len(source.table))
            rules, plans = plan_resampling(self, source, target)
            requests = [
                class_model(self, source, rules, plan.members, plan.geometry).rows_to_build(
                    source.class_rows(plan.members), rules, plan
                )
                for plan in plans
            ]
            X_resampled = source.table.build(requests, True, workers_of(self))
        firsts = np.array([plan.members[0] for plan in plans], np.intp)
        sizes = np.array([plan.size for plan in plans], np.intp)
        assert target.storage is not None
        return X_resampled, target.storage.with_repeats(firsts, sizes)

    def _one_blas_thread(self) -> AbstractContextManager[object]:
        """Setting the limit once saves each step doing so, but a user's estimator keeps its own."""
        runs_user_code = not (
            isinstance(self.k_neighbors, Integral) and isinstance(self.scaling, str | None)
        )
        return nullcontext() if runs_user_code else single_threaded_blas()

    def __getstate__(self) -> dict[str, object]:
        """skops writes a dict's keys as text, which would lose labels such as None or False."""
        state = super().__getstate__()
        return state | {name: list(state[name].items()) for name in _BY_CLASS & {*state}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {name: dict(state[name]) for name in _BY_CLASS & {*state}})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        return tags


def or_all_rows(base_weights: Array, rows: SampledClass, condition: str) -> Array | None:
    """Return the weights, or warn and return None for equal ones if no row qualifies."""
    if base_weights.any():
        return base_weights
    warn(f"Class {rows.label!r} has no row that {condition}, so all its rows are used as bases.")
    return None


def check_sampler(sampler: object) -> None:
    if not isinstance(sampler, BaseSampler):
        raise TypeError(
            f"sampler must be one of smote_geom's, such as SafeCloudSampler(). Got {sampler!r}."
        )
