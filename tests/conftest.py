import numpy as np
import pytest
from sklearn.datasets import load_iris

from smote_geom import (
    AdasynSampler,
    BorderlineSmoteSampler,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


SAMPLERS = [
    SmoteSimulator,
    SafeLevelSmoteSampler,
    BorderlineSmoteSampler,
    AdasynSampler,
    SafeCloudSampler,
]


@pytest.fixture(
    params=[SmoteSimulator, SafeLevelSmoteSampler, SafeCloudSampler],
    ids=["smote", "safe_level", "safe_cloud"],
)
def Sampler(request):
    """One that searches within classes only, one that searches all rows, and one with clouds."""
    return request.param


@pytest.fixture(params=[SmoteSimulator, SafeLevelSmoteSampler], ids=["smote", "safe_level"])
def SegmentSampler(request):
    """For tests of what holds only between two parents."""
    return request.param


@pytest.fixture(params=SAMPLERS)
def AnySampler(request):
    return request.param


@pytest.fixture
def data(rng):
    """Three overlapping classes of 200, 60 and 40 rows, shuffled and without ties."""
    y = rng.permutation(np.repeat([0, 1, 2], [200, 60, 40]))
    return rng.normal(size=(300, 4)) + 2.2 * np.eye(4)[y], y


@pytest.fixture
def versicolor():
    X, y = load_iris(return_X_y=True)
    return X[y == 1]
