"""Regress each column on all the others, in both tables, and compare the coefficients."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._utils import Array, spread_positions
from ..coding import Coding
from ..noise import Culprits, Score, kept_score
from ..rendering import label_of
from .findings import EffectFidelity
from .significance import failures, surprise

MOST_EFFECT_ROWS = 10_000
MOST_TERMS = 400
_MOST_LEVELS = 15
# A rarer level has no coefficient to speak of.
_FEWEST_ROWS_OF_A_LEVEL = 10
_FEWEST_SPARE_ROWS = 20
# An effect is clear if its |t| in the real table is beyond this.
_CLEAR = 4
# As a share of each term's variance. It only keeps exact sums and copies of columns solvable.
_RIDGE = 1e-4
# A term that the others explain to one part in so many has no coefficient of its own.
_MOST_INFLATION = 1_000
_LISTED_EFFECTS = 5
_MOST_CANDIDATES = 50
# With very many rows, changes this small would otherwise be flagged.
_HARMLESS_CORRELATION, _HARMLESS_LOSS = 0.05, 0.1


@dataclass(frozen=True)
class Terms:
    """Both tables as a regression sees them: numbers as ranks from 0 to 1, and levels as dummies.

    A category's commonest level is its baseline. A missing number has the middle rank, and a
    dummy of its own.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_terms)
        Standardized. The real rows come first.
    scales : ndarray of shape (n_terms,)
        What they were divided by.
    owners, is_rank : ndarray of shape (n_terms,)
        The variable behind each term, and whether the term is its rank and not a dummy.
    labels, names : list
        Of each term, and of each variable.
    """

    values: Array
    n_real: int
    scales: Array
    owners: Array
    is_rank: Array
    labels: list[str]
    names: list[object]

    @classmethod
    def of(cls, coding: Coding, real: Array, new: Array) -> Self:
        real, new = (cells[spread_positions(len(cells), MOST_EFFECT_ROWS)] for cells in (real, new))
        both = np.vstack([real, new])
        variables = coding.variables(both)[0]
        names = [coding.name_of(positions) for positions in variables.positions]
        fewest = _FEWEST_ROWS_OF_A_LEVEL * len(both) / len(real)
        # Each term is its priority, its variable, its label and its values.
        terms: list[tuple[int, int, str, Array]] = []
        for owner, cells in enumerate(variables.cells):
            name, is_missing = label_of(names[owner]), np.isnan(cells)
            _, first_rows, codes, counts = np.unique(
                cells[~is_missing], return_index=True, return_inverse=True, return_counts=True
            )
            if fewest <= is_missing.sum() <= len(both) - fewest:
                terms.append((2, owner, f"{name} is missing", is_missing))
            if variables.is_category[owner]:
                common = np.argsort(-counts, kind="stable")[1:_MOST_LEVELS]
                rows = np.flatnonzero(~is_missing)[first_rows[common[counts[common] >= fewest]]]
                for place, row in enumerate(rows, 1):
                    label = coding.name_of_level(variables.positions[owner], both[row])
                    terms.append((place, owner, label, cells == cells[row]))
            elif len(counts) > 1:
                ranks = np.full(len(both), 0.5)
                ranks[~is_missing] = (np.cumsum(counts) - counts / 2)[codes] / len(codes)
                terms.append((0, owner, name, ranks))
        terms = sorted(sorted(terms, key=lambda term: term[0])[:MOST_TERMS], key=lambda t: t[1])
        values = np.array([term[3] for term in terms], np.float64).reshape(-1, len(both)).T
        return cls(
            _standardized(values),
            len(real),
            scales=values.std(axis=0),
            owners=np.array([term[1] for term in terms], np.intp),
            is_rank=np.array([term[0] == 0 for term in terms], bool),
            labels=[term[2] for term in terms],
            names=names,
        )

    @property
    def is_pair(self) -> Array:
        """Whether two terms belong to different variables."""
        return self.owners[:, None] != self.owners

    def named(self, pairs: list[tuple[int, int]]) -> Culprits:
        owners = dict.fromkeys((self.owners[a], self.owners[b]) for a, b in pairs)
        return [(self.names[first], self.names[second]) for first, second in owners]


def changed_correlations(terms: Terms, values: Array) -> list[tuple[int, int]]:
    """The pairs of terms whose correlation differs between the tables, the worst first.

    ``values`` are the terms' own, or their residuals. Both are standardized.
    """
    n_rows, n_real = len(values), terms.n_real
    real, new = _standardized(values[:n_real]), _standardized(values[n_real:])
    changes = np.abs(real.T @ real / len(real) - new.T @ new / len(new))
    # A row's score is its influence on the correlation r: x y - r (x^2 + y^2) / 2.
    r, squares = values.T @ values / n_rows, values**2
    fourth, skewed = squares.T @ squares / n_rows, (squares * values).T @ values / n_rows
    own = np.diag(fourth)
    variances = fourth - r * (skewed + skewed.T) + r**2 * (np.add.outer(own, own) + 2 * fourth) / 4
    is_tested = np.triu(terms.is_pair)
    # A term that is constant in one table has no correlation there.
    varies = real.any(axis=0) & new.any(axis=0)
    pairs = np.argwhere(is_tested & np.outer(varies, varies) & (changes > _HARMLESS_CORRELATION))
    promise = changes[*pairs.T] ** 2 / np.maximum(variances[*pairs.T], 1e-12)
    surprises = {}
    for a, b in pairs[np.argsort(-promise, kind="stable")[:_MOST_CANDIDATES]].tolist():
        scores = values[:, a] * values[:, b] - r[a, b] * (squares[:, a] + squares[:, b]) / 2
        surprises[a, b] = surprise(scores, n_real, largest_gap=changes[a, b])
    return failures(surprises, int(is_tested.sum()))


def compare_effects(
    terms: Terms, changed_alone: list[tuple[int, int]]
) -> tuple[Score, list[EffectFidelity]]:
    """The median ratio of new to real coefficient over the clear effects, and the worst effects.

    ``changed_alone`` are pairs of terms whose plain correlation changed. Adjusting can hide that,
    as where the outcome is the difference of two other columns.
    """
    values, n_real = terms.values, terms.n_real
    n_spare_rows = min(n_real, len(values) - n_real) - values.shape[1]
    score, failed, clear = Score(), [], []

    def kept(first: Array, second: Array) -> float:
        ratios = _clear_ratios(terms, first, second)
        return float(np.nanmedian(ratios)) if np.isfinite(ratios).any() else np.nan

    if terms.is_pair.any() and n_spare_rows >= _FEWEST_SPARE_ROWS:
        # Some effects are clear by luck, so fresh rows keep less than all of them.
        score = kept_score(kept, values, n_real, _HARMLESS_LOSS)
        failed = changed_correlations(terms, _standardized(values @ _precision(values)))
        losses = np.abs(_clear_ratios(terms, values[:n_real], values[n_real:]) - 1)
        pairs = np.argwhere(np.triu(np.isfinite(losses)))
        worst = np.argsort(-losses[*pairs.T], kind="stable")[:_LISTED_EFFECTS]
        clear = [(a, b) for a, b in pairs[worst].tolist()]
    listed = list(dict.fromkeys(failed + changed_alone + clear))[:_LISTED_EFFECTS]
    effects = [
        _effect(terms, pair, is_adjusted=pair in failed or pair not in changed_alone)
        for pair in listed
    ]
    return replace(score, culprits=terms.named(failed + changed_alone)), effects


def _clear_ratios(terms: Terms, real: Array, new: Array) -> Array:
    """New over real coefficient, with NaN where the real one is not clear."""
    precision = _precision(real)
    coefficients = _coefficients(precision)
    # The product of two terms' coefficients on each other is their squared partial correlation.
    shares = coefficients * coefficients.T
    freedom = len(real) - real.shape[1]
    is_clear = terms.is_pair & (shares * freedom > _CLEAR**2 * (1 - shares))
    is_free = np.diag(precision) < _MOST_INFLATION
    is_clear &= np.outer(is_free, is_free)
    return _coefficients(_precision(new)) / np.where(is_clear, coefficients, np.nan)


def _effect(terms: Terms, pair: tuple[int, int], is_adjusted: bool) -> EffectFidelity:
    # Either term could be the outcome. A number reads better than a dummy.
    outcome, predictor = pair if terms.is_rank[pair[0]] > terms.is_rank[pair[1]] else pair[::-1]
    others = [at for at in range(len(terms.labels)) if is_adjusted and at not in pair]
    unit = terms.scales[outcome] / terms.scales[predictor]
    real, new = (
        float(unit * _coefficients(_precision(values[:, [outcome, predictor, *others]]))[0, 1])
        for values in np.split(terms.values, [terms.n_real])
    )
    return EffectFidelity(terms.labels[outcome], terms.labels[predictor], real, new, is_adjusted)


def _coefficients(precision: Array) -> Array:
    """One inverse holds the least-squares fit of every term, by row, on all the others."""
    return -precision / np.diag(precision)[:, None]


def _precision(values: Array) -> Array:
    means = values.mean(axis=0)
    covariances = values.T @ values / len(values) - np.outer(means, means)
    return np.linalg.inv(covariances + _RIDGE * np.eye(len(means)))


def _standardized(values: Array) -> Array:
    """A constant column becomes 0."""
    centred = values - values.mean(axis=0)
    scales = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values))
    return centred / np.where(scales > 1e-9, scales, np.inf)
