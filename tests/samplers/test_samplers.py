"""The rules that both samplers share."""

import pickle
from collections import Counter

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors

from smote_geom import ExactNeighbors, SmoteSimulator

from .. import oracle


def test_originals_then_rows_on_true_segments_class_by_class(SegmentSampler, data):
    X, y = data
    sampler = SegmentSampler(k_neighbors=3, random_state=0)
    X_res, y_res = sampler.fit_resample(X, y)
    provenance = sampler.provenance_
    assert_array_equal(X_res[:300], X)
    assert_array_equal(y_res, np.concatenate([y, [1] * 140, [2] * 160]))
    assert_allclose(X_res[300:], oracle.rows_from(X, provenance), atol=1e-12)
    allowed = oracle.class_pairs(X, y, 1, 3) | oracle.class_pairs(X, y, 2, 3)
    assert oracle.pairs_of(provenance) <= allowed
    assert_array_equal(y[provenance.base], y_res[300:])
    assert_array_equal(y[provenance.neighbor], y_res[300:])
    assert_array_equal(provenance.is_synthetic, np.arange(600) >= 300)
    assert sampler.k_neighbors_ == {1: 3, 2: 3}


def test_expand_takes_the_nearer_parent(SegmentSampler, data):
    X, y = data
    sampler = SegmentSampler(random_state=0)
    X_res, _ = sampler.fit_resample(X, y)
    p = sampler.provenance_
    to_base, to_neighbor = (
        np.linalg.norm(X_res[300:] - X[i], axis=1) for i in (p.base, p.neighbor)
    )
    nearer = np.where(to_base <= to_neighbor, p.base, p.neighbor)
    assert_array_equal(p.expand(np.arange(300)), np.concatenate([np.arange(300), nearer]))
    with pytest.raises(ValueError, match="300 input rows"):
        p.expand([1, 2])


@pytest.mark.parametrize(
    "strategy",
    [
        "auto",
        "minority",
        "not minority",
        "not majority",
        "all",
        {2: 90, 0: 210, 1: 60},
        lambda y: {1: int((y == 0).sum()) + 1},
    ],
)
def test_counts_equal_imbalanced_learns(AnySampler, data, strategy):
    ours, theirs = (
        AnySampler(sampling_strategy=strategy, random_state=0),
        SMOTE(sampling_strategy=strategy),
    )
    assert_array_equal(ours.fit_resample(*data)[1], theirs.fit_resample(*data)[1])
    assert ours.sampling_strategy_ == theirs.sampling_strategy_


@pytest.mark.parametrize("ratio", [0.57, 0.815, 1.0])
def test_binary_ratio_equals_imbalanced_learns(Sampler, data, ratio):
    X, y = data[0], data[1] > 0
    ours, theirs = Sampler(sampling_strategy=ratio, random_state=0), SMOTE(sampling_strategy=ratio)
    assert_array_equal(ours.fit_resample(X, y)[1], theirs.fit_resample(X, y)[1])


@pytest.mark.parametrize(
    ("ratio", "counts"), [(0.5, [200, 100, 100]), (0.25, [200, 60, 50]), (0.1, [200, 60, 40])]
)
def test_ratio_with_many_classes(AnySampler, data, ratio, counts):
    X_res, y_res = AnySampler(sampling_strategy=ratio, random_state=0).fit_resample(*data)
    assert np.bincount(y_res).tolist() == counts
    assert not np.shares_memory(X_res, data[0])


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "bb", "c"]),
        np.array(["a", "bb", "c"], object),
        np.array([-1, 7, 10**12]),
        np.array([254, 255, 256]),
        np.array([0, 2, 3], np.uint8),
        np.array([0.0, 1.0, 2.0], np.float32),
        np.array([1, 2, "x"], object),
        np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "M8[ns]"),
    ],
    ids=repr,
)
def test_any_label_type(Sampler, data, labels):
    X, y = data
    expected_X, expected_y = Sampler(random_state=0).fit_resample(X, y)
    sampler = Sampler(random_state=0)
    X_res, y_res = sampler.fit_resample(X, labels[y])
    assert_array_equal(X_res, expected_X)
    assert_array_equal(y_res, labels[expected_y], strict=True)
    assert list(sampler.sampling_strategy_) == list(labels[1:])


def test_many_classes(Sampler, rng):
    y = rng.permutation(np.repeat(np.arange(20), np.arange(10, 30)))
    sampler = Sampler(random_state=0)
    _, y_res = sampler.fit_resample(rng.normal(size=(len(y), 2)) + 9 * y[:, None], y)
    assert set(Counter(y_res).values()) == {29}
    assert (y[sampler.provenance_.parents] == y_res[len(y) :, None]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, bool])
@pytest.mark.parametrize(
    "container", [sparse.csr_matrix, sparse.csc_matrix, sparse.coo_array, sparse.lil_array]
)
@pytest.mark.parametrize("scaling", [None, "standard", "robust", "minmax"])
def test_sparse_equals_dense(AnySampler, data, container, dtype, scaling):
    X, y = data
    X = (np.round(X, 1) * 3 * (X > 0.9)).astype(dtype)
    sampler = AnySampler(scaling=scaling, k_neighbors=12, random_state=0)
    X_res, _ = sampler.fit_resample(container(X), y)
    assert type(X_res) is container
    assert_array_equal(X_res.toarray(), sampler.fit_resample(X, y)[0], strict=True)


def test_sparse_input_is_neither_densified_nor_tidied(Sampler, rng):
    y = np.repeat([0, 1], [70, 30])
    columns = rng.integers(20, size=(100, 6)) + 10**6 * y[:, None]
    X = sparse.csr_array((rng.random(600), columns.ravel(), np.arange(101) * 6), (100, 2 * 10**6))
    X_res, _ = Sampler(scaling="standard", random_state=0).fit_resample(X, y)
    assert X_res.nnz <= 600 + 40 * 12
    assert_array_equal(X.indices, columns.ravel())


@pytest.mark.parametrize("search", [NearestNeighbors, ExactNeighbors])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_neighbour_estimator_counts_the_row_itself(SegmentSampler, data, search, metric):
    X, y = data
    estimator = search(n_neighbors=4, metric=metric)
    sampler = SegmentSampler(k_neighbors=estimator, sampling_strategy={2: 3000}, random_state=0)
    sampler.fit_resample(X, y)
    distances = cdist(X, X, metric) + np.diag(np.full(300, np.inf))
    members = np.flatnonzero(y == 2)
    graph = members[np.argsort(distances[np.ix_(members, members)])[:, :3]]
    assert oracle.pairs_of(sampler.provenance_) <= {
        (i, j) for i, line in zip(members, graph, strict=True) for j in line
    }
    if hasattr(sampler, "safe_levels_"):
        levels = (y[np.argsort(distances[members])[:, :3]] == 2).sum(axis=1)
        assert_array_equal(sampler.safe_levels_[members], levels)
    assert sampler.k_neighbors_ == {2: 3}
    assert not hasattr(estimator, "n_samples_fit_")


@pytest.mark.parametrize("k", [3, NearestNeighbors(n_neighbors=4)])
def test_a_duplicate_is_a_neighbour_but_the_row_itself_never(SegmentSampler, k):
    y = np.repeat([0, 1], [900, 30])
    sampler = SegmentSampler(k_neighbors=k, random_state=0)
    sampler.fit_resample(y[:, None] * 1.0, y)
    assert (sampler.provenance_.base != sampler.provenance_.neighbor).all()


def test_small_class_uses_all_its_rows_and_warns_once(SegmentSampler, rng):
    y = np.repeat(["big", "small"], [200, 4])
    X = rng.normal(size=(204, 2)) + 9 * (y == "small")[:, None]
    sampler = SegmentSampler(random_state=0)
    with pytest.warns(UserWarning, match="'small' has only 4 rows.*k=3") as caught:
        sampler.fit_resample(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert sampler.k_neighbors_ == {"small": 3}
    assert len(oracle.pairs_of(sampler.provenance_)) == 12


def test_one_row_class_can_be_left_out(AnySampler, data):
    X, y = data
    y[0] = 9
    with pytest.raises(ValueError, match=r"Class 9 has only 1 sample.*sampling_strategy"):
        AnySampler().fit_resample(X, y)
    assert (
        AnySampler(sampling_strategy={1: 99}, random_state=0).fit_resample(X, y)[1] == 9
    ).sum() == 1


@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_random_state(AnySampler, data, make):
    first, again, other = (
        AnySampler(random_state=make(s)).fit_resample(*data)[0] for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_classes_have_independent_streams(Sampler, data):
    both, alone = Sampler(random_state=0), Sampler(random_state=0, sampling_strategy="minority")
    assert_array_equal(both.fit_resample(*data)[0][-160:], alone.fit_resample(*data)[0][-160:])
    weights = both.provenance_.weights[:, 1]
    assert abs(np.corrcoef(weights[:140], weights[140:280])[0, 1]) < 0.3


def test_clone_pickle_and_refit(Sampler, data):
    sampler = Sampler(random_state=0)
    X_res, _ = sampler.fit_resample(*data)
    restored = pickle.loads(pickle.dumps(sampler))
    assert_array_equal(restored.provenance_.weights, sampler.provenance_.weights)
    for other in (restored, clone(sampler)):
        assert_array_equal(other.fit_resample(*data)[0], X_res)
    assert not hasattr(sampler, "transform")
    assert not hasattr(sampler, "fit_transform")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"k_neighbors": 0}, "'k_neighbors' parameter"),
        ({"k_neighbors": 2.5}, "'k_neighbors' parameter"),
        ({"k_neighbors": NearestNeighbors(n_neighbors=1)}, "counts the row itself"),
        ({"k_neighbors": NearestNeighbors(metric="precomputed")}, "precomputed"),
        ({"scaling": "zscore"}, "'scaling' parameter"),
        ({"n_jobs": 0}, "'n_jobs' parameter"),
        ({"random_state": -1}, "'random_state' parameter"),
        ({"sampling_strategy": 1.5}, "'sampling_strategy' parameter"),
        ({"sampling_strategy": "majority"}, "'sampling_strategy' parameter"),
        ({"sampling_strategy": {7: 100}}, r"class 7, which is not among the classes \[0, 1, 2\]"),
        ({"sampling_strategy": {1: 10}}, "10 rows of class 1, which has 60"),
        ({"sampling_strategy": {1: 70.5}}, "whole number"),
        ({"sampling_strategy": lambda y: 3}, "must return a dict"),
        ({"categorical_features": [9]}, "categorical_features has 9"),
        ({"categorical_features": [0, 0, 1, 0]}, "meant as a mask"),
        ({"categorical_features": [True]}, "mask of length 1"),
    ],
)
def test_bad_parameters(AnySampler, data, parameters, message):
    with pytest.raises(ValueError, match=message):
        AnySampler(**parameters).fit_resample(*data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, X[:, 0]), "continuous"),
        (lambda X, y: (X, y[1:]), "X has 300 rows and y has 299"),
        (lambda X, y: (X[:0], y[:0]), "empty"),
        (lambda X, y: ([], []), "empty"),
        (lambda X, y: (X[:, :0], y), "no columns"),
        (lambda X, y: (X[:, 0], y), "2D table"),
        (lambda X, y: ([[1, 2], [3]], [0, 1]), "rows of equal length"),
        (lambda X, y: (X, y * 0), "more than 1 class"),
        (lambda X, y: (X, None), "requires y"),
        (lambda X, y: (X, np.where(y == 2, np.nan, y)), "missing label"),
        (lambda X, y: (X, np.column_stack([y, y])), "Multilabel"),
        (lambda X, y: (X * [1, 1, np.inf, 1], y), "Column 2 .* infinite"),
        (lambda X, y: (np.asfortranarray(X * [1, 1, np.inf, 1]), y), "Column 2 .* infinite"),
        (lambda X, y: (sparse.csr_array(X * [1, np.inf, 1, 1]), y), "Column 1 .* infinite"),
        (lambda X, y: (X * [1, 1, 1, 1e200], y), "Column 3 .* too large"),
        (lambda X, y: (np.ma.masked_less(X, 0), y), "masked array"),
    ],
)
def test_bad_data(Sampler, data, spoil, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Sampler().fit_resample(*spoil(*data))


def test_dense_only_metric_on_wide_flags(rng):
    X = rng.random((60, 90)) < 0.3
    simulator = SmoteSimulator(k_neighbors=NearestNeighbors(n_neighbors=2, metric="hamming"))
    _, p = simulator.fit(X).sample(200, return_provenance=True)
    distances = cdist(X, X, "hamming") + np.eye(60)
    assert_array_equal(distances[p.base, p.neighbor], distances.min(axis=1)[p.base])
