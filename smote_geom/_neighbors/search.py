"""The exact Euclidean search: choose who proposes candidates, cheapest first."""

import numpy as np

from .._utils import Array, Matrix, Workers, blocks, canonical_csr, dense, single_threaded_blas
from .cell_search import search_cells
from .costs import Choice, Costs, is_tiny
from .distance_bounds import Precision, make_factors, split_points
from .hits import MOST_QUERIES, n_groups
from .level_search import search_levels
from .ranking import Ranking
from .strip_search import search_strips
from .tile_search import search_tiles
from .tree_search import search_tree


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
    n_points, n_columns = ranking.points.shape
    if isinstance(ranking.points, np.ndarray) and is_tiny(n_points, n_columns, n_queries, k):
        search_tree(ranking, np.arange(n_queries), workers)
        return

    queries, points = split_points(ranking.queries, ranking.points)
    costs = Costs(queries, points, k)

    def propose(pending: Array, choice: Choice, precision: Precision) -> Array:
        """Return the queries that are still pending afterwards."""
        if choice.proposer == "tree":
            search_tree(ranking, pending, workers)
            return pending[:0]
        if n_points < n_groups(k):
            return pending
        asked = queries if len(pending) == n_queries else queries.take(pending)
        factors = make_factors(asked, points, precision, workers)
        if factors is None:
            return pending
        if choice.proposer == "cells":
            return search_cells(ranking, pending, *factors, choice.n_cells, workers)
        return search_tiles(ranking, pending, *factors, costs.pair_nanoseconds, workers)

    unsettled = np.arange(n_queries)
    if widest := costs.widest_level_list(n_queries):
        unsettled = search_levels(ranking, unsettled, widest, workers)
    for part in blocks(len(unsettled), MOST_QUERIES):
        pending = unsettled[part]
        for precision in costs.precisions:
            if len(pending):
                choice = costs.choose(len(pending), precision)
                pending = np.sort(propose(pending, choice, precision))
        if len(pending) and choice.proposer == "cells":
            pending = propose(pending, Choice("tiles"), np.float64)
        if len(pending):
            search_strips(ranking, pending, queries, points, workers)
