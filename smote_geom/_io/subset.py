"""The rows that types, links and scales are learned from, the same in memory and on Dask."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from .._utils import Array, blocks, cached_property, spread_positions, spread_positions_at
from .table import Schema, Table

SUBSET_ROWS = 100_000


def find_fractions(table: Table, positions: Array) -> Array:
    found = np.zeros(len(positions), bool)
    for part in blocks(len(positions), 8 if table.schema.storage != "sparse" else len(positions)):
        numbers = table.numbers(positions[part])
        if isinstance(numbers, np.ndarray):
            found[part] = (np.floor(numbers) < numbers).any(axis=0)
        else:
            found[numbers.indices[np.floor(numbers.data) < numbers.data]] = True
    return found


@dataclass(frozen=True)
class FixedSubset:
    """At most 100,000 of ``n_rows`` rows, fixed by position and fetched only if need be."""

    schema: Schema
    n_rows: int
    take: Callable[[Array], Table]
    # Tells for some number columns whether any row at all has a fraction.
    find_fractions: Callable[[Array], Array]
    # The whole table, if it is in memory
    whole: Table | None = None

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(table.schema, len(table), table.take, partial(find_fractions, table), table)

    def __len__(self) -> int:
        return min(self.n_rows, SUBSET_ROWS)

    @cached_property
    def table(self) -> Table:
        if self.whole is not None and self.n_rows <= SUBSET_ROWS:
            return self.whole
        return self.take(spread_positions(self.n_rows, SUBSET_ROWS))

    def spread(self, count: int) -> Table:
        """Some rows from all over the subset, since a file may be sorted."""
        if len(self) <= count:
            return self.table
        places = spread_positions(len(self), count)
        if self.whole is None or len(self) == self.n_rows:
            return self.table.take(places)
        return self.take(spread_positions_at(self.n_rows, SUBSET_ROWS, places))

    def head(self, count: int) -> Table:
        """The subset's first rows, which settle many questions at no cost."""
        if self.whole is None:
            return self.table.take(np.arange(min(count, len(self))))
        return self.take(spread_positions(self.n_rows, SUBSET_ROWS, count))
