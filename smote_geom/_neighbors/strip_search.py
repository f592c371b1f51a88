"""Propose neighbours from whole rows of float64 distances, centred near the queries.

This takes whatever the faster searches leave: tiny inputs, masses of ties, and clusters so far
apart that no single centre resolves the distances within them.
"""

import numpy as np

from .._utils import Array, Matrix, Workers, blocks, dense, stored_values
from .distance_bounds import SplitPoints, make_factor
from .ranking import Ranking

_STRIP_ENTRIES = 2**19
_QUERIES_PER_CENTRE = 128


def search_strips(
    ranking: Ranking, pending: Array, queries: SplitPoints, points: SplitPoints, workers: Workers
) -> None:
    """Settle all pending queries."""
    k, n_points = ranking.wanted, len(points)
    rounds = not (_small_integers(ranking.queries) and _small_integers(ranking.points))
    step = max(_QUERIES_PER_CENTRE, _STRIP_ENTRIES // n_points)
    if len(pending) > step:
        # Queries that share a centre should be close to each other.
        direction = np.cos(np.arange(queries.frequent.shape[1]))
        pending = pending[np.argsort(queries.frequent[pending] @ direction)]
    serial = Workers(1)

    def settle(part: slice) -> None:
        nearby = queries.take(pending[part])
        middle = len(nearby) // 2
        centre = dense(nearby.frequent[middle : middle + 1])[0]
        factor = make_factor(points, centre, np.float64, serial, rounds)
        query_factor = make_factor(nearby, centre, np.float64, serial, rounds)
        for strip in blocks(len(nearby), _STRIP_ENTRIES // n_points):
            block = query_factor.take(strip)
            lower = next(factor.tiles(block, n_points)).T.copy()
            _settle_rows(ranking, pending[part][strip], lower, block.errors, factor.errors, k)

    workers.map(settle, blocks(len(pending), step), 5 * len(pending) * n_points, "Close calls")


def _settle_rows(
    ranking: Ranking, queries: Array, lower: Array, query_errors: Array, errors: Array, k: int
) -> None:
    reach = np.partition(lower + 2 * errors, k - 1, axis=1)[:, k - 1] + 2 * query_errors
    needed = np.count_nonzero(lower <= reach[:, None], axis=1)

    def shortlist(batch: Array, width: int) -> tuple[Array, Array, Array]:
        rows = batch[:, None]
        candidates = np.argpartition(lower[batch], width - 1, axis=1)[:, :width]
        order = np.argsort(lower[rows, candidates], axis=1)
        candidates = np.take_along_axis(candidates, order, axis=1)
        bounds = lower[rows, candidates]
        return candidates, bounds, bounds + 2 * (errors[candidates] + query_errors[rows])

    ranking.settle(queries, shortlist, int(needed.mean()) + 1)


def _small_integers(points: Matrix) -> bool:
    """On such points the product is exact, so ties need no second look."""
    values = stored_values(points)
    largest = np.sqrt(2.0**48 / points.shape[1])
    return bool((np.rint(values) == values).all() and (np.abs(values) < np.float64(largest)).all())
