"""Find columns that follow from others within rounding: sums, and on logarithms products."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..._utils import Array
from ..column_types import CONTINUOUS
from .dependence import SPARE_ROWS, dependent_sets, may_be_dependent
from .equation_fitting import fit_equation
from .evidence import Evidence
from .kinds import Equation, Product

# With many gaps, only some columns at a time have enough complete rows.
_MOST_PASSES = 6
# Running totals all nearly follow from one another. After so many, only exact sets are tried.
_MOST_FAILURES = 8


def equations(evidence: Evidence) -> list[Equation]:
    variables = evidence.variables
    found = list(_Search(evidence, on_logarithms=False).run(variables.is_number.copy()))
    is_factor = variables.is_number & ~variables.is_category & ~evidence.is_time
    # Rows with a zero say nothing on logarithms.
    is_factor &= 2 * np.count_nonzero(evidence.screen, axis=1) > evidence.screen.shape[1]
    for link in found:
        # A mere multiple would be found again.
        is_factor &= (len(link.columns) > 2) | (evidence.columns != link.columns[-1])
    found += _Search(evidence, on_logarithms=True).run(is_factor)
    return _in_order_of_derivation(found)


@dataclass(frozen=True)
class _Search:
    evidence: Evidence
    on_logarithms: bool
    _has_failed: dict[tuple[int, ...], bool] = field(default_factory=dict)

    def run(self, is_open: Array) -> Iterator[Equation]:
        """Search the screen, and confirm on all rows. One term of each find leaves ``is_open``."""
        if np.count_nonzero(is_open) < 2:
            return
        cells, errors = self.evidence.varied_screen, self.evidence.screen_errors
        if self.on_logarithms:
            sizes = np.abs(np.where(cells == 0, np.nan, cells))
            cells, errors = np.log(sizes), errors / sizes + 1e-14
        for chosen, is_complete in _complete_blocks(np.isnan(cells), is_open):
            block, block_errors = (one[chosen].compress(is_complete, 1) for one in (cells, errors))
            for rows in may_be_dependent(block, block_errors):
                yield from self._search(chosen, block[:, rows], block_errors[:, rows], is_open)

    def _search(
        self, chosen: Array, sample: Array, errors: Array, is_open: Array
    ) -> Iterator[Equation]:
        most_inexact = max(0, _MOST_FAILURES - sum(self._has_failed.values()))
        for terms in dependent_sets(sample, errors, is_open[chosen], most_inexact):
            indices = chosen[terms]
            if tuple(indices) in self._has_failed:
                continue
            link = fit_equation(self.evidence, indices, sample[terms], self.on_logarithms)
            self._has_failed[tuple(indices)] = link is None
            if link is None:
                continue
            yield link
            result = int(np.searchsorted(self.evidence.columns, link.columns[-1]))
            cells = self.evidence.distinct[np.searchsorted(self.evidence.columns, link.columns)]
            if result != indices[-1] and link.is_broken(cells).any():
                # Other equations would inherit the exceptions if this result stood in for a term.
                is_open[result] = False
                yield from self._search(chosen, sample, errors, is_open)
                return
            is_open[indices[-1]] = False


def _complete_blocks(missing: Array, is_open: Array) -> Iterator[tuple[Array, Array]]:
    """Sets of variables that enough rows have all of, each with a mask of those rows.

    Complete variables come first. Each later set adds some that no earlier one had room for.
    """
    n_gaps, n_rows = missing.sum(axis=1), missing.shape[1]
    complete = np.flatnonzero(is_open & (n_gaps == 0))[: n_rows - SPARE_ROWS]
    if len(complete) > 1:
        yield complete, np.ones(n_rows, bool)
    others = np.flatnonzero(is_open & (n_gaps > 0) & (n_gaps + len(complete) + SPARE_ROWS < n_rows))
    n_uses = np.zeros(len(missing), np.intp)
    for _ in range(_MOST_PASSES):
        if n_uses[others].all():
            return
        chosen, is_complete = complete.tolist(), np.ones(n_rows, bool)
        for index in others[np.lexsort((n_gaps[others], n_uses[others] > 0))].tolist():
            narrower = is_complete & ~missing[index]
            if np.count_nonzero(narrower) > len(chosen) + SPARE_ROWS:
                chosen.append(index)
                is_complete = narrower
        n_uses[chosen] += 1
        if len(chosen) > 1:
            yield np.sort(chosen), is_complete


def _in_order_of_derivation(links: list[Equation]) -> list[Equation]:
    """Give each equation a column to derive. One that no other uses is derived last."""
    ordered: list[Equation] = []
    while links:
        n_uses = np.bincount(np.concatenate([link.columns for link in links]))
        best = [min(_demerits(link, n_uses)) for link in links]
        index = min(range(len(links)), key=lambda one: (best[one][:2], -one))
        ordered.append(replace(links.pop(index), derived=-best[index][-1]))
    return ordered[::-1]


def _demerits(link: Equation, n_uses: Array) -> Iterator[tuple[bool, bool, bool, bool, int]]:
    """For each term, what speaks against deriving it, and then its negated place."""
    steps = np.array([term.step for term in link.terms]) * np.append(np.abs(link.coefficients), 1)
    for place, term in enumerate(link.terms):
        if isinstance(link, Product):
            # A count cannot follow from a rate that was computed from it.
            is_rounded_result = place == len(steps) - 1 and term.step <= 2.5 * link.tolerance
            is_coarse = term.type != CONTINUOUS and not is_rounded_result
        else:
            is_free = term.type == CONTINUOUS and not term.is_time
            is_coarse = not is_free and steps[place] > max(1.01 * steps.min(), 2.5 * link.tolerance)
        # An age in whole years follows from two dates, but no date follows from it.
        is_rounded = type(link) is Equation and 0.4 * steps[place] <= link.tolerance <= steps[place]
        is_shared = n_uses[term.position] > 1
        yield term.is_category, bool(is_shared), bool(is_coarse), not is_rounded, -place
