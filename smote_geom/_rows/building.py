"""Build new rows in the container that their parents came in."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._io import Table
from .._utils import Container, Workers
from .column_rows import build_columns
from .drafts import RowsToBuild
from .matrix_rows import build_dense, build_sparse

_BUILDERS: dict[str, Callable[..., Container]] = {
    "columns": build_columns,
    "dense": build_dense,
    "sparse": build_sparse,
}


def build_rows(
    requests: Sequence[RowsToBuild[Any]], workers: Workers, originals: Table | None = None
) -> Container:
    """Return the original rows, if any are given, and then each request's new ones."""
    first = requests[0].parents.take(np.arange(0)) if originals is None else originals
    return _BUILDERS[first.schema.storage](first, requests, workers)
