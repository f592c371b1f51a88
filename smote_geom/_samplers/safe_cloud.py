"""Clouds around safe rows, in a space where the columns that matter count most."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from .._generation import Clouds
from .._space import SampledClass, Scaling
from .._utils import POSITIVE, StrOptions
from .base import BaseSampler
from .descriptions import with_shared_descriptions
from .safe_level import m_for_two_by_chance

# The search then does not grow with the majority.
_OTHER_ROWS_PER_ROW = 8


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class SafeCloudSampler(BaseSampler):
    """The oversampler to try first for classification.

    It joins three ideas. Columns count in the distance by how much they say about the class.
    Rows among their own kind are bases far more often than stray ones. And a new row is drawn
    from a cloud with the mean and covariance of its base's neighbourhood, not from a segment.

    Parameters
    ----------
    $sampling_strategy
    $k_neighbors
    scaling : str, transformer or None, default="relevance"
        Steers who is whose neighbour; the output keeps its units. "relevance" standardizes and
        then weights a column by how much it says about the class. The other choices are those
        of :class:`SmoteSimulator`.
    $other_sampler_parameters
    m_neighbors : "auto" or int, default="auto"
        Rows that a safe level looks at. For a class of n rows they are found among the class
        and a fixed subset of at most 8n others, N in all. "auto" is the larger of k and 2N/n.

    Attributes
    ----------
    $sampler_attributes
    $safe_levels_
    $m_neighbors_

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import SafeCloudSampler
    >>> SafeCloudSampler().fit_resample(*load_breast_cancer(return_X_y=True))[0].shape
    (714, 30)
    """

    scaling: Scaling = "relevance"
    m_neighbors: Literal["auto"] | int = "auto"

    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {
        "m_neighbors": [POSITIVE, StrOptions({"auto"})]
    }

    def choose_geometry(self, rows: SampledClass) -> Clouds:
        n_others = min(rows.n_other_rows, _OTHER_ROWS_PER_ROW * len(rows))
        m = self.m_neighbors
        if isinstance(m, str):
            m = max(rows.requested_k, m_for_two_by_chance(len(rows), n_others))
        levels, _ = rows.safe_levels(m, n_others)
        return Clouds.of_graph(rows.neighbors(), (levels + 0.5) ** 2)
