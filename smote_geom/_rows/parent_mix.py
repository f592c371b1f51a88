"""New rows, described by their parents and weights alone."""

from dataclasses import dataclass

import numpy as np

from .._utils import Array


@dataclass(frozen=True)
class ParentMix:
    """New row i is ``P[0] + sum(other_weights[j, i] * (P[j + 1] - P[0]))``.

    P is ``parents[:, i]``, with the heaviest first. Measured from it, a copy of a parent is exact,
    and rounding cannot carry a value past the far end of a segment.

    Attributes
    ----------
    parents : ndarray of shape (n_parents, n_rows)
        Positions in a table.
    other_weights : ndarray of shape (n_parents - 1, n_rows)
        The weights of the other parents. Negative ones lead beyond the heaviest.
    keys : ndarray of shape (n_rows,) or None
        A random float for each row of a cloud, from which the donors of its cells follow.
    sources : ndarray of shape (n_rows, n_interpolated_columns) or None
        Rows whose cells replace interpolation.
    serial : int or None
        The first row's number in a simulation. None keeps the parents' identifiers.
    """

    parents: Array
    other_weights: Array
    keys: Array | None = None
    sources: Array | None = None
    serial: int | None = None

    def __len__(self) -> int:
        return self.parents.shape[1]

    def take(self, part: slice) -> "ParentMix":
        return ParentMix(
            self.parents[:, part],
            self.other_weights[:, part],
            None if self.keys is None else self.keys[part],
            None if self.sources is None else self.sources[part],
            None if self.serial is None else self.serial + part.start,
        )

    def weights(self) -> Array:
        return np.vstack([1 - self.other_weights.sum(axis=0), self.other_weights])
