import pickle
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.svm import SVC, LinearSVC

from smote_geom import KMeansSmoteSampler, SvmSmoteSampler

from .. import oracle

BOTH = pytest.mark.parametrize("Sampler", [KMeansSmoteSampler, SvmSmoteSampler])


def assert_clusters_used(sampler, X, y, clusters, threshold, exponent):
    """The paper's filter and weights for class 2, one cluster at a time."""
    X_res, _ = sampler.set_params(sampling_strategy={2: 20_040}).fit_resample(X, y)
    sparsity, pairs = {}, set()
    for cluster in set(clusters):
        is_own = (clusters == cluster) & (y == 2)
        count = is_own.sum()
        if count > 2 and count / np.sum(clusters == cluster) >= threshold:
            total = np.sqrt(oracle.squared_distances(X[is_own], X[is_own])).sum()
            sparsity[cluster] = (total / (count * (count - 1))) ** exponent / count
            pairs |= oracle.class_pairs(X, is_own, True, 2)
    assert oracle.pairs_of(sampler.provenance_) == pairs
    made = Counter(clusters[sampler.provenance_.base])
    for cluster, value in sparsity.items():
        assert abs(made[cluster] - 20_000 * value / sum(sparsity.values())) < 1
    assert_allclose(X_res[len(X) :], oracle.rows_from(X, sampler.provenance_), atol=1e-12)
    return len(sparsity)


@pytest.mark.parametrize(("threshold", "exponent"), [("auto", "auto"), (0.2, 1.5)])
def test_kmeans_shares_rows_among_the_dominated_clusters(data, threshold, exponent):
    clusterer = KMeans(25, random_state=1)
    sampler = KMeansSmoteSampler(
        kmeans_estimator=clusterer,
        cluster_balance_threshold=threshold,
        density_exponent=exponent,
        random_state=0,
    )
    resolved = (0.5, 4) if threshold == "auto" else (threshold, exponent)
    assert assert_clusters_used(sampler, *data, clusterer.fit_predict(data[0]), *resolved) > 1


def test_kmeans_lowers_a_threshold_that_no_cluster_meets(data, rng):
    X, y = rng.normal(size=(300, 4)), data[1]
    clusters = MiniBatchKMeans(8, random_state=3).fit_predict(X)
    with pytest.warns(UserWarning, match=r"Class 2 has no cluster.*reaches 13\.33%"):
        n_used = assert_clusters_used(
            KMeansSmoteSampler(random_state=3), X, y, clusters, 40 / 300, 4
        )
    assert 0 < n_used < 8


def test_kmeans_takes_a_scattered_class_as_one_cluster(rng):
    centres = np.repeat(np.arange(40), 8)
    X, y = 100 * centres[:, None] + rng.normal(size=(320, 2)), 2 * (np.arange(320) % 8 == 0)
    sampler = KMeansSmoteSampler(kmeans_estimator=KMeans(40), random_state=0)
    with pytest.warns(UserWarning, match="Class 2 has no cluster.*counts as one cluster"):
        assert_clusters_used(sampler, X, y, np.zeros(320, int), 0, 1)


def test_kmeans_weights_survive_wide_tables_and_copies(rng):
    y = np.repeat([0, 1], [60, 20])
    X = 1e6 * (rng.normal(size=(80, 400)) + 9 * y[:, None])
    X[70:] = -X[70]
    sampler = KMeansSmoteSampler(kmeans_estimator=KMeans(3), column_types="dtypes", random_state=0)
    sampler.set_params(sampling_strategy={1: 500})
    assert set(sampler.fit(X, y).provenance_.base) == set(range(60, 70))


@pytest.mark.parametrize(("svm", "out_step"), [(None, 0.5), (SVC(kernel="linear", C=0.1), 1)])
def test_svm_bases_are_support_vectors_and_safe_ones_extrapolate(data, svm, out_step):
    X, y = data
    sampler = SvmSmoteSampler(
        svm_estimator=svm, out_step=out_step, sampling_strategy={2: 9040}, random_state=0
    )
    X_res, _ = sampler.fit_resample(X, y)
    p, others = sampler.provenance_, 10 - oracle.safe_levels(X, y, 10)
    support = {row for row in (svm or SVC()).fit(X, y).support_ if y[row] == 2}
    bases = {row for row in support if others[row] < 10}
    assert bases < support < set(np.flatnonzero(y == 2))
    assert oracle.pairs_of(p) == {one for one in oracle.class_pairs(X, y, 2, 5) if one[0] in bases}
    assert np.ptp(list(Counter(p.base).values())) <= 1
    in_danger = others[p.base] >= 5
    for gaps, ends in [(p.gap[in_danger], [0, 1]), (p.gap[~in_danger], [-out_step, 0])]:
        assert_allclose([gaps.min(), gaps.max()], ends, atol=0.01)
    assert_allclose(X_res[len(X) :], oracle.rows_from(X, p), atol=1e-12)


def test_svm_uses_all_rows_where_all_are_noise():
    X, y = np.arange(200.0)[:, None] + 0.5, np.arange(200) % 20 == 0
    with pytest.warns(UserWarning, match="no row that is a support vector and not noise"):
        sampler = SvmSmoteSampler().fit(X, y)
    assert set(sampler.provenance_.base) == set(np.flatnonzero(y))


def test_svm_needs_support_vectors(data):
    with pytest.raises(ValueError, match=r"svm_estimator must list.*support_"):
        SvmSmoteSampler(svm_estimator=LinearSVC()).fit(*data)


@BOTH
def test_raw_frames_keep_their_types_and_range_and_leave_no_cell(Sampler, rng):
    pd = pytest.importorskip("pandas")
    y = np.repeat(["no", "yes"], [240, 60])
    X = pd.DataFrame(
        {
            "visits": rng.poisson(np.where(y == "yes", 3, 30)),
            "spent": np.where(rng.random(300) < 0.1, np.nan, rng.lognormal(y == "no")),
            "plan": rng.choice(["secret plan", "plus"], 300),
            "shop": pd.Categorical(rng.integers(70, size=300)),
        }
    )
    sampler = Sampler(random_state=0)
    X_res, y_res = sampler.fit_resample(X, y)
    assert Counter(y_res) == {"no": 240, "yes": 240}
    assert X_res.dtypes.equals(X.dtypes)
    numbers = ["visits", "spent"]
    assert X_res[numbers].agg(["min", "max"]).equals(X[numbers].agg(["min", "max"]))
    assert X_res.equals(sampler.fit_resample(X, y)[0])
    assert b"secret plan" not in pickle.dumps(sampler)


@BOTH
def test_sparse_rows_get_the_parents_of_dense_ones(Sampler, data):
    X, y = data[0] * (np.abs(data[0]) > 0.3), data[1]
    X = np.pad(X, [(0, 0), (0, 200)])
    wide_indices = sparse.csr_array(X)
    wide_indices.indices = wide_indices.indices.astype(np.int64)
    wide_indices.indptr = wide_indices.indptr.astype(np.int64)
    expected = Sampler(random_state=0).fit(X, y).provenance_.parents
    assert_array_equal(Sampler(random_state=0).fit(wide_indices, y).provenance_.parents, expected)


@BOTH
def test_dask_refuses_them_by_name(Sampler, data):
    da = pytest.importorskip("dask.array")
    from smote_geom.dask import fit_resample

    with pytest.raises(ValueError, match=f"{Sampler.__name__} needs all rows in one process"):
        fit_resample(Sampler(), da.from_array(data[0]), data[1])
