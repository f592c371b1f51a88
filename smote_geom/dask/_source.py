"""A partitioned table as a source for fitting."""

from collections import Counter
from math import ceil

import dask
import numpy as np
from dask.delayed import Delayed
from dask.system import CPU_COUNT

from .._io import FixedSubset, Table, read_spellings
from .._space import Search, without_self
from .._utils import Array, blocks, query_keys, ring_keys
from ._blocks import Blocks, task
from ._search import lazy_search
from ._sizes import check_chunk_count
from ._table import DaskTable, Reader
from ._types import Block

_SMALLEST_PIECE = 4096
# Up to here a tree does the search, and each further block of points costs a whole search.
_TREE_COLUMNS = 7


class DaskSource:
    def __init__(self, table: DaskTable) -> None:
        self.table = table
        self.subset = self._fixed_subset()
        declared = table.schema.declared
        if declared.infers_others or declared.by_position:
            schema = read_spellings(self.subset.table).schema
            if schema.spellings or schema.declared != declared:
                self.table = table.spelled_like(schema)
                self.subset = self._fixed_subset()
        self.has_missing = self.table.whole.has_missing
        # By the position of the class's first row
        self._class_rows: dict[int, Blocks] = {}

    def _fixed_subset(self) -> FixedSubset:
        table = self.table
        return FixedSubset(
            table.schema,
            len(table.blocks),
            lambda rows: self.take([rows])[0],
            table.whole.has_fractions.take,
        )

    def extremes(self) -> tuple[Array, Array]:
        return self.table.whole.low, self.table.whole.high

    def count_levels(self, positions: Array) -> list[Counter[object]]:
        if len(self.subset) == self.subset.n_rows:
            return [self.subset.table.column(position).count_levels() for position in positions]
        count = task(_count_levels, self.table.read, positions)
        by_partition = dask.compute(*map(count, self.table.blocks.parts))
        return [sum(counts, Counter()) for counts in zip(*by_partition, strict=True)]

    def take(self, selections: list[Array]) -> list[Table]:
        parts = self.table.blocks.gather_each(selections, self.table.block_rows)
        return list(map(self.table.read, dask.compute(*parts)))

    def check_room_for(self, n_new_rows: int) -> None:
        check_chunk_count(n_new_rows, self.table.block_rows)

    def search(self, searches: list[Search]) -> list[Array]:
        self._persist([rows for search in searches for rows in search.queries])
        lazy = [
            self._within_class(search) if search.is_within_class else self._among_others(search)
            for search in searches
        ]
        answers = []
        for search, pieces in zip(searches, dask.compute(*lazy), strict=True):
            own = np.concatenate(search.queries)
            own = own if search.among is None else np.searchsorted(search.among, own)
            answers.append(without_self(np.concatenate(pieces), own))
        return answers

    def _persist(self, classes: list[Array]) -> None:
        """One pass over the partitions collects these classes, and later searches reuse them."""
        new = [rows for rows in classes if int(rows[0]) not in self._class_rows]
        lazy = self.table.class_blocks(new, self._piece_rows)
        (persisted,) = dask.persist([pieces.parts for pieces in lazy])
        for rows, pieces, parts in zip(new, lazy, persisted, strict=True):
            self._class_rows[int(rows[0])] = Blocks(parts, pieces.starts)

    def _within_class(self, search: Search) -> list[Delayed]:
        rows = self._class_rows[int(search.queries[0][0])]
        is_narrow = len(self.table.schema.names) <= _TREE_COLUMNS
        block_rows = self.table.block_rows if is_narrow else int(rows.starts[1])
        return lazy_search(self.table.read, search, rows, ring_keys, rows, block_rows)

    def _among_others(self, search: Search) -> list[Delayed]:
        # The classes ask together, so that many small ones do not each search every block.
        classes = [self._class_rows[int(rows[0])] for rows in search.queries]
        asking = Blocks.sized_like(
            [part for one in classes for part in one.parts],
            [span for one in classes for span in one.spans],
        )
        spans = blocks(len(asking), self._piece_rows(len(asking)))
        queries = Blocks.sized_like(list(map(asking.gather, spans)), spans)
        points, block_rows = self.table.blocks, self.table.block_rows
        if search.among is not None:
            (points,) = self.table.class_blocks([search.among], lambda _: block_rows)
        return lazy_search(self.table.read, search, queries, query_keys, points, block_rows)

    def _piece_rows(self, n_rows: int) -> int:
        """Equal pieces that fit a block, and enough of them to occupy the cores."""
        n_pieces = max(
            ceil(n_rows / self.table.block_rows), min(CPU_COUNT, n_rows // _SMALLEST_PIECE)
        )
        return ceil(n_rows / n_pieces)


def _count_levels(read: Reader, positions: Array, block: Block) -> list[Counter[object]]:
    table = read(block)
    return [table.column(position).count_levels() for position in positions]
