"""Put tables from any containers into the real table's columns, numbering and units."""

import datetime
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from numbers import Number

import numpy as np
from scipy import sparse

from .._io import (
    LARGEST_EXACT_FLOAT,
    Column,
    DeclaredTypes,
    DenseTable,
    Schema,
    SparseTable,
    Table,
    read_spellings,
    to_floats,
    with_spellings,
)
from .._space import MemorySource, SearchSpace, fit_space
from .._structure import IDENTIFIER, ColumnTypes, Variables, flags_on, variable_name
from .._utils import Array, Matrix, Workers, cached_property, dense
from .rendering import label_of

# A value is rare if at most so many real rows hold it.
MOST_ROWS_OF_A_RARE_VALUE = 4
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)


class Coding:
    """Turns tables into cells: float matrices with NaN for a missing cell, that can be compared.

    Attributes
    ----------
    schema, types
        Those of the real table. An identifier that repeats is no category here, since its
        stand-ins would all be unseen levels.
    real : matrix of shape (n_real, n_columns)
    identifiers, compared : ndarray
        The positions of the identifiers, and of all other columns.
    numeric : ndarray
        The positions of the numbers and times among those.
    """

    def __init__(self, real: Table, types: ColumnTypes) -> None:
        self.identifiers = types.renamed
        codes = types.codes.copy()
        codes[self.identifiers] = IDENTIFIER
        self.schema, self.types = real.schema, replace(types, codes=codes)
        self.compared = np.delete(np.arange(len(types.codes)), self.identifiers)
        self.numeric = np.intersect1d(self.compared, real.schema.numeric)
        self._real_table = real
        self._numberings: dict[int, _Numbering] = {}
        self.real = self.cells(real)

    def cells(self, table: Table) -> Matrix:
        """Take a table that was read with no spellings of its own.

        The result is sparse only if this table and the real one are.
        """
        schema, positions = self.schema, _matching_positions(self.schema, table.schema)
        table = self._with_text_read(table, positions)
        table.check_and_find_missing(Workers())
        if schema.storage == table.schema.storage == "sparse":
            return table.numbers(positions).astype(np.float64)
        cells = np.empty((len(table), len(positions)), order="F")
        is_plain = ~table.schema.is_category[positions[schema.numeric]]
        plain = schema.numeric[is_plain]
        wanted = np.searchsorted(table.schema.numeric, positions[plain])
        cells[:, plain] = dense(table.numbers())[:, wanted]
        for index in schema.numeric[~is_plain].tolist():
            cells[:, index] = self._values_of_levels(index, table, positions[index])
        for index in schema.categorical.tolist():
            cells[:, index] = self._numbering(index).numbers(table.column(positions[index]))
        return cells

    def exact_cells(self, tables: Sequence[Table], cells: Sequence[Array]) -> Array:
        """Stack the tables' cells, renumbering integers that floats cannot tell apart."""
        stacked = np.vstack(cells)
        for index in np.flatnonzero((np.abs(stacked) >= LARGEST_EXACT_FLOAT).any(axis=0)).tolist():
            numbering = self._numbering(index)
            columns = [t.column(_matching_positions(self.schema, t.schema)[index]) for t in tables]
            stacked[:, index] = np.concatenate([numbering.numbers(one) for one in columns])
        return stacked

    def points(self, cells: Matrix) -> Matrix:
        """Standardize by the real table."""
        return self._space.embed(self._joined([cells]))

    def variables(self, *cells: Matrix) -> list[Variables]:
        """Levels are numbered alike only within one call."""
        joined = Variables.of(self._joined(cells), self.types)
        return [replace(joined, cells=joined.cells[:, part]) for part in _parts(cells)]

    def name_of(self, positions: Array) -> object:
        """The name of a column, or of a one-hot group."""
        names = self.schema.names
        return names[positions[0]] if len(positions) == 1 else variable_name(positions, names)

    def name_of_level(self, positions: Array, row: Array) -> str:
        """Name the level that a row of cells has in a column, or in a one-hot group.

        A rare one could identify a real row, however many new rows repeat it, and is not shown.
        """
        if len(positions) > 1:
            flags = self.types.flags
            off_values = flags.off_values[np.searchsorted(flags.positions, positions)]
            on = positions[flags_on(row[None, positions], off_values)[0]]
            return (
                label_of(self.schema.names[on[0]])
                if len(on)
                else f"none of {self.name_of(positions)}"
            )
        position = int(positions[0])
        name = label_of(self.schema.names[position])
        n_holders = np.count_nonzero(dense(self.real[:, [position]]) == row[position])
        if 0 < n_holders <= MOST_ROWS_OF_A_RARE_VALUE:
            return f"{name} = a rare level"
        if self.schema.is_category[position]:
            level = self._numbering(position).level_of(row[position])
            return f"{name} = {level}"
        return f"{name} = {row[position]:g}"

    def _with_text_read(self, table: Table, positions: Array) -> Table:
        """Read text as the real column is read, or by its own spelling if that has none."""
        schema, wanted = self.schema, {}
        for index in schema.numeric[table.schema.is_category[positions[schema.numeric]]].tolist():
            levels = table.column(positions[index]).levels()[1]
            is_text = any(isinstance(level, str) for level in levels)
            if is_text and index not in schema.spellings and not self._is_blank(index):
                wanted[int(positions[index])] = str(schema.kinds[index])
        if wanted:
            table = copy(table)
            table.schema = replace(
                table.schema, declared=DeclaredTypes(wanted, infers_others=False)
            )
            table = read_spellings(table)
        spellings = {int(positions[index]): one for index, one in schema.spellings.items()}
        return with_spellings(table, spellings)

    def _is_blank(self, index: int) -> bool:
        return bool(np.isnan(self._real_table.column(index).floats()).all())

    def _values_of_levels(self, index: int, table: Table, position: int) -> Array:
        """Read a real number or time where another table stores it as a category, or is blank."""
        if self._is_blank(index):
            # A blank real column is of no kind, and all levels are unseen ones.
            return self._numbering(index).numbers(table.column(position))
        codes, levels = table.column(position).levels()
        expected = _TIMES if self.schema.is_time[index] else Number
        if not all(isinstance(level, expected) for level in levels):
            raise ValueError(
                f"Column {self.schema.names[index]!r} is a {self.schema.kinds[index]} in "
                f"{self.schema.argument} but a category in {table.schema.argument}. Convert it, "
                "or list it in categorical_features."
            )
        return np.array([*map(_to_float, levels), np.nan])[codes]

    def _numbering(self, index: int) -> "_Numbering":
        if index not in self._numberings:
            self._numberings[index] = _Numbering(self._real_table.column(index))
        return self._numberings[index]

    @cached_property
    def _space(self) -> SearchSpace:
        source = MemorySource(self._joined([self.real]), Workers())
        # Terms share one unit, and standardizing would let the rarest ones decide all distances.
        return fit_space(
            source,
            self.types,
            None if self.types.is_term_matrix else "standard",
            expects_others=True,
        )

    def _joined(self, cells: Sequence[Matrix]) -> Table:
        if all(sparse.issparse(part) for part in cells):
            return SparseTable(sparse.vstack(cells, format="csr"), self.schema)
        stacked = np.vstack([dense(part) for part in cells])
        return DenseTable(stacked, replace(self.schema, storage="dense"))


class _Numbering:
    """A float for each level. Real ones keep their rank or value, and unseen ones count on."""

    def __init__(self, real: Column) -> None:
        codes, levels = real.levels()
        values = np.empty(len(levels) + 1)
        values[codes] = real.floats()
        values = values[:-1]
        is_exact = np.abs(values) < LARGEST_EXACT_FLOAT
        if not is_exact.all() or len(np.unique(values)) < len(values):
            # Libraries number levels in different orders, but agree on the order of appearance.
            first_rows = np.unique(codes[codes >= 0], return_index=True)[1]
            values = np.argsort(np.argsort(first_rows)).astype(np.float64)
        self._known = dict(zip(map(_key, levels), values.tolist(), strict=True))
        self._levels = dict(zip(values.tolist(), levels, strict=True))
        self._offset = values.max(initial=0) + 1 - len(levels)

    def numbers(self, column: Column) -> Array:
        codes, levels = column.levels()
        known = self._known
        values = [known.setdefault(_key(level), self._offset + len(known)) for level in levels]
        return np.array([*values, np.nan])[codes]

    def level_of(self, value: float) -> object:
        return self._levels.get(value, "an unseen level")


def _key(level: object) -> object:
    """Libraries give one moment as a date, a timestamp or a datetime64, which are all unequal."""
    return ("time", _to_float(level)) if isinstance(level, _TIMES) else level


def _to_float(level: object) -> float:
    return float(to_floats(np.array([level]))[0])


def _parts(cells: Sequence[Matrix]) -> list[slice]:
    ends = np.cumsum([part.shape[0] for part in cells]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _matching_positions(real: Schema, other: Schema) -> Array:
    """Pair columns by name where both tables have names, and otherwise by position."""
    names, others = real.names, other.names
    positions = np.arange(len(names))
    has_names = all(isinstance(name, str) for name in chain(names, others))
    # A frame's names can be numbers, as after a pivot by year. A matrix has a range for names.
    are_frames = not isinstance(names, range) and not isinstance(others, range)
    has_names = has_names or (are_frames and set(names) == set(others))
    if has_names and list(names) != list(others):
        unpaired = sorted(set(names) ^ set(others), key=str) or [
            name for name in dict.fromkeys(names) if names.count(name) + others.count(name) > 2
        ]
        if unpaired:
            raise ValueError(
                f"{real.argument} and {other.argument} do not pair up in the columns {unpaired}. "
                "Give both tables the same columns, each name once."
            )
        positions = np.array([others.index(name) for name in names])
    if len(names) != len(others):
        surplus = max(names, others, key=len)[min(len(names), len(others)) :]
        raise ValueError(
            f"{real.argument} has {len(names)} columns, but {other.argument} has {len(others)}. "
            f"Paired by position, {list(surplus[:20])} are left over. Give both the same columns."
        )
    return positions
