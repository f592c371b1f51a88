"""Where each new row came from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._utils import Array, cached_property
from .geometry import Ancestry
from .plans import Plan, in_table, joined


class Provenance:
    """New row i is ``weights[i] @ X[parents[i]]``, before column types and links apply.

    Beside categories, a cloud also shifts each parent's numbers to the heaviest one's categories.

    The arrays are drawn again from the seed on first use, so they cost no memory until then.
    Positions are those of the X given to ``fit`` or ``fit_resample``, and rows are in output order.
    Inside a classifier, they are those of the X given to the classifier.

    A sampler makes it, as ``provenance_``.

    Parameters
    ----------
    plans : sequence of plans
        The geometry and random stream of each run of new rows.
    n_input_rows : int
        The number of rows of X.
    keeps_originals : bool
        Whether the output starts with the rows of X.

    Attributes
    ----------
    parents : ndarray of shape (n_new_rows, n_parents)
        The positions of the real rows that each new row mixes.
    weights : ndarray of shape (n_new_rows, n_parents)
        Each parent's share. They add up to 1, and some may be negative.
    base : ndarray of shape (n_new_rows,)
        The row around which the parents were found.
    neighbor : ndarray of shape (n_new_rows,)
        On segments only: the second parent. The first is the base.
    gap : ndarray of shape (n_new_rows,)
        On segments only: the second parent's weight.
    is_synthetic : ndarray of shape (n_output_rows,)
        True for the new rows of the output.
    plans : list
        What the arrays are drawn from.
    """

    def __init__(self, plans: Sequence[Plan], n_input_rows: int, keeps_originals: bool) -> None:
        self.plans = list(plans)
        self._n_input_rows = n_input_rows
        self._n_kept = n_input_rows if keeps_originals else 0
        # Where the rows that the sampler saw are in the input, if it did not see them all
        self._places: Array | None = None

    def __len__(self) -> int:
        return sum(plan.size for plan in self.plans)

    def __repr__(self) -> str:
        return f"Provenance({self._n_kept} original rows, {len(self)} new rows)"

    @property
    def parents(self) -> Array:
        return self._drawn.parents.T

    @property
    def weights(self) -> Array:
        return self._drawn.weights.T

    @property
    def base(self) -> Array:
        return self._drawn.base

    @property
    def neighbor(self) -> Array:
        return self._second("neighbor", self._drawn.parents)

    @property
    def gap(self) -> Array:
        return self._second("gap", self._drawn.weights)

    @property
    def is_synthetic(self) -> Array:
        return np.repeat([False, True], [self._n_kept, len(self)])

    def expand(self, values: ArrayLike) -> Array:
        """Extend one value per input row to the output. A new row takes its heaviest parent's."""
        values = np.asarray(values)
        if values.shape[:1] != (self._n_input_rows,):
            raise ValueError(
                f"expand needs one value for each of the {self._n_input_rows} input rows. "
                f"Got shape {values.shape}."
            )
        heaviest = self.parents[np.arange(len(self)), self.weights.argmax(axis=1)]
        seen = values if self._places is None else values[self._places]
        return np.concatenate([seen[: self._n_kept], values[heaviest]])

    def renumbered(self, places: Array, n_rows: int) -> "Provenance":
        """The same for a table of ``n_rows``, in which the sampler's input was at ``places``."""
        other = Provenance(self.plans, n_rows, keeps_originals=False)
        other._n_kept = self._n_kept
        other._places = places if self._places is None else places[self._places]
        return other

    def _second(self, name: str, by_parent: Array) -> Array:
        if len(by_parent) != 2:
            raise AttributeError(
                f"Rows of a cloud have {len(by_parent)} parents, so they have no {name}. "
                "Use parents and weights."
            )
        return by_parent[1]

    @cached_property
    def _drawn(self) -> Ancestry:
        if not self.plans:
            return Ancestry(np.empty(0, np.intp), np.empty((2, 0), np.intp), np.empty((2, 0)))
        drawn = joined([plan.ancestry() for plan in self.plans])
        return drawn if self._places is None else in_table(drawn, self._places)
