"""The model that gives a variable's cell from the cells before it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._utils import Array, Workers
from .coding import FREE, Coded, Coding, Context, normal_scores
from .neighborhoods import Neighborhoods, Tree
from .regression import (
    LEAST_LEVEL_ROWS,
    MANY_LEVELS,
    Terms,
    exceeds_chance,
    fit_number,
    fit_states,
    state_marks,
)

_MOST_SPLIT_VARIABLES = 30
_LEAST_ROWS_TO_PREDICT = 6
# Beside the rank of a number's residual, trees tell apart its state, that residual's size and the
# number itself, with these weights.
_STATE_WEIGHT, _SPREAD_WEIGHT, _SCORE_WEIGHT = 2.0, 0.7, 0.5
_MOST_TREES = 8
_TRIAL_PARENTS = 10


@dataclass(frozen=True)
class Features:
    """What the trees may split on: predictions first, and then the most related variables.

    ``state_values`` gives each variable's states a number, so that one split can part many.
    """

    terms: Terms
    coefficients: Array
    state_values: dict[int, Array]

    def matrix(self, context: Context, n_rows: int) -> Array:
        columns = list(self.terms.predict(context, self.coefficients, n_rows))
        return np.column_stack(columns + _cells_to_split(context, self.state_values))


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

    def rows_like(self, moved: Array, draws: Array) -> Array:
        """The real rows whose numbers have the ranks that these have among moved numbers."""
        low, high = (np.searchsorted(self.cuts, moved, side) for side in ("left", "right"))
        shares = (low + draws * (high - low + 1)) / (len(self.cuts) + 1)
        return self.ranked[np.minimum(shares * len(self.ranked), len(self.ranked) - 1).astype(int)]


@dataclass(frozen=True)
class Step:
    """``states`` are the real rows'. Only a number of many values has a ``shift``."""

    features: Features
    forest: list[Neighborhoods]
    states: Array
    shift: Shift | None

    @classmethod
    def fit(
        cls,
        own: Coded,
        coding: Coding,
        context: Context,
        related: list[int],
        rows: Array,
        k: int,
        workers: Workers,
    ) -> Self:
        """Learn from the real ``rows``. ``related`` lists the earlier variables, closest first."""
        n_real, free = len(own.values), rows[own.states[rows] == FREE]
        is_number = len(free) >= _LEAST_ROWS_TO_PREDICT
        terms = Terms.of(context, related, len(free) if is_number else len(rows))
        coefficients, targets = np.empty((0, len(terms.scales) + 1)), np.empty((0, n_real))
        if len(marks := state_marks(own.states)):
            coefficients, mixes = fit_states(terms, context, marks, rows)
            targets = _STATE_WEIGHT * mixes.astype(np.float32) @ marks
        n_along = max(1, min(len(coefficients), len(marks) - 1))
        if is_number:
            scale, on_scale = fit_number(terms, context, own, free)
            coefficients, n_along = np.vstack([on_scale, coefficients]), 1 + len(coefficients[:1])
        elif not len(coefficients):
            coefficients, targets = np.zeros((1, len(terms.scales) + 1)), np.zeros((1, n_real))
        predictions = terms.predict(context, coefficients, n_real)
        moves = is_number and coding.is_fine
        if moves:
            errors = (own.scales[scale] - predictions[0])[free]
            scores = np.zeros((3, n_real))
            scores[0, free] = normal_scores(errors)
            scores[1, free] = _SPREAD_WEIGHT * normal_scores(np.abs(errors - np.median(errors)))
            scores[2, free] = _SCORE_WEIGHT * own.scales[0, free]
            targets = np.vstack([scores, targets])
        elif is_number:
            targets = np.vstack([own.scales[0], targets])
        state_values = {
            variable: _state_values(context[variable].states[rows], targets[:, rows])
            for variable in related[:_MOST_SPLIT_VARIABLES]
        }
        features = Features(terms, coefficients, state_values)
        matrix = np.column_stack([*predictions, *_cells_to_split(context, state_values)])
        forest = _grow_forest(matrix, targets.T.astype(float), rows, n_along, k, workers)
        if not moves:
            return cls(features, forest, own.states, None)
        fitted = predictions[0].copy(), own.scales[scale].copy()
        slopes = [one.slopes(own.states == FREE, *fitted) for one in forest]
        ranked = free[np.argsort(own.values[free], kind="stable")].astype(forest[0].members.dtype)
        shift = Shift(scale, *fitted, slopes, ranked, np.empty(0))
        return cls(features, forest, own.states, shift)

    def parents(self, features: Array, rows: Array, draws: Array) -> tuple[Array, Array]:
        """Real rows for the new ``rows``, and their numbers moved to those rows.

        The first line of ``draws`` picks each row's tree, and every further one a parent.
        """
        parents, slopes = np.empty(draws[1:].shape, np.intp), np.ones(len(rows), np.float32)
        trees = (draws[0] * len(self.forest)).astype(np.intp)
        for index, neighborhoods in enumerate(self.forest):
            if len(own := np.flatnonzero(trees == index)):
                found = neighborhoods.find(features, rows[own])
                parents[:, own] = neighborhoods.draw(found, draws[1:, own])
                if self.shift is not None:
                    slopes[own] = self.shift.slopes[index][found]
        if self.shift is None:
            return parents, np.zeros(parents.shape)
        differences = features[rows, 0] - self.shift.predictions[parents]
        return parents, self.shift.values[parents] + slopes * differences

    def calibrated(self, features: Array, draws: Array) -> Self:
        """Learn from the rows of a trial run how moved numbers are distributed."""
        if self.shift is None:
            return self
        # Parents from all through each neighbourhood leave little noise in the map.
        spread = (draws[1] + np.arange(_TRIAL_PARENTS)[:, None]) / _TRIAL_PARENTS
        draws = np.vstack([draws[0], spread])
        parents, moved = self.parents(features, np.arange(len(features)), draws)
        moved = np.sort(moved[self.states[parents] == FREE])
        n_cuts = min(len(self.shift.ranked) - 1, len(moved))
        cuts = moved[np.arange(1, n_cuts + 1) * len(moved) // (n_cuts + 1)]
        return replace(self, shift=replace(self.shift, cuts=cuts))

    def with_residuals(self, coded: Coded, predictions: Array) -> Coded:
        if self.shift is None:
            return coded
        errors = coded.scales[self.shift.scale] - predictions
        return replace(coded, residuals=errors * (coded.states == FREE))


def _grow_forest(
    features: Array, targets: Array, rows: Array, n_along: int, k: int, workers: Workers
) -> list[Neighborhoods]:
    """Small tables get more trees, as they have more need of them and more time."""
    n_trees = 2 * int(np.clip(12_000 // len(rows), 1, _MOST_TREES // 2))

    def grow(index: int) -> Neighborhoods:
        shuffled = np.random.default_rng([index // 2, features.shape[1]]).permutation(rows)
        halves = np.array_split(shuffled, 2)[:: -1 if index % 2 and len(rows) > 1 else 1]
        tree = Tree.grow(features, targets, halves, k, index)
        return Neighborhoods.of(tree, index % n_along, features, shuffled, k)

    return workers.map(grow, range(n_trees), 100 * n_trees * len(rows) * features.shape[1])


def _state_values(states: Array, targets: Array) -> Array:
    """Each state's mean target, in the direction in which the states differ most."""
    counts = np.bincount(states, minlength=states.max() + 2)
    if np.count_nonzero(counts) <= 2:
        return np.arange(len(counts) * (np.count_nonzero(counts) - 1), dtype=np.float32)
    sums = np.array([np.bincount(states, one - one.mean(), len(counts)) for one in targets])
    means = sums / (counts + 2) * (counts >= LEAST_LEVEL_ROWS)
    n_levels = int((counts >= LEAST_LEVEL_ROWS).sum())
    # Among many levels, chance alone gives an order that both halves of the rows would confirm.
    statistics = (means * sums).sum(axis=1) / np.maximum(targets.var(axis=1), 1e-12)
    if n_levels > MANY_LEVELS and not exceeds_chance(statistics, n_levels).any():
        return np.empty(0, np.float32)
    direction = np.linalg.eigh(means @ sums.T)[1][:, -1]
    return (direction @ means).astype(np.float32)


def _cells_to_split(context: Context, state_values: dict[int, Array]) -> list[Array]:
    columns = []
    for variable, values in state_values.items():
        coded = context[variable]
        columns += list(coded.scales[:1])
        if len(values):
            columns.append(values.take(coded.states, mode="clip"))
        if coded.residuals is not None:
            columns.append(coded.residuals)
    return columns
