"""Synthetic data and side-by-side timing."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..printing import print_table

# A slower call gets fewer turns, and then only one.
SECONDS_FOR_FEWER_TURNS, SECONDS_TIMED_ONCE = 0.25, 1.5
SLOWEST_PEER_SECONDS = 4
# A peer on fewer rows is always timed in full.
FEWEST_ROWS_TO_EXTRAPOLATE = 20_000
NO_INFERENCE = {"column_types": "dtypes", "linked_columns": None}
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


def table_name(name, X):
    return "{}, {:,} x {:,}".format(name, *X.shape)


def resampling(sampler, X, y):
    return lambda: sampler.fit_resample(X, y)


class Extrapolated(float):
    """Milliseconds that were not measured in full. They and their ratios are printed with a ~."""

    def __format__(self, specification):
        return "~" + format(float(self), specification)

    def __truediv__(self, other):
        return Extrapolated(float(self) / other)


@dataclass
class SlowPeer:
    """A contender that may take too long to be timed on all rows."""

    resample: Callable
    X: object
    y: object

    def __call__(self):
        return self.resample(self.X, self.y)

    def extrapolated(self):
        """Double a sample of the rows while that is quick. Return None if all rows will be.

        The last doubling's growth is carried on, but is taken to be from 2 (linear) to 4.
        """
        if len(self.y) < FEWEST_ROWS_TO_EXTRAPOLATE:
            return None
        # The first call pays for imports.
        self._seconds_on_every(32)
        previous = self._seconds_on_every(32)
        for doublings_left in (4, 3, 2, 1):
            latest = self._seconds_on_every(2**doublings_left)
            growth = float(np.clip(latest / previous, 2, 4))
            if latest * 4**doublings_left < SLOWEST_PEER_SECONDS:
                return None
            if latest * growth > SLOWEST_PEER_SECONDS:
                return Extrapolated(1000 * latest * growth**doublings_left)
            previous = latest
        return None

    def _seconds_on_every(self, step):
        X, y = self.X[::step], self.y[::step]
        return seconds(lambda: self.resample(X, y))


def as_ratios(ratios):
    return [f"{ratio:.{1 if ratio >= 1 else 2}f}x" for ratio in ratios]


def geometric_means(ratios):
    """One for each column. It counts as extrapolated if any of its ratios is."""
    means = []
    for column in zip(*ratios, strict=True):
        is_extrapolated = any(isinstance(ratio, Extrapolated) for ratio in column)
        mean = statistics.geometric_mean(column)
        means.append(Extrapolated(mean) if is_extrapolated else mean)
    return as_ratios(means)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(*contenders):
    """Median milliseconds of each contender over four turns, or two if one is slow.

    A very slow one is timed only once, and a ``SlowPeer`` may be extrapolated instead.
    """
    results, line_up = {}, []
    for place, call in enumerate(contenders):
        if isinstance(call, SlowPeer) and (estimate := call.extrapolated()):
            results[place] = estimate
        elif (first := seconds(call)) > SECONDS_TIMED_ONCE:
            results[place] = 1000 * first
        else:
            line_up.append((place, first, []))
    is_slow = any(first > SECONDS_FOR_FEWER_TURNS for _, first, _ in line_up)
    for turn in range(2 if is_slow else 4):
        # Whoever runs first pays for fresh memory, so the order changes every turn.
        for place, first, record in line_up[:: -1 if turn % 2 else 1]:
            # Let the last contender's threads stop spinning.
            time.sleep(0.1)
            record += [seconds(contenders[place]) for _ in range(int(np.clip(0.04 / first, 1, 15)))]
    results |= {place: 1000 * statistics.median(record) for place, _, record in line_up}
    return [results[place] for place in range(len(contenders))]


def compare(title, peer, jobs):
    """Print a table of jobs, each a name, our call and the peer's."""
    rows = []
    for name, ours, theirs in jobs:
        our_time, their_time = race(ours, theirs)
        rows.append([name, our_time, their_time, *as_ratios([their_time / our_time])])
    print_table([title, "ours (ms)", f"{peer} (ms)", "speed-up"], rows)
