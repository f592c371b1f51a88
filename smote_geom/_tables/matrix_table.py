"""Tables of one numeric or boolean dtype, dense or sparse, handled many columns at a time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._utils import (
    Array,
    Matrix,
    Workers,
    blocks,
    dense,
    entry_rows,
    is_moderate,
    row_size,
    take_rows,
)
from .columns import Column, NumpyColumn
from .interpolation import Blend, interpolate
from .table import Recipe, Schema, Table, check_values

# A block, its two parents and a temporary fit the second-level cache together.
_BLOCK_CELLS = 2**15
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

    def numbers(self) -> Matrix:
        if len(self.schema.categorical):
            return self.matrix[:, self.schema.numeric]
        return self.matrix

    def indicators(self) -> Matrix:
        # Booleans already are indicators, and may have very many columns.
        return self.matrix.astype(float) if self.matrix.dtype == bool else super().indicators()

    def bytes_per_row(self) -> float:
        return self.matrix.shape[1] * self.matrix.dtype.itemsize


class DenseTable(MatrixTable):
    def check(self, workers: Workers) -> bool:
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

    def build(self, recipes: Sequence[Recipe], keep_originals: bool, workers: Workers) -> Any:
        n_columns = self.matrix.shape[1]
        start = len(self) if keep_originals else 0
        shape = (start + sum(recipe.size for recipe in recipes), n_columns)
        by_column = keep_originals and self.matrix.strides[0] < self.matrix.strides[1]
        output = np.empty(shape, self.matrix.dtype, order="F" if by_column else "C")

        step = min(_COPY_CELLS // n_columns, 2**15)
        tasks: list[tuple[Recipe | None, slice, Array]]
        tasks = [(None, part, output[part]) for part in blocks(start, step)]
        for recipe in recipes:
            rows = output[start : start + recipe.size]
            tasks += [(recipe, part, rows[part]) for part in blocks(recipe.size, step)]
            start += recipe.size

        def fill(task: tuple[Recipe | None, slice, Array]) -> None:
            recipe, part, target = task
            if recipe is None:
                target[...] = self.matrix[part]
            else:
                recipe.parents.fill(target, recipe.blend(part))

        workers.map(fill, tasks, 1.2 * output.size + 10 * len(output))
        return self.schema.restore(output)

    def fill(self, target: Array, blend: Blend) -> None:
        """Write the children of this table's rows into ``target``."""
        parents, categorical = self._contiguous, self.schema.categorical
        step = max(1, _BLOCK_CELLS // parents.shape[1])
        scratch = np.empty((2, min(step, len(target)), parents.shape[1]), parents.dtype)
        for part in blocks(len(target), step):
            near, far = scratch[:, : part.stop - part.start]
            # In the default mode, take would fill a temporary first.
            parents.take(blend.near[part], axis=0, out=near, mode="clip")
            if not len(self.schema.numeric):
                rows = near
            elif blend.sources is not None:
                rows = near
                rows[:, self.schema.numeric] = parents[blend.sources[part], self.schema.numeric]
            else:
                parents.take(blend.far[part], axis=0, out=far, mode="clip")
                rows = interpolate(near, far, blend.pull[part, None], self._is_moderate)
                if len(categorical):
                    rows[:, categorical] = near[:, categorical]
            target[part] = rows

    @cached_property
    def _contiguous(self) -> Array:
        return np.ascontiguousarray(self.matrix)

    @cached_property
    def _is_moderate(self) -> bool:
        return self.matrix.dtype.kind == "f" and is_moderate(self.matrix)


class SparseTable(MatrixTable):
    """Holds a canonical CSR array."""

    def bytes_per_row(self) -> float:
        return row_size(self.matrix) * (self.matrix.dtype.itemsize + 4)

    def check(self, workers: Workers) -> bool:
        if self.matrix.dtype.kind != "f":
            return False
        numbers = self.numbers()
        return not is_moderate(numbers.data) and check_values(
            numbers.data,
            lambda flat: self.schema.describe(self.schema.numeric[numbers.indices[flat]]),
        )

    def build(self, recipes: Sequence[Recipe], keep_originals: bool, workers: Workers) -> Any:
        tasks = [
            (recipe, part)
            for recipe in recipes
            for part in blocks(recipe.size, 2**17 // row_size(recipe.parents.matrix))
        ]
        cost = sum(50 * recipe.size * row_size(recipe.parents.matrix) for recipe in recipes)
        pieces = workers.map(
            lambda task: task[0].parents.children(task[0].blend(task[1])), tasks, cost
        )
        first = self.matrix if keep_originals else self.matrix[:0]
        return self.schema.restore(sparse.vstack([first, *pieces], format="csr"))

    def children(self, blend: Blend) -> Matrix:
        values, tags = self._tagged
        # Adding the parents' tags lines up their entries: the low half of each sum points to
        # the near parent's value, the high half to the far one's, and 0 to a zero.
        far = tags[blend.far]
        far.data <<= 32
        union = tags[blend.near] + far
        cells = near = values[union.data & 0xFFFFFFFF]
        if len(self.schema.numeric):
            cells = interpolate(near, values[union.data >> 32], blend.pull[entry_rows(union)])
            if len(self.schema.categorical):
                cells = np.where(np.isin(union.indices, self.schema.categorical), near, cells)
        rows = sparse.csr_array((cells, union.indices, union.indptr), union.shape)
        rows.eliminate_zeros()
        return rows

    @cached_property
    def _tagged(self) -> tuple[Array, Matrix]:
        matrix = self.matrix
        numbering = np.arange(1, matrix.nnz + 1, dtype=np.int64)
        tags = sparse.csr_array((numbering, matrix.indices, matrix.indptr), matrix.shape)
        return np.insert(matrix.data, 0, 0), tags
