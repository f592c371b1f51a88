import itertools
import os
import signal
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from smote_geom import SafeLevelSmoteSampler, SmoteSimulator

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402
import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402
import pandas as pd  # noqa: E402

import smote_geom.dask  # noqa: E402
from smote_geom.dask import _neighborhoods, _table  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Class .* is nearly all noise")


@pytest.fixture(params=["128MiB", "2KiB"], ids=["one_block", "many_blocks"])
def block_size(request):
    with dask.config.set({"array.chunk-size": request.param}):
        yield


@pytest.fixture
def frame(rng):
    n = 300
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n).round(1),
            "count": pd.array(rng.integers(5, size=n), "Int64"),
            "when": pd.Timestamp("2024", tz="UTC") + pd.to_timedelta(rng.integers(9, size=n), "D"),
            "shop": pd.Categorical(rng.integers(90, size=n)),
            "plan": pd.array(rng.choice(["a", "b"], n), "string[pyarrow]"),
            "note": pd.Series([None] * 100 + list(rng.choice(["u", "v"], 200)), dtype=object),
            "price": [Decimal(int(cents)) / 100 for cents in rng.integers(500, size=n)],
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.05).set_axis(rng.permutation(n))


def partitioned(frame, cuts):
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in itertools.pairwise(cuts)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(parts, meta=frame.iloc[:0])


def assert_same_as_in_memory(sampler, X, y, X_lazy, y_lazy):
    in_memory = clone(sampler)
    expected = in_memory.fit_resample(X, y)
    found = smote_geom.dask.fit_resample(sampler, X_lazy, y_lazy)
    for lazy, wanted in zip(found, expected, strict=True):
        if isinstance(wanted, np.ndarray):
            assert lazy.shape == wanted.shape
            assert_array_equal(lazy.compute(), wanted, strict=True)
        else:
            pd.testing.assert_frame_equal(
                pd.DataFrame(lazy.compute()), pd.DataFrame(wanted), check_exact=True
            )
    assert sampler.sampling_strategy_ == in_memory.sampling_strategy_
    assert_array_equal(sampler.provenance_.neighbor, in_memory.provenance_.neighbor)
    assert_array_equal(getattr(sampler, "safe_levels_", 0), getattr(in_memory, "safe_levels_", 0))


@pytest.mark.parametrize("scaling", [None, "standard", "robust", "minmax"])
@pytest.mark.parametrize("kind", ["plain", "tied", "sorted", "wide_float32"])
def test_arrays_under_uneven_partitions(Sampler, data, block_size, scaling, kind):
    X, y = data
    if kind == "tied":
        X = np.round(X / 3, 1)
    elif kind == "sorted":
        X, y = np.round(X[np.argsort(y)]).astype(np.int16), np.sort(y)
    elif kind == "wide_float32":
        X = np.hstack([X, X**2]).astype(np.float32)
    X_lazy = da.from_array(X, chunks=((1, 0, 170, 3, 126, 0), 3))
    sampler = Sampler(scaling=scaling, random_state=0)
    assert_same_as_in_memory(sampler, X, y, X_lazy, da.from_array(y, chunks=77))


def test_unknown_chunk_sizes_and_one_hot_labels(Sampler, data):
    X, y = data
    X_lazy, keep = da.from_array(X, chunks=(50, -1)), X[:, 0] > -1
    X_lazy = X_lazy[X_lazy[:, 0] > -1]
    assert np.isnan(X_lazy.shape[0])
    one_hot = np.eye(3, dtype=bool)[y[keep]]
    assert_same_as_in_memory(Sampler(random_state=0), X[keep], one_hot, X_lazy, one_hot)


def test_scales_from_a_subset_of_tall_data(Sampler, rng):
    X, y = np.round(rng.normal(size=(130_000, 2)), 2), rng.random(130_000) < 0.1
    sampler = Sampler(scaling="standard", sampling_strategy=0.2, random_state=0)
    assert_same_as_in_memory(sampler, X, y, da.from_array(X, chunks=(33_333, 2)), y)


@pytest.mark.parametrize(
    "sampler",
    [
        SmoteSimulator(),
        SmoteSimulator(preserve="moments", categorical_features=["count"], scaling=None),
        SafeLevelSmoteSampler(),
        SafeLevelSmoteSampler(single_pass=True, m_neighbors=9, scaling="robust"),
    ],
    ids=repr,
)
def test_mixed_frames(sampler, frame, data, block_size):
    y = pd.Series(np.array(["no", "odd", "rare"])[data[1]], name="label")
    X_lazy, y_lazy = partitioned(frame, [0, 0, 40, 41, 220, 300]), partitioned(y, [0, 99, 300])
    assert_same_as_in_memory(sampler.set_params(random_state=0), frame, y, X_lazy, y_lazy)


def test_no_task_sees_a_whole_class(monkeypatch, rng):
    sizes = []
    for module in (_table, _neighborhoods):
        name = "read_table" if module is _table else "nearest_rows"
        original = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda X, *a, f=original: sizes.append(len(X)) or f(X, *a)
        )
    X, y = rng.normal(size=(2500, 2)), np.arange(2500) % 5 < 2
    with dask.config.set({"array.chunk-size": "6400B"}):
        X_res, _ = smote_geom.dask.fit_resample(SafeLevelSmoteSampler(), da.from_array(X, 200), y)
        assert len(X_res.compute()) == 3000
    assert max(sizes) <= 400


@pytest.mark.parametrize("chunks", [7, "auto"])
@pytest.mark.parametrize("preserve", [None, "marginals"])
def test_sample(frame, versicolor, chunks, preserve):
    simulator = SmoteSimulator(preserve=preserve, random_state=0).fit(versicolor)
    assert_array_equal(
        smote_geom.dask.sample(simulator, 30, chunks).compute(), simulator.sample(30)
    )
    assert smote_geom.dask.sample(simulator, 0).compute().shape == (0, 4)
    lazy = smote_geom.dask.sample(simulator.fit(frame), 30, chunks, random_state=5)
    pd.testing.assert_frame_equal(lazy.compute(), simulator.sample(30, random_state=5))


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("k_neighbors", NearestNeighbors()),
        ("scaling", StandardScaler()),
        ("preserve", "marginals"),
        ("categorical_features", lambda X: [0]),
    ],
)
def test_undistributable_options_are_refused_by_name(data, option, value):
    with pytest.raises(ValueError, match=f"{option}.*cannot be distributed"):
        smote_geom.dask.fit_resample(SmoteSimulator(**{option: value}), *map(da.from_array, data))


def test_wrong_inputs(Sampler, data):
    X, y = data
    for arguments in [(da.from_array(X), y), (X, da.from_array(y)), (dd.from_array(X), y)]:
        with pytest.raises(TypeError, match=r"smote_geom\.dask\.fit_resample"):
            Sampler().fit_resample(*arguments)
    with pytest.raises(TypeError, match="must be a Dask"):
        smote_geom.dask.fit_resample(Sampler(), X, y)
    with pytest.raises(ValueError, match="X has 300 rows and y has 299"):
        smote_geom.dask.fit_resample(Sampler(), da.from_array(X), y[1:])
    with pytest.raises(ValueError, match=r"Column 1 .* infinite"):
        smote_geom.dask.fit_resample(Sampler(), da.from_array(X * [1, np.inf, 1, 1]), y)
    with pytest.raises(MemoryError, match="too many for one graph"):
        smote_geom.dask.sample(SmoteSimulator().fit(X), 10**12, chunks=10)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


def test_on_worker_processes(client, Sampler, frame, data, block_size):
    y, lazy = pd.Series(data[1]), partitioned(frame, [0, 100, 100, 300])
    with distributed.get_task_stream() as stream:
        assert_same_as_in_memory(Sampler(random_state=0), frame, y, lazy, y)
    assert any("_search_pair" in str(task["key"]) for task in stream.data)


class KillOnce(distributed.WorkerPlugin):
    """The first worker to finish a task of this name ends its own process."""

    name = "kill-once"

    def __init__(self, task_name, marker):
        self.task_name, self.marker = task_name, marker

    def transition(self, key, start, finish, **_):
        if finish == "memory" and self.task_name in str(key) and not os.path.exists(self.marker):
            os.mkdir(self.marker)
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


@pytest.mark.parametrize("task_name", ["_search_pair", "_take_needed"])
def test_a_killed_worker_changes_no_row(client, data, tmp_path, task_name):
    X, y = data
    client.wait_for_workers(2, timeout=60)
    before = set(client.run(os.getpid).values())
    client.register_plugin(KillOnce(task_name, str(tmp_path / "killed")))
    with dask.config.set({"array.chunk-size": "2KiB"}):
        sampler = SafeLevelSmoteSampler(random_state=0)
        assert_same_as_in_memory(sampler, X, y, da.from_array(X, chunks=(60, -1)), y)
    client.wait_for_workers(2, timeout=60)
    assert set(client.run(os.getpid).values()) != before
