"""Find levels within which another column keeps to one value, or to a much narrower range."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..._utils import Array
from .calendar import PARTS, CalendarPart
from .calendar_screen import calendar_candidates
from .evidence import ENOUGH_EVIDENCE, ROWS_PER_EXCEPTION, Evidence
from .kinds import Equation, RangeByLevel, level_keys
from .level_ranges import Coded, Ranges
from .level_screen import LevelScreen

# For each target, only the keys that the screen ranks best are tried on all rows.
_MOST_KEYS, _MOST_PAIRS_OF_KEYS = 5, 2
# Levels have their own values if they use at most this share of those within their ranges.
_MOST_FILLED = 0.9


def ranges_by_level(evidence: Evidence, equations: list[Equation]) -> list[RangeByLevel]:
    screen = LevelScreen(evidence)
    if not len(screen.keys):
        return []
    explained = [set(link.columns.tolist()) for link in equations]
    search = _Search(evidence, screen.has_few_levels, explained)
    for index in np.flatnonzero(evidence.is_time).tolist():
        for target, part in calendar_candidates(screen, index):
            search.try_part(index, part, target)
    scores, triples = screen.candidates()
    for target in np.flatnonzero(scores.any(axis=0)).tolist():
        best = np.argsort(-scores[:, target], kind="stable")[:_MOST_KEYS]
        for key in best[scores[best, target] > 0].tolist():
            search.try_key(key, target)
    tried: dict[int, set[frozenset[int]]] = {}
    for first, second, target in triples:
        pairs = tried.setdefault(target, set())
        if len(pairs) < _MOST_PAIRS_OF_KEYS and (pair := frozenset([first, second])) not in pairs:
            pairs.add(pair)
            search.try_pair(sorted(pair), target)
    return sorted(search.links, key=_turn_in_repairs)


def _turn_in_repairs(link: RangeByLevel) -> tuple[int, list[int]]:
    """Times and their parts come first, and then the levels of categories, which never move."""
    if link.part is not None:
        return list(PARTS).index(link.part.name), link.columns.tolist()
    return len(PARTS) + (not link.terms[0].is_category), link.columns.tolist()


@dataclass(frozen=True)
class _Search:
    """Tries candidates on all rows. ``explained`` are sets of columns that need no further link."""

    evidence: Evidence
    has_few_levels: Array
    explained: list[set[int]]
    links: list[RangeByLevel] = field(default_factory=list)
    _determined: set[int] = field(default_factory=set)
    _coded: dict[int, Coded] = field(default_factory=dict)

    def try_part(self, time: int, part: CalendarPart, target: int) -> None:
        if target in self._determined:
            return
        levels = Coded.of(part.of(self.evidence.distinct[time]))
        if (ranges := self._ranges(levels, target)) and ranges.determines():
            text = f"the {part.name} of {self.evidence.name(time)} determines"
            self._add([time, target], text, levels, ranges, part=part)
            self.explained.append(set(self.links[-1].columns.tolist()))

    def try_key(self, key: int, target: int) -> None:
        if self._is_explained([key, target]):
            return
        levels, name = self._column(key), self.evidence.name(key)
        if (ranges := self._ranges(levels, target)) is None:
            return
        if ranges.determines():
            self._add([key, target], f"{name} determines", levels, ranges)
        elif (chosen := ranges.confining(self.has_few_levels[key])).any():
            self._add([key, target], f"{name} limits", levels, ranges, chosen)

    def try_pair(self, keys: list[int], target: int) -> None:
        if target in self._determined or self._is_explained([*keys, target]):
            return
        levels = self._column(keys[0]).paired(self._column(keys[1]))
        ranges = self._ranges(levels, target)
        if (
            ranges
            and ranges.determines()
            and all(self._adds_to(key, target, ranges) for key in keys)
        ):
            text = f"{' and '.join(map(self.evidence.name, keys))} determine"
            self._add([*keys, target], text, levels, ranges)

    def _add(
        self,
        indices: list[int],
        text: str,
        levels: Coded,
        ranges: Ranges,
        chosen: Array | None = None,
        part: CalendarPart | None = None,
    ) -> None:
        """Record a link for the ``chosen`` levels, or by default a determination."""
        evidence, target = self.evidence, indices[-1]
        if chosen is None:
            chosen = ranges.is_point
            self._determined.add(target)
        link = RangeByLevel(
            evidence.columns[indices],
            f"{text} {evidence.name(target)}",
            evidence.terms(indices),
            len(indices) - 1,
            levels.values[ranges.levels[chosen]],
            *ranges.ends(chosen, self._column(target).values),
            part,
        )
        if link.terms[-1].values is not None and not ranges.is_point[chosen].all():
            link = replace(link, pairs=_own_values(link, evidence.distinct[indices]))
        self.links.append(link)

    def _is_explained(self, indices: list[int]) -> bool:
        columns = set(self.evidence.columns[indices].tolist())
        return any(columns <= known for known in self.explained)

    def _ranges(self, levels: Coded, target: int) -> Ranges | None:
        is_category = bool(self.evidence.variables.is_category[target])
        return Ranges.of(levels, self._column(target), is_category)

    def _adds_to(self, key: int, target: int, pair: Ranges) -> bool:
        """Tell whether a pair's repeats agree far more than those of one of its keys alone."""
        levels, values = self._column(key), self._column(target)
        rows = np.flatnonzero((levels.codes >= 0) & (values.codes >= 0))
        cells = levels.codes[rows] * len(values.values) + values.codes[rows]
        _, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
        shares = counts[places] / np.bincount(levels.codes[rows])[levels.codes[rows]]
        repeated = 1 - len(pair.counts) / pair.counts.sum()
        return bool(-np.log(shares).sum() * repeated**2 > 2 * ENOUGH_EVIDENCE)

    def _column(self, index: int) -> Coded:
        if index not in self._coded:
            self._coded[index] = Coded.of(self.evidence.distinct[index])
        return self._coded[index]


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
