"""Tell from a few hundred rows which columns may be parts of a time, and on which clock."""

from collections.abc import Iterator

import numpy as np

from ..._utils import Array
from .calendar import PARTS, SUMMER_TIMES, CalendarPart, summer_shift
from .evidence import Ranks
from .level_screen import LevelScreen, Pairs

_OFFSETS = sorted(np.arange(-12 * 3600, 14 * 3600 + 1, 1800.0).tolist(), key=abs)
# Even on a wrong clock, rows with the same part differ less often than this share of chance.
_NEAR = 0.8
_MOST_CHANGES = 0.02


def calendar_candidates(screen: LevelScreen, index: int) -> Iterator[tuple[int, CalendarPart]]:
    """Targets that a part of a time nearly determines, each with the clock that suits it best."""
    times, names = screen.evidence.screen[index], list(PARTS)
    pairs = Pairs.of(_codes(np.array([CalendarPart(name).of(times) for name in names])), screen)
    n_agreeing, n_differing = pairs.counts
    n_by_chance = (n_agreeing + n_differing) * (1 - screen.chances)
    is_near = n_differing < _NEAR * n_by_chance - 3 * np.sqrt(n_differing)
    is_near[:, index] = False
    zones = [None, *SUMMER_TIMES]
    # The day of the year would stand in for the month too, so it comes last.
    for place, target in sorted(np.argwhere(is_near).tolist(), key=lambda at: " " in names[at[0]]):
        if target not in screen.keys:
            continue
        found = []
        for zone in zones:
            shifted = times + summer_shift(times, zone) + np.array(_OFFSETS)[:, None]
            codes = _codes(CalendarPart(names[place]).of(shifted))
            n_changes = _changes_within_levels(codes, screen.evidence.screen[target])
            found.append(
                (n_changes.min(), CalendarPart(names[place], _OFFSETS[n_changes.argmin()], zone))
            )
            if not n_changes.min():
                break
        n_changes, part = min(found, key=lambda one: one[0])
        if n_changes <= _MOST_CHANGES * len(times):
            # One clock probably wrote all parts.
            zones.sort(key=lambda zone: zone != part.summer_zone)
            yield target, part


def _changes_within_levels(codes: Array, values: Array) -> Array:
    """For each row of ``codes``, count how often the value differs from its level's last one."""
    order = np.argsort(codes, kind="stable")
    repeats = np.diff(np.take_along_axis(codes, order, axis=1)) == 0
    return (repeats & (np.abs(np.diff(values[order])) > 0)).sum(axis=1)


def _codes(cells: Array) -> Array:
    """Small integers that are equal where the cells are."""
    return Ranks.of(cells).below
