"""Simulate with each k, and measure the rows. Classes are measured apart, and weighted by size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TypeAlias

import numpy as np
from scipy.spatial import cKDTree
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, check_cv

from ..._io import Table, read_table
from ..._utils import Array, Container, Matrix, dense, spread_positions
from .. import errors
from ..closest import Closest
from ..coding import Coding
from ..noise import split_scores
from ..pairs import AssociationChanges, shared_bins
from .fits import Draw, Simulator, fits

Splits: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Array, Array]]

_SKETCH_COLUMNS = 16
_ROWS_FOR_DISTANCES = 1_000
_NOISE_SPLITS = 100
# With ten times the rows, a statistic of the new ones has a third of the data's own noise.
_NEW_ROWS_PER_ROW = 10
_FEWEST_NEW_ROWS, _MOST_NEW_ROWS = 5_000, 100_000
# Wide rows get fewer. A sparse new row has the cells of all its parents.
_MOST_DENSE_BYTES, _MOST_SPARSE_BYTES = 2**24, 2**21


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


@dataclass(frozen=True)
class Trials:
    """``classes`` holds each row's class as a number, and ``ks`` is increasing."""

    simulator: Simulator
    table: Table
    coding: Coding
    classes: Array
    ks: list[int]
    seed: int

    def energy_distances(self, train: Array, test: Array) -> Array:
        """The distance of each k's rows to the held-out ones."""
        members = {
            label: rows
            for label, rows in self._members(train).items()
            if label in self.classes[test]
        }
        if not members:
            raise ValueError(
                "A fold holds out no row of a class that it trains on. Pass an int as cv."
            )
        scores = []
        for draw in self._fits(train):
            by_class = []
            for label in members:
                held_out = self.coding.real[test[self.classes[test] == label]]
                new = self._cells(draw(label, _ROWS_FOR_DISTANCES))
                by_class.append([_energy_distance(*map(self.coding.points, (held_out, new)))])
            scores.append(_weighted_means(by_class, list(map(len, members.values())))[0])
        return np.array(scores[::-1])

    def statistics(self, rows: Array) -> Array:
        """Return the report's measures of a simulator that is fitted on ``rows``.

        The shape is (4, n_ks): the errors of variance, correlation and association, and the
        median distance to the closest real row.
        """
        members, results = self._members(rows), []
        for draw in self._fits(rows):
            by_class = [self._measure(draw, *pair) for pair in members.items()]
            results.append(_weighted_means(by_class, list(map(len, members.values()))))
        return np.array(results[::-1]).T

    def variance_noise(self, rows: Array) -> float:
        """The variance error that the population itself would score against these rows."""
        members = [rows[self.classes[rows] == label] for label in np.unique(self.classes[rows])]
        noises = [[self._variance_noise(positions)] for positions in members]
        return float(_weighted_means(noises, list(map(len, members)))[0])

    def _variance_noise(self, members: Array) -> float:
        real = self.coding.real[members][:, self.coding.numeric]
        found, widening = split_scores(
            errors.variance_error, real, len(members), np.inf, _NOISE_SPLITS
        )
        # One outlier can make a split's error huge, so the typical error is the median.
        return widening * float(np.median(found)) if len(found) > 1 else np.nan

    def _members(self, rows: Array) -> dict[int, Array]:
        """These rows by class. A lone row of a class cannot be simulated, and is left out."""
        labels = np.flatnonzero(np.bincount(self.classes[rows]) > 1).tolist()
        return {label: rows[self.classes[rows] == label] for label in labels}

    def _fits(self, rows: Array) -> Iterator[Draw]:
        """From the largest k down."""
        rows = rows[np.isin(self.classes[rows], list(self._members(rows)))]
        table = self.table.take(rows)
        return fits(self.simulator, table, self.classes[rows], self.ks[::-1], self.seed)

    def _cells(self, rows: Container) -> Matrix:
        listed = self.table.schema.is_listed.tolist()
        return self.coding.cells(read_table(rows, listed, spellings={}))

    def _measure(self, draw: Draw, label: int, members: Array) -> list[float]:
        coding, real = self.coding, self.coding.real[members]
        size = np.clip(_NEW_ROWS_PER_ROW * len(members), _FEWEST_NEW_ROWS, _MOST_NEW_ROWS)
        budget = _MOST_DENSE_BYTES if isinstance(real, np.ndarray) else _MOST_SPARSE_BYTES
        size = min(size, max(2 * len(members), budget // self.table.bytes_per_row()))
        new = self._cells(draw(label, int(size)))
        correlated = errors.correlated_columns(coding)
        queries = new[spread_positions(new.shape[0], _ROWS_FOR_DISTANCES)]
        real_bins, new_bins = shared_bins(coding, real, new)
        return [
            errors.variance_error(real[:, coding.numeric], new[:, coding.numeric]),
            errors.correlation_error(dense(real[:, correlated]), dense(new[:, correlated])),
            AssociationChanges.between(real_bins, new_bins).error,
            float(np.median(Closest.among(coding.points(real), coding.points(queries)).distances)),
        ]


def _weighted_means(rows: list[list[float]], weights: list[int]) -> Array:
    """The mean of each column's defined values, or NaN if it has none."""
    return np.ma.filled(np.ma.average(np.ma.masked_invalid(rows), 0, weights), np.nan)


def _energy_distance(held_out: Matrix, simulated: Matrix) -> float:
    """2 E|X - Y| - E|X - X'| - E|Y - Y'|, which is 0 only if the distributions are equal."""
    within = _mean_distance(held_out, held_out) + _mean_distance(simulated, simulated)
    return 2 * _mean_distance(held_out, simulated) - within


def _mean_distance(first: Matrix, second: Matrix) -> float:
    if isinstance(first, np.ndarray):
        first, second = first - first[0], second - first[0]
    return float(euclidean_distances(first, second).mean())
