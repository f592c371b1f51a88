"""Columns as users have them, and every way of making new rows from them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from smote_geom import SafeCloudSampler, SafeLevelSmoteSampler, SmoteSimulator, TableSimulator

N = 600
RECIPE = {"geometry": "cloud", "preserve": "marginals", "k_neighbors": 15}
SIMULATORS = {
    "smote": lambda **more: SmoteSimulator(random_state=0, **more),
    "moments": lambda **more: SmoteSimulator(preserve="moments", random_state=0, **more),
    "cloud": lambda **more: SmoteSimulator(geometry="cloud", random_state=0, **more),
    "recipe": lambda **more: SmoteSimulator(**RECIPE, random_state=0, **more),
}
SAMPLERS = {"safe_cloud": SafeCloudSampler, "safe_level": SafeLevelSmoteSampler}
WAYS = [*SIMULATORS, *SAMPLERS]
CONTAINERS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "pandas_arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
}


def beside_normals(rng, **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(a=rng.normal(size=len(frame)), b=rng.normal(size=len(frame)))


def as_pandas(table):
    return table if isinstance(table, pd.DataFrame) else table.to_pandas()


def simulator_of(way, **parameters):
    if way == "table":
        return TableSimulator(random_state=0, **parameters)
    return SIMULATORS[way](**parameters)


def new_rows(way, X, size=1500, **parameters):
    if way in SAMPLERS:
        y = np.arange(len(X)) % 3 == 0
        strategy = {True: y.sum() + size}
        sampler = SAMPLERS[way](sampling_strategy=strategy, random_state=0, **parameters)
        return as_pandas(sampler.fit_resample(X, y)[0]).iloc[len(X) :].reset_index(drop=True)
    return as_pandas(simulator_of(way, **parameters).fit(X).sample(size))


def types_of(X, **parameters):
    return SmoteSimulator(**parameters).fit(X).column_types_
