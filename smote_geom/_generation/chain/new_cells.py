"""Fill new rows one variable at a time, each from its step and within its links."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._structure import CheckedLink, Equation
from ..._utils import Array, ring_keys
from .coding import Coding, Context
from .gaps import Gaps
from .real_cells import RealCells
from .step import Step

_CELL_ATTEMPTS = 6
# Each use of a row's key has its own number. Variables take those that follow.
PARENT, GAP, COPY, RETRY, ANCHOR, LAST, _FIRST_VARIABLE = range(7)


@dataclass(frozen=True)
class Lead:
    """A given variable in some new rows: the real rows to start from, and the bounds to keep.

    Bounds of NaN ask for the real cell as it is.
    """

    rows: Array
    low: Array
    high: Array

    @classmethod
    def exact(cls, rows: Array) -> Self:
        return cls(rows, *np.full((2, len(rows)), np.nan))

    def take(self, rows: Array) -> "Lead":
        return Lead(self.rows[rows], self.low[rows], self.high[rows])


@dataclass(frozen=True)
class Stage:
    """How one variable is drawn: by its ``step``, from the row of its ``leader``, or as given.

    ``links`` are those whose other variables are all earlier.
    """

    variable: int
    coding: Coding
    links: list[CheckedLink]
    leader: int | None = None
    step: Step | None = None
    gaps: Gaps | None = None


class NewCells:
    """New rows, as far as they are built.

    Attributes
    ----------
    rows, values : ndarray of shape (n_variables, n_rows)
        Each cell's real row, and its value, which for a number may differ from that row's.
    is_faulty : ndarray of shape (n_rows,)
        Where the earlier cells left some cell no value that keeps its links and its range.
    """

    def __init__(
        self, real: RealCells, keys: Array, leads: dict[int, Lead], anchors: Array | None = None
    ) -> None:
        """``anchors`` are real rows from which all linked variables start, as a last resort."""
        self._real, self._keys, self._leads, self._anchors = real, keys, leads, anchors
        self._context = Context()
        self.rows = np.zeros((len(real.values), len(keys)), np.int32)
        self.values, self.is_faulty = np.empty(self.rows.shape), np.zeros(len(keys), bool)

    def add(self, stage: Stage, calibrates: bool = False) -> Stage:
        """Fill one variable. Return its stage, calibrated on these rows if asked."""
        variable, step = stage.variable, stage.step
        keys = next_keys(self._keys, _FIRST_VARIABLE + variable)
        features = np.empty(0) if step is None else step.features.matrix(self._context, len(keys))
        if calibrates and step is not None:
            is_drawn = ~self._gaps(stage, keys)[0]
            step = step.calibrated(features[is_drawn], key_draws(keys[is_drawn], PARENT, 2))
            stage = replace(stage, step=step)
        self._fill(stage, features, keys)
        coded = stage.coding.encode(self.values[variable], self._context)
        self._context[variable] = step.with_residuals(coded, features[:, 0]) if step else coded
        return stage

    def overwrite(self, rows: Array, other: "NewCells", other_rows: Array) -> None:
        self.rows[:, rows], self.values[:, rows] = (
            other.rows[:, other_rows],
            other.values[:, other_rows],
        )
        self.is_faulty[rows] = other.is_faulty[other_rows]

    def settle(self) -> None:
        """Give the anchor's cells to every link that is still broken, unless they are given.

        Rare numbers move aside even here, at the price of an equation that misses by that move.
        """
        assert self._anchors is not None
        real, faulty = self._real, np.flatnonzero(self.is_faulty)
        while len(faulty):
            before = self.values[:, faulty]
            for link in real.checks:
                at = faulty[link.is_broken(self._cells_of(link, faulty))]
                for variable in set(real.variables_of(link)) - set(self._leads):
                    rows = self.rows[variable, at] = self._anchors[at]
                    draws = key_draws(next_keys(self._keys[at], _FIRST_VARIABLE + variable), ANCHOR)
                    self.values[variable, at] = real.unshared(variable, rows, draws[0])
            faulty = faulty[(np.abs(self.values[:, faulty] - before) > 0).any(axis=0)]
        self.is_faulty[:] = False

    def final_values(self, variable: int) -> Array:
        """Move the rare numbers that had to wait for the links, unless they are given."""
        values = self.values[variable]
        if (rare := self._real.moved_last.get(variable)) is None:
            return values
        draws = key_draws(next_keys(self._keys, _FIRST_VARIABLE + variable), LAST)[0]
        moved = self._real.moved_aside(variable, values, draws, rare)
        if (lead := self._leads.get(variable)) is None:
            return moved
        return np.where((lead.low <= moved) & (moved <= lead.high), moved, values)

    def _fill(self, stage: Stage, features: Array, keys: Array) -> None:
        """Draw each cell until it is allowed. Only the last attempt is moved into its links."""
        rows, values = self.rows[stage.variable], self.values[stage.variable]
        is_missing, is_present = self._gaps(stage, keys)
        if stage.gaps is not None:
            rows[is_missing], values[is_missing] = stage.gaps.example, np.nan
        left = np.flatnonzero(~is_missing)
        keys = keys[left]
        for attempts_left in reversed(range(_CELL_ATTEMPTS)):
            rows[left], values[left] = self._propose(stage, features, left, keys)
            is_wrong = self._keep_links(stage, left, not attempts_left)
            is_wrong |= is_present[left] & np.isnan(values[left])
            if stage.variable in self._leads:
                is_wrong = self._keep_given(stage.variable, left, is_wrong)
            left, keys = left[is_wrong], next_keys(keys[is_wrong], RETRY)
            if not len(left):
                return
        self.is_faulty[left] = True

    def _gaps(self, stage: Stage, keys: Array) -> tuple[Array, Array]:
        """Mark the rows whose cell must be missing, and those whose cell must not be."""
        if stage.gaps is None or self._is_anchored(stage):
            return np.zeros(len(keys), bool), np.zeros(len(keys), bool)
        return stage.gaps.decide(self._context, key_draws(keys, GAP)[0])

    def _propose(
        self, stage: Stage, features: Array, at: Array, keys: Array
    ) -> tuple[Array, Array]:
        """A real row and a value for the new rows ``at``."""
        real, variable, step = self._real, stage.variable, stage.step
        draws = key_draws(keys, PARENT, 5)
        if step is None or self._is_anchored(stage):
            rows = self._settled_rows(stage)[at]
            return rows, real.unshared(variable, rows, draws[4])
        rows, states = step.draw(features, at, draws)
        values = real.unshared(variable, rows, draws[4])
        for state, source in stage.coding.source_states():
            equals = self.values[source, at]
            is_equal = (states == state) & real.is_in_range(variable, equals)
            values[is_equal] = equals[is_equal]
            rows[is_equal] = real.nearest_rows(variable, equals[is_equal])
        return rows, values

    def _is_anchored(self, stage: Stage) -> bool:
        return self._anchors is not None and stage.variable in self._real.linked

    def _settled_rows(self, stage: Stage) -> Array:
        if stage.variable in self._leads:
            return self._leads[stage.variable].rows
        if stage.leader is not None:
            return self.rows[stage.leader]
        assert self._anchors is not None
        return self._anchors

    def _keep_links(self, stage: Stage, at: Array, is_last: bool) -> Array:
        """Set the cells that a link leaves no choice, and mark the rows that still break one."""
        real, variable = self._real, stage.variable
        is_wrong = np.zeros(len(at), bool)
        for link in stage.links if variable not in real.grouped else ():
            cells, place = self._cells_of(link, at), real.variables_of(link).index(variable)
            low, high = link.interval(place, cells)
            is_set = (cells[place] < low) | (cells[place] > high)
            if isinstance(link, Equation) and link.terms[place].is_time:
                # As floats, times are too coarse to show an error of one tick.
                is_set |= (high - low < 1e-3) & ~np.isnan(cells[place])
            elif not is_last and not isinstance(link, Equation):
                is_set &= low == high
            if is_set.any():
                mended = link.mended(place, cells[:, is_set])
                chosen = np.flatnonzero(is_set)[~np.isnan(mended)]
                mended = mended[~np.isnan(mended)]
                self._set(variable, at[chosen], mended)
                is_wrong[chosen] |= ~real.is_in_range(variable, mended)
        for link in stage.links:
            is_wrong |= link.is_broken(self._cells_of(link, at))
        return is_wrong

    def _keep_given(self, variable: int, at: Array, is_wrong: Array) -> Array:
        """What was asked for goes before any link. Mark the rows that another draw may improve."""
        lead, values = self._leads[variable].take(at), self.values[variable, at]
        is_inside = (lead.low <= values) & (values <= lead.high)
        real_values = self._real.values[variable, lead.rows]
        nearest = self._mirrored(variable, real_values, lead)
        self.rows[variable, at[~is_inside]] = lead.rows[~is_inside]
        self.values[variable, at[~is_inside]] = nearest[~is_inside]
        # A real cell inside the bounds can still move aside, if it is rare.
        is_copied = ~is_inside & (nearest == real_values)
        return (is_wrong | is_copied) & (lead.low < lead.high)

    def _mirrored(self, variable: int, values: Array, lead: Lead) -> Array:
        """Bring values inside their bounds, as far as they were outside, or they would pile up."""
        ends = np.fmin(np.fmax(values, lead.low), lead.high)
        mirrored = 2 * ends - values
        is_inside = (lead.low <= mirrored) & (mirrored <= lead.high)
        return np.where(is_inside & self._real.is_in_range(variable, mirrored), mirrored, ends)

    def _cells_of(self, link: CheckedLink, at: Array) -> Array:
        codes = self._real.link_codes
        return np.array(
            [
                codes[one][self.rows[one, at]] if one in codes else self.values[one, at]
                for one in self._real.variables_of(link)
            ]
        )

    def _set(self, variable: int, at: Array, values: Array) -> None:
        rows = self.rows[variable, at] = self._real.nearest_rows(variable, values)
        is_number = self._real.is_number[variable]
        self.values[variable, at] = values if is_number else self._real.values[variable, rows]


def key_draws(keys: Array, purpose: int, count: int = 1) -> Array:
    """Uniform numbers of shape (count, n_rows) that depend on each row's key alone."""
    streams = next_keys(keys, purpose) + np.arange(count, dtype=np.uint64)[:, None]
    return (ring_keys(streams) >> 11).view(np.int64) / 2**53


def next_keys(keys: Array, purpose: int) -> Array:
    return ring_keys(keys ^ ring_keys(np.array([purpose])))
