import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from smote_geom import ExactNeighbors, SmoteSimulator


def with_peak(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("n_columns", [4, 30])
def test_peak_is_close_to_the_output_on_tall_data(Sampler, n_columns, rng):
    y = (np.arange(300_000) % 600 == 0).astype(int)
    X = rng.normal(size=(300_000, n_columns)) + 3 * y[:, None]
    output, peak = with_peak(lambda: Sampler(n_jobs=2, random_state=0).fit_resample(X, y))
    assert peak <= 1.25 * sum(array.nbytes for array in output)


def test_search_memory_is_linear_in_the_rows(rng):
    def peak(n_rows):
        search = ExactNeighbors(n_neighbors=1, n_jobs=1).fit(rng.normal(size=(n_rows, 16)))
        return with_peak(lambda: search.kneighbors(return_distance=False))[1]

    assert peak(60_000) < 3.1 * peak(20_000)


def test_impossible_requests_are_refused_with_their_size(Sampler, data):
    message = r"1,000,000,000,\d{3} rows need about 32,000.0 GB.*iter_samples.*Dask"
    with pytest.raises(MemoryError, match=message):
        Sampler(sampling_strategy={1: 10**12}).fit_resample(*data)
    simulator = SmoteSimulator().fit(data[0])
    with pytest.raises(MemoryError, match=message):
        simulator.sample(10**12)
    assert next(simulator.iter_samples(10**12, batch_size=5)).shape == (5, 4)


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced address space limit")
def test_a_memory_cap_is_respected():
    script = """
import resource, psutil, smote_geom
simulator = smote_geom.SmoteSimulator(k_neighbors=1).fit([[0.0], [1.0]])
cap = psutil.Process().memory_info().vms + 10**8
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
simulator.sample(cap // 4)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "iter_samples" in result.stderr.splitlines()[-1]
