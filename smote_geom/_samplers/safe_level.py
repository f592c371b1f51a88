"""Safe-Level-SMOTE (Bunkhumpornpat, Sinapiromsaran and Lursinsap, 2009)."""

from typing import Any, ClassVar, Self

import numpy as np

from .._generation import Plan, Segments, class_stream, uniforms
from .._space import Neighborhoods, requested_k
from .._tables import Target
from .._utils import POSITIVE, Array, blocks, warn
from .base import SampledClass, SegmentSampler
from .strategy import requested_counts


class SafeLevelSmoteSampler(SegmentSampler):
    """SMOTE that places each new row closer to the safer of its two parents.

    A row's safe level is the number of rows of its own class among its ``m_neighbors``
    nearest rows of all classes. Both parents always belong to the new row's class.

    Parameters
    ----------
    sampling_strategy, k_neighbors, scaling, categorical_features, random_state, n_jobs, verbose
        As in :class:`SmoteSimulator`.
    m_neighbors : int, default=None
        Rows that a safe level looks at, or all other rows if there are fewer. None means k.
    single_pass : bool, default=False
        Use each row of a targeted class as the base once, as the paper does.
        ``sampling_strategy`` then only picks the classes.

    Attributes
    ----------
    safe_levels_ : ndarray of shape (n_samples,)
        -1 in classes that were not sampled.
    sampling_strategy_, k_neighbors_, scaling_, provenance_, n_features_in_, feature_names_in_
        As in :class:`SmoteSimulator`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import SafeLevelSmoteSampler
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = SafeLevelSmoteSampler(scaling="standard", random_state=0).fit_resample(X, y)
    >>> X.shape, X_res.shape
    ((569, 30), (714, 30))
    """

    _parameter_constraints: ClassVar = SegmentSampler._parameter_constraints | {
        "m_neighbors": [POSITIVE, None],
        "single_pass": ["boolean"],
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: Any = 5,
        m_neighbors: int | None = None,
        scaling: Any = "auto",
        categorical_features: Any = "auto",
        single_pass: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.m_neighbors = m_neighbors
        self.scaling = scaling
        self.categorical_features = categorical_features
        self.single_pass = single_pass
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Set every attribute that ``fit_resample`` sets, without building the rows."""
        table = self._read(X)
        target = self._read_target(y, len(table))
        requested = requested_counts(self.sampling_strategy, target)
        self._plan(requested, self._neighborhoods(table), target)
        return self

    def _classes_to_sample(self, requested: dict[int, int]) -> list[int]:
        return list(requested) if self.single_pass else super()._classes_to_sample(requested)

    def _most_new_rows(self, requested: dict[int, int], target: Target) -> int:
        return len(target.codes) if self.single_pass else super()._most_new_rows(requested, target)

    def _segments(
        self, classes: list[SampledClass], neighborhoods: Neighborhoods, target: Target, seed: int
    ) -> list[Segments]:
        self.safe_levels_ = np.full(len(target.codes), -1, np.int32)
        if not classes:
            return []
        members = [one.members for one in classes]
        m = min(self.m_neighbors or requested_k(self.k_neighbors), len(target.codes) - 1)
        graphs = neighborhoods.within_classes(members, [one.k for one in classes])
        surroundings = neighborhoods.among_all_rows(members, int(m))
        all_segments = []
        for one, graph, nearest in zip(classes, graphs, surroundings, strict=True):
            levels = np.count_nonzero(target.codes[nearest] == one.index, axis=1)
            self.safe_levels_[one.members] = levels
            if self.single_pass:
                draws = uniforms(class_stream(seed, one.index, purpose=1), slice(0, len(graph)))
                graph = np.take_along_axis(graph, (draws[:, :1] * one.k).astype(np.intp), axis=1)
            all_segments.append(_safe_segments(graph, levels, self.single_pass))
        return all_segments

    def _plan(
        self, requested: dict[int, int], neighborhoods: Neighborhoods, target: Target
    ) -> list[Plan]:
        plans = super()._plan(requested, neighborhoods, target)
        for plan in plans:
            if not plan.size:
                problem = "gets no new rows: no row has one of its class among its m nearest"
            elif _is_mostly_copies(plan):
                problem = "is nearly all noise, so more than half of its new rows are copies"
            else:
                continue
            warn(
                f"Class {target.labels[plan.class_index]!r} {problem}. "
                "Use a larger m_neighbors, or SmoteSimulator."
            )
        return plans


def _safe_segments(graph: Array, levels: Array, in_turn: bool) -> Segments:
    """Apply the paper's five cases.

    Pairs of two noise rows are dropped. On the others the gap keeps to the safer end, and
    spans the ratio of the lower level to the higher: none of the segment if one is noise,
    all of it if they are equal.
    """
    ends = Segments.of_graph(graph).ends
    ends = ends[(levels[ends[:, 0]] > 0) | (levels[ends[:, 1]] > 0)]
    base, neighbor = levels[ends[:, 0]], levels[ends[:, 1]]
    width = np.minimum(base, neighbor) / np.maximum(base, neighbor)
    return Segments(ends, np.where(base < neighbor, 1 - width, 0), width, in_turn=in_turn)


def _is_mostly_copies(plan: Plan) -> bool:
    is_copy = np.asarray(plan.segments.width) == 0
    if plan.size > 10**6:
        # So many draws follow the segments' share, and counting them could take very long.
        return bool(is_copy.mean() > 0.5)
    parts = blocks(plan.size, 2**15) if is_copy.any() else []
    return sum(int(np.count_nonzero(is_copy[plan.draw(part)[0]])) for part in parts) > plan.size / 2
