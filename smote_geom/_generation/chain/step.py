"""The model that gives a variable's cell from the cells before it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._utils import Array, Workers
from .adjustments import Shift, Tilt
from .coding import FREE, Coded, Coding, Context, normal_scores
from .neighborhoods import Neighborhoods, Tree
from .regression import (
    LEAST_LEVEL_ROWS,
    MANY_LEVELS,
    Terms,
    exceeds_chance,
    fit_number,
    fit_states,
)

_MOST_SPLIT_VARIABLES = 30
_LEAST_ROWS_TO_PREDICT = 6
# Beside the rank of a number's residual, trees tell apart its state, that residual's size and the
# number itself, with these weights.
_STATE_WEIGHT, _SPREAD_WEIGHT, _SCORE_WEIGHT = 2.8, 0.7, 0.5
_MOST_TREES = 8
_CANDIDATES = 10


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
class Step:
    """``states`` are the real rows'. A number of many values has a ``shift``."""

    features: Features
    forest: list[Neighborhoods]
    states: Array
    tilt: Tilt | None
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
        is_free = own.states == FREE
        free, n_real = rows[is_free[rows]], len(own.values)
        is_number = len(free) >= _LEAST_ROWS_TO_PREDICT
        moves = is_number and coding.is_fine
        terms = Terms.of(context, related, len(free) if is_number else len(rows))

        # The number comes first, if there is one, and then mixes of the dummies of its states.
        coefficients, outcomes = fit_states(terms, context, own.states, rows)
        if not is_number and not len(outcomes):
            coefficients, outcomes = np.zeros((1, coefficients.shape[1])), np.zeros((1, n_real))
        targets, n_along = _STATE_WEIGHT * outcomes, len(outcomes)
        if is_number:
            scale, on_scale = fit_number(terms, context, own, free)
            coefficients, n_along = np.vstack([on_scale, coefficients]), min(2, 1 + n_along)
            outcomes = np.vstack([own.scales[scale], outcomes])
        predictions = terms.predict(context, coefficients, n_real)
        if moves:
            targets = np.vstack([_residual_targets(own, outcomes[0] - predictions[0]), targets])
        elif is_number:
            targets = np.vstack([own.scales[0], targets])

        state_values = {
            variable: _state_values(context[variable].states[rows], targets[:, rows])
            for variable in related[:_MOST_SPLIT_VARIABLES]
        }
        matrix = np.column_stack([*predictions, *_cells_to_split(context, state_values)])
        forest = _grow_forest(matrix, targets.T.astype(float), rows, n_along, k, workers)
        tilt, shift, first = None, None, int(moves)
        if len(outcomes) > first:
            tilt = Tilt.of(first, predictions[first:], outcomes[first:], rows)
        if moves:
            fitted = predictions[0].copy(), outcomes[0].copy()
            slopes = [one.slopes(is_free, *fitted) for one in forest]
            ranked = free[np.argsort(own.values[free], kind="stable")]
            shift = Shift(
                scale, *fitted, slopes, ranked.astype(forest[0].members.dtype), np.empty(0)
            )
        return cls(Features(terms, coefficients, state_values), forest, own.states, tilt, shift)

    def draw(self, features: Array, rows: Array, draws: Array) -> tuple[Array, Array]:
        """For each of the new ``rows``, its cell's real row and state. It takes four draws."""
        n_candidates = 1 if self.tilt is None else _CANDIDATES
        candidates, slopes = self._candidates(features, rows, draws, n_candidates)
        parents = candidates[0]
        if self.tilt is not None:
            parents = self.tilt.choose(features[rows], candidates, draws[2])
        states = self.states[parents]
        if self.shift is not None:
            moved, is_free = self.shift.moved(parents, features[rows, 0], slopes), states == FREE
            parents[is_free] = self.shift.rows_like(moved[is_free], draws[3, is_free])
        return parents, states

    def calibrated(self, features: Array, draws: Array) -> Self:
        """Learn from the rows of a trial run how moved numbers are distributed."""
        if self.shift is None:
            return self
        # Several parents for each row leave little noise in the map.
        parents, slopes = self._candidates(features, np.arange(len(features)), draws, _CANDIDATES)
        moved = self.shift.moved(parents, features[:, 0], slopes)
        return replace(self, shift=self.shift.calibrated(moved[self.states[parents] == FREE]))

    def with_residuals(self, coded: Coded, predictions: Array) -> Coded:
        if self.shift is None:
            return coded
        errors = coded.scales[self.shift.scale] - predictions
        return replace(coded, residuals=errors * (coded.states == FREE))

    def _candidates(
        self, features: Array, rows: Array, draws: Array, count: int
    ) -> tuple[Array, Array]:
        """Real rows from all through one neighbourhood of each new row, and the slope there."""
        candidates, slopes = np.empty((count, len(rows)), np.intp), np.ones(len(rows), np.float32)
        trees = (draws[0] * len(self.forest)).astype(np.intp)
        shares = (draws[1] + np.arange(count)[:, None]) / count
        for index, neighborhoods in enumerate(self.forest):
            if len(own := np.flatnonzero(trees == index)):
                found = neighborhoods.find(features, rows[own])
                candidates[:, own] = neighborhoods.draw(found, shares[:, own])
                if self.shift is not None:
                    slopes[own] = self.shift.slopes[index][found]
        return candidates, slopes


def _residual_targets(own: Coded, errors: Array) -> Array:
    """What trees should tell apart in a free number, once the regression has done its part."""
    is_free = own.states == FREE
    errors, targets = errors[is_free], np.zeros((3, len(is_free)))
    targets[0, is_free] = normal_scores(errors)
    targets[1, is_free] = _SPREAD_WEIGHT * normal_scores(np.abs(errors - np.median(errors)))
    targets[2, is_free] = _SCORE_WEIGHT * own.scales[0, is_free]
    return targets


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
    counts = np.bincount(states, minlength=int(states.max()) + 2)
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
