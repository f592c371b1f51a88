"""New cells keep to the values that a column can have."""

import numpy as np
import pytest

from smote_geom import SmoteSimulator

pd = pytest.importorskip("pandas")
pytest.importorskip("polars")
pytest.importorskip("pyarrow")

from .raw import WAYS, N, beside_normals, new_rows, types_of  # noqa: E402


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("as_matrix", [False, True])
@pytest.mark.parametrize(
    ("marks", "mean", "spread", "share"),
    [([-999], 50, 5, 0.15), ([0], 120_000, 15_000, 0.4), ([9998, 9999], 50, 5, 0.02)],
)
def test_nothing_falls_beside_a_point_mass(way, as_matrix, marks, mean, spread, share, rng):
    free = rng.normal(mean, spread, N)
    X = beside_normals(rng, it=np.where(rng.random(N) < share, rng.choice(marks, N), free))
    new = new_rows(way, X if as_matrix else X.assign(text="a")).it
    others = X.it[~X.it.isin(marks)]
    low, high = (marks[-1], others.min()) if marks[0] < mean else (others.max(), marks[0])
    assert not new.between(low, high, "neither").any()
    assert new.isin(marks).mean() == pytest.approx(share, abs=0.08)
    assert new.nunique() > 300


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda rng: 100 * rng.integers(6, 22, N) + 5 * rng.integers(12, size=N), "whole"),
        (lambda rng: rng.choice(rng.integers(1000, 99_999, 40), N), "whole"),
        (lambda rng: 500 * rng.integers(2, 80, N), "whole"),
        (lambda rng: np.append(rng.integers(2, 80, N - 12), rng.random(12).round(2)), "levels"),
    ],
)
def test_values_that_mostly_repeat_are_the_only_ones(way, make, name, rng):
    X = beside_normals(rng, it=make(rng))
    assert new_rows(way, X).it.isin(X.it).all()
    assert types_of(X)["it"] == name


def test_measurements_stay_continuous(versicolor, rng):
    mostly_zero = np.where(rng.random(N) < 0.8, 0, rng.lognormal(size=N))
    assert set(types_of(np.column_stack([mostly_zero, rng.normal(size=N)])).values()) == {
        "continuous"
    }
    assert set(types_of(versicolor).values()) == {"continuous"}


@pytest.mark.parametrize("draw", ["normal", "standard_cauchy", "lognormal", "random"])
def test_noise_has_no_point_mass_and_no_identifier(draw, rng):
    X = getattr(rng, draw)(size=(400, 100))
    types = SmoteSimulator().fit(np.hstack([X, (X * 10**5).round()])).simulation_.rules.types
    assert not types.point_masses
    assert not len(types.renamed)


@pytest.mark.parametrize("way", WAYS)
def test_a_few_local_midnights_stay_midnights(way, rng):
    months = pd.date_range("2024", periods=12, freq="MS", tz="Asia/Tokyo")
    new = new_rows(way, beside_normals(rng, it=months[rng.integers(12, size=200)])).it
    assert (new == new.dt.normalize()).all()


@pytest.mark.parametrize("way", WAYS)
def test_huge_integers_close_together_keep_their_range_and_order(way, rng):
    start = 17 * 10**17 + 100 + rng.integers(50, size=N)
    X = beside_normals(rng, start=start, end=start + rng.integers(9, size=N))
    new = new_rows(way, X)
    assert all(new[name].between(X[name].min(), X[name].max()).all() for name in ("start", "end"))
    assert (new.start <= new.end).all()


@pytest.mark.parametrize("way", ["smote", "safe_cloud"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("period", ["W", "MS", "ME", "YS"])
def test_weeks_months_and_years_keep_their_day(way, zone, period, rng):
    dates = pd.date_range("1960", periods=60, freq=period, tz=zone)
    assert new_rows(way, beside_normals(rng, it=dates)).it.isin(dates).all()
