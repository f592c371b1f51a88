"""Geometries whose rows have exactly the data's mean and covariance.

Every row must be a parent equally often. On a segment, the gap also needs E[u] = E[u^2] = 1/2.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._utils import Array, Matrix, entry_rows
from .clouds import Clouds
from .geometry import Balance
from .segments import Segments

# Neighbours beyond k that an under-used row may be joined to, in two steps.
SPARE_NEIGHBORS = 8
_SPARE_STEPS = (2, SPARE_NEIGHBORS)
_ITERATIONS = 40
_UNDER_USED = 0.97
# A mix of few parents often lies next to one of them. On the tables of benchmarks/fidelity,
# going from 6 to 16 cut the share of rows closer to training by 5 points, and 40 by 2 more.
_CLOUD_PARENTS = 16
_GAP_WIDTH = float(np.sqrt(3))


def balanced_segments(neighbors: Array, k: int) -> Segments:
    """Balance the graph of the first k columns of ``neighbors``; the rest are spares."""
    graph, scales, usage, extra_edges = _nearly_balanced(neighbors, k)
    # Many graphs have no exact balance. Trim over-used rows, and top up the rest with loops.
    first, second, n_rows = entry_rows(graph), graph.indices, len(neighbors)
    weights = scales[first] * scales[second] / np.maximum(usage[first], usage[second])
    loops = np.maximum(1 - np.bincount(first, weights, n_rows), 0)
    rows = np.arange(n_rows)
    ends = np.column_stack([np.concatenate([first, rows]), np.concatenate([second, rows])])
    balance = Balance(extra_edges, float(loops.mean()))
    weights = np.concatenate([weights, loops])
    return Segments(ends, (1 - _GAP_WIDTH) / 2, _GAP_WIDTH, weights, balance=balance)


def balanced_clouds(neighbors: Array, k: int) -> Clouds:
    """Each parent is one hop from the base, and never the base itself.

    Only parents need be used equally often. So where the graph has no exact balance, the bases
    take up the difference, and no loops are needed.
    """
    graph, scales, _, extra_edges = _nearly_balanced(neighbors, k)
    chances = scales[entry_rows(graph)] / (len(neighbors) * (graph @ scales))[graph.indices]
    hops = sparse.csr_array((chances, graph.indices, graph.indptr), graph.shape)
    clouds = Clouds(hops, _CLOUD_PARENTS)
    return replace(clouds, balance=Balance(extra_edges, clouds.copy_share()))


def _nearly_balanced(neighbors: Array, k: int) -> tuple[Matrix, Array, Array, int]:
    """Return a symmetric graph, the results of ``_sinkhorn``, and the number of spares it took."""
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
    return graph, scales, usage, (graph.nnz - n_plain_entries) // 2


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
