"""How the association of each pair of columns, of any type, differs between two tables."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import entr

from .._tables import CATEGORY, Variables, information_shares
from .._utils import Array, Matrix, spread_positions
from .coding import Coding
from .errors import mean_of_defined

MOST_ASSOCIATION_ROWS = 20_000
_BINS = 8
# Rarer levels of a category share one bin.
_MOST_LEVELS = 20


@dataclass(frozen=True)
class AssociationChanges:
    """Three matrices of shape (n_variables, n_variables).

    An association is 0 for independent columns and 1 where one determines the other. It is the
    root of a share of information, which unlike the share grows about as a correlation does.
    """

    real: Array
    new: Array
    changes: Array

    @classmethod
    def between(cls, real: Variables, new: Variables) -> Self:
        """Both arguments come from ``binned``.

        Any sample shows some association by chance, which is subtracted. Rows made from the
        real ones inherit theirs, though, so a rise by no more than that counts as no change.
        """
        if not len(real):
            return cls(*np.empty((3, 0, 0)))
        shares = information_shares(real)
        low, high, found = np.sqrt(
            np.minimum([shares, shares + _chance_shares(real), information_shares(new)], 1)
        )
        return cls(low, found, np.abs(found - np.clip(found, low, high)))

    @property
    def error(self) -> float:
        return mean_of_defined(self.changes[np.triu_indices(len(self.changes), 1)])


def binned(coding: Coding, real: Matrix, new: Matrix) -> tuple[Variables, Variables]:
    """Put a bounded number of each table's rows into the same bins, those of the real table."""
    real_rows, new_rows = coding.variables(
        *(cells[spread_positions(cells.shape[0], MOST_ASSOCIATION_ROWS)] for cells in (real, new))
    )
    for index, is_category in enumerate(real_rows.is_category):
        both = real_rows.cells[index], new_rows.cells[index]
        values, counts = np.unique(both[0][~np.isnan(both[0])], return_counts=True)
        common = values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
        # Numbers are cut between two values, into bins of about equal counts.
        steps = np.flatnonzero(np.diff((np.cumsum(counts) - counts / 2) * _BINS // counts.sum()))
        edges = (values[steps] + values[steps + 1]) / 2
        for cells in both:
            if is_category:
                bins = np.where(np.isin(cells, common), cells, -1)
            else:
                bins = np.searchsorted(edges, cells)
            cells[:] = np.where(np.isnan(cells), np.nan, bins)
    types = np.full(len(real_rows), CATEGORY)
    return replace(real_rows, types=types), replace(new_rows, types=types)


def _chance_shares(variables: Variables) -> Array:
    """The information that independent columns show on average, over the smaller entropy."""
    counts = [np.unique(cells, return_counts=True)[1] for cells in variables.cells]
    freedoms = np.array([len(one) - 1 for one in counts])
    entropies = np.array([entr(one / one.sum()).sum() for one in counts])
    information = np.outer(freedoms, freedoms) / (2 * variables.cells.shape[1])
    return information / np.maximum(np.minimum.outer(entropies, entropies), 1e-12)
