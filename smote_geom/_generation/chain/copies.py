"""Make copies of real rows no more often than fresh real rows would be such copies.

In a coarse table they often are: as often as a real row has a twin among the others (Good and
Turing). Copies of rows that have no twin are let through only as far as that share has room.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._utils import Array, ring_keys
from .coding import normal_scores

# Where a table fills a grid, such as years by regions, its likeliest rows are all copies. So at
# most this share is refused, and no more than shifts a column by so many standard deviations.
_MOST_REFUSED, _MOST_SHIFT = 0.25, 0.03


@dataclass(frozen=True)
class Copies:
    """``lone`` holds the sorted digests of the real rows that have no twin."""

    lone: Array
    accepted_share: float

    @classmethod
    def of(cls, real: Array, trial: Array) -> Self:
        """Both are cells of shape (n_variables, n_rows), the second from a trial run."""
        digests, counts = np.unique(_digests(real), return_counts=True)
        lone, new = digests[counts == 1], _digests(trial)
        is_lone = np.isin(new, lone)
        of_lone, of_twins = is_lone.mean(), np.isin(new, digests[counts > 1]).mean()
        if not of_lone:
            return cls(lone, 0.0)
        # Where hardly any other row is possible, refusing copies would only lose the rare ones.
        if of_lone > 2 * (1 - of_lone - of_twins):
            return cls(lone[:0], 1.0)
        # Refused rows are drawn again, which makes all other rows commoner by the same factor.
        fresh = 1 - len(lone) / real.shape[1]
        room = (fresh * (1 - of_lone) - of_twins) / (1 - fresh)
        distance = max(_distance(values, is_lone) for values in trial)
        most_refused = min(_MOST_REFUSED, _MOST_SHIFT / (_MOST_SHIFT + distance))
        return cls(lone, float(np.clip(max(room, of_lone - most_refused) / of_lone, 0, 1)))

    def are_refused(self, cells: Array, draws: Array) -> Array:
        if not len(self.lone):
            return np.zeros(len(draws), bool)
        digests = _digests(cells)
        is_copy = self.lone.take(np.searchsorted(self.lone, digests), mode="clip") == digests
        return is_copy & (draws >= self.accepted_share)


def _distance(values: Array, is_chosen: Array) -> float:
    """How far the chosen rows are from all, in standard deviations of the normal scores."""
    scores = normal_scores(np.nan_to_num(values, nan=np.inf))
    return float(abs(scores[is_chosen].mean() - scores.mean()) / max(scores.std(), 1e-9))


def _digests(cells: Array) -> Array:
    digests = np.zeros(cells.shape[1], np.uint64)
    for values in cells:
        # Adding zero gives -0.0 the bits of 0.0.
        digests = ring_keys(
            digests ^ np.where(np.isnan(values), np.inf, values + 0).view(np.uint64)
        )
    return digests
