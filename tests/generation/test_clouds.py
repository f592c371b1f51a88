import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from smote_geom import SmoteSimulator

from .. import oracle
from .test_preserve import GRAPHS


def cloud(X, y=None, **parameters):
    settings = {"geometry": "cloud", "scaling": None, "random_state": 0} | parameters
    return SmoteSimulator(**settings).fit(X, y)


def test_each_cloud_has_its_neighbourhoods_mean_and_covariance(rng):
    X = rng.normal(size=(8, 2)) @ [[1, 0.5], [0, 1]]
    simulator = cloud(X, k_neighbors=3, column_types="dtypes")
    rows, p = simulator.sample(200_000, return_provenance=True)
    mixed = np.einsum("ij,ijk->ik", p.weights, X[p.parents])
    assert_allclose(rows, np.clip(mixed, X.min(0), X.max(0)), atol=1e-12)
    assert stats.chisquare(np.bincount(p.base)).pvalue > 0.01
    everyone = np.column_stack([np.arange(8), oracle.neighbors(X, 3)])
    for base, near in enumerate(everyone):
        assert set(p.parents[p.base == base].ravel()) == set(near)
        assert_allclose(mixed[p.base == base].mean(0), X[near].mean(0), atol=0.02)
        assert_allclose(np.cov(mixed[p.base == base].T), np.cov(X[near].T, ddof=0), atol=0.03)
    mean, covariance = simulator.moments()
    assert_allclose(mean, X[everyone.ravel()].mean(0))
    assert_allclose(covariance, np.cov(X[everyone.ravel()].T, ddof=0))


def test_provenance(versicolor):
    _, p = cloud(versicolor).sample(50_000, return_provenance=True)
    assert p.parents.shape == p.weights.shape == (50_000, 6)
    assert_allclose(p.weights.sum(axis=1), 1)
    assert np.square(p.weights).sum(axis=1).mean() == pytest.approx(1, abs=0.01)
    assert_array_equal(p.expand(np.arange(50)), p.parents[np.arange(50_000), p.weights.argmax(1)])
    with pytest.raises(AttributeError, match="6 parents, so they have no gap"):
        _ = p.gap


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("k", [1, 5])
def test_moments_are_exact(kind, k, rng):
    X = GRAPHS[kind](rng)
    simulator = cloud(
        X, k_neighbors=k, preserve="moments", column_types="dtypes", linked_columns=None
    )
    mean, covariance = simulator.moments()
    assert_allclose(mean, X.mean(axis=0), rtol=1e-14, atol=1e-9)
    assert_allclose(covariance, np.cov(X.T, bias=True), rtol=1e-8, atol=1e-9)
    rows, p = simulator.sample(30_000, return_provenance=True)
    assert_allclose(rows[:200], oracle.weighted_rows(X, p)[:200], atol=1e-9, rtol=1e-14)
    assert (p.parents != p.base[:, None]).all()
    assert stats.chisquare(np.bincount(p.parents[:, 3])).pvalue > 0.001
    assert rows.var(axis=0).sum() == pytest.approx(X.var(axis=0).sum(), rel=0.04)
    has_one_parent = (p.parents == p.parents[:, :1]).all(axis=1)
    assert has_one_parent.mean() == pytest.approx(simulator.balance_[None].copy_share, abs=0.012)


def test_marginals_missing_rates_and_shares_of_levels_hold(rng):
    gaps = np.where(rng.random(300) < 0.3, np.nan, rng.normal(size=300))
    X = np.column_stack([rng.lognormal(size=300), rng.poisson(1, 300), gaps, rng.random(300) < 0.1])
    rows = cloud(X, preserve="marginals", k_neighbors=15).sample(60_000)
    for real, new in zip(X.T, rows.T, strict=True):
        assert stats.ks_2samp(real, new, nan_policy="omit", method="asymp").statistic < 0.02
        assert np.isnan(new).mean() == pytest.approx(np.isnan(real).mean(), abs=0.01)


@pytest.mark.parametrize("preserve", [None, "moments"])
def test_sparse_equals_dense(preserve, rng):
    X = rng.normal(size=(90, 12)) * (rng.random((90, 12)) < 0.2)
    dense, stored = (cloud(store(X), preserve=preserve) for store in (np.asarray, sparse.csr_array))
    assert_array_equal(stored.sample(500).toarray(), dense.sample(500))
    assert_allclose(stored.moments()[1], dense.moments()[1], atol=1e-12)


@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
def test_fit_resample_and_batches_give_the_rows_of_sample(data, preserve):
    simulator = cloud(*data, preserve=preserve, column_types="dtypes")
    expected = simulator.sample(160, label=2)
    assert_array_equal(
        np.vstack(list(simulator.iter_samples(160, batch_size=7, label=2))), expected
    )
    assert_array_equal(simulator.fit_resample(*data)[0][-160:], expected)


def test_tiny_classes_and_unknown_geometry():
    with pytest.warns(UserWarning, match="only 2 rows"):
        assert len(np.unique(cloud([[0.0], [1.0]]).sample(99))) > 30
    with pytest.raises(ValueError, match=r"'geometry' parameter.*(cloud.*segment|segment.*cloud)"):
        cloud([[0.0], [1.0]], geometry="ball")
