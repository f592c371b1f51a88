"""Choose a k that keeps the variances, and whose rows come close to rows it has not seen."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
from sklearn.base import clone

from ..._generation import draw_seed
from ..._io import one_class, read_target
from ..._samplers import SmoteSimulator
from ..._structure import MOST_VARIABLES, infer_types
from ..._utils import SEEDS, Array, Container, Panels, Seed, accepts
from .. import rendering
from ..coding import Coding
from ..errors import MOST_CORRELATED_COLUMNS
from . import figure, page
from .fits import Simulator, read_source, with_types_declared
from .standings import Standings
from .trials import Splits, Trials, make_folds

_MOST_TRAINING_ROWS = 20_000
_MOST_HELD_OUT_ROWS = 1_000
# Scores within this factor of the lowest are about as good.
_SIMILAR = 1.1


class KSelection(Standings):
    """The result of :func:`select_k`. Each array has one entry for each of ``k_values_``.

    Attributes
    ----------
    best_k_ : int
        The largest k that keeps the variances and is tied with the best such k.
    verdict_ : str
    k_matters_ : bool
        False if all values of k are about as faithful.
    k_values_ : ndarray
    energy_distance_, standard_error_ : ndarray
        The mean distance to held-out rows, and its standard error over the folds.
    margin_, is_tied_ : ndarray
        The standard error of the paired differences from the lowest-scoring k that keeps the
        variances, and whether the mean is at most that far above this k's.
    variance_error_, correlation_error_, association_error_, closest_real_distance_ : ndarray
        As in :class:`FidelityReport`, for new rows from a simulator fitted on all of X.
    variance_noise_ : float
        The variance error that endless fresh real rows would score against X.
    keeps_variance_ : ndarray
        Whether the variance error is within that noise or, if none is, about the lowest.
    fold_scores_ : ndarray of shape (n_folds, n_k_values)
    notes_ : list of str
    """

    @property
    def verdict_(self) -> str:
        return page.selection_verdict(self)

    def plot(self, *, axes: Panels | None = None) -> Panels:
        """Draw the scores and the errors against k on two axes, and return the axes."""
        return figure.draw_selection(self, axes)

    def __repr__(self) -> str:
        return rendering.as_text(page.selection_page(self))

    def _repr_html_(self) -> str:
        return rendering.as_html(page.selection_page(self))


@accepts(random_state=SEEDS)
def select_k(
    X: Container,
    k_values: Iterable[int] = (1, 2, 3, 5, 7, 10, 15, 20),
    *,
    y: Container = None,
    simulator: Simulator | None = None,
    cv: Splits = 5,
    random_state: Seed = None,
) -> KSelection:
    """Among the values of k that keep the variances, choose by the distance to held-out rows.

    Parameters
    ----------
    X : array, list, sparse matrix or data frame of shape (n_samples, n_features)
    k_values : iterable of int
        Values that a training fold is too small for are left out, with a note.
    y : labels of shape (n_samples,), default=None
        Each class is then simulated and scored apart, and counts by its size.
    simulator : SmoteSimulator or TableSimulator, default=None
        Supplies every setting but k; None is ``SmoteSimulator()``. A ``TableSimulator`` is fitted
        anew for each k and fold, so pass it few values, such as ``[10, 20, 40]``.
    cv : int, splitter or iterable of (train, test) positions, default=5
        An int means that many folds, each spread evenly over the classes and the data.
    random_state : int, RandomState, Generator or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import select_k
    >>> selection = select_k(load_iris().data[50:100], [1, 3, 20], random_state=0)
    >>> selection.best_k_, selection.keeps_variance_.tolist()
    (3, [True, True, False])
    """
    if simulator is not None and not isinstance(simulator, Simulator):
        raise TypeError(
            f"simulator must be a SmoteSimulator or TableSimulator. Got {type(simulator).__name__}."
        )
    simulator = SmoteSimulator() if simulator is None else clone(simulator)
    asked = list(k_values)
    if not all(isinstance(k, Integral) and k > 0 for k in asked):
        raise ValueError(
            f"k_values must hold whole numbers of at least 1. Got {asked[:10]}. "
            "Labels go by keyword: select_k(X, y=y)."
        )
    source = read_source(simulator, X)
    table = source.table
    if len(table) < 4:
        raise ValueError(f"X has {len(table)} row(s), and choosing k needs at least 4.")
    target = one_class(len(table)) if y is None else read_target(y, len(table))
    target.refuse_if_continuous()
    classes = target.codes.astype(np.intp)
    coding = Coding(table, infer_types(source.subset))
    rng, notes = np.random.default_rng(draw_seed(random_state)), []

    def capped(rows: Array, most: int, role: str) -> Array:
        if len(rows) <= most:
            return rows
        notes.append(f"Each fit uses a subsample of {most:,} of its {role} rows.")
        return np.sort(rng.choice(rows, most, replace=False))

    folds = [
        (
            capped(train, _MOST_TRAINING_ROWS, "training"),
            capped(test, _MOST_HELD_OUT_ROWS, "held-out"),
        )
        for train, test in make_folds(cv, coding.points(coding.real), classes, rng)
    ]
    all_rows = capped(np.arange(len(table)), _MOST_TRAINING_ROWS, "training")
    ks = _possible_ks(
        asked, [np.bincount(classes[train], minlength=1) for train, _ in folds], notes
    )
    is_smote = isinstance(simulator, SmoteSimulator)
    if is_smote and len(target.counts) > 1 and target.counts.min() <= ks[-1]:
        notes.append("A class with too few rows for a k uses all its rows as neighbours.")
    if len(coding.compared) > min(MOST_CORRELATED_COLUMNS, MOST_VARIABLES):
        notes.append(
            f"Correlations cover at most {MOST_CORRELATED_COLUMNS} evenly spread columns, "
            f"and associations the first {MOST_VARIABLES}."
        )

    trials = Trials(
        simulator, with_types_declared(table, coding), coding, classes, ks, draw_seed(rng)
    )
    scores = np.array([trials.energy_distances(*fold) for fold in folds])
    statistics, noise = trials.statistics(all_rows), trials.variance_noise(all_rows)
    if is_smote and simulator.preserve is None and (statistics[0] > noise).all():
        mode = "moments" if table.schema.storage == "sparse" else "marginals"
        notes.append(f"To keep the variances, pass simulator=SmoteSimulator(preserve={mode!r}).")
    return _choose(np.array(ks), scores, statistics, noise, list(dict.fromkeys(notes)))


def _possible_ks(asked: list[int], class_sizes: list[Array], notes: list[str]) -> list[int]:
    """Keep the values that the largest class of every training fold has enough rows for."""
    n_rows = min(int(sizes.max()) for sizes in class_sizes)
    ks = sorted({int(k) for k in asked if k < n_rows})
    if not ks:
        raise ValueError(
            f"k_values has no value below {n_rows}, the most rows of one class in the smallest "
            "training fold. Pass smaller values, or more rows."
        )
    if left_out := sorted({int(k) for k in asked} - set(ks)):
        notes.append(f"Left out k = {left_out}: a training fold has only {n_rows} rows of a class.")
    return ks


def _choose(
    ks: Array, scores: Array, statistics: Array, noise: float, notes: list[str]
) -> KSelection:
    """``scores`` has the shape (n_folds, n_ks), and ``statistics`` is from ``Trials``."""
    variance_errors, correlation_errors, association_errors, closest = statistics
    lowest_error = np.fmin.reduce(variance_errors)
    # Comparisons with NaN are false, so a table without variances rules out no k.
    kept = ~(variance_errors > (noise if lowest_error <= noise else _SIMILAR * lowest_error))
    means, root = scores.mean(axis=0), np.sqrt(len(scores))
    lowest = np.where(kept, means, np.inf).argmin()
    margins = (scores - scores[:, [lowest]]).std(axis=0, ddof=1) / root
    is_tied = means - means[lowest] <= margins
    is_similar = is_tied | (means <= _SIMILAR * means[lowest])
    return KSelection(
        # Among equals, a larger k makes newer rows.
        best_k_=int(ks[kept & is_tied][-1]),
        k_matters_=not (kept & is_similar).all(),
        k_values_=ks,
        energy_distance_=means,
        standard_error_=scores.std(axis=0, ddof=1) / root,
        margin_=margins,
        is_tied_=is_tied,
        variance_error_=variance_errors,
        correlation_error_=correlation_errors,
        association_error_=association_errors,
        closest_real_distance_=closest,
        variance_noise_=noise,
        keeps_variance_=kept,
        fold_scores_=scores,
        notes_=notes,
    )
