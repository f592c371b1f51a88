"""What fresh real rows would score on a measure, and the limit beyond which it is no noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils import Array

# Each limit is this many standard deviations from the fresh score, since the errors are skewed
# and a report has many measures. On the benchmarks' 15 mixed tables, with 100 to 1,500 real
# rows, 2 of 76 reports on fresh rows then had a flag.
STANDARD_DEVIATIONS = 4
# Splits of larger tables are scaled up from this size, which bounds their time.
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
    error_between: Callable[[Array, Array], float],
    n_real: int,
    n_new: float,
    *,
    n_drawn_from: int | None = None,
    harmless: float = 0.0,
    n_splits: int = 16,
    typical: Callable[[Array], float] = np.median,
) -> Score:
    """Measure the error between disjoint sets of rows, and scale it to the tables' sizes.

    An error between samples of a and b rows is proportional to sqrt(1/a + 1/b).

    Parameters
    ----------
    error_between : callable
        Takes two arrays of positions below ``n_drawn_from``, which by default is ``n_real``.
    harmless : float
        So much above the fresh score is never flagged, however many rows there are.
    """
    n_rows = n_drawn_from or n_real
    second = int(min(n_new, max(n_rows // 2, n_rows - n_real), _MOST_SPLIT_ROWS))
    first = min(n_real, n_rows - second, _MOST_SPLIT_ROWS)
    if min(first, second) < 2 or np.isnan(value):
        return Score(value)
    rng = np.random.default_rng(0)
    splits = (rng.choice(n_rows, first + second, replace=False) for _ in range(n_splits))
    errors = np.array([error_between(rows[:first], rows[first:]) for rows in splits])
    errors = errors[np.isfinite(errors)]
    if len(errors) < 2:
        return Score(value)
    errors *= np.sqrt((1 / n_real + 1 / n_new) / (1 / first + 1 / second))
    excess = max(harmless, STANDARD_DEVIATIONS * errors.std(ddof=1))
    # One outlier can make a split's error huge, so the typical error is the median.
    return Score(value, float(typical(errors)), float(errors.mean() + excess))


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
