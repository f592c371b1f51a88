"""Learn one stage for each variable, and draw whole rows through them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._utils import Array, Workers, ring_keys, single_threaded_blas
from .coding import Coding, Context
from .copies import Copies
from .gaps import Gaps
from .new_cells import ANCHOR, COPY, RETRY, Lead, NewCells, Stage, key_draws, next_keys
from .order import drawing_order, strengths_of_pairs
from .real_cells import RealCells
from .step import Step

# A row is drawn again so often, and then so often from an anchor if it still breaks a link.
_FREE_ATTEMPTS, _ANCHORED_ATTEMPTS = 8, 6
_MOST_SOURCES = 30
# The trial run has this many rows for each real one, within bounds on its rows and its cells.
_TRIAL_FACTOR, _LEAST_TRIAL_ROWS, _MOST_TRIAL_ROWS, _MOST_TRIAL_CELLS = 4, 2_000, 30_000, 1_000_000


@dataclass(frozen=True)
class Chain:
    real: RealCells
    stages: list[Stage]
    copies: Copies

    @classmethod
    def fit(cls, real: RealCells, given: list[int], k: int, workers: Workers) -> Self:
        """Learn each step from the real rows, and calibrate it on a trial run of the chain so far.

        The trial has fixed keys, so fitting needs no seed.
        """
        n_variables, n_real = real.values.shape
        n_trial = min(_TRIAL_FACTOR * n_real, _MOST_TRIAL_ROWS, _MOST_TRIAL_CELLS // n_variables)
        n_trial = max(n_trial, _LEAST_TRIAL_ROWS)
        lead = Lead.exact(np.arange(n_trial) * n_real // n_trial)
        trial = NewCells(real, ring_keys(np.arange(n_trial)), dict.fromkeys(given, lead))
        context = Context()

        def learn(variable: int) -> Stage:
            related = sorted(context, key=lambda other: -strengths[variable, other])
            stage = _fit_stage(real, variable, variable in given, context, related, k, workers)
            return trial.add(stage, calibrates=True)

        with single_threaded_blas():
            strengths = strengths_of_pairs(real.variables)
        # With no work to share out, the variables are learned in turn.
        stages = workers.map(learn, drawing_order(real, given), 0, "Learning columns")
        return cls(real, stages, Copies.of(real.values, trial.values))

    def draw(self, keys: Array, leads: dict[int, Lead]) -> NewCells:
        """A row depends on its key and its leads alone. Copies and faulty rows are drawn again."""
        cells, again = self._run(keys, leads), np.arange(len(keys))
        values, is_faulty = cells.values, cells.is_faulty
        for attempt in range(_FREE_ATTEMPTS + _ANCHORED_ATTEMPTS):
            is_refused = cells.is_faulty[again]
            if attempt < _FREE_ATTEMPTS:
                is_refused |= is_faulty | self.copies.are_refused(values, key_draws(keys, COPY)[0])
            if not is_refused.any():
                break
            again, keys = again[is_refused], next_keys(keys[is_refused], RETRY)
            own = {variable: lead.take(again) for variable, lead in leads.items()}
            anchors = None if attempt < _FREE_ATTEMPTS else self._anchors(keys, own)
            latest = self._run(keys, own, anchors)
            if attempt == _FREE_ATTEMPTS + _ANCHORED_ATTEMPTS - 1:
                latest.settle()
            values, is_faulty = latest.values, latest.is_faulty
            cells.overwrite(again[~is_faulty], latest, ~is_faulty)
        return cells

    def _anchors(self, keys: Array, leads: dict[int, Lead]) -> Array:
        """Any real row, or one that agrees with a given variable: each of them in some attempts."""
        draws = key_draws(keys, ANCHOR)[0]
        if not leads:
            return (draws * len(self.real.pool)).astype(np.intp)
        rows = np.array([lead.rows for lead in leads.values()])
        return rows[(draws * len(rows)).astype(np.intp), np.arange(len(keys))]

    def _run(self, keys: Array, leads: dict[int, Lead], anchors: Array | None = None) -> NewCells:
        cells = NewCells(self.real, keys, leads, anchors)
        for stage in self.stages:
            cells.add(stage)
        return cells


def _fit_stage(
    real: RealCells,
    variable: int,
    is_given: bool,
    context: Context,
    related: list[int],
    k: int,
    workers: Workers,
) -> Stage:
    """Learn one variable from those in ``context``, and add its real cells there."""
    values = real.values[variable]
    links = [link for link in real.checks if {*real.variables_of(link)} - {*context} == {variable}]
    fellows = [one for group in real.groups if variable in group for one in group]
    leader = next((one for one in context if one in fellows and not is_given), None)
    sources = {}
    if real.is_number[variable] and not is_given and not fellows:
        sources = {one: real.values[one] for one in related[:_MOST_SOURCES] if real.is_number[one]}
    coding = Coding.of(values, real.is_category[variable], real.point_masses(variable), sources)
    own = coding.encode(values, context)
    if is_given or leader is not None:
        context[variable] = own
        return Stage(variable, coding, links, leader)
    rows, is_missing, gaps = np.arange(len(values)), np.isnan(values), None
    if is_missing.any():
        earlier = {one: np.isnan(real.values[one]) for one in related if real.has_gaps[one]}
        gaps = Gaps.of(is_missing, earlier, 4 * k)
        rows = gaps.rows_to_learn(is_missing, context)
    step = Step.fit(own, coding, context, related, rows, k, workers)
    context[variable] = step.with_residuals(own, step.shift.predictions) if step.shift else own
    return Stage(variable, coding, links, None, step, gaps)
