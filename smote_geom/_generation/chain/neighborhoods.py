"""Groups of about k real rows that are alike in all that matters for one variable.

A tree is grown on half of the rows and pruned by the other half. Each leaf is then refilled with
all rows, and cut into runs of k along a prediction, which keeps effects too small for a split.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from ..._utils import Array

_MOST_ROWS_TO_GROW = 12_000
# Each split tries this share of the features, and at most so many.
_FEATURE_SHARE, _MOST_FEATURES = 0.6, 22
# A split stays if the other half confirms this share of what it gained.
_CONFIRMED_SHARE = 0.25
# Leaves may be half as large as k once refilled, since only confirmed ones stay.
_LEAF_DIVISOR = 4
_LEAF = -1


@dataclass(frozen=True)
class Tree:
    """Node i sends a row to ``lefts[i]``, or the node after, by ``features[i]``. Leaves have -1."""

    features: Array
    thresholds: Array
    lefts: Array

    @classmethod
    def grow(cls, features: Array, targets: Array, halves: list[Array], k: int, seed: int) -> Self:
        """``features`` and ``targets`` have a row for each real row."""
        own, other = (half[:_MOST_ROWS_TO_GROW] for half in halves)
        model = DecisionTreeRegressor(
            min_samples_leaf=max(1, k // _LEAF_DIVISOR),
            max_features=min(math.ceil(_FEATURE_SHARE * features.shape[1]), _MOST_FEATURES),
            random_state=seed,
        )
        grown = model.fit(features[own], targets[own], check_input=False).tree_
        children = np.column_stack([grown.children_left, grown.children_right])
        counts, sums = np.zeros(grown.node_count), np.zeros((grown.node_count, targets.shape[1]))
        leaves = grown.apply(features[other])
        np.add.at(counts, leaves, 1)
        np.add.at(sums, leaves, targets[other])
        splits = _confirmed_splits(children, grown.value[:, :, 0], counts, sums)
        nodes = np.concatenate([[0], children[splits].ravel()])
        places = np.zeros(grown.node_count, np.int32)
        places[nodes] = np.arange(len(nodes))
        used = np.where(np.isin(nodes, splits), grown.feature[nodes], _LEAF).astype(np.int16)
        return cls(used, grown.threshold[nodes], places[children[nodes, 0]])

    def leaves(self, features: Array, rows: Array) -> Array:
        nodes, moving = np.zeros(len(rows), np.intp), np.arange(len(rows))
        cells, starts = features.ravel(), rows * features.shape[1]
        while len(moving := moving[self.features[nodes[moving]] != _LEAF]):
            at = nodes[moving]
            goes_right = cells[starts[moving] + self.features[at]] > self.thresholds[at]
            nodes[moving] = self.lefts[at] + goes_right
        return nodes


@dataclass(frozen=True)
class Neighborhoods:
    """Neighbourhood i holds ``members[starts[i]:starts[i + 1]]``, and keys from ``cuts[i]`` on.

    A row's key is its leaf, plus a fraction that grows with its feature ``along``.
    """

    tree: Tree
    along: int
    cuts: Array
    starts: Array
    members: Array

    @classmethod
    def of(cls, tree: Tree, along: int, features: Array, rows: Array, k: int) -> Self:
        keys = _keys(tree, along, features, rows)
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        leaves, firsts, sizes = np.unique(np.floor(keys), return_index=True, return_counts=True)
        n_runs = np.maximum(np.rint(sizes / k), 1).astype(np.intp)
        leaf = np.repeat(np.arange(len(leaves)), n_runs)
        run = np.arange(len(leaf)) - (np.cumsum(n_runs) - n_runs)[leaf]
        # Equal keys stay together, and a run that they leave too short joins the one after it.
        starts = np.unique(
            np.searchsorted(keys, keys[firsts[leaf] + run * sizes[leaf] // n_runs[leaf]])
        )
        is_first = np.isin(starts, firsts)
        is_kept = is_first | (np.diff(starts, prepend=0) >= k // 2)
        starts, is_first = starts[is_kept], is_first[is_kept]
        cuts = np.where(is_first, np.floor(keys[starts]), (keys[starts - 1] + keys[starts]) / 2)
        members = rows[order].astype(np.min_scalar_type(len(features)))
        return cls(tree, along, cuts, np.append(starts, len(rows)).astype(np.int32), members)

    def find(self, features: Array, rows: Array) -> Array:
        keys = _keys(self.tree, self.along, features, rows)
        return np.searchsorted(self.cuts, keys, side="right") - 1

    def draw(self, found: Array, draws: Array) -> Array:
        """A real row from each of these neighbourhoods."""
        starts = self.starts[found]
        return self.members[starts + (draws * (self.starts[found + 1] - starts)).astype(np.intp)]

    def slopes(self, is_used: Array, predictions: Array, values: Array) -> Array:
        """Each neighbourhood's slope of value on prediction, drawn towards 1 unless it is clear."""
        weights, x, y = (one[self.members].astype(float) for one in (is_used, predictions, values))

        def total(terms: Array) -> Array:
            return np.add.reduceat(weights * terms, self.starts[:-1])

        counts = np.maximum(total(np.ones(1)), 1)
        xx, xy, yy = (
            total(one * other) - total(one) * total(other) / counts
            for one, other in ((x, x), (x, y), (y, y))
        )
        unexplained = np.maximum(yy - xy**2 / np.maximum(xx, 1e-12), 0)
        doubt = 4 * unexplained / np.maximum(counts - 2, 1) + 1e-9
        return np.where(counts > 3, (xy + doubt) / (xx + doubt), 1).astype(np.float32)


def _keys(tree: Tree, along: int, features: Array, rows: Array) -> Array:
    predictions = features[rows, along].astype(np.float64)
    return tree.leaves(features, rows) + 0.5 + 0.49 * predictions / (1 + np.abs(predictions))


def _confirmed_splits(children: Array, means: Array, counts: Array, sums: Array) -> Array:
    """The nodes that stay split, each after its parent.

    ``means`` are the targets' in the half that grew the tree. ``counts`` and ``sums`` are those of
    the other half, and are given for the leaves.
    """
    depths, nodes = [], np.zeros(1, np.intp)
    while len(nodes := nodes[children[nodes, 0] != _LEAF]):
        depths.append(nodes)
        nodes = children[nodes].ravel()
    gains = np.zeros(len(children))
    for nodes in reversed(depths):
        below = children[nodes]
        counts[nodes], sums[nodes] = counts[below].sum(axis=1), sums[below].sum(axis=1)
        other_means = sums[below] / np.maximum(counts[below], 1)[..., None]
        claimed = means[below[:, 0]] - means[below[:, 1]]
        seen = other_means[:, 0] - other_means[:, 1]
        weights = counts[below].prod(axis=1) / np.maximum(counts[nodes], 1)
        own_gains = weights * (claimed * (seen - _CONFIRMED_SHARE * claimed)).sum(axis=1)
        gains[nodes] = np.maximum(own_gains + gains[below].sum(axis=1), 0)
    splits, nodes = [np.empty(0, np.intp)], np.zeros(1, np.intp)
    while len(nodes := nodes[gains[nodes] > 0]):
        splits.append(nodes)
        nodes = children[nodes].ravel()
    return np.concatenate(splits)
