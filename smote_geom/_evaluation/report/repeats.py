"""Find real identifiers and other rare real values that come back in the new rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import binom

from ..._utils import Array
from ..coding import MOST_ROWS_OF_A_RARE_VALUE
from ..noise import Score
from .significance import failures

# Real identifiers are tested for being held by at least 1, 2, ... real rows.
_THRESHOLDS, _MOST_ROWS_OF_AN_IDENTIFIER = 10, 100
# Names that are unique in one sample can meet a few times between two.
_MOST_CHANCE_MEETINGS = 8
_HANDFUL = 3
# Below this multiple of the fresh share, a repeat is more likely a coincidence than a copy.
_LEAST_RATIO = 2


@dataclass(frozen=True)
class _Holders:
    """How many real and new rows hold each value of a column, and each row's value.

    A missing cell has the last value, which counts as held by no row.
    """

    real: Array
    new: Array
    real_values: Array
    new_values: Array

    @classmethod
    def of(cls, cells: Array, n_real: int) -> Self:
        # NaN sorts last.
        values = np.unique(np.append(cells, np.nan), return_inverse=True)[1][:-1]
        parts = values[:n_real], values[n_real:]
        size = values.max() + 1 + (not np.isnan(cells).any())
        real, new = (np.bincount(part, minlength=size) for part in parts)
        real[-1] = new[-1] = 0
        return cls(real, new, *parts)

    def marks(self, fewest: int, most: float) -> tuple[Array, Array]:
        """The new rows whose value so many real rows hold, and the same for real rows' others."""
        new, others = self.real[self.new_values], self.real[self.real_values] - 1
        return (fewest <= new) & (new <= most), (fewest <= others) & (others <= most)

    def surprise(self, fewest: int, most: int) -> float:
        """By how many standard deviations more new rows than real ones are marked.

        Rows with one value are marked together, so the variance is summed over the values: by
        chance, each of a value's rows would be a real one or a new one as a coin falls.
        """
        n_real, n_new = len(self.real_values), len(self.new_values)
        new_marks, real_marks = self.marks(fewest, most)
        # One value, or a handful of rows, can be far from normal, and so do not count.
        new_counts, real_counts = (
            np.bincount(values, marks, len(self.real))
            for values, marks in ((self.new_values, new_marks), (self.real_values, real_marks))
        )
        excesses = new_counts / n_new - real_counts / n_real
        excess = excesses.sum() - max(excesses.max(), _HANDFUL / n_new)
        if excess <= 0:
            return 0.0
        sizes, n_values = np.unique(self.real + self.new, return_counts=True)
        in_real = np.arange(fewest, most + 2)[:, None]
        chances = n_values * binom.pmf(in_real, sizes, n_real / (n_real + n_new))
        new_part, real_part = (sizes - in_real) / n_new, in_real / n_real
        shifts = new_part * (in_real <= most) - real_part * (in_real > fewest)
        # The tables' sizes are fixed, which takes out the part that goes with them.
        covariance = (chances * shifts * (new_part - real_part)).sum()
        variance = (chances * shifts**2).sum() - covariance**2 / (1 / n_real + 1 / n_new)
        return float(excess / np.sqrt(max(variance, 1e-18)))


def repeated_identifiers(cells: Array, n_real: int, names: list[object]) -> Score:
    """``cells`` holds the identifier columns of the real rows, then of the new ones.

    Where customers come back, fresh rows have real identifiers too. A copied one is then told
    by being held by one real row more than a fresh one: the row that it was copied from.
    """
    if not names:
        return Score()
    columns = [_Holders.of(column, n_real) for column in cells.T]
    surprises = {}
    for index, column in enumerate(columns):
        surprises[index] = max(
            column.surprise(fewest, _MOST_ROWS_OF_AN_IDENTIFIER)
            for fewest in range(1, _THRESHOLDS + 1)
        )
        n_met = np.count_nonzero(column.real * column.new)
        if column.real.max() == 1 and n_met > _MOST_CHANCE_MEETINGS:
            surprises[index] = np.inf
    failed = failures(surprises, _THRESHOLDS * len(columns))
    marks = [column.marks(1, np.inf) for column in columns]
    new, fresh = (float(np.any(rows, axis=0).mean()) for rows in zip(*marks, strict=True))
    return Score(new, fresh, culprits=[(names[at],) for at in failed])


def repeated_rare_values(cells: Array, n_real: int, names: list[object], is_number: Array) -> Score:
    """The same for all other columns, since no guess tells every account number from an income.

    The figures are those of the column with the largest excess.
    """
    surprises, shares = {}, []
    for index, column in enumerate(_Holders.of(column, n_real) for column in cells.T):
        new, fresh = (marks.mean() for marks in column.marks(1, MOST_ROWS_OF_A_RARE_VALUE))
        if is_number[index]:
            fresh = max(fresh, _share_of_next_steps(cells[:n_real, index]))
        shares.append((float(new), float(fresh)))
        if new > _LEAST_RATIO * fresh:
            surprises[index] = column.surprise(1, MOST_ROWS_OF_A_RARE_VALUE)
    if not shares:
        return Score()
    failed = failures(surprises, len(shares))
    worst = max(
        [shares[at] for at in failed] or shares, key=lambda pair: pair[0] - _LEAST_RATIO * pair[1]
    )
    return Score(*worst, culprits=[(names[at],) for at in failed])


def _share_of_next_steps(real: Array) -> float:
    """The share of real rows that would have a rare real value if moved up by the smallest step.

    Where the values leave no room, as the days of a year do, any new value is a real one.
    """
    values, counts = np.unique(real[~np.isnan(real)], return_counts=True)
    steps = np.diff(values)
    is_next = steps < 1.5 * steps.min(initial=np.inf)
    return float(counts[:-1][is_next & (counts[1:] <= MOST_ROWS_OF_A_RARE_VALUE)].sum() / len(real))
