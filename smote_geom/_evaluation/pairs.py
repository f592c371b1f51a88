"""How the association of each pair of columns, of any type, differs between two tables."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._structure import binned, information_shares
from .._utils import Array, Matrix, spread_positions
from .coding import Coding
from .errors import mean_of_defined

MOST_ASSOCIATION_ROWS = 20_000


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
    def between(cls, real: Array, new: Array) -> Self:
        """Both arguments come from ``shared_bins``.

        Any sample shows some association by chance, which is subtracted. Rows made from the
        real ones inherit theirs, though, so a rise by no more than that counts as no change.
        """
        if not len(real):
            return cls(*np.empty((3, 0, 0)))
        shares, chance = information_shares(real)
        new_shares, _ = information_shares(new)
        low, high, found = np.sqrt(np.minimum([shares, shares + chance, new_shares], 1))
        return cls(low, found, np.abs(found - np.clip(found, low, high)))

    @property
    def error(self) -> float:
        return mean_of_defined(self.changes[np.triu_indices(len(self.changes), 1)])


def shared_bins(
    coding: Coding, real: Matrix, new: Matrix, cut_by_both: bool = False
) -> tuple[Array, Array]:
    """Bin a bounded number of each table's rows.

    Both tables choose a category's bins. The commonest levels of one table are so partly by
    luck, and would seem to go with other columns more strongly there. Numbers are cut by the
    real rows, so that their associations do not depend on the new ones, unless ``cut_by_both``.
    """
    tables = [
        cells[spread_positions(cells.shape[0], MOST_ASSOCIATION_ROWS)] for cells in (real, new)
    ]
    first, second = coding.variables(*tables)
    n_real = tables[0].shape[0]
    cells = np.hstack([first.cells, second.cells])
    rng = np.random.default_rng(0)
    for index in np.flatnonzero(first.is_category):
        # Levels are numbered as they appear, so the real table's would win every tie.
        levels, codes = np.unique(cells[index], return_inverse=True)
        cells[index] = rng.permutation(len(levels))[codes]
    bins = binned(replace(first, cells=cells), None if cut_by_both else n_real)
    return bins[:, :n_real], bins[:, n_real:]
