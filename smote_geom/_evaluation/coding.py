"""Put tables from any containers into the real table's columns, numbering and units."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from .._io import Column, DenseTable, Schema, SparseTable, Table
from .._space import MemorySource, SearchSpace, fit_space
from .._structure import ColumnTypes, Variables
from .._utils import Array, Matrix, Workers, cached_property, dense

_LARGEST_EXACT_FLOAT = 2.0**53


class Coding:
    """Turns tables into cells: float matrices with NaN for a missing cell, that can be compared.

    Attributes
    ----------
    schema, types
        Those of the real table.
    real : matrix of shape (n_real, n_columns)
    compared : ndarray
        The positions of all columns but the identifiers.
    numeric : ndarray
        The positions of the numbers and times among those.
    """

    def __init__(self, real: Table, types: ColumnTypes) -> None:
        self.schema, self.types = real.schema, types
        self.compared = np.delete(np.arange(len(types.codes)), types.identifiers)
        self.numeric = np.intersect1d(self.compared, real.schema.numeric)
        self._real_table = real
        self._numberings: dict[int, _Numbering] = {}
        self.real = self.cells(real)

    def cells(self, table: Table) -> Matrix:
        """The result is sparse only if this table and the real one are."""
        schema, positions = self.schema, _matching_positions(self.schema, table.schema)
        table.check_and_find_missing(Workers())
        if schema.storage == table.schema.storage == "sparse":
            return table.numbers(positions).astype(np.float64)
        cells = np.empty((len(table), len(positions)), order="F")
        wanted = np.searchsorted(table.schema.numeric, positions[schema.numeric])
        cells[:, schema.numeric] = dense(table.numbers())[:, wanted]
        for index in schema.categorical.tolist():
            cells[:, index] = self._numbering(index).numbers(table.column(positions[index]))
        return cells

    def exact_cells(self, tables: Sequence[Table], cells: Sequence[Array]) -> Array:
        """Stack the tables' cells, renumbering integers that floats cannot tell apart."""
        stacked = np.vstack(cells)
        for index in np.flatnonzero((np.abs(stacked) >= _LARGEST_EXACT_FLOAT).any(axis=0)).tolist():
            numbering = self._numbering(index)
            columns = [t.column(_matching_positions(self.schema, t.schema)[index]) for t in tables]
            stacked[:, index] = np.concatenate([numbering.numbers(one) for one in columns])
        return stacked

    def points(self, *cells: Matrix) -> list[Matrix]:
        """Standardize by the real table. Points are comparable only within one call."""
        points = self._space.embed(self._joined(cells))
        return [points[part] for part in _parts(cells)]

    def variables(self, *cells: Matrix) -> list[Variables]:
        """Levels are numbered alike only within one call."""
        joined = Variables.of(self._joined(cells), self.types)
        return [replace(joined, cells=joined.cells[:, part]) for part in _parts(cells)]

    def name_of(self, positions: Array) -> object:
        """The name of a column, or of a one-hot group."""
        first, last = (self.schema.names[position] for position in positions[[0, -1]])
        return first if len(positions) == 1 else f"{first} to {last}"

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
        is_exact = np.abs(values) < _LARGEST_EXACT_FLOAT
        if not is_exact.all() or len(np.unique(values)) < len(values):
            # Libraries number levels in different orders, but agree on the order of appearance.
            first_rows = np.unique(codes[codes >= 0], return_index=True)[1]
            values = np.argsort(np.argsort(first_rows)).astype(np.float64)
        self._known = dict(zip(levels, values.tolist(), strict=True))
        self._offset = values.max(initial=0) + 1 - len(levels)

    def numbers(self, column: Column) -> Array:
        codes, levels = column.levels()
        known = self._known
        values = [known.setdefault(level, self._offset + len(known)) for level in levels]
        return np.array([*values, np.nan])[codes]


def _parts(cells: Sequence[Matrix]) -> list[slice]:
    ends = np.cumsum([part.shape[0] for part in cells]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _matching_positions(real: Schema, other: Schema) -> Array:
    """Pair columns by name where both tables have names, and otherwise by position."""
    names, others = real.names, other.names
    positions = np.arange(len(names))
    has_names = all(isinstance(name, str) for name in chain(names, others))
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
    for index in real.numeric[other.is_category[positions[real.numeric]]]:
        raise ValueError(
            f"Column {names[index]!r} is a {real.kinds[index]} in {real.argument} but a category "
            f"in {other.argument}. Convert it, or list it in categorical_features."
        )
    return positions
