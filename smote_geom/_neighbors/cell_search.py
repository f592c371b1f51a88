"""Propose neighbours from the cells of points that a query can reach, and skip the others.

A rough k-means cuts the points into cells. A query's home cell gives it a radius that surely
holds its neighbours. To rule out another cell, project the query and that cell's points on the
line through the two centres. A projection never lengthens a distance, so if the gap along the
line exceeds the radius, the whole cell is too far. That holds however poor the centres are.
"""

import numpy as np

from .._utils import Array, Workers, blocks, spread_positions
from .distance_bounds import Factor, dense_pair_nanoseconds, sparse_pair_nanoseconds
from .hits import GIVEN_UP, Hits, pairs_within, safe_radii
from .ranking import Ranking

# On five real tables, two rounds of k-means saved 5-40% of the pairs, and five little more.
_ROUNDS = 2
_SAMPLES_PER_CENTRE = 16
# A centre that draws fewer samples is dropped: its cell would be too small to give a radius.
_FEWEST_SAMPLES = 4
# A query usually has 2 to 4 hits per neighbour. A limit keeps memory linear in the rows.
_MOST_HITS_PER_NEIGHBOR = 64
# SciPy's fixed cost for a sparse product, shared among the pairs of one tile.
_SPARSE_SETUP_NANOSECONDS = 0.6
# Smaller products were up to 45% slower, because Python's share grows.
_TILE_ENTRIES = 2**19


def search_cells(
    ranking: Ranking,
    pending: Array,
    queries: Factor,
    points: Factor,
    n_cells: int,
    workers: Workers,
) -> Array:
    """Settle what this precision can resolve, and return the other pending queries.

    ``queries`` has one row for each entry of ``pending``.
    """
    k, is_self_search = ranking.wanted, queries is points
    centres = _centres(points, n_cells)
    point_order, cells = _sort_into_cells(points, centres, workers)
    query_order, homes = (
        (point_order, cells) if is_self_search else _sort_into_cells(queries, centres, workers)
    )
    points = points.take(point_order)
    queries = points if is_self_search else queries.take(query_order)
    all_cells = [_Cell(points.take(rows)) for rows in cells]
    radii = np.full(len(queries), GIVEN_UP, points.rows.dtype)
    # A rough time for each step, which only decides the number of threads.
    cost = (len(points) + len(queries)) * (len(centres) + 200)

    def measure(cell: int) -> Array:
        members = all_cells[cell].members()
        if len(members) >= k:
            sample = members.for_upper_bounds()
            for part in _parts(homes[cell], len(members)):
                asked = np.arange(part.start, part.stop)
                radii[part] = safe_radii(all_cells[cell].take(queries, asked), sample, k)
        return _extents(all_cells[cell].points, _directions(centres, cell))

    extents = np.array(workers.map(measure, range(len(centres)), cost))
    visits = _Visits(queries, radii, homes, centres, extents, workers)
    hits = Hits(queries, pending[query_order], points, point_order)
    n_hits = np.zeros(len(queries), np.intp)

    def scan(cell: int) -> Array:
        members, visitors = all_cells[cell].members(), visits.to(cell)
        found = [np.empty(0, np.int64)]
        for part in _parts(slice(0, len(visitors)), len(members)):
            asked = visitors[part]
            query, point, lower = pairs_within(
                all_cells[cell].take(queries, asked), members, radii.take(asked)
            )
            found.append(hits.pack(asked.take(query), point + cells[cell].start, lower))
            # Threads may lose each other's counts, which only delays giving up.
            n_hits[asked] = totals = n_hits.take(asked) + np.bincount(query, minlength=len(asked))
            radii[asked[totals > _MOST_HITS_PER_NEIGHBOR * k]] = GIVEN_UP
        return np.concatenate(found)

    found = workers.map(scan, range(len(centres)), cost, "Neighbours")
    return hits.settle(ranking, found, radii, workers)


class _Cell:
    """One cell's points, with the rare columns that they use made dense where that is faster.

    Nearby points share their rare columns, and a sparse product is slow on shared ones.
    """

    def __init__(self, points: Factor) -> None:
        self.points = points
        self._columns: Array | None = None
        if points.rare is not None and len(points):
            used, counts = np.unique(points.rare.indices, return_counts=True)
            sparse_cost = _SPARSE_SETUP_NANOSECONDS + sparse_pair_nanoseconds(counts / len(points))
            if dense_pair_nanoseconds(len(used)) < sparse_cost:
                self._columns = used

    def members(self) -> Factor:
        if self._columns is None:
            return self.points
        return self.take(self.points, np.arange(len(self.points)))

    def take(self, factor: Factor, rows: Array) -> Factor:
        """Take rows in this cell's columns. Other rare columns add nothing to a product."""
        if self._columns is None or factor.rare is None:
            return factor.take(rows)
        # Indexing the sparse matrix itself would take longer than the product.
        rare, n_columns = factor.rare, len(self._columns)
        starts = rare.indptr.take(rows)
        counts = rare.indptr.take(rows + 1) - starts
        row = np.repeat(np.arange(len(rows)), counts)
        entries = np.arange(len(row)) + (starts + counts - np.cumsum(counts)).take(row)
        # Other columns land on the first frequent one, which is written afterwards.
        places = np.full(rare.shape[1], n_columns, np.int32)
        places[self._columns] = np.arange(n_columns)
        wide = np.zeros((len(rows), n_columns + factor.rows.shape[1]), factor.rows.dtype)
        flat = row * wide.shape[1] + places.take(rare.indices.take(entries))
        wide.ravel()[flat] = rare.data.take(entries)
        wide[:, n_columns:] = factor.rows.take(rows, axis=0)
        return Factor(wide, None, factor.errors.take(rows))


def _parts(rows: slice, n_partners: int) -> list[slice]:
    """Cut ``rows`` so that each part's product with ``n_partners`` rows stays in the cache."""
    step = max(256, _TILE_ENTRIES // max(64, n_partners))
    return [slice(at, min(at + step, rows.stop)) for at in range(rows.start, rows.stop, step)]


def _centres(points: Factor, n_cells: int) -> Array:
    """Return at most ``n_cells`` centres, of shape (n_centres, n_columns)."""
    sample = points.rows[spread_positions(len(points), _SAMPLES_PER_CENTRE * n_cells)]
    centres = sample[spread_positions(len(sample), n_cells), :-2]
    for _ in range(_ROUNDS):
        nearest = _nearest_centres(sample, centres, Workers(1))
        counts = np.bincount(nearest)
        sums = np.zeros((len(counts), centres.shape[1]))
        for total, column in zip(sums.T, sample.T, strict=False):
            total[:] = np.bincount(nearest, column)
        kept = counts >= min(_FEWEST_SAMPLES, counts.max())
        centres = (sums[kept] / counts[kept, None]).astype(sample.dtype)
    return centres


def _nearest_centres(rows: Array, centres: Array, workers: Workers) -> Array:
    """``rows`` are those of a factor, whose column of ones picks up the centres' norms."""
    right = np.vstack([-2 * centres.T, np.square(centres).sum(axis=1)])
    nearest = workers.map(
        lambda part: (rows[part, :-1] @ right).argmin(axis=1),
        _parts(slice(0, len(rows)), len(centres)),
        len(rows) * len(centres) / 2,
    )
    return np.concatenate(nearest)


def _sort_into_cells(points: Factor, centres: Array, workers: Workers) -> tuple[Array, list[slice]]:
    """Return an order that lists the points cell by cell, and each cell's slice of it."""
    nearest = _nearest_centres(points.rows, centres, workers)
    ends = np.cumsum(np.bincount(nearest, minlength=len(centres))).tolist()
    # NumPy sorts 16-bit integers in linear time.
    order = np.argsort(nearest.astype(np.uint16), kind="stable")
    return order, list(map(slice, [0, *ends], ends))


def _directions(centres: Array, cell: int) -> Array:
    """Vectors of length at most 1 from one centre to each centre, and zero to itself."""
    steps = centres - centres[cell]
    steps /= np.sqrt(np.einsum("ij,ij->i", steps, steps) + np.finfo(steps.dtype).tiny)[:, None]
    return steps


def _extents(members: Factor, directions: Array) -> Array:
    """How far a cell's points go in each direction, at most."""
    extents = np.full(len(directions), -np.inf, directions.dtype)
    for part in blocks(len(members), _TILE_ENTRIES // len(directions)):
        np.maximum(extents, (members.rows[part, :-2] @ directions.T).max(axis=0), out=extents)
    return extents + members.projection_errors().max(initial=0).astype(extents.dtype)


class _Visits:
    """Which queries can reach which cell, at one bit for each query and cell.

    ``homes`` are the slices of ``queries`` and ``radii`` that belong to each cell, and
    ``extents[i, j]`` is how far cell i goes in the direction of centre j.
    """

    def __init__(
        self,
        queries: Factor,
        radii: Array,
        homes: list[slice],
        centres: Array,
        extents: Array,
        workers: Workers,
    ) -> None:
        lengths = np.sqrt(np.maximum(radii, 0)) + queries.projection_errors()
        lengths = np.where(radii > GIVEN_UP, lengths, -np.inf).astype(radii.dtype)
        parts = [
            (home, part) for home, rows in enumerate(homes) for part in _parts(rows, len(centres))
        ]

        def reached(item: tuple[int, slice]) -> Array:
            home, part = item
            farthest = _directions(centres, home) @ queries.rows[part, :-2].T
            farthest += lengths[part]
            # Seen from the home cell, the other cell starts at minus its extent towards home.
            return np.packbits(farthest >= -extents[:, home, None], axis=1)

        bits = workers.map(reached, parts, len(queries) * len(centres))
        self._bits = np.hstack(bits)
        # Each part is padded to whole bytes, with bits that are never set.
        self._query_of_bit = np.concatenate(
            [
                part.start + np.arange(8 * block.shape[1])
                for (_, part), block in zip(parts, bits, strict=True)
            ]
        )

    def to(self, cell: int) -> Array:
        return self._query_of_bit.take(np.unpackbits(self._bits[cell]).view(bool).nonzero()[0])
