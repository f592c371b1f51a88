"""Tell from a few hundred rows which columns' levels may confine which other columns.

A key is a variable whose values make levels, and a target is the variable that they confine.
"""

from dataclasses import dataclass

import numpy as np

from ..._utils import Array, blocks, cached_property
from ..column_types import LEVELS
from .evidence import ROWS_PER_EXCEPTION, Evidence

# Rows that share a key's level are compared in so many pairs.
_PAIRS = 128
_FEWEST_LEVEL_ROWS = 8
# What a candidate needs here, where chance alone would give it with a probability of exp(-this)
_SOME_EVIDENCE = 8
# Keys are screened so many at a time, and only the first so many are tried in pairs.
_KEYS_AT_ONCE = 48
# Looser forms of what all rows must show: the share of a determination's pairs that differ, the
# ratio of distances within levels to all, and the share of other rows in one level's range.
_DIFFERING, _NARROW_ON_AVERAGE, _NARROW_ALONE = 0.04, 0.55, 0.15
# A number with more values than this narrows others by mere correlation. Its only levels are
# then the values that fill such a share of the rows, unless it determines a column outright.
_FEW_VALUES, COMMON_VALUE_SHARE = 12, 0.05


@dataclass(frozen=True)
class LevelScreen:
    evidence: Evidence

    @cached_property
    def keys(self) -> Array:
        """Variables with values that mostly repeat, or with one that many rows share."""
        ranks, variables = self.evidence.ranks, self.evidence.variables
        repeats = ~variables.is_continuous | (2 * ranks.n_repeats > ranks.n_present)
        is_key = (repeats & (ranks.n_repeats >= _FEWEST_LEVEL_ROWS)) | (
            ranks.n_commonest
            >= np.maximum(_FEWEST_LEVEL_ROWS, COMMON_VALUE_SHARE * ranks.n_present)
        )
        return np.flatnonzero(is_key & (ranks.n_unusual > 0))

    @cached_property
    def has_few_levels(self) -> Array:
        ranks, variables = self.evidence.ranks, self.evidence.variables
        is_few = (ranks.n_present - ranks.n_repeats <= _FEW_VALUES) & (variables.types == LEVELS)
        return is_few | ~variables.is_number | variables.is_category

    @cached_property
    def may_narrow(self) -> Array:
        """Whether a key may give a target a range of several values, for each key and target."""
        return self.has_few_levels[:, None] & ~self.evidence.variables.is_category

    def candidates(self) -> tuple[Array, list[tuple[int, int, int]]]:
        """Score each key for each target, with 0 for no hope. Also list (key, key, target)."""
        n_variables = len(self.evidence.screen)
        scores, triples = np.zeros((n_variables, n_variables), np.float32), []
        for part in blocks(len(self.keys), _KEYS_AT_ONCE):
            keys = self.keys[part]
            pairs = Pairs.of(self.evidence.ranks.below[keys], self)
            scores[keys] = np.maximum(
                pairs.scores(self.may_narrow[keys]), self._single_level_scores(keys)
            )
            if not part.start and len(keys) > 1:
                triples = pairs.triples(keys)
        np.fill_diagonal(scores, 0)
        return scores, triples

    @cached_property
    def places(self) -> Array:
        """Each cell's middle rank as a share, of shape (n_rows, n_variables). NaN if missing."""
        ranks, screen = self.evidence.ranks, self.evidence.screen
        places = (ranks.below + ranks.sizes * np.float32(0.5)) / self._n_present[:, None]
        if ranks.n_present.min() < screen.shape[1]:
            places[screen != screen] = np.nan
        return np.ascontiguousarray(places.T)

    @cached_property
    def chances(self) -> Array:
        """The chance that two rows agree in each variable."""
        ranks = self.evidence.ranks
        n_equal = ranks.sizes.sum(axis=1) - ranks.sizes.shape[1]
        return np.maximum(n_equal, 1) / self._n_present**2

    @cached_property
    def _n_present(self) -> Array:
        return np.maximum(self.evidence.ranks.n_present, 1).astype(np.float32)

    def _single_level_scores(self, keys: Array) -> Array:
        """The evidence that some common level holds a target to one value, or to a few ranks."""
        ranks = self.evidence.ranks
        scores = np.zeros((len(keys), len(ranks.below)), np.float32)
        below, n_rows = ranks.below[keys], ranks.below.shape[1]
        # The screen may hold somewhat fewer of a common value's rows than its share.
        fewest = np.where(self.has_few_levels[keys], 0, COMMON_VALUE_SHARE * 0.7 * n_rows)
        owners, rows = np.nonzero(
            ranks.sizes[keys] >= np.maximum(fewest, _FEWEST_LEVEL_ROWS)[:, None]
        )
        examples = np.full(len(keys) * n_rows, -1)
        examples[owners * n_rows + below[owners, rows]] = rows
        levels = np.flatnonzero(examples >= 0)
        if not len(levels):
            return scores
        owners = levels // n_rows
        marks = below[owners] == (levels % n_rows).astype(np.int16)[:, None]
        sums = marks.astype(np.float32) @ self._moments
        counts, places, squares, shares = sums.reshape(len(levels), 4, -1).transpose(1, 0, 2)
        counts = np.maximum(counts, 1)
        variances = np.maximum(squares / counts - (places / counts) ** 2, 0)
        # The share of all rows within the level's range, if it fills that range evenly
        widths = np.sqrt(12 * variances) * (counts + 1) / np.maximum(counts - 1, 1)
        shares /= counts
        others = (widths * self._n_present - counts) / np.maximum(self._n_present - counts, 1)
        is_narrow = (others < _NARROW_ALONE) & self.may_narrow[keys[owners]]
        # In a large level, allow for about the variance of one exception.
        has_exceptions = self.evidence.variables.cells.shape[1] >= ROWS_PER_EXCEPTION
        is_point = variances < 1e-6 + has_exceptions * (counts >= 50) * 0.15 * shares / counts
        surprise = (1 - counts) * np.log(np.clip(np.maximum(widths, shares), 1e-6, 1))
        surprise *= (is_point | is_narrow) & (surprise > _SOME_EVIDENCE)
        starts = np.flatnonzero(np.append(True, owners[1:] != owners[:-1]))
        scores[owners[starts]] = np.add.reduceat(surprise, starts)
        return scores

    @cached_property
    def _moments(self) -> Array:
        is_present = self.places == self.places
        places = np.where(is_present, self.places - np.float32(0.5), np.float32(0))
        shares = self.evidence.ranks.sizes.T / self._n_present * is_present
        return np.hstack([is_present, places, places * places, shares], dtype=np.float32)


@dataclass(frozen=True)
class Pairs:
    """``gaps[key, pair, target]`` is the distance in ranks between two rows of one level.

    It is NaN where a target is missing, or where the key has too few repeats for so many pairs.
    """

    gaps: Array
    screen: LevelScreen

    @classmethod
    def of(cls, codes: Array, screen: LevelScreen) -> "Pairs":
        """``codes`` are small integers of shape (n_keys, n_rows)."""
        n_keys, n_rows = codes.shape
        lines = np.arange(n_keys)[:, None] * n_rows
        order = np.argsort(codes, kind="stable")
        ordered, before = codes.take(order + lines), np.full(codes.shape, -1)
        before.ravel()[order[:, 1:] + lines] = np.where(
            ordered[:, 1:] == ordered[:, :-1], order[:, :-1], -1
        )
        rows = np.argsort(before < 0, kind="stable")[:, :_PAIRS]
        partners = before.take(rows + lines)
        gaps = screen.places.take(rows, axis=0)
        gaps -= screen.places.take(partners, axis=0)
        gaps[partners < 0] = np.nan
        return cls(np.abs(gaps, out=gaps), screen)

    @cached_property
    def agrees(self) -> Array:
        return (self.gaps == 0).astype(np.float32)

    @cached_property
    def differs(self) -> Array:
        return (self.gaps > 0).astype(np.float32)

    @cached_property
    def counts(self) -> tuple[Array, Array]:
        """The pairs that agree and that differ, of shape (n_keys, n_variables)."""
        ones = np.ones(self.gaps.shape[1], np.float32)
        return ones @ self.agrees, ones @ self.differs

    def scores(self, may_narrow: Array) -> Array:
        """The evidence that all levels together determine a target, or keep it much narrower."""
        n_agreeing, n_differing = self.counts
        n_pairs, chances = n_agreeing + n_differing, self.screen.chances
        is_determined = n_differing <= _DIFFERING * n_pairs * (1 - chances)
        total_gaps = np.ones(self.gaps.shape[1], np.float32) @ np.fmax(self.gaps, 0)
        # Two random rows are a third apart, or less where many are tied.
        ratios = 3 * total_gaps / np.maximum(n_pairs * (1 - chances**2), 1e-9)
        is_narrow = (ratios < _NARROW_ON_AVERAGE) & may_narrow
        scores = np.maximum(
            is_determined * n_agreeing * -np.log(chances),
            is_narrow * n_pairs * (1 - chances) * -np.log(np.maximum(ratios, chances)),
        )
        # Determinations are tried first.
        return scores * (scores > _SOME_EVIDENCE) * (1 + 100 * is_determined)

    def triples(self, keys: Array) -> list[tuple[int, int, int]]:
        """Two keys that determine a target, where each alone is far from doing so."""
        n_agreeing, n_differing = self.counts
        both = self.agrees[:, :, keys].transpose(0, 2, 1)
        # Of shape (n_keys, n_keys, n_variables)
        hits, misses = both @ self.agrees, both @ self.differs
        surprise = -np.log((n_agreeing + 1) / (n_agreeing + n_differing + 1))
        scores = hits * np.minimum(surprise[:, None], surprise) * (misses <= hits // 60)
        found = np.argwhere(scores > 1.5 * _SOME_EVIDENCE)
        found = found[np.argsort(-scores[*found.T], kind="stable")]
        triples = zip(keys[found[:, 0]], keys[found[:, 1]], found[:, 2], strict=True)
        return [(int(a), int(b), int(target)) for a, b, target in triples]
