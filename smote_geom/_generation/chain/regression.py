"""Predict one variable from the earlier ones by ridge regression.

A few neighbours cannot estimate a small effect. These regressions pool it over the whole table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._utils import Array, blocks
from .coding import FREE, Coded, Context, normal_scores

_MOST_TERMS = 300
_ROWS_PER_TERM = 3
_MOST_DUMMIES = 150
_MOST_PREDICTIONS = 6
_BLOCK_ROWS = 4_096
# In rows. It is light, since a ridge shrinks the very effects that are to be kept.
_PENALTY = 1.0
# A rarer level says more of its own rows than of others, and would have them copied.
LEAST_LEVEL_ROWS = 4
# A category of more levels must show that it matters, or its levels would only fit noise.
MANY_LEVELS = 8
_SCORES = 0
_DUMMY = -1


@dataclass(frozen=True)
class Terms:
    """The columns of a design matrix: the scales of each variable, and dummies for its states.

    ``dummies`` maps a variable to each state's column among its dummies, or -1 for none.
    ``scales`` says of each column which scale it is, or that it is a dummy.
    """

    dummies: dict[int, Array]
    scales: Array
    # Where the dummies of each category of many levels start and stop
    long_categories: list[tuple[int, int]]

    @classmethod
    def of(cls, context: Context, related: list[int], n_rows: int) -> Self:
        """Take the most related variables first, for as many terms as the rows can bear."""
        room = min(_MOST_TERMS, max(1, n_rows // _ROWS_PER_TERM))
        dummies, scales, long_categories = {}, [], []
        for variable in related:
            if room <= 0:
                break
            coded = context[variable]
            room -= len(coded.scales) > 0
            dummies[variable] = _dummy_columns(coded.states, min(room, _MOST_DUMMIES))
            n_dummies = int(dummies[variable].max()) + 1
            room -= n_dummies
            scales += [*range(len(coded.scales)), *[_DUMMY] * n_dummies]
            if n_dummies > MANY_LEVELS:
                long_categories.append((len(scales) - n_dummies, len(scales)))
        return cls(dummies, np.array(scales, np.int8), long_categories)

    def matrix(self, context: Context, rows: Array | slice, n_rows: int) -> Array:
        """Of shape (n_terms + 1, n_rows), with the constant last."""
        matrix, start = np.zeros((len(self.scales) + 1, n_rows)), 0
        for variable, columns in self.dummies.items():
            coded = context[variable]
            matrix[start : start + len(coded.scales)] = coded.scales[:, rows]
            start += len(coded.scales)
            if n_dummies := columns.max() + 1:
                own = columns.take(coded.states[rows], mode="clip")
                matrix[np.where(own < 0, -1, start + own), np.arange(n_rows)] = 1
                start += n_dummies
        matrix[-1] = 1
        return matrix

    def predict(self, context: Context, coefficients: Array, n_rows: int) -> Array:
        """Of shape (n_outputs, n_rows). Single precision hides how a batch was rounded."""
        predictions = np.empty((len(coefficients), n_rows), np.float32)
        for part in blocks(n_rows, _BLOCK_ROWS):
            predictions[:, part] = coefficients @ self.matrix(context, part, part.stop - part.start)
        return predictions


class _Ridge:
    """Regressions of ``targets`` on some of the terms, in some real rows."""

    def __init__(self, terms: Terms, context: Context, rows: Array, targets: Array) -> None:
        size, targets = len(terms.scales) + 1, targets[:, rows]
        self._terms, self._gram = terms, np.zeros((size, size))
        self.crossed = np.zeros((size, len(targets)))
        self._squares = np.square(targets).sum(axis=1, dtype=float)
        for part in blocks(len(rows), _BLOCK_ROWS):
            matrix = terms.matrix(context, rows[part], part.stop - part.start)
            self._gram += matrix @ matrix.T
            self.crossed += matrix @ targets[:, part].T
        penalties = np.where(terms.scales > _SCORES, _PENALTY / 10, _PENALTY)
        self._system = self._gram + np.diag(np.append(penalties, 0))

    def solve(self, targets: list[int], scales: list[int]) -> Array:
        """Coefficients of shape (n_targets, n_terms + 1), on the dummies and these scales."""
        used = np.flatnonzero(np.append(np.isin(self._terms.scales, [_DUMMY, *scales]), True))
        used = used[~self._are_noise(used, targets)]
        coefficients = np.zeros((len(targets), len(self._gram)))
        crossed = self.crossed[used][:, targets]
        coefficients[:, used] = np.linalg.solve(self._system[np.ix_(used, used)], crossed).T
        return coefficients

    def _are_noise(self, used: Array, targets: list[int]) -> Array:
        """Mark the levels that do not stand out, in long categories that fail Wald's test."""
        are_noise = np.zeros(len(used), bool)
        if not self._terms.long_categories:
            return are_noise
        inverse = np.linalg.inv(self._system[np.ix_(used, used)])
        crossed, n_rows = self.crossed[used][:, targets], self._gram[-1, -1]
        coefficients = inverse @ crossed
        errors = self._squares[targets] - (coefficients * crossed).sum(axis=0)
        coefficients /= np.sqrt(np.maximum(errors, 1e-9) / max(n_rows - len(used), 1))
        for start, stop in self._terms.long_categories:
            at, counts = slice(*np.searchsorted(used, [start, stop])), self._gram[-1, start:stop]
            own = coefficients[at]
            statistic = (own * np.linalg.solve(inverse[at, at], own)).sum()
            if not exceeds_chance(statistic, own.size):
                apart = own - counts @ own / max(counts.sum(), 1)
                are_noise[at] = counts * np.square(apart).mean(axis=1) < 3**2
        return are_noise


def exceeds_chance(chi_squared: Array, freedoms: int) -> Array:
    return chi_squared > freedoms + 3 * np.sqrt(2 * freedoms)


def fit_number(terms: Terms, context: Context, own: Coded, rows: Array) -> tuple[int, Array]:
    """The scale on which a number is best predicted in ``rows``, and the coefficients there."""
    ridge = _Ridge(terms, context, rows, own.scales)
    candidates = [
        (scale, ridge.solve([scale], scales)[0])
        for scale in range(len(own.scales))
        for scales in ([[scale], [_SCORES, scale]] if scale != _SCORES else [[scale]])
    ]
    coefficients = np.array([one for _, one in candidates])
    some = rows[:: -(-len(rows) // _BLOCK_ROWS)]
    predictions = coefficients @ terms.matrix(context, some, len(some))
    truth = normal_scores(own.values[some])
    misses = np.array([np.abs(normal_scores(one) - truth).mean() for one in predictions])
    # As in generalized cross-validation, each term makes the fit look better than it is.
    left = np.maximum(1 - np.count_nonzero(coefficients, axis=1) / len(rows), 1e-3)
    return candidates[int(np.argmin(misses / left))]


def fit_states(terms: Terms, context: Context, states: Array, rows: Array) -> tuple[Array, Array]:
    """Mix the dummies of the states in the few ways that are best predicted in ``rows``.

    Return the coefficients that predict those mixes, and the mixes in every real row.
    """
    counts = np.bincount(states[rows], minlength=int(states.max()) + 1)
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_DUMMIES)]
    if len(common) == 1:
        return np.empty((0, len(terms.scales) + 1)), np.empty((0, len(states)), np.float32)
    marks = states == common[:, None]
    ridge = _Ridge(terms, context, rows, marks)
    coefficients = ridge.solve(list(range(len(marks))), [_SCORES])
    means = ridge.crossed[-1] / len(rows)
    explained = coefficients @ ridge.crossed - len(rows) * np.outer(means, means)
    # Where nothing is explained, the dummies' own spread decides.
    explained += 1e-6 * (np.diag(means) - np.outer(means, means))
    mixes = np.linalg.eigh(explained)[1].T[::-1][: min(len(common) - 1, _MOST_PREDICTIONS)]
    by_state = np.zeros((len(mixes), len(counts)), np.float32)
    by_state[:, common] = mixes
    return mixes @ coefficients, by_state[:, states]


def _dummy_columns(states: Array, most: int) -> Array:
    counts = np.bincount(states)
    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= LEAST_LEVEL_ROWS)]
    # One state can be left to the constant. Among many, that would shrink the others towards it.
    if np.count_nonzero(counts) <= 2 or counts[FREE]:
        common = common[common != FREE] if counts[FREE] else common[1:]
    columns = np.full(len(counts) + 1, -1)
    columns[common[:most]] = np.arange(len(common[:most]))
    return columns
