import pytest
from sklearn import config_context


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture
def with_routing():
    with config_context(enable_metadata_routing=True):
        yield
