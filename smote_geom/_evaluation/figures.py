"""Draw results with matplotlib, which is imported only when something is drawn."""

from typing import Any

import numpy as np

from .rendering import most_distant

REAL_COLOR, NEW_COLOR, GUIDE_COLOR = "#0072B2", "#E69F00", "#777777"
_MOST_COLUMNS = 20


def new_axes(n_panels: int, size: tuple[float, float]) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib. Install it with: pip install matplotlib "
            "(it is smote_geom's 'plot' extra)."
        ) from error
    return pyplot.subplots(1, n_panels, figsize=size, layout="constrained")[1]


def draw_report(report: Any, axes: Any) -> Any:
    columns = most_distant(report.columns, _MOST_COLUMNS)
    if axes is None:
        axes = new_axes(3, (12, max(3.8, 0.25 * len(columns) + 1.2)))
    spreads, distances, pairs = axes
    places = np.arange(len(columns))
    spreads.barh(places, [100 * (column.variance_ratio - 1) for column in columns], color=NEW_COLOR)
    spreads.axvline(0, color=GUIDE_COLOR)
    limit = max(10, *np.abs(spreads.get_xlim()))
    spreads.set(title="Variance", xlabel="change from real to new rows (%)", xlim=(-limit, limit))
    distances.barh(places, [column.distance for column in columns], color=NEW_COLOR)
    distances.set(title="Distribution", xlabel="KS or total variation distance (0 is equal)")
    distances.set_xlim(0, max(0.1, distances.get_xlim()[1]))
    for ax in (spreads, distances):
        ax.set_yticks(places, [str(column.name) for column in columns], parse_math=False)
        ax.set_ylim(len(columns) - 0.5, -0.5)
    if len(columns) < len(report.columns):
        spreads.set_ylabel(f"the {len(columns)} most distant columns")

    upper = np.triu_indices(len(report.real_correlations), 1)
    pairs.scatter(
        report.real_correlations[upper], report.synthetic_correlations[upper], c=NEW_COLOR
    )
    pairs.plot([-1, 1], [-1, 1], color=GUIDE_COLOR, linewidth=1, label="unchanged")
    pairs.set(title="Correlations of column pairs", xlabel="real rows", ylabel="new rows")
    pairs.legend()
    return axes


def draw_selection(selection: Any, axes: Any) -> Any:
    if axes is None:
        axes = new_axes(2, (10, 3.8))
    scores, errors = axes
    ks, excess = selection.k_values_, selection.energy_distance_ - selection.energy_distance_.min()
    scores.errorbar(ks, excess, selection.margin_, fmt="o-", color=REAL_COLOR, capsize=3)
    scores.axhline(0, color=GUIDE_COLOR, linewidth=1)
    scores.set_title("Distance to held-out rows (a bar that reaches 0 is a tie)", size="medium")
    scores.set_ylabel("energy distance above the lowest")
    errors.plot(ks, selection.variance_error_, "o-", color=REAL_COLOR, label="variance (relative)")
    errors.plot(ks, selection.correlation_error_, "s-", color=NEW_COLOR, label="correlation")
    errors.set_title("Change of the training rows' moments", size="medium")
    errors.set_ylabel("mean error")
    for ax in axes:
        ax.axvline(
            selection.best_k_,
            color=GUIDE_COLOR,
            linestyle="--",
            label=f"chosen: k = {selection.best_k_}",
        )
        ax.set(xlabel="k", xticks=ks)
        ax.legend()
    return axes
