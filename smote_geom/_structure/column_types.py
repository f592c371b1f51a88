"""What each column is, whatever its dtype: the result of type inference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._io import Column
from .._utils import Array, BucketSearch, SavedCompactly, cached_property
from .point_masses import PointMasses

TYPE_NAMES = ("continuous", "whole", "levels", "category", "identifier")
CONTINUOUS, WHOLE, LEVELS, CATEGORY, IDENTIFIER = range(len(TYPE_NAMES))
NO_POSITIONS = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False, repr=False)
class TypesByName(SavedCompactly, Mapping[object, str]):
    """Each column's type by its name. It reads like a dict, but stores one byte per column."""

    names: Sequence[object]
    codes: Array

    def __getitem__(self, name: object) -> str:
        try:
            return TYPE_NAMES[self.codes[self.names.index(name)]]
        except ValueError:
            raise KeyError(name) from None

    def values(self) -> list[str]:  # type: ignore[override]
        """In the order of the columns, whose names may repeat."""
        return [TYPE_NAMES[code] for code in self.codes.tolist()]

    def __iter__(self) -> Iterator[object]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        shown = repr({name: self[name] for name in self.names[:200]})
        return shown if len(self) <= 200 else f"{shown[:-1]}, ...}}"


@dataclass(frozen=True)
class Levels:
    """The values that occur in the ``"levels"`` columns.

    Attributes
    ----------
    positions : ndarray of shape (n_level_columns,)
    starts : ndarray of shape (n_level_columns + 1,)
        Where each column's run of ``values`` starts.
    values : ndarray of float
        Increasing within each column.
    examples : dict from position to Column
        The same values in the column's own storage, for tables whose columns have their own.
    """

    positions: Array
    starts: Array
    values: Array
    examples: dict[int, Column] = field(default_factory=dict)

    def nearest(self, mixed: Array, heaviest: Array, columns: Array) -> Array:
        """Index the level nearest to each mixed value, or give -1 for the heaviest parent's cell.

        That parent wins when a cell is missing, and when its value is one that was not seen.
        """
        found = np.minimum(
            self._search.count_up_to(self._keys(mixed, columns)), len(self.values) - 1
        )
        return np.where(np.abs(self.values[found] - mixed) < np.abs(heaviest - mixed), found, -1)

    def gapless(self) -> Array:
        """Positions of the columns whose levels are consecutive whole numbers."""
        firsts = np.repeat(self.starts[:-1], np.diff(self.starts))
        expected = np.floor(self.values[firsts]) + (np.arange(len(firsts)) - firsts)
        return self.positions[np.logical_and.reduceat(self.values == expected, self.starts[:-1])]

    def start_of(self, position: int) -> int:
        return int(self.starts[np.searchsorted(self.positions, position)])

    def _keys(self, values: Array, columns: Array) -> Array:
        """Lay the i-th column's range onto [2i, 2i + 1], so that one search serves all columns."""
        index = np.searchsorted(self.positions, columns)
        low, high = self.values[self.starts[index]], self.values[self.starts[index + 1] - 1]
        keys = np.minimum(np.maximum(values, low), high)
        keys -= low
        keys /= np.where(high > low, high - low, 1)
        keys += 2 * index
        return keys

    @cached_property
    def _search(self) -> BucketSearch:
        keys = self._keys(self.values, np.repeat(self.positions, np.diff(self.starts)))
        ends = (keys + np.roll(keys, -1)) / 2
        ends[self.starts[1:] - 1] = 2 * np.arange(len(self.positions)) + 1.5
        return BucketSearch(ends)


@dataclass(frozen=True)
class Flags:
    """Columns of two values, in groups of which at most one is on. Most groups are one flag.

    Attributes
    ----------
    positions, off_values, groups : ndarray of shape (n_flags,)
        Groups are numbered from 0, in the order of their first flags.
    is_complete : ndarray of shape (n_groups,)
        Whether exactly one flag is on in every row.
    """

    positions: Array
    off_values: Array
    groups: Array
    is_complete: Array

    def only(self, chosen: Array) -> "Flags":
        """Some of the flags. A group that loses one is no longer complete."""
        kept, groups = np.unique(self.groups[chosen], return_inverse=True)
        is_complete = self.is_complete[kept] & ~np.isin(kept, self.groups[~chosen])
        return Flags(self.positions[chosen], self.off_values[chosen], groups, is_complete)

    def one_hot_groups(self) -> list[Array]:
        sizes = np.bincount(self.groups)
        ends = np.cumsum(sizes)
        by_group = self.positions[np.argsort(self.groups, kind="stable")]
        return [by_group[ends[i] - sizes[i] : ends[i]] for i in np.flatnonzero(sizes > 1)]

    def is_alone(self) -> Array:
        return np.bincount(self.groups)[self.groups] == 1


NO_LEVELS = Levels(NO_POSITIONS, np.zeros(1, np.intp), np.empty(0))
NO_FLAGS = Flags(NO_POSITIONS, np.empty(0), NO_POSITIONS, np.empty(0, bool))


@dataclass(frozen=True)
class ColumnTypes(SavedCompactly):
    """``codes`` holds each column's index in ``TYPE_NAMES``.

    In a term matrix, such as word counts, all columns share one unit. Its flags are then only
    its one-hot groups, and they count in the distance as the numbers that they are.

    Two kinds of column are treated as another type than users know them by. A whole number whose
    values mostly repeat is treated as levels, and an identifier that repeats as a category.
    ``known_as`` has their own codes, by position.
    """

    codes: Array
    levels: Levels = NO_LEVELS
    flags: Flags = NO_FLAGS
    is_term_matrix: bool = False
    known_as: dict[int, int] = field(default_factory=dict)
    point_masses: dict[int, PointMasses] = field(default_factory=dict)

    @cached_property
    def public_codes(self) -> Array:
        codes = self.codes.copy()
        codes[list(self.known_as)] = list(self.known_as.values())
        return codes

    @cached_property
    def renamed(self) -> Array:
        """Positions of all identifiers, which get stand-ins in a simulation."""
        return np.flatnonzero(self.public_codes == IDENTIFIER)

    @cached_property
    def measured(self) -> Array:
        """Positions of the columns that count in the distance by their value."""
        return np.flatnonzero(self.codes < CATEGORY)

    @cached_property
    def coded(self) -> Array:
        """Positions of the categories that are not flags."""
        is_coded = self.codes == CATEGORY
        is_coded[self.flags.positions] = False
        return np.flatnonzero(is_coded)

    @cached_property
    def identifiers(self) -> Array:
        """Positions of the identifiers that hardly repeat, and so say nothing about a row."""
        return np.flatnonzero(self.codes == IDENTIFIER)

    @cached_property
    def has_categories(self) -> bool:
        return bool((self.codes == CATEGORY).any())

    @cached_property
    def is_continuous(self) -> bool:
        return not self.codes.any() and not self.point_masses
