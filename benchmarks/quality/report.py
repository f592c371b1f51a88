"""The quality benchmark's tables and chart.

`scores` maps each method to an array of shape (n_sets, n_classifiers, n_metrics). `sets` is a
frame with a row for each set.
"""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from ..printing import print_table
from .methods import ABLATIONS, NO_RESAMPLING, OUR_SAMPLERS, PEER_SAMPLERS, RECOMMENDED
from .scores import CLASSIFIERS, METRICS

F1, AUC, AVERAGE_PRECISION = HEADLINE = [
    METRICS.index(metric) for metric in ("F1", "ROC AUC", "average precision")
]
# A set is hard if its F1 without resampling is under this.
EASY_F1 = 0.8
# The least lead over the best peer sampler in F1 and AUC, and over no resampling in the last.
TABLE_TARGETS = {F1: 0.035, AUC: 0.008, AVERAGE_PRECISION: -0.005}
HARD_SET_TARGETS = {F1: 0.02, AUC: 0.005, AVERAGE_PRECISION: 0.01}
PAPER_SETS = ("haberman", "SATIMAGE")


class Group(NamedTuple):
    """Some of the sets, with their scores."""

    title: str
    names: np.ndarray
    is_choosing: np.ndarray
    scores: dict

    def subset(self, kind, kept):
        scores = {method: values[kept] for method, values in self.scores.items()}
        return Group(f"{kept.sum()} {kind}", self.names[kept], self.is_choosing[kept], scores)

    def mean(self, method):
        return self.scores[method].mean(axis=(0, 1))

    def lead(self, method, other=NO_RESAMPLING):
        """Differences of shape (n_sets, n_metrics), as means over the classifiers."""
        return (self.scores[method] - self.scores[other]).mean(axis=1)


def split_groups(sets, scores):
    """The mixed tables, the hard KEEL and UCI sets, and all KEEL and UCI sets."""
    everything = Group("", sets["name"].to_numpy(), sets["is_choosing"].to_numpy(), scores)
    is_table = sets["is_table"].to_numpy()
    is_hard = scores[NO_RESAMPLING][:, :, F1].mean(axis=1) < EASY_F1
    return (
        everything.subset("mixed tables", is_table),
        everything.subset("hard KEEL and UCI sets", ~is_table & is_hard),
        everything.subset("KEEL and UCI sets", ~is_table),
    )


def print_report(tables, hard_sets, binary_sets):
    for group in tables, hard_sets, binary_sets:
        rows = [[method, *(f"{x:.3f}" for x in group.mean(method))] for method in group.scores]
        print_table([f"Mean of {group.title}", *METRICS], rows)
    for group, targets in (tables, TABLE_TARGETS), (hard_sets, HARD_SET_TARGETS):
        print_by_classifier(group)
        print_halves(group)
        if RECOMMENDED in group.scores:
            print_paired_differences(group)
            print_targets(group, targets)
    for group in tables, binary_sets:
        print_worst_losses(group)
    print_safe_level_claim(binary_sets)


def headline(values, style=".3f"):
    return " / ".join(f"{values[metric]:{style}}" for metric in HEADLINE)


def print_by_classifier(group):
    rows = [[method, *map(headline, s.mean(axis=0))] for method, s in group.scores.items()]
    print_table([f"F1 / ROC AUC / average precision, {group.title}", *CLASSIFIERS], rows)


def print_halves(group):
    halves = [
        group.subset("to choose on", group.is_choosing),
        group.subset("to confirm on", ~group.is_choosing),
    ]
    rows = [
        [method, *(headline(half.lead(method).mean(axis=0), "+.3f") for half in halves)]
        for method in group.scores
        if method != NO_RESAMPLING
    ]
    title = f"Gain in F1 / ROC AUC / average precision, {group.title}"
    print_table([title, *(half.title for half in halves)], rows)


def print_paired_differences(group):
    def summary(leads):
        p_value = stats.wilcoxon(leads).pvalue
        return f"{leads.mean():+.3f} (wins {(leads > 0).sum()}, p = {p_value:.1g})"

    rows = [
        [other, *map(summary, group.lead(RECOMMENDED, other).T[HEADLINE])]
        for other in group.scores
        if other != RECOMMENDED
    ]
    print_table([f"{RECOMMENDED}'s lead, {group.title}", *(METRICS[m] for m in HEADLINE)], rows)


def print_targets(group, targets):
    def row(label, needed, measured):
        return [label, f"{needed:.4f}", f"{measured:.4f}", "yes" if measured >= needed else "NO"]

    ours, plain = group.mean(RECOMMENDED), group.mean(NO_RESAMPLING)
    peers = {method: group.mean(method) for method in PEER_SAMPLERS if method in group.scores}
    rows = []
    for metric in (F1, AUC) if peers else ():
        best, peer = max((values[metric], method) for method, values in peers.items())
        name, margin = METRICS[metric], targets[metric]
        rows.append(row(f"{name}: {peer} {margin:+}", best + margin, ours[metric]))
        rows.append(row(f"{name}: twice {peer}'s gain", 2 * best - plain[metric], ours[metric]))
    metric, margin = AVERAGE_PRECISION, targets[AVERAGE_PRECISION]
    label = f"{METRICS[metric]}: {NO_RESAMPLING}"
    rows.append(row(f"{label} {margin:+}", plain[metric] + margin, ours[metric]))
    boosted = (
        group.scores[method][:, list(CLASSIFIERS).index("boosting"), metric].mean()
        for method in (NO_RESAMPLING, RECOMMENDED)
    )
    rows.append(row(f"{label}, with boosting", *boosted))
    print_table([f"Target, {group.title}", "needed", RECOMMENDED, "met"], rows)


def print_worst_losses(group):
    def two_worst(gains):
        return ", ".join(f"{group.names[i]} {gains[i]:+.2f}" for i in np.argsort(gains)[:2])

    rows = [
        [method, *map(two_worst, group.lead(method).T[HEADLINE])]
        for method in group.scores
        if method != NO_RESAMPLING
    ]
    title = f"Worst of {group.title}, against {NO_RESAMPLING}"
    print_table([title, *(METRICS[metric] for metric in HEADLINE)], rows)


def print_safe_level_claim(group):
    """The Safe-Level paper reports a tree's precision and F1 on two of these sets."""
    sets = np.flatnonzero(np.isin(group.names, PAPER_SETS))
    tree, metrics = list(CLASSIFIERS).index("tree"), [METRICS.index("precision"), F1]
    rows = [
        [method, *(f"{x:.3f}" for x in group.scores[method][sets, tree][:, metrics].ravel())]
        for method in ("SMOTE", "BorderlineSMOTE", "Safe-Level with the paper's m")
        if method in group.scores
    ]
    print_table(["Tree", *(f"{group.names[i]} {METRICS[m]}" for i in sets for m in metrics)], rows)


def draw_chart(groups, path):
    """Each method's mean gain over no resampling, with its standard error over the sets."""
    methods = [m for m in groups[0].scores if m != NO_RESAMPLING and m not in ABLATIONS]
    colors = [
        "#d55e00" if method == RECOMMENDED else "#0072b2" if method in OUR_SAMPLERS else "#999999"
        for method in methods
    ]
    figure = Figure(figsize=(9, 3.2 * len(groups)), layout="constrained")
    for panel, group in zip(figure.subfigures(len(groups)), groups, strict=True):
        panel.suptitle(f"Gain over {NO_RESAMPLING} on {group.title}, ± one standard error")
        gains = np.array([group.lead(method) for method in methods])
        for axes, metric in zip(panel.subplots(1, 3, sharey=True), HEADLINE, strict=True):
            values = gains[:, :, metric]
            errors = {"xerr": stats.sem(values, axis=1), "error_kw": {"linewidth": 0.7}}
            axes.barh(methods, values.mean(axis=1), color=colors, **errors)
            axes.axvline(0, color="black", linewidth=0.7)
            axes.set(xlabel=METRICS[metric], ylim=(len(methods) - 0.4, -0.6))
            axes.locator_params(axis="x", nbins=4)
            axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
