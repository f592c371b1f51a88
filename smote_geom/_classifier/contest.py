"""Judge out-of-fold predictions: each contender's scores, its paired gain, and the verdict."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils import Array
from .calibration import Calibration, summed_log_loss
from .thresholds import Metric, decide, tune_thresholds

NO_RESAMPLING, CLASS_WEIGHTS, BLEND = "no resampling", "class weights", "blend"
# A gain is clear beyond this many standard errors.
MARGIN = 2
_POINTS_PER_CURVE = 200


@dataclass(frozen=True)
class Entry:
    """One contender, calibrated and at its own best thresholds."""

    name: str
    calibration: Calibration
    thresholds: Array
    score: float
    log_loss: float
    brier_score: float
    average_precision: float
    # How far each independent unit of rows moves the average precision
    influences: Array
    # The rarest class's recall and precision
    curve: Array

    @property
    def threshold(self) -> float | Array:
        return float(self.thresholds[1]) if len(self.thresholds) == 2 else self.thresholds

    def gain_over(self, other: "Entry") -> tuple[float, float]:
        """The gain in average precision, and its standard error on the same rows."""
        error = np.linalg.norm(self.influences - other.influences)
        return self.average_precision - other.average_precision, float(error)


class Contest:
    """The tested rows. In ``units``, a row's repeats and the rows of a group share a number."""

    def __init__(
        self, codes: Array, weights: Array, units: Array, rarest_first: Array, metric: Metric
    ) -> None:
        self.codes, self.weights = codes, weights
        self._units, self._rarest_first, self._metric = units, rarest_first, metric

    def judge(self, name: str, logits: Array) -> Entry:
        calibration = Calibration.fit(logits, self.codes, self.weights)
        log_probabilities = calibration.log_probabilities(logits)
        thresholds = tune_thresholds(
            log_probabilities, self.codes, self._metric, self._rarest_first
        )
        is_member = self.codes == np.arange(len(logits))[:, None]
        # Halved for two classes, as in scikit-learn.
        squares = np.square(np.exp(log_probabilities) - is_member).sum(axis=0)
        squares /= 2 if len(logits) == 2 else 1
        rankings = [
            rank(log_probabilities[code], is_member[code], self.weights)
            for code in self._rarest_first[:-1]
        ]
        precisions, influences, curves = zip(*rankings, strict=True)
        return Entry(
            name,
            calibration,
            thresholds,
            self._metric(decide(log_probabilities, thresholds)),
            summed_log_loss(log_probabilities, self.codes, self.weights / self.weights.sum()),
            float(np.average(squares, weights=self.weights)),
            float(np.mean(precisions)),
            np.bincount(self._units, np.mean(influences, axis=0)),
            curves[0],
        )


def evidence_weights(rows: Array, weights: Array | None) -> Array:
    """Weights for the tested ``rows`` that add up to the number of independent rows among them.

    Neither the scale of the weights nor testing a row twice then adds to the evidence.
    """
    times_tested = np.bincount(rows)[rows]
    weights = np.ones(len(rows)) if weights is None else weights / weights.max()
    shared = weights / times_tested
    return shared * shared.sum() / (shared @ weights)


def rank(scores: Array, is_member: Array, weights: Array) -> tuple[float, Array, Array]:
    """The average precision, each row's influence on it, and the precision-recall curve.

    A row's influence is the derivative by the logarithm of its weight. The root of the summed
    squares is a standard error, as a bootstrap would give, at the cost of one sort.
    """
    _, places = np.unique(-scores, return_inverse=True)
    hits = np.bincount(places, weights * is_member)
    n_flagged, n_members = np.bincount(places, weights).cumsum(), hits.sum()
    precision = hits.cumsum() / n_flagged
    average = hits @ precision / n_members

    def from_here_down(values: Array) -> Array:
        return values[::-1].cumsum()[::-1]

    # A row counts in the precision at its own place and at all later ones.
    as_other = -from_here_down(hits * precision / n_flagged)
    as_member = as_other + from_here_down(hits / n_flagged) + precision - average
    influences = np.where(is_member, as_member[places], as_other[places]) * weights / n_members
    curve = np.stack([hits.cumsum() / n_members, precision])[:, hits > 0]
    shown = np.linspace(0, curve.shape[1] - 1, min(curve.shape[1], _POINTS_PER_CURVE))
    return float(average), influences, curve[:, shown.round().astype(int)]


def results_table(entries: list[Entry]) -> dict[str, Any]:
    """The first entry is the one without resampling."""
    gains, errors = np.array([entry.gain_over(entries[0]) for entry in entries]).T

    def column(attribute: str) -> Array:
        return np.array([getattr(entry, attribute) for entry in entries])

    return {
        "name": [entry.name for entry in entries],
        "average_precision": column("average_precision"),
        "gain": gains,
        "gain_error": errors,
        "log_loss": column("log_loss"),
        "brier_score": column("brier_score"),
        "threshold": column("threshold").tolist(),
        "score": column("score"),
    }


def verdict(plain: Entry, best: Entry | None, final: Entry, blend: float) -> str:
    if best is None:
        return "No sampler was given, so the model uses the real rows alone."
    compared = final if blend else best
    gain, error = compared.gain_over(plain)
    change = (
        f"out-of-fold average precision from {plain.average_precision:.3f} to "
        f"{compared.average_precision:.3f} ({gain:+.3f} ± {MARGIN * error:.3f})"
    )
    if not blend:
        return (
            "No, resampling did not help, so the model uses the real rows alone: "
            f"the best candidate, {best.name}, took {change}."
        )
    answer = "Yes, resampling helped" if gain > MARGIN * error else "No clear gain from resampling"
    return f"{answer}: {best.name} at a weight of {blend:.2f} took {change}."
