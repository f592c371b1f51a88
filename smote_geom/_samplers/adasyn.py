"""ADASYN (He, Bai, Garcia and Li, 2008)."""

from dataclasses import dataclass

from .._generation import Segments
from .._space import SampledClass
from .base import BaseSampler, or_all_rows
from .descriptions import with_shared_descriptions


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class AdasynSampler(BaseSampler):
    """SMOTE that makes more rows around those that are hard to learn.

    Each row is the base of a fixed number of new rows, in proportion to the share of other
    classes among its k nearest rows. If that is 0 for every row, all are bases, with a warning.
    The numbers are rounded up or down so that the requested count is met exactly.

    Parameters
    ----------
    $sampler_parameters

    Attributes
    ----------
    $sampler_attributes
    $safe_levels_
    $m_neighbors_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import AdasynSampler
    >>> AdasynSampler().fit_resample(*load_breast_cancer(return_X_y=True))[0].shape
    (714, 30)
    """

    def choose_geometry(self, rows: SampledClass) -> Segments:
        levels, k = rows.safe_levels(rows.requested_k)
        weights = or_all_rows(k - levels, rows, "has another class among its k nearest")
        return Segments.of_graph(rows.neighbors(), weights).with_quota_for_each_base()
