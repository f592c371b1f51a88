"""Lazy labels from what the first pass read. y is never read again, so it cannot change."""

import zlib

import numpy as np
from dask.delayed import Delayed

from .._utils import Array
from ._blocks import shared, take, task
from ._dtypes import object_contents, writable
from ._types import Block


class LazyLabels:
    """The graph holds one row of y for each class, and the compressed class of each row."""

    def __init__(self, y: Block, codes: Array, spans: list[slice]) -> None:
        example_rows = np.empty(int(codes.max()) + 1, np.intp)
        for span in spans:
            example_rows[codes[span]] = np.arange(span.start, span.stop)
        examples = take(example_rows, y)
        self.meta = writable(take(slice(0, 0), examples), object_contents(examples))
        self._examples = shared(examples)
        self.originals = [
            task(_unpack, zlib.compress(codes[span].tobytes(), 1), codes.dtype)(self._examples)
            for span in spans
        ]

    def repeated(self, class_index: int, span: slice) -> Delayed:
        return task(_repeat, class_index, span.stop - span.start)(self._examples)


def _unpack(packed: bytes, dtype: np.dtype[np.integer], examples: Block) -> Block:
    return take(np.frombuffer(zlib.decompress(packed), dtype), examples)


def _repeat(class_index: int, count: int, examples: Block) -> Block:
    return take(np.full(count, class_index), examples)
