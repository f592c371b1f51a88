"""Where each new row came from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._utils import Array
from .segments import Plan, is_nearer_neighbor


class Provenance:
    """New row i is ``X[base[i]] + gap[i] * (X[neighbor[i]] - X[base[i]])``.

    The arrays are drawn again from the seed on first use, so they cost no memory until then.

    Attributes
    ----------
    base, neighbor : ndarray of shape (n_new_rows,)
        Row positions in the X given to ``fit`` or ``fit_resample``, in output order.
    gap : ndarray of shape (n_new_rows,)
    is_synthetic : ndarray of shape (n_output_rows,)
    """

    def __init__(self, plans: Sequence[Plan], n_input_rows: int, keeps_originals: bool) -> None:
        self._plans = list(plans)
        self._n_input_rows = n_input_rows
        self._n_kept = n_input_rows if keeps_originals else 0

    def __len__(self) -> int:
        return sum(plan.size for plan in self._plans)

    def __repr__(self) -> str:
        return f"Provenance({self._n_kept} original rows, {len(self)} new rows)"

    @property
    def base(self) -> Array:
        return self._drawn[0][:, 0]

    @property
    def neighbor(self) -> Array:
        return self._drawn[0][:, 1]

    @property
    def gap(self) -> Array:
        return self._drawn[1]

    @property
    def is_synthetic(self) -> Array:
        return np.repeat([False, True], [self._n_kept, len(self)])

    def expand(self, values: Any) -> Array:
        """Extend one value per input row to the output; a new row takes its nearer parent's."""
        values = np.asarray(values)
        if values.shape[:1] != (self._n_input_rows,):
            raise ValueError(
                f"expand needs one value for each of the {self._n_input_rows} input rows. "
                f"Got shape {values.shape}."
            )
        nearer = np.where(is_nearer_neighbor(self.gap), self.neighbor, self.base)
        return np.concatenate([values[: self._n_kept], values[nearer]])

    @cached_property
    def _drawn(self) -> tuple[Array, Array]:
        parents, gaps = [np.empty((0, 2), np.intp)], [np.empty(0)]
        for plan in self._plans:
            chosen, gap = plan.draw(slice(0, plan.size))
            parents.append(plan.members[plan.segments.ends[chosen]])
            gaps.append(gap)
        return np.concatenate(parents), np.concatenate(gaps)
