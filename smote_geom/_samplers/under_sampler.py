"""imbalanced-learn's under-samplers and cleaners, on raw tables."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling import (
    EditedNearestNeighbours,
    NearMiss,
    NeighbourhoodCleaningRule,
    RepeatedEditedNearestNeighbours,
)
from imblearn.under_sampling.base import BaseUnderSampler
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags

from .._io import Table, Target, TypeChoice, class_index, read_table
from .._neighbors import ExactNeighbors
from .._space import MemorySource, Neighborhoods, Scaling, fit_space
from .._structure import infer_types
from .._utils import Array, Container, HasMethods, SavedSafely, Workers, restoring_blas_limits
from .attributes import read_required_target, record_columns, start_fit
from .base import BaseSampler
from .descriptions import with_shared_descriptions
from .strategy import labels_array

# The selectors that search with an estimator if given one, and how many more neighbours than
# their number that estimator must find. The others need a classifier, or build their own search.
_EXTRA_NEIGHBORS = {
    EditedNearestNeighbours: 1,
    RepeatedEditedNearestNeighbours: 1,
    NeighbourhoodCleaningRule: 1,
    NearMiss: 0,
}


@with_shared_descriptions
@dataclass(repr=False, eq=False)
class TableUnderSampler(SavedSafely, BaseUnderSampler):
    """Drop rows of a raw table with one of imbalanced-learn's under-samplers or cleaners.

    The selector sees the table as the oversamplers do: scaled, with categories encoded, missing
    cells filled and identifiers left out. The rows that it keeps come back unchanged.

    Parameters
    ----------
    selector : sampler that sets ``sample_indices_``
        Such as ``TomekLinks()``, ``EditedNearestNeighbours()`` or ``NearMiss()``. It is cloned,
        and not kept. Its own parameters say which classes shrink, and seed it.
    $scaling
    $column_types

    Attributes
    ----------
    sample_indices_ : ndarray of shape (n_kept_rows,)
        The position in X of each row of the output.
    sampling_strategy_ : dict
        The selector's: a number of rows for each targeted class.
    $scaling_
    $column_types_
    $n_features_in_
    $feature_names_in_

    Examples
    --------
    >>> from imblearn.under_sampling import TomekLinks
    >>> from smote_geom import TableUnderSampler
    >>> X = [[1.0, "red"], [1.1, "red"], [1.2, "blue"], [5.0, "blue"]]
    >>> TableUnderSampler(TomekLinks()).fit_resample(X, ["ill", "well", "well", "well"])
    ([[1.0, 'red'], [1.2, 'blue'], [5.0, 'blue']], ['ill', 'well', 'well'])
    """

    selector: BaseEstimator
    _: KW_ONLY
    scaling: Scaling = "auto"
    column_types: TypeChoice = "auto"

    _parameter_constraints: ClassVar = {
        "selector": [HasMethods(["fit_resample"])],
        "scaling": BaseSampler._parameter_constraints["scaling"],
        "column_types": BaseSampler._parameter_constraints["column_types"],
    }

    def fit(self, X: Container, y: Container) -> Self:
        """Choose the rows, and set every attribute that ``fit_resample`` sets."""
        self._select(X, y)
        return self

    def fit_resample(self, X: Container, y: Container) -> tuple[Container, Container]:
        """Return the rows that the selector keeps, in its order and in the containers of X and y.

        A pandas frame gets a fresh index. The old one is ``X.index[sampler.sample_indices_]``.
        """
        return self._fit_resample(X, y)

    def _fit_resample(self, X: Container, y: Container) -> tuple[Container, Container]:
        table, target = self._select(X, y)
        assert target.storage is not None
        kept = self.sample_indices_
        return table.take(kept).to_native(), target.storage.take(kept).to_native()

    def _select(self, X: Container, y: Container) -> tuple[Table, Target]:
        start_fit(self)
        _check_only_selects(self.selector)
        table = read_table(X, "auto", column_types=self.column_types)
        target = read_required_target(self, y, len(table))
        selector = _prepared(self.selector, target)

        source = MemorySource(table, Workers())
        types = infer_types(source.subset)
        space = fit_space(source, types, self.scaling, target.codes)
        # Relevance is weighed for one class, and the rarest is the one at stake.
        rarest = int(target.counts.argmin())
        members = {rarest: np.flatnonzero(target.codes == rarest)}
        points = Neighborhoods(source, space, target, members).points(rarest)
        if _asks_about_most_rows(self.selector):
            search = selector.n_neighbors.set_params(n_jobs=selector.n_jobs).fit(points)
            others = search.kneighbors(None, search.n_neighbors - 1, return_distance=False)
            points = np.arange(len(table))[:, None]
            selector.set_params(n_neighbors=_KnownNeighbors(np.hstack([points, others])))
        with restoring_blas_limits():
            selector.fit_resample(points, target.codes.astype(np.intp))

        if not hasattr(selector, "sample_indices_"):
            raise _not_a_selector(selector)
        record_columns(self, table.schema, types)
        self.scaling_ = space.scaling
        self.sample_indices_ = np.asarray(selector.sample_indices_, np.intp)
        by_index = getattr(selector, "sampling_strategy_", {})
        self.sampling_strategy_ = {target.labels[index]: by_index[index] for index in by_index}
        return table, target

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.sampler_tags.sample_indices = True
        return tags


@dataclass(repr=False, eq=False)
class _KnownNeighbors(BaseEstimator):
    """Answers from a finished search, for a selector that is given row numbers as its X."""

    graph: Array
    n_jobs: int | None = None

    def fit(self, row_numbers: Array) -> Self:
        return self

    def kneighbors(self, row_numbers: Array, return_distance: bool) -> Array:
        return self.graph[row_numbers[:, 0]]

    # imbalanced-learn looks for this method, but never calls it.
    kneighbors_graph = kneighbors


def _asks_about_most_rows(selector: BaseEstimator) -> bool:
    """ENN asks class by class, where one search among all rows would need only half the pairs."""
    if type(selector) is not EditedNearestNeighbours:
        return False
    count = selector.n_neighbors
    is_count = isinstance(count, Integral) and int(count) > 0
    return is_count and selector.sampling_strategy in ("all", "auto")


def _check_only_selects(selector: BaseEstimator) -> None:
    """Refuse before any work what is known to make rows. Others' samplers may lack the tag."""
    if isinstance(selector, BaseOverSampler):
        raise ValueError(
            f"selector must only drop rows, but {type(selector).__name__} adds some. The "
            "oversamplers of smote_geom and RandomOverSampler take raw tables by themselves."
        )
    is_known = type(selector).__module__.startswith("imblearn.under_sampling")
    if is_known and not get_tags(selector).sampler_tags.sample_indices:
        raise _not_a_selector(selector)


def _not_a_selector(selector: BaseEstimator) -> ValueError:
    return ValueError(
        f"selector must choose among the real rows and list them in sample_indices_, but "
        f"{type(selector).__name__} does not: it may make rows of its own. Pass one such as "
        "TomekLinks, EditedNearestNeighbours, NearMiss or RandomUnderSampler."
    )


def _prepared(selector: BaseEstimator, target: Target) -> BaseEstimator:
    """A clone that takes class indices for labels, and uses the exact search where it can."""
    selector = clone(selector)
    extra = _EXTRA_NEIGHBORS.get(type(selector))
    for name, value in selector.get_params().items():
        if name.endswith(("sampling_strategy", "class_weight")):
            selector.set_params(**{name: _by_class_index(value, target, name)})
        is_count = name in ("n_neighbors", "n_neighbors_ver3") and isinstance(value, Integral)
        # The selector itself explains a count that is not positive.
        if is_count and extra is not None and value > 0:
            selector.set_params(**{name: ExactNeighbors(n_neighbors=value + extra)})
    return selector


def _by_class_index(value: Any, target: Target, name: str) -> Any:
    """Some selectors work only on the labels 0, 1, 2 and so on, and none on mixed types."""
    if callable(value):
        chosen = _by_class_index(value(labels_array(target)[target.codes]), target, name)
        return lambda _: chosen
    if isinstance(value, Mapping):
        return {class_index(target.labels, label, name): value[label] for label in value}
    if isinstance(value, list):
        return [class_index(target.labels, label, name) for label in value]
    return value
