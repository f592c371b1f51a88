"""Put a report into words and tables. Computing it happens elsewhere."""

import math
from dataclasses import dataclass

from ..rendering import Grid, Page, formatted
from .findings import ColumnFidelity, Findings, most_distant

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


def report_verdict(report: Findings) -> str:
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


def report_page(report: Findings) -> Page:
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
    return Page(title, report_verdict(report), grids, notes + report.notes)


def _measure_grid(report: Findings) -> Grid:
    rows, marked = [["Measure", "New", "Fresh", "", "Meaning"]], []
    for name, measure in MEASURES.items():
        value, is_flagged = getattr(report, name), name in report.flagged
        if math.isnan(value) or (name == "broken_links" and not report.links):
            continue
        if is_flagged:
            marked.append(len(rows))
        values = (formatted(one, measure.form) for one in (value, report.fresh[name]))
        rows.append([measure.label, *values, "flagged" * is_flagged, measure.meaning])
    return Grid("<>><<", rows, tuple(marked))


def _column_grid(columns: list[ColumnFidelity]) -> Grid:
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
                formatted(column.distance, ".3f"),
                formatted(column.out_of_range, ".1%"),
                *[f"{column.real_missing:.1%}, {column.synthetic_missing:.1%}"] * has_gaps,
            ]
        )
    return Grid("<" + ">" * (len(rows[0]) - 1), rows)


def _moment(value: float) -> str:
    return formatted(value, ",.0f" if 1e3 <= abs(value) < 1e12 else ".4g")
