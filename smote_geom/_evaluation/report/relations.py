"""Compare each pair of columns: its correlation, and its association of any shape."""

from dataclasses import replace

import numpy as np

from ..._utils import Array
from .. import errors
from ..coding import Coding
from ..noise import HARMLESS_ERROR, Score, error_score
from ..pairs import AssociationChanges, shared_bins
from .effects import Terms, changed_correlations
from .findings import PairFidelity
from .significance import failures, surprise

_LISTED_PAIRS = 5
_MOST_CANDIDATES = 50
# With very many rows, changes this small would otherwise be flagged.
_HARMLESS_ASSOCIATION = 0.05


class PairComparison:
    """``scores`` holds the measures, and the other attributes the details behind them.

    ``changed_levels`` are the pairs of terms with a dummy whose correlation changed. Those are
    effects, and count there.
    """

    def __init__(self, coding: Coding, real: Array, new: Array, terms: Terms) -> None:
        self.scores: dict[str, Score] = {}
        self.names = terms.names
        failed = changed_correlations(terms, terms.values)
        of_numbers = [pair for pair in failed if terms.is_rank[list(pair)].all()]
        self.changed_levels = [pair for pair in failed if pair not in of_numbers]

        numeric = coding.schema.numeric
        self.correlations = [errors.correlations(cells[:, numeric]) for cells in (real, new)]
        is_identifier = np.isin(numeric, coding.identifiers)
        for matrix in self.correlations:
            matrix[is_identifier] = matrix[:, is_identifier] = np.nan
        correlated = errors.correlated_columns(coding)
        both = np.vstack([real[:, correlated], new[:, correlated]])
        self.scores["correlation_error"] = replace(
            error_score(errors.correlation_error, both, len(real), HARMLESS_ERROR),
            value=errors.pair_error(*self.correlations),
            culprits=terms.named(of_numbers),
        )

        self.associations = AssociationChanges.between(*shared_bins(coding, real, new))
        # A test must treat both tables alike. Over many pairs, even a slight bias would show.
        real_bins, new_bins = shared_bins(coding, real, new, cut_by_both=True)
        bins, n_real = np.hstack([real_bins, new_bins]), real_bins.shape[1]
        self._failed = self._changed_associations(bins, n_real)
        score = error_score(_association_error, bins.T, n_real, HARMLESS_ERROR, typical=np.mean)
        self.scores["association_error"] = replace(
            score,
            value=self.associations.error,
            limit=score.limit + self.associations.error - score.value,
            culprits=[(self.names[a], self.names[b]) for a, b in self._failed],
        )

    def worst_pairs(self) -> list[PairFidelity]:
        real, new = self.associations.real, self.associations.new
        pairs = dict.fromkeys(self._failed + self._most_changed(0, _LISTED_PAIRS))
        return [
            PairFidelity(self.names[a], self.names[b], float(real[a, b]), float(new[a, b]))
            for a, b in list(pairs)[:_LISTED_PAIRS]
        ]

    def _most_changed(self, least: float, count: int) -> list[tuple[int, int]]:
        changes = self.associations.changes
        pairs = np.argwhere(np.triu(changes > least, 1))
        worst = np.argsort(-changes[*pairs.T], kind="stable")[:count]
        return [(a, b) for a, b in pairs[worst].tolist()]

    def _changed_associations(self, bins: Array, n_real: int) -> list[tuple[int, int]]:
        surprises = {}
        for a, b in self._most_changed(_HARMLESS_ASSOCIATION, _MOST_CANDIDATES):
            real, new = (_information(*part) for part in np.split(bins[[a, b]], [n_real], axis=1))
            change = abs(real.mean() - new.mean())
            surprises[a, b] = surprise(_information(bins[a], bins[b]), n_real, change)
        return failures(surprises, len(bins) * (len(bins) - 1) // 2)


def _association_error(real_bins: Array, new_bins: Array) -> float:
    return AssociationChanges.between(real_bins.T, new_bins.T).error


def _information(first: Array, second: Array) -> Array:
    """For each row, the log of how much commoner its two bins are together than by chance."""
    joint = first * (second.max() + 1) + second
    together, firsts, seconds = (np.bincount(bins)[bins] for bins in (joint, first, second))
    return np.log(together / firsts * len(joint) / seconds)
