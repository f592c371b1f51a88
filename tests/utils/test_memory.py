import subprocess
import sys
import tracemalloc
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import ExactNeighbors, SafeCloudSampler, SmoteSimulator
from smote_geom._space import relevance
from smote_geom._utils import memory


@pytest.fixture(autouse=True, scope="module")
def after_a_first_search():
    """A thread's first search makes a buffer that it keeps, whichever test comes first."""
    ExactNeighbors(n_jobs=1).fit(np.random.default_rng(0).normal(size=(9000, 30))).kneighbors()


def with_peak(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("n_columns", [4, 30])
def test_peak_of_a_cloud_on_a_rare_class(n_columns, rng):
    y = (np.arange(300_000) % 600 == 0).astype(int)
    X = rng.normal(size=(300_000, n_columns)) + 3 * y[:, None]
    output, peak = with_peak(lambda: SafeCloudSampler(n_jobs=2).fit_resample(X, y))
    assert peak <= 1.3 * sum(array.nbytes for array in output)


@pytest.mark.parametrize("n_columns", [4, 30])
def test_peak_is_close_to_the_output_on_tall_data(Sampler, n_columns, rng):
    y = (np.arange(300_000) % 600 == 0).astype(int)
    X = rng.normal(size=(300_000, n_columns)) + 3 * y[:, None]
    output, peak = with_peak(lambda: Sampler(n_jobs=2, random_state=0).fit_resample(X, y))
    assert peak <= 1.25 * sum(array.nbytes for array in output)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_peak_of_a_cloud_does_not_grow_with_the_classes(is_sparse, rng):
    n_classes = 80 if is_sparse else 50
    y = np.append(np.repeat(np.arange(n_classes), 10), np.zeros(3000, int))
    if is_sparse:
        cells = rng.random(9 * len(y)), rng.integers(200_000, size=9 * len(y))
        X = sparse.csr_array((*cells, np.arange(0, 9 * len(y) + 1, 9)), (len(y), 200_000))
    else:
        X = rng.normal(size=(len(y), 128))
    sampler = SafeCloudSampler(sampling_strategy=dict.fromkeys(range(1, n_classes), 12))
    (output, _), peak = with_peak(lambda: sampler.fit_resample(X, y))
    n_input, n_output = ((one.data if is_sparse else one).nbytes for one in (X, output))
    assert peak <= 3 * n_input + n_output + 100e6


@pytest.mark.filterwarnings("ignore:Class .* is nearly all noise")
def test_batches_of_classes_change_no_row(AnySampler, data, monkeypatch):
    sampler = AnySampler(scaling="relevance", random_state=0)
    expected = sampler.fit_resample(*data)[0]
    monkeypatch.setattr(relevance, "_BYTES_PER_BATCH", 1)
    assert_array_equal(sampler.fit_resample(*data)[0], expected)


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


GB = 10**9


@pytest.mark.parametrize(
    ("own_group", "files", "limit"),
    [
        ("0::/", {"memory.max": "max"}, 72),
        ("0::/", {"memory.max": 2 * GB}, 10),
        ("0::/", {"memory.max": 2 * GB, "memory.swap.max": 0}, 2),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 3 * GB}, 11),
        ("0::/job", {"other/memory.max": GB}, 72),
        ("4:memory:/docker/id\n1:cpu:/", {"memory/memory.limit_in_bytes": 2 * GB}, 10),
        ("4:memory:/job", {"memory/job/memory.memsw.limit_in_bytes": 4 * GB}, 4),
    ],
)
def test_a_containers_limit_is_respected(own_group, files, limit, tmp_path, monkeypatch):
    for name, content in (files | {"own": own_group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_OWN_CONTROL_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CONTROL_GROUP_ROOT", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    monkeypatch.setattr("psutil.swap_memory", lambda: SimpleNamespace(total=8 * GB))
    with pytest.raises(MemoryError, match=f"at most {limit}.0 GB"):
        SmoteSimulator(k_neighbors=1).fit([[0.0], [1.0]]).sample(10**12)


@pytest.mark.parametrize("error", [RuntimeError, OSError])
def test_sampling_works_where_swap_cannot_be_measured(error, data, monkeypatch):
    monkeypatch.setattr("psutil.swap_memory", Mock(side_effect=error))
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    simulator = SmoteSimulator().fit(data[0])
    assert simulator.sample(10).shape == (10, 4)
    with pytest.raises(MemoryError, match="iter_samples"):
        simulator.sample(10**12)
