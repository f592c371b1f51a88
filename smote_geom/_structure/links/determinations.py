"""Find columns whose value determines another's, as a code does its label."""

from collections.abc import Iterator

import numpy as np

from ..._utils import Array
from .evidence import ENOUGH_EVIDENCE, Evidence, usual_values
from .kinds import Bands, Determination, Link

# A value that occurs only a few times would determine nearly anything.
_ROWS_PER_DETERMINING_VALUE = 4
_PROBES = 8


def determinations(evidence: Evidence) -> Iterator[Link]:
    candidates = _candidates(evidence.screen, np.flatnonzero(~evidence.variables.is_continuous))
    for other in np.flatnonzero(candidates.any(axis=0)):
        candidates[:, other] &= _could_give_evidence(evidence.variables.cells[other])
    for index in np.flatnonzero(candidates.any(axis=1)).tolist():
        cells, is_category = evidence.distinct, evidence.variables.is_category[index]
        order = np.argsort(cells[index])[: np.count_nonzero(cells[index] == cells[index])]
        ordered = cells[index][order]
        found = [
            other
            for other in np.flatnonzero(candidates[index]).tolist()
            if _determines(ordered, cells[other][order], is_category)
        ]
        if not found:
            continue
        columns = evidence.columns[[index, *found]]
        text = f"{evidence.name(index)} determines {', '.join(map(evidence.name, found))}"
        if is_category:
            yield Determination(columns, columns, text)
        else:
            yield Bands(columns, columns[1:], text, *_bands(ordered, cells[found][:, order]))


def _candidates(screen: Array, discrete: Array) -> Array:
    """Whether variable i may determine variable j, of shape (n_variables, n_variables).

    Sorted by i, two neighbouring rows with the same i must have the same j. All pairs are first
    probed at a few rows where j is unusual, and those that pass are tried on the whole screen.
    """
    n_variables, n_rows = screen.shape
    candidates = np.zeros((n_variables, n_variables), bool)
    if not len(discrete):
        return candidates
    lines = np.arange(n_variables)[:, None]
    order = np.argsort(screen)
    ordered, before = screen[lines, order], np.empty_like(order)
    before[lines, order] = np.roll(order, 1, axis=1)
    others = screen[discrete]
    probes = np.argsort(~(np.abs(others - usual_values(others)) > 0), kind="stable")[:, :_PROBES]
    # Of shape (n_variables, n_discrete, n_probes)
    partners = before[:, probes]
    is_repeat = screen[lines[:, :, None], partners] == screen[:, probes]
    differs = np.abs(screen[discrete[:, None], partners] - screen[discrete[:, None], probes]) > 0
    passes = ~(is_repeat & differs).any(axis=2) & (lines != discrete)
    # With few repeats to go by, ask for bands, within which most neighbouring rows agree.
    repeats = ordered[:, 1:] == ordered[:, :-1]
    has_few_repeats = repeats.sum(axis=1, keepdims=True) < n_rows / 50
    passes &= ~has_few_repeats | (differs.sum(axis=2) <= _PROBES // 2 + 1)
    for index in np.flatnonzero(passes.any(axis=1)):
        chosen = discrete[passes[index]]
        changes = np.abs(np.diff(screen[chosen][:, order[index]])) > 0
        candidates[index, chosen] = ~(changes & repeats[index]).any(axis=1)
    return candidates


def _could_give_evidence(cells: Array) -> bool:
    """Predicting a column that is nearly constant, or nearly all different, proves nothing."""
    counts = np.unique(cells[cells == cells], return_counts=True)[1]
    return bool((counts - 1) @ np.log(counts.sum() / counts) > ENOUGH_EVIDENCE)


def _determines(ordered: Array, other: Array, is_category: bool) -> bool:
    """Tell whether each value of a sorted column goes with one value of another.

    The evidence is the information in the rows that the row before them predicts.
    """
    present = other == other
    ordered, other = ordered[present], other[present]
    repeats, agrees = ordered[1:] == ordered[:-1], other[1:] == other[:-1]
    if not len(agrees) or (repeats & ~agrees).any():
        return False
    _, levels, counts = np.unique(other, return_inverse=True, return_counts=True)
    surprise = -np.log(counts / len(other))[levels[1:]]
    n_values, n_bands = (1 + np.count_nonzero(~same) for same in (repeats, agrees))
    has_few_bands = not is_category and n_bands <= len(other) / 10
    has_few_values = len(other) >= _ROWS_PER_DETERMINING_VALUE * n_values
    if (has_few_values or has_few_bands) and surprise[repeats].sum() > ENOUGH_EVIDENCE:
        return True
    is_banded = has_few_bands and n_bands <= len(counts) + 1
    # Each band's edge could have lain anywhere, which costs evidence.
    return bool(
        is_banded and surprise[agrees].sum() - n_bands * np.log(len(other)) > ENOUGH_EVIDENCE
    )


def _bands(ordered: Array, others: Array) -> tuple[Array, Array]:
    """The ends of the stretches of a sorted column within which no row of ``others`` changes."""
    # A missing cell takes the value before it.
    latest = np.maximum.accumulate(np.where(others == others, np.arange(len(ordered)), 0), axis=1)
    filled = np.take_along_axis(others, latest, axis=1)
    changes = np.flatnonzero((np.abs(filled[:, 1:] - filled[:, :-1]) > 0).any(axis=0)) + 1
    starts = np.unique(np.searchsorted(ordered, ordered[changes]))
    return ordered[np.append(0, starts)], ordered[np.append(starts, len(ordered)) - 1]
