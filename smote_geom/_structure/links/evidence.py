"""The rows that links are learned from: a few that rule out nearly all, and then all of them."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..._io import Table
from ..._utils import Array, blocks, cached_property, dense, ring_keys, spread_positions
from ..column_types import LEVELS, ColumnTypes
from ..one_hot import flags_on
from ..variables import Variables, variable_name
from .terms import Term, last_digits

# A relation counts if independent columns would show it with a chance below exp(-25). The
# 40,000 ordered pairs of 200 variables then give an accident in one table of two million.
ENOUGH_EVIDENCE = 25
ROWS_PER_EXCEPTION = 200
SCREEN_ROWS = 400
_UNUSUAL_ROWS = 8
_STEPS_OF_ROUNDED_WHOLE_NUMBERS, _STEPS_OF_ROUNDED_FRACTIONS = 32, 8


@dataclass(frozen=True)
class Evidence:
    """Arrays have the shape (n_variables, n_rows), and an index is that of a variable."""

    table: Table
    types: ColumnTypes
    variables: Variables
    _terms: dict[int, Term] = field(default_factory=dict)

    @cached_property
    def columns(self) -> Array:
        """Each variable's position in the table. A one-hot group's is that of its first flag."""
        return np.array([positions[0] for positions in self.variables.positions], np.intp)

    @cached_property
    def is_time(self) -> Array:
        return self.table.schema.is_time[self.columns]

    def name(self, index: int) -> str:
        return variable_name(self.variables.positions[index], self.table.schema.names)

    @cached_property
    def screen(self) -> Array:
        """A few hundred rows in a scrambled order, enough for levels of four rows to repeat."""
        n_rows = self.variables.cells.shape[1]
        size = max(SCREEN_ROWS, 3 * int(np.sqrt(n_rows)))
        return self.variables.cells.take(_scrambled_positions(n_rows, size), axis=1)

    @cached_property
    def ranks(self) -> "Ranks":
        return Ranks.of(self.screen)

    @cached_property
    def varied_screen(self) -> Array:
        """The screen, followed by some rows in which the nearly constant numbers are unusual."""
        cells, screen = self.variables.cells, self.screen
        if cells.shape[1] <= 2 * SCREEN_ROWS:
            return cells.take(_scrambled_positions(cells.shape[1], cells.shape[1]), axis=1)
        is_rare = self.variables.is_number & (self.ranks.n_unusual < _UNUSUAL_ROWS)
        rows = []
        for index in np.flatnonzero(is_rare):
            usual = screen[index, self.ranks.sizes[index].argmax()]
            rows.append(np.flatnonzero(np.abs(cells[index] - usual) > 0)[:_UNUSUAL_ROWS])
        return np.hstack([screen, cells[:, np.concatenate(rows)]]) if rows else screen

    @cached_property
    def digits(self) -> tuple[Array, Array]:
        """See ``last_digits``."""
        return last_digits(self.varied_screen, self.is_time)

    @cached_property
    def screen_errors(self) -> Array:
        return self.errors(slice(None), self.varied_screen)

    def errors(self, indices: Array | slice, cells: Array) -> Array:
        """How far rounding may have moved each of these variables' cells."""
        steps, precisions = self._rounding_steps[indices, None], self.digits[1][indices, None]
        return np.abs(cells) * (2 * precisions) + steps / 2

    @cached_property
    def _rounding_steps(self) -> Array:
        """Flags and small counts are exact, though they too have a last digit."""
        steps, screen = self.digits[0], self.screen
        spans = np.fmax.reduce(screen, axis=1) - np.fmin.reduce(screen, axis=1)
        fewest = np.where(steps >= 1, _STEPS_OF_ROUNDED_WHOLE_NUMBERS, _STEPS_OF_ROUNDED_FRACTIONS)
        return steps * ((spans >= fewest * steps) & ~self.variables.is_category)

    @cached_property
    def distinct(self) -> Array:
        """The cells of all distinct rows. Repeats of a row are no further evidence for anything."""
        cells = self.variables.cells
        if self.ranks.n_repeats.min() == 0 and self.screen.shape == cells.shape:
            return cells
        prints = np.zeros(cells.shape[1], np.uint64)
        factors = ring_keys(np.arange(len(cells)))[:, None] | np.uint64(1)
        for part in blocks(len(cells), 1 + 2**14 // cells.shape[1]):
            # Adding 0 turns -0.0 into 0.0, and the shift brings a round number's bits down.
            bits = (cells[part] + 0.0).view(np.uint64)
            bits ^= bits >> np.uint64(32)
            bits *= factors[part]
            prints += bits.sum(axis=0)
        ordered = np.sort(prints)
        if (ordered[1:] != ordered[:-1]).all():
            return cells
        return cells.take(np.sort(np.unique(prints, return_index=True)[1]), axis=1)

    def terms(self, indices: list[int]) -> list[Term]:
        for index in indices:
            if index not in self._terms:
                self._terms[index] = self._term(index)
        return [self._terms[index] for index in indices]

    def _term(self, index: int) -> Term:
        cells, positions = self.variables.cells[index], self.variables.positions[index]
        code, flags = int(self.variables.types[index]), self.types.flags
        values = names = off_values = None
        if code == LEVELS:
            levels = self.types.levels
            place = np.searchsorted(levels.positions, positions[0])
            values = levels.values[levels.starts[place] : levels.starts[place + 1]]
        elif len(positions) > 1:
            off_values = flags.off_values[np.searchsorted(flags.positions, positions)]
            on = flags_on(dense(self.table.take(_examples(cells)).numbers(positions)), off_values)
            names = (on @ np.arange(1, len(positions) + 1)).tolist()
        elif positions[0] in self.types.coded:
            codes, found = self.table.column(positions[0]).take(_examples(cells)).levels()
            names = [found[at] for at in codes.tolist()]
        low, high = float(np.fmin.reduce(cells)), float(np.fmax.reduce(cells))
        step, is_time = float(self.digits[0][index]), bool(self.is_time[index])
        return Term(positions, code, is_time, low, high, step, values, names, off_values)


@dataclass(frozen=True)
class Ranks:
    """How the cells of each variable compare with one another. A missing one equals no other.

    Attributes
    ----------
    below, sizes : ndarray of shape (n_variables, n_rows)
        The number of cells that are lower than each, and that equal it.
    n_present, n_repeats : ndarray of shape (n_variables,)
        The cells that are not missing, and those that equal an earlier one.
    """

    below: Array
    sizes: Array
    n_present: Array
    n_repeats: Array

    @classmethod
    def of(cls, cells: Array) -> "Ranks":
        n_variables, n_rows = cells.shape
        is_present = cells == cells
        # NaN would turn off NumPy's fastest sort.
        order = np.argsort(np.where(is_present, cells, np.inf))
        order += np.arange(n_variables)[:, None] * n_rows
        ordered = cells.take(order)
        is_start = np.ones(cells.shape, bool)
        np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_start[:, 1:])
        starts = np.flatnonzero(is_start)
        lengths = np.append(starts[1:], cells.size) - starts
        below, sizes = np.empty((2, cells.size), np.int16)
        below[order.ravel()] = np.repeat((starts % n_rows).astype(np.int16), lengths)
        sizes[order.ravel()] = np.repeat(lengths.astype(np.int16), lengths)
        n_repeats = n_rows - is_start.sum(axis=1)
        return cls(
            below.reshape(cells.shape), sizes.reshape(cells.shape), is_present.sum(1), n_repeats
        )

    @cached_property
    def n_commonest(self) -> Array:
        return self.sizes.max(axis=1)

    @cached_property
    def n_unusual(self) -> Array:
        return self.n_present - self.n_commonest


def most_screened_exceptions(n_screened: int, n_rows: int) -> int:
    """So many rows of a sample may break a link that has as many exceptions as are allowed."""
    expected = n_screened / ROWS_PER_EXCEPTION
    return min(n_rows // ROWS_PER_EXCEPTION, round(expected + 3 * np.sqrt(expected)))


@lru_cache(maxsize=16)
def _scrambled_positions(n_rows: int, size: int) -> Array:
    """Rows that follow one another are often alike, and would pass for evidence."""
    rows = spread_positions(n_rows, size)
    return rows[np.argsort(ring_keys(rows))]


def _examples(codes: Array) -> Array:
    """A row for each of the numbers from 0 that a category's cells hold."""
    present = np.flatnonzero(codes == codes)
    rows = np.empty(int(codes[present].max()) + 1, np.intp)
    rows[codes[present].astype(np.intp)] = present
    return rows
