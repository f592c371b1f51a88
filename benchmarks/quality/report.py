"""The quality benchmark's tables and chart."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..printing import print_table
from .classifiers import CLASSIFIERS, DEFAULT, SHARED_CLASSIFIERS
from .methods import BASELINE, FOUR_SEEDS, RECOMMENDED, SAFE_CLOUD
from .scores import AUC, AVERAGE_PRECISION, BRIER, F1
from .sets import CHOSEN_ON, FLIGHTS, HARD_SETS, TABLES

CHART_COLORS = {
    "class weights": "#BBBBBB",
    "SMOTE": "#777777",
    "MGS-GRF": "#009E73",
    SAFE_CLOUD: "#0072B2",
    RECOMMENDED: "#D55E00",
}


class Results:
    """``folds`` has a row for each method, classifier, set and fold."""

    def __init__(self, folds, groups):
        self.folds = folds
        self.means = folds.groupby(["method", "classifier", "set"]).mean()
        self.methods = list(folds["method"].unique())
        self.sets = {group: [one.name for one in sets] for group, sets in groups.items()}

    def title(self, group):
        return group if group == FLIGHTS else f"{len(self.sets[group])} {group}"

    def has(self, method, classifier, group):
        return all((method, classifier, name) in self.means.index for name in self.sets[group])

    def scores(self, method, classifiers, group):
        """A row for each set, with its means over the folds and the classifiers."""
        parts = [self.means.loc[method, one].loc[self.sets[group]] for one in classifiers]
        return sum(parts) / len(parts)

    def gains(self, method, classifiers, group):
        return self.scores(method, classifiers, group) - self.scores(BASELINE, classifiers, group)


def print_report(results):
    for method in (RECOMMENDED, SAFE_CLOUD, FOUR_SEEDS):
        if method in results.methods:
            print_by_classifier(results, method)
    if RECOMMENDED in results.methods:
        print_verdicts(results)
    for group in (TABLES, HARD_SETS, FLIGHTS):
        if group in results.sets:
            print_all_methods(results, group)


def with_error(gains):
    return f"{gains.mean():+.3f}" + (f" ± {gains.sem():.3f}" if len(gains) > 1 else "")


def print_by_classifier(results, method):
    rows = []
    for group in results.sets:
        for classifier in (one for one in CLASSIFIERS if results.has(method, one, group)):
            gains = results.gains(method, [classifier], group)
            baseline = results.scores(BASELINE, [classifier], group).mean()
            precision = gains[AVERAGE_PRECISION]
            rows.append(
                [
                    f"{results.title(group)}, {classifier}",
                    *(
                        f"{baseline[metric]:.3f} {with_error(gains[metric])}"
                        for metric in (AVERAGE_PRECISION, F1, BRIER)
                    ),
                    f"{precision.median():+.3f}",
                    with_error(precision[~precision.index.str.startswith(CHOSEN_ON)]),
                    f"{(precision > 0).sum()} / {(precision < 0).sum()}",
                    f"{precision.idxmin()} {precision.min():+.3f}",
                    ", ".join(
                        f"{name} {gain:+.2f}" for name, gain in precision.nlargest(2).items()
                    ),
                ]
            )
    header = [AVERAGE_PRECISION, F1, BRIER, "median", "sets not chosen on"]
    header += ["wins / losses", "worst", "best"]
    print_table([f"Baseline, and the gain of {method} ± one standard error", *header], rows)


def print_verdicts(results):
    """Did the verdict, from the training rows alone, foretell the gain on the test fold?"""
    folds = results.folds.assign(
        fold=results.folds.groupby(["method", "classifier", "set"]).cumcount()
    )
    folds = folds.set_index(["method", "classifier", "set", "fold"])
    ours = folds.loc[RECOMMENDED]
    gains = ours[AVERAGE_PRECISION] - folds.loc[BASELINE][AVERAGE_PRECISION]
    verdicts = pd.Series("No clear gain", ours.index)
    verdicts[ours["says yes"] == 1], verdicts[ours["blend"] == 0] = "Yes", "No"
    rows = [
        [
            verdict,
            len(some),
            f"{some.median():+.3f}",
            f"{(some > 0).mean():.0%}",
            f"{(some < 0).mean():.0%}",
        ]
        for verdict, some in gains.groupby(verdicts)
    ]
    print_table(
        ["Verdict", "fits", f"median gain in test {AVERAGE_PRECISION}", "gains", "losses"], rows
    )


def print_all_methods(results, group):
    rows = []
    for method in results.methods:
        if results.has(method, DEFAULT, group):
            means = results.scores(method, SHARED_CLASSIFIERS, group).mean()
            gains = [
                with_error(results.gains(method, classifiers, group)[AVERAGE_PRECISION])
                for classifiers in (SHARED_CLASSIFIERS, *([one] for one in SHARED_CLASSIFIERS))
            ]
            cells = [f"{means[metric]:.3f}" for metric in (AVERAGE_PRECISION, AUC, F1, BRIER)]
            rows.append([method, *cells, *gains])
    header = [AVERAGE_PRECISION, AUC, F1, BRIER, f"gain in {AVERAGE_PRECISION}"]
    print_table([f"Mean of {results.title(group)}", *header, *SHARED_CLASSIFIERS], rows)


def draw_chart(results, path):
    """Each method's mean gain over the baseline, with its standard error over the sets."""
    groups = [group for group in (TABLES, HARD_SETS, FLIGHTS) if group in results.sets]
    colors = {method: color for method, color in CHART_COLORS.items() if method in results.methods}
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    for axes, group in zip(figure.subplots(1, len(groups), sharey=True), groups, strict=True):
        for row, classifier in enumerate(SHARED_CLASSIFIERS):
            for place, (method, color) in enumerate(colors.items()):
                gains = results.gains(method, [classifier], group)[AVERAGE_PRECISION]
                error = gains.sem() if len(gains) > 1 else None
                height = row + 0.16 * (place - (len(colors) - 1) / 2)
                axes.barh(height, gains.mean(), 0.15, color=color, xerr=error, error_kw={"lw": 0.7})
        axes.axvline(0, color="black", linewidth=0.7)
        axes.set(title=results.title(group), ylim=(len(SHARED_CLASSIFIERS) - 0.5, -0.5))
        axes.set_yticks(range(len(SHARED_CLASSIFIERS)), SHARED_CLASSIFIERS)
        axes.locator_params(axis="x", nbins=5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("gain in average precision over no resampling, ± one standard error", size=10)
    handles = [Line2D([], [], color=color, linewidth=7) for color in colors.values()]
    figure.legend(handles, colors, loc="outside upper center", ncols=len(colors), frameon=False)
    figure.savefig(path, dpi=110)
