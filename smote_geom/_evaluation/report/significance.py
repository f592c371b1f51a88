"""Test one column or one pair among many, without trusting it to be normal.

Each test gives every row of both tables a score, by a rule that does not know which table the
row is in. If the new rows are fresh real ones, they are then a random draw of those scores, and
the chance of so unusual a mean can be worked out, whatever the data look like.
"""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from ..._utils import Array

Key = TypeVar("Key")

# The chance that fresh rows fail any of one measure's tests. Eight measures have such tests.
_FALSE_ALARM_RATE = 0.001
# No limit is lower than this, so a smaller surprise need not be exact.
_UNREMARKABLE = 3.0
_TILTS = np.array([0.1, 0.25, 0.5, 0.7, 0.85, 1.0])


def surprise_limit(n_tests: int) -> float:
    """The standard deviations that the largest of so many tests may reach by chance."""
    return float(-ndtri(_FALSE_ALARM_RATE / (2 * max(n_tests, 1))))


def failures(surprises: Mapping[Key, float], n_tests: int) -> list[Key]:
    """The keys whose surprise is beyond chance, the worst first."""
    limit = surprise_limit(n_tests)
    failed = [key for key, value in surprises.items() if value > limit]
    return sorted(failed, key=lambda key: -surprises[key])


def surprise(scores: Array, n_real: int, largest_gap: float = np.inf) -> float:
    """How far the new rows' mean score is from the real rows', in standard deviations.

    Parameters
    ----------
    scores : ndarray of shape (n_rows,) or (n_scores, n_rows)
        The real rows come first. Of several scores, the most surprising one counts.
    largest_gap : float
        The difference of the means counts only up to this. It keeps a score from taking the
        blame for another fault that also moves it.
    """
    scores = np.atleast_2d(scores)
    n_rows = scores.shape[1]
    if not 0 < n_real < n_rows:
        return 0.0
    new_share = 1 - n_real / n_rows
    balance = new_share * (1 - new_share)
    centred = scores - scores.mean(axis=1, keepdims=True)
    most = largest_gap * n_rows * balance
    totals = np.clip(centred[:, n_real:].sum(axis=1), -most, most)
    variances = np.maximum(balance * np.einsum("ij,ij->i", centred, centred), 1e-18)
    worst = np.argmax(totals**2 / variances)
    total, variance = totals[worst], variances[worst]
    if total**2 / variance < _UNREMARKABLE**2:
        return float(abs(total) / np.sqrt(variance))
    # A few rare or outlying rows can all fall into one table by chance, far more often than a
    # normal curve says. The exponent of Chernoff's bound allows for that.
    tilts = _TILTS * total / variance
    exponents = np.log(new_share) + np.outer(tilts, centred[worst])
    cumulants = np.logaddexp(np.log(1 - new_share), exponents).sum(axis=1)
    exponent = np.clip((tilts * total - cumulants).max(), 0, total**2 / variance / 2)
    return float(np.sqrt(2 * exponent))
