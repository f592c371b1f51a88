from collections import Counter

import numpy as np
import pytest
from imblearn.over_sampling import BorderlineSMOTE
from numpy.testing import assert_allclose
from scipy import stats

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


def test_adasyn_bases_follow_the_share_of_other_classes(data):
    assert_drawn_with(5 - oracle.safe_levels(*data, 5), AdasynSampler(random_state=0), *data)


@pytest.mark.parametrize("Sampler", [BorderlineSmoteSampler, AdasynSampler])
def test_all_rows_are_bases_where_none_qualifies(Sampler, data):
    X, y = data[0] + 99 * data[1][:, None], data[1]
    with pytest.warns(UserWarning, match="Class 2 has no row that.*all its rows") as caught:
        assert_drawn_with(np.ones(300), Sampler(random_state=0), X, y)
    assert [warning.filename for warning in caught] == [__file__]
