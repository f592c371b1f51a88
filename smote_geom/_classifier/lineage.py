"""Run the samplers, and know which of the caller's rows each resampled row came from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._generation import Provenance
from .._io import Target, read_table, read_target
from .._neighbors import ExactNeighbors
from .._space import MemorySource, fit_space
from .._structure import infer_types
from .._utils import Array, Workers, cached_property, take_rows
from .chain import adds_rows
from .fit_parameters import length_of, parameters_at, repeated_rows, take


@dataclass(frozen=True)
class Rows:
    """Some of the caller's rows, and their positions among all ``n_given``."""

    X: Any
    y: Any
    positions: Array
    n_given: int

    @classmethod
    def all_of(cls, X: Any, y: Any) -> Self:
        n_rows = length_of(X) or 0
        return cls(X, y, np.arange(n_rows), n_rows)

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: Array) -> Self:
        X, y = take(rows, self.X, self.y)
        return type(self)(X, y, self.positions[rows], self.n_given)

    def with_weight(self, weights: Array) -> Self:
        """Leave out the rows of weight 0. ``weights`` has one for each given row."""
        own = weights[self.positions]
        return self if own.all() else self.take(np.flatnonzero(own))


class Resampling:
    """Fits the samplers in place, on ``real``. X and y are their output."""

    def __init__(self, samplers: list[BaseEstimator], real: Rows) -> None:
        self.real, self._samplers = real, samplers
        self.X, self.y = real.X, real.y
        for sampler in samplers:
            self.X, self.y = sampler.fit_resample(self.X, self.y)

    @property
    def has_new_rows(self) -> bool:
        return adds_rows(self._samplers)

    def following(self, parameters: dict[str, Any], per_row: list[str]) -> dict[str, Any]:
        """The parameters, with those that have a value for each given row made to follow it."""
        if not per_row:
            return parameters
        return parameters_at(self.real.positions[self.sources], parameters, per_row)

    def repeat(self, counts: Array) -> None:
        """Repeat each row by the count of its source. ``counts`` has one for each given row."""
        repeats = repeated_rows(counts[self.real.positions[self.sources]], np.shape(self.X)[1])
        self.X, self.y, self.sources = take(repeats, self.X, self.y, self.sources)

    def check_sources_are_known(self, needed_for: list[str]) -> None:
        if needed_for and self._silent_sampler is not None:
            names = " and ".join(needed_for)
            raise ValueError(
                f"{type(self._silent_sampler).__name__} does not say where its rows come from, so "
                f"{names} cannot follow them. Use a sampler of smote_geom, or leave out {names}."
            )

    @cached_property
    def sources(self) -> Array:
        """Each row's place in ``real``. A new row has its heaviest parent's.

        If a sampler does not say, the nearest real row of the class stands in for that parent.
        """
        if self._silent_sampler is not None:
            return _nearest_of_own_class(self.real, self.X, self.y)
        rows = np.arange(len(self.real))
        for step in self._samplers:
            if _has_provenance(step):
                rows = step.provenance_.expand(rows)
            else:
                rows = rows[np.asarray(step.sample_indices_)]
        return rows

    def renumber_by_given_rows(self) -> None:
        """Make the samplers' attributes refer to the caller's X. Call it last.

        New rows have no place there, so the steps after the first that adds any stay as they are.
        """
        rows, n_given = self.real.positions, self.real.n_given
        for step in self._samplers:
            if not np.array_equal(rows, np.arange(n_given)):
                _renumber(step, rows, n_given)
            if adds_rows([step]) or not hasattr(step, "sample_indices_"):
                return
            rows = step.sample_indices_

    @property
    def _silent_sampler(self) -> BaseEstimator | None:
        return next((step for step in self._samplers if not _names_sources(step)), None)


def target_of(y: Any) -> Target:
    return read_target(y, length_of(y) or 0)


def _has_provenance(step: BaseEstimator) -> bool:
    return isinstance(getattr(step, "provenance_", None), Provenance)


def _names_sources(step: BaseEstimator) -> bool:
    return _has_provenance(step) or hasattr(step, "sample_indices_")


def _renumber(step: BaseEstimator, rows: Array, n_given: int) -> None:
    """The step was fitted on these of the given rows."""
    if _has_provenance(step):
        step.provenance_ = step.provenance_.renumbered(rows, n_given)
    if hasattr(step, "sample_indices_"):
        step.sample_indices_ = rows[np.asarray(step.sample_indices_)]
    if hasattr(step, "safe_levels_"):
        levels = np.full(n_given, -1, step.safe_levels_.dtype)
        levels[rows] = step.safe_levels_
        step.safe_levels_ = levels


def _nearest_of_own_class(real: Rows, X: Any, y: Any) -> Array:
    tables = [read_table(one, column_types="dtypes", spellings={}) for one in (real.X, X)]
    source = MemorySource(tables[0], Workers())
    space = fit_space(source, infer_types(source.subset), "auto", expects_others=True)
    points, queries = map(space.embed, tables)
    before, after = target_of(real.y), target_of(y)
    nearest = np.empty(len(after.codes), np.intp)
    for index, label in enumerate(after.labels):
        members = np.flatnonzero(before.codes == before.labels.index(label))
        asking = np.flatnonzero(after.codes == index)
        search = ExactNeighbors(n_neighbors=1).fit(take_rows(points, members))
        found = search.kneighbors(take_rows(queries, asking), return_distance=False)
        nearest[asking] = members[np.ravel(found)]
    # A search cannot tell equal rows apart, but most samplers keep the real ones in front.
    front = np.arange(min(len(real), len(nearest)))
    stays = np.ravel(abs(points[front] - points[nearest[front]]).sum(axis=1)) == 0
    stays &= before.codes[front] == before.codes[nearest[front]]
    nearest[front[stays]] = front[stays]
    return nearest
