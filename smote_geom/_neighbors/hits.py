"""Find, keep and rank hits: the pairs whose lower bound is within their query's radius.

The tile and cell searches differ only in which pairs they show to this module.
"""

import numpy as np

from .._utils import Array, Workers, blocks
from .distance_bounds import Factor
from .distances import beyond_ties
from .ranking import Candidates, Ranking

# The radius of a query that is left to a later search. No pair is within it.
GIVEN_UP = -np.inf
# The most queries in one pass. It leaves room for the distance in a packed hit.
MOST_QUERIES = 2**20
# The time to extract, pack and sort one hit, measured on normal data.
NANOSECONDS_PER_HIT = 45
# One comparison screens this many points through their minimum.
_SCREEN = 8


def n_groups(k: int) -> int:
    """Groups that a sample is cut into. With 4k of them, few hold two of its k nearest."""
    return max(32, 1 << (4 * k - 1).bit_length())


def safe_radii(queries: Factor, sample: Factor, k: int) -> Array:
    """Return a squared radius for each query that surely holds k of the sample's points.

    The sample is dealt into groups, and the radius reaches the nearest point of k groups.
    That is far cheaper than finding the k nearest. Where the radius reaches most groups, the
    query has masses of ties or the precision is too low, and the result is ``GIVEN_UP``.
    """
    groups = n_groups(k)
    height = groups * max(1, sample.tile_height // groups)
    minima = np.full(groups * len(queries), np.inf, sample.rows.dtype)
    latest = np.empty_like(minima)
    for tile in sample.tiles(queries, height, groups):
        np.minimum(minima, tile.reshape(-1, len(minima)).min(axis=0, out=latest), out=minima)
    ordered = minima.reshape(groups, -1).T.copy()
    ordered.sort(axis=1)
    radii = beyond_ties(ordered[:, k - 1] + 2 * queries.errors)
    radii[ordered[:, 3 * groups // 4] <= radii + 2 * queries.errors] = GIVEN_UP
    return radii.astype(sample.rows.dtype)


def pairs_within(queries: Factor, points: Factor, radii: Array) -> tuple[Array, Array, Array]:
    """Return the query, point and lower bound of each hit. ``radii`` has one entry per query."""
    height, width = points.tile_height, len(queries)
    limits = np.empty((min(height, len(points) + _SCREEN) // _SCREEN, width), radii.dtype)
    limits[:] = radii
    flat_limits = limits.ravel()
    # Allocating these for each tile doubles the time where malloc is set to trim, as on Dask.
    minima, passed = np.empty_like(flat_limits), np.empty(limits.size, bool)
    places, values, strides = [], [], []
    for tile in points.tiles(queries, height, _SCREEN):
        layers = tile.reshape(_SCREEN, -1)
        used = slice(layers.shape[1])
        np.minimum.reduce(layers, out=minima[used])
        found = np.less_equal(minima[used], flat_limits[used], out=passed[used]).nonzero()[0]
        places.append(found)
        values.append(layers.take(found, axis=1))
        strides.append(len(tile) // _SCREEN)

    place, value = np.concatenate(places), np.concatenate(values, axis=1)
    hit = (value <= flat_limits.take(place)).ravel().nonzero()[0]
    layer = hit // max(1, len(place))
    which = hit - layer * len(place)
    place = place.take(which)
    row = place // width
    if len(places) == 1:
        point = layer * strides[0] + row
    else:
        tile_of = np.repeat(np.arange(len(places)), [len(found) for found in places])[which]
        point = tile_of * height + layer * np.array(strides)[tile_of] + row
    return place - row * width, point, value.take(hit)


class Hits:
    """The hits between two factors, whose rows are the ranking's ``query_ids`` and ``point_ids``.

    Each hit is one integer: the query, the leading bits of the lower bound, the point. A plain
    sort then orders every query's candidates.
    """

    def __init__(self, queries: Factor, query_ids: Array, points: Factor, point_ids: Array) -> None:
        self._query_errors, self._query_ids = queries.errors, query_ids
        self._point_errors, self._point_ids = points.errors, point_ids
        self._point_bits = len(points).bit_length()
        self._query_shift = 63 - len(queries).bit_length()
        self._dropped_bits = 63 - (self._query_shift - self._point_bits)

    def pack(self, query: Array, point: Array, lower: Array) -> Array:
        # Non-negative floats sort as their bits do. The maximum also clears negative ones.
        packed = np.maximum(lower.astype(np.float64).view(np.int64), 0)
        packed >>= self._dropped_bits
        packed <<= self._point_bits
        packed |= point
        packed |= query << self._query_shift
        return packed

    def settle(self, ranking: Ranking, found: list[Array], radii: Array, workers: Workers) -> Array:
        """Rank the packed hits in ``found``, and return the queries that were given up."""
        packed = np.concatenate(found)
        found.clear()
        packed.sort()
        starts = np.searchsorted(packed, np.arange(len(radii) + 1) << self._query_shift)
        answered = np.flatnonzero(radii > GIVEN_UP)

        def settle_part(part: slice) -> None:
            def shortlist(batch: Array, width: int) -> Candidates:
                return self._nearest(packed, starts, answered[part][batch], width)

            ranking.settle(self._query_ids[answered[part]], shortlist)

        workers.map(settle_part, blocks(len(answered), 4096), 40 * len(answered) * ranking.wanted)
        return self._query_ids[radii == GIVEN_UP]

    def _nearest(self, hits: Array, starts: Array, queries: Array, width: int) -> Candidates:
        """Unpack each query's first hits. Those of query i are ``hits[starts[i]:starts[i+1]]``."""
        slots = starts[queries][:, None] + np.arange(width)
        packed = hits.take(slots, mode="clip")
        points = packed & ((1 << self._point_bits) - 1)
        leading = (packed & ((1 << self._query_shift) - 1)) >> self._point_bits
        lower = (leading << self._dropped_bits).view(np.float64)
        upper = ((leading + 1) << self._dropped_bits).view(np.float64)
        upper += 2 * (self._point_errors.take(points) + self._query_errors[queries][:, None])
        beyond = slots >= starts[queries + 1][:, None]
        lower[beyond] = upper[beyond] = np.inf
        return self._point_ids.take(points), lower, upper
