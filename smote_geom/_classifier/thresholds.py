"""Turn probabilities into decisions that score well.

A row gets the class with the largest probability divided by that class's threshold. The
thresholds add up to 1, so with two classes this is the usual rule.
"""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from .._utils import Array, warn
from .fit_parameters import declines_weights
from .folds import RealRows

# Scores the predicted class codes of the tested rows. Higher is better.
Metric: TypeAlias = Callable[[Array], float]

_NEED_A_POSITIVE_CLASS = {"precision", "recall", "jaccard"}
_N_CUTS = 80
_SMOOTHING = np.exp(-0.5 * np.square(np.arange(-6, 7) / 2))
# Odds beyond e to this power are outliers, which would spread the cuts too thinly.
_WIDEST_CUT = 15


def decide(log_probabilities: Array, thresholds: Array) -> Array:
    return (log_probabilities - np.log(thresholds)[:, None]).argmax(axis=0)


def tune_thresholds(
    log_probabilities: Array, codes: Array, metric: Metric, rarest_first: Array
) -> Array:
    """Move one class's threshold at a time. The largest class's can stay where it is."""
    offsets = np.zeros(len(rarest_first))
    for code in rarest_first[:-1]:
        offsets[code] = _best_offset(log_probabilities - offsets[:, None], code, codes, metric)
    thresholds = np.exp(offsets)
    return thresholds / thresholds.sum()


def metric_of(scoring: Any, tested: RealRows, rare: int, parameters: dict[str, Any]) -> Metric:
    """Scorers that are given by name take the class ``rare`` as the positive one."""
    is_binary = len(tested.classes) == 2
    if scoring == "f1":
        return _f1(tested, [rare] if is_binary else slice(None))
    labels = tested.classes
    if isinstance(scoring, str):
        labels = (np.arange(2) == rare).astype(int) if is_binary else np.arange(len(labels))
        if not is_binary and scoring in _NEED_A_POSITIVE_CLASS:
            scoring += "_macro"
    else:
        _check_is_scorer(scoring)
    scorer, truth = get_scorer(scoring), labels[tested.codes]

    def metric(predicted: Array, **weights: Array) -> float:
        answers = _Answers(np.sort(labels), labels[predicted])
        # Some thresholds flag no row, which leaves precision undefined.
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            return float(scorer(answers, tested.X, truth, **parameters | weights))

    # A scorer that cannot work should fail before any model is fitted.
    try:
        metric(tested.codes)
    except AttributeError as error:
        if "predict_proba" not in str(error) and "decision_function" not in str(error):
            raise
        raise ValueError(
            f"scoring={scoring!r} judges probabilities, so it cannot choose a threshold. Pass a "
            "score of decisions, such as 'f1' or 'balanced_accuracy'. cv_results_ reports "
            "average precision and log loss in any case."
        ) from None
    weights = tested.weights
    if weights is None or declines_weights(scorer, "score"):
        return metric
    try:
        metric(tested.codes, sample_weight=weights)
    except TypeError:
        warn(f"scoring={scoring!r} takes no sample_weight, so the threshold ignores the weights.")
        return metric
    return lambda predicted: metric(predicted, sample_weight=weights)


def _check_is_scorer(scoring: Callable[..., float]) -> None:
    try:
        inspect.signature(scoring).bind_partial("estimator", "X", "y")
    except TypeError:
        raise ValueError(
            "scoring must take (estimator, X, y). Wrap a function of (y_true, y_pred) in "
            "sklearn.metrics.make_scorer."
        ) from None


def _f1(tested: RealRows, scored: list[int] | slice) -> Metric:
    """Hundreds of calls to scikit-learn's scorer would take longer than a small model's fits."""
    n_classes = len(tested.classes)
    cells, weights = tested.codes * n_classes, tested.weights

    def metric(predicted: Array) -> float:
        counts = np.bincount(cells + predicted, weights, n_classes**2)
        confusion = counts.reshape(n_classes, n_classes)
        return float((2 * confusion.diagonal() / (confusion + confusion.T).sum(0))[scored].mean())

    return metric


def _best_offset(logits: Array, code: int, truth: Array, metric: Metric) -> float:
    """By how much the logit of ``code`` should have to lead all others."""
    rivals = logits.copy()
    rivals[code] = -np.inf
    leads, best_rivals = logits[code] - rivals.max(axis=0), rivals.argmax(axis=0)

    def predicted(cut: float) -> Array:
        return np.where(leads > cut, code, best_rivals)

    low, high = np.clip([leads.min(), leads.max()], -_WIDEST_CUT, _WIDEST_CUT)
    room = max(0.05 * (high - low), 1e-6)
    cuts = np.linspace(low - room, high + room, _N_CUTS)
    # Cuts with no row between them score the same.
    places = np.searchsorted(np.sort(leads), cuts, "right")
    _, firsts, repeats = np.unique(places, return_index=True, return_inverse=True)
    scores = np.array([metric(predicted(cut)) for cut in cuts[firsts]])[repeats]
    best = _broad_peak(scores)

    # A gain that one row can explain is no reason to overrule the most probable class.
    unmoved = metric(predicted(0))
    cost_per_error = (metric(truth) - unmoved) / max(1, int(np.sum(predicted(0) != truth)))
    is_small = np.isfinite(unmoved) and scores[best] - unmoved <= max(0, cost_per_error)
    return 0.0 if is_small else float(cuts[best])


def _broad_peak(scores: Array) -> int:
    """Where the score is high and so are its neighbours: a plateau's middle, not a lucky spike."""
    is_finite = np.isfinite(scores)
    if not is_finite.any():
        raise ValueError("scoring gave no finite score at any threshold.")
    scores = np.where(is_finite, scores, scores[is_finite].min() - np.ptp(scores[is_finite]))
    padded = np.pad(scores, len(_SMOOTHING) // 2, "edge")
    smoothed = np.convolve(padded, _SMOOTHING / _SMOOTHING.sum(), "valid")
    return int(np.where(is_finite, scores + 2 * smoothed, -np.inf).argmax())


class _Answers(ClassifierMixin, BaseEstimator):
    """A scorer takes a classifier, so this one hands it the decisions to score."""

    def __init__(self, classes_: Array, predicted: Array) -> None:
        self.classes_, self.predicted = classes_, predicted

    def predict(self, X: object) -> Array:
        return self.predicted
