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

from smote_geom import (
    AdasynSampler,
    BorderlineSmoteSampler,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
)

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402
import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402
import pandas as pd  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
from dask.callbacks import Callback  # noqa: E402

import smote_geom.dask  # noqa: E402
from smote_geom._space import relevance  # noqa: E402
from smote_geom.dask import _search, _table  # noqa: E402

from ..tables.linked import linked_table  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Class .* is nearly all noise")


@pytest.fixture(params=["128MiB", "2KiB"], ids=["one_block", "many_blocks"])
def block_size(request):
    with dask.config.set({"array.chunk-size": request.param}):
        yield


@pytest.fixture(params=["128MiB", "8KiB"], ids=["one_block", "many_blocks"])
def frame_block_size(request):
    """The frame's objects make its rows large, so as many blocks take more bytes."""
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


def with_typed_text(rows):
    """Dask's output holds object text in Dask's own string dtype."""
    frame = pd.DataFrame(rows)
    text = [
        name
        for name, column in frame.items()
        if column.dtype == object and all(isinstance(cell, str) for cell in column.dropna())
    ]
    return frame.astype(dict.fromkeys(text, "string[pyarrow]"))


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
                pd.DataFrame(lazy.compute()), with_typed_text(wanted), check_exact=True
            )
    assert sampler.sampling_strategy_ == in_memory.sampling_strategy_
    assert_array_equal(sampler.provenance_.parents, in_memory.provenance_.parents)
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


def test_unknown_chunk_sizes_and_one_hot_labels(AnySampler, data):
    X, y = data
    X_lazy, keep = da.from_array(X, chunks=(50, -1)), X[:, 0] > -1
    X_lazy = X_lazy[X_lazy[:, 0] > -1]
    assert np.isnan(X_lazy.shape[0])
    one_hot = np.eye(3, dtype=bool)[y[keep]]
    assert_same_as_in_memory(AnySampler(random_state=0), X[keep], one_hot, X_lazy, one_hot)


def test_scales_from_a_subset_of_tall_data(AnySampler, rng):
    X, y = np.round(rng.normal(size=(130_000, 2)), 2), rng.random(130_000) < 0.1
    sampler = AnySampler(scaling="standard", sampling_strategy=0.2, random_state=0)
    assert_same_as_in_memory(sampler, X, y, da.from_array(X, chunks=(33_333, 2)), y)


@pytest.mark.parametrize(
    "sampler",
    [
        SmoteSimulator(),
        SmoteSimulator(preserve="moments", categorical_features=["count"], scaling=None),
        SmoteSimulator(geometry="cloud", preserve="moments", scaling="relevance"),
        SafeCloudSampler(linked_columns=[["x", "shop"]], column_types={"count": "category"}),
        BorderlineSmoteSampler(scaling="relevance"),
        AdasynSampler(),
        SmoteSimulator(geometry="cloud"),
        SafeLevelSmoteSampler(),
        SafeLevelSmoteSampler(single_pass=True, m_neighbors=9, scaling="robust"),
    ],
    ids=repr,
)
def test_mixed_frames(sampler, frame, data, frame_block_size):
    y = pd.Series(np.array(["no", "odd", "rare"])[data[1]], name="label")
    X_lazy, y_lazy = partitioned(frame, [0, 0, 40, 41, 220, 300]), partitioned(y, [0, 99, 300])
    assert_same_as_in_memory(sampler.set_params(random_state=0), frame, y, X_lazy, y_lazy)


@pytest.mark.parametrize("subset_rows", [400, 100_000])
def test_types_and_links(AnySampler, subset_rows, monkeypatch, rng):
    monkeypatch.setattr("smote_geom._io.subset.SUBSET_ROWS", subset_rows)
    X = linked_table(rng, 600)
    y = pd.Series(rng.random(600) < 0.1)
    lazy = partitioned(X, [0, 150, 151, 600])
    sampler = AnySampler(sampling_strategy=0.4, random_state=0)
    with dask.config.set({"array.chunk-size": "32KiB"}):
        assert_same_as_in_memory(sampler, X, y, lazy, y)
    assert sampler.links_ == clone(sampler).fit(X, y).links_ != []


def test_labelled_sample(rng):
    X, y = linked_table(rng, 300), pd.Series(rng.integers(3, size=300), name="label")
    simulator = SmoteSimulator(geometry="cloud", preserve="marginals", random_state=0).fit(X, y)
    rows, labels = dask.compute(*smote_geom.dask.sample(simulator, 50, 7, return_y=True))
    expected = simulator.sample(50, return_y=True)
    pd.testing.assert_frame_equal(rows, expected[0])
    pd.testing.assert_series_equal(labels, expected[1])


def test_no_task_sees_a_whole_class(monkeypatch, rng):
    # The client reads a subset of bounded size, which would here be the whole table.
    monkeypatch.setattr("smote_geom._io.subset.SUBSET_ROWS", 300)
    sizes = []
    for module in (_table, _search):
        name = "read_table" if module is _table else "nearest_rows"
        original = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda X, *a, f=original, **k: sizes.append(len(X)) or f(X, *a, **k)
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
    expected = with_typed_text(simulator.sample(30, random_state=5))
    pd.testing.assert_frame_equal(lazy.compute(), expected)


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


def test_pure_delayed_changes_no_row(Sampler, data, block_size):
    X, y = data
    with dask.config.set(delayed_pure=True):
        assert_same_as_in_memory(Sampler(random_state=0), X, y, da.from_array(X, (70, -1)), y)
        simulator = SmoteSimulator(random_state=0).fit(X)
        assert_array_equal(
            smote_geom.dask.sample(simulator, 40, 10).compute(), simulator.sample(40)
        )


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
@pytest.mark.parametrize("short_rows", [0, 500, 950])
def test_long_text_gives_blocks_of_the_documented_size(rng, dtype, short_rows):
    text = ["a"] * short_rows + [f"{row:01000}" for row in range(1000 - short_rows)]
    X = pd.DataFrame({"x": rng.normal(size=1000), "text": pd.Series(text, dtype=dtype)})
    y = np.arange(1000) >= 950
    with dask.config.set({"array.chunk-size": "200kB"}):
        lazy = partitioned(X, [0, 500, 1000])
        resampled = smote_geom.dask.fit_resample(SmoteSimulator(), lazy, y)[0].partitions[2:]
        simulator = SmoteSimulator(column_types={"text": "category"}).fit(X, y)
        sampled = smote_geom.dask.sample(simulator, 900, label=True)
    for rows in (resampled, sampled):
        sizes = [part.compute().memory_usage(deep=True).sum() for part in rows.to_delayed()]
        assert 80_000 < max(sizes) < 105_000


def test_parquet_with_a_null_in_one_file(Sampler, rng, tmp_path, block_size):
    (tmp_path / "in").mkdir()
    for file in range(3):
        counts, flags = rng.integers(99, size=40).tolist(), (rng.random(40) < 0.5).tolist()
        if file == 1:
            counts[0] = flags[1] = None
        columns = {"count": counts, "flag": flags, "x": rng.normal(size=40)}
        labels = ["rare" if file == 2 and row < 20 else "usual" for row in range(40)]
        pq.write_table(pa.table(columns | {"y": labels}), tmp_path / "in" / f"{file}.parquet")
    whole, lazy = pd.read_parquet(tmp_path / "in"), dd.read_parquet(tmp_path / "in")
    names = list(columns)
    X, y = Sampler(random_state=0).fit_resample(whole[names], whole.y)
    X_lazy, y_lazy = smote_geom.dask.fit_resample(Sampler(random_state=0), lazy[names], lazy.y)
    X_lazy.assign(y=y_lazy).to_parquet(tmp_path / "out", write_index=False)
    written = dd.read_parquet(tmp_path / "out").compute().reset_index(drop=True)
    pd.testing.assert_frame_equal(written[names], X.astype({"flag": "boolean"}), check_exact=True)
    assert written.y.tolist() == y.tolist()


def test_x_and_y_from_two_reads_of_one_parquet_folder(data, tmp_path):
    # Dask joins more files into a partition the fewer of their columns are read.
    data = data[0][:, :2], data[1]
    whole = pd.DataFrame(data[0], columns=["a", "b"]).assign(y=data[1], unused=1)
    dd.from_pandas(whole, 8).to_parquet(tmp_path)
    X, y = (dd.read_parquet(tmp_path, columns=names) for names in (["a", "b"], ["y"]))
    sampler = SmoteSimulator(random_state=0)
    X_res, y_res = dask.compute(*smote_geom.dask.fit_resample(sampler, X, y["y"]))
    assert_array_equal(X_res.assign(y=y_res.to_numpy()), np.c_[sampler.fit_resample(*data)])


def test_classes_in_batches_give_the_same_rows(data, monkeypatch):
    expected = SafeCloudSampler(random_state=0).fit_resample(*data)[0]
    monkeypatch.setattr(relevance, "_BYTES_PER_BATCH", 1)
    X, y = (da.from_array(part, 100) for part in data)
    assert_array_equal(
        smote_geom.dask.fit_resample(SafeCloudSampler(random_state=0), X, y)[0], expected
    )


def test_object_text_can_be_written(frame, data, tmp_path):
    X, y = frame[["x", "note"]], pd.Series(list("abc"), dtype=object)[data[1]]
    simulator = SmoteSimulator(random_state=0)
    X_lazy, y_lazy = smote_geom.dask.fit_resample(simulator, partitioned(X, [0, 50, 300]), y)
    X_res, y_res = simulator.fit_resample(X, y)
    for name, lazy, expected in [
        ("resampled", X_lazy.assign(y=y_lazy), X_res.assign(y=y_res)),
        ("sampled", smote_geom.dask.sample(simulator.fit(X), 30, 9), simulator.sample(30)),
    ]:
        lazy.to_parquet(tmp_path / name, write_index=False)
        written = dd.read_parquet(tmp_path / name).compute().reset_index(drop=True)
        pd.testing.assert_frame_equal(written, with_typed_text(expected))


def test_tasks_do_not_grow_as_classes_times_partitions(SegmentSampler, rng):
    def count_tasks(n):
        y = np.tile(np.r_[0, 0, :n], n)
        X, keys = rng.normal(size=(len(y), 2)) + y[:, None], []
        with dask.config.set({"array.chunk-size": f"{8 * len(y)}B"}):
            lazy = da.from_array(X, (n + 2, -1))
            with Callback(pretask=lambda key, *_: keys.append(key)):
                assert_same_as_in_memory(SegmentSampler(random_state=0), X, y, lazy, y)
        return len(keys)

    assert count_tasks(45) < 3.5 * count_tasks(15)


SHUFFLES = {
    "merge": lambda rows, keys: rows.merge(keys, on="key", broadcast=False),
    "set_index": lambda rows, _: rows.set_index("key"),
    "sort_values": lambda rows, _: rows.sort_values("key"),
    "shuffle": lambda rows, _: rows.shuffle("key"),
}


@pytest.fixture
def keyed(rng):
    """Rows whose label follows from their cells, and a table to merge them with."""
    number = np.arange(600)
    rows = pd.DataFrame({"number": number, "key": rng.integers(30, size=600), "y": number % 5 == 0})
    rows = rows.assign(x=100 * rows.y + rng.random(600), text=rows.y.astype(str))
    keys = pd.DataFrame({"key": range(30), "unused": 1})
    return dd.from_pandas(rows, npartitions=6), dd.from_pandas(keys, npartitions=3)


def assert_shuffled_rows_keep_labels_and_parents(shuffled):
    sampler = SafeLevelSmoteSampler(random_state=0)
    X_lazy, y_lazy = smote_geom.dask.fit_resample(
        sampler, shuffled[["number", "x", "text"]], shuffled.y
    )
    X, y = X_lazy.compute(), y_lazy.compute()
    assert sorted(X.number[:600]) == list(range(600))
    assert_array_equal(y, X.x > 50)
    expected, _ = clone(sampler).fit_resample(X[:600], y[:600])
    pd.testing.assert_frame_equal(X, expected, check_exact=True)
    pd.testing.assert_frame_equal(X_lazy.partitions[-1].compute(), X[X_lazy.divisions[-2] :])


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_shuffled_rows_keep_labels_and_parents(keyed, shuffle):
    with dask.config.set(num_workers=4):
        assert_shuffled_rows_keep_labels_and_parents(SHUFFLES[shuffle](*keyed))


def test_sorted_rows_stay_sorted(keyed):
    rows = keyed[0].sort_values("key")
    X, _ = smote_geom.dask.fit_resample(SmoteSimulator(), rows[["key", "x"]], rows.y)
    assert X.compute().key[:600].is_monotonic_increasing


def assert_unshared_shuffles_are_refused(shuffled):
    X, y = shuffled[["number", "x"]], shuffled.y
    for pair in [(X, np.arange(600) % 5 == 0), (X.to_dask_array(), y.to_dask_array())]:
        with pytest.raises(ValueError, match="columns of one Dask data frame"):
            smote_geom.dask.fit_resample(SmoteSimulator(), *pair)


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_labels_from_outside_a_shuffle_are_refused(keyed, shuffle):
    assert_unshared_shuffles_are_refused(SHUFFLES[shuffle](*keyed))


@pytest.mark.parametrize("as_array", [False, True])
def test_a_random_source_fails(keyed, rng, as_array):
    rows = keyed[0][["x", "number"]].map_partitions(
        lambda part: part.iloc[rng.permutation(len(part))]
    )
    with pytest.raises(RuntimeError, match="gave other rows"):
        smote_geom.dask.fit_resample(
            SmoteSimulator(), rows.values if as_array else rows, keyed[0].y
        )


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("column", ["x", "count", "when", "shop", "plan", "note", "price"])
def test_a_cell_that_changes_later_fails(frame, data, column, is_shuffled, tmp_path):
    source = frame.reset_index(drop=True).assign(y=data[1], key=np.arange(300) % 7)
    paths = [tmp_path / "first", tmp_path / "second"]
    source[:150].to_pickle(paths[0])
    source[150:].to_pickle(paths[1])
    with dask.config.set({"dataframe.convert-string": False}):
        rows = dd.from_map(pd.read_pickle, paths, meta=source[:0])
    rows = rows.shuffle("key") if is_shuffled else rows
    X, _ = smote_geom.dask.fit_resample(SmoteSimulator(), rows[list(frame)], rows.y)
    X.compute()
    source.loc[source[column].last_valid_index(), column] = None
    source[150:].to_pickle(paths[1])
    with pytest.raises(RuntimeError, match="files may have changed"):
        X.compute()


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


def test_on_worker_processes(client, Sampler, frame, data, frame_block_size):
    y, lazy = pd.Series(data[1]), partitioned(frame, [0, 100, 100, 300])
    with distributed.get_task_stream() as stream:
        assert_same_as_in_memory(Sampler(random_state=0), frame, y, lazy, y)
    assert any("_search_pair" in str(task["key"]) for task in stream.data)


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_peer_to_peer_shuffles(client, keyed, shuffle):
    with distributed.get_task_stream() as stream:
        assert_shuffled_rows_keep_labels_and_parents(SHUFFLES[shuffle](*keyed))
    assert any("shuffle-barrier" in str(task["key"]) for task in stream.data)
    assert_unshared_shuffles_are_refused(SHUFFLES[shuffle](*keyed))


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


@pytest.mark.parametrize(
    "how", [{"broadcast": True}, {"broadcast": False, "shuffle_method": "tasks"}]
)
def test_joins_whose_order_follows_the_selected_columns(how, tmp_path, rng):
    left = pd.DataFrame(rng.normal(size=(900, 3)), columns=list("xzw"))
    left = left.assign(k=rng.integers(50, size=900), y=left.x > 1)
    dd.from_pandas(left, 8).to_parquet(tmp_path / "left")
    dd.from_pandas(pd.DataFrame({"k": range(50), "v": 1.0}), 2).to_parquet(tmp_path / "right")
    left, right = (dd.read_parquet(tmp_path / name) for name in ("left", "right"))
    merged = left.merge(right, on="k", **how)
    X, y = merged[["x", "z", "v"]], merged.y
    for apart in [(X.values, y.values), (X, y.compute())]:
        with pytest.raises(ValueError, match="Pass columns of one Dask data frame"):
            smote_geom.dask.fit_resample(SmoteSimulator(), *apart)
    X_res, y_res = smote_geom.dask.fit_resample(SmoteSimulator(), X, y)
    assert_array_equal(X_res.compute().x > 1, y_res.compute())
