"""Propose neighbours from a k-d tree, which wins on data of low intrinsic dimension."""

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from .._utils import Array, Workers, blocks, spread_positions
from .ranking import Ranking

_N_PROBES = 8
_PROBING_NANOSECONDS = 2e5
# Far above the rounding of the tree's own float64 arithmetic, and its underflow.
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-11, 1e-300


def tree_is_faster(ranking: Ranking, rival_nanoseconds: float) -> bool:
    """Estimate the tree's time from how many points lie within twice the k-th distance.

    A query looks at about that many. The count grows with the dimension that the data
    really fills, which on real tables is often far below the number of columns.
    """
    queries, points, k = ranking.queries, ranking.points, ranking.wanted
    n_columns = points.shape[1]
    per_point = 8 + 1.5 * n_columns
    fixed = 6 * per_point * len(points) + len(queries) * (300 + 4 * k * per_point)
    if len(queries) * (300 + len(points) * (4 + n_columns / 5)) < rival_nanoseconds:
        # On tiny inputs, looking at every point is still cheaper than setting up tiles.
        return True

    def wins(visited: float) -> bool:
        return bool(fixed + len(queries) * (visited - 4 * k) * per_point < rival_nanoseconds)

    # Data that fills all its columns is the worst case. If the tree wins even so, skip the probe.
    if wins(k * 2 ** min(n_columns, 40)):
        return True
    if fixed + _PROBING_NANOSECONDS > rival_nanoseconds:
        return False
    rank, counts = min(k, len(points) - 1), []
    for probe in spread_positions(len(queries), _N_PROBES):
        distances = cdist(queries[probe : probe + 1], points, "sqeuclidean")[0]
        counts.append(int(np.count_nonzero(distances <= 4 * np.partition(distances, rank)[rank])))
    return wins(sum(counts) / len(counts))


def search_tree(ranking: Ranking, workers: Workers) -> None:
    """Settle all queries."""
    tree = _tree(ranking.points)
    # In a tree's order, consecutive queries visit the same leaves, which stay in the cache.
    order = (tree if ranking.queries is ranking.points else _tree(ranking.queries)).indices

    def settle(part: slice) -> None:
        queries = order[part]

        def shortlist(batch: Array, width: int) -> tuple[Array, Array, Array]:
            distances, candidates = tree.query(ranking.queries[queries[batch]], width)
            squared = distances.reshape(-1, width) ** 2
            error = squared * _RELATIVE_ERROR + _ABSOLUTE_ERROR
            return candidates.reshape(-1, width), squared - error, squared + error

        ranking.settle(queries, shortlist)

    workers.map(settle, blocks(len(order), 1024), 250 * len(order) * ranking.wanted, "Neighbours")


def _tree(points: Array) -> cKDTree:
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
