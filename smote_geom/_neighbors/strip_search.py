"""Propose neighbours from whole rows of float64 distances, centred near the queries.

This takes whatever the faster searches leave: tiny inputs, masses of ties, and clusters so far
apart that no single centre resolves the distances within them.
"""

import numpy as np

from .._utils import Array, Matrix, Workers, blocks, dense, stored_values
from .distance_bounds import SplitPoints, make_factor
from .distances import before_ties, beyond_ties, rounded
from .ranking import Candidates, Ranking

_STRIP_ENTRIES = 2**19
_QUERIES_PER_CENTRE = 128
# This settles a tie at once where an eighth of all rows take part in it.
_FOLLOWERS_PER_NEIGHBOR = 8


def search_strips(
    ranking: Ranking, pending: Array, queries: SplitPoints, points: SplitPoints, workers: Workers
) -> None:
    """Settle all pending queries."""
    n_points = len(points)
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
            lower = next(block.tiles(factor, len(block)))
            _settle_rows(ranking, pending[part][strip], lower, block.errors, factor.errors)

    workers.map(settle, blocks(len(pending), step), 5 * len(pending) * n_points, "Close calls")


def _settle_rows(
    ranking: Ranking, queries: Array, lower: Array, query_errors: Array, errors: Array
) -> None:
    """``lower`` has shape (n_queries, n_points). The errors are the queries' and the points'."""
    row, point = np.divmod(
        np.flatnonzero(_contenders(ranking, queries, lower, query_errors, errors)), len(errors)
    )
    counts = np.bincount(row, minlength=len(queries))
    # A list that ends in infinity tells the ranking that it is complete.
    filled = np.arange(counts.max() + 1) < counts[:, None]
    points, bounds = np.zeros(filled.shape, np.intp), np.full(filled.shape, np.inf)
    points[filled], bounds[filled] = point, lower[row, point]
    order = np.argsort(bounds, axis=1)

    def shortlist(batch: Array, width: int) -> Candidates:
        first = batch[:, None], order[batch, :width]
        pair_errors = errors[points[first]] + query_errors[batch, None]
        return points[first], bounds[first], bounds[first] + 2 * pair_errors

    ranking.settle(queries, shortlist, int(counts.mean()) + 2)


def _contenders(
    ranking: Ranking, queries: Array, lower: Array, query_errors: Array, errors: Array
) -> Array:
    """Mark the entries of ``lower`` that may be neighbours.

    The rows that follow a query on the ring win every tie. If k of them are within some
    distance, a later row must be strictly nearer than that. So a mass of ties, such as all the
    texts that share no word with the query, is never listed.
    """
    k, rows = ranking.k, np.arange(len(queries))[:, None]
    followers = ranking.followers(queries, _FOLLOWERS_PER_NEIGHBOR * k)
    upper = rounded(lower[rows, followers] + 2 * (errors[followers] + query_errors[:, None]))
    to_beat = np.partition(upper, k - 1, axis=1)[:, k - 1 : k]
    contenders = lower < before_ties(to_beat)
    is_within = upper <= to_beat
    n_within_before: Array = np.cumsum(is_within, axis=1) - is_within
    row, turn = np.nonzero(n_within_before < k)
    contenders[row, followers[row, turn]] = True

    # Without such ties the followers rule out little, and the k-th upper bound does the rest.
    many = np.flatnonzero(contenders.sum(axis=1, dtype=np.uint32) > 2 * followers.shape[1])
    bounds = lower[many]
    upper = bounds + 2 * errors
    upper.partition(ranking.wanted - 1, axis=1)
    reach = beyond_ties(upper[:, ranking.wanted - 1] + 2 * query_errors[many])
    contenders[many] &= bounds <= reach[:, None]
    return contenders


def _small_integers(points: Matrix) -> bool:
    """On such points the product is exact, so ties need no second look."""
    values = stored_values(points)
    largest = np.sqrt(2.0**48 / points.shape[1])
    return bool((np.rint(values) == values).all() and (np.abs(values) < np.float64(largest)).all())
