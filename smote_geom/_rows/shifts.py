"""Shift each parent's numbers to the categories of the heaviest parent.

A cloud takes its categories from one parent and mixes numbers over all. Without a shift, the two
would be independent within a neighbourhood, and any effect of a category would be diluted.
"""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from .._io import Table
from .._structure import ColumnTypes, flags_on
from .._utils import Array, dense

# A rarer level has no effect of its own, which would only pull new rows onto its few real ones.
_FEWEST_LEVEL_ROWS = 4
_ROWS_PER_DUMMY, _MOST_DUMMIES, _MOST_CELLS = 3, 400, 2**24
_EFFECTS_BY_TABLE: WeakKeyDictionary[Table, tuple["Shifts", Array]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Dummies:
    """The flags and levels that get an effect. The flags come first, then each position's."""

    flags: Array
    off_values: Array
    levels: dict[int, list[object]]
    size: int

    @classmethod
    def of(cls, rows: Table, types: ColumnTypes) -> Self:
        """Choose the commonest, in an order that no container changes."""
        flags, n_rows = types.flags, len(rows)
        counts = [np.zeros(0, np.intp)]
        if len(flags.positions):
            counts.append(flags_on(rows.numbers(flags.positions), flags.off_values).sum(axis=0))
        candidates: list[tuple[int, object]] = []
        for position in types.coded.tolist():
            codes, levels = rows.column(position).levels()
            found, firsts, n_found = np.unique(codes, return_index=True, return_counts=True)
            # Like a flag, a column of two values needs one dummy.
            order = np.argsort(firsts)[: 1 if len(found) == 2 else None]
            order = order[n_found[order] >= _FEWEST_LEVEL_ROWS]
            names = [*levels, None]
            candidates += [(position, names[code]) for code in found[order].tolist()]
            counts.append(n_found[order])
        support = np.minimum(n_on := np.concatenate(counts), n_rows - n_on)
        most = min(n_rows // _ROWS_PER_DUMMY, _MOST_DUMMIES, _MOST_CELLS // n_rows)
        chosen = np.sort(np.argsort(-support, kind="stable")[:most])
        chosen = chosen[support[chosen] >= _FEWEST_LEVEL_ROWS]
        own_flags = chosen[chosen < len(flags.positions)]
        own_levels: dict[int, list[object]] = {}
        for index in chosen[len(own_flags) :].tolist():
            position, level = candidates[index - len(flags.positions)]
            own_levels.setdefault(position, []).append(level)
        return cls(flags.positions[own_flags], flags.off_values[own_flags], own_levels, len(chosen))

    def marks(self, rows: Table) -> Array:
        """Booleans of shape (n_rows, size)."""
        marks = np.zeros((len(rows), self.size + 1), bool)
        if len(self.flags):
            marks[:, : len(self.flags)] = flags_on(dense(rows.numbers(self.flags)), self.off_values)
        start = len(self.flags)
        for position, own in self.levels.items():
            places = {level: place for place, level in enumerate(own, start)}
            start += len(own)
            codes, levels = rows.column(position).levels()
            by_code = np.array([places.get(level, -1) for level in [*levels, None]])
            marks[np.arange(len(rows)), by_code[codes]] = True
        return marks[:, :-1]


@dataclass(frozen=True)
class ClassEffects:
    """What each dummy adds to each number in one class, of shape (n_dummies, n_numbers).

    As the heaviest parent, a row adds ``extra`` too, less that matrix's mean effect. Its unit is
    the standard deviation of the new row's parents.
    """

    dummies: Dummies
    coefficients: Array
    extra: Array | None = None
    mean_extra: Array | float = 0.0

    def of_rows(self, rows: Table) -> Array:
        """Each row's effect, and its extra one, of shape (2, n_rows, n_numbers)."""
        # Unlike a dense product, a sparse one rounds a row the same way among any other rows.
        marks = sparse.csr_array(self.dummies.marks(rows))
        effects = np.zeros((2, len(rows), self.coefficients.shape[1]))
        effects[0] = marks @ self.coefficients
        if self.extra is not None:
            effects[1] = marks @ self.extra - self.mean_extra
        return effects


@dataclass(frozen=True)
class Shifts:
    """For a table of parents that holds classes of these ``sizes``, one after another.

    ``positions`` are the columns that shift. The last class may have any size.
    """

    positions: Array
    classes: list[ClassEffects | None]
    sizes: list[int]

    def only(self, place: int) -> "Shifts":
        return Shifts(self.positions, [self.classes[place]], [self.sizes[place]])

    def offsets(
        self, parents: Table, positions: Array, weights: Array, columns: Array
    ) -> tuple[Array, Array]:
        """Each new cell's shift, and its extra one.

        ``positions`` and ``weights`` are a mix's, and broadcast against ``columns``.
        """
        places = np.minimum(np.searchsorted(self.positions, columns), len(self.positions) - 1)
        effects, extra = self._effects(parents)
        cells = positions * len(self.positions) + places
        own, offsets = effects.take(cells), np.zeros(cells.shape[1:])
        own[1:] -= own[0]
        own[1:] *= weights
        for term in own[1:]:
            offsets -= term
        shifts = self.positions[places] == columns
        return offsets * shifts, extra.take(cells[0]) * shifts

    def _effects(self, parents: Table) -> Array:
        """See ``ClassEffects.of_rows``. All blocks of new rows share this work."""
        known = _EFFECTS_BY_TABLE.get(parents)
        if known is None or known[0] is not self:
            effects = np.zeros((2, len(parents), len(self.positions)))
            edges = [0, *np.cumsum(self.sizes[:-1]).tolist(), len(parents)]
            for one, start, stop in zip(self.classes, edges, edges[1:], strict=False):
                if one is not None:
                    is_all = stop - start == len(parents)
                    rows = parents if is_all else parents.take(np.arange(start, stop))
                    effects[:, start:stop] = one.of_rows(rows)
            _EFFECTS_BY_TABLE[parents] = known = self, effects
        return known[1]
