"""Keep the patterns of missing cells, even those that too few rows have for a tree to find."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._utils import Array
from .coding import Context

# Independent gaps would line up so with less than this chance.
_ACCIDENT = 0.01


@dataclass(frozen=True)
class Gaps:
    """What the earlier variables' missing cells say of one variable's.

    Attributes
    ----------
    missing_with : list of int
        Where any of these is missing, so is this variable.
    present_with : list of int
        Where any of these is present, so is this variable.
    chance : float or None
        That of a missing cell in all other rows, if they are too few for the trees to tell.
    example : int
        A real row in which the variable is missing.
    """

    missing_with: list[int]
    present_with: list[int]
    chance: float | None
    example: int

    @classmethod
    def of(cls, own: Array, earlier: dict[int, Array], least_rows: int) -> Self:
        """``own`` and ``earlier`` mark the missing cells of the real rows."""

        def lies_within(inner: Array, outer: Array) -> bool:
            return bool(outer[inner].all() and outer.mean() ** inner.sum() < _ACCIDENT)

        missing_with = [one for one, marks in earlier.items() if lies_within(marks, own)]
        present_with = [one for one, marks in earlier.items() if lies_within(own, marks)]
        is_open = np.ones(len(own), bool)
        for one in missing_with:
            is_open &= ~earlier[one]
        for one in present_with:
            is_open &= earlier[one]
        chance = float(own[is_open].sum() / max(1, is_open.sum()))
        is_few = bool(present_with) and is_open.sum() < least_rows
        return cls(missing_with, present_with, chance if is_few else None, int(own.argmax()))

    def decide(self, context: Context, draws: Array) -> tuple[Array, Array]:
        """Mark the rows whose cell must be missing, and those whose cell must not be."""
        is_missing, is_present = np.zeros((2, len(draws)), bool)
        for one in self.missing_with:
            is_missing |= np.isnan(context[one].values)
        for one in self.present_with:
            is_present |= ~np.isnan(context[one].values)
        if self.chance is None:
            return is_missing, is_present & ~is_missing
        is_missing |= ~is_present & (draws < self.chance)
        return is_missing, ~is_missing

    def rows_to_learn(self, own: Array, real: Context) -> Array:
        """The real rows, less those whose missing cell ``decide`` accounts for."""
        is_decided = own & self.decide(real, np.zeros(len(own)))[0]
        return np.flatnonzero(~is_decided | is_decided.all())
