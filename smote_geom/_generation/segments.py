"""Segments: a new row lies on the line through two parents."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from .._rows import ParentMix
from .._utils import Array, BucketSearch, Matrix, cached_property, dense, ring_keys
from .geometry import Ancestry, Balance, Geometry
from .streams import normalized, weighted_choice

_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Segments(Geometry):
    """Segment i joins rows ``ends[i]`` of one class; its gap is uniform on ``low + [0, width)``.

    Its probability is in proportion to ``weights``, or equal if they are None. With ``in_turn``,
    new row i uses segment i.

    ``group_starts`` cuts the segments into runs. Each run then gets a fixed number of new rows,
    its ``quotas`` entry, and only the choice within the run is left to chance.
    """

    ends: Array
    low: Array | float = 0.0
    width: Array | float = 1.0
    weights: Array | None = None
    in_turn: bool = False
    balance: Balance | None = None
    group_starts: Array | None = None
    quotas: Array | None = None

    def __post_init__(self) -> None:
        if self.weights is not None:
            vars(self)["weights"] = normalized(self.weights, len(self), "Segment weights")

    @classmethod
    def of_graph(cls, neighbors: Array, base_weights: Array | None = None) -> Self:
        """Join each row to each of its neighbours. Rows of weight 0 are no bases."""
        ends = np.empty((*neighbors.shape, 2), np.intp)
        ends[..., 0] = np.arange(len(neighbors))[:, None]
        ends[..., 1] = neighbors
        if base_weights is None:
            return cls(ends.reshape(-1, 2))
        shares = normalized(base_weights, len(neighbors), "Base weights")
        ends, shares = ends[shares > 0], shares[shares > 0]
        weights = np.repeat(shares, neighbors.shape[1]) if np.ptp(shares) else None
        return cls(ends.reshape(-1, 2), weights=weights)

    def with_quota_for_each_base(self) -> Self:
        """Needs each base's segments in one run, as ``of_graph`` lists them."""
        return replace(self, group_starts=np.flatnonzero(np.diff(self.ends[:, 0], prepend=-1)))

    def for_size(self, size: int) -> Self:
        if self.group_starts is None:
            return self
        weights = np.full(len(self), 1 / len(self)) if self.weights is None else self.weights
        owed = size * np.add.reduceat(weights, self.group_starts)
        return replace(self, quotas=_rounded_to_total(owed, size))

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def draws_per_row(self) -> int:
        return 2

    @property
    def fixed_size(self) -> int | None:
        return len(self) if self.in_turn or not len(self) else None

    @property
    def stays_between_parents(self) -> bool:
        return bool(np.all(self.low >= 0) and np.all(self.low + self.width <= 1 + 1e-12))

    def mix(self, draws: Array, start: int = 0) -> ParentMix:
        chosen, gaps = self._pick(draws, start)
        places = np.empty((2, len(gaps)), np.intp)
        np.add(2 * chosen, gaps > 0.5, out=places[0])
        np.bitwise_xor(places[0], 1, out=places[1])
        return ParentMix(self.ends.take(places), np.minimum(gaps, 1 - gaps)[None])

    def ancestry(self, draws: Array) -> Ancestry:
        chosen, gaps = self._pick(draws, 0)
        ends = self.ends[chosen].T
        return Ancestry(ends[0], ends, np.array([1 - gaps, gaps]))

    def lattice(self, size: int) -> Array:
        steps = np.arange(size) + 0.5
        return np.column_stack([steps / size, steps * _GOLDEN_RATIO % 1])

    def pairs(self) -> Array:
        return self.ends

    def moments(self, numbers: Matrix, has_hard_limits: Array) -> tuple[Array, Array]:
        """Integrate over gaps that are symmetric around 1/2, as a simulator's are.

        A new row is (1 - u) P + u Q, so its second moment is X' M X for a sparse M. In columns
        with hard limits, u is clipped to [0, 1].
        """
        weights = np.full(len(self), 1 / len(self)) if self.weights is None else self.weights
        edges = sparse.csr_array((weights, tuple(self.ends.T)), (numbers.shape[0],) * 2)
        edges = edges + edges.T
        usage = edges.sum(axis=1)
        own = dense(numbers.T @ (sparse.diags_array(usage) @ numbers))
        shared = dense(numbers.T @ (edges @ numbers))
        # E[u v] for two columns' gaps, by how many of the two are clipped.
        width, end = self.width, (1 + self.width) / 2
        products = np.array(
            [1 / 4 + width**2 / 12, (1 / 3 + (end**2 - 1) / 2) / width, (1 / 3 + end - 1) / width]
        )
        clipped = has_hard_limits.astype(int)
        product = products[np.add.outer(clipped, clipped) if clipped.any() else 0]
        return numbers.T @ usage / 2, product * own + (1 / 2 - product) * shared

    def _pick(self, draws: Array, start: int) -> tuple[Array, Array]:
        if self.in_turn:
            chosen = np.arange(start, start + len(draws))
        elif self.quotas is not None:
            groups = self._quota_ends.searchsorted(np.arange(start, start + len(draws)), "right")
            first, length = self._group_spans.take(groups, axis=1)
            chosen = first + (draws[:, 0] * length).astype(np.intp)
        elif self.weights is None:
            chosen = (draws[:, 0] * len(self)).astype(np.intp)
        else:
            chosen = self._segment_choice.count_up_to(draws[:, 0])
        low, width = (
            values[chosen] if isinstance(values, np.ndarray) else values
            for values in (self.low, self.width)
        )
        return chosen, draws[:, 1] * width + low

    @cached_property
    def _segment_choice(self) -> BucketSearch:
        assert self.weights is not None
        return weighted_choice(self.weights)

    @cached_property
    def _quota_ends(self) -> Array:
        assert self.quotas is not None
        return np.cumsum(self.quotas)

    @cached_property
    def _group_spans(self) -> Array:
        """Each group's first segment and its number of segments, of shape (2, n_groups)."""
        assert self.group_starts is not None
        return np.array([self.group_starts, np.diff(self.group_starts, append=len(self))])


def _rounded_to_total(owed: Array, total: int) -> Array:
    """Round down, and then round up those with the largest remainders until the total is met."""
    counts = np.floor(owed).astype(np.intp)
    # Equal remainders are common, and must not favour the early rows of a sorted file.
    order = np.lexsort((ring_keys(np.arange(len(owed))), np.round(counts - owed, 9)))
    counts[order[: total - counts.sum()]] += 1
    return counts
