"""Dates and amounts that a column holds as text or as digits: how to read and write its cells.

A cell that does not parse, such as a blank or "?", is read as missing.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import islice, product
from typing import ClassVar, Protocol

import numpy as np

from .._utils import Array
from .columns import Kind

# Up to 15 digits are exact as floats. Longer runs of digits, and leading zeros, are codes.
_AMOUNT = re.compile(
    r" *-?(0|[1-9]\d{0,14}|(?=\.\d))(\.(?P<decimals>\d+))?(?P<power>[eE][-+]?\d\d?)? *"
)
_UNITS = re.compile(r" *-?(?P<prefix>[$€£¥]\s?)?-?[\d,.]+(?:\s\d[\d,]*)*(?P<suffix>\s?[%€])? *")
_GROUPED = re.compile(r" *-?[1-9]\d{0,2}(,\d{3})+(\.\d+)? *")
_GROUP_START = re.compile(r"(?<=\d)(?=(\d{3})+$)")
# What stands between the thousands, and what before the decimals. The first is the usual pair.
_MARKS = (",.", ".,", " ,", "\N{NO-BREAK SPACE},", "\N{NARROW NO-BREAK SPACE},")
_ISO_TIME = re.compile(r"\d{4}-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?)?")
_UTC_OFFSET = re.compile(r"(Z|[-+]\d\d(:?\d\d)?)$")
_SHORT_YEAR = re.compile(r"^(\w{1,3}([-/ ])\w+\2)(\d\d)(?=$| )")
_ANY_DAY = "1970-01-01T"
_EXAMPLES = 200


class Spelling(Protocol):
    kind: ClassVar[Kind]

    def parse(self, cells: Sequence[object]) -> Array:
        """Floats or times, with NaN or NaT for a cell that is spelled otherwise."""

    def write(self, values: Array) -> list[str]: ...


@dataclass(frozen=True)
class Amount:
    """Numbers with ``fewest`` to ``most`` decimals, or with all their digits if that is None.

    They may have a currency or a percent sign, a mark between their thousands, and a decimal comma.
    """

    fewest: int
    most: int | None
    prefix: str = ""
    suffix: str = ""
    is_grouped: bool = False
    marks: str = _MARKS[0]
    kind: ClassVar[Kind] = "number"

    def parse(self, cells: Sequence[object]) -> Array:
        texts = self.bare(map(str, cells))
        return np.array([text if _AMOUNT.fullmatch(text) else "nan" for text in texts], float)

    def bare(self, texts: Iterable[str]) -> Iterable[str]:
        """The cells with a decimal point, and without units and marks between their thousands."""
        if self.prefix or self.suffix:
            texts = (text.replace(self.prefix, "", 1).replace(self.suffix, "", 1) for text in texts)
        if self.marks != _MARKS[0]:
            usual = str.maketrans(self.marks, _MARKS[0])
            texts = (text.strip().translate(usual) for text in texts)
        if self.is_grouped:
            texts = (text.replace(",", "") if _GROUPED.fullmatch(text) else text for text in texts)
        return texts

    def write(self, values: Array) -> list[str]:
        rounded = values if self.most is None else values.round(self.most)
        return list(map(self._written, rounded))

    def _written(self, value: float) -> str:
        digits = np.format_float_positional(
            abs(value), self.most, min_digits=self.fewest, trim="k" if self.fewest else "-"
        )
        if self.is_grouped:
            whole, point, fraction = digits.partition(".")
            digits = _GROUP_START.sub(",", whole) + point + fraction
        if self.marks != _MARKS[0]:
            digits = digits.translate(str.maketrans(_MARKS[0], self.marks))
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{self.suffix}"


@dataclass(frozen=True)
class DigitDate:
    """A date such as 20240131, as a number or as text."""

    kind: ClassVar[Kind] = "time"

    def parse(self, cells: Sequence[object]) -> Array:
        digits = [str(cell).removesuffix(".0") for cell in cells]
        return IsoTime("D").parse([f"{text[:4]}-{text[4:6]}-{text[6:]}" for text in digits])

    def write(self, values: Array) -> list[str]:
        return [text.replace("-", "") for text in IsoTime("D").write(values)]


@dataclass(frozen=True)
class IsoTime:
    """ISO 8601 down to ``unit``, as NumPy reads it. A time of day leaves out ``implied_day``."""

    unit: str
    separator: str = "T"
    suffix: str = ""
    implied_day: str = ""
    has_short_hours: bool = False
    kind: ClassVar[Kind] = "time"

    def parse(self, cells: Sequence[object]) -> Array:
        texts = [self.as_iso(str(cell)) for cell in cells]
        # Months differ in length, so they are counted in days.
        dtype = np.dtype(f"M8[{'D' if self.unit == 'M' else self.unit}]")
        try:
            return np.array(texts, dtype)
        except ValueError:
            return np.array([_time_or_nat(text) for text in texts], dtype)

    def write(self, values: Array) -> list[str]:
        texts = np.datetime_as_string(values, self.unit).tolist()  # type: ignore[call-overload]
        start = len(self.implied_day)
        texts = [text[start:].replace("T", self.separator) + self.suffix for text in texts]
        return [text.removeprefix("0") for text in texts] if self.has_short_hours else texts

    def as_iso(self, text: str) -> str:
        text = f"0{text}" if text[1:2] == ":" else text
        text = self.implied_day + text.removesuffix(self.suffix).replace(self.separator, "T")
        return text if _ISO_TIME.fullmatch(text) else "NaT"


@dataclass(frozen=True)
class FormattedTime:
    """A ``strftime`` format, as pandas reads it.

    The ``unpadded`` fields have no leading zero. Times are written at the UTC offset ``zone``.
    """

    format: str
    unpadded: tuple[str, ...] = ()
    zone: str = ""
    kind: ClassVar[Kind] = "time"

    def parse(self, cells: Sequence[object]) -> Array:
        import pandas as pd

        texts = np.array(list(map(str, cells)), object)
        times = pd.to_datetime(texts, format=self.format, errors="coerce", utc=True)
        return times.tz_convert(None).to_numpy("M8[us]" if "%f" in self.format else "M8[s]")

    def write(self, values: Array) -> list[str]:
        import pandas as pd

        times = pd.DatetimeIndex(values, tz="UTC")
        if self.zone:
            times = times.tz_convert(pd.Timestamp(f"2000-01-01 00:00{self.zone}").tz)
        marked = self.format.replace("%z", self.zone)
        for field in self.unpadded:
            marked = marked.replace(field, f"\1{field}")
        return [text.replace("\0010", "").replace("\1", "") for text in times.strftime(marked)]


def _time_or_nat(text: str) -> np.datetime64:
    """NumPy refuses a whole array for one impossible date."""
    try:
        return np.datetime64(text)
    except ValueError:
        return np.datetime64("NaT", "s")


def amount_like(texts: Sequence[str]) -> Amount:
    units = Counter(match.groups("") for match in map(_UNITS.fullmatch, texts) if match)
    prefix, suffix = max(sorted(units), key=units.__getitem__, default=("", ""))
    spelling = Amount(0, None, prefix, suffix, marks=_marks_of(texts, prefix, suffix))
    spelling = replace(spelling, is_grouped=any(map(_GROUPED.fullmatch, spelling.bare(texts))))
    matches = [match for match in map(_AMOUNT.fullmatch, spelling.bare(texts)) if match]
    decimals = [len(match["decimals"] or "") for match in matches] or [0]
    is_free = max(decimals) > 12 or any(match["power"] for match in matches)
    return replace(spelling, fewest=min(decimals), most=None if is_free else max(decimals))


def _marks_of(texts: Sequence[str], prefix: str, suffix: str) -> str:
    """Those that read most of the cells with a comma. One typing error does not unseat the usual.

    Cells such as "1,250" can be read either way, and are written back the same by both.
    """
    with_comma = [text for text in texts if "," in text and _UNITS.fullmatch(text)]

    def n_read(marks: str) -> int:
        values = Amount(0, None, prefix, suffix, True, marks).parse(with_comma)
        return int(np.count_nonzero(~np.isnan(values))) + (marks == _MARKS[0])

    return max(_MARKS, key=n_read) if with_comma else _MARKS[0]


def iso_times_like(texts: Sequence[str]) -> Iterator[Spelling]:
    """The spelling of the longest cell, if that is an ISO date or time."""
    example = max(texts, key=lambda text: (text[:1].isdigit(), len(text), text))
    if example.isdigit():
        yield DigitDate()
    separator, suffix = " " if " " in example else "T", "Z" if example.endswith("Z") else ""
    has_short_hours = any(text[1:2] == ":" for text in texts)
    spelling = IsoTime("D", separator, suffix, "" if "-" in example else _ANY_DAY, has_short_hours)
    time = _time_or_nat(spelling.as_iso(example))
    if not np.isnat(time):
        yield replace(spelling, unit=np.datetime_data(time.dtype)[0])


def guessed_formats(texts: Sequence[str]) -> list[str]:
    """What pandas makes of a few cells, with the day first and with the month first."""
    if find_spec("pandas") is None:
        return []
    from pandas.tseries.api import guess_datetime_format

    formats = set()
    for text, day_first in product(texts, (False, True)):
        # pandas guesses only at years of four digits.
        spelled_out = _SHORT_YEAR.sub(r"\g<1>20\3", text)
        with warnings.catch_warnings(action="ignore"):
            guess = guess_datetime_format(spelled_out, dayfirst=day_first) or ""
        # Nobody writes the year and then the day, and a run of digits is no evidence.
        is_date = "%Y" in guess and re.search(r"%[bB]|%d.*%m|%m.*%d", guess)
        if is_date and not re.search(r"^%Y.?%d|%\w%\w%", guess):
            formats.add(guess if spelled_out == text else guess.replace("%Y", "%y"))
    return sorted(formats)


def formatted_like(texts: Sequence[str], format: str) -> FormattedTime:
    """Add the details to a format that let it write these cells as they are."""
    spelling = FormattedTime(format)
    times = spelling.parse(texts)
    # Sorted, the examples are the same in whatever order a library lists the cells.
    rows = sorted(np.flatnonzero(~np.isnat(times)).tolist(), key=texts.__getitem__)
    rows = list(islice(rows, 0, None, 1 + len(rows) // _EXAMPLES))
    if rows and "%z" in format and (offset := _UTC_OFFSET.search(texts[rows[0]])):
        spelling = replace(spelling, zone=offset[0])

    def n_rewritten(one: FormattedTime) -> int:
        return sum(
            texts[row] == text for row, text in zip(rows, one.write(times[rows]), strict=True)
        )

    choices = [(), ("%d",), ("%d", "%m")]
    choices += [(*fields, "%H", "%I") for fields in choices]
    return max((replace(spelling, unpadded=fields) for fields in choices), key=n_rewritten)
