"""Turn a set of dependent columns into the simplest equation that all rows keep."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..._utils import Array
from .dependence import SPARE_ROWS
from .evidence import ROWS_PER_EXCEPTION, Evidence, most_screened_exceptions
from .kinds import Equation, Product

_MOST_SIGNIFICANT_DIGITS = 7
# A shorter number is preferred unless it makes the rows miss by this many times as much.
_WORSE = 1.3
# Each term must span so many tolerances.
_SMALLEST_SPAN = 6
# What the regression's own arithmetic may add, as a share of the result's range
_FITTING_ERROR = 1e-12
# Coefficients with a fraction are estimates, which take rows at the limit a little past it.
_FITTED_SLACK = 1.15


@dataclass(frozen=True)
class _Fit:
    """An equation, how far it misses each row, and how much of that rounding could explain."""

    link: Equation
    misses: Array
    limits: Array

    @property
    def mean_miss(self) -> float:
        return float(np.fmin(self.misses, self.limits).sum() / len(self.misses))

    def holds(self, most_exceptions: int, share_of_limits: float = 1.0) -> bool:
        return bool(
            np.count_nonzero(self.misses > share_of_limits * self.limits) <= most_exceptions
        )


def fit_equation(
    evidence: Evidence, indices: Array, sample: Array, on_logarithms: bool
) -> Equation | None:
    """Fit on a ``sample`` in which the variables are dependent, and confirm on all rows."""
    order, coefficients = _regression(sample, on_logarithms)
    indices = indices[order]
    if coefficients is None:
        return None
    kind = Product if on_logarithms else Equation
    link = kind(evidence.columns[indices], "", [], 0, coefficients, 0.0, 0.0)
    if evidence.varied_screen.shape[1] < evidence.variables.cells.shape[1] // 4:
        # The screen's other rows reject most accidents.
        cells = evidence.varied_screen[indices]
        with np.errstate(all="ignore"):
            fit = _fitted(link, cells, _errors(evidence, indices, cells))
        misses = np.sort(fit.misses[fit.misses == fit.misses])
        most = most_screened_exceptions(len(misses), evidence.variables.cells.shape[1])
        if not fit.holds(most, 2) or not _stands_out(link, cells, misses[-1 - most] / 2):
            return None
    return _confirmed(evidence, indices, link)


def _errors(evidence: Evidence, indices: Array, cells: Array) -> Array:
    errors = evidence.errors(indices, cells)
    errors[-1] += _FITTING_ERROR * (np.fmax.reduce(cells[-1]) - np.fmin.reduce(cells[-1]))
    return errors


def _stands_out(link: Equation, cells: Array, tolerance: float) -> bool:
    """Tell whether each term adds far more than the rounding that could hide it."""
    spans = np.fmax.reduce(cells, axis=1) - np.fmin.reduce(cells, axis=1)
    spans = (
        spans[-1:] if isinstance(link, Product) else spans * np.append(np.abs(link.coefficients), 1)
    )
    return bool(spans.min() >= _SMALLEST_SPAN * tolerance)


def _confirmed(evidence: Evidence, indices: Array, link: Equation) -> Equation | None:
    cells = evidence.distinct[indices]
    cells = cells.compress(~np.isnan(cells.sum(axis=0)), axis=1)
    n_rows = cells.shape[1]
    if n_rows < SPARE_ROWS + len(indices):
        return None
    n_unusual = (cells != np.sort(cells)[:, n_rows // 2, None]).sum(axis=1)
    most = min(n_rows // ROWS_PER_EXCEPTION, n_unusual.min() // 10)
    if n_unusual[-1] < SPARE_ROWS:
        return None
    errors = _errors(evidence, indices, cells)
    with np.errstate(all="ignore"):
        # Its constant is a median, which may be off by as much as rounding is.
        free = _fitted(link, cells, errors)
        if not free.holds(most, 2):
            return None
        bits = _last_bits(free.link, cells, evidence.digits[1][indices])
        enough = _WORSE * free.mean_miss + bits
        for fit in _simplest_first(free, cells, errors, enough):
            if fit.holds(most):
                break
        else:
            return None
    misses = np.sort(fit.misses[fit.misses <= fit.limits])
    # A few rows that are one step off are exceptions to an exact equation.
    is_exact = np.count_nonzero(fit.misses > bits) <= most
    tolerance = bits if is_exact else bits + float(misses[-1])
    if not _stands_out(fit.link, cells, tolerance):
        return None
    text = _formula(fit.link, [evidence.name(index) for index in indices])
    terms = evidence.terms(indices.tolist())
    return replace(fit.link, description=text, terms=terms, tolerance=tolerance)


def _regression(sample: Array, on_logarithms: bool) -> tuple[Array, Array | None]:
    """Order the terms with the result last, and give the others' coefficients or powers.

    The result is a total, whose sign no other term shares, or else the term that varies most.
    """
    centred = sample - sample[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(centred, axis=1)
    scaled = np.linalg.svd(centred / sizes[:, None], full_matrices=False)[0][:, -1]
    weights, is_positive = scaled / sizes, scaled > 0
    merits = 1.0 * (np.where(is_positive, is_positive.sum(), (~is_positive).sum()) == 1)
    if not merits.any():
        merits = np.abs(scaled)
    if on_logarithms:
        # The lowest power leaves the others no fractions.
        merits += 2 * (np.abs(weights) < 1.2 * np.abs(weights).min())
    result = len(weights) - 1 - int(merits[::-1].argmax())
    order = np.append(np.delete(np.arange(len(weights)), result), result)
    coefficients = -weights[order[:-1]] / weights[result]
    if not on_logarithms:
        return order, coefficients
    powers = np.rint(coefficients)
    return order, powers if np.abs(powers - coefficients).max() < 0.1 else None


def _fitted(link: Equation, cells: Array, errors: Array, constant: float | None = None) -> _Fit:
    """By default with the constant of the middle row."""
    is_product = isinstance(link, Product)
    plain = replace(link, constant=float(is_product)).result(cells)
    if constant is None:
        constants = cells[-1] / plain if is_product else cells[-1] - plain
        constants = np.sort(constants[np.isfinite(constants)])
        constant = float(constants[len(constants) // 2]) if len(constants) else 0.0
    if is_product:
        results = plain * constant
        relative = errors[:-1] / np.abs(cells[:-1]) + 1e-14
        limits = np.fmax(np.abs(results) * (np.abs(link.coefficients) @ relative), 0)
    else:
        results, limits = plain + constant, np.abs(link.coefficients) @ errors[:-1]
    # Not all terms are off by half a step at once, so counts that differ by 1 are unequal.
    limits = np.nan_to_num(0.99 * limits, posinf=0) + errors[-1]
    if not is_product and (link.coefficients % 1).any():
        limits *= _FITTED_SLACK
    return _Fit(replace(link, constant=constant), np.abs(cells[-1] - results), limits)


def _simplest_first(free: _Fit, cells: Array, errors: Array, enough: float) -> Iterator[_Fit]:
    """The fits with a mean miss of at most ``enough``, from the shortest numbers to the longest."""
    is_product = isinstance(free.link, Product)
    for coefficients in (
        [free.link.coefficients] if is_product else _shortenings(free.link.coefficients)
    ):
        fit = _fitted(replace(free.link, coefficients=coefficients), cells, errors)
        if fit.mean_miss <= enough:
            constants = _shortenings(np.array([fit.link.constant]))
            for constant in chain([float(is_product)], (one.item() for one in constants)):
                simpler = _fitted(fit.link, cells, errors, float(constant))
                if simpler.mean_miss <= enough:
                    yield simpler


def _shortenings(values: Array) -> Iterator[Array]:
    """Round to more and more digits. 1/60 and 1/3 are short only as divisors."""
    last = np.empty(0)
    for digits in range(1, _MOST_SIGNIFICANT_DIGITS + 1):
        short = np.array([_shortened(value, digits) for value in values.tolist()])
        if (np.abs(short - values) <= 0.01 * np.abs(values)).all() and not np.array_equal(
            short, last
        ):
            yield (last := short)
    yield values


def _shortened(value: float, digits: int) -> float:
    plain = float(f"{value:.{digits}g}")
    inverse = 1 / float(f"{1 / value:.{digits}g}") if 0 < abs(value) < 1 else plain
    return inverse if 9 * abs(inverse - value) < abs(plain - value) else plain


def _last_bits(link: Equation, cells: Array, precisions: Array) -> float:
    """What the precision of floats alone may add to a miss."""
    sizes = np.abs(cells).max(axis=1)
    if isinstance(link, Product):
        return float(4 * sizes[-1] * precisions.max())
    return float(np.append(np.abs(link.coefficients), 1) @ (sizes * precisions))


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
