"""Find new rows that no real row could be: beyond the real range, or breaking a link."""

import numpy as np

from ..._structure import Bands, CheckedLink, Determination, Link, OneHot, TimeEquation, flags_on
from ..._utils import Array
from ..coding import Coding


def outside_cells(real: Array, new: Array, is_category: bool) -> tuple[Array, Array]:
    """Mark a column's new cells beyond the real ones, and real cells beyond all other real ones."""
    values, counts = np.unique(real[~np.isnan(real)], return_counts=True)
    if is_category or not len(values):
        return ~np.isin(new, values) & ~np.isnan(new), np.isin(real, values[counts == 1])
    lone_ends = values[[0, -1]][counts[[0, -1]] == 1]
    return (new < values[0]) | (new > values[-1]), np.isin(real, lone_ends)


def broken_rows(links: list[Link], coding: Coding, real: Array, new: Array) -> Array:
    """Mark the rows that break each link, in shape (n_links, n_new). Missing cells break none."""
    broken = np.zeros((len(links), len(new)), bool)
    if not links:
        return broken
    real_variables, new_variables = coding.variables(real, new)
    places = {int(group[0]): place for place, group in enumerate(real_variables.positions)}
    for marks, link in zip(broken, links, strict=True):
        if isinstance(link, OneHot):
            marks[:] = _is_not_one_hot(link, coding, new[:, link.columns])
        elif isinstance(link, Determination | Bands):
            first, *others = (places[position] for position in link.columns.tolist())
            for pair in ([first, other] for other in others):
                marks |= _contradicts(
                    real_variables.cells[pair], new_variables.cells[pair], isinstance(link, Bands)
                )
        else:
            check = link.approximate if isinstance(link, TimeEquation) else link
            assert isinstance(check, CheckedLink)
            cells = new[:, check.columns]
            marks[:] = check.is_broken(cells, cells)
    return broken


def _is_not_one_hot(link: OneHot, coding: Coding, cells: Array) -> Array:
    flags = coding.types.flags
    members = np.searchsorted(flags.positions, link.columns)
    n_on = (flags_on(cells, flags.off_values[members]) & ~np.isnan(cells)).sum(axis=1)
    needs_one = flags.is_complete[flags.groups[members[0]]] & ~np.isnan(cells).any(axis=1)
    return (n_on > 1) | (needs_one & (n_on == 0))


def _contradicts(real: Array, new: Array, is_ordered: bool) -> Array:
    """Mark new rows whose second cell is not the one that their first cell has in real rows.

    Both arrays have the shape (2, n_rows). An unseen first cell says nothing, unless it is
    ordered and the real values on both sides of it agree.
    """
    real = real[:, ~np.isnan(real).any(axis=0)]
    keys, rows = np.unique(real[0], return_index=True)
    # The index of a key below or above all real ones finds the NaN.
    expected = np.append(real[1, rows], np.nan)
    below, above = np.searchsorted(keys, new[0], "right") - 1, np.searchsorted(keys, new[0])
    is_known = expected[below] == expected[above] if is_ordered else below == above
    return is_known & (expected[below] != new[1]) & ~np.isnan(new[1])
