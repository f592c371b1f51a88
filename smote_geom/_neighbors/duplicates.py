"""Fold identical rows into one point, so that heavy duplication costs a search nothing."""

from dataclasses import dataclass

import numpy as np

from .._utils import Array, Matrix, blocks, entry_rows, ring_keys, row_size

# A few copies of a row are cheaper to rank as ordinary ties.
_HEAVY_GROUP = 16
_FEWEST_ROWS = 200


@dataclass(frozen=True)
class Duplicates:
    """Groups of identical rows, each listed in ring order."""

    members: Array
    starts: Array
    sizes: Array
    sorted_keys: Array
    # group * n_rows + rank on the ring, for each entry of ``members``; increasing
    places: Array

    @property
    def representatives(self) -> Array:
        return self.members[self.starts]

    def groups_of_rows(self) -> Array:
        groups = np.empty_like(self.members)
        groups[self.members] = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return groups

    def expand(self, groups: Array, distances: Array, keys: Array, k: int) -> tuple[Array, Array]:
        """Replace each query's candidate groups by up to k members that follow it on the ring.

        Groups at an infinite distance are dropped, and short lists are padded with infinity.
        """
        query, column = np.nonzero(distances < np.inf)
        group = groups[query, column]
        place = group * len(self.members) + np.searchsorted(self.sorted_keys, keys)[query]
        first = np.searchsorted(self.places, place) - self.starts[group]
        counts = np.minimum(self.sizes[group], k)
        totals = np.bincount(query, counts, minlength=len(groups))
        filled = np.arange(totals.max()) < totals[:, None]

        turn = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
        group = np.repeat(group, counts)
        rows, expanded = np.zeros(filled.shape, np.intp), np.full(filled.shape, np.inf)
        rows[filled] = self.members[self.starts[group] + turn % self.sizes[group]]
        expanded[filled] = np.repeat(distances[query, column], counts)
        return rows, expanded


def find_duplicates(points: Matrix, keys: Array) -> Duplicates | None:
    """Group identical rows, or return None where no row has many copies."""
    n_rows = points.shape[0]
    if n_rows < _FEWEST_ROWS:
        return None
    # A projection is quick, but a huge column absorbs the others, so it only screens.
    screen = np.sort(_project(points))
    if not (screen[_HEAVY_GROUP:] == screen[:-_HEAVY_GROUP]).any():
        return None

    prints = _fingerprints(points)
    ordered = np.sort(prints)
    by_ring = np.argsort(keys)
    ranks = np.argsort(prints[by_ring], kind="stable")
    members = by_ring[ranks]
    # Equal fingerprints only suggest equal rows. A collision merely splits a group.
    is_first = np.ones(n_rows, bool)
    suspects = np.flatnonzero(ordered[1:] == ordered[:-1]) + 1
    for part in blocks(len(suspects), 2**18 // row_size(points)):
        at = suspects[part]
        is_first[at] = (points[members[at]] != points[members[at - 1]]).sum(axis=1) > 0
    starts = np.flatnonzero(is_first)
    places = (np.cumsum(is_first) - 1) * n_rows + ranks
    return Duplicates(members, starts, np.diff(starts, append=n_rows), keys[by_ring], places)


def _project(points: Matrix) -> Array:
    if isinstance(points, np.ndarray):
        return np.einsum("ij,j", points, _direction(np.arange(points.shape[1])))
    if points.shape[1] <= points.nnz:
        return points @ _direction(np.arange(points.shape[1]))
    return np.bincount(
        entry_rows(points), points.data * _direction(points.indices), points.shape[0]
    )


def _direction(columns: Array) -> Array:
    return ring_keys(columns) / 2.0**64


def _fingerprints(points: Matrix) -> Array:
    """Project a hash of each cell, which has the same magnitude whatever the cell's."""
    if isinstance(points, np.ndarray):
        parts = blocks(len(points), 2**15 // points.shape[1])
        return np.concatenate([_project(_hashed(points[part])) for part in parts])
    hashed = points.copy()
    hashed.data = _hashed(points.data)
    return _project(hashed)


def _hashed(values: Array) -> Array:
    # Adding 0 turns -0.0 into 0.0.
    return _direction(np.add(values, 0.0, dtype=np.float64).view(np.int64))
