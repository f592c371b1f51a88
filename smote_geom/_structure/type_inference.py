"""Infer each column's type from its values, so that how they are stored changes no new row."""

from dataclasses import replace

import numpy as np

from .._io import SECONDS_PER_DAY, FixedSubset, Schema, Table
from .._utils import Array, Matrix, stored_values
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
from .one_hot import group_flags
from .value_counts import ValueCounts

_MOST_LEVELS = 100
_ROWS_PER_LEVEL = 20
_FEWEST_WHOLE_VALUES = 20
_FEWEST_IDENTIFIERS = 100
# Names repeat now and then, and customers come back.
_DISTINCT_SHARE_OF_NAMES = 0.8
_LARGEST_EXACT_FLOAT = 2.0**53
# A term matrix has so many columns, and most are non-zero in at most this share of a sample of
# rows. Unlike a one-hot table, it has many other columns than dummies, nearly all mostly zero.
_TERM_MATRIX_COLUMNS, _TERM_SHARE, _TERM_ROWS, _FEWEST_TERMS = 200, 0.05, 2_000, 20


def infer_types(subset: FixedSubset) -> ColumnTypes:
    """Give each column its declared type, or the one that its values show."""
    schema = subset.schema
    chosen = _declared_codes(schema)
    codes = np.where(schema.is_category, CATEGORY, schema.is_integer * WHOLE).astype(np.uint8)
    if not schema.declared.infers_others:
        is_boolean = schema.is_matrix and (schema.is_category & ~schema.is_listed).any()
        return ColumnTypes(codes, flags=_lone_flags(len(codes)) if is_boolean else NO_FLAGS)
    if _is_term_matrix(subset):
        types = _term_types(subset.table.numbers(), codes)
        undecided = np.zeros(len(codes), bool)
    else:
        types, undecided = ColumnTypes(codes), _not_plainly_continuous(subset)
    undecided[list(chosen)] = True
    if not undecided.any():
        return types

    table = subset.table
    is_valued = ~schema.is_category | schema.is_matrix
    for position in np.flatnonzero(~is_valued).tolist():
        codes[position], is_valued[position] = _category_type(table, position)
    positions = np.flatnonzero(undecided & is_valued)
    counts = ValueCounts.of(table.numbers(positions)) if len(positions) else None
    if counts is not None:
        _infer_from_values(codes, positions, counts, subset)
    for position, code in chosen.items():
        _check_possible(schema, position, code, is_ordered=codes[position] == LEVELS)
        codes[position] = code
    if counts is None:
        return types
    codes[positions[(counts.n_distinct == 0) & (codes[positions] == LEVELS)]] = CONTINUOUS
    types = replace(types, levels=_levels(table, positions, counts, codes[positions] == LEVELS))
    if types.is_term_matrix:
        return types
    is_flag = (counts.n_distinct == 2) & (codes[positions] == CATEGORY)
    return replace(types, flags=_flags(table, positions, counts, is_flag))


def _infer_from_values(
    codes: Array, positions: Array, counts: ValueCounts, subset: FixedSubset
) -> None:
    """Set ``codes`` at ``positions``, which are the columns of ``counts``."""
    schema = subset.schema
    inferred = _types_of_values(counts, positions, subset)
    codes[positions] = np.where(schema.is_category[positions], codes[positions], inferred)
    codes[positions[(counts.n_distinct == 2) & (codes[positions] == LEVELS)]] = CATEGORY
    codes[schema.is_integer & (codes == CONTINUOUS)] = WHOLE
    is_idle = codes == IDENTIFIER
    is_idle[positions[counts.n_distinct < 2]] = True
    if (codes[~is_idle] == CATEGORY).all() and not is_idle.all():
        # An unused dummy is nothing to interpolate either.
        codes[is_idle & (codes != IDENTIFIER)] = CATEGORY
    if (codes == IDENTIFIER).all():
        codes[~schema.is_category] = WHOLE


def _declared_codes(schema: Schema) -> dict[int, int]:
    declared = schema.declared.by_position
    for position, name in declared.items():
        if name not in TYPE_NAMES:
            raise ValueError(
                f"column_types gives {schema.names[position]!r} the type {name!r}. "
                f"Choose from {TYPE_NAMES}."
            )
    return {position: TYPE_NAMES.index(name) for position, name in declared.items()}


def _check_possible(schema: Schema, position: int, code: int, is_ordered: bool) -> None:
    choices = TYPE_NAMES[LEVELS if is_ordered else CATEGORY :]
    if schema.is_category[position] and TYPE_NAMES[code] not in choices:
        raise ValueError(
            f"{schema.describe(position)} is a category by its dtype, "
            f"so column_types cannot make it {TYPE_NAMES[code]!r}. Choose from {choices}, "
            "or convert it to numbers or an ordered categorical."
        )


def _not_plainly_continuous(subset: FixedSubset) -> Array:
    """A column of measurements shows itself at once, by fractions and too many values."""
    schema = subset.schema
    undecided = np.ones(len(schema.names), bool)
    most_levels = min(_MOST_LEVELS, len(subset) // _ROWS_PER_LEVEL)
    if not schema.is_matrix or schema.is_integer.any():
        return undecided
    positions, size = schema.numeric, most_levels + most_levels // 4 + 8
    if schema.storage == "dense":
        cells = subset.head(size).numbers()
    else:
        # Any stored cells will do, so take the first of each column that has enough.
        numbers = subset.table.numbers()
        chosen = np.flatnonzero(np.bincount(numbers.indices) >= size)
        by_column, positions = numbers[:, chosen].tocsc(), positions[chosen]
        cells = by_column.data[by_column.indptr[:-1] + np.arange(size)[:, None]]
    cells = np.sort(cells, axis=0)
    n_steps = (cells[1:] > cells[:-1]).sum(axis=0)
    has_fraction = (np.floor(cells) < cells).any(axis=0)
    undecided[positions] = (n_steps < max(1, most_levels)) | ~has_fraction
    return undecided


def _category_type(table: Table, position: int) -> tuple[int, bool]:
    """Return the type of a column that is stored as a category, and whether it has values.

    Those are the ranks of an ordered one, or the numbers or booleans of a possible flag.
    """
    column = table.column(position)
    is_listed = table.schema.is_listed[position]
    if not is_listed and column.ranks() is not None:
        return LEVELS, True
    codes = column.codes()
    n_levels, n_present = codes.max() + 1, np.count_nonzero(codes >= 0)
    if n_levels == 2:
        return CATEGORY, np.count_nonzero(~np.isnan(column.floats())) == n_present
    is_name = n_present >= _FEWEST_IDENTIFIERS and n_levels >= _DISTINCT_SHARE_OF_NAMES * n_present
    return IDENTIFIER if is_name and not is_listed else CATEGORY, False


def _types_of_values(counts: ValueCounts, positions: Array, subset: FixedSubset) -> Array:
    is_time = subset.schema.is_time[positions]
    n_distinct, n_present = counts.n_distinct, counts.total(counts.counts)
    low, high = counts.extremes()
    is_exact = np.maximum(-low, high) < _LARGEST_EXACT_FLOAT
    is_whole = counts.total(np.floor(counts.values) < counts.values) == 0
    is_whole &= n_present >= _FEWEST_WHOLE_VALUES
    # Rounding would destroy the fractions of a rare class that the subset missed.
    has_unseen_fractions = np.zeros(len(positions), bool)
    if len(subset) < subset.n_rows:
        suspects = is_whole & ~(subset.schema.is_integer | subset.schema.is_category)[positions]
        has_unseen_fractions[suspects] = subset.find_fractions(positions[suspects])
    is_whole &= ~has_unseen_fractions
    is_identifier = is_whole & is_exact & ~is_time & (n_distinct == n_present)
    is_identifier &= (n_present >= _FEWEST_IDENTIFIERS) & (2 * subset.n_rows >= high - low + 1)
    # Half is enough, since one of a flag's two values may be as rare as a single row.
    repeats = 2 * counts.total(counts.counts > 1) >= n_distinct
    has_levels = repeats & (n_distinct <= np.minimum(_MOST_LEVELS, n_present / _ROWS_PER_LEVEL))
    # A constant needs no rule, unless rows outside the subset may differ.
    fewest_levels = 2 if len(subset) == subset.n_rows else 1
    has_levels &= is_exact & (n_distinct >= fewest_levels)
    has_levels &= ~has_unseen_fractions | (n_distinct == 2)
    for index in np.flatnonzero(is_time & (n_distinct > 0)).tolist():
        times = counts.of_column(index)
        offsets = np.unique(times % SECONDS_PER_DAY)
        is_regular = n_distinct[index] >= _FEWEST_WHOLE_VALUES
        is_whole[index] = len(offsets) == 1 and (offsets[0] == 0 or is_regular)
        # Local midnight moves by an hour with daylight saving, so only real dates are safe.
        shift = np.ptp(offsets) if len(offsets) == 2 else 0
        has_levels[index] |= is_regular and min(shift, SECONDS_PER_DAY - shift) in (1800, 3600)
    return np.select([is_identifier, has_levels, is_whole], [IDENTIFIER, LEVELS, WHOLE], CONTINUOUS)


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


def _is_term_matrix(subset: FixedSubset) -> bool:
    """Word counts and weights look like flags and levels, but all share one unit."""
    schema = subset.schema
    if len(schema.names) < _TERM_MATRIX_COLUMNS or not schema.is_all_numbers:
        return False
    if 2 * np.count_nonzero(stored_values(subset.head(32).numbers())) > 32 * len(schema.names):
        return False
    table = subset.table
    sample = table.take(np.arange(0, len(table), -(-len(table) // _TERM_ROWS))).numbers()
    columns, values = _non_zero_cells(sample)
    n_filled = np.bincount(columns, minlength=len(schema.names))
    is_no_dummy = _is_no_dummy(columns, values, len(n_filled))
    n_terms = np.count_nonzero(is_no_dummy & (2 * n_filled < sample.shape[0]))
    if n_terms < max(_FEWEST_TERMS, 0.75 * np.count_nonzero(is_no_dummy)):
        return False
    return bool(np.median(n_filled[n_filled > 0]) <= max(2, _TERM_SHARE * sample.shape[0]))


def _term_types(numbers: Matrix, codes: Array) -> ColumnTypes:
    columns, values = _non_zero_cells(numbers)
    is_filled, has_fraction = np.zeros((2, len(codes)), bool)
    is_filled[columns] = True
    has_fraction[columns[np.floor(values) < values]] = True
    codes[is_filled & ~has_fraction] = WHOLE
    dummies = np.flatnonzero(is_filled & ~_is_no_dummy(columns, values, len(codes)))
    if not len(dummies):
        return ColumnTypes(codes, is_term_matrix=True)
    flags = group_flags(dummies, numbers[:, dummies], np.zeros(len(dummies)))
    return ColumnTypes(codes, flags=flags.only(~flags.is_alone()), is_term_matrix=True)


def _is_no_dummy(columns: Array, values: Array, n_columns: int) -> Array:
    """A dummy has one non-zero value, which is 1, or more after a scaler."""
    last_values, result = np.zeros(n_columns, values.dtype), np.zeros(n_columns, bool)
    last_values[columns] = values
    result[columns[(values != last_values[columns]) | (np.abs(values) < 1)]] = True
    return result


def _non_zero_cells(numbers: Matrix) -> tuple[Array, Array]:
    """The column and the value of each cell that is neither 0 nor missing."""
    if isinstance(numbers, np.ndarray):
        rows, columns = np.nonzero(numbers)
        values = numbers[rows, columns]
    else:
        columns, values = numbers.indices, numbers.data
    kept = (values != 0) & (values == values)
    return (columns, values) if kept.all() else (columns[kept], values[kept])
