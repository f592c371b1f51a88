from collections import Counter

import numpy as np
import pytest
from imblearn.over_sampling import BorderlineSMOTE
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from smote_geom import AdasynSampler, BorderlineSmoteSampler

from .. import oracle


def assert_drawn_with(weights, sampler, X, y):
    """Each of a base's k segments is drawn in proportion to the base's weight."""
    X_res, y_res = sampler.set_params(sampling_strategy={2: 30_040}).fit_resample(X, y)
    p = sampler.provenance_
    assert np.count_nonzero(y_res == 2) == 30_040
    assert_allclose(X_res[len(X) :], oracle.rows_from(X, p), atol=1e-12)
    counts = Counter(zip(p.base, p.neighbor, strict=True))
    assert set(counts) == {pair for pair in oracle.class_pairs(X, y, 2, 5) if weights[pair[0]]}
    expected = np.array([weights[base] for base, _ in counts], float)
    assert stats.chisquare(list(counts.values()), 30_000 * expected / expected.sum()).pvalue > 0.01


@pytest.mark.parametrize("m", [10, 7])
def test_borderline_bases_are_the_rows_in_danger(data, m):
    X, y = data
    others = m - oracle.safe_levels(X, y, m)
    assert {0, (m - 1) // 2, (m + 1) // 2, m} <= set(others[y == 2])
    sampler = BorderlineSmoteSampler(m_neighbors=m, random_state=0)
    assert_drawn_with((m / 2 <= others) & (others < m), sampler, X, y)
    peer = BorderlineSMOTE(m_neighbors=m)
    peer.fit_resample(X, y)
    assert set(sampler.provenance_.base) == set(peer.in_danger_indices[2])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_borderline_takes_an_estimator_as_m(data, metric):
    search = NearestNeighbors(n_neighbors=8, metric=metric)
    sampler = BorderlineSmoteSampler(m_neighbors=search, sampling_strategy={2: 5000}).fit(*data)
    peer = BorderlineSMOTE(m_neighbors=search)
    peer.fit_resample(*data)
    assert set(sampler.provenance_.base) == set(peer.in_danger_indices[2])
    assert oracle.pairs_of(sampler.provenance_) <= oracle.class_pairs(*data, 2, 5)
    assert sampler.m_neighbors_ == {2: 7}
    with pytest.raises(ValueError, match="m_neighbors estimator counts the row itself"):
        sampler.set_params(m_neighbors__n_neighbors=1).fit(*data)


@pytest.mark.parametrize("n_new", [3, 160, 30_001])
def test_adasyn_gives_each_row_what_it_is_owed(data, n_new):
    X, y = data
    hardness = (5 - oracle.safe_levels(X, y, 5)) * (y == 2)
    owed = n_new * hardness / hardness.sum()
    sampler = AdasynSampler(sampling_strategy={2: 40 + n_new}, random_state=0)
    X_res, _ = sampler.fit_resample(X, y)
    assert_allclose(X_res[len(X) :], oracle.rows_from(X, sampler.provenance_), atol=1e-12)
    excess = np.bincount(sampler.provenance_.base, minlength=len(y)) - owed
    assert abs(excess.sum()) < 1e-6
    # Moving a row from one base to another would round no better.
    assert excess.max() - excess.min() <= 1 + 1e-6


def test_adasyn_draws_a_bases_neighbours_evenly(data):
    assert_drawn_with(5 - oracle.safe_levels(*data, 5), AdasynSampler(random_state=0), *data)


def test_adasyn_favours_no_part_of_a_sorted_file():
    X, y = np.arange(4000.0)[:, None] + 0.5, np.arange(4000) % 4 == 0
    bases = AdasynSampler(sampling_strategy={True: 1200}).fit(X, y).provenance_.base
    assert 80 < np.count_nonzero(bases < 2000) < 120


@pytest.mark.parametrize("Sampler", [BorderlineSmoteSampler, AdasynSampler])
def test_all_rows_are_bases_where_none_qualifies(Sampler, data):
    X, y = data[0] + 99 * data[1][:, None], data[1]
    with pytest.warns(UserWarning, match="Class 2 has no row that.*all its rows") as caught:
        assert_drawn_with(np.ones(300), Sampler(random_state=0), X, y)
    assert [warning.filename for warning in caught] == [__file__]
