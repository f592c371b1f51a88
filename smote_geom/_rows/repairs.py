"""Mend the new rows that break a link."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import Array
from .row_rules import RowRules

if TYPE_CHECKING:
    from .drafts import Draft


def repair_links(draft: "Draft[Any]") -> None:
    checked, parents = draft.rules.checked.tolist(), draft.parents
    cells = np.array([draft[at].floats() for at in checked])
    given = np.array([parents.column(at).floats()[draft.donors(at)] for at in checked])
    for at, broken in zip(checked, _cells_to_repair(draft.rules, cells.T, given.T).T, strict=True):
        if broken.any():
            from_donors = parents.column(at).take(draft.donors(at)[broken])
            draft[at] = draft[at].replaced(broken, from_donors)


def _cells_to_repair(rules: RowRules, cells: Array, donor_cells: Array) -> Array:
    """Mark the cells that must come from their donor, so that no row breaks a link.

    All three arrays have the shape (n_rows, len(checked)). A repair can break a link that
    shares a column, so repaired rows are checked again. At worst they become the donor's.
    """
    repaired = np.zeros(cells.shape, bool, order="F")
    places = [np.searchsorted(rules.checked, link.columns) for link in rules.checks]
    rows = np.arange(len(cells))
    while len(rows):
        changed = np.zeros(len(cells), bool)
        for link, place in zip(rules.checks, places, strict=True):
            block = (slice(None), place) if len(rows) == len(cells) else np.ix_(rows, place)
            broken = rows[link.is_broken(cells[block], donor_cells[block])]
            for column in place:
                fresh = broken[~repaired[:, column].take(broken)]
                changed[fresh] = repaired[:, column][fresh] = True
                cells[:, column][fresh] = donor_cells[:, column].take(fresh)
        rows = np.flatnonzero(changed)
    return repaired
