"""Estimate how long each proposer would take, and choose the fastest.

A wrong estimate costs time, never exactness. The constants are nanoseconds on one thread,
fitted to timings of each proposer on normal data and real tables. Only their ratios matter.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import Array, Matrix, dense, entry_rows, ring_keys, spread_positions
from .distance_bounds import Precision, SplitPoints, dense_pair_nanoseconds
from .distances import beyond_ties

# Probing may take this share of the search's time, so a long search gets more probes.
_PROBING_SHARE = 0.01
_FEWEST_PROBES, _MOST_PROBES = 8, 32
# A search that is shorter than this is not probed.
_SHORT_NANOSECONDS = 1.5e6
# Python's share of a search by tiles, however small
_TILE_SETUP_NANOSECONDS = 2.5e5
# Python's share of the work on one cell. Slicing sparse columns for it adds much, on flights.
_CELL_NANOSECONDS, _SPARSE_CELL_NANOSECONDS = 1.2e5, 4e5
# Each query holds a bit for each cell.
_MOST_CELLS = 2048
# Cells hold Python's lock more than the others do, so they must win by a margin.
_CELL_HANDICAP = 1.2
# The search by levels: to split one row and put it into the trees, and to list one point.
_LEVEL_SETUP_NANOSECONDS, _LEVEL_ENTRY_NANOSECONDS = 250, 80
# Its setup is wasted where a trial then fails, so it must be a small part of the whole.
# Trees and cells take two or three times their estimate on categories, which adds to this.
_LEVEL_HANDICAP = 2
# float32 resolves a squared distance down to about this share of a typical one, per column.
_FLOAT32_RESOLUTION = 1e-6


@dataclass(frozen=True)
class _Probe:
    """What one query's distances to all points show."""

    n_nearby: int
    needs_float64: bool
    has_mass_of_ties: bool


@dataclass(frozen=True)
class Choice:
    proposer: Literal["tree", "cells", "tiles"]
    n_cells: int = 0


def is_tiny(n_points: int, n_columns: int, n_queries: int, k: int) -> bool:
    """Tell whether a tree that looks at every point is still cheaper than setting up tiles."""
    tiles = n_points * 0.6 * dense_pair_nanoseconds(n_columns) + 150 * k
    return n_queries * (300 + n_points * (4 + n_columns / 5) - tiles) < _TILE_SETUP_NANOSECONDS


class Costs:
    """The estimates for one search.

    They rest on ``n_nearby``: how many points lie within twice a query's k-th distance. It
    grows with the dimension that the data really fills, which on real tables is often far
    below the number of columns. A few probes measure it, where it could change the choice.
    """

    def __init__(self, queries: SplitPoints, points: SplitPoints, k: int) -> None:
        self._n_points, self._n_columns = points.frequent.shape
        self._n_self_queries = len(queries) if queries is points else None
        self._is_dense = isinstance(points.frequent, np.ndarray)
        self._k = k
        self._per_cell = _CELL_NANOSECONDS if points.rare is None else _SPARSE_CELL_NANOSECONDS
        self.pair_nanoseconds = points.pair_nanoseconds()
        self.precisions: tuple[Precision, ...] = (np.float32, np.float64)
        self._n_nearby = float(self._n_points)
        self._count_nearby(queries, points)

    def choose(self, n_queries: int, precision: Precision) -> Choice:
        return self._fastest(n_queries, 1 if precision == np.float32 else 2, self._n_nearby)[1]

    def widest_level_list(self, n_queries: int) -> int:
        """The longest list for which the search by levels still wins, or 0 if it cannot."""
        best = self._fastest(n_queries, 1, self._n_nearby)[0]
        setup = 2e6 + _LEVEL_SETUP_NANOSECONDS * (self._n_points + n_queries)
        if best < _LEVEL_HANDICAP * setup:
            return 0
        # The ranking would take a list as long as the points for a complete one.
        return min(int(best / n_queries / _LEVEL_ENTRY_NANOSECONDS), self._n_points - 1)

    def _count_nearby(self, queries: SplitPoints, points: SplitPoints) -> None:
        n_queries, k = len(queries), self._k
        if not self._n_columns:
            return
        # Data that fills all its columns is the worst case. If the tree wins even so, it wins.
        worst = self._n_nearby
        if points.rare is None:
            self._n_nearby = worst = min(worst, k * 2.0 ** min(self._n_columns, 40))
        is_short = self._tiles(n_queries, 1) < _SHORT_NANOSECONDS
        if is_short or self._fastest(n_queries, 1, worst)[1].proposer == "tree":
            return
        probe_nanoseconds = 3e4 + self._n_points * (2 + self._n_columns / 5)
        probes = []
        for probe in _probe(queries, points, k):
            probes.append(probe)
            self._n_nearby = min(sum(probe.n_nearby for probe in probes) / len(probes), worst)
            nanoseconds, choice = self._fastest(n_queries, 1, self._n_nearby)
            # Tiles are the safe choice, whose time does not depend on the data.
            is_sure = len(probes) >= _FEWEST_PROBES or choice.proposer == "tiles"
            if is_sure and (len(probes) + 1) * probe_nanoseconds > _PROBING_SHARE * nanoseconds:
                break
        if sum(probe.needs_float64 for probe in probes) > max(1, len(probes) / 2):
            self.precisions = (np.float64,)
        elif sum(probe.has_mass_of_ties for probe in probes) >= len(probes) / 2:
            # What float32 gives up is then likely to be tied in float64 too.
            self.precisions = (np.float32,)

    def _fastest(self, n_queries: int, slowdown: float, n_nearby: float) -> tuple[float, Choice]:
        n_nearby = max(n_nearby, 2 * self._k)
        best, choice = self._tiles(n_queries, slowdown), Choice("tiles")
        if self._is_dense and (tree := self._tree(n_queries, n_nearby)) < best:
            best, choice = tree, Choice("tree")
        n_cells, most = 16, min(_MOST_CELLS, self._n_points / (64 + 4 * self._k))
        while self._n_columns and n_cells <= most and n_cells * self._per_cell < best:
            if (
                cells := _CELL_HANDICAP * self._cells(n_queries, slowdown, n_nearby, n_cells)
            ) < best:
                best, choice = cells, Choice("cells", n_cells)
            n_cells = n_cells * 3 // 2
        return best, choice

    def _tiles(self, n_queries: int, slowdown: float) -> float:
        share = 0.65 if n_queries == self._n_self_queries else 1.15
        pairs = share * self._n_points * self.pair_nanoseconds * slowdown
        return _TILE_SETUP_NANOSECONDS + n_queries * (pairs + 150 * self._k)

    def _tree(self, n_queries: int, n_nearby: float) -> float:
        # A query looks at about as many points as are nearby.
        per_point = 8 + 1.5 * self._n_columns
        return 4 * per_point * self._n_points + n_queries * (300 + 0.85 * n_nearby * per_point)

    def _cells(self, n_queries: int, slowdown: float, n_nearby: float, n_cells: int) -> float:
        n_points, k = self._n_points, self._k
        size, dimension = n_points / n_cells, math.log2(n_nearby / k)
        # The cells that touch a ball of k points fill a ball whose radius is the sum of both.
        touched = (size ** (1 / dimension) + k ** (1 / dimension)) ** dimension
        pairs = size - n_points * math.expm1(-touched / n_points)
        pair = dense_pair_nanoseconds(self._n_columns) * slowdown
        visit = (16 + 0.5 * self._n_columns) * slowdown
        per_query = pairs * (self.pair_nanoseconds * slowdown + visit / size) + 100 * k
        per_cell = self._per_cell + (2 * n_points + 2 * n_queries) * pair
        return n_cells * per_cell + n_queries * per_query + n_points * (60 + 2 * visit)


def _probe(queries: SplitPoints, points: SplitPoints, k: int) -> Iterator[_Probe]:
    """Probe some queries in turn.

    Cells are cut along the frequent columns, so only those can show that a point is not nearby.
    """
    positions = spread_positions(len(queries), _MOST_PROBES)
    # The rows may be sorted, and the first few probes must already be a fair sample.
    probes = queries.take(positions[np.argsort(ring_keys(positions))])
    frequent = _rough_distances(probes.frequent, points.frequent)
    rare = repeat(0.0) if points.rare is None else _rough_distances(probes.rare, points.rare)
    rank = min(max(1, k - 1), len(points) - 1)
    for lower, rest in zip(frequent, rare, strict=False):
        distances = lower + rest
        radius = float(np.partition(distances, rank)[rank])
        # A proof must reach one point further, and among copies that point is far away.
        further = float(
            distances.min(where=distances > beyond_ties(np.array(radius)), initial=np.inf)
        )
        reach = further if further > 4 * radius else radius
        few = np.sort(distances[:: max(1, len(distances) // 32)])
        near, middle = few[len(few) // 4], few[len(few) // 2]
        yield _Probe(
            n_nearby=int(np.count_nonzero(lower <= 4 * reach)),
            needs_float64=radius < _FLOAT32_RESOLUTION * (points.frequent.shape[1] + 8) * near,
            has_mass_of_ties=middle <= beyond_ties(near),
        )


def _rough_distances(queries: Matrix, points: Matrix) -> Iterator[Array]:
    """Yield the squared distances from each query in turn."""
    if isinstance(points, np.ndarray):
        points = points.astype(np.float64, copy=False)
    else:
        norms = np.bincount(entry_rows(points), np.square(points.data), points.shape[0])
    for turn in range(queries.shape[0]):
        query = dense(queries[turn : turn + 1]).astype(np.float64)
        if isinstance(points, np.ndarray):
            yield cdist(query, points, "sqeuclidean")[0]
        else:
            yield norms + (points @ (-2 * query[0]) + np.square(query).sum())
