"""The exact Euclidean search: choose who proposes candidates, cheapest first."""

import numpy as np

from .._utils import Array, Matrix, Workers, blocks, canonical_csr, dense, single_threaded_blas
from .distance_bounds import dense_pair_nanoseconds, split_points
from .ranking import Ranking
from .strip_search import search_strips
from .tile_search import MOST_QUERIES, n_groups, search_tiles
from .tree_search import search_tree, tree_is_faster


def nearest_rows(
    rows: Matrix, row_keys: Array, queries: Matrix, query_keys: Array, k: int, workers: Workers
) -> Array:
    """Return the positions of each query's k nearest rows, nearest first.

    The keys are places on the tie ring. Passing one object as ``rows`` and ``queries``
    allows a faster self-search.
    """
    convert = canonical_csr if _is_mostly_zero(rows, queries) else dense
    points = convert(rows)
    queries = points if queries is rows else convert(queries)
    with single_threaded_blas():
        ranking = Ranking(points, row_keys, queries, query_keys, k)
        _settle_all(ranking, workers)
    return ranking.neighbors


def _is_mostly_zero(rows: Matrix, queries: Matrix) -> bool:
    """Choose the storage by content. Both give the same distances, bit for bit."""
    if isinstance(rows, np.ndarray):
        if rows.shape[1] < 256:
            return False
        sample = rows[:: max(1, len(rows) // 64)]
        return bool(np.count_nonzero(sample) < sample.size / 100)
    # With a third of the cells filled, an array is about as small as the sparse form.
    return any(3 * part.size < part.shape[0] * part.shape[1] for part in (rows, queries))


def _settle_all(ranking: Ranking, workers: Workers) -> None:
    n_queries, k = ranking.queries.shape[0], ranking.wanted
    if isinstance(ranking.points, np.ndarray):
        share = 0.6 if ranking.queries is ranking.points else 1.1
        pairs = share * ranking.n_points * dense_pair_nanoseconds(ranking.points.shape[1])
        if tree_is_faster(ranking, 1e5 + n_queries * (pairs + 150 * k)):
            search_tree(ranking, workers)
            return

    queries, points = split_points(ranking.queries, ranking.points)
    for part in blocks(n_queries, MOST_QUERIES):
        pending = np.arange(part.start, part.stop)
        for dtype in (np.float32, np.float64):
            if len(pending) and ranking.n_points >= n_groups(k):
                pending = search_tiles(ranking, pending, queries, points, dtype, workers)
        if len(pending):
            search_strips(ranking, pending, queries, points, workers)
