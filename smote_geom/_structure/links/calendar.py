"""The parts of a time, such as its month, on the clock of whoever wrote them down."""

import datetime
import zoneinfo
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..._io import SECONDS_PER_DAY
from ..._utils import Array

_HOUR = 3600
# Each part's length in seconds, and after how many it comes round if the nearest way to another
# may lead through that. A time that is moved part by part in this order keeps the earlier ones.
PARTS = {
    "minute": (60, 0),
    "hour": (_HOUR, 0),
    "month": (30.44 * SECONDS_PER_DAY, 12),
    "day of the year": (SECONDS_PER_DAY, 365),
    "day": (SECONDS_PER_DAY, 0),
    "weekday": (SECONDS_PER_DAY, 7),
    "year": (0, 0),
}
# Nearly every zone with daylight saving changes its clocks with one of these.
SUMMER_TIMES = ("America/New_York", "Europe/London", "Australia/Sydney")
_FIRST_YEAR, _LAST_YEAR = 1970, 2100
# Some 30,000 years, far more than any dtype's calendar is used for
_LARGEST_SECONDS = 1e12


@dataclass(frozen=True)
class CalendarPart:
    """A part on a clock ``offset`` seconds ahead of UTC, and an hour more in a zone's summer."""

    name: str
    offset: float = 0.0
    summer_zone: str | None = None

    def of(self, seconds: Array) -> Array:
        """Number the part's values in their order, with NaN for a missing time."""
        seconds = seconds + summer_shift(seconds, self.summer_zone) + self.offset
        if self.name in ("hour", "minute"):
            return np.floor(seconds / PARTS[self.name][0]) % (24 if self.name == "hour" else 60)
        days = np.floor(seconds / SECONDS_PER_DAY)
        if self.name == "weekday":
            return days % 7
        is_time = np.abs(seconds) < _LARGEST_SECONDS
        dates = np.where(is_time, days, 0).astype(np.int64).view("M8[D]")
        periods = dates.astype("M8[Y]" if self.name.endswith("year") else "M8[M]")
        numbers = (dates - periods if self.name.startswith("day") else periods).view(np.int64)
        return np.where(is_time, numbers % 12 if self.name == "month" else numbers, np.nan)

    def moved(self, seconds: Array, wanted: Array, is_allowed: Array) -> Array:
        """Move each time to the nearest of the ``wanted`` values that its row of marks allows."""
        length, period = PARTS[self.name]
        ways = wanted - self.of(seconds)[:, None]
        if period:
            ways = (ways + period // 2) % period - period // 2
        nearest = np.where(is_allowed, np.abs(ways), np.inf).argmin(axis=1)
        offsets = ways[np.arange(len(ways)), nearest] * length * is_allowed.any(axis=1)
        if length < SECONDS_PER_DAY:
            return seconds + offsets
        moved = seconds + np.rint(offsets / SECONDS_PER_DAY) * SECONDS_PER_DAY
        # The time of day stays as it was on this clock.
        return (
            moved + summer_shift(seconds, self.summer_zone) - summer_shift(moved, self.summer_zone)
        )


def summer_shift(seconds: Array, zone: str | None) -> Array | float:
    if zone is None or np.isnan(seconds).all():
        return 0.0
    years = np.array([np.nanmin(seconds), np.nanmax(seconds)]) / (365.2425 * SECONDS_PER_DAY) + 1970
    first, last = np.clip(years + np.array([-1, 1]), _FIRST_YEAR, _LAST_YEAR).astype(int).tolist()
    starts, shifts = np.hstack([_shifts(zone, year) for year in range(first, last + 1)])
    return np.append(0, shifts)[np.searchsorted(starts, seconds, "right")]


@cache
def _shifts(name: str, year: int) -> Array:
    """The year's start and each change of the clocks, over the daylight saving from then on."""
    start = datetime.datetime(year, 1, 1, tzinfo=datetime.UTC).timestamp()
    try:
        zone = zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError:
        return np.array([[start], [0.0]])

    def shift_at(seconds: float) -> float:
        return _HOUR * bool(datetime.datetime.fromtimestamp(seconds, zone).dst())

    changes = [(start, shift_at(start))]
    for day in (start + SECONDS_PER_DAY * np.arange(1, 365)).tolist():
        if shift_at(day) != changes[-1][1]:
            hours = (day - _HOUR * np.arange(24)[::-1]).tolist()
            changes.append(
                next((at, shift_at(at)) for at in hours if shift_at(at) == shift_at(day))
            )
    return np.array(changes).T
