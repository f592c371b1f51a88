"""Estimate what categories add to numbers, from the differences between a cloud's parents.

Sixteen neighbours cannot show such an effect, so one regression pools all neighbourhoods of a
class. Its normal equations say just that the shifted mix has the parents' own covariances.
"""

import numpy as np
from scipy import sparse

from .._io import Table
from .._rows import ClassEffects, Dummies, RowRules, Shifts
from .._space import MemorySource, Source
from .._utils import Array, Matrix, dense, single_threaded_blas, spread_positions
from .clouds import Clouds
from .geometry import Geometry

# In rows. A ridge would spoil exact moments, so there it only settles dummies that are collinear.
_RIDGE, _EXACT_RIDGE = 0.5, 1e-7
_MOST_SPARSE_NUMBERS = 200
# Of each class, unless moments must be exact
_MOST_ROWS = 20_000


def fit_shifts(
    source: Source, rules: RowRules, members: list[Array], geometries: list[Geometry]
) -> Shifts | None:
    """None if there is nothing to shift, or nothing to shift by."""
    types, positions = rules.types, rules.interpolated
    if source.subset.schema.storage == "sparse":
        positions = positions[:_MOST_SPARSE_NUMBERS]
    if not len(positions) or not types.has_categories or types.is_term_matrix:
        return None
    clouds = [geometry for geometry in geometries if isinstance(geometry, Clouds)]
    if len(clouds) < len(geometries):
        return None
    most_rows = len(source.subset) if rules.passes_bounds else min(len(source.subset), _MOST_ROWS)
    graphs = [
        _bounded(one.hops, rows, most_rows) for one, rows in zip(clouds, members, strict=True)
    ]
    selections = [rows for _, rows in graphs]
    if isinstance(source, MemorySource):
        tables = [source.class_rows(rows) for rows in selections]
    else:
        tables = source.take(selections)
    classes = []
    for cloud, (hops, _), rows in zip(clouds, graphs, tables, strict=True):
        numbers = dense(rows.numbers(positions)).astype(np.float64)
        for position, masses in types.point_masses.items():
            for place in np.flatnonzero(positions == position):
                numbers[masses.holds(numbers[:, place]), place] = np.nan
        classes.append(fit_effects(rows, rules, numbers, hops, cloud.favours_central_rows))
    return Shifts(positions, classes, [len(rows) for rows in members])


def fit_effects(
    rows: Table, rules: RowRules, numbers: Array, hops: Matrix, restores: bool = False
) -> ClassEffects | None:
    """Regress ``numbers``, of shape (n_rows, n_numbers), on the rows' categories.

    Central rows are neighbours more often than outer ones, which draws the levels together.
    With ``restores``, the heaviest parent's categories also give back what is lost in that way.
    """
    dummies = Dummies.of(rows, rules.types)
    if not dummies.size:
        return None
    # In one memory layout, sums round alike for every container.
    numbers = np.ascontiguousarray(numbers)
    is_present = numbers == numbers
    n_present = np.maximum(is_present.sum(axis=0), 1)
    means = np.where(is_present, numbers, 0).sum(axis=0) / n_present
    # A missing cell counts as the mean, and the others make up for what that would dilute.
    centred = np.where(is_present, numbers - means, 0) * (len(rows) / n_present)
    marks = dummies.marks(rows).astype(np.float64)
    ridge = (_EXACT_RIDGE if rules.passes_bounds else _RIDGE) * np.eye(dummies.size)

    def regression(differences: Array) -> Array:
        with single_threaded_blas():
            return np.linalg.solve(differences.T @ marks + ridge, differences.T @ centred)

    scale = len(rows) / hops.data.sum()
    usage = scale * np.bincount(hops.indices, hops.data, len(rows))[:, None]
    shares = np.maximum(np.add.reduceat(hops.data, hops.indptr[:-1]), 1e-300)[:, None]
    # Each row's difference from the means of the neighbourhoods that it is part of
    local = regression(usage * marks - hops.T @ (hops @ marks * (scale / shares)))
    if not restores:
        return ClassEffects(dummies, local)
    used_means = (usage * marks).mean(axis=0)
    lost = regression(marks - marks.mean(axis=0)) - regression(usage * (marks - used_means))
    # Dear diamonds lose more than cheap ones, so the unit is a neighbourhood's own spread.
    variances = (hops @ centred**2) / shares - ((hops @ centred) / shares) ** 2
    spreads = np.sqrt(np.maximum(variances, 0)).mean(axis=0)
    lost = np.divide(lost, spreads, out=np.zeros(lost.shape), where=spreads > 0)
    return ClassEffects(dummies, local, lost, (used_means[:, None] * lost).sum(axis=0))


def _bounded(hops: Matrix, members: Array, most_rows: int) -> tuple[Matrix, Array]:
    """The neighbourhoods of as many bases as have at most so many parents, and those parents."""
    if len(members) <= most_rows:
        return hops, members
    n_bases = max(1, most_rows * len(members) // hops.nnz)
    some = hops[spread_positions(len(members), n_bases)]
    parents, places = np.unique(some.indices, return_inverse=True)
    shape = some.shape[0], len(parents)
    return sparse.csr_array((some.data, places, some.indptr), shape), members[parents]
