import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import SmoteSimulator


def parents(X, **parameters):
    simulator = SmoteSimulator(geometry="cloud", random_state=0, **parameters).fit(X)
    return simulator.sample(2_000, return_provenance=True)[1]


@pytest.fixture
def related_and_noise(rng):
    """Two related numbers and a related flag, then three numbers and three flags of noise."""
    first = rng.normal(size=1_000)
    related = [first, first + 0.2 * rng.normal(size=1_000), first + rng.normal(size=1_000) > 0]
    return np.column_stack([*related, rng.normal(size=(1_000, 3)), rng.random((1_000, 3)) < 0.5])


def test_related_columns_choose_the_neighbours(related_and_noise):
    X = related_and_noise
    gaps = {}
    for scaling in ("standard", "association"):
        p = parents(X, scaling=scaling)
        gaps[scaling] = np.abs(X[p.parents] - X[p.base][:, None]).mean(axis=(0, 1))
    assert (gaps["association"][:2] < 0.7 * gaps["standard"][:2]).all()
    assert (gaps["association"][3:6] > gaps["standard"][3:6]).all()


def test_it_is_what_auto_means_for_a_cloud_whatever_the_units_or_storage(related_and_noise):
    X = related_and_noise
    expected = parents(X, scaling="association").parents
    assert_array_equal(parents(X * 2.0 ** np.arange(-8, 10, 2)).parents, expected)
    assert_array_equal(parents(sparse.csr_array(X)).parents, expected)
    assert SmoteSimulator(geometry="cloud").fit(X).scaling_ == "association"
    assert SmoteSimulator().fit(X[:, :2]).scaling_ is None
