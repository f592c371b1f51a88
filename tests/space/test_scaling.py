import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from smote_geom import SmoteSimulator
from smote_geom._space import ColumnStatistics

from .. import oracle

NAMED = ["standard", "robust", "minmax"]


def parents(sampler, X, y):
    sampler.set_params(random_state=0).fit_resample(X, y)
    return sampler.provenance_.parents


@pytest.mark.parametrize("scaling", NAMED)
def test_units_and_constant_columns_change_no_parent(SegmentSampler, data, scaling):
    X, y = data
    other = np.column_stack([X * [1000, 1, 1e-7, 2.54] + [0, 273, 0, 0], np.full(300, 0.1)])
    sampler = SegmentSampler(scaling=scaling)
    assert_array_equal(parents(sampler, other, y), parents(sampler, X, y))
    assert_allclose(
        sampler.fit_resample(other, y)[0][300:], oracle.rows_from(other, sampler.provenance_)
    )


@pytest.mark.parametrize("scaling", [*NAMED, None, "auto"])
@pytest.mark.parametrize("k", [5, NearestNeighbors(n_neighbors=6, metric="cosine")])
def test_named_scalings_only_divide(Sampler, data, scaling, k, rng):
    X, y = data
    X = np.column_stack([X * [3, 1, 2, 1], rng.exponential(size=300) * (rng.random(300) < 0.1)])
    robust = stats.iqr(X, axis=0, scale="normal")
    spreads = {
        "standard": X.std(0),
        "minmax": np.ptp(X, 0),
        "robust": np.where(robust, robust, X.std(0)),
    }
    sampler = Sampler(scaling=scaling, k_neighbors=k)
    expected = parents(Sampler(scaling=None, k_neighbors=k), X / spreads.get(scaling, 1), y)
    assert_array_equal(parents(sampler, X, y), expected)
    assert sampler.scaling_ == (None if scaling == "auto" else scaling)


@pytest.mark.parametrize("transformer", [StandardScaler(copy=False), PCA(3)])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_transformer_is_cloned_and_only_steers(Sampler, data, transformer, output):
    if output == "pandas":
        pytest.importorskip("pandas")
    X, y = data
    original, sampler = X.copy(), Sampler(scaling=transformer)
    with config_context(transform_output=output):
        found = parents(sampler, X, y)
    assert not hasattr(transformer, "n_features_in_")
    assert_array_equal(X, original)
    steered = type(transformer)(**transformer.get_params()).fit_transform(original)
    assert_array_equal(found, parents(Sampler(scaling=None), steered, y))


@pytest.mark.parametrize("n_rows", [500, 120_000])
@pytest.mark.parametrize("n_columns", [1, 3])
@pytest.mark.parametrize("statistic", ["deviations", "robust_deviations", "ranges", "medians"])
def test_statistics_do_not_depend_on_storage(n_rows, n_columns, statistic, rng):
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.6)
    X[::17] = np.nan
    found = [
        getattr(ColumnStatistics.of(store(X)), statistic)()
        for store in (np.asarray, np.asfortranarray, sparse.csr_array)
    ]
    assert_array_equal(found[0], found[1])
    assert_array_equal(found[0], found[2])
    expected = {
        "deviations": np.nanstd(X, 0),
        "robust_deviations": stats.iqr(X, 0, scale="normal", nan_policy="omit"),
        "ranges": np.nanmax(X, 0) - np.nanmin(X, 0),
        "medians": np.nanmedian(X, 0),
    }
    assert_allclose(found[0], expected[statistic], rtol=1e-12 if n_rows == 500 else 0.03)


def test_a_column_that_varies_only_in_a_rare_class_still_counts():
    X, y = np.zeros((1_000_000, 1)), np.zeros(1_000_000, int)
    y[5:9], X[5:9, 0] = 1, [1, 10, 2, 11]
    sampler = SmoteSimulator(k_neighbors=1, scaling="standard", sampling_strategy={1: 99})
    assert set(map(tuple, parents(sampler, X, y))) == {(5, 7), (7, 5), (6, 8), (8, 6)}


def test_a_vanishing_interquartile_range_counts_as_zero():
    X = np.array([[-1, -3e-232, 0, 0, 0, 0, 0.0]]).T
    assert_allclose(ColumnStatistics.of(X).robust_deviations(), X.std())


def test_a_frozen_transformer_is_used_as_it_is(data):
    pd = pytest.importorskip("pandas")
    X, y = pd.DataFrame(data[0]).add_prefix("x").assign(flag=np.arange(300) % 2), data[1]
    scaler = StandardScaler().fit(X * [1, 9, 1, 1, 1])
    expected = parents(SmoteSimulator(column_types="dtypes"), scaler.transform(X), y)
    assert_array_equal(parents(SmoteSimulator(scaling=FrozenEstimator(scaler)), X, y), expected)
    with pytest.raises(ValueError, match="scaling was fitted on the columns"):
        SmoteSimulator(scaling=FrozenEstimator(scaler)).fit(X.iloc[:, ::-1])
