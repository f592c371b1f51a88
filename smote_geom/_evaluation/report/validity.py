"""Find new rows that no real row could be: beyond the real range, or breaking a link."""

import numpy as np

from ..._io import SUBSET_ROWS
from ..._structure import CheckedLink, Link, flags_on
from ..._utils import Array, spread_positions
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
    # Levels are numbered as in the rows that the links were learned from.
    variables = coding.variables(real[spread_positions(len(real), SUBSET_ROWS)], new)[1]
    places = {int(group[0]): place for place, group in enumerate(variables.positions)}
    for marks, link in zip(broken, links, strict=True):
        if isinstance(link, CheckedLink):
            cells = variables.cells[[places[position] for position in link.columns.tolist()]]
            marks[:] = link.for_fresh_rows().is_broken(cells)
        else:
            marks[:] = _is_not_one_hot(link, coding, new[:, link.columns])
    return broken


def _is_not_one_hot(link: Link, coding: Coding, cells: Array) -> Array:
    flags = coding.types.flags
    members = np.searchsorted(flags.positions, link.columns)
    n_on = (flags_on(cells, flags.off_values[members]) & ~np.isnan(cells)).sum(axis=1)
    needs_one = flags.is_complete[flags.groups[members[0]]] & ~np.isnan(cells).any(axis=1)
    return (n_on > 1) | (needs_one & (n_on == 0))
