"""What fresh real rows would score on a measure, and the limit beyond which it is no noise."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from .._utils import Array, Matrix

# The columns, or the pairs of columns, that fail a test of their own.
Culprits: TypeAlias = list[tuple[object, ...]]

# Each limit is this many standard deviations from the fresh score, since a report has many
# measures. benchmarks/false_alarms.py counts how often fresh rows are flagged all the same.
STANDARD_DEVIATIONS = 4
# With very many rows, errors this far above those of fresh rows would otherwise be flagged.
HARMLESS_ERROR = 0.005
# Splits of larger tables are scaled up from this size, which bounds their time.
_MOST_SPLIT_ROWS = 5_000
_SPLITS = 16
# A close call gets more splits, as many as fit into so many cells. Tables too large for that
# have little noise, and the harmless excess decides.
_FEWEST_MORE_SPLITS, _MOST_SPLITS, _MOST_CELLS = 64, 500, 10_000_000
_CELLS_PER_PAIR = 16
_DEVIATIONS_OF_A_CLOSE_CALL = 3.0, 10.0


@dataclass(frozen=True)
class Score:
    """A measure's value, that of fresh real rows, and the limit of noise. NaN is undefined."""

    value: float = np.nan
    fresh: float = np.nan
    limit: float = np.nan
    lower_is_worse: bool = False
    culprits: Culprits = field(default_factory=list)

    @property
    def is_flagged(self) -> bool:
        is_beyond = self.value < self.limit if self.lower_is_worse else self.value > self.limit
        return bool(is_beyond or self.culprits)


def split_scores(
    measure: Callable[[Matrix, Matrix], float],
    rows: Matrix,
    n_real: int,
    n_new: float | None = None,
    n_splits: int = _SPLITS,
) -> tuple[Array, float]:
    """Measure between random disjoint sets of rows, as near to the tables' sizes as they can be.

    Return the defined scores, and the factor that scales their noise to the tables' sizes: between
    samples of a and b rows, it is proportional to sqrt(1/a + 1/b). By default, ``rows`` holds both
    tables.
    """
    n_rows = rows.shape[0]
    n_new = n_rows - n_real if n_new is None else n_new
    second = int(min(n_new, max(n_rows // 2, n_rows - n_real), _MOST_SPLIT_ROWS))
    first = min(n_real, n_rows - second, _MOST_SPLIT_ROWS)
    if min(first, second) < 2:
        return np.empty(0), 1.0
    rng = np.random.default_rng(0)
    splits = (rng.choice(n_rows, first + second, replace=False) for _ in range(n_splits))
    scores = np.array([measure(rows[drawn[:first]], rows[drawn[first:]]) for drawn in splits])
    widening = np.sqrt((1 / n_real + 1 / n_new) / (1 / first + 1 / second))
    return scores[np.isfinite(scores)], float(widening)


def error_score(
    error: Callable[[Array, Array], float],
    both: Array,
    n_real: int,
    harmless: float,
    typical: Callable[[Array], float] = np.median,
) -> Score:
    """Compare the error between the tables with that between random splits of all their rows.

    Splits of the real rows alone would miss an outlier or a rare level that only fresh rows hold.

    Parameters
    ----------
    both : ndarray
        The real rows, then the new ones.
    harmless : float
        So much above the fresh score is never flagged, however many rows there are.
    typical : callable
        By default the median, since one outlier can make a split's error huge.
    """
    value, errors, limit = _permutation_test(error, both, n_real, _ERRORS)
    if not len(errors):
        return Score(value)
    return Score(value, float(typical(errors)), max(limit, float(typical(errors)) + harmless))


def kept_score(
    kept: Callable[[Array, Array], float], both: Array, n_real: int, harmless: float
) -> Score:
    """As ``error_score``, for a ratio that is worse the further it falls below 1."""
    value, ratios, limit = _permutation_test(kept, both, n_real, _RATIOS)
    if not len(ratios):
        return Score(value)
    fresh = float(np.median(ratios))
    return Score(value, fresh, min(limit, fresh - harmless), lower_is_worse=True)


def _loss(ratio: Array) -> Array:
    """From -1 to 1, and alike for a ratio and its inverse. It is its own inverse."""
    return (1 - ratio) / (1 + np.maximum(ratio, -0.5))


@dataclass(frozen=True)
class _Scale:
    """A scale on which a measure's noise is about normal, and higher is worse.

    Endless rows would score ``centre``. Splits may nearly all score alike and yet have a long
    tail, so anything up to ``doubtful_excess`` on this scale is a close call.
    """

    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]
    centre: float
    doubtful_excess: float
    n_deviations: float


_ERRORS = _Scale(
    np.sqrt, np.square, centre=0, doubtful_excess=0.1, n_deviations=STANDARD_DEVIATIONS
)
# A median of a few ratios jumps when one of them changes places.
_RATIOS = _Scale(_loss, _loss, centre=1, doubtful_excess=np.inf, n_deviations=3.5)


def _permutation_test(
    measure: Callable[[Array, Array], float],
    both: Array,
    n_real: int,
    scale: _Scale,
) -> tuple[float, Array, float]:
    """Return the value, the scores of random splits, and the limit.

    Sixteen splits settle most cases. They miss a long tail, though, so in a close call the value
    must be worse than any of many more.
    """
    both = np.ascontiguousarray(both)
    value = measure(both[:n_real], both[n_real:])
    if np.isnan(value):
        return value, np.empty(0), np.nan
    n_columns = both.shape[1]
    n_cells = (min(len(both), 2 * _MOST_SPLIT_ROWS) + _CELLS_PER_PAIR * n_columns) * n_columns
    near, far = _DEVIATIONS_OF_A_CLOSE_CALL
    n_affordable = min(_MOST_CELLS // n_cells, _MOST_SPLITS)
    for n_splits in (_SPLITS, n_affordable):
        scores, widening = split_scores(measure, both, n_real, n_splits=n_splits)
        if len(scores) < 2:
            return value, np.empty(0), np.nan
        scores = scale.centre + widening * (scores - scale.centre)
        noise = scale.forward(scores)
        mean, deviation = noise.mean(), noise.std(ddof=1)
        excess = scale.forward(np.asarray(value)) - mean
        is_close = near * deviation < excess <= max(far * deviation, scale.doubtful_excess)
        if not is_close or n_affordable < _FEWEST_MORE_SPLITS:
            break
    limit = max(mean + scale.n_deviations * deviation, noise.max() + deviation / 2)
    return value, scores, float(scale.back(limit))


def share_score(
    new_marks: Array, real_marks: Array, n_deviations: float = STANDARD_DEVIATIONS
) -> Score:
    """Compare the share of marked new rows with that of real rows, each against the other ones."""
    value, n_new, n_real = float(new_marks.mean()), len(new_marks), len(real_marks)
    if n_real < 2:
        return Score(value)
    fresh, smoothed = float(real_marks.mean()), (real_marks.sum() + 1) / (n_real + 2)
    # The noise of a share grows with the share, so it is taken halfway to the limit.
    limit, variance = smoothed, share_variance(n_real, n_new)
    for _ in range(3):
        halfway = min((smoothed + limit) / 2, max(smoothed, 0.5))
        limit = fresh + n_deviations * np.sqrt(halfway * (1 - halfway) * variance)
    return Score(value, fresh, float(limit + 1 / n_new))


def share_variance(n_real: int, n_new: int) -> float:
    """Real rows are marked in pairs, as each other's copy or nearest row, so they count half."""
    return 2 / n_real + 1 / n_new
