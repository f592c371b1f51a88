"""Learn the links of a table: relations that hold in every row, in too many to be an accident."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._utils import Array, spread_positions
from .column_types import NO_POSITIONS
from .links import Bands, Determination, Equation, Link, OneHot, Order, TimeEquation
from .table import Schema
from .variables import Variables

# A relation counts if independent columns would show it with a chance below exp(-25). The
# 40,000 ordered pairs of 200 variables then give an accident in one table of two million.
_EVIDENCE = 25
# Relations are tried on these many rows in turn. Nearly all fail on the first few.
_SCREENS = (32, 1_000)
# A value that occurs only a few times would determine nearly anything.
_ROWS_PER_DETERMINING_VALUE = 4
_SPARE_ROWS = 20
# The share of a column's variance that an equation may leave, which allows for float32 data
_UNEXPLAINED_VARIANCE = 1e-11


def learn_links(variables: Variables, schema: Schema) -> list[Link]:
    names = [_name(positions, schema.names) for positions in variables.positions]
    firsts = np.array([positions[0] for positions in variables.positions], np.intp)
    learner = _Learner(variables.distinct_rows(), names, firsts, schema.is_time[firsts])
    return [*learner.determinations(), *learner.equations(), *learner.orders()]


def may_have_links(measurements: Variables) -> bool:
    """Tell from a few rows of continuous columns whether learning from all could find anything."""
    cells = measurements.cells
    if np.isnan(cells).any() or np.count_nonzero(_never_above(cells)) > len(cells):
        return True
    return bool(_dependencies(cells))


def _never_above(cells: Array) -> Array:
    """Whether row i of ``cells`` is at most row j in each of the first few places."""
    start = cells[:, : _SCREENS[0]]
    return np.logical_not((start[:, None] > start[None]).any(axis=2))


def _name(positions: Array, names: Sequence[object]) -> str:
    first, last = (repr(names[position]) for position in positions[[0, -1]])
    prefix = "column " if isinstance(names, range) else ""
    return prefix + (first if len(positions) == 1 else f"{first} to {last}")


def one_hot_link(positions: Array, names: Sequence[object]) -> Link:
    return OneHot(positions, positions, f"{_name(positions, names)} are one-hot")


@dataclass(frozen=True)
class _Learner:
    variables: Variables
    names: list[str]
    firsts: Array
    is_time: Array

    def _screens(self) -> Iterator[Array]:
        cells = self.variables.cells
        for size in _SCREENS:
            if 4 * size < cells.shape[1]:
                yield cells[:, spread_positions(cells.shape[1], size)]

    def determinations(self) -> Iterator[Link]:
        variables = self.variables
        discrete = np.flatnonzero(~variables.is_continuous)
        discrete = discrete[[_could_give_evidence(variables.cells[index]) for index in discrete]]
        screen = variables.cells[:, spread_positions(variables.cells.shape[1], _SCREENS[-1])]
        for index in range(len(variables)) if len(discrete) else ():
            is_category = variables.is_category[index]
            others = discrete[discrete != index]
            others = others[_may_determine(screen[index], screen[others])]
            if not len(others):
                continue
            cells = variables.cells[index]
            order = np.argsort(cells)[: np.count_nonzero(cells == cells)]
            ordered = cells[order]
            found = [
                other
                for other in others
                if _determines(ordered, variables.cells[other][order], is_category)
            ]
            if not found:
                continue
            columns = self.firsts[[index, *found]]
            text = f"{self.names[index]} determines {', '.join(self.names[i] for i in found)}"
            if is_category:
                yield Determination(columns, columns, text)
            else:
                bands = _bands(ordered, variables.cells[found][:, order])
                yield Bands(columns, columns[1:], text, *bands)

    def orders(self) -> Iterator[Link]:
        variables = self.variables
        numbers = np.flatnonzero(variables.is_number)
        holds = _never_above(variables.cells[:, : _SCREENS[0]][numbers])
        holds &= self.is_time[numbers, None] == self.is_time[numbers]
        np.fill_diagonal(holds, False)
        if not holds.any():
            return
        low, high = (edge.reduce(variables.cells, axis=1)[numbers] for edge in (np.fmin, np.fmax))
        lower, upper = (numbers[side] for side in np.nonzero(holds & (high[:, None] > low)))
        for screen in self._screens():
            kept = ~(screen[lower] > screen[upper]).any(axis=1)
            lower, upper = lower[kept], upper[kept]
        found = np.zeros((len(variables),) * 2, bool)
        for pair in zip(lower, upper, strict=True):
            found[pair] = _is_ordered(*variables.cells[list(pair)])
        # Where a <= b <= c and b is never missing, a <= c follows. Equal columns imply nothing.
        one_way = found & ~found.T
        through = ~np.isnan(variables.cells).any(axis=1)
        for pair in zip(
            *np.nonzero(one_way & ~(one_way[:, through] @ one_way[through])), strict=True
        ):
            is_strict = not np.equal(*variables.cells[list(pair)]).any()
            text = (" < " if is_strict else " <= ").join(self.names[index] for index in pair)
            yield Order(self.firsts[list(pair)], NO_POSITIONS, text, is_strict)

    def equations(self) -> Iterator[Link]:
        cells = self.variables.cells
        numbers = np.flatnonzero(self.variables.is_number)
        missing = np.isnan(cells[numbers])
        # Leave out the columns with the most gaps, until enough rows are complete.
        order = np.argsort(missing.sum(axis=1), kind="stable")
        n_complete = (~np.logical_or.accumulate(missing[order])).sum(axis=1)
        chosen = np.sort(order[n_complete > np.arange(len(order)) + _SPARE_ROWS])
        if len(chosen) < 2:
            return
        numbers, rows = numbers[chosen], np.flatnonzero(~missing[chosen].any(axis=0))
        screen = rows[spread_positions(len(rows), _SCREENS[-1])]
        if len(screen) < len(rows) and not _dependencies(cells[np.ix_(numbers, screen)]):
            return
        complete = cells[np.ix_(numbers, rows)]
        for terms, coefficients in _dependencies(complete):
            if link := self._equation(numbers[terms], coefficients, complete[terms, 0]):
                yield link

    def _equation(self, terms: Array, coefficients: Array, origin: Array) -> Link | None:
        """Confirm on all rows that the last term is the others times their coefficients."""
        cells = self.variables.cells[terms]
        cells = cells[:, ~np.isnan(cells).any(axis=0)]
        if np.count_nonzero(cells[-1] != np.median(cells[-1])) < _SPARE_ROWS:
            return None
        columns, signed = self.firsts[terms], np.append(coefficients, -1)
        rounding = 8 * np.finfo(float).eps * np.abs(signed) @ np.abs(cells).max(axis=1)
        text = _formula([self.names[i] for i in terms], signed, origin, rounding)
        equation = Equation(columns, NO_POSITIONS, text, signed, origin, 0.0)
        worst = np.abs(equation.residuals(cells.T)).max()
        if worst > 30 * np.sqrt(_UNEXPLAINED_VARIANCE) * cells[-1].std():
            return None
        equation = replace(equation, tolerance=2 * worst + rounding)
        if self.is_time[terms].any():
            # As floats, times are too coarse to show an error of one tick.
            return TimeEquation(columns, columns, text, equation)
        return equation


def _could_give_evidence(cells: Array) -> bool:
    """Predicting a column that is nearly constant, or nearly all different, proves nothing."""
    counts = np.unique(cells[cells == cells], return_counts=True)[1]
    return bool((counts - 1) @ np.log(counts.sum() / counts) > _EVIDENCE)


def _may_determine(cells: Array, others: Array) -> Array:
    """Which rows of ``others`` agree wherever ``cells`` repeats a value, and often enough do."""
    order = np.argsort(cells)
    ordered, others = cells[order], others[:, order]
    changes = np.abs(others[:, 1:] - others[:, :-1]) > 0
    repeats = ordered[1:] == ordered[:-1]
    if np.count_nonzero(repeats) >= len(cells) / 4:
        return ~(changes & repeats).any(axis=1)
    # With few repeats to go by, ask for bands: each value of the other column in one piece.
    in_pieces = np.sort(others, axis=1)
    n_steps = (in_pieces[:, 1:] > in_pieces[:, :-1]).sum(axis=1)
    changes &= ordered[1:] == ordered[1:]
    is_banded = changes.sum(axis=1) <= n_steps + 1
    return ~(changes & repeats).any(axis=1) & (is_banded | (repeats.sum() >= _EVIDENCE))


def _determines(ordered: Array, other: Array, is_category: bool) -> bool:
    """Tell whether each value of a sorted column goes with one value of another.

    The evidence is the information in the rows that the row before them predicts.
    """
    present = other == other
    ordered, other = ordered[present], other[present]
    repeats, agrees = ordered[1:] == ordered[:-1], other[1:] == other[:-1]
    if not len(agrees) or (repeats & ~agrees).any():
        return False
    _, levels, counts = np.unique(other, return_inverse=True, return_counts=True)
    surprise = -np.log(counts / len(other))[levels[1:]]
    n_values, n_bands = (1 + np.count_nonzero(~same) for same in (repeats, agrees))
    if len(other) >= _ROWS_PER_DETERMINING_VALUE * n_values and surprise[repeats].sum() > _EVIDENCE:
        return True
    is_banded = not is_category and n_bands <= min(len(counts) + 1, len(other) / 10)
    # Each band's edge could have lain anywhere, which costs evidence.
    return bool(is_banded and surprise[agrees].sum() - n_bands * np.log(len(other)) > _EVIDENCE)


def _bands(ordered: Array, others: Array) -> tuple[Array, Array]:
    """The ends of the stretches of a sorted column within which no row of ``others`` changes."""
    # A missing cell takes the value before it.
    latest = np.maximum.accumulate(np.where(others == others, np.arange(len(ordered)), 0), axis=1)
    filled = np.take_along_axis(others, latest, axis=1)
    changes = np.flatnonzero((np.abs(filled[:, 1:] - filled[:, :-1]) > 0).any(axis=0)) + 1
    starts = np.unique(np.searchsorted(ordered, ordered[changes]))
    return ordered[np.append(0, starts)], ordered[np.append(starts, len(ordered)) - 1]


def _is_ordered(lower: Array, upper: Array) -> bool:
    if (lower > upper).any():
        return False
    present = (lower == lower) & (upper == upper)
    lower, upper = np.sort(lower[present]), np.sort(upper[present])
    # Paired at random, this many rows would break the order.
    return bool(np.searchsorted(upper, lower).sum() > _EVIDENCE * len(lower))


def _dependencies(cells: Array) -> list[tuple[Array, Array]]:
    """Find the rows of ``cells`` that are linear in earlier ones.

    Each result lists those earlier rows, then the row itself, and gives their coefficients.
    """
    centred = cells - cells[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    sizes = np.abs(centred).max(axis=1)
    varying = np.flatnonzero(sizes > 0)
    scaled = centred[varying] / sizes[varying, None]
    products = scaled @ scaled.T
    left = products.copy()
    independent: list[int] = []
    found = []
    for index in range(len(varying)):
        if left[index, index] > _UNEXPLAINED_VARIANCE * products[index, index]:
            independent.append(index)
            left -= np.outer(left[index], left[index] / left[index, index])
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
