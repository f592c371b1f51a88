"""In which order variables are drawn, and which earlier ones matter most to each."""

import math
from itertools import combinations_with_replacement

import numpy as np

from ..._structure import CheckedLink, Equation, Order, Variables, binned, information_shares
from ..._utils import Array, blocks, spread_positions
from .real_cells import RealCells

_ROWS_TO_COMPARE = 2_000
_VARIABLES_AT_ONCE = 50


def drawing_order(real: RealCells, given: list[int]) -> list[int]:
    """The given variables, the label, then the others, each after those that it is derived from.

    A category that a number limits comes early. It tends to say how other numbers were made, as
    quitting sets the change in smoking to minus the earlier amount. Drawn after those, it would
    follow only their rough relation, and lose its effects.

    Otherwise the table's order stays. Orders by values or by association did no better, and all
    categories first gave less new rows.
    """
    needs = _prerequisites(real)
    order = dict.fromkeys([*given, *real.label_variables])

    def place(variable: int) -> None:
        if variable not in order:
            for earlier in needs[variable]:
                place(earlier)
            order[variable] = None
        # The rest of a group comes with its first cell, so later steps should know of it.
        for group in real.groups:
            if variable in group:
                order.update(dict.fromkeys(group))

    limited = [
        real.variables_of(link)[link.derived]
        for link in real.checks
        if link.terms[link.derived].is_category and not link.terms[0].is_category
    ]
    for variable in [*given, *sorted(limited), *range(len(real.values))]:
        place(variable)
    return list(order)


def strengths_of_pairs(variables: Variables) -> Array:
    """How strongly each two variables go together. Taking a few at a time bounds the memory."""
    rows = spread_positions(variables.cells.shape[1], _ROWS_TO_COMPARE)
    bins = binned(Variables(variables.cells[:, rows], [], variables.types, variables.is_number))
    strengths = np.zeros((len(bins),) * 2, np.float32)
    parts = [np.arange(len(bins))[part] for part in blocks(len(bins), _VARIABLES_AT_ONCE)]
    for one, other in combinations_with_replacement(parts, 2):
        both = np.union1d(one, other)
        strengths[np.ix_(both, both)] = information_shares(bins[both])[0]
    return strengths


def _prerequisites(real: RealCells) -> list[list[int]]:
    """Where links disagree, equations have their way. An order holds from either side."""
    needs: list[list[int]] = [[] for _ in real.values]
    if not (links := [link for link in real.checks if not isinstance(link, Order)]):
        return needs
    # Whether the first variable must follow the second, directly or through others
    follows = np.eye(1 + max(max(real.variables_of(link)) for link in links), dtype=bool)
    for link in sorted(links, key=lambda link: not isinstance(link, Equation)):
        for place in _places_to_derive(link, real):
            others = real.variables_of(link)
            derived = others.pop(place)
            # One cell cannot be the result of two equations.
            is_taken = isinstance(link, Equation) and needs[derived]
            if not is_taken and not follows[others, derived].any():
                needs[derived] += others
                follows[follows[:, derived]] |= follows[others].any(axis=0)
                break
    return needs


def _places_to_derive(link: CheckedLink, real: RealCells) -> list[int]:
    """The best first, as tried on shuffled new cells. The link's own choice wins a near tie.

    A ratio follows from any two amounts, but few ratios give a whole amount. And a part that is
    mostly 0 would hardly ever be 0 as the remainder of a total.
    """
    if not isinstance(link, Equation):
        return [link.derived]
    rows = spread_positions(len(real.pool), _ROWS_TO_COMPARE)
    rng = np.random.default_rng(0)
    draws = rng.random(len(rows))
    cells = np.array([real.unshared(one, rows, draws) for one in real.variables_of(link)])
    cells = rng.permuted(cells[:, ~np.isnan(cells).any(axis=0)], axis=1)
    harms = np.zeros(len(cells))
    if cells.size:
        harms[:] = [_harm_of_deriving(link, place, cells) for place in range(len(cells))]
    harms[link.derived] -= 0.05
    return np.argsort(harms, kind="stable").tolist()


def _harm_of_deriving(link: Equation, place: int, cells: Array) -> float:
    """The share of rows with no possible value, and lesser amounts for two kinds of distortion."""
    own, mended = cells[place], cells.copy()
    derived = mended[place] = np.where(link.is_broken(cells), link.mended(place, cells), own)
    is_possible = (own.min() <= derived) & (derived <= own.max()) & ~link.is_broken(mended)
    levels, counts = np.unique(own, return_counts=True)
    common = levels[counts >= max(5, len(own) / 100)]
    lost = np.isin(own, common).mean() - np.isin(derived[is_possible], common).sum() / len(own)
    harm = 1 - is_possible.mean() + max(lost, 0) / 2
    # A small difference of large numbers takes over their errors, which swamp its own effects.
    if type(link) is Equation and is_possible.any() and own.std():
        harm += np.log(np.clip(np.nanstd(derived) / own.std(), 1, math.e)) / 2
    return float(harm)
