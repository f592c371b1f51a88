"""New rows are compared with the process that made the real ones, or with those rows."""

import numpy as np
import pytest
from scipy import stats

from smote_geom import TableSimulator


def simulated(X, size=20_000, **parameters):
    return TableSimulator(random_state=0, **parameters).fit(X).sample(size)


def coefficients(table, outcome):
    others = np.delete(table, outcome, axis=1)
    return np.linalg.lstsq(np.c_[others, np.ones(len(table))], table[:, outcome], rcond=None)[0][
        :-1
    ]


def n_copies(new, real):
    known = {row.tobytes() for row in real}
    return sum(row.tobytes() in known for row in new)


@pytest.mark.parametrize("arm_comes_last", [False, True])
def test_a_small_treatment_effect_is_kept(rng, arm_comes_last):
    covariates = rng.normal(size=(2000, 5)) + rng.normal(size=(2000, 1))
    arm = rng.integers(2, size=2000)
    outcome = 0.5 * covariates[:, 0] + 0.3 * arm + rng.normal(size=2000)
    real = np.column_stack([arm, covariates, outcome])
    order = slice(None, None, -1 if arm_comes_last else 1)
    new = simulated(real[:, order], 40_000)[:, order]
    assert coefficients(new, -1)[:2] == pytest.approx(coefficients(real, -1)[:2], rel=0.15)


def test_each_column_keeps_its_distribution_and_range(rng):
    size = rng.lognormal(size=1000)
    real = np.column_stack([size, rng.poisson(size), size * rng.uniform(size=1000), -(size**2)])
    real[:, 3] += rng.normal(size=1000)
    for old, new in zip(real.T, simulated(real).T, strict=True):
        assert stats.ks_2samp(old, new, method="asymp").statistic < 0.03
        assert old.min() <= new.min() <= new.max() <= old.max()


def test_curves_interactions_and_unequal_spreads_are_kept(rng):
    x, flag = rng.uniform(-2, 2, 2000), rng.integers(2, size=2000)
    noise = rng.normal(size=(2, 2000))
    real = np.c_[x, flag, np.where(flag, x**2, -x) + 0.1 * noise[0], np.exp(x) * noise[1]]
    x, flag, curved, spread = simulated(real).T
    assert np.median(np.abs(curved - np.where(flag, x**2, -x))) < 0.1
    assert np.std(spread[x < -1] / np.exp(x[x < -1])) == pytest.approx(1, abs=0.25)


def test_independent_columns_stay_independent_and_rows_are_new(rng):
    real, holdout = rng.normal(size=(2, 1000, 6))
    new = simulated(real, 3000)
    assert np.abs(np.corrcoef(new.T) - np.eye(6)).max() < 0.12
    to_real, to_holdout = (
        np.array([np.square(rows - row).sum(axis=1).min() for row in new])
        for rows in (real, holdout)
    )
    assert (to_real < to_holdout).mean() < 0.56


def test_zeros_and_equal_amounts_keep_their_shares(rng):
    billed = np.where(rng.random(2000) < 0.3, 0, rng.lognormal(5, 1, 2000).round(2))
    paid = np.where(rng.random(2000) < 0.6, billed, (billed * rng.random(2000)).round(2))

    def shares(table):
        billed, paid = table.T
        return [
            (billed == 0).mean(),
            ((billed == paid) & (paid > 0)).mean(),
            (paid > billed).mean(),
        ]

    real = np.c_[billed, paid]
    assert shares(simulated(real)) == pytest.approx(shares(real), abs=0.02)


def test_each_of_many_levels_keeps_its_mean(rng):
    level, means = rng.integers(300, size=6000), rng.normal(size=300)
    real = np.c_[level, means[level] + rng.normal(size=6000)]
    level, value = simulated(real, column_types={0: "category"}, linked_columns=None).T
    assert np.polyfit(means[level.astype(int)], value, 1)[0] == pytest.approx(1, abs=0.1)


def test_missing_cells_keep_their_rates_and_patterns(rng):
    real = rng.normal(size=(600, 5))
    real[real[:, 0] > 1, 1] = np.nan
    real[:30, 2] = real[:4, 3:] = np.nan
    new = simulated(real)
    gaps = np.isnan(new)
    assert gaps.mean(axis=0) == pytest.approx(np.isnan(real).mean(axis=0), rel=0.3)
    assert gaps[new[:, 0] > 1.2, 1].mean() > 0.95
    assert (gaps[:, 3] == gaps[:, 4]).all()
    assert gaps[gaps[:, 3], 2].all()


def test_a_coarse_table_gets_no_more_copies_than_fresh_rows_are(rng):
    def draw(size):
        return (rng.integers(4, size=(size, 5)) + rng.integers(4, size=(size, 1))).astype(float)

    real = draw(500)
    assert n_copies(simulated(real), real) < 1.1 * n_copies(draw(20_000), real)


def test_rare_levels_stay_where_every_row_must_be_a_copy():
    new = simulated(np.repeat(list("abc"), [60, 39, 1])[:, None])
    assert (new == "c").mean() == pytest.approx(0.01, abs=0.004)


def test_a_larger_k_makes_newer_rows(rng):
    angles = rng.uniform(0, 2 * np.pi, 300)
    real = np.c_[np.cos(angles), np.sin(angles)]
    errors = [
        np.abs(np.hypot(*simulated(real, 2000, k_neighbors=k).T) - 1).mean() for k in (4, 20, 100)
    ]
    assert errors[0] < errors[1] < errors[2]


@pytest.mark.parametrize("n_rows", [2, 3, 7, 30])
def test_tiny_wide_and_degenerate_tables_work(rng, n_rows):
    real = np.c_[rng.normal(size=(n_rows, 12)), np.ones(n_rows), np.full(n_rows, np.nan)]
    real[1:, 0] = np.nan
    new = simulated(real, 200)
    assert (new[:, -2] == 1).all()
    assert np.isnan(new[:, -1]).all()
    assert np.isfinite(new[:, 1:-1]).all()


def test_refusing_copies_does_not_distort_a_full_grid(rng):
    year, region = np.indices((20, 14)).reshape(2, -1)
    real = np.c_[year, region, rng.poisson(0.7, 280)]
    assert simulated(real)[:, 2].mean() == pytest.approx(real[:, 2].mean(), rel=0.08)


def test_a_column_that_few_rows_have_keeps_its_distribution(rng):
    income = rng.normal(size=1500)
    is_joint = income + rng.normal(size=1500) > 1.5
    joint = np.where(is_joint, income + rng.normal(0, 0.5, (2, 1500)), np.nan)
    real = np.c_[income, joint.T]
    assert np.nanmean(simulated(real), axis=0) == pytest.approx(np.nanmean(real, axis=0), abs=0.07)


def test_a_treatment_that_a_number_limits_is_drawn_before_its_outcome(rng):
    """As in NHEFS, those who quit smoke less by all that they smoked, and so never the same."""
    quits, (before, after) = rng.random(1500) < 0.3, rng.integers(1, 41, (2, 1500))
    change = np.where(quits, -before, (after - before) * (rng.random(1500) < 0.6))
    real = np.c_[rng.normal(7 * quits, 7), before, change, quits]
    simulator = TableSimulator(random_state=0).fit(real)
    assert simulator.links_ == ["column 2 limits column 3"]
    assert [stage.variable for stage in simulator.simulation_.chain.stages] == [2, 3, 0, 1]
    effects = [coefficients(rows[:, [0, 3]], 0) for rows in (simulator.sample(20_000), real)]
    assert effects[0] == pytest.approx(effects[1], rel=0.05)
