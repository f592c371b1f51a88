"""Dask collections as lazy blocks of rows, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed, delayed

from .._utils import Array
from ._dtypes import cast, other_dtypes
from ._types import Block, Collection


def task(function: Callable[..., object], *constants: object) -> Callable[..., Delayed]:
    """A lazy ``function(*constants, ...)``. Dask does not look inside the constants."""
    bound = partial(function, *constants)
    # A pure task is known by its name and inputs alone, so other constants would be ignored.
    return lambda *inputs: delayed(bound, name=function.__name__, pure=False)(*inputs)


def shared(value: object) -> Delayed:
    """A value that many tasks use, and that the graph holds once."""
    return delayed(value, traverse=False, pure=False)


def take(rows: Array | slice, block: Block) -> Block:
    return block[rows] if isinstance(block, np.ndarray) else block.iloc[rows]


def join(*blocks: Block) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    # Dask's concat, unlike pandas', unites the categories of different partitions.
    return np.concatenate(blocks) if isinstance(blocks[0], np.ndarray) else concat(list(blocks))


def partitions(collection: Collection, argument: str) -> list[Delayed]:
    """One lazy NumPy or pandas object for each partition of the rows."""
    if isinstance(collection, dd.DataFrame | dd.Series):
        return list(collection.to_delayed())
    chunk = da.utils.meta_from_array(collection) if isinstance(collection, da.Array) else collection
    if not isinstance(collection, da.Array) or not isinstance(chunk, np.ndarray):
        raise TypeError(
            f"{argument} must be a Dask data frame or a Dask array of NumPy chunks. Got "
            f"{type(chunk).__name__} data: for that, "
            "call the sampler's own fit_resample."
        )
    grid = collection.to_delayed().reshape(collection.numblocks[0], -1)
    return [line[0] if len(line) == 1 else task(np.hstack)(list(line)) for line in grid]


@dataclass(frozen=True)
class Blocks:
    """Lazy blocks of known lengths. Block i holds rows ``starts[i]`` to ``starts[i + 1]``."""

    parts: list[Delayed]
    starts: Array

    @classmethod
    def of(cls, parts: Sequence[Delayed], lengths: Sequence[int]) -> "Blocks":
        """Empty blocks are dropped."""
        kept = [part for part, length in zip(parts, lengths, strict=True) if length]
        return cls(kept, np.unique(np.cumsum([0, *lengths])))

    @classmethod
    def sized_like(cls, parts: Sequence[Delayed], spans: Sequence[slice]) -> "Blocks":
        return cls.of(parts, [span.stop - span.start for span in spans])

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def spans(self) -> list[slice]:
        return list(map(slice, self.starts[:-1].tolist(), self.starts[1:].tolist()))

    def pieces(self, rows: Array | slice) -> list[Delayed]:
        """The rows at increasing positions, as one lazy piece for each block that has any."""
        is_range = isinstance(rows, slice)
        first, last = (rows.start, rows.stop - 1) if isinstance(rows, slice) else rows[[0, -1]]
        low, high = np.searchsorted(self.starts, [first, last], side="right") - 1
        pieces = []
        for index in range(low, high + 1):
            start, stop = self.starts[index : index + 2].tolist()
            if is_range and first <= start and stop <= last + 1:
                pieces.append(self.parts[index])
            elif isinstance(rows, slice):
                local = slice(max(0, first - start), last + 1 - start)
                pieces.append(task(take, local)(self.parts[index]))
            elif len(inside := rows[slice(*np.searchsorted(rows, [start, stop]))]):
                pieces.append(task(take, inside - start)(self.parts[index]))
        return pieces

    def gather(self, rows: Array | slice) -> Delayed:
        pieces = self.pieces(rows)
        return pieces[0] if len(pieces) == 1 else task(join)(*pieces)

    def gather_each(self, selections: list[Array], block_rows: int) -> list[Delayed]:
        """Gather each selection. Small ones share their tasks, up to ``block_rows`` rows in all."""
        groups: list[list[Array]] = []
        room = 0
        for rows in selections:
            if len(rows) > room:
                groups.append([])
                room = block_rows
            groups[-1].append(rows)
            room -= len(rows)
        gathered = []
        for group in groups:
            if len(group) == 1:
                gathered.append(self.gather(group[0]))
            else:
                union = np.sort(np.concatenate(group))
                block = self.gather(union)
                gathered += [task(take, np.searchsorted(union, rows))(block) for rows in group]
        return gathered

    def collection(self, meta: Block) -> Collection:
        """A Dask array or frame like the empty ``meta``. Frames get a fresh range index."""
        pairs = list(zip(self.parts, self.spans, strict=True))
        if isinstance(meta, np.ndarray):
            arrays = [
                da.from_delayed(part, (span.stop - span.start, *meta.shape[1:]), meta.dtype)
                for part, span in pairs
            ]
            return da.concatenate(arrays) if arrays else da.from_array(meta)
        meta = meta.reset_index(drop=True)
        # Otherwise Dask would turn every object column, such as decimals, into text.
        with dask.config.set({"dataframe.convert-string": False}):
            if not pairs:
                return dd.from_pandas(meta, npartitions=1)
            return dd.from_delayed(
                [task(_finish_frame, meta, span)(part) for part, span in pairs],
                meta=meta,
                divisions=(*self.starts[:-1].tolist(), len(self) - 1),
                verify_meta=False,
            )


def _finish_frame(meta: Block, span: slice, frame: pd.DataFrame | pd.Series) -> Block:
    numbered = frame.set_axis(pd.RangeIndex(span.start, span.stop))
    return cast(other_dtypes(frame, meta), numbered)
