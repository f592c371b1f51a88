"""Lay out a page of tables for a terminal or a notebook."""

import math
import textwrap
from dataclasses import dataclass
from html import escape

_WIDTH = 96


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
    title: str
    verdict: str
    grids: list[Grid]
    notes: list[str]


def formatted(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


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
    """Spell out control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def as_html(page: Page) -> str:
    parts = [f"<h4>{escape(page.title)}</h4>", f"<p><b>{escape(page.verdict)}</b></p>"]
    for grid in page.grids:
        parts.append('<table style="border-collapse:collapse;margin-bottom:1em">')
        for index, row in enumerate(grid.rows):
            tag = "td" if index else "th"
            cells = "".join(
                f'<{tag} style="text-align:{"left" if side == "<" else "right"};'
                f'padding:2px 10px;border-bottom:1px solid #8884">{escape(cell)}</{tag}>'
                for side, cell in zip(grid.alignment, row, strict=True)
            )
            style = ' style="background:#E69F0040"' if index in grid.marked else ""
            parts.append(f"<tr{style}>{cells}</tr>")
        parts.append("</table>")
    parts += [f"<p>{escape(note)}</p>" for note in page.notes]
    # These classes keep notebooks from typesetting dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
