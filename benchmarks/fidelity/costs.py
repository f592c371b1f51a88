"""The time and memory that simulating takes, and how they grow."""

import tracemalloc
from functools import cache

import numpy as np

from smote_geom import TableSimulator

from ..datasets import speed_tables
from ..printing import print_table
from .tables import METHODS, timed


@cache
def flights(n_rows):
    """15 columns, three of them text, and a label."""
    _, X, y = next(speed_tables())
    rows = np.random.default_rng(0).permutation(len(X))[:n_rows]
    return X.iloc[rows], y.iloc[rows]


def correlated(n_rows, n_columns):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, n_columns))
    return shared + rng.normal(size=(n_rows, n_columns))


def simulate_matrix(X, y, n_rows, rng):
    return TableSimulator().fit(X).sample(n_rows, random_state=rng)


def print_times():
    rows = [
        [f"{method}, {size:,} flights", timed(METHODS[method], *flights(size), size)[1]]
        for method, size in [
            ("sequential CART", 30_000),
            ("cloud", 30_000),
            *(("TableSimulator", size) for size in (3_000, 30_000, 300_000)),
        ]
    ]
    for n_columns in (15, 150):
        seconds = timed(simulate_matrix, correlated(5_000, n_columns), None, 5_000)[1]
        rows.append([f"TableSimulator, 5,000 x {n_columns} numbers", seconds])
    print_table(["Fit, and sample as many rows", "CPU seconds"], rows)


def print_memory():
    rows = []
    for shape in [(1_000_000, 15), (5_000, 500)]:
        X = correlated(*shape)
        tracemalloc.start()
        new, _ = timed(simulate_matrix, X, None, len(X))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            ["{:,} x {}".format(*shape), X.nbytes / 1e6, peak / 1e6, (peak - new.nbytes) / X.nbytes]
        )
    print_table(["Fit and sample", "Table (MB)", "Peak (MB)", "Peak less output, in tables"], rows)
