"""A cloud keeps what a category adds to a number."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from smote_geom import SmoteSimulator


def trial(rng, effect, n_rows=1500):
    """Eight correlated covariates, a random arm, and last an outcome."""
    covariates = rng.normal(size=(n_rows, 8)) + rng.normal(size=(n_rows, 1))
    arm = rng.integers(2, size=n_rows)
    outcome = covariates.mean(axis=1) + effect * arm + rng.normal(size=n_rows)
    return np.column_stack([covariates, arm, outcome])


def effect_in(rows):
    design = np.column_stack([np.ones(len(rows)), rows[:, :-1]])
    return np.linalg.lstsq(design, rows[:, -1], rcond=None)[0][-1]


def cloud(preserve):
    return SmoteSimulator(geometry="cloud", preserve=preserve, k_neighbors=15, random_state=0)


@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
def test_each_class_keeps_its_own_effect(preserve, rng):
    classes = [trial(rng, 0.4), trial(rng, -0.4)]
    simulator = cloud(preserve).fit(np.vstack(classes), np.repeat([0, 1], 1500))
    rows, labels = simulator.sample(60_000, return_y=True)
    for label, real in enumerate(classes):
        assert effect_in(rows[labels == label]) == pytest.approx(effect_in(real), rel=0.15)


def test_some_neighbourhoods_stand_for_a_large_class(monkeypatch, rng):
    monkeypatch.setattr("smote_geom._generation.effects._MOST_ROWS", 2500)
    X = trial(rng, 1.0, 3000)
    assert effect_in(cloud(None).fit(X).sample(20_000)) == pytest.approx(effect_in(X), rel=0.15)


def test_moments_stay_exact_beside_categories(rng):
    level = rng.integers(3, size=60)
    X = np.column_stack([np.eye(3)[level], rng.normal(size=(60, 2)) + level[:, None] * [1, -0.5]])
    rows = cloud("moments").set_params(linked_columns=None).fit(X).sample(200_000)
    assert_allclose(rows.mean(axis=0), X.mean(axis=0), atol=0.01)
    assert_allclose(np.cov(rows.T), np.cov(X.T, bias=True), atol=0.015)


def test_text_and_integers_shift_as_floats_do(rng):
    pd = pytest.importorskip("pandas")
    X = trial(rng, 0.5, 300)
    X[:, -1] = np.rint(100 * X[:, -1])
    frame = pd.DataFrame(X).astype({9: int})
    frame[8] = frame[8].map({0: "control", 1: "treated"})
    simulator = cloud(None).set_params(scaling="standard")
    y = np.arange(300) % 3 == 0
    expected, new = (simulator.fit_resample(table, y)[0] for table in (X, frame))
    assert_array_equal(new[8] == "treated", expected[:, 8])
    assert_array_equal(new[9], expected[:, 9])


def test_levels_of_any_type_survive_saving(rng):
    saving = pytest.importorskip("skops.io")
    level = rng.integers(3, size=300)
    X = np.column_stack([np.array([None, False, True])[level], level + rng.random(300) / 2])
    simulator = cloud(None).fit(X)
    saved = saving.dumps(simulator)
    loaded = saving.loads(saved, trusted=saving.get_untrusted_types(data=saved))
    assert simulator.links_ == ["column 0 limits column 1"]
    assert_array_equal(loaded.sample(100), simulator.sample(100))
