"""Slow, obvious versions of what the library does. Nothing here imports it."""

import numpy as np


def squared_distances(queries, rows):
    queries, rows = np.asarray(queries, float), np.asarray(rows, float)
    total = np.zeros((len(queries), len(rows)))
    for column in range(rows.shape[1]):
        total += (queries[:, column, None] - rows[None, :, column]) ** 2
    return total


def ring_key(position):
    key = (position + 1) % 2**64
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
        key = (key ^ key >> shift) * factor % 2**64
    return key


def to_40_bits(distances):
    """Round half up to 40 significant bits. The smallest floats have fewer to begin with."""
    unit = np.ldexp(1.0, np.maximum(np.frexp(distances)[1], -1021) - 40)
    return np.floor(distances / unit + 0.5) * unit


def neighbors(rows, k, queries=None):
    """Sort all rows by rounded distance, then by how soon they follow the query on the ring."""
    distances = to_40_bits(squared_distances(rows if queries is None else queries, rows))
    keys = np.array([ring_key(i) for i in range(len(rows))], np.uint64)
    result = []
    for i, line in enumerate(distances):
        key = np.uint64(ring_key(i if queries is None else -2 - i))
        order = np.lexsort((keys - key, line))
        result.append((order[order != i] if queries is None else order)[:k])
    return np.array(result)


def class_pairs(X, y, label, k):
    """Every (base, neighbor) pair of one class, as positions in X."""
    members = np.flatnonzero(np.asarray(y) == label)
    graph = neighbors(np.asarray(X)[members], k)
    return {(members[i], members[j]) for i, line in enumerate(graph) for j in line}


def safe_levels(X, y, m):
    return (y[neighbors(X, m)] == y[:, None]).sum(axis=1)


def safe_case(sp, sq):
    """The paper's table: the case's number and its range of gaps."""
    if sp == 0 and sq == 0:
        return 1, None
    if sq == 0:
        return 2, (0, 0)
    if sp == sq:
        return 3, (0, 1)
    if sp > sq:
        return 4, (0, sq / sp)
    return 5, (1 - sp / sq, 1)


def rows_from(X, provenance):
    X = np.asarray(X, float)
    base, neighbor = X[provenance.base], X[provenance.neighbor]
    return base + provenance.gap[:, None] * (neighbor - base)


def weighted_rows(X, provenance):
    X = np.asarray(X, float)
    pairs = zip(provenance.parents, provenance.weights, strict=True)
    return np.array([weights @ X[parents] for parents, weights in pairs])


def pairs_of(provenance):
    return set(zip(provenance.base, provenance.neighbor, strict=True))
