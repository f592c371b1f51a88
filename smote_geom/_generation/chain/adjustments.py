"""Allow for how a new row differs from its neighbours: a number moves, and a category tilts."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from ..._utils import Array

# Fewer would blur where one of a few real numbers ends and the next begins.
_LEAST_CUTS = 500


@dataclass(frozen=True)
class Shift:
    """Moves a parent's free number to a new row, by the difference between their predictions.

    Attributes
    ----------
    scale : int
    predictions, values : ndarray of shape (n_real,)
        The real rows', on that scale.
    slopes : list of ndarray
        Those of each tree's neighbourhoods.
    ranked : ndarray
        The real rows with a free number, in its order.
    cuts : ndarray
        Quantiles of the moved numbers of a trial run, which map them onto ``ranked``.
    """

    scale: int
    predictions: Array
    values: Array
    slopes: list[Array]
    ranked: Array
    cuts: Array

    def moved(self, parents: Array, predictions: Array, slopes: Array) -> Array:
        return self.values[parents] + slopes * (predictions - self.predictions[parents])

    def calibrated(self, moved: Array) -> Self:
        n_cuts = min(max(len(self.ranked) - 1, _LEAST_CUTS), len(moved))
        return replace(
            self, cuts=np.sort(moved)[np.arange(1, n_cuts + 1) * len(moved) // (n_cuts + 1)]
        )

    def rows_like(self, moved: Array, draws: Array) -> Array:
        """The real rows whose numbers have the ranks that these have among moved numbers."""
        low, high = (np.searchsorted(self.cuts, moved, side) for side in ("left", "right"))
        shares = (low + draws * (high - low + 1)) / (len(self.cuts) + 1)
        return self.ranked[np.minimum(shares * len(self.ranked), len(self.ranked) - 1).astype(int)]


@dataclass(frozen=True)
class Tilt:
    """Prefers the neighbours whose level the new row's predictions favour over their own.

    This is a logistic model to first order, which leaves each level's share as it is. A level that
    no neighbour has stays impossible.

    Attributes
    ----------
    first : int
        Where these predictions start among the features.
    predictions, outcomes : ndarray of shape (n_real, n_predictions)
        The real rows'. Outcomes are divided by the covariance of their errors, so that their
        product with a change in the predictions is a change in log-odds.
    """

    first: int
    predictions: Array
    outcomes: Array

    @classmethod
    def of(cls, first: int, predictions: Array, outcomes: Array, rows: Array) -> Self:
        """``predictions`` and ``outcomes`` have a column for each real row."""
        errors = (outcomes - predictions)[:, rows].astype(float)
        floor = 1e-2 * outcomes[:, rows].var(axis=1).mean() + 1e-9
        covariance = errors @ errors.T / len(rows) + floor * np.eye(len(errors))
        scaled = np.linalg.solve(covariance, outcomes)
        return cls(first, *(one.T.astype(np.float32, order="C") for one in (predictions, scaled)))

    def choose(self, features: Array, candidates: Array, draws: Array) -> Array:
        """One real row for each new one, from ``candidates`` of shape (n_candidates, n_rows)."""
        own = features[:, self.first : self.first + self.predictions.shape[1]]
        # Adding in turn rounds the same way in any batch.
        changes = own - reduce(np.add, self.predictions[candidates]) / len(candidates)
        log_odds: Array = reduce(np.add, np.moveaxis(self.outcomes[candidates] * changes, -1, 0))
        tilts = log_odds - reduce(np.add, log_odds) / len(candidates)
        weights = np.cumsum(1 + tilts / np.maximum(np.abs(tilts).max(axis=0), 1), axis=0)
        chosen = (weights[:-1] <= draws * weights[-1]).sum(axis=0)
        return candidates[chosen, np.arange(len(draws))]
