"""Bounds on squared distances from one matrix product, |x|^2 + |y|^2 - 2 x.y."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._utils import Array, Matrix, Workers, blocks, dense, entry_rows

Precision: TypeAlias = type[np.float32] | type[np.float64]

# From this share of non-zeros on, BLAS multiplies a column faster than a sparse product does.
_FREQUENT_SHARE = 1 / 16
# With a few hundred queries, a tile of this height is small enough for the cache.
_TILE_COLUMN_BYTES = 4096
_CACHE_LINE = 64
# Holds any usual tile. Pages that a small search never touches take no memory.
_KEPT_BUFFER_BYTES = 2**22
_scratch = threading.local()


def dense_pair_nanoseconds(n_columns: int) -> float:
    """The time to multiply and screen one pair in float32, fitted on normal data."""
    return 0.15 + 0.008 * n_columns


def sparse_pair_nanoseconds(shares: Array) -> float:
    """The same for sparse columns, given the share of the points that use each of them."""
    return 12 * float(np.square(shares).sum())


@dataclass(frozen=True)
class SplitPoints:
    """Points as frequent columns, which go to BLAS, and rare ones, which stay sparse."""

    frequent: Matrix
    rare: Matrix | None = None

    def __len__(self) -> int:
        return self.frequent.shape[0]

    def pair_nanoseconds(self) -> float:
        """The time that the product takes for one pair of points."""
        cost = dense_pair_nanoseconds(self.frequent.shape[1])
        if self.rare is not None:
            cost += sparse_pair_nanoseconds(np.bincount(self.rare.indices) / len(self))
        return cost

    def take(self, rows: Array) -> "SplitPoints":
        return SplitPoints(self.frequent[rows], None if self.rare is None else self.rare[rows])


def split_points(queries: Matrix, points: Matrix) -> tuple[SplitPoints, SplitPoints]:
    """Split both alike. In a self-search the two results are one object."""
    if isinstance(points, np.ndarray):
        split = SplitPoints(points)
        return split if queries is points else SplitPoints(queries), split
    counts = np.bincount(points.indices, minlength=points.shape[1])
    is_frequent = counts >= _FREQUENT_SHARE * points.shape[0]
    counts[queries.indices] += 1
    frequent, rare = np.flatnonzero(is_frequent), np.flatnonzero(~is_frequent & (counts > 0))

    def apply(matrix: Matrix) -> SplitPoints:
        return SplitPoints(matrix[:, frequent], matrix[:, rare] if len(rare) else None)

    split = apply(points)
    return split if queries is points else apply(queries), split


@dataclass(frozen=True)
class Factor:
    """Centred points as rows [x, 1, |x|^2 - error].

    For two points, the product is at most their direct float64 distance, and at least that
    distance minus twice the sum of their errors. ``rows`` has shape (n_points, n_frequent + 2),
    ``rare`` (n_points, n_rare) and ``errors`` (n_points,). The norms include the rare columns.
    """

    rows: Array
    rare: Matrix | None
    errors: Array

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def tile_height(self) -> int:
        return _TILE_COLUMN_BYTES // self.rows.itemsize

    def take(self, rows: Array | slice) -> "Factor":
        rare = None if self.rare is None else self.rare[rows]
        dense_rows = self.rows[rows] if isinstance(rows, slice) else self.rows.take(rows, axis=0)
        return Factor(dense_rows, rare, self.errors[rows])

    def for_upper_bounds(self) -> "Factor":
        """A copy whose products, plus twice the query's error, are at least the distances."""
        rows = self.rows.copy()
        rows[:, -1] += 2 * self.errors
        return Factor(rows, self.rare, self.errors)

    def projection_errors(self) -> Array:
        """Bound the rounding of each point's product with a unit vector.

        That is at most ``r * |x|``, where the errors are ``r * |x|^2`` and r is far below 1.
        """
        return np.sqrt(self.errors)

    def tiles(self, queries: "Factor", height: int, multiple: int = 1) -> Iterator[Array]:
        """Yield lower bounds as (points, queries) tiles of ``height`` points, in one buffer.

        The last tile is padded with infinity to a multiple of ``multiple`` points.
        """
        width = len(queries)
        if len(self) < width:
            left, right = _partner(self.rows), queries.rows.T
        else:
            left, right = self.rows, _partner(queries.rows).T
        buffer = _tile_buffer((min(height, len(self) + multiple), width), self.rows.dtype)
        if self.rare is not None and queries.rare is not None:
            overlap = self.rare @ queries.rare.T
            overlap.data *= -2
            cells = entry_rows(overlap) % height * width + overlap.indices
        for part in blocks(len(self), height):
            size = part.stop - part.start
            np.matmul(left[part], right, out=buffer[:size])
            if self.rare is not None:
                entries = slice(overlap.indptr[part.start], overlap.indptr[part.stop])
                np.add.at(buffer.ravel(), cells[entries], overlap.data[entries])
            if size % multiple:
                buffer[size:] = np.inf
                size += -size % multiple
            yield buffer[:size]


def _partner(rows: Array) -> Array:
    """Turn rows [x, 1, |x|^2] into [-2x, |x|^2, 1], the other side of the product."""
    partner = rows * rows.dtype.type(-2)
    partner[:, -2], partner[:, -1] = rows[:, -1], 1
    return partner


def make_factor(
    points: SplitPoints, centre: Array, dtype: Precision, workers: Workers, rounds: bool = True
) -> Factor:
    """Centre and round the points. ``rounds=False`` declares that the arithmetic is exact."""
    n_rows, n_columns = points.frequent.shape
    rows = np.empty((n_rows, n_columns + 2), dtype)

    def fill(part: slice) -> None:
        centred = rows[part, :-2]
        with np.errstate(over="ignore"):
            np.subtract(dense(points.frequent[part]), centre, out=centred, dtype=np.float64)
            rows[part, -1] = np.einsum("ij,ij->i", centred, centred)
        rows[part, -2] = 1

    workers.map(fill, blocks(n_rows, 2**17 // rows.shape[1]), 1.5 * rows.size)
    norms = rows[:, -1].astype(np.float64)
    rare, n_terms = points.rare, n_columns
    # The caller sees an overflow in the errors, and moves to a wider type.
    with np.errstate(over="ignore", invalid="ignore"):
        if rare is not None:
            rare = rare.astype(dtype, copy=False)
            norms += np.bincount(entry_rows(rare), rare.data**2, minlength=n_rows)
            n_terms += np.diff(rare.indptr).max()
        errors = _rounding_errors(norms, n_terms, dtype) if rounds else np.zeros(n_rows)
        rows[:, -1] = norms - errors
    return Factor(rows, rare, errors)


def make_factors(
    queries: SplitPoints, points: SplitPoints, dtype: Precision, workers: Workers
) -> tuple[Factor, Factor] | None:
    """Centre both amid the queries. Return None if their size is out of float32's range."""
    # Errors grow with the distance from the centre, so it is a rough median, safe from outliers.
    sample = dense(queries.frequent[:: max(1, len(queries) // 15)])
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    point_factor = make_factor(points, centre, dtype, workers)
    query_factor = (
        point_factor if queries is points else make_factor(queries, centre, dtype, workers)
    )
    factors = query_factor, point_factor
    if dtype == np.float32 and not all(1e-30 < factor.errors.max() < 1e30 for factor in factors):
        return None
    return factors


def _rounding_errors(norms: Array, n_terms: int, dtype: Precision) -> Array:
    """Each point's share of the worst-case error, for any order of summation.

    In units of eps * (|x|^2 + |y|^2), with d terms: d + 2 for the product, d / 2 for the
    norms, 2 for rounding the inputs and a few for storing results. The direct distance is
    itself off by up to 2d + 3 units of float64. The constant covers underflow.
    """
    limits = np.finfo(dtype)
    units = 1.5 * n_terms + 12
    relative = np.expm1(units * (float(limits.eps) + 3 * np.finfo(np.float64).eps))
    return relative * norms + 4 * units * float(limits.tiny)


def _tile_buffer(shape: tuple[int, int], dtype: np.dtype[np.floating]) -> Array:
    """This thread's scratch space, valid until its next call.

    BLAS fills it up to three times faster when it starts on a cache line, and keeping it
    saves a page fault for every 4 KB.
    """
    n_bytes = shape[0] * shape[1] * dtype.itemsize
    if n_bytes > _KEPT_BUFFER_BYTES:
        raw = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    elif hasattr(_scratch, "raw"):
        raw = _scratch.raw
    else:
        raw = _scratch.raw = np.empty(_KEPT_BUFFER_BYTES + _CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + n_bytes].view(dtype).reshape(shape)
