"""Give all partitions the same dtypes, and the output dtypes that Dask can write."""

from collections import Counter
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from ._types import Block

# By column position. An array has one entry.
Dtypes: TypeAlias = dict[int, DTypeLike]

# Dask finds no Parquet type for an object column, so these contents get a dtype of their own.
_WRITABLE = {"string": "string[pyarrow]", "boolean": "boolean"}


def other_dtypes(block: Block, wanted: Block) -> Dtypes:
    """The dtypes of ``wanted``, where the block's differ."""
    if isinstance(wanted, np.ndarray):
        return {0: wanted.dtype} if block.dtype != wanted.dtype else {}
    pairs = zip(pd.DataFrame(block).dtypes, pd.DataFrame(wanted).dtypes, strict=True)
    # Categories may differ between partitions, since joining unites them.
    return {
        position: dtype
        for position, (own, dtype) in enumerate(pairs)
        if own != dtype and not isinstance(dtype, pd.CategoricalDtype)
    }


def cast(dtypes: Dtypes, block: Block) -> Block:
    if not dtypes:
        return block
    if not isinstance(block, pd.DataFrame):
        return block.astype(dtypes[0])
    # Positions stand in for the names, which may repeat.
    numbered = block.set_axis(range(block.shape[1]), axis=1)
    return numbered.astype(dtypes).set_axis(block.columns, axis=1)


def object_contents(block: Block) -> set[tuple[int, str]]:
    """The position of each object column that has a value, with pandas' name for its values."""
    if isinstance(block, np.ndarray):
        return set()
    return {
        (position, pd.api.types.infer_dtype(column, skipna=True))
        for position, (_, column) in enumerate(pd.DataFrame(block).items())
        if column.dtype == object and column.notna().any()
    }


def writable(meta: Block, contents: set[tuple[int, str]]) -> Block:
    """Replace the object dtype of the columns that hold only text, or only booleans."""
    n_contents = Counter(position for position, _ in contents)
    dtypes: Dtypes = {
        position: _WRITABLE[name]
        for position, name in contents
        if name in _WRITABLE and n_contents[position] == 1
    }
    return cast(dtypes, meta)
