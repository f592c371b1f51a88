"""Put types, learned links and the user's own links together into the rules for new rows."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._io import FixedSubset
from .._structure import MOST_VARIABLES, WHOLE, CheckedLink, ColumnTypes, Link, Order, associations
from .._utils import Array
from .row_rules import COPIED, HEAVIEST_PARENT, RowRules

# Columns that share this much of the smaller one's information have one donor in a cloud.
_STRONG_ASSOCIATION = 0.2


def fit_rules(
    subset: FixedSubset,
    types: ColumnTypes,
    links: list[Link],
    *,
    extremes: Callable[[], tuple[Array, Array]] | None = None,
    passes_bounds: bool = False,
    stays_in_range: bool = False,
) -> RowRules:
    """``extremes`` gives each column's range, and is passed for clouds only."""
    treatments = np.minimum(types.codes, COPIED)
    treatments[types.flags.positions] = COPIED
    if stays_in_range and len(types.levels.positions):
        # Where every whole number in the range is a level, rounding finds the nearest at once.
        gapless = types.levels.gapless()
        schema = subset.schema
        treatments[gapless[~schema.is_category[gapless] & ~schema.is_time[gapless]]] = WHOLE
    for link in links:
        treatments[link.copied] = COPIED
    checks = [
        link
        for link in links
        if isinstance(link, CheckedLink)
        and (treatments[link.columns] != COPIED).any()
        and not (passes_bounds and isinstance(link, Order))
    ]
    is_copied = treatments == COPIED
    groups = np.zeros(len(treatments), np.int32)
    if is_copied.all() or (extremes is not None and (is_copied.any() or checks)):
        together = [link.columns for link in links] + types.flags.one_hot_groups()
        if extremes is not None and is_copied.any():
            together += _associated(subset, types, is_copied)
        groups = _connected_groups(together, is_copied)
        # These cells come from the heaviest parent, so all that go with them must too.
        pinned = np.append(
            types.identifiers, _with_gaps(subset, np.flatnonzero(~is_copied & (groups > 0)))
        )
        groups[np.isin(groups, groups[pinned])] = HEAVIEST_PARENT
    low, high = (None, None) if extremes is None else extremes()
    return RowRules(types, links, treatments, groups, checks, low, high, passes_bounds)


def _with_gaps(subset: FixedSubset, positions: Array) -> Array:
    if not len(positions):
        return positions
    return positions[np.isnan(subset.table.numbers(positions).sum(axis=0))]


def _associated(subset: FixedSubset, types: ColumnTypes, is_copied: Array) -> list[Array]:
    """Sets of columns that should share a donor although they have no link."""
    if types.is_term_matrix:
        return []
    variables, strengths = associations(subset.table, types)
    firsts = np.array([positions[0] for positions in variables], np.intp)
    sets = list(firsts[np.argwhere(np.triu(strengths > _STRONG_ASSOCIATION))])
    if len(variables) == MOST_VARIABLES:
        # Nothing is known of the remaining columns, so they stay together.
        sets.append(firsts[-1] + np.flatnonzero(is_copied[firsts[-1] :]))
    return [columns for columns in sets if len(columns)]


def _connected_groups(together: list[Array], is_copied: Array) -> Array:
    """Number the sets of columns that are joined directly or through others."""
    n_columns = len(is_copied)
    groups = np.arange(1, n_columns + 1, dtype=np.int32)
    is_used = is_copied.copy()
    if together:
        members = np.concatenate(together)
        leaders = np.repeat([columns[0] for columns in together], list(map(len, together)))
        graph = sparse.csr_array((np.ones(len(members)), (leaders, members)), (n_columns,) * 2)
        groups = connected_components(graph, directed=False)[1] + 1
        is_used[members] = True
    # Zeros keep the pickle of a very wide table small.
    return groups * is_used
