"""The sections of speed.py on mixed tables: large real ones, and one in every container."""

import importlib.util
import sys
from functools import partial
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse

import smote_geom
import smote_geom.dask

from ..datasets import speed_tables
from ..printing import print_table
from .timing import as_ratios, race, resampling, seconds

NO_INFERENCE = {"column_types": "dtypes", "linked_columns": None}
SAMPLERS = [
    smote_geom.SafeCloudSampler,
    smote_geom.SmoteSimulator,
    smote_geom.SafeLevelSmoteSampler,
    smote_geom.BorderlineSmoteSampler,
    smote_geom.AdasynSampler,
]


def load_version(checkout):
    spec = importlib.util.spec_from_file_location(
        "baseline", Path(checkout, "smote_geom/__init__.py")
    )
    sys.modules["baseline"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["baseline"])
    return sys.modules["baseline"]


def jobs(library, X, y):
    return {
        "`SmoteSimulator.fit`": partial(library.SmoteSimulator().fit, X, y),
        "`SmoteSimulator.fit_resample`": resampling(library.SmoteSimulator(), X, y),
        "Safe-Level, m = 5": resampling(library.SafeLevelSmoteSampler(m_neighbors=5), X, y),
    }


def large_tables(baseline=None):
    versions = [smote_geom, *([load_version(baseline)] if baseline else [])]
    rows, costs = [], []
    for name, X, y in speed_tables():
        title = "{}, {:,} x {}".format(name, *X.shape)
        tenth = jobs(smote_geom, X.iloc[::10], y.iloc[::10])
        whole = [jobs(version, X, y) for version in versions]
        for job, small in tenth.items():
            part, ours, *before = race(small, *(calls[job] for calls in whole))
            rows.append([title, job, ours, f"{ours / part:.0f}x"])
            rows[-1] += [before[0], *as_ratios([before[0] / ours])] if before else ["", ""]
        rows.append([title, "SafeCloud", *race(resampling(SAMPLERS[0](), X, y)), "", "", ""])
        costs.append(inference_cost(title, X, y))
    header = ["Table", "Call", "Time (ms)", "Growth from a tenth of the rows"]
    print_table([*header, "Baseline (ms)", "Speed-up"], rows)
    costs.append(inference_cost("mixed, 2,000 x 5,000", *wide_table(2_000, 5_000)))
    print_table(
        ["`SmoteSimulator.fit_resample`", "Time (ms)", "Without inference (ms)", "Inference"], costs
    )


def inference_cost(title, X, y):
    samplers = smote_geom.SmoteSimulator(), smote_geom.SmoteSimulator(**NO_INFERENCE)
    ours, plain = race(*(resampling(sampler, X, y) for sampler in samplers))
    return [title, ours, plain, f"{ours / plain - 1:+.0%}"]


def wide_table(n_rows, n_columns):
    """Measurements, counts, levels, flags and text in turn, with a class of 10%."""
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < 0.1).astype(int)
    makers = [
        lambda: rng.normal(size=n_rows) + y / 2,
        lambda: rng.integers(1000, size=n_rows),
        lambda: rng.choice([1.0, 10, 50, 500], n_rows),
        lambda: rng.random(n_rows) < 0.3,
        lambda: rng.choice(list("abcd"), n_rows),
    ]
    return pd.DataFrame({f"c{i}": makers[i % 5]() for i in range(n_columns)}), y


def calls_on(X, y):
    if isinstance(X, dd.DataFrame):
        return [
            lambda cls=cls: dask.compute(*smote_geom.dask.fit_resample(cls(), X, pd.Series(y)))
            for cls in SAMPLERS
        ]
    preserve = "moments" if sparse.issparse(X) else "marginals"
    simulator = smote_geom.SmoteSimulator(geometry="cloud", preserve=preserve, k_neighbors=15)
    new = simulator.fit(X, y).sample(len(y))
    return [
        *(resampling(cls(), X, y) for cls in SAMPLERS),
        lambda: simulator.fit(X, y).sample(len(y)),
        lambda: smote_geom.fidelity_report(X, new),
        lambda: smote_geom.select_k(X, [3, 5, 10]),
    ]


def containers():
    rows = []
    for n_rows in (1_000, 100_000):
        frame, y = wide_table(n_rows, 10)
        dummies = pd.get_dummies(frame).to_numpy(float)
        for name, X in {
            "NumPy": dummies,
            "sparse": sparse.csr_array(dummies),
            "lists": frame.to_numpy().tolist(),
            "pandas": frame,
            "polars": pl.from_pandas(frame),
            "Arrow": pa.table(frame),
            "Dask": dd.from_pandas(frame, 4),
        }.items():
            turns = 5 if n_rows == 1_000 else 1
            times = [
                1000 * np.median([seconds(call) for _ in range(turns)]) for call in calls_on(X, y)
            ]
            rows.append([f"{name}, {n_rows:,}", *times, *[""] * (8 - len(times))])
    header = ["SafeCloud", "SMOTE", "Safe-Level", "Borderline", "ADASYN", "cloud: fit, sample"]
    print_table(["Container, rows (ms)", *header, "report", "`select_k`"], rows)
