"""How faithful are 50,000 simulated rows to small samples of numbers?

A sample is the minority class of a data set, if it has at least 50 rows and is not the same as
an earlier one. 70% of its rows are fitted, and the rest are held out.
"""

import numpy as np
from imblearn.over_sampling import SMOTE
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist, pdist

from smote_geom import SmoteSimulator, TableSimulator

from ..datasets import binary_sets
from ..printing import print_table
from .metrics import ks_distance
from .peers import copula_sources

N_NEW = 50_000
N_FOR_DISTANCES = 5_000


def imbalanced_learn(real, rng):
    # It needs a second class, which takes no part.
    X, y = np.vstack([real, real[:1]]), np.arange(len(real) + 1) < len(real)
    sampler = SMOTE(sampling_strategy={True: len(real) + N_NEW}, random_state=0)
    return sampler.fit_resample(X, y)[0][len(X) :]


def ours(**parameters):
    return lambda real, rng: SmoteSimulator(**parameters).fit(real).sample(N_NEW, random_state=rng)


def table_simulator(real, rng):
    return TableSimulator().fit(real).sample(N_NEW, random_state=rng)


def bootstrap(real, rng):
    return real[rng.integers(len(real), size=N_NEW)]


def gaussian_copula(real, rng):
    return np.take_along_axis(real, copula_sources(real, N_NEW, rng), axis=0)


METHODS = {
    "imbalanced-learn's SMOTE": imbalanced_learn,
    "segments, `None`": ours(),
    'segments, `"moments"`': ours(preserve="moments"),
    'segments, `"marginals"`': ours(preserve="marginals"),
    "cloud, `None`": ours(geometry="cloud", k_neighbors=15),
    'cloud, `"moments"`': ours(geometry="cloud", preserve="moments", k_neighbors=15),
    'cloud, `"marginals"`': ours(geometry="cloud", preserve="marginals", k_neighbors=15),
    "`TableSimulator`": table_simulator,
    "bootstrap": bootstrap,
    "Gaussian copula": gaussian_copula,
}


def split_samples():
    seen = set()
    for _, X, y in binary_sets():
        rows = X[y == 1]
        if len(rows) >= 50 and (key := np.sort(rows, axis=0).tobytes()) not in seen:
            seen.add(key)
            real, held_out = np.split(
                np.random.default_rng(0).permutation(rows), [len(rows) * 7 // 10]
            )
            varies = np.ptp(real, axis=0) > 0
            yield real[:, varies], held_out[:, varies]


def measure(real, held_out, new):
    scale, pairs = real.std(axis=0), np.triu_indices(real.shape[1], 1)
    some, held_out = new[:N_FOR_DISTANCES] / scale, held_out / scale
    closest = cdist(some, real / scale).min(axis=1)
    with np.errstate(invalid="ignore"):
        correlation_errors = np.abs(np.corrcoef(new.T) - np.corrcoef(real.T))[pairs]
    return [
        np.abs(new.var(axis=0) / scale**2 - 1).mean(),
        np.nanmean(correlation_errors),
        np.mean([ks_distance(*columns) for columns in zip(real.T, new.T, strict=True)]),
        2 * cdist(some, held_out).mean() - pdist(some).mean() - pdist(held_out).mean(),
        ((new < real.min(axis=0)) | (new > real.max(axis=0))).any(axis=1).mean(),
        (closest == 0).mean(),
        np.median(closest),
    ]


def measure_methods(real, held_out):
    return [
        measure(real, held_out, make(real, np.random.default_rng(1))) for make in METHODS.values()
    ]


def samples():
    results = np.array(
        Parallel(n_jobs=-1)(delayed(measure_methods)(*halves) for halves in split_samples())
    )
    # Where plain SMOTE mostly copies, the ratio of distances is undefined.
    plain = results[:, :1, -1]
    results[..., -1] /= np.where(plain > 0, plain, np.nan)
    header = ["Variance error", "Correlation error", "KS", "Held-out energy distance"]
    header += ["Rows out of range", "Exact copies", "Closest real row, relative to SMOTE"]
    forms = [".2%", ".4f", ".4f", ".4f", ".1%", ".1%", ".2f"]
    print_table(
        [f"Median of {len(results)} samples", *header],
        [
            [name, *map(format, row, forms)]
            for name, row in zip(METHODS, np.nanmedian(results, 0), strict=True)
        ],
    )
