"""Which columns name someone or something, and so must not show in a simulation."""

import re

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from .._io import Column, Table
from .._utils import Array, dense, spread_positions

_MOST_CATEGORY_LEVELS = 1_000
_FEWEST_NAMES, _MOST_ROWS_PER_NAME = 20, 10
_FEWEST_UNIQUE_NAMES = 10
# Names repeat now and then. With fewer distinct ones, equal names still say something.
_DISTINCT_SHARE_OF_NAMES = 0.8
# Random numbers as dense as these would all differ with a chance of exp(-10).
_EXPECTED_REPEATS = 10
_DENSITY_WINDOW = 8
_COMPARED_ROWS, _COMPARED_COLUMNS = 4_000, 200
# The chance that an identifier seems to go with any of the other columns
_FALSE_ALARMS = 0.005

_OWNERS = "customer|cust|user|client|member|patient|person|employee|student|subject|account"
# Matched against the end of a name's words, since "account length" is a measurement.
_NAMES_A_KEY = re.compile(
    r"(^| )(id|uuid|guid|ssn|iban|(tele)?phone|tel|fax|e ?mail|address)$"
    r"|(^| )(first|last|full|sur|user) ?name$"
    rf"|(^| )({_OWNERS}|order|case|seq) ?(id|key|number|num|no|nr)$"
    r"|(phone|card|serial|policy|invoice|record|row) (number|num)$| (no|nr)$"
    rf"|^(id .*|name|{_OWNERS}|index|obs|rownames|unnamed 0)$"
)
_WORDS_FOR_MISSING = {"na", "n/a", "nan", "null", "none", "unknown", "missing"}
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")


def is_named_as_identifier(name: object, n_values: int, n_filled: int) -> bool:
    """A few values that repeat, as in the ID of one of five shops, are a category by any name."""
    has_many = n_values >= _FEWEST_NAMES or 1 < n_values == n_filled
    return has_many and _NAMES_A_KEY.search(_words(name)) is not None


def _words(name: object) -> str:
    """``"customerID"`` and ``"Customer_id"`` both give ``"customer id"``."""
    if not isinstance(name, str):
        return ""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def is_email(level: object) -> bool:
    return isinstance(level, str) and _EMAIL.fullmatch(level.strip()) is not None


def is_blank(level: object) -> bool:
    """Text such as "", "?" or "unknown" stands for a missing identifier."""
    if not isinstance(level, str):
        return False
    return level.lower() in _WORDS_FOR_MISSING or not any(map(str.isalnum, level))


def _has_few_rows_each(n_values: int, n_filled: int) -> bool:
    is_thin = n_values >= _FEWEST_NAMES and n_filled < _MOST_ROWS_PER_NAME * n_values
    return is_thin or n_values > _MOST_CATEGORY_LEVELS


def is_too_long_for_a_number(n_values: int, n_as_floats: int, n_filled: int) -> bool:
    """Integers that differ only past their 16th digit measure nothing, and cannot move aside."""
    return n_as_floats < 0.99 * n_values and _has_few_rows_each(n_values, n_filled)


def is_mostly_distinct(n_values: int, n_filled: int) -> bool:
    return n_values >= _DISTINCT_SHARE_OF_NAMES * n_filled


def count_names(column: Column, name: object) -> tuple[int, int] | None:
    """If a category's levels name someone: how many there are, and the rows that have one."""
    codes, levels = column.levels()
    # Periods, intervals and times of day name nobody.
    if not levels or not (isinstance(levels[0], str | bytes | int) or hasattr(levels[0], "hex")):
        return None
    counts = np.bincount(codes + 1)[1:]
    n_values, n_filled, commonest = len(levels), int(counts.sum()), int(counts.argmax())
    if is_blank(levels[commonest]):
        n_values, n_filled = n_values - 1, n_filled - int(counts[commonest])
    is_unique = n_values == n_filled
    is_name = _has_few_rows_each(n_values, n_filled) or (
        is_unique and n_values >= _FEWEST_UNIQUE_NAMES
    )
    # One default, such as "walk-in", must not hide that nearly every other cell is a name.
    n_others = int(counts.sum() - counts[commonest])
    is_name |= len(levels) > _FEWEST_NAMES and is_mostly_distinct(len(levels) - 1, n_others)
    is_name = is_name or is_named_as_identifier(name, n_values, n_filled)
    if n_values and (is_name or 2 * sum(map(is_email, levels)) > len(levels)):
        return n_values, n_filled
    return None


def would_repeat_by_chance(distinct: Array) -> bool:
    """Tell whether sorted whole numbers lie too densely to all differ by chance."""
    if len(distinct) <= _DENSITY_WINDOW:
        return False
    step = np.gcd.reduce(np.diff(distinct).astype(np.int64))
    spans = (distinct[_DENSITY_WINDOW:] - distinct[:-_DENSITY_WINDOW]) / step
    densities = _DENSITY_WINDOW / spans
    return bool(len(distinct) * densities.mean() / 2 >= _EXPECTED_REPEATS)


def rows_before_repeats(column: Column, n_values: int, n_filled: int) -> Array | None:
    """The first rows that have a value, if they hold each of the column's values once.

    Any later rows then only repeat them, as those that an oversampler has appended do.
    """
    cells = column.floats()
    rows = np.flatnonzero(cells == cells)[:n_values]
    return rows if n_values == n_filled or len(np.unique(cells[rows])) == n_values else None


def goes_with_others(table: Table, position: int, rows: Array, others: Array) -> bool:
    """Whether, with the rows sorted by this column, another has a trend or slow swings."""
    if not len(others):
        return False
    table = table.take(rows[spread_positions(len(rows), _COMPARED_ROWS)])
    order = np.argsort(table.column(position).floats())
    if len(order) < 4:
        return False
    cells = dense(table.numbers(others[:_COMPARED_COLUMNS]))[order].astype(np.float64)
    ranks = rankdata(np.where(np.isnan(cells), np.inf, cells), axis=0)
    ranks = np.column_stack([np.arange(len(order)), ranks])
    ranks -= ranks.mean(axis=0)
    ranks /= np.maximum(np.sqrt(np.square(ranks).sum(axis=0)), 1e-12)
    trends, follows = ranks[:, 0] @ ranks[:, 1:], (ranks[1:, 1:] * ranks[:-1, 1:]).sum(axis=0)
    strongest = max(np.abs(trends).max(), follows.max()) ** 2
    n_free, n_tests = len(order) - 2, 3 * len(trends)
    clear_t = stdtrit(n_free, _FALSE_ALARMS / n_tests)
    return bool(strongest * n_free > clear_t**2 * (1 - strongest))
