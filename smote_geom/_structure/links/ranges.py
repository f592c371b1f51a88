"""Find levels within which another column keeps to one value, or to a much narrower range."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..._utils import Array, cached_property
from .calendar import PART_NAMES, CalendarPart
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
_OFFSETS = sorted(np.arange(-12 * 3600, 14 * 3600 + 1, 1800.0).tolist(), key=abs)


def ranges_by_level(evidence: Evidence, equations: list[Equation]) -> list[RangeByLevel]:
    """Links whose levels are categories come first, since those never move in a repair."""
    screen = LevelScreen(evidence)
    if not len(screen.keys):
        return []
    search = _Search(evidence, screen.has_few_levels)
    for index in np.flatnonzero(evidence.is_time).tolist():
        for target, part in _calendar_candidates(screen, index):
            if target not in search.determined:
                search.attempt([index], target, part)
    scores, triples = screen.candidates()
    scores[:, list(search.determined)] *= ~evidence.is_time[:, None]
    in_equations = [set(link.columns.tolist()) for link in equations]

    def is_new(indices: list[int]) -> bool:
        columns = set(evidence.columns[indices].tolist())
        return not any(columns <= known for known in in_equations)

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
    return sorted(
        search.links,
        key=lambda link: (not link.terms[0].is_category, link.columns.tolist()),
    )


def _calendar_candidates(screen: LevelScreen, index: int) -> Iterator[tuple[int, CalendarPart]]:
    """Targets that a part of a time nearly determines, each with the clock that suits it best."""
    cells = screen.evidence.screen
    parts = [CalendarPart(name) for name in PART_NAMES]
    pairs = Pairs.of(dense_codes(np.array([part.of(cells[index]) for part in parts])), screen)
    n_agreeing, n_differing = pairs.counts
    n_pairs = n_agreeing + n_differing
    is_near = n_differing < 0.7 * n_pairs * (1 - screen.chances) - 3 * np.sqrt(n_differing)
    is_near[:, index] = False
    for place, target in np.argwhere(is_near).tolist():
        if target in screen.keys:
            clocks = [CalendarPart(PART_NAMES[place], offset) for offset in _OFFSETS]
            codes = dense_codes(clocks[0].of(cells[index] + np.array(_OFFSETS)[:, None]))
            order = np.argsort(codes, kind="stable")
            repeats = np.diff(np.take_along_axis(codes, order, axis=1)) == 0
            n_changes = (repeats & (np.abs(np.diff(cells[target][order])) > 0)).sum(axis=1)
            if n_changes.min() <= 0.04 * repeats[0].sum():
                yield target, clocks[n_changes.argmin()]


@dataclass(frozen=True)
class _Coded:
    """The distinct ``values``, and each row's place among them, with -1 for a missing cell."""

    values: Array
    codes: Array

    @classmethod
    def of(cls, cells: Array) -> Self:
        is_present = cells == cells
        present = cells[is_present]
        codes = np.full(len(cells), -1)
        if len(present) and present.dtype == float and np.ptp(present) < len(cells):
            # Small whole numbers need no sorting.
            steps = (present - present.min()).astype(np.intp)
            if (steps + present.min() == present).all():
                occurs = np.bincount(steps) > 0
                codes[is_present] = (np.cumsum(occurs) - 1)[steps]
                return cls(present.min() + np.flatnonzero(occurs), codes)
        values, codes[is_present] = np.unique(present, return_inverse=True)
        return cls(values, codes)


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
            self.links.append(
                RangeByLevel(evidence.columns[indices], text, terms, len(keys), found, *ends, part)
            )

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
        rows = (key.codes >= 0) & (target.codes >= 0)
        n_rows, n_values = np.count_nonzero(rows), len(target.values)
        if n_rows < ENOUGH_EVIDENCE:
            return None
        codes, values = key.codes[rows], target.codes[rows]
        below = np.append(0, np.cumsum(np.bincount(values, minlength=n_values)))
        counts = np.bincount(codes)
        levels = np.flatnonzero(counts)
        counts = counts[levels]
        cells, starts = np.sort(codes * n_values + values), levels * n_values
        ends = np.cumsum(counts)
        lows, highs = cells[ends - counts] - starts, cells[ends - 1] - starts
        n_exceptions = np.zeros(len(levels), np.intp)
        if most := n_rows // ROWS_PER_EXCEPTION:
            # Exceptions are a few rows without which a level has one value, or a far smaller range.
            for n_dropped in (
                np.minimum(most, counts // 4),
                np.minimum(most, (counts + 90) // 100),
            ):
                inner_lows = cells[ends - counts + n_dropped] - starts
                inner_highs = cells[ends - 1 - n_dropped] - starts
                n_inside = cells.searchsorted(starts + inner_highs, "right")
                n_inside -= cells.searchsorted(starts + inner_lows)
                inner = below[inner_highs + 1] - below[inner_lows]
                is_better = (inner_lows == inner_highs) & (counts - n_inside <= 1 + counts // 50)
                if not is_category:
                    is_better |= (4 * inner < below[highs + 1] - below[lows]) & (
                        n_dropped <= (counts + 90) // 100
                    )
                is_better &= (n_inside < counts) & (n_exceptions == 0)
                if n_exceptions.sum() + (counts - n_inside)[is_better].sum() <= most:
                    lows, highs = np.where(is_better, [inner_lows, inner_highs], [lows, highs])
                    n_exceptions = np.where(is_better, counts - n_inside, n_exceptions)
        return cls(levels, counts, lows, highs, n_exceptions, below, is_category)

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
            is_narrow = np.average(others[repeats], weights=counts[repeats]) <= _NARROW_ON_AVERAGE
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
