"""Neighbourhoods of a partitioned table: search each pair of blocks, then merge the lists."""

from collections.abc import Callable
from math import ceil
from operator import getitem
from typing import TypeAlias

import dask
import numpy as np
from dask.delayed import Delayed
from dask.system import CPU_COUNT

from .._neighbors import nearest_first, nearest_rows, pair_distances
from .._space import SearchSpace, without_self
from .._utils import Array, blocks, query_keys, ring_keys
from ._blocks import Blocks, join, task
from ._table import SERIAL, DaskTable, Reader
from ._types import Block

# squared distances and positions, nearest first
Found: TypeAlias = tuple[Array, Array]
Keys: TypeAlias = Callable[[Array], Array]

_LISTS_PER_MERGE = 8
_SMALLEST_PIECE = 4096
# Up to here a tree does the search, and each further block of points costs a whole search.
_TREE_COLUMNS = 7


class DaskNeighborhoods:
    def __init__(self, table: DaskTable, space: SearchSpace) -> None:
        self._table, self._space = table, space
        self._class_rows: dict[int, Blocks] = {}

    def within_classes(self, members: list[Array], widths: list[int]) -> list[Array]:
        # One pass over the partitions collects every class, and later searches reuse it.
        lazy = self._table.class_blocks(members, self._piece_rows)
        (persisted,) = dask.persist([pieces.parts for pieces in lazy])
        searches = []
        for rows, width, pieces, parts in zip(members, widths, lazy, persisted, strict=True):
            queries = self._class_rows[int(rows[0])] = Blocks(parts, pieces.starts)
            is_narrow = len(self._table.whole.schema.kinds) <= _TREE_COLUMNS
            points = _regrouped(
                queries, self._table.block_rows if is_narrow else int(pieces.starts[1])
            )
            searches.append(self._search(queries, ring_keys, points, width + 1))
        # In a self-search, each row comes first in its own list.
        return [np.concatenate(found)[:, 1:] for found in dask.compute(*searches)]

    def among_all_rows(self, members: list[Array], width: int) -> list[Array]:
        if not members:
            return []
        # The classes ask together, so that many small ones do not each search every block.
        classes = [self._class_rows[int(rows[0])] for rows in members]
        asking = Blocks.sized_like(
            [part for one in classes for part in one.parts],
            [span for one in classes for span in one.spans],
        )
        spans = blocks(len(asking), self._piece_rows(len(asking)))
        queries = Blocks.sized_like(list(map(asking.gather, spans)), spans)
        points = _regrouped(self._table.blocks, self._table.block_rows)
        found = np.concatenate(dask.compute(*self._search(queries, query_keys, points, width + 1)))
        lists = without_self(found, np.concatenate(members))
        return np.split(lists, np.cumsum(list(map(len, members[:-1])), dtype=np.intp))

    def _piece_rows(self, n_rows: int) -> int:
        """Equal pieces that fit a block, and enough of them to occupy the cores."""
        n_pieces = max(
            ceil(n_rows / self._table.block_rows), min(CPU_COUNT, n_rows // _SMALLEST_PIECE)
        )
        return ceil(n_rows / n_pieces)

    def _search(
        self, queries: Blocks, keys: Keys, points: dict[int, list[Delayed]], k: int
    ) -> list[Delayed]:
        results = []
        for piece, asked in zip(queries.parts, queries.spans, strict=True):
            lists = [
                task(_search_pair, self._table.read, self._space, keys, asked, start, k)(
                    piece, *parts
                )
                for start, parts in points.items()
            ]
            while len(lists) > 1:
                groups = blocks(len(lists), _LISTS_PER_MERGE)
                lists = [task(_merge, keys, asked, k)(*lists[group]) for group in groups]
            results.append(task(getitem)(lists[0], 1))
        return results


def _regrouped(rows: Blocks, block_rows: int) -> dict[int, list[Delayed]]:
    """Map each block's first position to its pieces.

    Every search joins them itself: a shared join would draw all its searches to one worker.
    """
    return {span.start: rows.pieces(span) for span in blocks(len(rows), block_rows)}


def _search_pair(
    read: Reader,
    space: SearchSpace,
    keys: Keys,
    asked: slice,
    start: int,
    k: int,
    piece: Block,
    *parts: Block,
) -> Found:
    block = join(*parts)
    if piece is block:
        queries = points = space.embed(read(block))
    elif len((table := read(piece)).schema.categorical):
        # Category levels are numbered within one call.
        both = space.embed(read(join(piece, block)))
        queries, points = both[: len(piece)], both[len(piece) :]
    else:
        queries, points = space.embed(table), space.embed(read(block))
    row_keys, own_keys = (
        ring_keys(start + np.arange(len(block))),
        keys(np.arange(asked.start, asked.stop)),
    )
    found = nearest_rows(points, row_keys, queries, own_keys, min(k, len(block)), SERIAL)
    return pair_distances(queries, points, found), start + found


def _merge(keys: Keys, asked: slice, k: int, *lists: Found) -> Found:
    distances, positions = (np.hstack(arrays) for arrays in zip(*lists, strict=True))
    order = nearest_first(
        distances, ring_keys(positions), keys(np.arange(asked.start, asked.stop)), k
    )
    return np.take_along_axis(distances, order, 1), np.take_along_axis(positions, order, 1)
