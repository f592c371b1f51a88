"""Put types, learned links and the user's own links together into the rules for new rows."""

from collections.abc import Callable

import numpy as np

from .._io import FixedSubset
from .._structure import CONTINUOUS, WHOLE, CheckedLink, ColumnTypes, Equation, Link
from .._utils import Array
from .row_rules import COPIED, HEAVIEST_PARENT, RowRules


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
    together = [link.columns for link in links if not isinstance(link, CheckedLink)]
    for columns in together:
        treatments[columns] = COPIED
    has_one_donor = bool((treatments != COPIED).any())
    checks = [
        link
        for link in links
        if isinstance(link, CheckedLink)
        and not (has_one_donor and (treatments[link.columns] == COPIED).all())
        and not (passes_bounds and _would_change_moments(link))
    ]
    groups = np.zeros(len(treatments), np.int32) if has_one_donor else _groups(together, types)
    low, high = (None, None) if extremes is None else extremes()
    return RowRules(types, links, treatments, groups, checks, low, high, passes_bounds)


def _would_change_moments(link: CheckedLink) -> bool:
    """A mix of continuous columns keeps a sum by itself, but no other link."""
    return type(link) is not Equation and all(term.type == CONTINUOUS for term in link.terms)


def _groups(together: list[Array], types: ColumnTypes) -> Array:
    """Number the sets of columns that are joined directly or through others."""
    groups = np.arange(1, len(types.codes) + 1, dtype=np.int32)
    is_joined = np.zeros(len(groups), bool)
    for columns in together:
        members = np.isin(groups, groups[columns]) if is_joined[columns].any() else columns
        groups[members], is_joined[columns] = groups[columns].min(), True
    groups[np.isin(groups, groups[types.renamed])] = HEAVIEST_PARENT
    return groups
