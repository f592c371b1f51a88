"""Segments whose rows have exactly the data's mean and covariance.

That takes two things: every row is an endpoint equally often, and E[u] = E[u^2] = 1/2.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._utils import Array, Matrix
from .segments import Segments

# Neighbours beyond k that an under-used row may be joined to, in two steps.
SPARE_NEIGHBORS = 8
_SPARE_STEPS = (2, SPARE_NEIGHBORS)
_ITERATIONS = 40
_UNDER_USED = 0.97
_GAP_WIDTH = float(np.sqrt(3))


@dataclass(frozen=True)
class Balance:
    """What it took to make every row an endpoint equally often.

    Attributes
    ----------
    extra_edges : int
        Edges beyond the k nearest neighbours, given to under-used rows.
    copy_share : float
        The probability of a zero-length segment, whose new row is a copy.
    """

    extra_edges: int
    copy_share: float


def balanced_segments(neighbors: Array, k: int) -> tuple[Segments, Balance]:
    """Balance the graph of the first k columns of ``neighbors``; the rest are spares."""
    n_rows, n_available = neighbors.shape
    degrees = np.full(n_rows, k)
    graph = _symmetric_graph(neighbors, degrees)
    n_plain_entries = graph.nnz
    scales, usage = _sinkhorn(graph)
    for spare in _SPARE_STEPS:
        under_used = usage < _UNDER_USED
        if not under_used.any() or degrees.max() == n_available:
            break
        degrees[under_used] = min(k + spare, n_available)
        graph = _symmetric_graph(neighbors, degrees)
        scales, usage = _sinkhorn(graph)

    # Many graphs have no exact balance. Trim over-used rows, and top up the rest with loops.
    edges = graph.tocoo()
    first, second = edges.row, edges.col
    weights = scales[first] * scales[second] / np.maximum(usage[first], usage[second])
    loops = np.maximum(1 - np.bincount(first, weights, n_rows), 0)
    rows = np.arange(n_rows)
    ends = np.column_stack([np.concatenate([first, rows]), np.concatenate([second, rows])])
    weights = np.concatenate([weights, loops]) / n_rows
    segments = Segments(ends, (1 - _GAP_WIDTH) / 2, _GAP_WIDTH, weights)
    return segments, Balance((graph.nnz - n_plain_entries) // 2, float(loops.mean()))


def _symmetric_graph(neighbors: Array, degrees: Array) -> Matrix:
    columns = neighbors[np.arange(neighbors.shape[1]) < degrees[:, None]]
    starts = np.concatenate([[0], np.cumsum(degrees)])
    graph = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(degrees),) * 2)
    graph.sort_indices()
    return graph.maximum(graph.T)


def _sinkhorn(graph: Matrix) -> tuple[Array, Array]:
    """Scale edge (i, j) by ``scales[i] * scales[j]`` so that each row's usage nears 1."""
    scales = np.ones(graph.shape[0])
    for _ in range(_ITERATIONS):
        scales = np.sqrt(scales / (graph @ scales))
    return scales, scales * (graph @ scales)
