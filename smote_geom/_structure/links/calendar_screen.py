"""Tell from a few hundred rows which columns may be parts of a time, and on which clock."""

from collections.abc import Iterator

import numpy as np

from ..._utils import Array
from .calendar import SUMMER_TIMES, CalendarPart, summer_shift
from .evidence import Ranks
from .level_screen import LevelScreen, Pairs

# Finer parts show the clock best. The day of the year would stand in for the month, so it is last.
_NAMES = ("hour", "minute", "day", "weekday", "month", "year", "day of the year")
# Times on the hour also fit a clock that is half an hour off, so whole hours come first.
_OFFSETS = sorted(
    np.arange(-12 * 3600, 14 * 3600 + 1, 1800.0).tolist(), key=lambda one: (one % 3600, abs(one))
)
# Even on a wrong clock, rows with the same part differ less often than this share of chance.
_NEAR = 0.8
_MOST_CHANGES = 0.02


def calendar_candidates(screen: LevelScreen, index: int) -> Iterator[tuple[int, CalendarPart]]:
    """Targets that a part of a time nearly determines, each with the clock that suits it best."""
    times = screen.evidence.screen[index]
    pairs = Pairs.of(_codes(np.array([CalendarPart(name).of(times) for name in _NAMES])), screen)
    n_agreeing, n_differing = pairs.counts
    n_by_chance = (n_agreeing + n_differing) * (1 - screen.chances)
    is_near = n_differing < _NEAR * n_by_chance - 3 * np.sqrt(n_differing)
    is_near[:, index] = False
    zones, offsets = [None, *SUMMER_TIMES], list(_OFFSETS)
    for place, target in np.argwhere(is_near).tolist():
        if target in screen.keys:
            values = screen.evidence.screen[target]
            n_changes, part = _best_clock(_NAMES[place], times, values, zones, offsets)
            if n_changes <= _MOST_CHANGES * len(times):
                # One clock probably wrote all parts, so it wins any later tie.
                zones.insert(0, zones.pop(zones.index(part.summer_zone)))
                offsets.insert(0, offsets.pop(offsets.index(part.offset)))
                yield target, part


def _best_clock(
    name: str, times: Array, values: Array, zones: list[str | None], offsets: list[float]
) -> tuple[float, CalendarPart]:
    """The first clock on which a value least often changes within a part, and how often it does."""
    found = []
    for zone in zones:
        parts = CalendarPart(name).of(
            times + summer_shift(times, zone) + np.array(offsets)[:, None]
        )
        n_changes = _changes_within_levels(_codes(parts), values)
        # Any whole offset determines the hour, but only one gives it.
        best = (n_changes + (name == "hour") * (parts != values).mean(axis=1) / 2).argmin()
        found.append((n_changes[best], CalendarPart(name, offsets[best], zone)))
        if not n_changes[best]:
            break
    return min(found, key=lambda one: one[0])


def _changes_within_levels(codes: Array, values: Array) -> Array:
    """For each row of ``codes``, count how often the value differs from its level's last one."""
    order = np.argsort(codes, kind="stable")
    repeats = np.diff(np.take_along_axis(codes, order, axis=1)) == 0
    return (repeats & (np.abs(np.diff(values[order])) > 0)).sum(axis=1)


def _codes(cells: Array) -> Array:
    """Small integers that are equal where the cells are."""
    return Ranks.of(cells).below
