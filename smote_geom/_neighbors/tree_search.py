"""Propose neighbours from a k-d tree, which wins on data of low intrinsic dimension."""

from scipy.spatial import cKDTree

from .._utils import Array, Workers, blocks
from .ranking import Candidates, Ranking

QUERIES_PER_BLOCK = 1024
# Far above the rounding of the tree's own float64 arithmetic, and its underflow.
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-11, 1e-300


def search_tree(ranking: Ranking, pending: Array, workers: Workers) -> None:
    """Settle all pending queries."""
    tree = build_tree(ranking.points)
    # In a tree's order, consecutive queries visit the same leaves, which stay in the cache.
    if len(pending) <= QUERIES_PER_BLOCK:
        order = pending
    elif ranking.queries is ranking.points and len(pending) == ranking.n_points:
        order = tree.indices
    else:
        order = pending[build_tree(ranking.queries[pending]).indices]

    def settle(part: slice) -> None:
        queries = order[part]

        def shortlist(batch: Array, width: int) -> Candidates:
            distances, candidates = tree.query(ranking.queries[queries[batch]], width)
            return candidates.reshape(-1, width), *tree_bounds(distances.reshape(-1, width) ** 2)

        ranking.settle(queries, shortlist)

    parts = blocks(len(order), QUERIES_PER_BLOCK)
    workers.map(settle, parts, 250 * len(order) * ranking.wanted, "Neighbours")


def tree_bounds(squared: Array) -> tuple[Array, Array]:
    """Lower and upper bounds on the direct distances, from a tree's squared ones."""
    lower = squared * (1 - _RELATIVE_ERROR) - _ABSOLUTE_ERROR
    return lower, squared * (1 + _RELATIVE_ERROR) + _ABSOLUTE_ERROR


def build_tree(points: Array) -> cKDTree:
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
