"""Find the columns that spell dates or amounts, and read them as times and numbers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from .._utils import Array, Container, cached_property, spread_positions, warn
from . import subset
from .columns import FEWEST_AMOUNTS, Column, NumpyColumn
from .spellings import (
    DigitDate,
    Spelling,
    amount_like,
    formatted_like,
    guessed_formats,
    iso_times_like,
)
from .table import ColumnTable, Schema, Table

# Distinct cells that may fail to parse, as marks of a missing value
_MOST_MARKS = 5
_FEWEST_DATES = 3
_FIRST_DAY, _LAST_DAY = 1800_01_01, 2199_12_31
_SCREENED_ROWS = 32
_CODE = re.compile(r"[\w-]*(\d[a-df-z]|[a-df-z]\d)[\w-]*|0\d+", re.IGNORECASE)


class SpelledColumn(Column):
    """``storage`` is the column as it was written, so cells that are copied stay as they were."""

    def __init__(self, storage: Column, spelling: Spelling) -> None:
        super().__init__(storage, spelling.kind)
        self.spelling = spelling

    def like(self, storage: Column) -> Self:
        return type(self)(storage, self.spelling)

    def take(self, rows: Array) -> Self:
        taken = self.like(self.storage.take(rows))
        if "_parsed" in vars(self):
            taken._parsed = self._parsed.take(rows)
        return taken

    def extended(self, others: Sequence[Self]) -> Self:
        return self.like(self.storage.extended([other.storage for other in others]))

    def to_native(self) -> Container:
        return self.storage.to_native()

    @property
    def is_integer(self) -> bool:
        return False

    @cached_property
    def _parsed(self) -> NumpyColumn:
        codes, levels = self.storage.levels()
        return NumpyColumn(self.spelling.parse([*levels, ""])[codes], self.kind)

    def _encode(self) -> Array:
        return self._parsed.codes()

    def _read(self) -> tuple[Array, Array]:
        return self._parsed._read()

    def _wrap(self, values: Array) -> Column:
        distinct, places = np.unique(values, return_inverse=True)
        texts = self.spelling.write(distinct)
        is_number = self.storage.kind == "number"
        cells = np.array(list(map(int, texts))) if is_number else np.array(texts, object)
        return self.storage.holding(cells[places])


def with_spellings(table: Table, spellings: Mapping[int, Spelling]) -> Table:
    """Read the columns at these positions by their spellings, unless they are of that kind."""
    if not spellings or table.schema.storage == "sparse":
        return table
    schema = table.schema
    columns = [table.column(position) for position in range(len(schema.names))]
    is_integer = schema.is_integer.copy()
    for position, spelling in spellings.items():
        column = columns[position]
        column = column.storage if isinstance(column, SpelledColumn) else column
        # A column of objects with no cell at all is of no kind yet.
        if column.kind != spelling.kind or not len(column.present[0]):
            columns[position], is_integer[position] = SpelledColumn(column, spelling), False
    if schema.is_matrix:
        schema = replace(schema, storage="columns", restore=partial(_stacked, schema.restore))
    kinds = np.array([column.kind for column in columns])
    return ColumnTable(
        columns, replace(schema, kinds=kinds, is_integer=is_integer, spellings=dict(spellings))
    )


def _stacked(restore: Container, columns: list[Array]) -> Container:
    return restore(np.stack(columns, axis=1))


def read_spellings(table: Table) -> Table:
    """Learn the spellings from the fixed subset of rows, so that Dask finds the same ones."""
    spellings, unclear = {}, []
    for position in _candidates(table):
        column = table.column(position)
        if len(column) > subset.SUBSET_ROWS:
            column = column.take(spread_positions(len(column), subset.SUBSET_ROWS))
        found = _fitting_spellings(column, table.schema, position)
        if len(found) == 1:
            spellings[position] = found[0]
        elif found:
            unclear.append(position)
    if unclear:
        schema, names = table.schema, [table.schema.names[position] for position in unclear]
        warn(
            f"Day and month cannot be told apart in {names}, so those dates stay categories. "
            f"Give their format, as in column_types={{{names[0]!r}: '%d/%m/%Y'}}."
        )
        types = schema.declared.by_position | dict.fromkeys(unclear, "category")
        table.schema = replace(schema, declared=replace(schema.declared, by_position=types))
    return with_spellings(table, spellings)


def _candidates(table: Table) -> list[int]:
    schema = table.schema
    if schema.storage == "sparse":
        return []
    declared = schema.declared.by_position
    candidates = [at for at, name in declared.items() if name not in ("category", "identifier")]
    if not schema.declared.infers_others:
        return candidates
    inferred = [] if schema.is_matrix else schema.categorical.tolist()
    if len(schema.numeric):
        rows = spread_positions(len(table), subset.SUBSET_ROWS, _SCREENED_ROWS)
        if schema.is_matrix:
            cells = table.take(rows).numbers().astype(np.float64)
        else:
            cells = np.array([table.column(at).floats()[rows] for at in schema.numeric]).T
        is_day = (cells >= _FIRST_DAY) & (cells <= _LAST_DAY)
        may_be_days = is_day.any(axis=0) | (cells != cells).all(axis=0)
        inferred += schema.numeric[may_be_days].tolist()
    return candidates + [position for position in inferred if position not in declared]


def _fitting_spellings(column: Column, schema: Schema, position: int) -> list[Spelling]:
    """None, one, or two if day and month may be either way round."""
    declared = schema.declared.by_position.get(position)
    wants_time = declared is not None and (declared == "time" or "%" in declared)
    if column.kind == "time" or (declared and not wants_time and column.kind == "number"):
        return []
    if column.has_fixed_levels and not (wants_time or declared == "number"):
        return []
    levels = column.levels()[1]
    is_text = column.kind == "category" and any(isinstance(level, str) for level in levels)
    found: list[Spelling] = []
    if is_text and not column.has_fixed_levels:
        found = _text_spellings(list(map(str, levels)), declared)
    elif column.kind == "number" and _fits(DigitDate(), levels, declared):
        found = [DigitDate()]
    if len(found) != 1 and (wants_time or (declared == "number" and levels)):
        raise ValueError(
            f"{schema.describe(position)} cannot be read as {declared!r}: it has cells such as "
            f"{levels[:3]}. Convert it first. For dates, column_types also takes their format, "
            "such as '%d/%m/%Y'."
        )
    return found


def _text_spellings(texts: list[str], declared: str | None) -> list[Spelling]:
    if declared is not None and "%" in declared:
        spelling = formatted_like(texts, declared)
        return [spelling] if _fits(spelling, texts, declared) else []
    # Any so many cells include one that is no mark.
    examples = [text for text in texts[: _MOST_MARKS + 1] if any(map(str.isdigit, text))]
    if not examples and declared is None:
        return []
    for plain in _plain_spellings(texts, declared):
        if _fits(plain, texts, declared):
            return [plain]
    if declared == "number" or not any(sum(map(str.isdigit, text)) > 2 for text in examples):
        return []
    spellings = [formatted_like(texts, format) for format in guessed_formats(examples)]
    fitting = [one for one in spellings if _fits(one, texts, declared)]
    n_read = [np.count_nonzero(~np.isnat(one.parse(texts))) for one in fitting]
    return [one for one, count in zip(fitting, n_read, strict=True) if count == max(n_read)]


def _plain_spellings(texts: list[str], declared: str | None) -> Iterator[Spelling]:
    if declared != "number":
        yield from iso_times_like(texts)
    if declared == "time":
        return
    # A cell such as "207b" is no mark of a missing amount: it shows that all are codes.
    if declared or (len(texts) >= FEWEST_AMOUNTS and not any(map(_CODE.fullmatch, texts))):
        yield amount_like(texts)


def _fits(spelling: Spelling, cells: Sequence[object], declared: str | None) -> bool:
    """Whether all but a few distinct cells parse. A declared type needs only half of them to."""
    most_marks = len(cells) // 2 if declared else min(_MOST_MARKS, len(cells) // 4)
    # The first few cells rule out nearly every wrong spelling.
    for some in (cells[: 2 * _MOST_MARKS], cells):
        values = spelling.parse(some)
        if np.count_nonzero(values != values) > most_marks:
            return False
    if declared or spelling.kind == "number":
        return bool(len(values))
    days = np.sort(values[values == values]).astype("M8[D]")
    if len(days) < _FEWEST_DATES:
        return False
    return _FIRST_DAY <= int(DigitDate().write(days[[len(days) // 2]])[0]) <= _LAST_DAY
