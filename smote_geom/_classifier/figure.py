"""Draw a contest: the paired gains, and the precision-recall curves."""

from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils import GUIDE_COLOR, NEW_COLOR, REAL_COLOR, Panels, legend_below, new_axes
from .contest import BLEND, MARGIN, NO_RESAMPLING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LINE = 40


def draw_contest(
    results: dict[str, Any], curves: dict[str, Any], rare: object, axes: Panels | None
) -> Panels:
    if axes is None:
        axes = new_axes(2, (11, max(4.6, 0.55 * len(results["name"]) + 1)))
    gains, precisions = axes
    _draw_gains(results, gains)
    for name, (recall, precision) in curves.items():
        # Each precision holds up to its recall, so the area is the average precision.
        steps = np.append(0, recall), np.append(precision[0], precision)
        precisions.step(*steps, where="pre", label=fill(name, _LONGEST_LINE), color=_color(name))
    precisions.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    precisions.set_title(f"Class {rare!r}, out of fold", parse_math=False)
    legend_below(precisions)
    return axes


def _draw_gains(results: dict[str, Any], ax: "Axes") -> None:
    names = results["name"]
    rows = zip(names, results["gain"], results["gain_error"], strict=True)
    for place, (name, gain, error) in enumerate(rows):
        ax.errorbar(gain, place, xerr=MARGIN * error, fmt="o", color=_color(name))
    ax.axvline(0, color=REAL_COLOR, linewidth=1)
    labels = [fill(name, _LONGEST_LINE) for name in names]
    ax.set_yticks(range(len(names)), labels, parse_math=False)
    ax.set(xlabel="gain in average precision", ylim=(len(names) - 0.5, -0.5))
    ax.set_title(f"Paired gain, ± {MARGIN} standard errors")
    ax.locator_params(axis="x", nbins=5)


def _color(name: str) -> str:
    return {NO_RESAMPLING: REAL_COLOR, BLEND: NEW_COLOR}.get(name, GUIDE_COLOR)
