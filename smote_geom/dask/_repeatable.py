"""Make every pass over a partition see the rows of the first pass, in the same order."""

import hashlib
from dataclasses import dataclass
from typing import Self

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.delayed import Delayed

from .._utils import Array, ring_keys
from ._blocks import partitions, take
from ._types import Block, Collection

# Dask's disk and peer-to-peer shuffles give rows in their order of arrival. Task shuffles and
# broadcast joins give an order that follows the partitions, which Dask chooses anew for each
# selection of columns. Each kind has a task whose name holds one of these.
_SHUFFLE_TASKS = (
    "zpartd-",
    "shuffle-transfer-",
    "hash-join-transfer-",
    "taskshuffle-",
    "simpleshuffle-",
    "broadcastjoin-",
)
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def paired_partitions(X: Collection, y: Collection) -> tuple[list[Delayed], list[Delayed], bool]:
    """Partitions of X and y that line up in one ``compute``, and whether a shuffle feeds them."""
    frames = dd.DataFrame | dd.Series
    if isinstance(X, frames) and isinstance(y, frames) and are_co_aligned(X.expr, y.expr):
        # Optimized apart, X and y would each get a shuffle and a partitioning of their own.
        pairs = dd.map_partitions(
            _pair, X, y, meta=dd.utils.make_meta(X), enforce_metadata=False, align_dataframes=False
        ).to_delayed()
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs], bool(_shuffles(pairs[0]))
    X_parts, y_parts = partitions(X, "X"), partitions(y, "y")
    if (shuffles := _shuffles(X)) != _shuffles(y):
        raise ValueError(
            "X and y cannot be paired by position: one comes from a shuffle (such as merge, "
            "set_index or sort_values) that the other does not share, and a shuffle's order "
            "changes with the run or the selected columns. Pass columns of one Dask data frame, "
            "as in frame[columns] and frame[label], or write that frame out and read it back first."
        )
    return X_parts, y_parts, bool(shuffles)


def _pair(X: Block, y: Block) -> tuple[Block, Block]:
    return X, y


def _shuffles(lazy: Collection | Delayed) -> set[str]:
    names = {str(key[0] if isinstance(key, tuple) else key) for key in lazy.__dask_graph__()}
    return {name for name in names if any(part in name for part in _SHUFFLE_TASKS)}


@dataclass(frozen=True)
class Fingerprint:
    """What the first pass saw in one partition.

    After a shuffle, ``ranks`` gives each row's place among the sorted row hashes, and ``digest``
    covers the hashes in sorted order. Otherwise nothing is kept for each row.
    """

    digest: bytes
    ranks: Array | None

    @classmethod
    def of(cls, block: Block, is_shuffled: bool) -> Self:
        hashes, ranks = _row_hashes(block), None
        if is_shuffled:
            order = np.argsort(hashes)
            hashes, ranks = hashes[order], np.empty(len(order), np.min_scalar_type(len(order)))
            ranks[order] = np.arange(len(order))
        return cls(_digest(hashes), ranks)

    def restore(self, block: Block) -> Block:
        """Return the block as the first pass saw it. Equal rows may swap, which changes nothing."""
        hashes = _row_hashes(block)
        order = slice(None) if self.ranks is None else np.argsort(hashes)
        if _digest(hashes[order]) != self.digest:
            raise RuntimeError(
                "A partition of X gave other rows than when it was first read, so they would get "
                "the wrong labels. X is read several times: its files may have changed, or a step "
                "may be random or depend on the order of a shuffle. Write X and y out and read "
                "them back, or persist their frame, then resample again."
            )
        return block if isinstance(order, slice) else take(order[self.ranks], block)


def _digest(hashes: Array) -> bytes:
    return hashlib.sha256(hashes.data).digest()


def _row_hashes(block: Block) -> Array:
    """One 64-bit number for each row, from its cells alone."""
    if isinstance(block, np.ndarray) and _is_plain(block.dtype):
        # Words of at most 32 bits leave room in the 64-bit sum, so that changes do not cancel.
        words = np.ascontiguousarray(block).view(f"u{min(4, block.itemsize)}")
        return np.einsum("ij,j->i", words, ring_keys(np.arange(words.shape[1])))
    hashes = np.zeros(len(block), np.uint64)
    for _, column in pd.DataFrame(block).items():
        if _is_plain(column.dtype):
            # Reading the bits in place is several times faster than pandas' hash.
            hashes ^= np.asarray(column).view(f"u{column.dtype.itemsize}")
        else:
            hashes ^= pd.util.hash_pandas_object(column, index=False).to_numpy()
        hashes ^= hashes >> 32
        hashes *= _ODD_MULTIPLIER
        hashes ^= hashes >> 29
    return hashes


def _is_plain(dtype: object) -> bool:
    """Whether a cell's bits are its value, with no pointer or padding."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiubmM" and dtype.itemsize <= 8
