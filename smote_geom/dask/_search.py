"""Neighbours in a partitioned table: search each pair of blocks, then merge the lists."""

from collections.abc import Callable
from operator import getitem
from typing import TypeAlias

import numpy as np
from dask.delayed import Delayed

from .._neighbors import nearest_first, nearest_rows, pair_distances
from .._space import Search, SearchSpace
from .._utils import Array, blocks, ring_keys
from ._blocks import Blocks, join, task
from ._table import SERIAL, Reader
from ._types import Block

# squared distances and positions, nearest first
Found: TypeAlias = tuple[Array, Array]
Keys: TypeAlias = Callable[[Array], Array]

_LISTS_PER_MERGE = 8


def lazy_search(
    read: Reader, search: Search, queries: Blocks, keys: Keys, points: Blocks, block_rows: int
) -> list[Delayed]:
    """For each piece of the queries, the positions of its nearest points, itself among them."""
    k = search.width + 1
    # Every search joins a block's pieces itself: a shared join would draw them all to one worker.
    pieces = {span.start: points.pieces(span) for span in blocks(len(points), block_rows)}
    results = []
    for piece, asked in zip(queries.parts, queries.spans, strict=True):
        lists = [
            task(_search_pair, read, search.space, keys, asked, start, k)(piece, *parts)
            for start, parts in pieces.items()
        ]
        while len(lists) > 1:
            groups = blocks(len(lists), _LISTS_PER_MERGE)
            lists = [task(_merge, keys, asked, k)(*lists[group]) for group in groups]
        results.append(task(getitem)(lists[0], 1))
    return results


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
    points = space.embed(read(block))
    queries = points if piece is block else space.embed(read(piece))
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
