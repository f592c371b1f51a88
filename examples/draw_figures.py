"""Draw the pictures of the docs: python examples/draw_figures.py FOLDER"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes, load_iris

from smote_geom import SafeLevelSmoteSampler, SmoteSimulator, fidelity_report, select_k
from smote_geom.plot import plot_geometry

IRIS = load_iris(as_frame=True)
VERSICOLOR = IRIS.data[IRIS.target == 1]
BLUE, ORANGE = "#0072B2", "#E69F00"


def spokes():
    points = [[0, 1], [0.6, 0.8], [-0.1, 0.5], [0.3, 0.4], [-0.4, 0.1], [-1, 0], [1, 0]]
    _, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    plot_geometry(SmoteSimulator(k_neighbors=3, random_state=0), points, ax=ax, n_samples=200)
    ax.set(title="Seven points, k = 3: new rows lie on the segments", aspect="equal")
    return ax


def spokes_and_cloud():
    rng = np.random.default_rng(4)
    across = rng.uniform(-2, 2, 30)
    real = np.column_stack([across, np.sin(1.3 * across) + 0.3 * rng.normal(size=30)])
    _, axes = plt.subplots(1, 2, figsize=(11, 4.2), sharex=True, sharey=True, layout="constrained")
    titles = {"segment": "rows lie on spokes", "cloud": "rows fill the space"}
    for ax, (geometry, title) in zip(axes, titles.items(), strict=True):
        simulator = SmoteSimulator(geometry=geometry, k_neighbors=4, random_state=0)
        new = simulator.fit(real).sample(4_000)
        ax.scatter(*new.T, c=ORANGE, s=4, alpha=0.5, linewidths=0, label="new rows")
        ax.scatter(*real.T, c=BLUE, s=22, label="real rows")
        ax.set_title(f'geometry="{geometry}": {title}')
    axes[0].legend()
    return axes[0]


def overlapping_classes():
    rng = np.random.default_rng(3)
    y = np.repeat(["common", "rare"], [130, 26])
    return rng.normal(size=(156, 2)) * [1.3, 1] + np.outer(y == "rare", [2.2, 0]), y


def safe_level():
    sampler = SafeLevelSmoteSampler(k_neighbors=2, m_neighbors=5, random_state=0)
    ax = plot_geometry(sampler, *overlapping_classes())
    ax.set_title("Safe-Level-SMOTE keeps new rows near the safer parent")
    return ax


def safe_level_cases():
    """Take one real segment of each case from a fitted sampler."""
    sampler = SafeLevelSmoteSampler(sampling_strategy={"rare": 6000}, random_state=0)
    p = sampler.fit(*overlapping_classes()).provenance_
    sp, sq = sampler.safe_levels_[p.base], sampler.safe_levels_[p.neighbor]
    cases = {
        "1. both are noise: no row": (0, 0),
        "2. Q is noise: a copy of P": (sp[(sp > 0) & (sq == 0)].max(), 0),
        "3. equally safe: anywhere": (sp[sp == sq].max(),) * 2,
        "4. P is safer: near P": (sp[sq == 1].max(), 1),
        "5. Q is safer: near Q": (1, sq[sp == 1].max()),
    }
    _, ax = plt.subplots(figsize=(7.5, 3.6), layout="constrained")
    for row, (base, neighbor) in enumerate(cases.values()):
        gaps = p.gap[(sp == base) & (sq == neighbor)][:40]
        ax.plot([0, 1], [row, row], "o-", color=BLUE, linewidth=0.7, markersize=12)
        ax.scatter(gaps, np.full(len(gaps), row), c=ORANGE, s=22, zorder=3)
        for end, level in enumerate((base, neighbor)):
            ax.text(end, row - 0.25, f"safe level {level}", ha="center")
    ax.set_yticks(range(5), cases)
    ax.set_xticks([0, 0.5, 1], ["base P", "halfway", "neighbour Q"])
    ax.set(xlim=(-0.15, 1.15), ylim=(4.4, -0.7), title="Where new rows (orange) fall in each case")
    return ax


def preserve():
    _, axes = plt.subplots(1, 3, figsize=(12, 4.2), sharex=True, sharey=True, layout="constrained")
    across, up = "sepal length (cm)", "petal length (cm)"
    for ax, mode in zip(axes, (None, "moments", "marginals"), strict=True):
        new = SmoteSimulator(preserve=mode, random_state=0).fit(VERSICOLOR).sample(100_000)
        ratio = (new.var(ddof=0) / VERSICOLOR.var(ddof=0)).mean()
        ax.scatter(new[across][:1500], new[up][:1500], c=ORANGE, s=14, alpha=0.4, label="new rows")
        ax.scatter(VERSICOLOR[across], VERSICOLOR[up], c=BLUE, s=14, label="real iris versicolor")
        ax.set(title=f"preserve={mode!r}: {ratio:.0%} of the variance", xlabel=across)
    axes[0].set_ylabel(up)
    axes[0].legend()
    return axes[0]


def report():
    real = load_diabetes(as_frame=True, scaled=False).data[::2]
    new = SmoteSimulator(random_state=0).fit(real).sample(5_000)
    return fidelity_report(real, new).plot()[0]


def choosing_k():
    return select_k(VERSICOLOR, random_state=0).plot()[0]


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (
        spokes,
        spokes_and_cloud,
        safe_level,
        safe_level_cases,
        preserve,
        report,
        choosing_k,
    ):
        draw().figure.savefig(folder / f"{draw.__name__}.png", dpi=90)
