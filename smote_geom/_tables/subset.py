"""The rows that types, links and scales are learned from, the same in memory and on Dask."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._utils import Array, spread_positions
from .table import Schema, Table

SUBSET_ROWS = 100_000


@dataclass(frozen=True)
class FixedSubset:
    """At most 100,000 of ``n_rows`` rows, fixed by position and fetched only if need be."""

    schema: Schema
    n_rows: int
    take: Callable[[Array], Table]
    # The whole table, if it is in memory
    whole: Table | None = None

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(table.schema, len(table), table.take, table)

    def __len__(self) -> int:
        return min(self.n_rows, SUBSET_ROWS)

    @cached_property
    def table(self) -> Table:
        if self.whole is not None and self.n_rows <= SUBSET_ROWS:
            return self.whole
        return self.take(spread_positions(self.n_rows, SUBSET_ROWS))

    def head(self, count: int) -> Table:
        """The subset's first rows, which settle many questions at no cost."""
        if self.whole is None:
            return self.table.take(np.arange(min(count, len(self))))
        return self.take(spread_positions(self.n_rows, SUBSET_ROWS, count))
