"""Borderline-SMOTE, variant 1 (Han, Wang and Mao, 2005)."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.base import BaseEstimator

from .._generation import Segments
from .._space import SampledClass
from .base import NEIGHBOR_COUNTS, BaseSampler, or_all_rows
from .descriptions import with_shared_descriptions


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class BorderlineSmoteSampler(BaseSampler):
    """SMOTE whose bases are the rows in danger, on the border to other classes.

    A row is in danger if at least half, but not all, of its ``m_neighbors`` nearest rows are of
    other classes. If none is, all rows are bases, with a warning.

    Parameters
    ----------
    $sampler_parameters
    $m_neighbors

    Attributes
    ----------
    $sampler_attributes
    $safe_levels_
    $m_neighbors_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import BorderlineSmoteSampler
    >>> BorderlineSmoteSampler().fit_resample(*load_breast_cancer(return_X_y=True))[0].shape
    (714, 30)
    """

    m_neighbors: int | BaseEstimator = 10

    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {
        "m_neighbors": NEIGHBOR_COUNTS
    }

    def choose_geometry(self, rows: SampledClass) -> Segments:
        levels, m = rows.safe_levels(self.m_neighbors)
        in_danger = (levels > 0) & (2 * levels <= m)
        return Segments.of_graph(rows.neighbors(), or_all_rows(in_danger, rows, "is in danger"))
