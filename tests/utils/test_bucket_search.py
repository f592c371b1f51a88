import numpy as np
import pytest
from numpy.testing import assert_array_equal

from smote_geom._utils import BucketSearch


@pytest.mark.parametrize("size", [0, 1, 2, 50, 40_000])
@pytest.mark.parametrize("spread", [1e-300, 1, 1e150])
def test_equals_a_binary_search(size, spread, rng):
    boundaries = np.sort(spread * rng.standard_t(2, size).round(2) / 1e4)
    near = [np.nextafter(boundaries, side) for side in (-np.inf, np.inf)]
    values = np.concatenate([boundaries, *near, spread * rng.normal(size=999), [np.nan, 1e150]])
    values = np.array([values, -values]).T
    expected = np.searchsorted(boundaries, values, side="right")
    assert_array_equal(BucketSearch(boundaries).count_up_to(values), expected)
