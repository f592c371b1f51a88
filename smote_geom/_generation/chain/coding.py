"""How one variable's cells look to the models that predict it, or that predict from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from ..._utils import Array

# The state of a number that is not missing, not a point mass, and equal to no earlier cell
FREE = 0
# A number of so few distinct values is taken over as it is.
_MOST_LEVELS = 20
_KNOTS = 256
# A point mass or an equality takes this share of the rows, and so many times its due.
_LEAST_SHARE, _LEAST_ROWS, _EXCESS = 0.02, 5, 5


@dataclass(frozen=True)
class Coded:
    """One variable in some rows, real or new.

    Attributes
    ----------
    values : ndarray of shape (n_rows,)
    states : ndarray of shape (n_rows,)
        A category's level, or why a number is not free.
    scales : ndarray of shape (n_scales, n_rows)
        A number as normal scores, raw and as logarithms, each standardized, and 0 if missing.
    residuals : ndarray of shape (n_rows,) or None
        How far a number is from its prediction.
    """

    values: Array
    states: Array
    scales: Array
    residuals: Array | None = None

    def take(self, rows: Array | slice) -> "Coded":
        residuals = None if self.residuals is None else self.residuals[rows]
        return Coded(self.values[rows], self.states[rows], self.scales[:, rows], residuals)


# Each variable's index, and its cells in the same rows
Context = dict[int, Coded]


@dataclass(frozen=True)
class Coding:
    """States are numbered: free, then each of ``atoms``, then each of ``sources``.

    Attributes
    ----------
    atoms : ndarray
        The sorted levels of a category, or the point masses of a number. NaN comes last.
    sources : list of int
        The earlier variables that a number often equals.
    knots, scores : ndarray
        Points of the map from a number to its normal score. A category has none.
    centres, spreads : ndarray of shape (n_scales,)
    is_fine : bool
        Whether this is a number of many values.
    """

    atoms: Array
    sources: list[int]
    knots: Array
    scores: Array
    centres: Array
    spreads: Array
    is_fine: bool = False

    @classmethod
    def of(cls, values: Array, is_category: bool, masses: Array, earlier: dict[int, Array]) -> Self:
        """``masses`` are known point masses, and ``earlier`` the numbers that this might equal."""
        present, nothing = values[~np.isnan(values)], np.empty(0)
        levels, counts = np.unique(present, return_counts=True)
        if is_category or len(levels) <= 2:
            return cls(np.unique(values), [], nothing, nothing, nothing, nothing)
        is_fine = len(levels) > min(_MOST_LEVELS, len(present) // 3)
        least = max(_LEAST_ROWS, _LEAST_SHARE * len(values))
        atoms = np.union1d(masses, _heaps(levels, counts, least)) if is_fine else nothing
        sources = _sources(values, np.isin(values, atoms), earlier, least) if is_fine else []
        atoms = np.append(atoms, [np.nan] * (len(present) < len(values)))
        ends = np.cumsum(counts)
        kept = np.unique(np.searchsorted(ends, np.linspace(1, len(present), _KNOTS)))
        knots, scores = levels[kept], ndtri((ends - counts / 2) / len(present))[kept]
        n_scales = 3 if levels[0] >= 0 and is_fine else 2
        scales = _scales(present, knots, scores, n_scales)
        spreads = np.where(scales.std(axis=1) > 0, scales.std(axis=1), 1)
        return cls(atoms, sources, knots, scores, scales.mean(axis=1), spreads, is_fine)

    @property
    def n_states(self) -> int:
        return 1 + len(self.atoms) + len(self.sources)

    def source_states(self) -> list[tuple[int, int]]:
        return list(enumerate(self.sources, 1 + len(self.atoms)))

    def encode(self, values: Array, context: Context) -> Coded:
        states = np.zeros(len(values), np.min_scalar_type(self.n_states))
        for state, source in reversed(self.source_states()):
            states[values == context[source].values] = state
        if len(self.atoms):
            places = np.minimum(np.searchsorted(self.atoms, values), len(self.atoms) - 1)
            nearest = self.atoms[places]
            is_atom = (nearest == values) | (np.isnan(nearest) & np.isnan(values))
            states[is_atom] = 1 + places[is_atom]
        if not len(self.knots):
            return Coded(values, states, np.empty((0, len(values)), np.float32))
        scales = _scales(values, self.knots, self.scores, len(self.centres))
        scales = (scales - self.centres[:, None]) / self.spreads[:, None]
        scales[:, np.isnan(values)] = 0
        return Coded(values, states, scales.astype(np.float32))


def normal_scores(values: Array) -> Array:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[places]


def _scales(values: Array, knots: Array, scores: Array, n_scales: int) -> Array:
    scales = [np.interp(values, knots, scores), values - knots[0]]
    if n_scales == 3:
        # Zero counts as the smallest positive knot. Its own state tells them apart.
        scales.append(np.log(np.maximum(values, knots[knots > 0][0])))
    return np.array(scales)


def _heaps(levels: Array, counts: Array, least: float) -> Array:
    """The values that are far commoner than those beside them."""

    def stands_out(place: int) -> bool:
        beside = np.append(counts[max(0, place - 3) : place], counts[place + 1 : place + 4])
        return bool(counts[place] > _EXCESS * np.median(beside))

    return levels[
        [place for place in np.flatnonzero(counts >= least).tolist() if stands_out(place)]
    ]


def _sources(values: Array, is_atom: Array, earlier: dict[int, Array], least: float) -> list[int]:
    """The earlier numbers that equal this one far more often than by chance, commonest first."""
    sources, is_free = [], ~is_atom
    matches = {variable: values == other for variable, other in earlier.items()}
    shuffled = np.random.default_rng(0).permutation(len(values))
    while matches:
        counts = {variable: (equal & is_free).sum() for variable, equal in matches.items()}
        best = max(counts, key=counts.__getitem__)
        if counts[best] < least:
            break
        equal = matches.pop(best)
        if counts[best] > _EXCESS * (is_free & (values == earlier[best][shuffled])).sum():
            sources.append(best)
            is_free &= ~equal
    return sources
