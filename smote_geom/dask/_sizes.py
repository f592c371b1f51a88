"""How many bytes rows take, and so how many of them make a block."""

import sys

import dask
import numpy as np
import pandas as pd
from dask.utils import parse_bytes

from .._utils import Array
from ._types import Block

# The search turns every cell into a float, however narrow it is.
_SMALLEST_CELL = 8
_MOST_CHUNKS = 1_000_000


def rows_per_block(bytes_per_row: float) -> int:
    """Half of Dask's own chunk size, since a search task holds two blocks."""
    return max(1, int(parse_bytes(dask.config.get("array.chunk-size")) / 2 / bytes_per_row))


def row_bytes(block: Block) -> Array:
    """The size of each row, text included. If no cell can vary in size, one number for all."""
    if isinstance(block, np.ndarray) and block.dtype != object:
        return np.array(max(_SMALLEST_CELL, block.itemsize) * block.shape[1], np.float32)
    sizes = sum(_cell_bytes(column) for _, column in pd.DataFrame(block).items())
    return np.asarray(sizes, np.float32)


def _cell_bytes(column: pd.Series) -> Array | float:
    if column.dtype == object:
        return _SMALLEST_CELL + np.fromiter(map(sys.getsizeof, column.to_numpy()), float)
    if not pd.api.types.is_string_dtype(column.dtype):
        return _SMALLEST_CELL
    # Lengths count characters, so they only share out the bytes that the column really takes.
    shares = _SMALLEST_CELL + column.str.len().to_numpy(float, na_value=0)
    return shares * max(1, column.memory_usage(index=False, deep=True) / shares.sum())


def check_chunk_count(n_rows: int, chunk_rows: int) -> None:
    if n_rows > _MOST_CHUNKS * chunk_rows:
        raise MemoryError(
            f"{n_rows:,} rows in chunks of {chunk_rows:,} make more than {_MOST_CHUNKS:,} tasks, "
            "too many for one graph. Use larger chunks, or SmoteSimulator.iter_samples."
        )
