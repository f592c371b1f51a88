"""K-means SMOTE (Douzas, Bacao and Last, 2018)."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar, Literal

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import euclidean_distances

from .._generation import Segments
from .._space import SampledClass
from .._utils import (
    POSITIVE,
    Array,
    HasMethods,
    Interval,
    Matrix,
    StrOptions,
    spread_positions,
    warn,
)
from .base import BaseSampler, seeded_clone
from .descriptions import with_shared_descriptions

_DEFAULT_CLUSTERS = 8
# A cluster's mean distance is measured among at most so many of the class's rows.
_MOST_MEASURED_ROWS = 1000


@with_shared_descriptions
@dataclass(kw_only=True, repr=False, eq=False)
class KMeansSmoteSampler(BaseSampler):
    """SMOTE within the clusters that a class dominates, and most in the sparse ones.

    All rows are clustered. A cluster is used if it holds more than k rows of the class, and they
    reach ``cluster_balance_threshold``. Its share of the new rows is in proportion to their mean
    distance, raised to ``density_exponent`` and divided by their number.

    A rare class often dominates no cluster. The threshold then drops to the class's share of the
    whole table, and if no cluster passes even so, the class counts as one. A warning says which.

    Parameters
    ----------
    $sampling_strategy
    k_neighbors : int or NearestNeighbors-like estimator, default=2
        How many of a row's nearest rows of its own class and cluster can be its fellow parents.
        An estimator is cloned, and its ``n_neighbors`` counts the row itself.
    $scaling
    $other_sampler_parameters
    kmeans_estimator : int, clusterer or None, default=None
        The number of clusters for ``MiniBatchKMeans``, with None for 8. A clusterer is cloned,
        fitted on the scaled and encoded table, and not kept.
    cluster_balance_threshold : "auto" or float, default="auto"
        The lowest share of a cluster's rows that the class must have. "auto" is one half,
        divided by the number of classes that get new rows.
    density_exponent : "auto" or float, default="auto"
        The higher it is, the more rows go to sparse clusters. "auto" is the number of columns,
        as in the paper.

    Attributes
    ----------
    $sampler_attributes

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from smote_geom import KMeansSmoteSampler
    >>> KMeansSmoteSampler().fit_resample(*load_breast_cancer(return_X_y=True))[0].shape
    (714, 30)
    """

    k_neighbors: int | BaseEstimator = 2
    kmeans_estimator: int | BaseEstimator | None = None
    cluster_balance_threshold: Literal["auto"] | float = "auto"
    density_exponent: Literal["auto"] | float = "auto"

    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {
        "kmeans_estimator": [POSITIVE, HasMethods(["fit_predict"]), None],
        "cluster_balance_threshold": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
        "density_exponent": [StrOptions({"auto"}), Interval(Real, None, None, closed="neither")],
    }
    _runs_on_dask: ClassVar = False

    def choose_geometry(self, rows: SampledClass) -> Segments:
        groups = self._rows_by_cluster(rows)
        exponent = self.density_exponent
        exponent = rows.n_variables if isinstance(exponent, str) else exponent
        counts = np.array([len(group) for group in groups])
        spreads = np.array([_mean_distance(rows, group) for group in groups])
        # On logarithms, because the power overflows on a wide table.
        shares = softmax(exponent * np.log(spreads + np.finfo(float).tiny) - np.log(counts))
        bases = np.repeat(np.concatenate(groups), rows.k)
        ends = np.column_stack([bases, np.concatenate(rows.neighbors_within(groups)).ravel()])
        weights = np.repeat(shares / counts, counts * rows.k)
        return Segments(ends, weights=weights, group_starts=(np.cumsum(counts) - counts) * rows.k)

    def _rows_by_cluster(self, rows: SampledClass) -> list[Array]:
        """The positions, within the class, of its rows in each cluster that is used."""
        clusters = rows.learn_from_points(self._clusters)
        own, sizes = clusters[rows.members], np.bincount(clusters)
        counts = np.bincount(own, minlength=len(sizes))
        threshold = self.cluster_balance_threshold
        threshold = 0.5 / rows.n_sampled_classes if isinstance(threshold, str) else threshold
        shares = np.where(counts > rows.k, counts / sizes, -1)
        is_used = shares >= threshold
        if not is_used.any() and len(sizes) > 1:
            overall = len(rows) / len(clusters)
            is_used = shares >= overall
            remedy = f"those where it reaches {overall:.2%}, its share of the table, are used"
            remedy = remedy if is_used.any() else "it counts as one cluster"
            warn(
                f"Class {rows.label!r} has no cluster with over {rows.k} of its rows and a share "
                f"of {threshold:.0%}, so {remedy}. "
                "Raise kmeans_estimator, or lower cluster_balance_threshold."
            )
        groups = [np.flatnonzero(own == cluster) for cluster in np.flatnonzero(is_used)]
        return groups or [np.arange(len(rows))]

    def _clusters(self, points: Matrix, _: Array, seed: int) -> Array:
        """Each row's cluster, numbered without gaps."""
        clusterer = self.kmeans_estimator
        if clusterer is None or isinstance(clusterer, Integral):
            clusterer = MiniBatchKMeans(min(clusterer or _DEFAULT_CLUSTERS, points.shape[0]))
        return np.unique(seeded_clone(clusterer, seed).fit_predict(points), return_inverse=True)[1]


def _mean_distance(rows: SampledClass, group: Array) -> float:
    points = rows.points(group[spread_positions(len(group), _MOST_MEASURED_ROWS)]).astype(float)
    if isinstance(points, np.ndarray):
        # The distances come from dot products, which lose their digits far from the origin.
        points -= points[0].copy()
    n_points = points.shape[0]
    return float(euclidean_distances(points).sum()) / (n_points * (n_points - 1))
