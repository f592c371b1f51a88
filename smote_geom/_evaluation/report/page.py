"""Put a report on one screen: the verdict, what is flagged, and then the rest."""

import math
from dataclasses import dataclass
from itertools import zip_longest

from ..noise import Culprits
from ..rendering import Grid, Page, formatted, label_of, shortened
from .findings import ColumnFidelity, Findings, worst_columns

_FEWEST_ROWS_FOR_A_PASS = 30
_MOST_FAULTS = 3
_MOST_DETAILS = 3
_MOST_FOLDED_ROWS = 200
# Room for names, in characters.
_ROOM_IN_THE_VERDICT, _ROOM_IN_A_CELL = 60, 58


@dataclass(frozen=True)
class Measure:
    """How a measure is shown. ``fault`` says what new rows do if it is flagged."""

    label: str
    form: str
    meaning: str
    fault: str


# These faults of one column bring others with them, in every pair that it is part of.
_COLUMN_FAULTS = {
    "missing_error": Measure(
        "Missing-cell error",
        ".1%",
        "mean change of a share of missing cells",
        "change how often cells are missing",
    ),
    "out_of_range": Measure(
        "Rows out of range", ".1%", "have a value beyond the real ones", "leave the real range"
    ),
    "variance_kept": Measure(
        "Variance kept", ".1%", "of the median column's variance", "shrink the variances"
    ),
    "distribution_error": Measure(
        "Distribution error",
        ".3f",
        "mean distance of a column, from 0 to 1",
        "change distributions",
    ),
    "variance_error": Measure(
        "Variance error", ".1%", "mean change of a column's variance", "change the variances"
    ),
}
_FIDELITY = _COLUMN_FAULTS | {
    "broken_links": Measure(
        "Broken links", ".1%", "break a rule that real rows keep", "break links between columns"
    ),
    "effects_kept": Measure(
        "Effects kept", ".1%", "of the median clear regression coefficient", "change effects"
    ),
    "correlation_error": Measure(
        "Correlation error", ".3f", "mean change of a correlation", "change correlations"
    ),
    "association_error": Measure(
        "Association error",
        ".3f",
        "mean change of how two columns of any type go together",
        "change how columns go together",
    ),
    "detection_auc": Measure(
        "Detection AUC",
        ".3f",
        "a model tells new from held-out rows",
        "can be told from held-out rows",
    ),
}
_IDENTITY = {
    "repeated_identifiers": Measure(
        "Repeated identifiers", ".1%", "have a real row's identifier", "repeat real identifiers"
    ),
    "repeated_rare_values": Measure(
        "Repeated rare values",
        ".1%",
        "have a rare real value, in the worst column",
        "repeat rare real values",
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
    "membership_auc": Measure(
        "Membership AUC",
        ".3f",
        "the nearest new row tells real from held-out rows",
        "give away which real rows they were made from",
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
MEASURES = _FIDELITY | _CLOSENESS | _IDENTITY


def report_verdict(report: Findings) -> str:
    def faults(names: list[str]) -> list[str]:
        return [_fault(report, name) for name in names if name in report.flagged]

    changes = faults(_distinct_changes(report))
    if len(changes) > _MOST_FAULTS:
        changes[_MOST_FAULTS:] = ["differ in other ways"]
    leaks = faults(list(_CLOSENESS))[:1] + faults(list(_IDENTITY))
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


def _distinct_changes(report: Findings) -> list[str]:
    """The flagged measures of fidelity, without those that an earlier one explains."""
    distinct: list[str] = []
    blamed: list[object] = []
    for name in _FIDELITY:
        culprits = report.culprits.get(name, [])
        is_explained = bool(blamed) and all(
            any(one in blamed for one in names) for names in culprits
        )
        if name == "variance_error" and "variance_kept" in distinct:
            continue
        if name in report.flagged and (
            name in ("broken_links", "detection_auc") or not is_explained
        ):
            distinct.append(name)
            blamed += [names[0] for names in culprits if name in _COLUMN_FAULTS]
    return distinct


def _fault(report: Findings, name: str) -> str:
    culprits = report.culprits.get(name)
    where = f" ({_named(culprits, _ROOM_IN_THE_VERDICT)})" if culprits else ""
    return MEASURES[name].fault + where


def _named(culprits: Culprits, room: int) -> str:
    """As many as fit, and the number of the others."""

    def text(names: tuple[object, ...]) -> str:
        longest = max(12, (room - 14) // len(names[:3]) - 4)
        shown = [_quoted(name, longest) for name in names[:3]] + ["..."] * (len(names) > 3)
        return (" with " if len(names) == 2 else " / ").join(shown)

    texts = list(map(text, culprits[:room]))
    while True:
        n_others = len(culprits) - len(texts)
        joined = ", ".join(texts) + f" and {n_others} more" * bool(n_others)
        if len(joined) <= room or len(texts) == 1:
            return joined
        texts.pop()


def _quoted(name: object, longest: int) -> str:
    """A one-hot group's name has its quotes already."""
    text = shortened(label_of(name), longest)
    return f"'{text}'" if isinstance(name, str) and not name.endswith("'") else text


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def report_page(report: Findings) -> Page:
    """Of the details, only those behind the verdict are shown. A notebook folds the rest away."""
    defined = [
        name
        for name in MEASURES
        if name in report.flagged
        or not (math.isnan(getattr(report, name)) or (name == "broken_links" and not report.links))
    ]
    columns = worst_columns(report)
    details = {
        "Columns": _column_grid(columns[:_MOST_FOLDED_ROWS]),
        "Effects": _effect_grid(report),
        "Pairs": _pair_grid(report),
        "Links": _link_grid(report),
    }
    topics = {"broken_links": "Links"} | dict.fromkeys(_COLUMN_FAULTS, "Columns")
    topics["association_error"] = "Pairs"
    shown = [topic for name, topic in topics.items() if name in report.flagged][:1]
    grids = [
        _flagged_grid(report),
        *(_first_rows(details[topic]) for topic in [*shown, "Effects"]),
        _passed_grid(report, [name for name in defined if name not in report.flagged]),
    ]
    meanings = [[MEASURES[name].label, MEASURES[name].meaning] for name in defined]
    details["What the measures mean"] = Grid("<<", [["Measure", "Meaning"], *meanings])
    title = f"Fidelity of {report.n_synthetic:,} new rows to {report.n_real:,} real rows"
    title += f", with {report.n_holdout:,} held out" if report.n_holdout else ""
    return Page(
        title,
        report_verdict(report),
        [grid for grid in grids if len(grid.rows) > 1],
        [" ".join(_advice(report) + report.notes)],
        {topic: grid for topic, grid in details.items() if len(grid.rows) > 1},
    )


def _advice(report: Findings) -> list[str]:
    notes = ["Fresh is what as many fresh real rows would score."]
    if report.culprits:
        notes.append("Figures are for the whole table, and what is named failed a test of its own.")
    if report.flagged:
        notes.append("For a stand-in table, try TableSimulator().fit(real).sample(n).")
    if report.repeated_identifiers > 0 and "repeated_identifiers" not in report.flagged:
        notes.append("Some new rows have a real identifier, as fresh rows could by chance.")
    if not report.n_holdout:
        notes.append("With holdout=, the report would also test detection and membership.")
    return notes


def _figures(report: Findings, name: str) -> list[str]:
    measure, values = MEASURES[name], (getattr(report, name), report.fresh[name])
    return [measure.label, *(formatted(value, measure.form) for value in values)]


def _flagged_grid(report: Findings) -> Grid:
    rows = [["Flagged", "New", "Fresh", "Where, or what it means"]]
    for name in report.flagged:
        culprits = report.culprits.get(name)
        where = _named(culprits, _ROOM_IN_A_CELL) if culprits else MEASURES[name].meaning
        rows.append([*_figures(report, name), where])
    return Grid("<>><", rows, tuple(range(1, len(rows))))


def _passed_grid(report: Findings, names: list[str]) -> Grid:
    """Two measures share a line."""
    cells, half = [_figures(report, name) for name in names], -(-len(names) // 2)
    lines = zip_longest(cells[:half], cells[half:], fillvalue=[""] * 3)
    header = [
        "Not flagged",
        "New",
        "Fresh",
        "",
        "",
        *(["New", "Fresh"] if len(names) > 1 else [""] * 2),
    ]
    return Grid("<>><<>>", [header, *([*left, "", *right] for left, right in lines)])


def _first_rows(grid: Grid) -> Grid:
    return Grid(grid.alignment, grid.rows[: 1 + _MOST_DETAILS])


def _effect_grid(report: Findings) -> Grid:
    rows = [
        [
            shortened(one.predictor, 32),
            shortened(one.outcome, 32),
            f"{one.real:+.3f}",
            f"{one.synthetic:+.3f}",
            "" if one.is_adjusted else "unadjusted",
        ]
        for one in report.worst_effects
    ]
    return Grid("<<>><", [["Most changed effects of", "on", "Real", "New", ""], *rows])


def _pair_grid(report: Findings) -> Grid:
    rows = [
        [shortened(pair.first), shortened(pair.second), f"{pair.real:.3f}", f"{pair.synthetic:.3f}"]
        for pair in report.worst_pairs
    ]
    return Grid("<<>>", [["Most changed pairs", "", "Real association", "New association"], *rows])


def _link_grid(report: Findings) -> Grid:
    links = sorted(report.links.items(), key=lambda link: -link[1])[:_MOST_FOLDED_ROWS]
    rows = [[shortened(text, 88), f"{share:.1%}"] for text, share in links if share]
    return Grid("<>", [["Most broken links", "New rows"], *rows])


def _column_grid(columns: list[ColumnFidelity]) -> Grid:
    has_moments = any(column.kind in ("number", "time") for column in columns)
    has_gaps = any(column.real_missing or column.synthetic_missing for column in columns)
    header = ["Most changed columns", *["Shift in sd", "Variance"] * has_moments]
    rows = [[*header, "Distance", "Outside", *["Missing: real, new"] * has_gaps]]
    for column in columns:
        shift = (column.synthetic_mean - column.real_mean) / (column.real_std or math.nan)
        moments = [formatted(shift, "+.2f"), formatted(column.variance_ratio, ".0%")]
        rows.append(
            [
                shortened(column.name),
                *moments * has_moments,
                formatted(column.distance, ".3f"),
                formatted(column.out_of_range, ".1%"),
                *[f"{column.real_missing:.1%}, {column.synthetic_missing:.1%}"] * has_gaps,
            ]
        )
    return Grid("<" + ">" * (len(rows[0]) - 1), rows)
