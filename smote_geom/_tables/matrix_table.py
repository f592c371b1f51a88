"""Tables of one numeric or boolean dtype, dense or sparse, handled many columns at a time."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from .._utils import (
    Array,
    Container,
    Matrix,
    Workers,
    blocks,
    cached_property,
    dense,
    entry_rows,
    is_moderate,
    row_size,
    take_rows,
)
from .column_types import CONTINUOUS
from .columns import Column, NumpyColumn
from .parent_mix import ParentMix
from .row_rules import COPIED, RowRules
from .table import RowsToBuild, Schema, Table, check_values

# A block's parents and a temporary fit the second-level cache together.
_PARENT_CELLS = 2**16
_COPY_CELLS = 2**19


class MatrixTable(Table):
    def __init__(self, matrix: Matrix, schema: Schema) -> None:
        self.matrix = matrix
        self.schema = schema

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def take(self, rows: Array) -> Self:
        return type(self)(take_rows(self.matrix, rows), self.schema)

    def column(self, position: int) -> Column:
        cells = dense(self.matrix[:, position : position + 1])[:, 0]
        return NumpyColumn(cells, self.schema.kinds[position])

    def numbers(self, positions: Array | None = None) -> Matrix:
        positions = self.schema.numeric if positions is None else positions
        return self.matrix if len(positions) == self.matrix.shape[1] else self.matrix[:, positions]

    def __getstate__(self) -> dict[str, object]:
        """Leave out the working copies."""
        return {"matrix": self.matrix, "schema": self.schema}

    def to_native(self) -> Container:
        return self.schema.restore(self.matrix)

    def bytes_per_row(self) -> float:
        return self.matrix.shape[1] * self.matrix.dtype.itemsize

    def _fresh_identifiers(self, position: int, mix: ParentMix) -> Array:
        assert mix.serial is not None
        column = NumpyColumn(self.column(position).storage, "number")
        return column.fresh_identifiers(mix.serial, len(mix)).storage


class DenseTable(MatrixTable):
    def check_and_find_missing(self, workers: Workers) -> bool:
        if self.matrix.dtype.kind != "f" or not len(self.schema.numeric):
            return False
        numbers = self.numbers()
        by_column = numbers.strides[0] < numbers.strides[1]
        lines = numbers.T if by_column else numbers

        def check_part(part: slice) -> bool:
            def column_of(flat: int) -> str:
                line, offset = divmod(flat, lines.shape[1])
                index = part.start + line if by_column else offset
                return self.schema.describe(self.schema.numeric[index])

            return not is_moderate(lines[part]) and check_values(lines[part], column_of)

        parts = blocks(len(lines), _COPY_CELLS // lines.shape[1])
        return any(workers.map(check_part, parts, 0.4 * numbers.size))

    def build(
        self, requests: Sequence[RowsToBuild[Self]], keep_originals: bool, workers: Workers
    ) -> Container:
        n_columns = self.matrix.shape[1]
        start = len(self) if keep_originals else 0
        shape = (start + sum(request.size for request in requests), n_columns)
        by_column = keep_originals and self.matrix.strides[0] < self.matrix.strides[1]
        output = np.empty(shape, self.matrix.dtype, order="F" if by_column else "C")

        step = min(_COPY_CELLS // n_columns, 2**15)
        tasks: list[tuple[RowsToBuild[Self] | None, slice, Array]]
        tasks = [(None, part, output[part]) for part in blocks(start, step)]
        for request in requests:
            rows = output[start : start + request.size]
            # A cloud's draws take several times the memory of a segment's.
            new_step = step if request.rules.low is None else min(step, 2**12)
            tasks += [(request, part, rows[part]) for part in blocks(request.size, new_step)]
            start += request.size

        def fill(task: tuple[RowsToBuild[Self] | None, slice, Array]) -> None:
            request, part, target = task
            if request is None:
                target[...] = self.matrix[part]
            else:
                request.parents.fill(target, request.rules, request.mix(part))

        # Clouds and column types take about four times as long for each cell.
        n_slow = sum(
            one.size
            for one in requests
            if one.rules.low is not None or one.rules.used_treatments != [CONTINUOUS]
        )
        workers.map(fill, tasks, (1.2 * n_columns + 10) * (len(output) + 3 * n_slow))
        return self.schema.restore(output)

    def fill(self, target: Array, rules: RowRules, mix: ParentMix) -> None:
        """Write the children of this table's rows into ``target``."""
        for treatment, columns in rules.columns_by_treatment.items():
            if mix.sources is None or treatment == COPIED:
                self._fill_columns(target, rules, mix, treatment, columns)
        if mix.sources is not None:
            target[:, rules.interpolated] = self.matrix[mix.sources, rules.interpolated]
        if rules.checks:
            cells = target[:, rules.checked]
            given = self.matrix[rules.donors(mix, rules.checked), rules.checked]
            broken = rules.repairs(cells.astype(np.float64), given.astype(np.float64))
            target[:, rules.checked] = np.where(broken, given, cells)
        for position in () if mix.serial is None else rules.types.identifiers:
            target[:, position] = self._fresh_identifiers(position, mix)

    def _fill_columns(
        self, target: Array, rules: RowRules, mix: ParentMix, treatment: int, columns: Array
    ) -> None:
        parents, moderate = self._packed(columns)
        chosen = slice(None) if len(columns) == target.shape[1] else columns
        n_parents = len(mix.parents)
        step = max(1, _PARENT_CELLS // n_parents // len(columns))
        scratch = np.empty(n_parents * min(step, len(mix)) * len(columns), parents.dtype)
        for part in blocks(len(mix), step):
            positions = mix.parents[:, part]
            cells = scratch[: positions.size * len(columns)].reshape(*positions.shape, -1)
            # In the default mode, take would fill a temporary first.
            parents.take(positions, axis=0, out=cells, mode="clip")
            target[part, chosen] = rules.matrix_cells(
                treatment, cells, mix, (part, None), columns, moderate
            )

    def _packed(self, columns: Array) -> tuple[Array, bool]:
        """These columns side by side in memory, and whether they are all moderate floats."""
        key = columns.tobytes()
        if key not in self._packed_columns:
            # An array that came over a network may be unaligned, which take would copy each time.
            cells = np.require(self.numbers(columns), requirements=["C", "ALIGNED"])
            self._packed_columns[key] = cells, cells.dtype.kind == "f" and is_moderate(cells)
        return self._packed_columns[key]

    @cached_property
    def _packed_columns(self) -> dict[bytes, tuple[Array, bool]]:
        return {}


class SparseTable(MatrixTable):
    """Holds a canonical CSR array."""

    def bytes_per_row(self) -> float:
        return row_size(self.matrix) * (self.matrix.dtype.itemsize + 4)

    def check_and_find_missing(self, workers: Workers) -> bool:
        if self.matrix.dtype.kind != "f":
            return False
        numbers = self.numbers()
        return not is_moderate(numbers.data) and check_values(
            numbers.data,
            lambda flat: self.schema.describe(self.schema.numeric[numbers.indices[flat]]),
        )

    def build(
        self, requests: Sequence[RowsToBuild[Self]], keep_originals: bool, workers: Workers
    ) -> Container:
        tasks = [
            (request, part)
            for request in requests
            # Each parent has a cell for every entry of every parent.
            for part in blocks(
                request.size, 2**19 // request.n_parents**2 // row_size(request.parents.matrix)
            )
        ]
        cost = sum(50 * request.size * row_size(request.parents.matrix) for request in requests)
        pieces = workers.map(
            lambda task: task[0].parents.children(task[0].rules, task[0].mix(task[1])), tasks, cost
        )
        first = self.matrix if keep_originals else self.matrix[:0]
        return self.schema.restore(sparse.vstack([first, *pieces], format="csr"))

    def children(self, rules: RowRules, mix: ParentMix) -> Matrix:
        pattern, cells = self._parent_cells(mix.parents)
        rows, columns = entry_rows(pattern), pattern.indices
        values = np.empty_like(cells[0])
        for treatment in rules.used_treatments:
            at = (
                slice(None)
                if len(rules.used_treatments) == 1
                else rules.treatments[columns] == treatment
            )
            values[at] = rules.matrix_cells(treatment, cells[:, at], mix, rows[at], columns[at])
        children = sparse.csr_array((values, columns, pattern.indptr), pattern.shape)
        if rules.checks:
            at = np.flatnonzero(np.isin(columns, rules.checked))
            place = rows[at], np.searchsorted(rules.checked, columns[at])
            given = rules.matrix_cells(COPIED, cells[:, at], mix, rows[at], columns[at])
            blocks_of_cells = np.zeros((2, len(mix), len(rules.checked)))
            blocks_of_cells[:, *place] = values[at], given
            children.data[at] = np.where(rules.repairs(*blocks_of_cells)[place], given, values[at])
        for position in () if mix.serial is None else rules.types.identifiers:
            children.data[children.indices == position] = 0
            entries = np.arange(len(mix)), np.full(len(mix), position)
            children += sparse.csr_array(
                (self._fresh_identifiers(position, mix), entries), children.shape
            )
        children.eliminate_zeros()
        return children

    def _parent_cells(self, parents: Array) -> tuple[Matrix, Array]:
        """The entries that any parent has, and all parents' cells there, (n_parents, n_entries).

        Adding two parents' tags lines up their entries: the low half of each sum points to the
        first one's value, the high half to the second one's, and 0 to a zero.
        """
        values, tags = self._tagged
        if len(parents) == 2:
            second = tags[parents[1]]
            second.data <<= 32
            pattern = tags[parents[0]] + second
            return pattern, values[np.array([pattern.data & 0xFFFFFFFF, pattern.data >> 32])]
        picked = [tags[rows] for rows in parents]
        pattern = sum(picked[1:], picked[0])
        pattern.data[:] = 1 << 32
        return pattern, values[np.array([(pattern + one).data & 0xFFFFFFFF for one in picked])]

    @cached_property
    def _tagged(self) -> tuple[Array, Matrix]:
        matrix = self.matrix
        numbering = np.arange(1, matrix.nnz + 1, dtype=np.int64)
        tags = sparse.csr_array((numbering, matrix.indices, matrix.indptr), matrix.shape)
        return np.insert(matrix.data, 0, 0), tags
