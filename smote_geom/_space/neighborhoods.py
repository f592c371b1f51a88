"""What samplers ask about a class: mostly its own neighbours, and its safe levels."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from .._io import Target
from .._utils import Array, Matrix, dense, restoring_blas_limits, with_small_indices
from .association import association_space
from .relevance import class_and_others, classes_per_batch, relevance_spaces
from .search_space import SearchSpace
from .source import Search, Source

Learned = TypeVar("Learned")
# Up to this many columns, scikit-learn is far faster on dense points.
_DENSE_FOR_OTHERS = 128


def requested_k(k_neighbors: int | BaseEstimator, name: str = "k_neighbors") -> int:
    """The number of neighbours apart from the row itself."""
    if isinstance(k_neighbors, Integral):
        return int(k_neighbors)
    if getattr(k_neighbors, "metric", None) == "precomputed":
        raise ValueError(
            f"{name} has metric='precomputed', but new rows need the features themselves. "
            "Pass the features as X, and choose a metric by name or as a function."
        )
    count = getattr(k_neighbors, "n_neighbors", None)
    if not isinstance(count, Integral) or int(count) < 2:
        raise ValueError(
            f"The n_neighbors of a {name} estimator counts the row itself, "
            f"so it must be at least 2. Got {count!r}."
        )
    return int(count) - 1


class Neighborhoods:
    """Answers for the sampled classes. The first question of a kind searches for all of them.

    Under relevance each class has its own space, so many classes take turns in batches.

    ``safe_levels`` maps a class's index to the last m and levels that it asked for.
    """

    def __init__(
        self, source: Source, space: SearchSpace, target: Target, members: dict[int, Array]
    ) -> None:
        if space.scaling == "association":
            space = association_space(space, source.subset.table)
        self._source, self._space, self.target, self.members = source, space, target, members
        self._shares_space = space.scaling != "relevance"
        self._spaces = dict.fromkeys(members, space) if self._shares_space else {}
        self._graphs: dict[int, Array] = {}
        self._levels_by_m: dict[tuple[int, int], dict[int, Array]] = {}
        self._learned: dict[tuple[object, int | None], Any] = {}
        self.safe_levels: dict[int, tuple[int, Array]] = {}

    def space(self, index: int) -> SearchSpace:
        return self._batch_of(index)[index]

    def within_class(self, index: int, width: int) -> Array:
        found = self._graphs.get(index)
        if found is None or found.shape[1] < min(width, len(found) - 1):
            spaces = self._batch_of(index)
            asked = {one: self.members[one] for one in (spaces if found is None else [index])}
            searches = [
                Search(spaces[one], [rows], rows, min(width, len(rows) - 1))
                for one, rows in asked.items()
            ]
            self._graphs.update(zip(asked, self._source.search(searches), strict=True))
        return self._graphs[index][:, :width]

    def within_groups(self, index: int, groups: list[Array], width: int) -> list[Array]:
        """Search each group, of increasing positions within the class, by itself."""
        tables = [self.members[index][group] for group in groups]
        found = self._source.search([Search(self.space(index), [at], at, width) for at in tables])
        return [group[nearest] for group, nearest in zip(groups, found, strict=True)]

    def points(self, index: int, rows: Array | None = None) -> Matrix:
        """Some or all rows in one class's space, as scikit-learn takes them. Not for Dask."""
        table = self._source.subset.whole
        assert table is not None
        points = self.space(index).embed(table if rows is None else table.take(rows))
        return dense(points) if points.shape[1] <= _DENSE_FOR_OTHERS else with_small_indices(points)

    def learn_from_points(self, index: int, learn: Callable[..., Learned], seed: int) -> Learned:
        key = learn, None if self._shares_space else index
        if key not in self._learned:
            with restoring_blas_limits():
                # scikit-learn's seeds have 32 bits.
                self._learned[key] = learn(self.points(index), self.target.codes, seed % 2**32)
        return self._learned[key]

    def count_own_class(
        self, index: int, m: int, n_others: int | None, estimator: BaseEstimator | None
    ) -> Array:
        n_rows, members = len(self.target.codes), self.members[index]
        if n_others is not None:
            among = class_and_others(self.target, index, members, n_others)
            m = min(m, len(among) - 1)
            chosen = None if len(among) == n_rows else among
            search = Search(self.space(index), [members], chosen, m, estimator)
            is_member = self.target.codes[among] == index
            levels = np.count_nonzero(is_member[self._source.search([search])[0]], axis=1)
        else:
            m = min(m, n_rows - 1)
            known = self._levels_by_m.setdefault((m, id(estimator)), {})
            if index not in known:
                known |= self._levels_of_batch(self._batch_of(index), m, estimator)
            levels = known[index]
        self.safe_levels[index] = m, levels
        return levels

    def _batch_of(self, index: int) -> dict[int, SearchSpace]:
        """The spaces of this class, and of those that are searched along with it."""
        if index not in self._spaces:
            indices = list(self.members)
            size = classes_per_batch(self._source) if len(indices) > 1 else 1
            start = indices.index(index) // size * size
            batch = {one: self.members[one] for one in indices[start : start + size]}
            self._spaces.clear()
            self._spaces = relevance_spaces(self._source, self._space, self.target, batch)
        return self._spaces

    def _levels_of_batch(
        self, spaces: dict[int, SearchSpace], m: int, estimator: BaseEstimator | None
    ) -> dict[int, Array]:
        members = [self.members[index] for index in spaces]
        if not self._shares_space:
            pairs = zip(spaces.values(), members, strict=True)
            searches = [Search(space, [rows], None, m, estimator) for space, rows in pairs]
            found = self._source.search(searches)
        else:
            (joined,) = self._source.search([Search(self._space, members, None, m, estimator)])
            found = np.split(joined, np.cumsum([len(rows) for rows in members[:-1]], dtype=np.intp))
        return {
            index: np.count_nonzero(self.target.codes[nearest] == index, axis=1)
            for index, nearest in zip(spaces, found, strict=True)
        }


@dataclass(frozen=True)
class SampledClass:
    """One class that gets new rows, as a sampler's rule sees it. No row is its own neighbour.

    Attributes
    ----------
    index : int
        Its place among the sorted labels.
    requested_k : int
    seed : int
    """

    index: int
    requested_k: int
    seed: int
    neighborhoods: Neighborhoods

    def __len__(self) -> int:
        return len(self.members)

    @property
    def label(self) -> object:
        return self.neighborhoods.target.labels[self.index]

    @property
    def members(self) -> Array:
        """The positions of its rows in the table."""
        return self.neighborhoods.members[self.index]

    @property
    def n_other_rows(self) -> int:
        return len(self.neighborhoods.target.codes) - len(self)

    @property
    def n_sampled_classes(self) -> int:
        return len(self.neighborhoods.members)

    @property
    def n_variables(self) -> int:
        return self.neighborhoods.space(self.index).n_variables

    @property
    def k(self) -> int:
        """The requested k, or less if the class is too small for it."""
        return min(self.requested_k, len(self) - 1)

    def neighbors(self, spare: int = 0) -> Array:
        """Each row's k + ``spare`` nearest rows of the class, as positions within the class."""
        return self.neighborhoods.within_class(self.index, self.requested_k + spare)

    def safe_levels(self, m: int | BaseEstimator, n_others: int | None = None) -> tuple[Array, int]:
        """Count each row's own class among its m nearest rows. Also return the m that fitted.

        With ``n_others``, only the class and a fixed subset of so many other rows are searched.
        An estimator as m searches with its own metric.
        """
        estimator = None if isinstance(m, Integral) else m
        count = requested_k(m, "m_neighbors")
        levels = self.neighborhoods.count_own_class(self.index, count, n_others, estimator)
        return levels, self.neighborhoods.safe_levels[self.index][0]

    def neighbors_within(self, groups: list[Array]) -> list[Array]:
        """Like ``neighbors``, but for groups of over k rows, each searched by itself."""
        return self.neighborhoods.within_groups(self.index, groups, self.k)

    def points(self, rows: Array) -> Matrix:
        """The points of some rows of the class. A rule that asks cannot run on Dask."""
        return self.neighborhoods.points(self.index, self.members[rows])

    def learn_from_points(self, learn: Callable[[Matrix, Array, int], Learned]) -> Learned:
        """Call ``learn(points, class_indices, seed)`` on all rows of the table.

        Classes that share a space share the result. A rule that asks cannot run on Dask.
        """
        return self.neighborhoods.learn_from_points(self.index, learn, self.seed)
