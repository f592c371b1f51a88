"""Infer each column's type from its values, so that how they are stored changes no new row."""

from dataclasses import replace

import numpy as np

from .._io import LARGEST_EXACT_FLOAT, SECONDS_PER_DAY, FixedSubset, Table
from .._utils import Array, spread_positions
from .column_types import (
    CATEGORY,
    CONTINUOUS,
    IDENTIFIER,
    LEVELS,
    NO_FLAGS,
    NO_LEVELS,
    TYPE_NAMES,
    WHOLE,
    ColumnTypes,
    Flags,
    Levels,
)
from .identifiers import (
    count_names,
    goes_with_others,
    is_mostly_distinct,
    is_named_as_identifier,
    is_too_long_for_a_number,
    rows_before_repeats,
    would_repeat_by_chance,
)
from .one_hot import group_flags
from .point_masses import find_point_masses
from .term_matrices import columns_beside_terms, is_term_matrix, term_types
from .value_counts import ValueCounts

_MOST_LEVELS = 100
_ROWS_PER_LEVEL = 20
_FEWEST_WHOLE_VALUES = 20
# With so many rows, values that mostly repeat are the only ones that can occur.
_FEWEST_ROWS_FOR_REPEATS, _MOST_SINGLE_SHARE = 300, 1 / 3
# So many dates share a weekday by chance once in a million tables.
_FEWEST_PERIODS = 8
# Enough to see a sentinel that one row in a hundred has
_SCREENED_ROWS = 512


def infer_types(subset: FixedSubset) -> ColumnTypes:
    """Give each column its declared type, or the one that its values show."""
    schema = subset.schema
    codes = np.where(schema.is_category, CATEGORY, schema.is_integer * WHOLE).astype(np.uint8)
    if not schema.declared.infers_others:
        is_boolean = schema.is_matrix and (schema.is_category & ~schema.is_listed).any()
        return ColumnTypes(codes, flags=_lone_flags(len(codes)) if is_boolean else NO_FLAGS)
    if is_term_matrix(subset):
        types = term_types(subset.table.numbers(), codes)
        undecided = np.zeros(len(codes), bool)
        may_be_keys = columns_beside_terms(subset.table)
        undecided[may_be_keys] = types.codes[may_be_keys] == WHOLE
    else:
        types, undecided = ColumnTypes(codes), _not_plainly_continuous(subset)
    undecided[list(schema.declared.by_position)] = True
    return _Inference(subset, types, undecided).types() if undecided.any() else types


def _not_plainly_continuous(subset: FixedSubset) -> Array:
    """A column of measurements shows itself in a few rows, by fractions and by hardly a tie."""
    schema = subset.schema
    undecided = np.ones(len(schema.names), bool)
    positions = np.flatnonzero(~(schema.is_category | schema.is_integer | schema.is_time))
    if not len(positions):
        return undecided
    if schema.is_matrix or len(subset) > 4 * _SCREENED_ROWS:
        numbers = subset.spread(_SCREENED_ROWS).numbers(positions)
    else:
        numbers = subset.table.numbers(positions)[spread_positions(len(subset), _SCREENED_ROWS)]
    if not isinstance(numbers, np.ndarray):
        filled = np.flatnonzero(np.bincount(numbers.indices) > numbers.shape[0] - 3)
        numbers, positions = numbers[:, filled].toarray(), positions[filled]
    cells = np.array(numbers.T, order="C")
    cells.sort(axis=1)
    n_ties = np.count_nonzero(cells[:, 1:] == cells[:, :-1], axis=1)
    lowest = cells[:, :_FEWEST_WHOLE_VALUES]
    undecided[positions] = (n_ties > 1) | ~(np.floor(lowest) < lowest).any(axis=1)
    return undecided


class _Inference:
    """Decides the ``undecided`` columns, in ``codes``.

    ``positions`` are those of them that have values, and ``counts`` has one column for each.
    """

    def __init__(self, subset: FixedSubset, types: ColumnTypes, undecided: Array) -> None:
        self.subset, self.schema, self.start = subset, subset.schema, types
        self.codes = types.codes
        self.known_as: dict[int, int] = {}
        is_valued = ~self.schema.is_category | self.schema.is_matrix
        for position in np.flatnonzero(~is_valued).tolist():
            is_valued[position] = self._decide_category(position)
        self.positions = np.flatnonzero(undecided & is_valued)

    def types(self) -> ColumnTypes:
        table, codes, positions = self.subset.table, self.codes, self.positions
        if not len(positions):
            self._apply_declared()
            return replace(self.start, known_as=self.known_as)
        counts = ValueCounts.of(table.numbers(positions))
        self._decide_values(counts)
        self._apply_declared()
        codes[positions[(counts.n_distinct == 0) & (codes[positions] == LEVELS)]] = CONTINUOUS
        levels = _levels(table, positions, counts, codes[positions] == LEVELS)
        if self.start.is_term_matrix:
            return replace(self.start, levels=levels, known_as=self.known_as)
        is_flag = (counts.n_distinct == 2) & (codes[positions] == CATEGORY)
        is_searched = (codes[positions] < CATEGORY) & ~self.schema.is_category[positions]
        is_searched &= ~self.schema.declared.mask("continuous", len(codes))[positions]
        masses = find_point_masses(counts, is_searched)
        return ColumnTypes(
            codes,
            levels,
            _flags(table, positions, counts, is_flag),
            known_as=self.known_as,
            point_masses={int(positions[index]): found for index, found in masses.items()},
        )

    def _decide_category(self, position: int) -> bool:
        """Tell whether it has values: the ranks of an ordered one, or a possible flag's numbers."""
        column, is_listed = self.subset.table.column(position), self.schema.is_listed[position]
        if not is_listed and column.ranks() is not None:
            self.codes[position] = LEVELS
            return True
        codes, levels = column.levels()
        if len(levels) == 2 and not isinstance(levels[0], str):
            return np.count_nonzero(~np.isnan(column.floats())) == np.count_nonzero(codes >= 0)
        if not is_listed and (names := count_names(column, self.schema.names[position])):
            self._make_identifier(position, *names)
        return False

    def _make_identifier(self, position: int, n_values: int, n_filled: int) -> None:
        self.known_as[position] = IDENTIFIER
        self.codes[position] = IDENTIFIER if is_mostly_distinct(n_values, n_filled) else CATEGORY

    def _decide_values(self, counts: ValueCounts) -> None:
        schema, codes, positions = self.schema, self.codes, self.positions
        n_distinct, n_present = counts.n_distinct, counts.total(counts.counts)
        is_number = ~schema.is_category[positions]
        low, high = counts.extremes()
        is_exact = np.maximum(-low, high) < LARGEST_EXACT_FLOAT
        is_whole = counts.total(np.floor(counts.values) < counts.values) == 0
        is_whole &= n_present >= _FEWEST_WHOLE_VALUES
        misses_fractions = self._misses_fractions(is_whole)
        is_whole = (is_whole & ~misses_fractions) | schema.is_integer[positions]

        n_single = counts.total(counts.counts == 1)
        # Half is enough, since one of a flag's two values may be as rare as a single row.
        has_few = 2 * n_single <= n_distinct
        has_few &= n_distinct <= np.minimum(_MOST_LEVELS, n_present / _ROWS_PER_LEVEL)
        # A constant needs no rule, unless rows outside the subset may differ.
        fewest_levels = 2 if len(self.subset) == self.subset.n_rows else 1
        has_few &= is_exact & (n_distinct >= fewest_levels)
        has_few &= ~misses_fractions | (n_distinct == 2)
        # The commonest value is left out, or a column of mostly zeros would always qualify.
        n_others = n_present - counts.largest_counts()
        repeats = (n_present >= _FEWEST_ROWS_FOR_REPEATS) & (
            n_single < _MOST_SINGLE_SHARE * n_others
        )
        repeats &= is_exact & ~misses_fractions
        for index in np.flatnonzero(schema.is_time[positions] & (n_distinct > 0)).tolist():
            times = counts.of_column(index)
            is_whole[index], has_shifting_midnights = _days_of(times)
            has_few[index] |= has_shifting_midnights or (is_whole[index] and _are_periods(times))

        inferred = np.where(has_few | repeats, LEVELS, is_whole * WHOLE)
        codes[positions[is_number]] = inferred[is_number]
        codes[positions[(n_distinct == 2) & (codes[positions] == LEVELS)]] = CATEGORY
        is_stepped = is_number & is_whole & ~has_few & (codes[positions] == LEVELS)
        self.known_as |= dict.fromkeys(positions[is_stepped].tolist(), WHOLE)
        may_be_key = is_number & is_whole & ~schema.is_time[positions]
        self._find_keys(counts, np.flatnonzero(may_be_key), is_exact)

        is_idle = codes == IDENTIFIER
        is_idle[positions[n_distinct < 2]] = True
        if (codes[~is_idle] == CATEGORY).all() and not is_idle.all():
            # An unused dummy is nothing to interpolate either.
            codes[is_idle & (codes != IDENTIFIER)] = CATEGORY
        if (codes == IDENTIFIER).all():
            # The distance needs a column.
            for position in schema.numeric.tolist():
                codes[position] = self.known_as[position] = WHOLE

    def _misses_fractions(self, is_whole: Array) -> Array:
        """Rounding would destroy the fractions of a rare class that the subset missed."""
        subset, schema = self.subset, self.schema
        found = np.zeros(len(is_whole), bool)
        if len(subset) < subset.n_rows:
            suspects = is_whole & ~(schema.is_integer | schema.is_category)[self.positions]
            found[suspects] = subset.find_fractions(self.positions[suspects])
        return found

    def _find_keys(self, counts: ValueCounts, whole: Array, is_exact: Array) -> None:
        """Find the identifiers among the columns ``whole`` of ``counts``."""
        table, unnamed = self.subset.table, {}
        n_present, n_single = counts.total(counts.counts), counts.total(counts.counts == 1)
        for index in whole.tolist():
            position, n_values = int(self.positions[index]), int(counts.n_distinct[index])
            if position in self.schema.declared.by_position:
                continue
            n_filled = int(n_present[index])
            if not is_exact[index]:
                n_values = len(table.column(position).levels()[1])
            is_long = is_too_long_for_a_number(n_values, int(counts.n_distinct[index]), n_filled)
            if is_long or is_named_as_identifier(self.schema.names[position], n_values, n_filled):
                self._make_identifier(position, n_values, n_filled)
            elif is_exact[index] and 2 * n_single[index] > n_values:
                rows = rows_before_repeats(table.column(position), n_values, n_filled)
                if rows is not None and would_repeat_by_chance(counts.of_column(index)):
                    unnamed[position] = rows
        if unnamed:
            others = np.setdiff1d(np.flatnonzero(self.codes < CATEGORY), list(unnamed))
            for position, rows in unnamed.items():
                if not goes_with_others(table, position, rows, others):
                    self.codes[position] = self.known_as[position] = IDENTIFIER

    def _apply_declared(self) -> None:
        schema = self.schema
        for position, name in schema.declared.by_position.items():
            # "number", "time" and a format say how to read the cells, and leave the type open.
            if name not in TYPE_NAMES:
                continue
            is_ordered = self.codes[position] == LEVELS
            choices = TYPE_NAMES[LEVELS if is_ordered else CATEGORY :]
            if schema.is_category[position] and name not in choices:
                raise ValueError(
                    f"{schema.describe(position)} holds no numbers or times, so column_types "
                    f"cannot make it {name!r}. Choose from {choices}, or convert it to numbers or "
                    "an ordered categorical."
                )
            self.codes[position] = TYPE_NAMES.index(name)
            self.known_as.pop(position, None)


def _days_of(times: Array) -> tuple[bool, bool]:
    """Whether distinct times are whole days apart, and whether they are but for daylight saving.

    Local midnight then moves by an hour, so only real dates are safe.
    """
    offsets = np.unique(times % SECONDS_PER_DAY)
    is_regular = len(times) > len(offsets)
    if len(offsets) == 1:
        return offsets[0] == 0 or is_regular, False
    shift = np.ptp(offsets) if len(offsets) == 2 else 0
    return False, is_regular and min(shift, SECONDS_PER_DAY - shift) in (1800, 3600)


def _are_periods(dates: Array) -> bool:
    """Whether distinct dates are a series of weeks, months or years, of which most occur."""
    if len(dates) < _FEWEST_PERIODS or np.ptp(dates) > 2 * len(dates) * np.diff(dates).min():
        return False
    days = (dates // SECONDS_PER_DAY).astype(np.int64)
    if not (np.diff(days) % 7).any():
        return True
    # A month's last day, and its first in a zone east of Greenwich, come just before a first.
    shifted = (days + np.arange(3)[:, None]).view("M8[D]")
    days_of_month = shifted - shifted.astype("M8[M]")
    return bool((days_of_month == days_of_month[:, :1]).all(axis=1).any())


def _levels(table: Table, positions: Array, counts: ValueCounts, chosen: Array) -> Levels:
    if not chosen.any():
        return NO_LEVELS
    examples = {}
    for index in () if table.schema.is_matrix else np.flatnonzero(chosen).tolist():
        column = table.column(positions[index])
        rows = np.empty(counts.n_distinct[index] + 1, np.intp)
        # Missing cells sort last, into the spare place.
        rows[np.searchsorted(counts.of_column(index), column.floats())] = np.arange(len(table))
        examples[int(positions[index])] = column.take(rows[:-1])
    starts = np.concatenate([[0], np.cumsum(counts.n_distinct[chosen])])
    return Levels(positions[chosen], starts, counts.values[chosen[counts.columns]], examples)


def _flags(table: Table, positions: Array, counts: ValueCounts, chosen: Array) -> Flags:
    if not chosen.any():
        return NO_FLAGS
    low, high = counts.extremes()
    off_values = np.where(high == 0, 0, low)[chosen]
    flags = group_flags(positions[chosen], table.numbers(positions[chosen]), off_values)
    # Outside a group, a flag with gaps is a category of three levels.
    has_gaps = counts.total(counts.counts)[chosen] < len(table)
    return flags.only(~(has_gaps & flags.is_alone())) if has_gaps.any() else flags


def _lone_flags(n_columns: int) -> Flags:
    positions = np.arange(n_columns)
    return Flags(positions, np.zeros(n_columns), positions, np.zeros(n_columns, bool))
