"""Draw the scores and the errors against k."""

import numpy as np

from ..._utils import (
    GUIDE_COLOR,
    NEW_COLOR,
    REAL_COLOR,
    SECOND_COLOR,
    Panels,
    legend_below,
    new_axes,
)
from .standings import Standings


def draw_selection(selection: Standings, axes: Panels | None) -> Panels:
    if axes is None:
        axes = new_axes(2, (10, 4.4))
    scores, errors = axes
    ks, kept = selection.k_values_, selection.keeps_variance_
    excess = selection.energy_distance_ - selection.energy_distance_[kept].min()
    scores.errorbar(ks, excess, selection.margin_, fmt="o-", color=REAL_COLOR, capsize=3)
    scores.axhline(0, color=GUIDE_COLOR, linewidth=1)
    scores.set_title("Distance to held-out rows (a bar that reaches 0 is a tie)", size="medium")
    scores.set_ylabel("energy distance above the best")
    for values, style, color, label in (
        (selection.variance_error_, "o-", REAL_COLOR, "variance (relative)"),
        (selection.correlation_error_, "s-", NEW_COLOR, "correlation"),
        (selection.association_error_, "^-", SECOND_COLOR, "association"),
    ):
        if np.isfinite(values).any():
            errors.plot(ks, values, style, color=color, label=label)
    if np.isfinite(selection.variance_noise_):
        label = "sampling noise of variance"
        errors.axhline(selection.variance_noise_, color=REAL_COLOR, linestyle=":", label=label)
    errors.set_title("Change of the real rows' statistics", size="medium")
    # A fixed least height keeps negligible errors from looking large.
    errors.set(ylabel="mean error", ylim=(0, max(0.05, errors.get_ylim()[1])))
    for ax in axes:
        label = f"chosen: k = {selection.best_k_}"
        ax.axvline(selection.best_k_, color=GUIDE_COLOR, linestyle="--", label=label)
        ax.set(xlabel="k", xticks=ks)
    if not kept.all():
        label = "ruled out by its variance error"
        scores.plot(ks[~kept], excess[~kept], "X", color=NEW_COLOR, ms=10, zorder=3, label=label)
    for ax in axes:
        legend_below(ax, n_columns=2)
    return axes
