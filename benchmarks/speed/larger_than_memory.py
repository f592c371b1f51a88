"""Measure smote_geom.dask: python -m benchmarks.speed.larger_than_memory [capacity | overhead]

capacity: two workers of 1 GB resample a 4 GB Parquet folder and stream 100 million rows. It
needs about 13 GB of temporary disk. overhead: time against memory, on data that fits.
"""

import argparse
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from dask.callbacks import Callback
from distributed import Client, LocalCluster, wait

import smote_geom.dask
from smote_geom import SafeCloudSampler, SafeLevelSmoteSampler, SmoteSimulator

from ..printing import print_table
from .timing import make_data, race, shape_name

N_FILES, ROWS_PER_FILE, N_COLUMNS, RARE_SHARE = 128, 65_536, 64, 0.002
LIMIT = 10**9


@contextmanager
def cluster(folder=None, memory_limit=None):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            local_directory=folder,
            host="127.0.0.1",
            dashboard_address=None,
        ) as workers,
        Client(workers) as client,
    ):
        yield client


def watched(call):
    """Return the result, the seconds, and the peak memory of this process and of any child."""
    done, peaks = threading.Event(), [0, 0]
    me = psutil.Process()
    children = me.children(recursive=True)

    def watch():
        while not done.wait(0.02):
            peaks[0] = max(peaks[0], me.memory_info().rss)
            peaks[1] = max(peaks[1], *(child.memory_info().rss for child in children))

    thread, start = threading.Thread(target=watch), time.perf_counter()
    thread.start()
    try:
        result = call()
    finally:
        done.set()
        thread.join()
    if not all(child.is_running() for child in children) or max(peaks) > LIMIT:
        raise RuntimeError(f"A worker was restarted, or a process passed the limit: {peaks}")
    return result, time.perf_counter() - start, *(peak / 1e6 for peak in peaks)


def write_part(folder, index):
    rng = np.random.default_rng(index)
    y = (rng.random(ROWS_PER_FILE) < RARE_SHARE).astype(np.int8)
    frame = pd.DataFrame(rng.normal(size=(ROWS_PER_FILE, N_COLUMNS)) + 0.7 * y[:, None])
    frame.add_prefix("x").assign(label=y).to_parquet(
        folder / f"{index}.parquet", use_dictionary=False
    )


def balance(sampler, source, destination):
    frame = dd.read_parquet(source)
    X, y = smote_geom.dask.fit_resample(sampler, frame.drop(columns="label"), frame["label"])
    X.assign(label=y).to_parquet(
        destination, write_index=False, use_dictionary=False, overwrite=True
    )
    return dd.read_parquet(destination)["label"].value_counts().compute().tolist()


def capacity():
    rows = []
    with tempfile.TemporaryDirectory() as folder, cluster(folder, LIMIT):
        source, destination = Path(folder, "source"), Path(folder, "balanced")
        source.mkdir()
        dask.compute(*(dask.delayed(write_part)(source, index) for index in range(N_FILES)))
        size = sum(path.stat().st_size for path in source.iterdir()) / 1e9
        print(
            f"Source: {shape_name(N_FILES * ROWS_PER_FILE, N_COLUMNS, RARE_SHARE)}, {size:.1f} GB"
        )
        for sampler in (
            SmoteSimulator(scaling="standard"),
            SafeLevelSmoteSampler(m_neighbors=5),
            SafeCloudSampler(),
        ):
            counts, *costs = watched(lambda s=sampler: balance(s, source, destination))
            rows.append([f"`{sampler}`", "classes of {:,} and {:,} rows".format(*counts), *costs])
        simulator = SmoteSimulator().fit(make_data(10_000, 20, 0)[0])
        new = smote_geom.dask.sample(simulator, 10**8)
        mean, *costs = watched(new.mean(axis=0).compute)
        error = np.abs(mean - simulator.moments()[0]).max()
        rows.append(
            ["`sample`, 100,000,000 x 20", f"mean within {error:.0e} of `moments()`", *costs]
        )
    print_table(["Job", "Result", "Seconds", "Client peak (MB)", "Worker peak (MB)"], rows)


def overhead():
    rows = []
    for sampler, shape in [
        (SmoteSimulator(), (400_000, 20, 0.05)),
        (SmoteSimulator(), (4_000_000, 20, 0.05)),
        (SmoteSimulator(), (1_500_000, 4, 0.1)),
        (SmoteSimulator(), (15_000_000, 4, 0.1)),
        (SafeLevelSmoteSampler(m_neighbors=5), (100_000, 20, 0.03)),
        (SafeLevelSmoteSampler(m_neighbors=5), (1_000_000, 20, 0.03)),
    ]:
        X, y = make_data(*shape)
        chunked = [da.from_array(part, chunks=(250_000, *part.shape[1:])) for part in (X, y)]

        def on_dask(sampler=sampler, inputs=chunked):
            return dask.compute(
                *(part.sum() for part in smote_geom.dask.fit_resample(sampler, *inputs))
            )

        def in_memory(sampler=sampler, X=X, y=y):
            return [part.sum() for part in sampler.fit_resample(X, y)]

        finished = []
        with Callback(posttask=lambda key, *_, log=finished: log.append(key)):
            on_dask()
        with cluster() as client:
            placed = dask.persist(*chunked)
            wait(placed)

            def on_threads(call=on_dask):
                with dask.config.set(scheduler="threads"):
                    call()

            memory, *others = race(in_memory, on_threads, lambda f=on_dask, p=placed: f(inputs=p))
            client.cancel(placed)
        rows.append([f"{type(sampler).__name__}, {shape_name(*shape)}", memory / 1000])
        rows[-1] += [f"{t / 1000:.2f} ({t / memory:.1f}x)" for t in others] + [len(finished)]
    print_table(["Job", "In memory (s)", "Default scheduler (s)", "Two workers (s)", "Tasks"], rows)


if __name__ == "__main__":
    sections = {"capacity": capacity, "overhead": overhead}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    warnings.filterwarnings("ignore", "Sending large graph|Class .* is nearly all noise")
    # Capacity goes first, while this process is still small.
    for section in sorted(parser.parse_args().sections):
        sections[section]()
