"""Draw a report: its columns, its pairs of columns, and how new the rows are."""

from typing import TYPE_CHECKING

import numpy as np

from ..._utils import (
    FAINT_COLOR,
    GUIDE_COLOR,
    NEW_COLOR,
    REAL_COLOR,
    SECOND_COLOR,
    Panels,
    legend_below,
    new_axes,
)
from ..rendering import shortened
from .findings import Findings, worst_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 20
_LABELLED_PAIRS, _MOST_LINES = 3, 50


def draw_report(report: Findings, axes: Panels | None) -> Panels:
    if axes is None:
        axes = new_axes(3, (13, max(4.6, 0.22 * min(len(report.columns), _MOST_COLUMNS) + 1.6)))
    for draw, ax in zip((_draw_columns, _draw_pairs, _draw_novelty), axes, strict=True):
        draw(report, ax)
    return axes


def _draw_columns(report: Findings, ax: "Axes") -> None:
    # An identifier is compared only by its gaps.
    compared = [
        column
        for column in report.columns
        if column.kind != "identifier" or column.real_missing != column.synthetic_missing
    ]
    columns = compared
    if len(compared) > _MOST_COLUMNS:
        columns = [one for one in worst_columns(report) if one in compared][:_MOST_COLUMNS]
    places = np.arange(len(columns))
    # One wild column would squeeze the others.
    variances = np.minimum([100 * (column.variance_ratio - 1) for column in columns], 100)
    gaps = np.array([100 * (column.synthetic_missing - column.real_missing) for column in columns])
    has_variances = bool(np.isfinite(variances).any())
    cut = ", cut at 100" * bool((variances == 100).any())
    series = [
        *[(variances, NEW_COLOR, f"change of variance{cut}")] * has_variances,
        *[(gaps, REAL_COLOR, "change of missing cells")] * bool(gaps.any()),
        ([100 * one.distance for one in columns], SECOND_COLOR, "distance between distributions"),
    ]
    height = 0.8 / len(series)
    for index, (values, color, label) in enumerate(series):
        middles = places - 0.4 + (index + 0.5) * height
        bars = ax.barh(middles, values, height, color=color, label=label)
    if len(series) == 1:
        # Bars of length 0 would leave the panel looking empty.
        ax.bar_label(bars, fmt="%.1f", padding=3)
        ax.margins(x=0.12)
    ax.axvline(0, color=GUIDE_COLOR, linewidth=1)
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, -10 * has_variances), max(high, 10))
    ax.set_yticks(places, [shortened(column.name) for column in columns], parse_math=False)
    ax.set_ylim(max(1, len(columns)) - 0.4, -0.6)
    is_all = len(columns) == len(compared)
    ax.set_title("Columns" if is_all else f"The {len(columns)} most changed columns")
    ax.set_xlabel("% (0 is unchanged)")
    legend_below(ax)


def _draw_pairs(report: Findings, ax: "Axes") -> None:
    upper = np.triu_indices(len(report.real_associations), 1)
    real, new = report.real_associations[upper], report.synthetic_associations[upper]
    end = 1.1 * max(real.max(initial=0.2), new.max(initial=0.2))
    ax.plot([0, end], [0, end], color=GUIDE_COLOR, linewidth=1)
    changes = report.association_changes[upper]
    ax.scatter(real, new, s=18, c=np.where(changes > 0, NEW_COLOR, FAINT_COLOR), clip_on=False)
    # With more lines than this, they would cover the points.
    lined = np.argsort(-changes)[:_MOST_LINES]
    allowed = new - np.sign(new - real) * changes
    ax.vlines(real[lined], new[lined], allowed[lined], color=NEW_COLOR, linewidth=0.8)
    # Names beside the points would cover each other, so the points get numbers.
    for number, pair in enumerate(report.worst_pairs[:_LABELLED_PAIRS], 1):
        place = pair.real, pair.synthetic
        label = f"{number}: {shortened(pair.first, 20)} and {shortened(pair.second, 20)}"
        ax.scatter(*place, s=60, facecolor="none", edgecolor="black", label=label, clip_on=False)
        offset = [(5, 6), (8, -3), (-11, 6)][number - 1]
        ax.annotate(str(number), place, offset, textcoords="offset points")
    ax.set(title="Association of each pair of columns", xlim=(0, end), ylim=(0, end))
    ax.set(xlabel="real rows (grey: a rise within chance)", ylabel="new rows")
    if report.worst_pairs:
        legend_below(ax)
    if not len(real):
        ax.text(0.05, 0.9, "One column has no pairs.", transform=ax.transAxes)


def _draw_novelty(report: Findings, ax: "Axes") -> None:
    curves = (
        (report.distance_percentiles, NEW_COLOR, "new rows (to the left: less new)"),
        (report.spacing_percentiles, REAL_COLOR, "real rows, to another one"),
    )
    for distances, color, label in curves:
        # The last percentile is the largest outlier, which would squeeze the rest.
        ax.plot(distances[:100], range(100), color=color, label=label, linewidth=2)
    ax.set(title="Novelty", xlabel="distance to the closest real row")
    ax.set(ylabel="% of rows within that distance", ylim=(0, 100))
    legend_below(ax)
