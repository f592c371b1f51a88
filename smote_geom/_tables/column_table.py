"""A table whose columns each have their own dtype and storage."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._utils import Array, Workers
from .columns import Column
from .table import Recipe, Schema, Table, check_values


class ColumnTable(Table):
    def __init__(self, columns: list[Column], schema: Schema) -> None:
        self._columns = columns
        self.schema = schema

    def __len__(self) -> int:
        return len(self._columns[0])

    def take(self, rows: Array) -> Self:
        return type(self)([column.take(rows) for column in self._columns], self.schema)

    def column(self, position: int) -> Column:
        return self._columns[position]

    def numbers(self) -> Array:
        numbers = np.empty((len(self), len(self.schema.numeric)), order="F")
        for index, position in enumerate(self.schema.numeric):
            numbers[:, index] = self._columns[position].floats()
        return numbers

    def check(self, workers: Workers) -> bool:
        def check_column(position: int) -> bool:
            name = self.schema.describe(position)
            return check_values(self._columns[position].floats(), lambda _: name)

        return any([check_column(position) for position in self.schema.numeric])  # noqa: C419

    def build(self, recipes: Sequence[Recipe], keep_originals: bool, workers: Workers) -> Any:
        blends = [recipe.blend(slice(0, recipe.size)) for recipe in recipes]

        def build_column(position: int) -> Any:
            pieces = [self._columns[position]] if keep_originals else []
            for recipe, blend in zip(recipes, blends, strict=True):
                parents = recipe.parents.column(position)
                if parents.kind == "category" or not recipe.size:
                    pieces.append(parents.take(blend.near))
                elif blend.sources is not None:
                    index = np.searchsorted(self.schema.numeric, position)
                    pieces.append(parents.take(blend.sources[:, index]))
                else:
                    pieces.append(parents.blended(blend))
            return pieces[0].extended(pieces[1:]).to_native()

        n_cells = len(self._columns) * sum(recipe.size for recipe in recipes)
        return self.schema.restore(
            workers.map(build_column, range(len(self._columns)), 3 * n_cells)
        )
