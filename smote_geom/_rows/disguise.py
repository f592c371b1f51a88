"""What keeps a simulation from showing real identifiers and rare numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._io import Table
from .._structure import RangeByLevel
from .._utils import Array
from .rare_numbers import RareNumbers, find_rare_numbers
from .row_rules import COPIED, RowRules
from .stand_ins import StandIns


@dataclass(frozen=True)
class Disguise:
    """The columns whose rare numbers move before the links are repaired, and those after.

    Keys move last, so that the links still know them. So does a number that a range by level
    put back. But no late move may break an equation, an order or a calendar.
    """

    stand_ins: StandIns
    moved_first: dict[int, RareNumbers]
    moved_last: dict[int, RareNumbers]

    @classmethod
    def of(cls, stand_ins: StandIns, real: Table, rules: RowRules) -> Self:
        rare_numbers = find_rare_numbers(real, rules.types)
        ranged: set[int] = set()
        exact: set[int] = set()
        for link in rules.checks:
            if isinstance(link, RangeByLevel) and link.part is None:
                *keys, target = link.columns.tolist()
                if target in rare_numbers and stand_ins.numberings.keys().isdisjoint(keys):
                    ranges = _ranges_of_shown_levels(link, rare_numbers)
                    rare_numbers[target] = rare_numbers[target].within(*ranges)
                ranged.update([*keys, target])
            else:
                exact.update(link.columns.tolist())
        first, last = {}, {}
        for position, rare in rare_numbers.items():
            if not rare.is_moved.any():
                continue
            is_free = rules.treatments[position] != COPIED
            if is_free and (position in exact or not rare.is_key):
                first[position] = rare
            if position not in exact and (rare.is_key or position in ranged):
                last[position] = rare
        return cls(stand_ins, first, last)


def _ranges_of_shown_levels(
    link: RangeByLevel, rare_numbers: dict[int, RareNumbers]
) -> tuple[Array, Array]:
    """The link says nothing of a level that has itself moved aside."""
    levels, lows, highs = link.levels, link.lows, link.highs
    if link.pairs is not None:
        levels, lows, highs = link.pairs.real, link.pairs.imag, link.pairs.imag
    is_shown = np.ones(len(levels), bool)
    for position, keys in zip(link.columns[:-1].tolist(), (levels.real, levels.imag), strict=False):
        if rare := rare_numbers.get(position):
            is_shown &= ~np.isin(keys, rare.values[rare.is_moved])
    return lows[is_shown], highs[is_shown]
