"""A bounded view of a table for learning how its columns go together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._io import NumpyColumn, Table
from .._utils import Array, dense
from .column_types import CATEGORY, CONTINUOUS, IDENTIFIER, ColumnTypes
from .one_hot import flags_on

# Learning compares all pairs, so it looks at the first so many variables only.
MOST_VARIABLES = 200


@dataclass(frozen=True)
class Variables:
    """Columns as floats with NaN for a missing cell. A one-hot group is one variable.

    Attributes
    ----------
    cells : ndarray of shape (n_variables, n_rows)
        A category's levels are numbered in order of appearance, whatever library holds them.
    positions : list of ndarray
        The table's columns behind each variable.
    types : ndarray of shape (n_variables,)
    is_number : ndarray of shape (n_variables,)
        Whether cells are real numbers or times, as a lone flag's are, and not codes or ranks.
    """

    cells: Array
    positions: list[Array]
    types: Array
    is_number: Array

    @classmethod
    def of(cls, table: Table, types: ColumnTypes, most: int = MOST_VARIABLES) -> Self:
        flags = types.flags
        groups = {int(group[0]): group for group in flags.one_hot_groups()}
        is_first = types.codes != IDENTIFIER
        for group in groups.values():
            is_first[group[1:]] = False
        firsts = np.flatnonzero(is_first)[:most]
        is_group, is_coded = (_among(firsts, some) for some in (list(groups), types.coded))
        has_values = ~is_group & ~is_coded
        cells = np.empty((len(firsts), len(table)))
        # A matrix gives all its columns at once, since slicing one costs a pass over a sparse one.
        is_read = ~is_group if table.schema.is_matrix else has_values
        if is_read.any():
            cells[is_read] = dense(table.numbers(firsts[is_read])).T
        for index in np.flatnonzero(~has_values):
            if is_read[index]:
                codes = NumpyColumn(cells[index], "category").codes()
            elif is_coded[index]:
                codes = table.column(firsts[index]).codes()
            else:
                group = groups[firsts[index]]
                off_values = flags.off_values[np.searchsorted(flags.positions, group)]
                codes = flags_on(table.numbers(group), off_values) @ np.arange(1, len(group) + 1)
            cells[index] = _numbered_by_appearance(codes)
        positions = [groups.get(first, np.array([first])) for first in firsts.tolist()]
        is_ranked = table.schema.is_category[firsts] & ~_among(firsts, flags.positions)
        return cls(cells, positions, types.codes[firsts], has_values & ~is_ranked)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_category(self) -> Array:
        return self.types == CATEGORY

    @property
    def is_continuous(self) -> Array:
        return self.types == CONTINUOUS


def _among(positions: Array, others: Array | list[int]) -> Array:
    return np.isin(positions, others) if len(others) else np.zeros(len(positions), bool)


def _numbered_by_appearance(codes: Array) -> Array:
    first_rows = np.full(codes.max() + 2, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    numbers = np.append(np.argsort(np.argsort(first_rows[:-1])), np.nan)
    return numbers[codes]


def variable_name(positions: Array, names: Sequence[object]) -> str:
    """A column or a one-hot group, as messages name it."""
    places = positions.tolist()
    prefix = "column " if isinstance(names, range) else ""
    if len(places) > 1 and max(places) - min(places) < len(places):
        return f"{prefix}{names[places[0]]!r} to {names[places[-1]]!r}"
    return prefix + " / ".join(repr(names[position]) for position in places)
