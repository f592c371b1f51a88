import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from smote_geom import SmoteSimulator

from .. import oracle

GRAPHS = {
    "plain": lambda r: r.normal(size=(80, 3)) @ r.normal(size=(3, 3)),
    "hubs": lambda r: r.normal(size=(300, 100)),
    "star": lambda r: np.vstack([np.zeros(40), np.diag(r.uniform(1, 1.1, 40))]),
    "duplicates": lambda r: r.normal(size=(6, 2))[r.integers(6, size=300)],
    "components": lambda r: r.normal(size=(90, 2)) + 1e3 * r.integers(4, size=(90, 1)),
    "offset": lambda r: r.normal(size=(50, 2)) + 1.7e9,
    "six_rows": lambda r: r.normal(size=(6, 2)),
}


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("k", [1, 2, 5])
def test_moments_equal_the_datas(kind, k, rng):
    X = GRAPHS[kind](rng)
    simulator = SmoteSimulator(
        k_neighbors=k, preserve="moments", column_types="dtypes", random_state=0
    ).fit(X)
    mean, covariance = simulator.moments()
    assert_allclose(mean, X.mean(axis=0), rtol=1e-14, atol=1e-9)
    assert_allclose(covariance, np.cov(X.T, bias=True), rtol=1e-8, atol=1e-9)

    rows, p = simulator.sample(40_000, return_provenance=True)
    assert_allclose(rows, oracle.rows_from(X, p), atol=1e-9)
    assert stats.chisquare(np.bincount(p.base)).pvalue > 0.001
    assert stats.kstest(p.gap, "uniform", (0.5 - 3**0.5 / 2, 3**0.5)).pvalue > 0.001
    assert rows.var(axis=0).sum() == pytest.approx(X.var(axis=0).sum(), rel=0.03)
    copy_share = simulator.balance_[None].copy_share
    assert np.mean(p.base == p.neighbor) == pytest.approx(copy_share, abs=0.01)


def test_balance_reports_the_edges_that_it_adds(rng):
    X = GRAPHS["hubs"](rng)
    simulator = SmoteSimulator(k_neighbors=2, preserve="moments", random_state=0).fit(X)
    ends = simulator.simulation_.models[0].geometry.ends
    edges = {frozenset(pair) for pair in ends if pair[0] != pair[1]}
    plain, wide = (set(map(frozenset, oracle.class_pairs(X, [0] * 300, 0, k))) for k in (2, 10))
    assert plain < edges <= wide
    assert simulator.balance_[None].extra_edges == len(edges - plain)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_plain_moments_equal_integration_over_the_segments(store, rng):
    X = GRAPHS["plain"](rng)
    # Two Gauss points integrate a quadratic in the gap exactly.
    gaps = 0.5 + np.array([-1, 1]) / 12**0.5
    pairs = oracle.class_pairs(X, np.zeros(80), 0, 5)
    rows = np.array([X[p] + u * (X[q] - X[p]) for p, q in pairs for u in gaps])
    mean, covariance = SmoteSimulator().fit(store(X)).moments()
    assert_allclose(mean, rows.mean(axis=0))
    assert_allclose(covariance, np.cov(rows.T, bias=True))


def test_moments_skip_categories_and_mark_incomplete_columns(rng):
    X = rng.normal(size=(50, 4))
    X[3, 0], X[:, 1] = np.nan, X[:, 1] > 0
    mean, covariance = SmoteSimulator(preserve="moments", categorical_features=[1]).fit(X).moments()
    assert np.isnan(mean[0])
    assert_allclose(covariance[1:, 1:], np.cov(X[:, 2:].T, bias=True))


def test_marginals_keep_distributions_point_masses_and_ranges(rng):
    skewed = rng.lognormal(size=200)
    X = np.column_stack(
        [
            skewed,
            skewed * (rng.random(200) < 0.4),
            np.clip(rng.normal(size=200), -0.3, 0.3),
            rng.integers(3, size=200),
            np.where(rng.random(200) < 0.3, np.nan, rng.normal(size=200)),
            np.full(200, 0.1),
        ]
    )
    simulator = SmoteSimulator(preserve="marginals", column_types="dtypes", random_state=0)
    rows = simulator.fit(X).sample(60_000)
    for real, new in zip(X.T, rows.T, strict=True):
        assert stats.ks_2samp(real, new, nan_policy="omit", method="asymp").statistic < 0.012
        assert (np.nanmin(new), np.nanmax(new)) == (np.nanmin(real), np.nanmax(real))
        assert np.isnan(new).mean() == pytest.approx(np.isnan(real).mean(), abs=0.01)
    assert_allclose(np.corrcoef(rows[:, :4].T), np.corrcoef(X[:, :4].T), atol=0.05)


def test_marginals_are_a_monotone_map_of_moments(versicolor):
    before, after = (
        SmoteSimulator(preserve=mode, random_state=0).fit(versicolor).sample(2000)
        for mode in ("moments", "marginals")
    )
    assert (np.diff(np.take_along_axis(after, np.argsort(before, axis=0), 0), axis=0) >= 0).all()


@pytest.mark.parametrize("preserve", ["moments", "marginals"])
def test_fit_resample_gives_the_rows_of_sample(data, preserve):
    # With inferred types, sample would also move the numbers that few real rows share.
    simulator = SmoteSimulator(preserve=preserve, column_types="dtypes", random_state=0)
    X_res, _ = simulator.fit_resample(*data)
    simulator.fit(*data)
    assert_array_equal(
        X_res, np.vstack([data[0], simulator.sample(140, label=1), simulator.sample(160, label=2)])
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.uint64, np.float16, np.float32])
def test_values_saturate_and_never_wrap(dtype):
    limits = np.iinfo(dtype) if np.issubdtype(dtype, np.integer) else np.finfo(dtype)
    X = np.array([[limits.min], [limits.max]], dtype)
    simulator = SmoteSimulator(k_neighbors=1, preserve="moments", random_state=0).fit(X)
    rows, provenance = simulator.sample(500, return_provenance=True)
    low, high = float(limits.min), float(limits.max)
    expected = np.clip(oracle.rows_from(X, provenance), low, high)
    assert_allclose(rows.astype(float), expected, atol=max(0.5, (high - low) / 1000))


def test_marginals_refuse_sparse_input(versicolor):
    with pytest.raises(ValueError, match="'marginals' would densify sparse X"):
        SmoteSimulator(preserve="marginals").fit(sparse.csr_array(versicolor))


def test_sparse_moments_beside_a_large_offset(rng):
    X = np.column_stack([GRAPHS["offset"](rng), rng.random(50) < 0.2])
    _, covariance = SmoteSimulator(preserve="moments").fit(sparse.csr_array(X)).moments()
    assert_allclose(covariance, np.cov(X.T, bias=True), atol=1e-9)


def test_moments_of_times_that_stay_on_the_segment(rng):
    pd = pytest.importorskip("pandas")
    x = rng.normal(size=12)
    X = pd.DataFrame({"x": x, "t": pd.to_timedelta(x + rng.normal(size=12) / 3, "s")})
    simulator = SmoteSimulator(preserve="moments", random_state=0).fit(X)
    rows = simulator.sample(1_000_000)
    assert_allclose(simulator.moments()[1], np.cov(rows.x, rows.t.dt.total_seconds()), rtol=0.005)
