"""How faithful are 50,000 simulated rows to real samples? python benchmarks/fidelity.py

A sample is the minority class of a data set, if it has at least 50 rows and is not the same as
an earlier one. 70% of its rows are fitted, and the rest are held out.
"""

import numpy as np
from datasets import binary_sets
from imblearn.over_sampling import SMOTE
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from tables import print_table

from smote_geom import SmoteSimulator, fidelity_report

N_NEW = 50_000
N_FOR_ENERGY = 5_000


def imbalanced_learn(real, rng):
    # It needs a second class, which takes no part.
    X, y = np.vstack([real, real[:1]]), np.arange(len(real) + 1) < len(real)
    sampler = SMOTE(sampling_strategy={True: len(real) + N_NEW}, random_state=0)
    return sampler.fit_resample(X, y)[0][len(X) :]


def ours(preserve):
    return lambda real, rng: (
        SmoteSimulator(preserve=preserve).fit(real).sample(N_NEW, random_state=rng)
    )


def bootstrap(real, rng):
    return real[rng.integers(len(real), size=N_NEW)]


def gaussian_copula(real, rng):
    scores = stats.norm.ppf(stats.rankdata(real, axis=0) / (len(real) + 1))
    normal = rng.multivariate_normal(np.zeros(real.shape[1]), np.corrcoef(scores.T), N_NEW)
    ranks = np.minimum(stats.norm.cdf(normal) * len(real), len(real) - 1).astype(int)
    return np.take_along_axis(np.sort(real, axis=0), ranks, axis=0)


METHODS = {
    "imbalanced-learn's SMOTE": imbalanced_learn,
    "`preserve=None`": ours(None),
    '`preserve="moments"`': ours("moments"),
    '`preserve="marginals"`': ours("marginals"),
    "bootstrap": bootstrap,
    "Gaussian copula": gaussian_copula,
}


def samples():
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
    report, scale = fidelity_report(real, new), real.std(axis=0)
    new, held_out = new[:N_FOR_ENERGY] / scale, held_out / scale
    energy = 2 * cdist(new, held_out).mean() - pdist(new).mean() - pdist(held_out).mean()
    return [
        report.variance_error,
        report.correlation_error,
        report.distribution_error,
        energy,
        report.out_of_range,
        report.exact_copies,
        report.closest_real_distance,
    ]


if __name__ == "__main__":
    results = np.array(
        [
            [
                measure(real, held_out, make(real, np.random.default_rng(1)))
                for make in METHODS.values()
            ]
            for real, held_out in samples()
        ]
    )
    # Where plain SMOTE mostly copies, the ratio of distances is undefined.
    plain = results[:, 1:2, -1]
    results[..., -1] /= np.where(plain > 0, plain, np.nan)
    header = ["Variance error", "Correlation error", "KS", "Held-out energy distance"]
    header += ["Rows out of range", "Exact copies", "Closest real row, relative to plain"]
    forms = [".2%", ".4f", ".4f", ".4f", ".1%", ".1%", ".2f"]
    print_table(
        [f"Median of {len(results)} samples", *header],
        [
            [name, *map(format, row, forms)]
            for name, row in zip(METHODS, np.nanmedian(results, 0), strict=True)
        ],
    )
    energy = results[:, 3, 3] - results[:, 1, 3]
    print(
        f"marginals has a lower energy distance than plain in {(energy < 0).sum()} samples", end=""
    )
    print(f" (Wilcoxon p = {stats.wilcoxon(energy).pvalue:.2g}).")
    print(f"Its largest share of rows out of range in any sample is {results[:, 3, 4].max():.1%}.")
