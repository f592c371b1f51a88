"""The arithmetic of ResampledClassifierCV, against general optimizers and resampling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import average_precision_score

from smote_geom._classifier.calibration import Calibration, choose_blend
from smote_geom._classifier.contest import rank


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_calibration_minimizes_the_log_loss(n_classes, scale, rng):
    codes = np.minimum(rng.geometric(0.7, 3000) - 1, n_classes - 1)
    logits = rng.normal(size=(n_classes, 3000)) + np.eye(n_classes)[:, codes]
    weights = rng.exponential(size=3000)

    def log_probabilities(point):
        return log_softmax(point[0] * logits + point[1:, None], axis=0)

    best = minimize(
        lambda point: -log_probabilities(point)[codes, range(3000)] @ weights,
        np.ones(n_classes + 1),
    )
    found = Calibration.fit(scale * logits, codes, weights).log_probabilities(scale * logits)
    assert np.abs(np.exp(found) - np.exp(log_probabilities(best.x))).mean() < 0.002


@pytest.mark.parametrize("sign", [-1, 0, 1], ids=["backwards", "constant", "perfect"])
def test_calibration_keeps_the_order_and_stays_short_of_certainty(sign):
    codes = (np.arange(100) < 10).astype(int)
    logits = sign * np.eye(2)[:, codes] + 0.1
    calibration = Calibration.fit(logits, codes, np.ones(100))
    probabilities = np.exp(calibration.log_probabilities(logits))[1]
    assert calibration.slope > 0
    expected = np.where(codes, 11 / 12, 1 / 92) if sign == 1 else 0.1
    assert_allclose(probabilities, expected, atol=0.003)


@pytest.mark.parametrize(("noises", "expected"), [((1, 1), 0.5), ((1, 9), 0), ((9, 1), 1)])
def test_the_blend_follows_the_precision_of_the_two_models(noises, expected, rng):
    codes = rng.integers(2, size=3000)
    plain, resampled = (np.eye(2)[:, codes] + rng.normal(0, noise, (2, 3000)) for noise in noises)
    assert choose_blend(plain, resampled, codes, np.ones(3000)) == pytest.approx(expected, abs=0.02)


def test_influences_are_derivatives_of_average_precision(rng):
    is_member, weights = rng.random(40) < 0.3, rng.exponential(size=40)
    scores = np.round(rng.normal(size=40) + is_member, 1)
    average, influences, _ = rank(scores, is_member, weights)
    assert average == pytest.approx(
        average_precision_score(is_member, scores, sample_weight=weights)
    )
    nudged = [
        average_precision_score(is_member, scores, sample_weight=weights * (1 + 1e-7 * row))
        for row in np.eye(40)
    ]
    assert_allclose(influences, (np.array(nudged) - average) / 1e-7, atol=1e-6)


def test_the_paired_error_is_the_spread_over_fresh_samples(rng):
    gains, errors = [], []
    for _ in range(300):
        is_member = rng.random(600) < 0.1
        scores = rng.normal(size=600) + 1.5 * is_member + rng.normal(0, 0.4, (2, 600))
        first, second = (rank(one, is_member, np.ones(600)) for one in scores)
        gains.append(first[0] - second[0])
        errors.append(np.linalg.norm(first[1] - second[1]))
    assert np.mean(errors) == pytest.approx(np.std(gains), rel=0.15)
