"""Propose neighbours from cache-sized tiles of a matrix product.

A first pass over a sample of the points gives each query a radius that surely holds its
neighbours. The second pass keeps the pairs within it. A self-search sorts the points by radius,
so that the later point of a pair has the larger one, and then needs only half of the tiles.
"""

from typing import Any

import numpy as np

from .._utils import Array, Workers, blocks, dense, spread_positions
from .distance_bounds import Factor, SplitPoints, make_factor
from .ranking import Ranking

# One comparison screens this many points through their minimum.
_SCREEN = 8
_NANOSECONDS_PER_HIT = 45
# Limits the hits that a query keeps, so that memory is linear in the rows.
_SMALLEST_SAMPLE_SHARE = 1 / 8
# Leaves room for the distance in a packed hit.
MOST_QUERIES = 2**20


def n_groups(k: int) -> int:
    """Groups that the sample is cut into. With 4k of them, few hold two of its k nearest."""
    return max(32, 1 << (4 * k - 1).bit_length())


def search_tiles(
    ranking: Ranking,
    pending: Array,
    queries: SplitPoints,
    points: SplitPoints,
    dtype: Any,
    workers: Workers,
) -> Array:
    """Settle the pending queries that this precision can resolve, and return the others."""
    if len(pending) < len(queries):
        queries = queries.take(pending)
    centre = _typical_row(queries)
    factor = make_factor(points, centre, dtype, workers)
    query_factor = factor if queries is points else make_factor(queries, centre, dtype, workers)
    if dtype == np.float32 and not (_suits_float32(factor) and _suits_float32(query_factor)):
        return pending

    pair_cost = points.pair_nanoseconds()
    radii = _radii(query_factor, factor, ranking.wanted, pair_cost, workers)
    order = np.argsort(radii)
    n_crowded = int(np.count_nonzero(radii == -np.inf))
    symmetric = queries is points and n_crowded < len(order) / 2
    if not symmetric:
        order = order[n_crowded:]
    if len(order):
        query_factor = query_factor.take(order)
        hits = _Hits(query_factor, query_factor if symmetric else factor)
        hits.collect(radii[order], pair_cost, workers)

        def settle(part: slice) -> None:
            slots = np.arange(part.start, part.stop) + (n_crowded if symmetric else 0)

            def shortlist(batch: Array, width: int) -> tuple[Array, Array, Array]:
                candidates, lower, upper = hits.nearest(slots[batch], width)
                return order[candidates] if symmetric else candidates, lower, upper

            ranking.settle(pending[order[slots]], shortlist)

        n_clear = len(pending) - n_crowded
        workers.map(settle, blocks(n_clear, 4096), 40 * n_clear * ranking.wanted)
    return pending[radii == -np.inf]


def _typical_row(points: SplitPoints) -> Array:
    """A rough median. Errors grow with the distance from it, so outliers must not move it."""
    sample = dense(points.frequent[:: max(1, len(points) // 15)])
    return np.sort(sample, axis=0)[len(sample) // 2]


def _suits_float32(factor: Factor) -> bool:
    return bool(1e-30 < factor.errors.max() < 1e30)


def _strips(queries: Factor) -> list[slice]:
    """Wide strips mean fewer calls, and narrow ones share a small search between threads."""
    return blocks(len(queries), 512 if len(queries) > 4096 else 256)


def _tile_height(points: Factor) -> int:
    return 4096 // points.rows.itemsize


def _radii(queries: Factor, points: Factor, k: int, pair_cost: float, workers: Workers) -> Array:
    """Bound each query's k-th squared distance; -inf where too many points may be within it."""
    groups = n_groups(k)
    # A larger sample costs more now and saves hits later; this share balances the two.
    share = np.sqrt(k * _NANOSECONDS_PER_HIT / (len(points) * pair_cost))
    size = int(min(1, max(share, _SMALLEST_SAMPLE_SHARE)) * len(points))
    sample = points.take(spread_positions(len(points), max(size, groups)))
    sample.rows[:, -1] += 2 * sample.errors
    height = groups * max(1, _tile_height(points) // groups)

    def bound(strip: slice) -> Array:
        part = queries.take(strip)
        minima = np.full(groups * len(part), np.inf, points.rows.dtype)
        latest = np.empty_like(minima)
        for tile in sample.tiles(part, height, groups):
            np.minimum(minima, tile.reshape(-1, len(minima)).min(axis=0, out=latest), out=minima)
        ordered = minima.reshape(groups, -1).T.copy()
        ordered.sort(axis=1)
        radii = ordered[:, k - 1] + 2 * part.errors
        radii[ordered[:, 3 * groups // 4] <= radii + 2 * part.errors] = -np.inf
        return radii.astype(points.rows.dtype)

    cost = len(queries) * (len(sample) * pair_cost + 200)
    return np.concatenate(workers.map(bound, _strips(queries), cost))


class _Hits:
    """All pairs within their query's radius.

    Each is one integer: the query, the leading bits of the lower bound, the point. A plain
    sort then orders every query's candidates.
    """

    def __init__(self, queries: Factor, points: Factor) -> None:
        self._queries, self._points = queries, points
        self._point_bits = len(points).bit_length()
        self._query_shift = 63 - len(queries).bit_length()
        self._dropped_bits = 63 - (self._query_shift - self._point_bits)

    def collect(self, radii: Array, pair_cost: float, workers: Workers) -> None:
        queries, points = self._queries, self._points
        symmetric = queries is points

        def scan(strip: slice) -> Array:
            visible = points.take(slice(strip.stop)) if symmetric else points
            query, point, lower = _pairs_within(queries.take(strip), visible, radii[strip])
            query += strip.start
            packed = self._pack(query, point, lower)
            if not symmetric:
                return packed
            mirror = np.flatnonzero((lower <= radii[point]) & (point < strip.start))
            return np.concatenate([packed, self._pack(point[mirror], query[mirror], lower[mirror])])

        cost = len(queries) * (len(points) * pair_cost / 2 + 500)
        # The last strips of a self-search are the longest, so they start first.
        self._packed = np.concatenate(workers.map(scan, _strips(queries)[::-1], cost, "Neighbours"))
        self._packed.sort()
        firsts = np.arange(len(queries) + 1, dtype=np.int64) << self._query_shift
        self._starts = np.searchsorted(self._packed, firsts)

    def _pack(self, query: Array, point: Array, lower: Array) -> Array:
        # Non-negative floats sort as their bits do. The maximum also clears negative ones.
        packed = np.maximum(lower.astype(np.float64).view(np.int64), 0)
        packed >>= self._dropped_bits
        packed <<= self._point_bits
        packed |= point
        packed |= query << self._query_shift
        return packed

    def nearest(self, queries: Array, width: int) -> tuple[Array, Array, Array]:
        slots = self._starts[queries][:, None] + np.arange(width)
        packed = self._packed.take(slots, mode="clip")
        candidates = packed & ((1 << self._point_bits) - 1)
        leading = (packed & ((1 << self._query_shift) - 1)) >> self._point_bits
        lower = (leading << self._dropped_bits).view(np.float64)
        upper = ((leading + 1) << self._dropped_bits).view(np.float64)
        upper += 2 * (self._points.errors[candidates] + self._queries.errors[queries][:, None])
        beyond = slots >= self._starts[queries + 1][:, None]
        lower[beyond] = upper[beyond] = np.inf
        return candidates, lower, upper


def _pairs_within(queries: Factor, points: Factor, radii: Array) -> tuple[Array, Array, Array]:
    """Return the query, point and lower bound of each pair that may be within the radius."""
    height, width = _tile_height(points), len(queries)
    limits = np.tile(radii, height // _SCREEN)
    # Allocating these for each tile doubles the time where malloc is set to trim, as on Dask.
    minima, passed = np.empty_like(limits), np.empty(len(limits), bool)
    cells, values, strides = [], [], []
    for tile in points.tiles(queries, height, _SCREEN):
        layers = tile.reshape(_SCREEN, -1)
        used = slice(layers.shape[1])
        np.minimum.reduce(layers, out=minima[used])
        found = np.less_equal(minima[used], limits[used], out=passed[used]).nonzero()[0]
        cells.append(found)
        values.append(layers.take(found, axis=1))
        strides.append(len(tile) // _SCREEN)

    tile_of = np.repeat(np.arange(len(cells)), [len(found) for found in cells])
    cell, value = np.concatenate(cells), np.concatenate(values, axis=1)
    hit = (value <= limits[cell]).ravel().nonzero()[0]
    layer = hit // max(1, len(cell))
    which = hit - layer * len(cell)
    cell, tile_of = cell[which], tile_of[which]
    row = cell // width
    point = tile_of * height + layer * np.array(strides)[tile_of] + row
    return cell - row * width, point, value.ravel()[hit]
