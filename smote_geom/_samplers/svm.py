"""SVM-SMOTE, or borderline over-sampling (Nguyen, Cooper and Kamei, 2011)."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

from .._generation import Segments
from .._space import SampledClass
from .._utils import Array, HasMethods, Interval, Matrix
from .base import NEIGHBOR_COUNTS, BaseSampler, or_all_rows, seeded_clone
from .descriptions import with_shared_descriptions


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class SvmSmoteSampler(BaseSampler):
    """SMOTE whose bases are the support vectors of an SVM, which mark the border of a class.

    The new rows are shared evenly among them. Where at least half of a base's ``m_neighbors``
    nearest rows are of other classes, a new row lies between it and a neighbour. Otherwise it
    lies beyond the base, away from the neighbour, which widens the class. Unless all columns
    are continuous, numbers are then clipped to the table's range.

    As in imbalanced-learn, a support vector with only other classes around it is noise, and no
    base. If all are, every row is a base, with a warning.

    Parameters
    ----------
    $sampler_parameters
    $m_neighbors
    svm_estimator : classifier with ``support_``, default=None
        It is cloned, fitted on the scaled and encoded table, and not kept. None is ``SVC()``,
        whose time grows with the square of the rows.
    out_step : float, default=0.5
        How far a row may lie beyond its base, as a share of the way to the neighbour. The
        paper's is 1.

    Attributes
    ----------
    $sampler_attributes
    $safe_levels_
    $m_neighbors_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import SvmSmoteSampler
    >>> SvmSmoteSampler().fit_resample(*load_breast_cancer(return_X_y=True))[0].shape
    (714, 30)
    """

    m_neighbors: int | BaseEstimator = 10
    svm_estimator: BaseEstimator | None = None
    out_step: float = 0.5

    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {
        "m_neighbors": NEIGHBOR_COUNTS,
        "svm_estimator": [HasMethods(["fit", "predict"]), None],
        "out_step": [Interval(Real, 0, 1, closed="both")],
    }
    _runs_on_dask: ClassVar = False

    def choose_geometry(self, rows: SampledClass) -> Segments:
        levels, m = rows.safe_levels(self.m_neighbors)
        is_base = np.isin(rows.members, rows.learn_from_points(self._support)) & (levels > 0)
        bases = or_all_rows(is_base, rows, "is a support vector and not noise")
        segments = Segments.of_graph(rows.neighbors(), bases).with_quota_for_each_base()
        is_safe = 2 * levels[segments.ends[:, 0]] > m
        step = float(self.out_step)
        return replace(segments, low=np.where(is_safe, -step, 0), width=np.where(is_safe, step, 1))

    def _support(self, points: Matrix, class_indices: Array, seed: int) -> Array:
        svm = seeded_clone(SVC() if self.svm_estimator is None else self.svm_estimator, seed)
        if not hasattr(svm.fit(points, class_indices), "support_"):
            raise ValueError(
                f"svm_estimator must list its support vectors in support_, but {svm!r} does not. "
                "Pass an SVC or a NuSVC, such as SVC(kernel='linear')."
            )
        return svm.support_
