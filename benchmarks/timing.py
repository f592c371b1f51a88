"""Synthetic data and side-by-side timing."""

import statistics
import time

import numpy as np

SECONDS_PER_CONTENDER = 2


def make_data(n_rows, n_columns, share):
    rng = np.random.default_rng(0)
    y = (rng.permutation(n_rows) < round(share * n_rows)).astype(int)
    return rng.normal(size=(n_rows, n_columns)) + 2 / np.sqrt(n_columns) * y[:, None], y


def shape_name(n_rows, n_columns, share):
    return f"{n_rows:,} x {n_columns}, {100 * share:g}%"


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(*contenders):
    """Median milliseconds of each contender over six turns, or two if one is slow."""
    warm_up = [seconds(call) for call in contenders]
    turns = 6 if max(warm_up) < SECONDS_PER_CONTENDER else 2
    times = [[] for _ in contenders]
    line_up = list(zip(contenders, warm_up, times, strict=True))
    for turn in range(turns):
        # Whoever runs first pays for fresh memory, so the order changes every turn.
        for call, first, record in line_up[:: -1 if turn % 2 else 1]:
            # Let the last contender's threads stop spinning.
            time.sleep(0.15)
            record += [seconds(call) for _ in range(int(np.clip(0.1 / first, 1, 30)))]
    return [1000 * statistics.median(record) for record in times]
