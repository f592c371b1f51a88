"""Split rows into folds for choosing k."""

from collections.abc import Iterable
from numbers import Integral
from typing import TypeAlias

import numpy as np
from scipy.spatial import cKDTree
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, check_cv

from .._utils import Array, Matrix

Splits: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Array, Array]]

_SKETCH_COLUMNS = 16


def make_folds(
    cv: Splits, points: Matrix, classes: Array, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Return the positions of each fold's training rows and held-out rows."""
    rows = np.arange(len(classes))
    if isinstance(cv, Integral):
        cv = PredefinedSplit(_spatial_ranks(points, classes, rng) % max(1, int(cv)))
    # Indexing turns a mask into positions.
    folds = [(rows[train], rows[test]) for train, test in check_cv(cv).split(rows, classes)]
    if len(folds) < 2:
        raise ValueError("cv must give at least 2 folds, to measure the uncertainty.")
    return folds


def _spatial_ranks(points: Matrix, classes: Array, rng: np.random.Generator) -> Array:
    """Order the rows by class, and within a class so that close ones follow each other.

    Dealt out in this order, every fold covers every region. With shuffled folds, chance
    differences in the regions' shares drown the effect of k on small samples.
    """
    sketch = points @ rng.normal(size=(points.shape[1], _SKETCH_COLUMNS))
    order = cKDTree(sketch, leafsize=1, balanced_tree=False).indices
    return np.argsort(order[np.argsort(classes[order], kind="stable")])
