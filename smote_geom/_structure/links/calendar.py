"""The parts of a time, such as its month, on a clock with a fixed offset from UTC."""

from dataclasses import dataclass

import numpy as np

from ..._io import SECONDS_PER_DAY
from ..._utils import Array

PART_NAMES = ("year", "month", "weekday", "day", "hour", "minute")
# Some 30,000 years, far more than any dtype's calendar is used for
_LARGEST_SECONDS = 1e12


@dataclass(frozen=True)
class CalendarPart:
    name: str
    offset: float = 0.0

    def of(self, seconds: Array) -> Array:
        """Number the part's values in any way, with NaN for a missing time."""
        seconds = seconds + self.offset
        if self.name in ("hour", "minute"):
            length, count = (3600, 24) if self.name == "hour" else (60, 60)
            return np.floor(seconds / length) % count
        days = np.floor(seconds / SECONDS_PER_DAY)
        if self.name == "weekday":
            return days % 7
        is_time = np.abs(seconds) < _LARGEST_SECONDS
        dates = np.where(is_time, days, 0).astype(np.int64).view("M8[D]")
        months = dates.astype("M8[M]")
        if self.name == "day":
            numbers = (dates - months).view(np.int64)
        else:
            numbers = divmod(months.view(np.int64), 12)[self.name == "month"]
        return np.where(is_time, numbers, np.nan)
