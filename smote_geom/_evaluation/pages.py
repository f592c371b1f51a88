"""Put results into words and tables. Computing them happens elsewhere."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .rendering import Grid, Page

if TYPE_CHECKING:
    from .k_selection import KSelection
    from .report import ColumnFidelity, FidelityReport

_MOST_COLUMNS = 40
_MOST_LINKS = 10
_FEWEST_ROWS_FOR_A_PASS = 30


@dataclass(frozen=True)
class Measure:
    """How a measure is shown. ``fault`` says what new rows do if it is flagged."""

    label: str
    form: str
    meaning: str
    fault: str


_FIDELITY = {
    "variance_error": Measure(
        "Variance error", ".1%", "mean change of a column's variance", "change the variances"
    ),
    "variance_kept": Measure(
        "Variance kept", ".1%", "in the median column", "shrink the variances"
    ),
    "correlation_error": Measure(
        "Correlation error", ".3f", "mean change of a correlation", "change the correlations"
    ),
    "association_error": Measure(
        "Association error",
        ".3f",
        "the same for columns of any type",
        "change how columns go together",
    ),
    "distribution_error": Measure(
        "Distribution error",
        ".3f",
        "mean distance of a column, from 0 to 1",
        "change the columns' distributions",
    ),
    "missing_error": Measure(
        "Missing-cell error",
        ".1%",
        "mean change of a share of missing cells",
        "change how often cells are missing",
    ),
    "out_of_range": Measure(
        "Rows out of range", ".1%", "have a value beyond the real ones", "leave the real range"
    ),
    "broken_links": Measure(
        "Broken links", ".1%", "break a rule that all real rows keep", "break links between columns"
    ),
    "detection_auc": Measure(
        "Detection AUC",
        ".3f",
        "a model tells new from held-out rows",
        "can be told from held-out rows",
    ),
}
# The verdict names only the first of these faults, since each brings the later ones with it.
_CLOSENESS = {
    "exact_copies": Measure("Exact copies", ".1%", "equal a real row", "copy real rows"),
    "near_copies": Measure(
        "Near copies", ".1%", "are unusually close to a real row", "nearly copy real rows"
    ),
    "category_copies": Measure(
        "Category copies",
        ".1%",
        "have the categories of just one real row",
        "single out real rows by their categories",
    ),
    "closer_to_training": Measure(
        "Closer to training",
        ".1%",
        "are nearer to real than to held-out rows",
        "stay closer to the real rows than to held-out ones",
    ),
    "closest_real_distance": Measure(
        "Closest real row", "#.3g", "median standardized distance", "stay close to real rows"
    ),
}
_IDENTITY = {
    "repeated_identifiers": Measure(
        "Repeated identifiers", ".1%", "have a real row's identifier", "repeat real identifiers"
    )
}
MEASURES = _FIDELITY | _CLOSENESS | _IDENTITY


def report_verdict(report: "FidelityReport") -> str:
    def faults(measures: dict[str, Measure]) -> list[str]:
        return [one.fault for name, one in measures.items() if name in report.flagged]

    changes, leaks = faults(_FIDELITY), faults(_CLOSENESS)[:1] + faults(_IDENTITY)
    if "variance_kept" in report.flagged:
        changes = [fault for fault in changes if fault != MEASURES["variance_error"].fault]
    if not changes and not leaks:
        if min(report.n_real, report.n_synthetic) < _FEWEST_ROWS_FOR_A_PASS:
            return "Nothing is flagged, but so few rows would hide most faults."
        return "No measure tells the new rows from fresh real ones."
    if not changes:
        return f"The new rows {_listed(leaks)}. Their statistics are within sampling noise."
    second = (
        f"They also {_listed(leaks)}." if leaks else "No measure finds them too close to real rows."
    )
    return f"The new rows {_listed(changes)}. {second}"


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def report_page(report: "FidelityReport") -> Page:
    grids, notes = [_measure_grid(report)], []
    if not report.n_holdout:
        notes.append(
            "With holdout=, real rows that the simulator never saw, the report would also test "
            "whether a model can tell new rows from real ones, and whether they favour the rows "
            "that they were made from."
        )
    if report.worst_pairs:
        rows = [["Most changed pairs", "", "Real association", "New association"]]
        rows += [
            [str(pair.first), str(pair.second), f"{pair.real:.3f}", f"{pair.synthetic:.3f}"]
            for pair in report.worst_pairs
        ]
        grids.append(Grid("<<>>", rows))
    broken = sorted((link for link in report.links.items() if link[1]), key=lambda link: -link[1])
    if broken:
        rows = [[text, f"{share:.1%}"] for text, share in broken[:_MOST_LINKS]]
        grids.append(Grid("<>", [["Most broken links", "New rows"], *rows]))
    grids.append(_column_grid(most_distant(report.columns, _MOST_COLUMNS)))
    notes.append(
        "Fresh is what as many fresh real rows would score. Distance is the KS statistic for "
        "numbers, and total variation for categories."
    )
    if len(report.columns) > _MOST_COLUMNS:
        notes.append(f"Showing the {_MOST_COLUMNS} most distant columns; to_dict() has them all.")
    title = f"Fidelity of {report.n_synthetic:,} new rows to {report.n_real:,} real rows"
    title += f", with {report.n_holdout:,} held out" if report.n_holdout else ""
    return Page(title, report.verdict, grids, notes + report.notes)


def _measure_grid(report: "FidelityReport") -> Grid:
    rows, marked = [["Measure", "New", "Fresh", "", "Meaning"]], []
    for name, measure in MEASURES.items():
        value, is_flagged = getattr(report, name), name in report.flagged
        if math.isnan(value) or (name == "broken_links" and not report.links):
            continue
        if is_flagged:
            marked.append(len(rows))
        values = (_number(one, measure.form) for one in (value, report.fresh[name]))
        rows.append([measure.label, *values, "flagged" * is_flagged, measure.meaning])
    return Grid("<>><<", rows, tuple(marked))


def _column_grid(columns: list["ColumnFidelity"]) -> Grid:
    has_moments = any(column.kind in ("number", "time") for column in columns)
    has_gaps = any(column.real_missing or column.synthetic_missing for column in columns)
    header = ["Column", *["Real mean", "New mean", "Real std", "New std"] * has_moments]
    rows = [[*header, "Distance", "Outside", *["Missing: real, new"] * has_gaps]]
    for column in columns:
        moments = (column.real_mean, column.synthetic_mean, column.real_std, column.synthetic_std)
        remark = {"time": " (seconds)", "identifier": " (identifier)"}.get(column.kind, "")
        rows.append(
            [
                f"{column.name}{remark}",
                *[_moment(value) for value in moments] * has_moments,
                _number(column.distance, ".3f"),
                _number(column.out_of_range, ".1%"),
                *[f"{column.real_missing:.1%}, {column.synthetic_missing:.1%}"] * has_gaps,
            ]
        )
    return Grid("<" + ">" * (len(rows[0]) - 1), rows)


def most_distant(columns: list["ColumnFidelity"], count: int) -> list["ColumnFidelity"]:
    if len(columns) <= count:
        return columns
    return sorted(columns, key=lambda c: 0 if math.isnan(c.distance) else -c.distance)[:count]


def selection_page(selection: "KSelection") -> Page:
    columns = {
        "Energy distance": (selection.energy_distance_, ".4f"),
        "Variance error": (selection.variance_error_, ".1%"),
        "Correlation error": (selection.correlation_error_, ".3f"),
        "Association error": (selection.association_error_, ".3f"),
        "Closest real row": (selection.closest_real_distance_, "#.3g"),
    }
    columns = {name: one for name, one in columns.items() if not all(map(math.isnan, one[0]))}
    rows = [["k", *columns, ""]]
    otherwise = "worse" if selection.k_matters_ else "nearly tied"
    for index, k in enumerate(selection.k_values_):
        cells = [_number(values[index], form) for values, form in columns.values()]
        standing = "tied" if selection.is_tied_[index] else otherwise
        standing = standing if selection.keeps_variance_[index] else "ruled out"
        rows.append([str(k), *cells, "chosen" if k == selection.best_k_ else standing])
    chosen = 1 + selection.k_values_.tolist().index(selection.best_k_)
    grid = Grid(">" * (len(columns) + 1) + "<", rows, (chosen,))
    rule = "The largest k that ties with the lowest energy distance to held-out rows is chosen."
    if not selection.keeps_variance_.all():
        rule += (
            " A k is ruled out by its variance error; the data's own sampling noise is "
            f"{_number(selection.variance_noise_, '.1%')}."
        )
    return Page(
        f"Best k: {selection.best_k_}", selection.verdict_, [grid], [rule, *selection.notes_]
    )


def selection_verdict(selection: "KSelection") -> str:
    noise, errors = selection.variance_noise_, selection.variance_error_
    error = errors[selection.k_values_ == selection.best_k_][0]
    if len(errors) == 1:
        first = "Only one k was scored."
    elif not selection.k_matters_:
        first = "The choice of k hardly matters for fidelity here. A larger k makes newer rows."
    elif error > noise:
        first = f"k = {selection.best_k_} is among those that change the variances least."
    else:
        among = "" if selection.keeps_variance_.all() else ", of those that keep the variances"
        first = f"k = {selection.best_k_} comes as close to held-out rows as any k{among}."
    if not error > noise:
        return first
    return f"{first} Every k has a variance error beyond the data's sampling noise of {noise:.1%}."


def _moment(value: float) -> str:
    return _number(value, ",.0f" if 1e3 <= abs(value) < 1e12 else ".4g")


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)
