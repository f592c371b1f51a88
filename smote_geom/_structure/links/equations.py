"""Find columns that are exactly linear in others, such as a total and its parts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpotrf

from ..._utils import Array
from ..column_types import NO_POSITIONS
from .evidence import Evidence
from .kinds import Equation, Link, TimeEquation

# Any few rows satisfy some equation, so one counts only with so many more.
_SPARE_ROWS = 20
# With many gaps, only some columns at a time have enough complete rows.
_MOST_PASSES = 6
# The share of a column's variance that an equation may leave, which allows for float32 data
_UNEXPLAINED_VARIANCE = 1e-11


def equations(evidence: Evidence) -> Iterator[Link]:
    numbers = np.flatnonzero(evidence.variables.is_number)
    if len(numbers) < 2 or not may_be_dependent(evidence.screen[numbers]):
        return
    cells = evidence.distinct[numbers]
    missing, seen = np.isnan(cells), set()
    n_gaps, is_covered = missing.sum(axis=1), np.zeros(len(cells), bool)
    for _ in range(_MOST_PASSES):
        # Complete columns come first, and then those that no pass has had room for.
        chosen, is_complete = _with_enough_rows(missing, np.lexsort((is_covered, n_gaps > 0)))
        if not (chosen & ~is_covered).any():
            return
        is_covered |= chosen
        complete = cells[chosen].compress(is_complete, axis=1)
        for terms, coefficients in _dependencies(complete):
            variables = numbers[chosen][terms]
            if tuple(variables) not in seen:
                seen.add(tuple(variables))
                if link := _confirmed(evidence, variables, coefficients, complete[terms, 0]):
                    yield link


def _with_enough_rows(missing: Array, order: Array) -> tuple[Array, Array]:
    """Choose variables in this order while enough rows have them all. Return both masks."""
    chosen, is_complete = np.zeros(len(missing), bool), np.ones(missing.shape[1], bool)
    for index in order:
        narrower = is_complete & ~missing[index]
        if np.count_nonzero(narrower) > np.count_nonzero(chosen) + _SPARE_ROWS:
            chosen[index], is_complete = True, narrower
    return chosen, is_complete


def may_be_dependent(cells: Array) -> bool:
    """Tell from the complete places of a few rows whether one could be linear in the others."""
    cells = cells.compress(~np.isnan(cells).any(axis=0), axis=1)
    if cells.shape[1] <= len(cells):
        return True
    scaled = _scaled(cells)[0]
    if not len(scaled):
        return False
    products = scaled @ scaled.T
    factor, has_failed = dpotrf(products)
    return bool(has_failed or (factor.diagonal() ** 2 < 1e-9 * products.diagonal()).any())


def _scaled(cells: Array) -> tuple[Array, Array]:
    """Centre the rows that vary and bring them to one size. Also return all rows' sizes."""
    centred = cells - cells[:, :1]
    sizes = np.abs(centred).max(axis=1)
    scaled = centred[sizes > 0] / sizes[sizes > 0, None]
    scaled -= scaled.mean(axis=1, keepdims=True)
    return scaled, sizes


def _confirmed(evidence: Evidence, terms: Array, coefficients: Array, origin: Array) -> Link | None:
    """Confirm on all rows that the last term is the others times their coefficients."""
    cells = evidence.distinct[terms]
    cells = cells[:, ~np.isnan(cells).any(axis=0)]
    if np.count_nonzero(cells[-1] != np.median(cells[-1])) < _SPARE_ROWS:
        return None
    columns, signed = evidence.columns[terms], np.append(coefficients, -1)
    rounding = 8 * np.finfo(float).eps * np.abs(signed) @ np.abs(cells).max(axis=1)
    text = _formula(list(map(evidence.name, terms)), signed, origin, rounding)
    equation = Equation(columns, NO_POSITIONS, text, signed, origin, 0.0)
    worst = np.abs(equation.residuals(cells.T)).max()
    if worst > 30 * np.sqrt(_UNEXPLAINED_VARIANCE) * cells[-1].std():
        return None
    equation = replace(equation, tolerance=2 * worst + rounding)
    if evidence.schema.is_time[columns].any():
        # As floats, times are too coarse to show an error of one tick.
        return TimeEquation(columns, columns, text, equation)
    return equation


def _dependencies(cells: Array) -> list[tuple[Array, Array]]:
    """Find the rows of ``cells`` that are linear in earlier ones.

    Each result lists those earlier rows, then the row itself, and gives their coefficients.
    """
    scaled, sizes = _scaled(cells)
    varying = np.flatnonzero(sizes)
    products = scaled @ scaled.T
    left = products.copy()
    independent: list[int] = []
    found = []
    for index in range(len(varying)):
        if left[index, index] > _UNEXPLAINED_VARIANCE * products[index, index]:
            independent.append(index)
            rest = slice(index + 1, None)
            left[rest, rest] -= np.outer(left[index, rest], left[index, rest] / left[index, index])
            continue
        weights = np.linalg.solve(
            products[np.ix_(independent, independent)], products[independent, index]
        )
        terms = np.array(independent)[np.abs(weights) > 1e-6]
        weights = np.linalg.lstsq(scaled[terms].T, scaled[index], rcond=None)[0]
        coefficients = weights * sizes[varying[index]] / sizes[varying[terms]]
        found.append((varying[np.append(terms, index)], coefficients))
    return found


def _formula(names: list[str], coefficients: Array, origin: Array, rounding: float) -> str:
    """Spell out ``(cells - origin) @ coefficients = 0``, with a total on the left if it has one."""
    is_positive = coefficients > 0
    left = int(is_positive.argmax()) if is_positive.sum() == 1 < len(names) - 1 else len(names) - 1
    factors = -coefficients / coefficients[left]
    terms = [
        f"{'-' if factor < 0 else '+'} " + f"{abs(factor):.4g} * {name}".removeprefix("1 * ")
        for index, (factor, name) in enumerate(zip(factors, names, strict=True))
        if index != left
    ]
    if abs(constant := -factors @ origin) > 1e9 * rounding:
        terms.append(f"{'-' if constant < 0 else '+'} {abs(constant):.4g}")
    return f"{names[left]} = {' '.join(terms).removeprefix('+ ')}"
