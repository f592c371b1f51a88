"""How faithful and how new are simulated rows? python -m benchmarks.fidelity [section ...]

Sections: tables, dial, samples, speed, memory. The dial section draws a chart with --chart FILE.
"""

import argparse
import time
import tracemalloc
from functools import cache, partial

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from smote_geom import SmoteSimulator

from ..datasets import simulation_tables, speed_tables
from ..printing import print_table
from . import samples
from .metrics import Judge
from .peers import bootstrap, gaussian_copula, sequential_cart

RECOMMENDED = {"geometry": "cloud", "preserve": "marginals", "k_neighbors": 15}
DIAL = (5, 15, 50)
# Each metric's heading, its method, and its format
METRICS = [
    ("Detection AUC", Judge.detection_auc, ".3f"),
    ("Train-on-synthetic AUC", Judge.trained_auc, ".3f"),
    ("Closer to training", Judge.closer_to_training, ".1%"),
    ("Exact copies", Judge.exact_copies, ".1%"),
    ("Shape error", Judge.shape_error, ".4f"),
    ("Pair error", Judge.pair_error, ".4f"),
]
HEADINGS = [heading for heading, _, _ in METRICS] + ["Seconds"]
FORMS = [form for _, _, form in METRICS] + [".2f"]


def simulate(X, y, n_rows, rng, **parameters):
    simulator = SmoteSimulator(**parameters).fit(X, y)
    return simulator.sample(n_rows, return_y=True, random_state=rng)


def training_half(X, y, n_rows, rng):
    return X, y


@cache
def cloud(k=15, preserve="marginals"):
    return partial(simulate, geometry="cloud", preserve=preserve, k_neighbors=k)


@cache
def segments(k=5, preserve="marginals"):
    return partial(simulate, preserve=preserve, k_neighbors=k)


METHODS = {
    '**cloud, `"marginals"`, k = 15**': cloud(15),
    'cloud, `"moments"`, k = 15': cloud(15, "moments"),
    "cloud, `None`, k = 15": cloud(15, None),
    'segments, `"marginals"`, k = 5': segments(5),
    "segments, `None`, k = 5: plain SMOTE": segments(5, None),
    "sequential CART": sequential_cart,
    "Gaussian copula": gaussian_copula,
    "bootstrap": bootstrap,
    "the training half itself": training_half,
}


@cache
def halved_tables():
    halves = {}
    for name, X, y in simulation_tables():
        order = np.random.default_rng(0).permutation(len(X))[: len(X) // 2 * 2]
        halves[name] = [(X.iloc[rows], y.iloc[rows]) for rows in np.split(order, 2)]
    return halves


def timed(method, X, y):
    """As many new rows as there are real ones, and the CPU seconds to fit and sample them."""
    start = time.process_time()
    return method(X, y, len(X), np.random.default_rng(1)), time.process_time() - start


def judged(method, training, holdout):
    with threadpool_limits(1):
        new, seconds = timed(method, *training)
        judge = Judge(training, holdout)
        rows = judge.encode(*new)
        return [metric(judge, rows) for _, metric, _ in METRICS] + [seconds]


@cache
def scores(method):
    """One row for each table, and one column for each heading."""
    # The largest tables come last in the list, and should start first.
    jobs = [delayed(judged)(method, *halves) for halves in halved_tables().values()]
    return np.array(Parallel(n_jobs=-1)(jobs[::-1])[::-1])


def formatted(values):
    return list(map(format, values, FORMS))


def tables():
    rows = [[name, *formatted(scores(method).mean(axis=0))] for name, method in METHODS.items()]
    print_table([f"Mean of {len(halved_tables())} tables", *HEADINGS], rows)
    rows = []
    for (name, ((X, _), _)), ours, cart in zip(
        halved_tables().items(), scores(cloud(15)), scores(sequential_cart), strict=True
    ):
        pairs = map(" / ".join, zip(formatted(ours[:3]), formatted(cart[:3]), strict=True))
        rows.append([name, f"{len(X):,} x {X.shape[1]}", *pairs])
    print_table(["Cloud / CART", "Training half", *HEADINGS[:3]], rows)


def dial(chart=None):
    curves = {
        name: np.array([scores(method(k)).mean(axis=0) for k in DIAL])
        for name, method in (("cloud", cloud), ("segments", segments))
    }
    rows = [
        [f"{name}, k = {k}", *formatted(values[:4])]
        for name, curve in curves.items()
        for k, values in zip(DIAL, curve, strict=True)
    ]
    print_table(['`preserve="marginals"`', *HEADINGS[:4]], rows)
    if chart:
        draw_chart(curves, chart)


def draw_chart(curves, path):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8.5, 4.5), layout="constrained")
    for (name, curve), color in zip(curves.items(), ("#0072B2", "#E69F00"), strict=True):
        ax.plot(curve[:, 2], curve[:, 0], "o-", color=color, label=name)
        for k, place in zip(DIAL, curve[:, [2, 0]], strict=True):
            ax.annotate(k, place, (0, -15), textcoords="offset points", ha="center", color=color)
    for name, marker in {"sequential CART": "s", "Gaussian copula": "^", "bootstrap": "D"}.items():
        values = scores(METHODS[name]).mean(axis=0)
        ax.plot(values[2], values[0], marker, color="#555555", label=name)
    ax.plot(0.5, 0.5, "*", color="black", markersize=12, label="ideal: fresh real rows")
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set(xlabel="rows closer to training than to the holdout", ylabel="detection AUC")
    ax.set_title('Fidelity against novelty under preserve="marginals". Numbers are k.')
    ax.legend()
    figure.savefig(path, dpi=90)


@cache
def mixed_table():
    """30,000 flights by 15 columns, three of them text."""
    _, X, y = next(speed_tables())
    rows = np.random.default_rng(0).permutation(len(X))[:30_000]
    return X.iloc[rows], y.iloc[rows]


def speed():
    X, y = mixed_table()
    methods = {"cloud": cloud(15), "sequential CART": sequential_cart}
    with threadpool_limits(1):
        turns = [[timed(method, X, y)[1] for method in methods.values()] for _ in range(3)]
    rows = list(zip(methods, np.median(turns, axis=0), strict=True))
    print_table([f"Fit and sample {len(X):,} x {X.shape[1]}", "CPU seconds"], rows)


def memory():
    simulator, rows = SmoteSimulator(**RECOMMENDED).fit(*mixed_table()), []
    for n_rows in (250_000, 500_000, 1_000_000):
        tracemalloc.start()
        new = simulator.sample(n_rows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        # tracemalloc cannot see Arrow's memory, so the finished text columns are added to it.
        sizes = new.memory_usage(index=False)
        peak += sizes[new.select_dtypes(exclude="number").columns].sum()
        rows.append([f"{n_rows:,}", sizes.sum() / 1e6, peak / 1e6, peak / sizes.sum()])
    print_table(["Rows sampled", "Output (MB)", "Peak (MB)", "Peak / output"], rows)
    assert rows[-1][-1] <= 1.1 * rows[0][-1], "Memory grows faster than the output."


if __name__ == "__main__":
    sections = {f.__name__: f for f in (tables, dial, samples.samples, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--chart", help="where to save the chart of the dial section")
    arguments = parser.parse_args()
    for section in arguments.sections:
        dial(arguments.chart) if section == "dial" else sections[section]()
