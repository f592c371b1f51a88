"""Find columns that follow from others within rounding: sums, and on logarithms products."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..._utils import Array, cached_property
from ..column_types import CONTINUOUS, LEVELS
from .dependence import SPARE_ROWS, dependent_sets, may_be_dependent
from .evidence import ROWS_PER_EXCEPTION, Evidence
from .kinds import Equation, Product

# With many gaps, only some columns at a time have enough complete rows.
_MOST_PASSES = 6
# A column counts as rounded if its spread is so many steps. Small counts and flags are exact.
_STEPS_OF_A_ROUNDED_COLUMN = 8
_MOST_SIGNIFICANT_DIGITS = 7


def equations(evidence: Evidence) -> list[Equation]:
    variables = evidence.variables
    if np.count_nonzero(variables.is_number) < 2:
        return []
    found = list(_Search(evidence, on_logarithms=False).run(variables.is_number.copy()))
    is_factor = variables.is_number & ~variables.is_category & ~evidence.is_time
    for link in found:
        # A mere multiple would be found again.
        is_factor &= (len(link.columns) > 2) | (evidence.columns != link.columns[-1])
    found += _Search(evidence, on_logarithms=True).run(is_factor)
    return _in_order_of_derivation(found)


@dataclass(frozen=True)
class _Search:
    evidence: Evidence
    on_logarithms: bool
    _tried: set[tuple[int, ...]] = field(default_factory=set)

    def run(self, is_open: Array) -> Iterator[Equation]:
        """Search the screen, and confirm on all rows. One term of each find leaves ``is_open``."""
        screen = self.evidence.varied_screen
        cells = (
            np.log(np.where(screen == 0, np.nan, np.abs(screen))) if self.on_logarithms else screen
        )
        for chosen, is_complete in _complete_blocks(np.isnan(cells), is_open):
            complete = cells[chosen].compress(is_complete, axis=1)
            errors = self._errors(chosen, screen[chosen].compress(is_complete, axis=1))
            for rows in may_be_dependent(complete, errors):
                yield from self._search(chosen, complete[:, rows], errors[:, rows], is_open)

    def _search(
        self, chosen: Array, sample: Array, errors: Array, is_open: Array
    ) -> Iterator[Equation]:
        for terms in dependent_sets(sample, errors, is_open[chosen]):
            indices = chosen[terms]
            if tuple(indices) in self._tried:
                continue
            self._tried.add(tuple(indices))
            if (link := self._confirmed(indices, sample[terms])) is None:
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

    def _errors(self, indices: Array, cells: Array) -> Array:
        """How far rounding may have moved each cell, or its logarithm."""
        steps, precisions = self._steps[indices, None], self.evidence.digits[1][indices, None]
        if self.on_logarithms:
            return steps / 2 / np.abs(cells) + 16 * precisions
        return steps / 2 + 2 * precisions * np.abs(cells)

    @cached_property
    def _steps(self) -> Array:
        steps, screen = self.evidence.digits[0], self.evidence.screen
        spans = np.fmax.reduce(screen, axis=1) - np.fmin.reduce(screen, axis=1)
        is_count = (steps >= 1) & (
            (spans < 4 * _STEPS_OF_A_ROUNDED_COLUMN * steps)
            | (self.evidence.variables.types > LEVELS)
        )
        return np.where(is_count | ~(spans >= _STEPS_OF_A_ROUNDED_COLUMN * steps), 0, steps)

    def _confirmed(self, indices: Array, sample: Array) -> Equation | None:
        """Fit the terms on a sample in which they are dependent, and try that on all rows."""
        evidence = self.evidence
        centred = sample - sample.mean(axis=1, keepdims=True)
        sizes = np.abs(centred).max(axis=1)
        weights = np.linalg.svd(centred / sizes[:, None], full_matrices=False)[0][:, -1] / sizes
        order = self._result_last(weights, sample, indices)
        indices, weights, sample = indices[order], weights[order], sample[order]
        cells = evidence.distinct[indices]
        cells = cells.compress(~np.isnan(cells).any(axis=0), axis=1)
        n_unusual = np.count_nonzero(cells != np.median(cells, axis=1, keepdims=True), axis=1)
        if n_unusual[-1] < SPARE_ROWS or cells.shape[1] < SPARE_ROWS + len(indices):
            return None
        most = min(cells.shape[1] // ROWS_PER_EXCEPTION, n_unusual.min() // 10)
        kind = Product if self.on_logarithms else Equation
        link = kind(evidence.columns[indices], "", [], 0, weights[:-1], 0.0, 0.0)
        for coefficients in self._simplest_first(-weights[:-1] / weights[-1]):
            if fitted := self._fitted(
                replace(link, coefficients=coefficients), indices, cells, most
            ):
                text = _formula(fitted, [evidence.name(index) for index in indices])
                return replace(fitted, description=text, terms=evidence.terms(indices.tolist()))
        return None

    def _result_last(self, weights: Array, sample: Array, indices: Array) -> Array:
        """Order the terms so that a total comes last: the one whose sign no other shares."""
        is_positive = weights > 0
        is_alone = np.where(is_positive, is_positive.sum(), (~is_positive).sum()) == 1
        if self.on_logarithms:
            # Only a power of 1 can be the result, and the others' are then seldom fractions.
            is_alone &= np.abs(weights) < 1.2 * np.abs(weights).min()
            is_alone = is_alone + 2 * (np.abs(weights) < 1.2 * np.abs(weights).min())
        result = len(weights) - 1 - int(is_alone[::-1].argmax())
        return np.append(np.delete(np.arange(len(weights)), result), result)

    def _simplest_first(self, coefficients: Array) -> Iterator[Array]:
        if self.on_logarithms:
            powers = np.rint(2 * coefficients) / 2
            if powers.all() and np.abs(powers - coefficients).max() < 0.1:
                yield powers
            return
        # 1/60 and 1/3 are short only as divisors.
        is_small, last = np.abs(coefficients) < 1, np.empty(0)
        for digits in range(1, _MOST_SIGNIFICANT_DIGITS + 1):
            plain, inverse = (
                _shortened(coefficients, digits),
                1 / _shortened(1 / coefficients, digits),
            )
            is_better = is_small & (
                np.abs(inverse - coefficients) < np.abs(plain - coefficients) / 9
            )
            short = np.where(is_better, inverse, plain)
            if not np.array_equal(short, last) and np.abs(short / coefficients - 1).max() < 0.03:
                yield (last := short)
        yield coefficients

    def _fitted(self, link: Equation, indices: Array, cells: Array, most: int) -> Equation | None:
        """Add the simplest constant that leaves at most so many rows off by more than rounding."""
        with np.errstate(all="ignore"):
            plain = replace(link, constant=float(self.on_logarithms)).result(cells)
            errors = self._errors(indices, cells)
            # Not all terms are off by half a step at once, so counts that differ by 1 are unequal.
            limits = 0.99 * np.abs(link.coefficients) @ errors[:-1]
            constants = cells[-1] / plain if self.on_logarithms else cells[-1] - plain
            constants = constants[np.isfinite(constants)]
            if not len(constants):
                return None
            middle = np.median(constants)
            if self.on_logarithms:
                limits = np.where(plain == 0, 0, limits * np.abs(plain * middle))
                errors[-1] = replace(self, on_logarithms=False)._errors(indices, cells)[-1]
            limits += errors[-1]

            def misses(constant: float) -> Array:
                return np.abs(
                    cells[-1] - (plain * constant if self.on_logarithms else plain + constant)
                )

            if np.count_nonzero(misses(middle) > 2 * limits) > most:
                return None
            simple = [float(self.on_logarithms)]
            simple += [float(_shortened(middle, n)) for n in range(1, _MOST_SIGNIFICANT_DIGITS + 1)]
            scores = [np.count_nonzero(misses(one) > limits) for one in [*simple, middle]]
            spreads = [np.nanmean(np.minimum(misses(one), limits)) for one in [*simple, middle]]
            for constant, n_off, spread in zip([*simple, middle], scores, spreads, strict=True):
                if n_off <= most and spread <= 1.5 * spreads[-1] + 1e-15 * np.abs(cells[-1]).mean():
                    off = misses(constant)
                    tolerance = _tolerance(off[off <= limits], cells, link, self.evidence, indices)
                    return replace(link, constant=constant, tolerance=tolerance)
        return None


def _tolerance(
    misses: Array, cells: Array, link: Equation, evidence: Evidence, indices: Array
) -> float:
    """The largest miss that rounding explains, and room for the last bits of a float."""
    sizes = np.abs(cells).max(axis=1) * evidence.digits[1][indices]
    bits = (
        4 * sizes[-1]
        if isinstance(link, Product)
        else sizes[-1] + np.abs(link.coefficients) @ sizes[:-1]
    )
    n_rows, largest = len(misses), misses.max(initial=0)
    # A few rows that are one step off are exceptions to an exact equation.
    usual = np.partition(misses, kth := n_rows - 1 - n_rows // ROWS_PER_EXCEPTION)[kth]
    return float((usual if usual <= bits else largest) + bits)


def _shortened(values: Array | float, digits: int) -> Array:
    return np.array([float(f"{one:.{digits}g}") for one in np.ravel(values)]).reshape(
        np.shape(values)
    )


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


def _demerits(link: Equation, n_uses: Array) -> Iterator[tuple[bool, bool, bool, int]]:
    """For each term, what speaks against deriving it, and then its negated place."""
    steps = np.array([term.step for term in link.terms]) * np.append(np.abs(link.coefficients), 1)
    for place, term in enumerate(link.terms):
        if isinstance(link, Product):
            is_coarse = place < len(steps) - 1 and term.type != CONTINUOUS
        else:
            is_free = term.type == CONTINUOUS and not term.is_time
            is_coarse = not is_free and steps[place] > max(1.01 * steps.min(), 2 * link.tolerance)
        yield term.is_category, bool(n_uses[term.position] > 1), bool(is_coarse), -place


def _formula(link: Equation, names: list[str]) -> str:
    pairs = list(zip(link.coefficients.tolist(), names, strict=False))
    if isinstance(link, Product):
        factors = [
            f"{'*' if power > 0 else '/'} {name}" + f" ** {abs(power):g}" * (abs(power) != 1)
            for power, name in sorted(pairs, key=lambda pair: pair[0] < 0)
        ]
        return f"{names[-1]} = " + f"{link.constant:.4g} {' '.join(factors)}".removeprefix("1 * ")
    terms = [
        f"{'-' if factor < 0 else '+'} " + f"{abs(factor):.4g} * {name}".removeprefix("1 * ")
        for factor, name in pairs
    ]
    if link.constant:
        terms.append(f"{'-' if link.constant < 0 else '+'} {abs(link.constant):.4g}")
    return f"{names[-1]} = {' '.join(terms).removeprefix('+ ')}"
