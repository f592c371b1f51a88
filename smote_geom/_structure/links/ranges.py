"""Find levels within which another column keeps to one value, or to a much narrower range."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..._utils import Array, cached_property
from .calendar import PARTS, SUMMER_TIMES, CalendarPart, summer_shift
from .evidence import ENOUGH_EVIDENCE, ROWS_PER_EXCEPTION, Evidence
from .kinds import Equation, RangeByLevel, level_keys
from .level_screen import COMMON_VALUE_SHARE, LevelScreen, Pairs, dense_codes

# For each target, only the keys that the screen ranks best are tried on all rows.
_MOST_TRIALS = 5
# Values that seldom repeat would determine nearly anything.
_ROWS_PER_LEVEL = 2.5
# A range is much narrower if it holds at most this share of the other levels' rows: on average
# over all levels, or for one level on its own.
_NARROW_ON_AVERAGE, _NARROW_ALONE = 0.3, 0.1
# Single levels must rule out this share of the rows that a random pairing would give.
_LEAST_RULED_OUT = 0.01
_MOST_FILLED = 0.9
_OFFSETS = sorted(np.arange(-12 * 3600, 14 * 3600 + 1, 1800.0).tolist(), key=abs)


def ranges_by_level(evidence: Evidence, equations: list[Equation]) -> list[RangeByLevel]:
    """Times and their parts come first, and then the levels of categories, which never move."""
    screen = LevelScreen(evidence)
    if not len(screen.keys):
        return []
    search = _Search(evidence, screen.has_few_levels)
    for index in np.flatnonzero(evidence.is_time).tolist():
        for target, part in _calendar_candidates(screen, index):
            if target not in search.determined:
                search.attempt([index], target, part)
    n_calendar_links = len(search.links)
    scores, triples = screen.candidates()
    explained = [set(link.columns.tolist()) for link in (*equations, *search.links)]

    def is_new(indices: list[int]) -> bool:
        columns = set(evidence.columns[indices].tolist())
        return not any(columns <= known for known in explained)

    for target in np.flatnonzero(scores.any(axis=0)).tolist():
        best = np.argsort(-scores[:, target], kind="stable")[:_MOST_TRIALS]
        for key in best[scores[best, target] > 0].tolist():
            if is_new([key, target]):
                search.attempt([key], target)
    tried: dict[int, set[tuple[int, ...]]] = {}
    for *keys, target in triples:
        known = tried.setdefault(target, set())
        is_open = target not in search.determined and len(known) < _MOST_TRIALS // 2
        if is_open and tuple(sorted(keys)) not in known and is_new([*keys, target]):
            known.add(tuple(sorted(keys)))
            search.attempt(sorted(keys), target)
    by_part = sorted(
        search.links[:n_calendar_links],
        key=lambda link: list(PARTS).index(link.part.name) if link.part else 0,
    )
    others = search.links[n_calendar_links:]
    return by_part + sorted(
        others, key=lambda link: (not link.terms[0].is_category, link.columns.tolist())
    )


def _calendar_candidates(screen: LevelScreen, index: int) -> Iterator[tuple[int, CalendarPart]]:
    """Targets that a part of a time nearly determines, each with the clock that suits it best."""
    times, names = screen.evidence.screen[index], list(PARTS)
    pairs = Pairs.of(
        dense_codes(np.array([CalendarPart(name).of(times) for name in names])), screen
    )
    n_agreeing, n_differing = pairs.counts
    n_by_chance = (n_agreeing + n_differing) * (1 - screen.chances)
    is_near = n_differing < 0.8 * n_by_chance - 3 * np.sqrt(n_differing)
    is_near[:, index] = False
    zones = [None, *SUMMER_TIMES]
    # The day of the year would stand in for the month too, so it comes last.
    for place, target in sorted(np.argwhere(is_near).tolist(), key=lambda at: " " in names[at[0]]):
        if target not in screen.keys:
            continue
        found = []
        for zone in zones:
            shifted = times + summer_shift(times, zone) + np.array(_OFFSETS)[:, None]
            codes = dense_codes(CalendarPart(names[place]).of(shifted))
            n_changes = _changes_within_levels(codes, screen.evidence.screen[target])
            found.append(
                (n_changes.min(), CalendarPart(names[place], _OFFSETS[n_changes.argmin()], zone))
            )
            if not n_changes.min():
                break
        n_changes, part = min(found, key=lambda one: one[0])
        if n_changes <= 0.02 * len(times):
            # One clock probably wrote all parts.
            zones.sort(key=lambda zone: zone != part.summer_zone)
            yield target, part


def _changes_within_levels(codes: Array, values: Array) -> Array:
    """For each row of ``codes``, count how often the value differs from its level's last one."""
    order = np.argsort(codes, kind="stable")
    repeats = np.diff(np.take_along_axis(codes, order, axis=1)) == 0
    return (repeats & (np.abs(np.diff(values[order])) > 0)).sum(axis=1)


def _own_values(link: RangeByLevel, cells: Array) -> Array | None:
    """The pairs of a level and a value, if they leave holes in the ranges and all seem known."""
    low, high = link.interval(link.derived, cells)
    is_inside = (low <= cells[1]) & (cells[1] <= high) & np.isfinite(low)
    pairs, counts = np.unique(level_keys(cells[:, is_inside], None), return_counts=True)
    values = link.terms[-1].values
    assert values is not None
    n_possible = (values.searchsorted(link.highs, "right") - values.searchsorted(link.lows)).sum()
    # The share of rows with a pair of their own is about that of fresh rows with a new one.
    are_known = np.count_nonzero(counts == 1) * ROWS_PER_EXCEPTION <= counts.sum()
    return pairs if are_known and len(pairs) < _MOST_FILLED * n_possible else None


@dataclass(frozen=True)
class _Coded:
    """The distinct ``values``, and each row's place among them, with -1 for a missing cell."""

    values: Array
    codes: Array
    is_complete: bool

    @classmethod
    def of(cls, cells: Array) -> Self:
        if cells.dtype == float and (low := cells.min()) + len(cells) > cells.max():
            # Small whole numbers need no sorting.
            steps = (cells - low).astype(np.intp)
            if (steps + low == cells).all():
                occurs = np.bincount(steps) > 0
                return cls(low + occurs.nonzero()[0], (occurs.cumsum() - 1)[steps], True)
        is_present, codes = cells == cells, np.full(len(cells), -1)
        values, codes[is_present] = np.unique(cells[is_present], return_inverse=True)
        return cls(values, codes, bool(is_present.all()))


@dataclass(frozen=True)
class _Search:
    evidence: Evidence
    has_few_levels: Array
    links: list[RangeByLevel] = field(default_factory=list)
    determined: set[int] = field(default_factory=set)
    _coded: dict[int, _Coded] = field(default_factory=dict)

    def attempt(self, keys: list[int], target: int, part: CalendarPart | None = None) -> None:
        """Try a candidate on all rows, and record it if it holds."""
        evidence, variables = self.evidence, self.evidence.variables
        is_plain = len(keys) == 1 and part is None
        levels = (
            self._column(keys[0])
            if is_plain
            else _Coded.of(level_keys(evidence.distinct[keys], part))
        )
        ranges = _Ranges.of(levels, self._column(target), bool(variables.is_category[target]))
        if ranges is None:
            return
        names = " and ".join(map(evidence.name, keys))
        if ranges.determines() and all(
            self._adds_to(key, target, ranges) for key in keys[len(keys) == 1 :]
        ):
            chosen = ranges.is_point
            self.determined.add(target)
            subject = names if part is None else f"the {part.name} of {names}"
            text = f"{subject} determine{'s' * (len(keys) == 1)} {evidence.name(target)}"
        elif is_plain:
            chosen = ranges.confining(self.has_few_levels[keys[0]])
            text = f"{names} limits {evidence.name(target)}"
        else:
            return
        if chosen.any():
            indices = [*keys, target]
            terms, ends = evidence.terms(indices), ranges.ends(chosen, self._column(target).values)
            found = levels.values[ranges.levels[chosen]]
            link = RangeByLevel(
                evidence.columns[indices], text, terms, len(keys), found, *ends, part
            )
            if terms[-1].values is not None and not ranges.is_point[chosen].all():
                link = replace(link, pairs=_own_values(link, evidence.distinct[indices]))
            self.links.append(link)

    def _adds_to(self, key: int, target: int, pair: "_Ranges") -> bool:
        """Tell whether a pair's repeats agree far more than those of one of its keys alone."""
        levels, values = self._column(key), self._column(target)
        rows = np.flatnonzero((levels.codes >= 0) & (values.codes >= 0))
        cells = levels.codes[rows] * len(values.values) + values.codes[rows]
        _, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
        shares = counts[places] / np.bincount(levels.codes[rows])[levels.codes[rows]]
        repeated = 1 - len(pair.counts) / pair.counts.sum()
        return bool(-np.log(shares).sum() * repeated**2 > 2 * ENOUGH_EVIDENCE)

    def _column(self, index: int) -> _Coded:
        if index not in self._coded:
            self._coded[index] = _Coded.of(self.evidence.distinct[index])
        return self._coded[index]


@dataclass(frozen=True)
class _Ranges:
    """The codes of a target's lowest and highest value in each level, exceptions apart.

    ``below[code]`` counts the rows with a lower value than that.
    """

    levels: Array
    counts: Array
    lows: Array
    highs: Array
    n_exceptions: Array
    below: Array
    is_category: bool

    @classmethod
    def of(cls, key: _Coded, target: _Coded, is_category: bool) -> Self | None:
        codes, values, n_values = key.codes, target.codes, len(target.values)
        if not (key.is_complete and target.is_complete):
            rows = (codes >= 0) & (values >= 0)
            codes, values = codes[rows], values[rows]
        if len(codes) < ENOUGH_EVIDENCE:
            return None
        below = np.bincount(values + 1, minlength=n_values + 1).cumsum()
        counts = np.bincount(codes)
        levels = counts.nonzero()[0]
        counts, bases = counts[levels], levels * n_values
        # Sorted by level and then by value
        cells = (codes * n_values + values).astype(np.int32 if bases[-1] < 2**30 else np.int64)
        cells.sort()
        stops = counts.cumsum()
        starts = stops - counts
        most = len(codes) // ROWS_PER_EXCEPTION
        # Exceptions are a few rows far from the rest, whose range is then much smaller.
        n_dropped = np.minimum((counts + 56) // 60, most)
        lows, highs = cells[starts] - bases, cells[stops - 1] - bases
        inner_lows, inner_highs = (
            cells[starts + n_dropped] - bases,
            cells[stops - 1 - n_dropped] - bases,
        )
        inner, outer = below[inner_highs + 1] - below[inner_lows], below[highs + 1] - below[lows]
        is_point = inner_lows == inner_highs
        is_better = (inner < outer) & (is_point | ((4 * inner < outer) & (not is_category)))
        if is_better.any():
            reach = inner * ~is_point
            nearest = below[1:].searchsorted(below[inner_lows] - reach, "right")
            furthest = below[:-1].searchsorted(below[inner_highs + 1] + reach) - 1
            firsts = np.where(is_better, cells.searchsorted(bases + nearest), starts)
            ends = np.where(is_better, cells.searchsorted(bases + furthest, "right"), stops)
            n_exceptions = counts - (ends - firsts)
            if n_exceptions.sum() <= most:
                lows, highs = cells[firsts] - bases, cells[ends - 1] - bases
                return cls(levels, counts, lows, highs, n_exceptions, below, is_category)
        return cls(levels, counts, lows, highs, 0 * counts, below, is_category)

    @cached_property
    def is_point(self) -> Array:
        return self.lows == self.highs

    @cached_property
    def n_covered(self) -> Array:
        """The rows of all levels whose value is within each level's range."""
        return self.below[self.highs + 1] - self.below[self.lows]

    @cached_property
    def surprise(self) -> Array:
        """Minus the logarithm of the chance that so many random rows span so small a share."""
        n_kept = self.counts - self.n_exceptions
        n_choices = self.n_exceptions + ~self.is_point
        surprise = (1 - n_kept) * np.log(self.n_covered / self.below[-1])
        return np.maximum(surprise - n_choices * np.log(self.counts), 0)

    def determines(self) -> bool:
        n_rows = self.below[-1]
        n_off = self.n_exceptions.sum() + self.counts[~self.is_point].sum() // 2
        if n_off > n_rows // ROWS_PER_EXCEPTION or n_rows < _ROWS_PER_LEVEL * len(self.counts):
            return False
        # Exceptions must be few beside the rows that differ from the commonest value.
        n_unusual = n_rows - np.diff(self.below).max()
        return bool(10 * n_off <= n_unusual and self._is_no_accident(self.is_point))

    def confining(self, has_few_levels: bool) -> Array:
        """Mark the levels whose range says something: all together, or each on its own."""
        n_rows, counts = self.below[-1], self.counts
        others = (self.n_covered - counts + self.n_exceptions) / np.maximum(n_rows - counts, 1)
        # A sample of m rows spans (m - 1) / (m + 1) of what its level could.
        others *= np.where(self.is_point, 1, (counts + 1) / np.maximum(counts - 1, 1))
        repeats, may_narrow = counts > 1, has_few_levels and not self.is_category
        if may_narrow and 4 * len(counts) <= n_rows:
            is_narrow = others @ (counts * repeats) <= _NARROW_ON_AVERAGE * (counts @ repeats)
            if is_narrow and self._is_no_accident(repeats):
                return repeats
        is_narrow = self.is_point | ((others <= _NARROW_ALONE) & may_narrow)
        is_narrow &= has_few_levels | (counts >= COMMON_VALUE_SHARE * n_rows)
        # Paired at random, far more rows than the exceptions would be outside.
        is_narrow &= 20 * self.n_exceptions <= counts * (1 - others)
        is_narrow &= self.surprise > ENOUGH_EVIDENCE + np.log(len(counts))
        return is_narrow & ((counts * (1 - others))[is_narrow].sum() >= _LEAST_RULED_OUT * n_rows)

    def _is_no_accident(self, chosen: Array) -> bool:
        """Add up the levels' evidence. Each pays a price, or enough small accidents would do."""
        gains = np.logaddexp(0, 0.9 * self.surprise * chosen + np.log(0.1)) - np.log(2)
        return bool(gains[self.counts > 1].sum() > ENOUGH_EVIDENCE)

    def ends(self, chosen: Array, values: Array) -> tuple[Array, Array, Array, Array]:
        """The chosen ranges as values, and as far as fresh rows may well go.

        That is half a range's width further, or anywhere if the level has few rows. Ranges that
        do not overlap at all are bands, and each may reach up to the next.
        """
        lows, highs = values[self.lows[chosen]], values[self.highs[chosen]]
        order = np.argsort(lows)
        if chosen.all() and (lows[order][1:] > highs[order][:-1]).all() and (lows < highs).any():
            fresh_lows, fresh_highs = np.empty((2, len(lows)))
            fresh_lows[order] = np.nextafter(np.append(-np.inf, highs[order][:-1]), np.inf)
            fresh_highs[order] = np.nextafter(np.append(lows[order][1:], np.inf), -np.inf)
            return lows, highs, fresh_lows, fresh_highs
        is_sure = (self.counts[chosen] >= 8) | self.is_point[chosen].all()
        margins = np.where(is_sure, (highs - lows) / 2, np.inf)
        return lows, highs, lows - margins, highs + margins
