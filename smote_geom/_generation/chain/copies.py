"""Make copies of real rows no more often than fresh real rows would be such copies.

In a coarse table they often are: as often as a real row has a twin among the others (Good and
Turing). Copies of rows that have no twin are let through only as far as that share has room.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._utils import Array, ring_keys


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
        of_lone, of_twins = np.isin(new, lone).mean(), np.isin(new, digests[counts > 1]).mean()
        # Where hardly any other row is possible, refusing copies would only lose the rare ones.
        if of_lone > 2 * (1 - of_lone - of_twins) or not len(lone):
            return cls(lone[:0], 1.0)
        # Refused rows are drawn again, which makes all other rows commoner by the same factor.
        fresh = 1 - len(lone) / real.shape[1]
        room = (fresh * (1 - of_lone) - of_twins) / (1 - fresh)
        return cls(lone, float(np.clip(room / max(of_lone, 1e-9), 0, 1)))

    def are_refused(self, cells: Array, draws: Array) -> Array:
        if not len(self.lone):
            return np.zeros(len(draws), bool)
        digests = _digests(cells)
        is_copy = self.lone.take(np.searchsorted(self.lone, digests), mode="clip") == digests
        return is_copy & (draws >= self.accepted_share)


def _digests(cells: Array) -> Array:
    digests = np.zeros(cells.shape[1], np.uint64)
    for values in cells:
        # Adding zero gives -0.0 the bits of 0.0.
        digests = ring_keys(
            digests ^ np.where(np.isnan(values), np.inf, values + 0).view(np.uint64)
        )
    return digests
