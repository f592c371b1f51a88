"""Lay out results for a terminal or a notebook. Computing them happens elsewhere."""

import math
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

_MOST_COLUMNS = 40


@dataclass(frozen=True)
class Grid:
    """A header and rows of text. ``alignment`` has one of "<" or ">" for each column."""

    alignment: str
    rows: list[list[str]]


@dataclass(frozen=True)
class Page:
    title: str
    grids: list[Grid]
    notes: list[str]


def report_page(report: Any) -> Page:
    spacing = _number(report.real_spacing, ".3g")
    summary = [
        ["Measure", "Value", "Meaning"],
        [
            "Variance error",
            _number(report.variance_error, ".1%"),
            "mean change of a column's variance",
        ],
        [
            "Correlation error",
            _number(report.correlation_error, ".3f"),
            "mean change of a correlation",
        ],
        [
            "Distribution error",
            _number(report.distribution_error, ".3f"),
            "mean distance below: 0 is equal, 1 is disjoint",
        ],
        ["Rows out of range", f"{report.out_of_range:.1%}", "have a value beyond the real ones"],
        ["Exact copies", f"{report.exact_copies:.1%}", "equal a real row"],
        [
            "Closest real row",
            f"{report.closest_real_distance:.3g}",
            f"median standardized distance; real rows are {spacing} apart",
        ],
    ]
    columns, notes = report.columns, list(report.notes)
    if len(columns) > _MOST_COLUMNS:
        notes.append(f"Showing the {_MOST_COLUMNS} most distant columns; to_dict() has them all.")
        columns = most_distant(columns, _MOST_COLUMNS)
    details = [["Column", "Real mean", "New mean", "Real std", "New std", "Distance", "Outside"]]
    for column in columns:
        moments = (column.real_mean, column.synthetic_mean, column.real_std, column.synthetic_std)
        name = f"{column.name}{' (seconds)' * (column.kind == 'time')}"
        details.append([name, *(_number(value, ".4g") for value in moments)])
        details[-1] += [_number(column.distance, ".3f"), f"{column.out_of_range:.1%}"]
    if any(column.real_missing or column.synthetic_missing for column in columns):
        details[0].append("Missing: real, new")
        for row, column in zip(details[1:], columns, strict=True):
            row.append(f"{column.real_missing:.1%}, {column.synthetic_missing:.1%}")
    notes.insert(0, "Distance is the KS statistic for numbers, and total variation for categories.")
    return Page(
        f"Fidelity of {report.n_synthetic:,} new rows to {report.n_real:,} real rows",
        [Grid("<><", summary), Grid("<" + ">" * (len(details[0]) - 1), details)],
        notes,
    )


def most_distant(columns: list[Any], count: int) -> list[Any]:
    if len(columns) <= count:
        return columns
    return sorted(columns, key=lambda c: 0 if math.isnan(c.distance) else -c.distance)[:count]


def selection_page(selection: Any) -> Page:
    rows = [["k", "Energy distance", "Standard error", "Variance error", "Correlation error", ""]]
    lowest = selection.energy_distance_.min()
    for index, k in enumerate(selection.k_values_):
        score = selection.energy_distance_[index]
        verdict = "tied" if score - lowest <= selection.margin_[index] else "worse"
        rows.append(
            [
                str(k),
                f"{score:.4f}",
                f"{selection.standard_error_[index]:.4f}",
                _number(selection.variance_error_[index], ".1%"),
                _number(selection.correlation_error_[index], ".3f"),
                "chosen" if k == selection.best_k_ else verdict,
            ]
        )
    rule = "Lower is closer to held-out rows. The largest k that ties with the lowest is chosen."
    return Page(f"Best k: {selection.best_k_}", [Grid(">>>>><", rows)], [rule, *selection.notes_])


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def as_text(page: Page) -> str:
    parts = [page.title]
    for grid in page.grids:
        rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in grid.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(
            f"{{:{side}{n}}}" for side, n in zip(grid.alignment, widths, strict=True)
        )
        parts.append("\n".join(layout.format(*row).rstrip() for row in rows))
    return "\n\n".join([*parts, "\n".join(textwrap.fill(note, 88) for note in page.notes)])


def as_html(page: Page) -> str:
    parts = [f"<h4>{escape(page.title)}</h4>"]
    for grid in page.grids:
        parts.append('<table style="border-collapse:collapse;margin-bottom:1em">')
        for index, row in enumerate(grid.rows):
            tag = "td" if index else "th"
            cells = "".join(
                f'<{tag} style="text-align:{"left" if side == "<" else "right"};'
                f'padding:2px 10px;border-bottom:1px solid #8884">{escape(cell)}</{tag}>'
                for side, cell in zip(grid.alignment, row, strict=True)
            )
            parts.append(f"<tr>{cells}</tr>")
        parts.append("</table>")
    parts += [f"<p>{escape(note)}</p>" for note in page.notes]
    # These classes keep notebooks from typesetting dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
