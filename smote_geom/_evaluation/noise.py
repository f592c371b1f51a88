"""What fresh real rows would score on a measure, and the limit beyond which it is no noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._utils import Array

Rows: TypeAlias = Array | slice

# Each limit is this many standard deviations from the fresh score. The errors are skewed and a
# report has a dozen measures, so three would raise false alarms: see docs/checking.md.
STANDARD_DEVIATIONS = 4
_SPLITS = 16
_MOST_SPLIT_ROWS = 5_000


@dataclass(frozen=True)
class Score:
    """A measure's value, that of fresh real rows, and the limit of noise. NaN is undefined."""

    value: float = np.nan
    fresh: float = np.nan
    limit: float = np.nan
    lower_is_worse: bool = False

    @property
    def is_flagged(self) -> bool:
        return bool(self.value < self.limit if self.lower_is_worse else self.value > self.limit)


def error_score(
    value: float,
    error_between: Callable[[Rows, Rows], float],
    n_real: int,
    n_new: float,
    harmless: float = 0.0,
) -> Score:
    """Measure the error between disjoint sets of real rows, and scale it to the tables' sizes.

    An error between samples of a and b rows is proportional to sqrt(1/a + 1/b). An excess over
    the fresh score of up to ``harmless`` is never flagged, however many rows there are.
    """
    second = int(min(n_new, n_real // 2, _MOST_SPLIT_ROWS))
    first = min(n_real - second, _MOST_SPLIT_ROWS)
    if second < 2 or np.isnan(value):
        return Score(value)
    rng = np.random.default_rng(0)
    splits = (rng.choice(n_real, first + second, replace=False) for _ in range(_SPLITS))
    errors = np.array([error_between(rows[:first], rows[first:]) for rows in splits])
    errors = errors[np.isfinite(errors)]
    if len(errors) < 2:
        return Score(value)
    errors *= np.sqrt((1 / n_real + 1 / n_new) / (1 / first + 1 / second))
    excess = max(harmless, STANDARD_DEVIATIONS * errors.std(ddof=1))
    return Score(value, float(errors.mean()), float(errors.mean() + excess))


def share_score(new_marks: Array, real_marks: Array) -> Score:
    """Compare the share of marked new rows with that of real rows, each against the other ones."""
    value, n_new, n_real = float(new_marks.mean()), len(new_marks), len(real_marks)
    if n_real < 2:
        return Score(value)
    fresh, smoothed = float(real_marks.mean()), (real_marks.sum() + 1) / (n_real + 2)
    deviation = np.sqrt(smoothed * (1 - smoothed) * share_variance(n_real, n_new))
    return Score(value, fresh, float(fresh + STANDARD_DEVIATIONS * deviation + 1 / n_new))


def share_variance(n_real: int, n_new: int) -> float:
    """Real rows are marked in pairs, as each other's copy or nearest row, so they count half."""
    return 2 / n_real + 1 / n_new
