"""Synthetic data and side-by-side timing."""

import statistics
import time

import numpy as np

SECONDS_PER_CONTENDER = 1
SECONDS_TIMED_ONCE = 4
SHAPES = [
    (1_000, 10, 0.1),
    (10_000, 20, 0.05),
    (284_807, 30, 0.0017),
    (200_000, 4, 0.1),
    (200_000, 8, 0.1),
    (200_000, 14, 0.1),
    (200_000, 32, 0.1),
    (100_000, 128, 0.1),
    (20_000, 768, 0.1),
    (1_000_000, 20, 0.05),
]


def make_data(n_rows, n_columns, share):
    rng = np.random.default_rng(0)
    y = (rng.permutation(n_rows) < round(share * n_rows)).astype(int)
    return rng.normal(size=(n_rows, n_columns)) + 2 / np.sqrt(n_columns) * y[:, None], y


def shape_name(n_rows, n_columns, share):
    return f"{n_rows:,} x {n_columns}, {100 * share:g}%"


def resampling(sampler, X, y):
    return lambda: sampler.fit_resample(X, y)


def as_ratios(ratios):
    return [f"{ratio:.{1 if ratio >= 1 else 2}f}x" for ratio in ratios]


def geometric_means(ratios):
    return as_ratios(np.exp(np.log(ratios).mean(axis=0)))


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(*contenders):
    """Median milliseconds of each contender over six turns, or two if one is slow.

    A very slow one is timed only once.
    """
    warm_up = [seconds(call) for call in contenders]
    turns = 6 if max(warm_up) < SECONDS_PER_CONTENDER else 2
    times = [[first] if first > SECONDS_TIMED_ONCE else [] for first in warm_up]
    line_up = [entry for entry in zip(contenders, warm_up, times, strict=True) if not entry[2]]
    for turn in range(turns):
        # Whoever runs first pays for fresh memory, so the order changes every turn.
        for call, first, record in line_up[:: -1 if turn % 2 else 1]:
            # Let the last contender's threads stop spinning.
            time.sleep(0.15)
            record += [seconds(call) for _ in range(int(np.clip(0.1 / first, 1, 30)))]
    return [1000 * statistics.median(record) for record in times]
