"""Every container, and the tools for simulation."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from imblearn.over_sampling import SMOTENC
from scipy import sparse

import smote_geom
import smote_geom.dask
from smote_geom import SmoteSimulator

from ..printing import print_table
from .real_tables import wide_table
from .synthetic import pair
from .timing import SlowPeer, compare, make_data, race, resampling, seconds

SMALL_ROWS, LARGE_ROWS = 1_000, 100_000
SAMPLERS = [
    smote_geom.SafeCloudSampler,
    smote_geom.SmoteSimulator,
    smote_geom.SafeLevelSmoteSampler,
    smote_geom.BorderlineSmoteSampler,
    smote_geom.AdasynSampler,
]


def frame_jobs():
    for n_rows in (1_000, 300_000):
        X, y = make_data(n_rows, 20, 0.05)
        yield pair(f"all-float pandas, {n_rows:,} x 20", pd.DataFrame(X), pd.Series(y))
        rng = np.random.default_rng(0)
        mixed = pd.DataFrame(X[:, :6], columns=list("abcdef")).assign(
            age=rng.integers(18, 90, n_rows),
            shop=pd.Categorical(rng.integers(100, size=n_rows).astype(str)),
            plan=rng.choice(["basic", "plus", "family", "trial"], n_rows),
        )
        peer = SlowPeer(SMOTENC(["shop", "plan"]).fit_resample, mixed, y)
        for library, frame in [("pandas", mixed), ("polars", pl.from_pandas(mixed))]:
            yield f"mixed {library}, {n_rows:,} x 9", resampling(SmoteSimulator(), frame, y), peer


def frames():
    compare("Frame, 5% minority", "SMOTE or SMOTENC", frame_jobs())


def calls_on(X, y):
    """The calls of one row, to be made in order. None stands for what the container cannot do."""
    if isinstance(X, dd.DataFrame):
        return [
            lambda cls=cls: dask.compute(*smote_geom.dask.fit_resample(cls(), X, pd.Series(y)))
            for cls in SAMPLERS
        ] + [None] * 4
    is_sparse, made = sparse.issparse(X), []
    preserve = "moments" if is_sparse else "marginals"
    cloud = SmoteSimulator(geometry="cloud", preserve=preserve, k_neighbors=15)
    return [
        *(resampling(cls(), X, y) for cls in SAMPLERS),
        lambda: made.append(cloud.fit(X, y).sample(len(y))),
        None if is_sparse else lambda: smote_geom.TableSimulator().fit(X, y).sample(len(y)),
        lambda: smote_geom.fidelity_report(X, made[0]),
        lambda: smote_geom.select_k(X, [3, 5, 10]),
    ]


def containers():
    rows = []
    for n_rows in (SMALL_ROWS, LARGE_ROWS):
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
            turns = 3 if n_rows == SMALL_ROWS else 1
            times = [
                1000 * np.median([seconds(call) for _ in range(turns)]) if call else ""
                for call in calls_on(X, y)
            ]
            rows.append([f"{name}, {n_rows:,}", *times])
    header = ["SafeCloud", "SMOTE", "Safe-Level", "Borderline", "ADASYN", "cloud: fit, sample"]
    header += ["`TableSimulator`: fit, sample", "report", "`select_k`"]
    print_table(["Container, rows (ms)", *header], rows)


def simulator():
    rows = []
    for n_rows in (SMALL_ROWS, LARGE_ROWS):
        X = make_data(n_rows, 20, 0)[0]
        models = [SmoteSimulator(preserve=mode) for mode in (None, "moments", "marginals")]
        models.append(SmoteSimulator(geometry="cloud", preserve="marginals", k_neighbors=15))
        models.append(smote_geom.TableSimulator())
        fits = race(*(lambda model=model, X=X: model.fit(X) for model in models))
        samples = race(*(lambda model=model, n=n_rows: model.sample(n) for model in models))
        new = models[0].sample(n_rows)
        tools = race(
            models[0].moments,
            lambda X=X, new=new: smote_geom.fidelity_report(X, new),
            partial(
                smote_geom.fidelity_report, X, new, holdout=make_data(2 * n_rows, 20, 0)[0][n_rows:]
            ),
            lambda X=X: smote_geom.select_k(X),
        )
        rows.append(fits + samples + tools)
    kinds = [f"{model.geometry}, preserve={model.preserve!r}" for model in models[:-1]]
    names = [
        f"{call}, {kind}" for call in ("fit", "sample") for kind in [*kinds, "`TableSimulator`"]
    ]
    names += ["moments()", "fidelity_report", "fidelity_report, with a holdout", "select_k"]
    header = ["Call", *(f"{n_rows:,} x 20 (ms)" for n_rows in (SMALL_ROWS, LARGE_ROWS))]
    print_table(header, zip(names, *rows, strict=True))
