"""Propose neighbours from cache-sized tiles of the product of all queries and all points.

A first pass over a sample of the points gives each query a radius that surely holds its
neighbours. The second pass keeps the pairs within it. A self-search sorts the points by radius,
so that the later point of a pair has the larger one, and then needs only half of the tiles.
"""

import numpy as np

from .._utils import Array, Workers, blocks, spread_positions
from .distance_bounds import Factor
from .hits import GIVEN_UP, NANOSECONDS_PER_HIT, Hits, n_groups, pairs_within, safe_radii
from .ranking import Ranking

# Limits the hits that a query keeps, so that memory is linear in the rows.
_SMALLEST_SAMPLE_SHARE = 1 / 8


def search_tiles(
    ranking: Ranking,
    pending: Array,
    queries: Factor,
    points: Factor,
    pair_nanoseconds: float,
    workers: Workers,
) -> Array:
    """Settle what this precision can resolve, and return the other pending queries.

    ``queries`` has one row for each entry of ``pending``.
    """
    radii = _radii(queries, points, ranking.wanted, pair_nanoseconds, workers)
    order = np.argsort(radii)
    n_given_up = int(np.count_nonzero(radii == GIVEN_UP))
    if n_given_up == len(pending):
        return pending
    symmetric = queries is points and n_given_up < len(order) / 2
    given_up, order = np.split(order, [0 if symmetric else n_given_up])
    queries, radii = queries.take(order), radii[order]
    if symmetric:
        points = queries
    hits = Hits(queries, pending[order], points, order if symmetric else np.arange(len(points)))

    def scan(strip: slice) -> Array:
        visible = points.take(slice(strip.stop)) if symmetric else points
        query, point, lower = pairs_within(queries.take(strip), visible, radii[strip])
        query += strip.start
        packed = hits.pack(query, point, lower)
        if not symmetric:
            return packed
        mirror = np.flatnonzero((lower <= radii[point]) & (point < strip.start))
        return np.concatenate([packed, hits.pack(point[mirror], query[mirror], lower[mirror])])

    pairs = len(points) * pair_nanoseconds / (2 if symmetric else 1)
    cost = len(queries) * (pairs + 2 * NANOSECONDS_PER_HIT * ranking.wanted)
    # The last strips of a self-search are the longest, so they start first.
    found = workers.map(scan, _strips(queries)[::-1], cost, "Neighbours")
    return np.concatenate([pending[given_up], hits.settle(ranking, found, radii, workers)])


def _strips(queries: Factor) -> list[slice]:
    """Wide strips mean fewer calls, which are slow on sparse parts. Narrow ones suit threads."""
    return blocks(len(queries), 512 if len(queries) > 4096 or queries.rare is not None else 256)


def _radii(
    queries: Factor, points: Factor, k: int, pair_nanoseconds: float, workers: Workers
) -> Array:
    # A larger sample costs more now and saves hits later; this share balances the two.
    share = np.sqrt(k * NANOSECONDS_PER_HIT / (len(points) * pair_nanoseconds))
    size = int(min(1, max(share, _SMALLEST_SAMPLE_SHARE)) * len(points))
    sample = points.take(spread_positions(len(points), max(size, n_groups(k)))).for_upper_bounds()
    cost = len(queries) * (len(sample) * pair_nanoseconds + 8 * n_groups(k))
    return np.concatenate(
        workers.map(lambda part: safe_radii(queries.take(part), sample, k), _strips(queries), cost)
    )
