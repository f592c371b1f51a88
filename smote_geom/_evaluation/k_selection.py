"""Choose k by how close simulated rows come to rows that the simulator has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import PredefinedSplit, check_cv

from .._generation import Simulation, draw_seed
from .._samplers import SmoteSimulator, finish_simulation, read_source, start_simulation, workers_of
from .._space import MemorySource
from .._tables import Table, read_table
from .._utils import SEEDS, Array, Matrix, accepts, check_covariance_fits, dense
from . import figures, rendering
from .comparison import Comparison, correlation_error, mean_of_defined, standard_space

_MOST_TRAINING_ROWS = 20_000
_MOST_HELD_OUT_ROWS = 1_000
_SIMULATED_ROWS = 1_000
_SKETCH_COLUMNS = 16


@dataclass(frozen=True, repr=False, eq=False)
class KSelection:
    """The result of :func:`select_k`. Each array has one entry for each of ``k_values_``.

    Attributes
    ----------
    best_k_ : int
        The largest k that paired differences cannot tell from the lowest-scoring one.
    k_values_ : ndarray
    energy_distance_, standard_error_ : ndarray
        The mean distance to held-out rows, and its standard error over the folds.
    margin_ : ndarray
        The standard error of the paired differences from the lowest-scoring k. A mean within
        it of the lowest counts as tied.
    variance_error_, correlation_error_ : ndarray
        As in :class:`FidelityReport`, from exact moments against the training rows.
    fold_scores_ : ndarray of shape (n_folds, n_k_values)
    notes_ : list of str
    """

    best_k_: int
    k_values_: Array
    energy_distance_: Array
    standard_error_: Array
    margin_: Array
    variance_error_: Array
    correlation_error_: Array
    fold_scores_: Array
    notes_: list[str]

    def plot(self, *, axes: Any = None) -> Any:
        """Draw the scores and the moment errors against k on two axes, and return the axes."""
        return figures.draw_selection(self, axes)

    def __repr__(self) -> str:
        return rendering.as_text(rendering.selection_page(self))

    def _repr_html_(self) -> str:
        return rendering.as_html(rendering.selection_page(self))


@accepts(random_state=SEEDS)
def select_k(
    X: Any,
    k_values: Iterable[int] = (1, 2, 3, 5, 7, 10, 15, 20),
    *,
    simulator: SmoteSimulator | None = None,
    cv: Any = 5,
    random_state: Any = None,
) -> KSelection:
    """Score each k by the energy distance between simulated and held-out rows.

    Parameters
    ----------
    X : array, list, sparse matrix or data frame of shape (n_samples, n_features)
        The rows of one class.
    k_values : iterable of int
        Values that a training fold is too small for are left out, with a note.
    simulator : SmoteSimulator, default=None
        Supplies every setting but k, such as ``scaling`` and ``preserve``.
    cv : int, splitter or iterable of (train, test) positions, default=5
        An int means that many folds, each spread evenly over the data.
    random_state : int, RandomState, Generator or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import select_k
    >>> selection = select_k(load_iris().data[50:100], [1, 3, 5], random_state=0)
    >>> selection.best_k_, selection.fold_scores_.shape
    (5, (5, 3))
    """
    if simulator is not None and not isinstance(simulator, SmoteSimulator):
        raise TypeError(f"simulator must be a SmoteSimulator. Got {type(simulator).__name__}.")
    simulator = SmoteSimulator() if simulator is None else clone(simulator)
    asked = list(k_values)
    if not all(isinstance(k, Integral) and k > 0 for k in asked):
        raise ValueError(f"k_values must hold whole numbers of at least 1. Got {asked}.")
    source = read_source(simulator, X)
    table = source.table
    check_covariance_fits(len(table.schema.numeric))
    folds, notes = _folds(cv, source, np.random.default_rng(draw_seed(random_state)))

    smallest_fold = min(len(train) for train, _ in folds)
    ks = sorted({int(k) for k in asked if k < smallest_fold})
    if not ks:
        raise ValueError(
            f"k_values has no value below {smallest_fold}, the size of the smallest training "
            "fold. Pass smaller values, or more rows."
        )
    if left_out := sorted(set(asked) - set(ks)):
        notes.append(f"Left out k = {left_out}: a training fold has only {smallest_fold} rows.")

    results = np.array([_score_fold(simulator, table, *fold, ks) for fold in folds])
    scores, n_folds = results[..., 0], len(folds)
    means = scores.mean(axis=0)
    differences = scores - scores[:, [means.argmin()]]
    margins = differences.std(axis=0, ddof=1) / n_folds**0.5
    return KSelection(
        # Among equals, a larger k makes more novel rows.
        best_k_=ks[np.flatnonzero(means - means.min() <= margins)[-1]],
        k_values_=np.array(ks),
        energy_distance_=means,
        standard_error_=scores.std(axis=0, ddof=1) / n_folds**0.5,
        margin_=margins,
        variance_error_=results[..., 1].mean(axis=0),
        correlation_error_=results[..., 2].mean(axis=0),
        fold_scores_=scores,
        notes_=notes,
    )


def _folds(
    cv: Any, source: MemorySource, rng: np.random.Generator
) -> tuple[list[tuple[Array, Array]], list[str]]:
    n_rows = len(source.table)
    if n_rows < 4:
        raise ValueError(f"X has {n_rows} row(s), and choosing k needs at least 4.")
    if isinstance(cv, Integral):
        cv = PredefinedSplit(_spatial_ranks(source, rng) % max(1, int(cv)))
    splits, notes = list(check_cv(cv).split(np.zeros(n_rows))), []
    if len(splits) < 2:
        raise ValueError("cv must give at least 2 folds, to measure the uncertainty.")

    def capped(rows: Array, most: int, role: str) -> Array:
        rows = np.arange(n_rows)[rows]  # a mask becomes positions
        if len(rows) <= most:
            return rows
        notes.append(f"Each fold uses a subsample of {most:,} of its {role} rows.")
        return np.sort(rng.choice(rows, most, replace=False))

    folds = [
        (
            capped(train, _MOST_TRAINING_ROWS, "training"),
            capped(test, _MOST_HELD_OUT_ROWS, "held-out"),
        )
        for train, test in splits
    ]
    return folds, list(dict.fromkeys(notes))


def _spatial_ranks(source: MemorySource, rng: np.random.Generator) -> Array:
    """Order the rows so that close ones follow each other.

    Dealt out in this order, every fold covers every region. With shuffled folds, chance
    differences in the regions' shares drown the effect of k on small samples.
    """
    points = standard_space(source).embed(source.table)
    sketch = points @ rng.normal(size=(points.shape[1], _SKETCH_COLUMNS))
    return np.argsort(cKDTree(sketch, leafsize=1, balanced_tree=False).indices)


def _score_fold(
    simulator: SmoteSimulator, table: Table, train: Array, test: Array, ks: list[int]
) -> list[list[float]]:
    """Return the energy distance, variance error and correlation error of each k."""
    rows, workers = table.take(train), workers_of(simulator)
    source = MemorySource(rows, workers, simulator.k_neighbors)
    fit = start_simulation(clone(simulator).set_params(k_neighbors=1), source, None)
    # Held-out rows come last, and are only measured against: they set no scale of the search.
    reference = table.take(np.concatenate([train[:: -(-len(train) // _MOST_HELD_OUT_ROWS)], test]))
    real_covariance = np.atleast_2d(np.cov(dense(rows.numbers()), rowvar=False, bias=True))
    results = []
    for k in ks[::-1]:
        simulation = finish_simulation(fit, k)
        simulated = read_table(simulation.build_lattice(_SIMULATED_ROWS, workers), None)
        real_points, new_points = Comparison.of(reference, simulated).points()
        energy = _energy_distance(real_points[-len(test) :], new_points)
        results.append([energy, *_moment_errors(real_covariance, simulation)])
    return results[::-1]


def _energy_distance(held_out: Matrix, simulated: Matrix) -> float:
    """2 E|X - Y| - E|X - X'| - E|Y - Y'|, which is 0 only if the distributions are equal."""
    within = _mean_distance(held_out, held_out) + _mean_distance(simulated, simulated)
    return 2 * _mean_distance(held_out, simulated) - within


def _mean_distance(first: Matrix, second: Matrix) -> float:
    if isinstance(first, np.ndarray):
        first, second = first - first[0], second - first[0]
    return float(euclidean_distances(first, second).mean())


def _moment_errors(real: Array, simulation: Simulation) -> tuple[float, float]:
    simulated = simulation.moments(0)[1]
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = np.diag(simulated) / np.diag(real)
        matrices = [c / np.sqrt(np.outer(np.diag(c), np.diag(c))) for c in (real, simulated)]
    return mean_of_defined(np.abs(ratios - 1)), correlation_error(*matrices)
