"""The exact search behind scikit-learn's ``NearestNeighbors`` interface."""

from collections.abc import Callable
from numbers import Integral
from typing import ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils import (
    LARGEST_VALUE,
    POSITIVE,
    THREAD_COUNTS,
    Array,
    Matrix,
    Workers,
    canonical_csr,
    query_keys,
    ring_keys,
    stored_values,
)
from .distances import pair_distances
from .search import nearest_rows

Rows: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix


class ExactNeighbors(NearestNeighbors):
    """Nearest neighbours that equal those of direct float64 differences, found fast.

    Euclidean ``kneighbors`` and ``kneighbors_graph`` use a search that proves each answer.
    Other metrics and radius queries are left to :class:`~sklearn.neighbors.NearestNeighbors`.
    Squared distances that agree to 40 bits, about 12 digits, are ties. Ties follow a fixed rule
    that depends on row and query positions but favours none of them.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours ``kneighbors`` returns.
    radius : float, default=1.0
        How far ``radius_neighbors`` looks.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        scikit-learn's algorithm, for other metrics and radius queries only.
    leaf_size : int, default=30
        The leaf size of scikit-learn's trees, for other metrics and radius queries only.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's. "euclidean", "l2", and "minkowski" with p=2 get the exact search.
    p : float, default=2
        The power of the Minkowski metric.
    metric_params : dict, default=None
        Further arguments of the metric. With any, the search is scikit-learn's.
    n_jobs : int, default=None
        Threads. ``None`` follows the BLAS thread limit in force, and -1 uses all cores.
    verbose : bool, default=False
        Show a progress bar during a search.

    Attributes
    ----------
    effective_metric_ : str or callable
        The metric in use, such as "euclidean" for the default.
    effective_metric_params_ : dict
        Its further arguments.
    n_samples_fit_ : int
        The number of fitted rows.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of the columns of X. Only set if all are strings.

    Examples
    --------
    >>> from smote_geom import ExactNeighbors
    >>> X = [[1.7e9, 0.0], [1.7e9 + 1, 0.0], [1.7e9 + 3, 0.0]]
    >>> ExactNeighbors(n_neighbors=1).fit(X).kneighbors(return_distance=False).ravel().tolist()
    [1, 0, 1]
    """

    _parameter_constraints: ClassVar = NearestNeighbors._parameter_constraints | {
        "n_neighbors": [POSITIVE],
        "n_jobs": THREAD_COUNTS,
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[[Array, Array], float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, object] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors,
            radius=radius,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.verbose = verbose

    def fit(self, X: Rows, y: object = None) -> Self:
        """Store the rows of X, an array or sparse matrix of shape (n_samples, n_features)."""
        self._validate_params()
        if not is_euclidean(self):
            self._rows = None
            return super().fit(X)
        self._rows = self._read(X, reset=True)
        # scikit-learn's graph functions read the fitted rows under this name.
        self._fit_X = self._rows
        self.n_samples_fit_ = self._rows.shape[0]
        self.effective_metric_ = "euclidean"
        self.effective_metric_params_: dict[str, object] = {}
        return self

    def kneighbors(
        self, X: Rows | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Array | tuple[Array, Array]:
        """Find each query's nearest rows, nearest first.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_queries, n_features), default=None
            ``None`` queries the fitted rows, and leaves each out of its own list by position.
        n_neighbors : int, default=None
            Overrides the constructor's value.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if ``return_distance``.
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        if not hasattr(self, "n_samples_fit_"):
            check_is_fitted(self, "n_samples_fit_")
        rows = self._rows
        if rows is None:
            return super().kneighbors(X, n_neighbors, return_distance)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if not isinstance(k, Integral) or k < 1:
            raise ValueError(
                f"The 'n_neighbors' parameter must be an int of at least 1. Got {k!r}."
            )
        own = int(X is None)
        if k + own > rows.shape[0]:
            raise ValueError(
                f"n_neighbors={k} is more than the {rows.shape[0] - own} rows that a query can "
                f"choose from (n_samples_fit={rows.shape[0]}). Ask for fewer neighbours."
            )
        queries = rows if own else self._read(X, reset=False)
        row_keys = ring_keys(np.arange(rows.shape[0]))
        keys = row_keys if own else query_keys(np.arange(queries.shape[0]))
        workers = Workers(self.n_jobs, self.verbose)
        indices = nearest_rows(rows, row_keys, queries, keys, int(k) + own, workers)[:, own:]
        if return_distance:
            # Ties may differ in their last bits, but scikit-learn expects sorted distances.
            distances = np.maximum.accumulate(pair_distances(queries, rows, indices), axis=1)
            return np.sqrt(distances), indices
        return indices

    def radius_neighbors(
        self,
        X: Rows | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Array | tuple[Array, Array]:
        """Find the rows within a radius, with scikit-learn's own search."""
        check_is_fitted(self, "n_samples_fit_")
        if self._rows is None:
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        parameters = {name: value for name, value in self.get_params().items() if name != "verbose"}
        queries = None if X is None else self._read(X, reset=False)
        parent = NearestNeighbors(**parameters).fit(self._rows)
        return parent.radius_neighbors(queries, radius, return_distance, sort_results)

    def _read(self, X: Rows, reset: bool) -> Matrix:
        # scikit-learn's validation takes longer than a small search, so clean arrays skip it.
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size
            and X.dtype in (np.float64, np.float32)
            and (reset or X.shape[1] == self.n_features_in_)
            and not hasattr(self, "feature_names_in_")
            # NaN fails this too.
            and -LARGEST_VALUE <= float(X.min()) <= float(X.max()) <= LARGEST_VALUE
        ):
            self.n_features_in_: int = X.shape[1]
            return X
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        if np.abs(stored_values(X)).max(initial=0) > LARGEST_VALUE:
            raise ValueError(
                f"X has values beyond {LARGEST_VALUE:g}, whose squared distances overflow. "
                "Rescale it first."
            )
        return X if isinstance(X, np.ndarray) else canonical_csr(X)


def is_euclidean(search: ExactNeighbors) -> bool:
    named = search.metric in ("euclidean", "l2") or (search.metric, search.p) == ("minkowski", 2)
    return named and not search.metric_params
