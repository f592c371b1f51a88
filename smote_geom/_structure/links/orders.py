"""Find columns that are never above another, although their ranges overlap."""

from collections.abc import Iterator

import numpy as np

from ..._utils import Array, blocks
from ..column_types import NO_POSITIONS
from .evidence import ENOUGH_EVIDENCE, Evidence
from .kinds import Link, Order

_FIRST_ROWS = 24
# Enough to estimate how much two columns overlap
_QUANTILES = 200


def orders(evidence: Evidence) -> Iterator[Link]:
    pairs = _candidates(evidence)
    if not len(pairs):
        return
    cells = evidence.distinct
    ordered = {
        index: np.sort(cells[index][cells[index] == cells[index]]) for index in np.unique(pairs)
    }
    found = np.zeros((len(cells),) * 2, bool)
    for lower, upper in pairs:
        # Paired at random, this share of the rows would break the order.
        low, high = ordered[lower], ordered[upper]
        overlap = low[low.searchsorted(high[0], "right") :]
        step = 1 + len(overlap) // _QUANTILES
        share = step * high.searchsorted(overlap[step // 2 :: step]).sum() / (len(low) * len(high))
        if share * cells.shape[1] > ENOUGH_EVIDENCE and not (cells[lower] > cells[upper]).any():
            found[lower, upper] = share * (cells[lower] <= cells[upper]).sum() > ENOUGH_EVIDENCE
    # Where a <= b <= c and b is never missing, a <= c follows. Equal columns imply nothing.
    one_way = found & ~found.T
    through = [index for index, values in ordered.items() if len(values) == cells.shape[1]]
    for lower, upper in np.argwhere(one_way & ~(one_way[:, through] @ one_way[through])).tolist():
        is_strict = not (cells[lower] == cells[upper]).any()
        text = f"{evidence.name(lower)} {'<' if is_strict else '<='} {evidence.name(upper)}"
        yield Order(evidence.columns[[lower, upper]], NO_POSITIONS, text, is_strict)


def never_above(cells: Array) -> Array:
    """Whether row i of ``cells`` is at most row j in each of the first few places."""
    start = np.ascontiguousarray(cells[:, :_FIRST_ROWS].T)
    holds = np.logical_not((start[:, :, None] > start[:, None]).any(axis=0))
    np.fill_diagonal(holds, False)
    return holds


def _candidates(evidence: Evidence) -> Array:
    """The pairs of variables that pass the screen and whose ranges overlap, as (n_pairs, 2)."""
    variables, screen = evidence.variables, evidence.screen
    # A flag and a count, or a time and a number, are ordered only by the accident of their units.
    kinds = 2 * variables.is_category + evidence.schema.is_time[evidence.columns]
    holds = never_above(screen) & (kinds[:, None] == kinds)
    holds &= variables.is_number[:, None] & variables.is_number
    if holds.any():
        holds &= np.fmax.reduce(variables.cells, 1)[:, None] > np.fmin.reduce(variables.cells, 1)
    pairs = np.argwhere(holds)
    for part in blocks(screen.shape[1], 128):
        pairs = pairs[~(screen[pairs[:, 0], part] > screen[pairs[:, 1], part]).any(axis=1)]
    return pairs
