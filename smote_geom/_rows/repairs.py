"""Mend the new rows that break a link, changing as little and copying as little as can be.

A broken link first derives one of its columns from the others. Where that fails, its numbers
retreat towards the donor, the heaviest parent, and it tries again. Only a row that is still
broken after several such steps takes the donor's cells. No row depends on any other.
"""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from .._io import Column
from .._structure import CheckedLink, Equation, Term
from .._utils import Array
from .row_rules import COPIED, RowRules

if TYPE_CHECKING:
    from .drafts import Draft

# The share of its distance from the donor that a number keeps in each retreat
_RETREATS = (0.6, 0.5, 0.3, 0.2)
_EXACT_SECONDS = 1e-4


def repair_links(draft: "Draft[Any]", moved_rows: Array | None = None) -> None:
    """``moved_rows`` are the only rows to look at, whose numbers were moved aside on purpose.

    Their derived columns follow those numbers, which the first places tried would put back.
    """
    rules = draft.rules
    terms = list(rules.checked_terms.values())

    def drawn_column(position: int) -> Column:
        return draft[position] if moved_rows is None else draft[position].take(moved_rows)

    drawn = np.array([term.read(drawn_column) for term in terms])
    is_broken = np.array(
        [
            link.is_broken(drawn[places]) | _adds_times(link)
            for link, places in zip(rules.checks, rules.checked_places, strict=True)
        ]
    )
    broken = np.flatnonzero(is_broken.any(axis=0))
    if not len(broken):
        return
    rows = broken if moved_rows is None else moved_rows[broken]
    donors = draft.mix.parents[0, rows]
    given = np.array(
        [term.read(lambda at: draft.parents.column(at).take(donors)) for term in terms]
    )
    repair = _Repair(rules, drawn[:, broken], given, is_broken[:, broken])
    repair.run(tries_other_places=moved_rows is None)
    for term, cells, is_set, is_taken in zip(
        terms, repair.cells, repair.is_set, repair.is_taken, strict=True
    ):
        if (is_moved := is_set & ~is_taken).any():
            moved = _holding(
                draft[term.position].take(rows[is_moved]), cells[is_moved], term, rules
            )
            _put(draft, term.position, rows[is_moved], moved)
        for at in term.positions.tolist() if is_taken.any() else ():
            _put(draft, at, rows[is_taken], draft.parents.column(at).take(donors[is_taken]))


def _adds_times(link: CheckedLink) -> bool:
    """As floats, times are too coarse to show an error of one tick, so all rows are recomputed."""
    is_exact = isinstance(link, Equation) and link.tolerance < _EXACT_SECONDS
    return is_exact and any(term.is_time for term in link.terms)


class _Repair:
    """Cells have the shape (n_terms, n_rows), and ``is_suspect`` (n_links, n_rows)."""

    def __init__(
        self, rules: RowRules, cells: Array, donor_cells: Array, is_suspect: Array
    ) -> None:
        self._rules, self._terms = rules, list(rules.checked_terms.values())
        self.cells, self._donor_cells, self._is_suspect = cells, donor_cells, is_suspect
        self.is_set, self.is_taken = np.zeros((2, *cells.shape), bool)
        self._can_move = rules.treatments[list(rules.checked_terms)] != COPIED
        self._uses = np.zeros((len(cells), len(rules.checks)), bool)
        for index, places in enumerate(rules.checked_places):
            self._uses[places, index] = True

    def run(self, tries_other_places: bool) -> None:
        self._round_equations()
        if tries_other_places:
            self._try_other_places()
        for share in _RETREATS:
            self._derive()
            if not (is_stuck := self._stuck()).any():
                return
            for place in np.flatnonzero(is_stuck.any(axis=1) & self._can_move).tolist():
                rows = np.flatnonzero(is_stuck[place])
                start = self._donor_cells[place, rows]
                nearer = start + share * (self.cells[place, rows] - start)
                self._set(place, rows, self._terms[place].rounded(nearer))
        self._derive()
        while (is_stuck := self._stuck() & ~self.is_taken).any():
            self.is_taken |= is_stuck
            self.cells[is_stuck] = self._donor_cells[is_stuck]
            self._is_suspect |= self._uses.T @ is_stuck

    def _round_equations(self) -> None:
        """Parts that are whole cents or seconds have a total that its column can hold."""
        is_equation = np.array([isinstance(link, Equation) for link in self._rules.checks])
        if not is_equation.any():
            return
        is_part = self._uses[:, is_equation] @ self._is_suspect[is_equation]
        for place in np.flatnonzero(is_part.any(axis=1) & self._can_move).tolist():
            rows = np.flatnonzero(is_part[place])
            self._set(place, rows, self._terms[place].rounded(self.cells[place, rows]))

    def _try_other_places(self) -> None:
        for index, link in enumerate(self._rules.checks):
            places = self._rules.checked_places[index]
            if isinstance(link, Equation) or not len(rows := self._broken(index)):
                continue
            block = places[:, None], rows
            sides = link.first_places(self.cells[block], self._donor_cells[block])
            for side in np.flatnonzero(np.bincount(sides)).tolist():
                if side != link.derived and self._can_move[places[side]]:
                    self._mend(index, side, rows[sides == side])

    def _derive(self) -> None:
        for index, link in enumerate(self._rules.checks):
            if self._can_move[self._rules.checked_places[index][link.derived]]:
                is_suspect = self._is_suspect[index]
                rows = np.flatnonzero(is_suspect) if _adds_times(link) else self._broken(index)
                self._mend(index, link.derived, rows)

    def _mend(self, index: int, side: int, rows: Array) -> None:
        if not len(rows):
            return
        places = self._rules.checked_places[index]
        values = self._rules.checks[index].mended(side, self.cells[places[:, None], rows])
        if not self._rules.passes_bounds:
            term, own = self._terms[places[side]], self._donor_cells[places[side], rows]
            values[(values < np.fmin(term.low, own)) | (values > np.fmax(term.high, own))] = np.nan
        self._set(places[side], rows, values)

    def _stuck(self) -> Array:
        """Mark the cells of broken links, and those that they are computed from."""
        is_stuck = np.zeros(self.cells.shape, bool)
        for index in range(len(self._rules.checks)):
            is_stuck[self._rules.checked_places[index][:, None], self._broken(index)] = True
        for link, places in zip(
            self._rules.checks[::-1], self._rules.checked_places[::-1], strict=True
        ):
            if isinstance(link, Equation):
                is_stuck[places] |= is_stuck[places[link.derived]]
        return is_stuck

    def _broken(self, index: int) -> Array:
        rows = np.flatnonzero(self._is_suspect[index])
        if not len(rows):
            return rows
        cells = self.cells[self._rules.checked_places[index][:, None], rows]
        self._is_suspect[index, rows] = is_broken = self._rules.checks[index].is_broken(cells)
        return rows[is_broken]

    def _set(self, place: int, rows: Array, values: Array) -> None:
        """A NaN leaves the cell as it is, and a missing cell stays missing."""
        is_value = ~np.isnan(values + self.cells[place, rows])
        if masses := self._rules.types.point_masses.get(self._terms[place].position):
            is_value &= ~masses.is_in_gap(values)
        rows = rows[is_value]
        self.cells[place, rows], self.is_set[place, rows] = values[is_value], True
        self._is_suspect[np.flatnonzero(self._uses[place])[:, None], rows] = True


def _holding(cells: Column, values: Array, term: Term, rules: RowRules) -> Column:
    """These values in the storage of ``cells``, to the last digit."""
    examples = rules.types.levels.examples.get(term.position)
    if examples is not None and term.values is not None:
        return examples.take(np.searchsorted(term.values, values))
    present = cells.present[0]
    if term.step and isinstance(present[0], Decimal):
        decimals = round(-np.log10(term.step))
        return cells.holding(np.array([Decimal(f"{one:.{decimals}f}") for one in values.tolist()]))
    dtype = present.dtype
    if dtype.kind == "f":
        return cells.holding(values.astype(dtype))
    if dtype.kind in "mM" and np.datetime_data(dtype)[0] == "ns":
        seconds = np.floor(values)
        ticks = seconds.astype(np.int64) * 10**6 + np.rint((values - seconds) * 1e6).astype(
            np.int64
        )
        return cells.holding((ticks * 1000).view(dtype))
    return cells.moved(values - cells.floats())


def _put(draft: "Draft[Any]", position: int, rows: Array, cells: Column) -> None:
    is_replaced = np.zeros(len(draft.mix), bool)
    is_replaced[rows] = True
    draft[position] = draft[position].replaced(is_replaced, cells)
