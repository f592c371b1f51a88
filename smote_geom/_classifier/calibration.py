"""From a model's responses to true probabilities, and how far to trust the resampled model.

Logits and probabilities have a row for each class and a column for each row of X.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._utils import Array
from .fit_parameters import will_have

_BLENDS = np.linspace(0, 1, 5)
# Below this weight, the resampled models are not worth fitting.
_SMALLEST_BLEND = 0.05
_SMALLEST_PROBABILITY = 1e-15
# A model that ranks worse than chance is flattened, not turned upside down.
_SMALLEST_SLOPE = 1e-3
_MOST_STEPS = 100
_SMALLEST_IMPROVEMENT = 1e-6


def response_method(estimator: Any) -> str:
    return "predict_proba" if will_have(estimator, "predict_proba") else "decision_function"


@dataclass(frozen=True)
class LogitReader:
    """``floor`` is added to probabilities, since forests give exact zeros. None reads scores."""

    n_classes: int
    floor: float | None

    @classmethod
    def of_responses(cls, responses: list[Array], method: str, n_classes: int) -> Self:
        if method != "predict_proba":
            return cls(n_classes, None)
        smallest = min(float(np.min(one, where=one > 0, initial=1)) for one in responses)
        return cls(n_classes, max(smallest / 2, _SMALLEST_PROBABILITY))

    def __call__(self, response: Array) -> Array:
        values = np.array(np.transpose(response), float, order="C")
        if values.ndim == 1:
            values = np.stack([-values / 2, values / 2])
        if len(values) != self.n_classes or not np.isfinite(values).all():
            raise ValueError(
                f"estimator must give one finite score for each of the {self.n_classes} classes. "
                f"It gave {len(values)} per row, with {np.sum(~np.isfinite(values))} not finite. "
                "Check that the sampler removes no whole class, and the scores are not one-vs-one."
            )
        logits = values if self.floor is None else np.log(values + self.floor)
        return logits - logits.mean(axis=0)


@dataclass(frozen=True)
class Calibration:
    """Platt's scaling for any number of classes: one slope, and an intercept for each class."""

    slope: float
    intercepts: Array

    @classmethod
    def fit(cls, logits: Array, codes: Array, weights: Array) -> Self:
        targets = _softened_targets(codes, len(logits))
        # Newton's method is then equally at home with any model's scale.
        centers = logits @ weights / weights.sum()
        centered = logits - centers[:, None]
        spread = float(np.sqrt(np.square(centered).mean()))
        # Constant scores differ by rounding alone.
        spread = spread if spread > 1e-9 * np.abs(centers).max() else 1.0
        slope, intercepts = _minimize_log_loss(centered / spread, targets, weights / weights.sum())
        return cls(slope / spread, intercepts - centers * slope / spread)

    def log_probabilities(self, logits: Array) -> Array:
        return _log_softmax(self.slope * logits + self.intercepts[:, None])


def summed_log_loss(log_probabilities: Array, codes: Array, weights: Array) -> float:
    return float(-weights @ log_probabilities[codes, np.arange(len(codes))])


def blended(plain: Array, resampled: Array, blend: float) -> Array:
    return (1 - blend) * plain + blend * resampled


def choose_blend(plain: Array, resampled: Array, codes: Array, weights: Array) -> float:
    """Average the possible blends by the square root of their likelihood.

    With few rare rows, the single best blend is mostly luck. With many, the average is the best.
    A blend that does not beat the plain model gives way to it.
    """

    def loss_at(blend: float) -> float:
        logits = blended(plain, resampled, blend)
        calibrated = Calibration.fit(logits, codes, weights).log_probabilities(logits)
        return summed_log_loss(calibrated, codes, weights)

    losses = np.array([loss_at(blend) for blend in _BLENDS])
    mean_blend = float(np.average(_BLENDS, weights=np.exp((losses.min() - losses) / 2)))
    return mean_blend if mean_blend >= _SMALLEST_BLEND and loss_at(mean_blend) < losses[0] else 0.0


def _softened_targets(codes: Array, n_classes: int) -> Array:
    """Each class lends about one row to the others, so that a perfect split has a finite slope."""
    doubts = 1 / (np.bincount(codes, minlength=n_classes) + 2)[codes]
    return np.where(codes == np.arange(n_classes)[:, None], 1 - doubts, doubts / (n_classes - 1))


def _minimize_log_loss(logits: Array, targets: Array, shares: Array) -> tuple[float, Array]:
    """Newton's method, with halved steps where they overshoot. The slope comes first."""

    def loss_and_probabilities(point: Array) -> tuple[float, Array]:
        log_probabilities = _log_softmax(point[0] * logits + point[1:, None])
        return -(targets * log_probabilities).sum(axis=0) @ shares, np.exp(log_probabilities)

    start = np.append(_SMALLEST_SLOPE, np.log(targets @ shares))
    point = start
    loss, probabilities = loss_and_probabilities(point)
    for _ in range(_MOST_STEPS):
        step = _newton_step(logits, targets, shares, probabilities)
        for _ in range(_MOST_STEPS):
            new_loss, probabilities = loss_and_probabilities(point - step)
            if new_loss <= loss * (1 + _SMALLEST_IMPROVEMENT):
                break
            step /= 2
        point = point - step
        if loss - new_loss <= _SMALLEST_IMPROVEMENT * loss:
            break
        loss = new_loss
    point = point if point[0] > _SMALLEST_SLOPE else start
    return float(point[0]), point[1:]


def _newton_step(logits: Array, targets: Array, shares: Array, probabilities: Array) -> Array:
    errors, masses = (probabilities - targets) * shares, probabilities * shares
    deviations = logits - (probabilities * logits).sum(axis=0)
    gradient = np.append((errors * logits).sum(), errors.sum(axis=1))
    hessian = np.empty((len(gradient), len(gradient)))
    hessian[0, 0] = (masses * np.square(deviations)).sum()
    hessian[0, 1:] = hessian[1:, 0] = (masses * deviations).sum(axis=1)
    hessian[1:, 1:] = np.diag(masses.sum(axis=1)) - masses @ probabilities.T
    # It is singular, since a constant added to all intercepts changes nothing.
    return np.linalg.lstsq(hessian, gradient, rcond=1e-12)[0]


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))
