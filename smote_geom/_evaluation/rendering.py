"""Lay out a page of tables for a terminal or a notebook."""

import math
import textwrap
from dataclasses import dataclass, field
from html import escape
from numbers import Integral

_WIDTH = 100
_LONGEST_NAME, _LONGEST_FIGURE = 28, 9


@dataclass(frozen=True)
class Grid:
    """A header and rows of text. ``alignment`` has one of "<" or ">" for each column.

    ``marked`` holds the positions of the rows to draw attention to.
    """

    alignment: str
    rows: list[list[str]]
    marked: tuple[int, ...] = ()


@dataclass(frozen=True)
class Page:
    """``appendix`` maps titles to grids that only a notebook shows, folded away."""

    title: str
    verdict: str
    grids: list[Grid]
    notes: list[str]
    appendix: dict[str, Grid] = field(default_factory=dict)


def formatted(value: float, form: str) -> str:
    if math.isnan(value):
        return "-"
    # A wild figure must not widen its table.
    text = format(value, form)
    return text if len(text) <= _LONGEST_FIGURE else f"{value:.1e}"


def label_of(name: object) -> str:
    return f"column {name}" if isinstance(name, Integral) else str(name)


def shortened(name: object, longest: int = _LONGEST_NAME) -> str:
    """Long names often differ only at the end, so the middle goes."""
    text = _printable(str(name))
    kept = (longest - 3) // 2
    return text if len(text) <= longest else f"{text[: longest - 3 - kept]}...{text[-kept:]}"


def as_text(page: Page) -> str:
    parts = [page.title, _paragraph(page.verdict)]
    for grid in page.grids:
        rows = [list(map(_printable, row)) for row in grid.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(
            f"{{:{side}{n}}}" for side, n in zip(grid.alignment, widths, strict=True)
        )
        parts.append("\n".join(layout.format(*row).rstrip() for row in rows))
    return "\n\n".join([*parts, "\n".join(map(_paragraph, page.notes))])


def _paragraph(text: str) -> str:
    return textwrap.fill(_printable(text), _WIDTH)


def _printable(text: str) -> str:
    """Spell out control characters, which a terminal or a browser would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_html(page: Page) -> str:
    parts = [f"<h4>{_html(page.title)}</h4>", f"<p><b>{_html(page.verdict)}</b></p>"]
    parts += map(_html_table, page.grids)
    parts += [f"<p>{_html(note)}</p>" for note in page.notes]
    for title, grid in page.appendix.items():
        parts.append(f"<details><summary>{_html(title)}</summary>{_html_table(grid)}</details>")
    # These classes keep notebooks from typesetting dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_table(grid: Grid) -> str:
    rows = []
    for index, row in enumerate(grid.rows):
        tag = "td" if index else "th"
        cells = "".join(
            f'<{tag} style="text-align:{"left" if side == "<" else "right"};'
            f'padding:2px 10px;border-bottom:1px solid #8884">{_html(cell)}</{tag}>'
            for side, cell in zip(grid.alignment, row, strict=True)
        )
        style = ' style="background:#E69F0040"' if index in grid.marked else ""
        rows.append(f"<tr{style}>{cells}</tr>")
    return f'<table style="border-collapse:collapse;margin-bottom:1em">{"".join(rows)}</table>'


def _html(text: str) -> str:
    return escape(_printable(text))
