"""Safe-Level-SMOTE (Bunkhumpornpat, Sinapiromsaran and Lursinsap, 2009)."""

from dataclasses import dataclass
from math import ceil
from typing import ClassVar, Literal

import numpy as np

from .._generation import OWN_DRAWS, Segments, uniforms
from .._io import Target
from .._space import SampledClass
from .._utils import POSITIVE, Array, StrOptions, warn
from .base import BaseSampler
from .descriptions import with_shared_descriptions

# Thinning the other rows shortens a widened list, and leaves its radius within a few percent.
_MOST_OTHER_ROWS_PER_ROW = 250


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class SafeLevelSmoteSampler(BaseSampler):
    """SMOTE that places each new row closer to the safer of its two parents.

    A row's safe level is the number of rows of its own class among its ``m_neighbors``
    nearest rows of all classes. Both parents always belong to the new row's class: drawn from all
    rows, a parent could be copied under the wrong label. A row has one gap for all its columns,
    which keeps it on the segment.

    Parameters
    ----------
    $sampler_parameters
    m_neighbors : "auto", int or None, default="auto"
        Rows that a safe level looks at, or all other rows if there are fewer. None means k, as
        in the paper. So does "auto", unless a class of n rows among N would then get mostly
        copies or no rows: it widens to 2N/n for that class. Past 250n other rows, a fixed
        subset of so many is searched, and N counts only those and the class.
    single_pass : bool, default=False
        Use each row of a targeted class as the base once, as the paper does.
        ``sampling_strategy`` then only picks the classes, and "auto" never widens.

    Attributes
    ----------
    $sampler_attributes
    $safe_levels_
    $m_neighbors_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import SafeLevelSmoteSampler
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = SafeLevelSmoteSampler(scaling="standard", random_state=0).fit_resample(X, y)
    >>> X.shape, X_res.shape
    ((569, 30), (714, 30))
    """

    m_neighbors: Literal["auto"] | int | None = "auto"
    single_pass: bool = False

    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {
        "m_neighbors": [POSITIVE, StrOptions({"auto"}), None],
        "single_pass": ["boolean"],
    }

    def choose_geometry(self, rows: SampledClass) -> Segments:
        graph = rows.neighbors()
        if self.single_pass:
            draws = uniforms(rows.seed, (rows.index, OWN_DRAWS), slice(0, len(rows)))
            graph = np.take_along_axis(graph, (draws[:, :1] * rows.k).astype(np.intp), axis=1)
        asked = None if isinstance(self.m_neighbors, str) else self.m_neighbors
        levels, m = rows.safe_levels(asked or rows.requested_k)
        segments = _safe_segments(graph, levels, self.single_pass)
        n_others = min(rows.n_other_rows, _MOST_OTHER_ROWS_PER_ROW * len(rows))
        wide = m_for_two_by_chance(len(rows), n_others)
        if self.m_neighbors == "auto" and not self.single_pass and _problem(segments) and wide > m:
            segments = _safe_segments(graph, rows.safe_levels(wide, n_others)[0], False)
        if problem := _problem(segments):
            warn(f"Class {rows.label!r} {problem}. Use a larger m_neighbors, or SmoteSimulator.")
        return segments

    def _most_new_rows(self, target: Target) -> dict[int, int]:
        requested = super()._most_new_rows(target)
        if self.single_pass:
            return {index: int(target.counts[index]) for index in requested}
        return requested


def m_for_two_by_chance(n_members: int, n_others: int) -> int:
    """Among so many random rows, two are of the class. Fewer cannot tell noise from signal."""
    return ceil(2 * (n_members + n_others) / n_members)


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


def _problem(segments: Segments) -> str | None:
    if not len(segments):
        return "gets no new rows: no row has one of its class among its m nearest"
    if np.mean(segments.width == 0) > 0.5:
        return "is nearly all noise, so more than half of its new rows are copies"
    return None
