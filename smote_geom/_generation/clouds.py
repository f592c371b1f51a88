"""Clouds: a new row mixes several parents, and so fills the space between them.

Parents are drawn independently from a base's neighbourhood. Their weights sum to 1, and so do
the squares on average, so the mix has exactly that neighbourhood's mean and covariance. This is
the local Gaussian of Sakho, Malherbe and Scornet (2024), without its covariance matrix.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .._rows import ParentMix
from .._utils import Array, BucketSearch, Matrix, cached_property, dense, entry_rows, ring_keys
from .geometry import Ancestry, Balance, Geometry
from .streams import normalized, weighted_choice

N_PARENTS = 6
_WEIGHT_SETS = 2**14


@dataclass(frozen=True)
class Clouds(Geometry):
    """``hops[b, p]`` is the probability that the base is b and a given parent is p."""

    hops: Matrix
    n_parents: int = N_PARENTS
    balance: Balance | None = None

    @classmethod
    def of_graph(
        cls, neighbors: Array, base_weights: Array | None = None, n_parents: int = N_PARENTS
    ) -> Self:
        """A row's neighbourhood is itself and its neighbours, all equally likely."""
        n_rows, size = len(neighbors), neighbors.shape[1] + 1
        weights = np.ones(n_rows) if base_weights is None else base_weights
        chances = np.repeat(normalized(weights, n_rows, "Base weights") / size, size)
        columns = np.column_stack([np.arange(n_rows), neighbors]).ravel()
        hops = sparse.csr_array((chances, columns, np.arange(n_rows + 1) * size), (n_rows, n_rows))
        return cls(hops, n_parents)

    @property
    def draws_per_row(self) -> int:
        return 2 + self.n_parents

    def mix(self, draws: Array, start: int = 0) -> ParentMix:
        return self._bases_and_mix(draws)[1]

    def ancestry(self, draws: Array) -> Ancestry:
        bases, mix = self._bases_and_mix(draws)
        return Ancestry(bases, mix.parents, mix.weights())

    def lattice(self, size: int) -> Array:
        draws = _hashed_uniforms(size * self.draws_per_row).reshape(size, -1)
        draws[:, 0] = (np.arange(size) + 0.5) / size
        return draws

    def pairs(self) -> Array:
        pairs = np.column_stack([entry_rows(self.hops), self.hops.indices])
        return pairs[self.hops.data > 0]

    def moments(self, numbers: Matrix, has_hard_limits: Array) -> tuple[Array, Array]:
        """A new row has the first two moments of any one of its parents."""
        usage = np.bincount(self.hops.indices, self.hops.data, numbers.shape[0])
        return numbers.T @ usage, dense(numbers.T @ (sparse.diags_array(usage) @ numbers))

    @property
    def favours_central_rows(self) -> bool:
        """Whether all bases are equally likely, and only the graph makes some parents more so."""
        return self.balance is None and bool(np.ptp(self._base_shares) < 1e-12)

    def copy_share(self) -> float:
        shares = self._base_shares[entry_rows(self.hops)]
        return float(shares @ (self.hops.data / shares) ** self.n_parents)

    def _bases_and_mix(self, draws: Array) -> tuple[Array, ParentMix]:
        draws = np.ascontiguousarray(draws.T)
        bases, keys, hops = self._bases.count_up_to(draws[0]), draws[1], draws[2:]
        if self._common_size:
            hops = hops * self._common_size
            entries = hops.astype(np.intp)
            entries += bases * self._common_size
        else:
            # A base's entries share one stretch of the probability line.
            shares, ends = self._base_shares[bases], self._base_ends[bases]
            entries = self._entries.count_up_to(ends - hops * shares)
            entries = np.clip(entries, self.hops.indptr[bases], self.hops.indptr[bases + 1] - 1)
        other_weights = _weight_sets(self.n_parents).take(
            (keys * _WEIGHT_SETS).astype(np.intp), axis=1
        )
        return bases, ParentMix(self._columns.take(entries), other_weights, keys)

    @cached_property
    def _columns(self) -> Array:
        return self.hops.indices.astype(np.intp)

    @cached_property
    def _base_shares(self) -> Array:
        return np.add.reduceat(self.hops.data, self.hops.indptr[:-1])

    @cached_property
    def _base_ends(self) -> Array:
        return np.cumsum(self.hops.data)[self.hops.indptr[1:] - 1]

    @cached_property
    def _bases(self) -> BucketSearch:
        return weighted_choice(self._base_shares)

    @cached_property
    def _entries(self) -> BucketSearch:
        return weighted_choice(self.hops.data)

    @cached_property
    def _common_size(self) -> int:
        """The size of all neighbourhoods, if they are equal and each is uniform, or else 0."""
        size = int(self.hops.indptr[1])
        if (np.diff(self.hops.indptr) != size).any():
            return 0
        chances = self.hops.data.reshape(-1, size)
        return size if (chances == chances[:, :1]).all() else 0


def _hashed_uniforms(size: int) -> Array:
    return ((ring_keys(np.arange(size)) >> 12) + 0.5) / 2**52


@cache
def _weight_sets(n_parents: int) -> Array:
    """A fixed table of weights, ``1/m + (z - mean(z)) / sqrt(m)`` for m standard normals z.

    Looking a set up is several times faster than drawing it. Parents are interchangeable, so each
    set is sorted with the heaviest first, and that weight is left out.
    """
    normals = ndtri(_hashed_uniforms(n_parents * _WEIGHT_SETS)).reshape(n_parents, -1)
    normals -= normals.mean(axis=0)
    # Rescaled so that the table's own mean sum of squared weights is 1, to the last digit.
    normals *= np.sqrt((1 - 1 / n_parents) / np.square(normals).sum(axis=0).mean())
    return 1 / n_parents - np.sort(normals, axis=0)[1:]
