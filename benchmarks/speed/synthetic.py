"""SmoteSimulator against SMOTE on made-up data: by shape, by kind of input, and in memory."""

import tempfile
import tracemalloc

import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from smote_geom import (
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
)

from ..printing import print_table
from .timing import (
    NO_INFERENCE,
    SHAPES,
    as_ratios,
    compare,
    geometric_means,
    make_data,
    race,
    resampling,
    shape_name,
)

NARROW_SHAPES = [(150_000, 3, 0.1), (200_000, 3, 0.1), (200_000, 5, 0.1), (200_000, 6, 0.1)]


def shapes(chart=None):
    from sklearnex.neighbors import NearestNeighbors as IntelNeighbors

    peers = [
        SMOTE(),
        SMOTE(k_neighbors=NearestNeighbors(n_neighbors=6, algorithm="brute")),
        SMOTE(k_neighbors=IntelNeighbors(n_neighbors=6)),
        SMOTE(k_neighbors=IntelNeighbors(n_neighbors=6, algorithm="brute")),
    ]
    samplers = [SmoteSimulator(), SmoteSimulator(**NO_INFERENCE), *peers]

    def measure(shape):
        X, y = make_data(*shape)
        ours, plain, *theirs = race(*(resampling(sampler, X, y) for sampler in samplers))
        ratios = [theirs[0] / ours, min(theirs) / ours, ours / plain]
        return [
            shape_name(*shape),
            ours,
            theirs[0],
            min(theirs),
            *as_ratios(ratios[:2]),
            f"{ratios[2] - 1:+.0%}",
        ], ratios

    rows, ratios = map(list, zip(*map(measure, SHAPES), strict=True))
    inference = f"{np.exp(np.log(ratios).mean(axis=0))[2] - 1:+.0%}"
    means = ["Geometric mean of these ten", "", "", "", *geometric_means(ratios)[:2], inference]
    narrow = [measure(shape)[0] for shape in NARROW_SHAPES]
    header = ["Shape", "ours (ms)", "SMOTE (ms)", "tuned (ms)", "vs SMOTE", "vs tuned", "inference"]
    print_table(header, [*rows, means, *narrow])
    if chart:
        draw_chart([row[0] for row in rows], np.array(ratios)[:, :2], chart)


def draw_chart(names, ratios, path):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7.5, 5), layout="constrained")
    places = np.arange(len(names))
    for offset, values, label in zip((-0.2, 0.2), ratios.T, ("as it comes", "tuned"), strict=True):
        ax.bar_label(ax.barh(places + offset, values, 0.4, label=label), fmt="%.1fx", padding=2)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_yticks(places, names)
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set(xlabel="times faster", ylabel="rows x columns, minority share")
    ax.set_title("SmoteSimulator.fit_resample against imbalanced-learn")
    ax.legend(title="imbalanced-learn's SMOTE")
    figure.savefig(path, dpi=110)


def pair(name, X, y, **parameters):
    return name, *(resampling(cls(**parameters), X, y) for cls in (SmoteSimulator, SMOTE))


def variant_jobs():
    rng = np.random.default_rng(0)
    X, y = make_data(100_000, 20, 0.1)
    yield pair("float32", X.astype(np.float32), y)
    yield pair("integers 0-4", rng.integers(5, size=X.shape), y)
    yield pair("binary columns", (X > 0.8) * 1.0, y)
    yield pair("100 distinct rows", X[rng.integers(100, size=len(y))], y)
    yield pair("heavy tails", np.exp(2 * X), y)
    yield pair("clusters 1e8 apart", X + 1e8 * rng.integers(2, size=(len(y), 1)), y)
    yield pair("string labels", X, np.array(["legitimate", "fraud"])[y])
    yield pair("50 classes", X, np.minimum(rng.geometric(0.08, len(y)), 50))
    yield pair("k = 1", X, y, k_neighbors=1)
    yield pair("k = 50", X, y, k_neighbors=50)
    yield pair("lists, 10,000 rows", X[:10_000].tolist(), y[:10_000].tolist())
    for n_columns, density in [(10_000, 0.003), (200, 0.1)]:
        matrix = sparse.random_array((30_000, n_columns), density=density, format="csr", rng=rng)
        yield pair(f"sparse 30,000 x {n_columns:,}, {density:.1%} filled", matrix, y[:30_000])
    # Most pairs share no word, so they all tie but for rounding.
    words = (rng.zipf(1.05, size=(20_000, 4)) % 50_000).astype(str)
    texts = TfidfVectorizer(analyzer=list).fit_transform(words)
    yield pair("TF-IDF of 20,000 four-word texts", texts, y[:20_000])
    for name, scaler in [
        ("standard", StandardScaler()),
        ("robust", RobustScaler()),
        ("minmax", MinMaxScaler()),
    ]:
        yield (
            f"scaling={name!r}",
            resampling(SmoteSimulator(scaling=name), X, y),
            lambda s=scaler: s.inverse_transform(SMOTE().fit_resample(s.fit_transform(X), y)[0]),
        )
    # imbalanced-learn cannot fit one class alone, so it gets one row of another.
    rows, labels = X[:5_001], np.arange(5_001) < 5_000
    yield (
        "fit 5,000 rows, sample 1,000,000",
        lambda: SmoteSimulator().fit(rows[:-1]).sample(1_000_000),
        resampling(SMOTE(sampling_strategy={True: 1_005_000}), rows, labels),
    )

    def grid(sampler):
        model = make_pipeline(sampler, GaussianNB())
        values = {f"{model.steps[0][0]}__k_neighbors": [2, 3, 5, 7, 10, 15]}
        return lambda: GridSearchCV(model, values, cv=3, n_jobs=2).fit(X, y)

    def cached_grid():
        with tempfile.TemporaryDirectory() as folder:
            grid(SmoteSimulator(memory=folder))()

    # Whoever came first would pay for starting the worker processes.
    grid(SmoteSimulator())()
    yield "grid over six k, 3 folds, n_jobs=2", grid(SmoteSimulator()), grid(SMOTE())
    yield "the same with an empty `memory`", cached_grid, grid(SMOTE())


def variants():
    compare("100,000 x 20, 10%, unless stated", "SMOTE", variant_jobs())


def memory():
    rows = []
    for shape in SHAPES[2:]:
        X, y = make_data(*shape)
        rows.append([shape_name(*shape)])
        for sampler in (SmoteSimulator(), SafeLevelSmoteSampler(), SafeCloudSampler(), SMOTE()):
            tracemalloc.start()
            output = sum(array.nbytes for array in sampler.fit_resample(X, y))
            rows[-1].append(f"{tracemalloc.get_traced_memory()[1] / output:.2f}")
            tracemalloc.stop()
    print_table(
        ["Peak memory / output", "SmoteSimulator", "Safe-Level", "SafeCloud", "SMOTE"], rows
    )
