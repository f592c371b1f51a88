"""New rows of a dense or sparse matrix, many columns at a time."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._io import Column, DenseTable, NumpyColumn, SparseTable
from .._structure import CONTINUOUS
from .._utils import Array, Container, Matrix, Workers, blocks, entry_rows, row_size
from .drafts import Draft, RowsToBuild
from .row_rules import COPIED

# A block's parents and a temporary fit the second-level cache together.
_PARENT_CELLS = 2**16
_BLOCK_CELLS = 2**19


def build_dense(
    first: DenseTable, requests: Sequence[RowsToBuild[DenseTable]], workers: Workers
) -> Container:
    matrix = first.matrix
    start, n_columns = matrix.shape
    shape = (start + sum(request.size for request in requests), n_columns)
    by_column = start and matrix.strides[0] < matrix.strides[1]
    output = np.empty(shape, matrix.dtype, order="F" if by_column else "C")

    step = min(_BLOCK_CELLS // n_columns, 2**15)
    tasks: list[tuple[RowsToBuild[DenseTable] | None, slice, Array]]
    tasks = [(None, part, output[part]) for part in blocks(start, step)]
    for request in requests:
        rows = output[start : start + request.size]
        # A cloud's draws take several times the memory of a segment's.
        new_step = step if request.rules.low is None else min(step, 2**12)
        tasks += [(request, part, rows[part]) for part in blocks(request.size, new_step)]
        start += request.size

    def fill(task: tuple[RowsToBuild[DenseTable] | None, slice, Array]) -> None:
        request, part, target = task
        if request is None:
            target[...] = matrix[part]
        else:
            _DenseDraft(request, part, target).complete()

    # Clouds and column types take about four times as long for each cell.
    n_slow = sum(
        one.size
        for one in requests
        if one.rules.low is not None or one.rules.used_treatments != [CONTINUOUS]
    )
    workers.map(fill, tasks, (1.2 * n_columns + 10) * (len(output) + 3 * n_slow))
    return first.schema.restore(output)


class _DenseDraft(Draft[DenseTable]):
    """Writes straight into its part of the output."""

    def __init__(self, request: RowsToBuild[DenseTable], part: slice, target: Array) -> None:
        super().__init__(request, part)
        self._target = target

    def _copy_and_interpolate(self) -> None:
        for treatment, columns in self.rules.columns_by_treatment.items():
            if self.mix.sources is None or treatment == COPIED:
                self._fill(treatment, columns)

    def _fill(self, treatment: int, columns: Array) -> None:
        mix, target = self.mix, self._target
        parents, unchecked = self.parents.packed(columns)
        chosen = slice(None) if len(columns) == target.shape[1] else columns
        n_parents = len(mix.parents)
        step = max(1, _PARENT_CELLS // n_parents // len(columns))
        scratch = np.empty(n_parents * min(step, len(mix)) * len(columns), parents.dtype)
        for part in blocks(len(mix), step):
            positions = mix.parents[:, part]
            cells = scratch[: positions.size * len(columns)].reshape(*positions.shape, -1)
            # In the default mode, take would fill a temporary first.
            parents.take(positions, axis=0, out=cells, mode="clip")
            target[part, chosen] = self.rules.matrix_cells(
                treatment, self.parents, cells, mix, (part, None), columns, unchecked
            )

    def __getitem__(self, position: int) -> Column:
        return NumpyColumn(self._target[:, position], self.parents.schema.kinds[position])

    def __setitem__(self, position: int, column: Column) -> None:
        self._target[:, position] = column.storage


def build_sparse(
    first: SparseTable, requests: Sequence[RowsToBuild[SparseTable]], workers: Workers
) -> Container:
    def build_block(task: tuple[RowsToBuild[SparseTable], slice]) -> Matrix:
        draft = _SparseDraft(*task)
        draft.complete()
        return draft.to_matrix()

    tasks, cost = [], 0
    for request in requests:
        n_parents, n_entries = (
            len(request.mix(slice(0, 0)).parents),
            row_size(request.parents.matrix),
        )
        # Each parent has a cell for every entry of every parent.
        step = _BLOCK_CELLS // n_parents**2 // n_entries
        tasks += [(request, part) for part in blocks(request.size, step)]
        cost += 50 * request.size * n_entries
    pieces = workers.map(build_block, tasks, cost)
    return first.schema.restore(sparse.vstack([first.matrix, *pieces], format="csr"))


class _SparseDraft(Draft[SparseTable]):
    """Columns that are set one at a time are kept dense, and merged in at the end."""

    def _copy_and_interpolate(self) -> None:
        rules, mix = self.rules, self.mix
        pattern, cells = self.parents.aligned_entries(mix.parents)
        rows, columns = entry_rows(pattern), pattern.indices
        values = np.empty_like(cells[0])
        is_uniform = len(rules.used_treatments) == 1
        for treatment in rules.used_treatments:
            at = slice(None) if is_uniform else rules.treatments[columns] == treatment
            values[at] = rules.matrix_cells(
                treatment, self.parents, cells[:, at], mix, rows[at], columns[at]
            )
        matrix = sparse.csr_array((values, columns, pattern.indptr), pattern.shape)
        self._table = SparseTable(matrix, self.parents.schema)
        self._changed: dict[int, Column] = {}

    def __getitem__(self, position: int) -> Column:
        return self._changed.get(position) or self._table.column(position)

    def __setitem__(self, position: int, column: Column) -> None:
        self._changed[position] = column

    def to_matrix(self) -> Matrix:
        matrix = self._table.matrix
        if self._changed:
            positions = np.array(list(self._changed))
            cells = np.column_stack([column.storage for column in self._changed.values()])
            rows, places = np.nonzero(cells)
            matrix.data[np.isin(matrix.indices, positions)] = 0
            entries = cells[rows, places], (rows, positions[places])
            matrix = matrix + sparse.csr_array(entries, matrix.shape)
        matrix.eliminate_zeros()
        return matrix
