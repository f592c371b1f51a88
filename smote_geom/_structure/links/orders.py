"""Find columns that are never above another, although their ranges and correlation allow it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, ndtri

from ..._io import SECONDS_PER_DAY
from ..._utils import Array, blocks
from ..column_types import CONTINUOUS, LEVELS
from .evidence import ENOUGH_EVIDENCE, ROWS_PER_EXCEPTION, Evidence, most_screened_exceptions
from .kinds import Equation, Order

_FIRST_ROWS = 24
# Columns with the same distributions and rank correlation must break the order in so many rows,
# and in so many more for each real exception.
_EXPECTED_BREAKS = 5
_TRIALS_PER_VARIABLE = 4
_CLOSE = 0.5


def orders(evidence: Evidence, equations: list[Equation]) -> Iterator[Order]:
    """Only the orders that do not follow from others are tried on all rows."""
    shares = _expected_breaks(evidence)
    holds, found = shares > 0, {}
    if not holds.any():
        return
    is_complete = evidence.ranks.n_present == evidence.screen.shape[1]
    n_trials = 0
    while n_trials < _TRIALS_PER_VARIABLE * len(holds):
        # Where a <= b <= c and b is never missing, a <= c follows.
        marks = holds.astype(np.float32)
        is_direct = holds & ~(marks[:, is_complete] @ marks[is_complete] > 0)
        untried = [
            pair for pair in map(tuple, np.argwhere(is_direct).tolist()) if pair not in found
        ]
        if not untried:
            break
        n_trials += len(untried)
        for pair in untried:
            found[pair] = _confirmed(evidence, list(pair), shares[pair])
            holds[pair] = found[pair] is not None
    # Lower columns come first, so that one pass mends a whole chain.
    n_above = holds.sum(axis=1)
    for pair in sorted(found, key=lambda pair: (-n_above[pair[0]], pair)):
        if (link := found[pair]) and not any(_implies(one, link) for one in equations):
            yield link


def _implies(equation: Equation, order: Order) -> bool:
    """A total is at least each of its parts, if none of the others is negative."""
    *parts, total = equation.columns.tolist()
    lower, upper = order.columns.tolist()
    if len(parts) == 1:
        return {lower, upper} == {*parts, total}
    is_sum = type(equation) is Equation and equation.coefficients.min() >= 1
    is_sum = is_sum and min(equation.constant, *(term.low for term in equation.terms)) >= 0
    return is_sum and upper == total and lower in parts


def seldom_above(lower: Array, upper: Array) -> Array:
    """Whether row i of ``lower`` passes row j of ``upper`` at most once in the first places."""
    lower, upper = (np.ascontiguousarray(cells[:, :_FIRST_ROWS].T) for cells in (lower, upper))
    holds = (lower[:, :, None] > upper[:, None]).sum(axis=0, dtype=np.uint8) <= 1
    np.fill_diagonal(holds, False)
    return holds


def _expected_breaks(evidence: Evidence) -> Array:
    """For the pairs that pass the screen, the share of rows that ought to break their order."""
    variables, screen = evidence.variables, evidence.screen
    shares = np.zeros((len(screen),) * 2)
    chosen = np.flatnonzero(~variables.is_category)
    if len(chosen) < 2:
        return shares
    # A time and a number, or a rank and a count, are ordered only by the accident of their units.
    kinds = (2 * variables.is_number + evidence.is_time)[chosen]
    lower = upper = screen[chosen]
    if evidence.is_time.any():
        upper = lower + (_is_date(evidence)[chosen] * (SECONDS_PER_DAY - 1.0))[:, None]
    holds = seldom_above(lower, upper) & (kinds[:, None] == kinds)
    holds &= np.fmax.reduce(lower, 1)[:, None] > np.fmin.reduce(lower, 1)
    first, second = np.nonzero(holds)
    n_rows = variables.cells.shape[1]
    most = most_screened_exceptions(screen.shape[1], n_rows)
    for part in blocks(len(first), 512):
        low, high = first[part], second[part]
        passes = (lower[low] > upper[high]).sum(axis=1) <= most
        low, high = low[passes], high[passes]
        passes = _come_close(lower[low], upper[high])
        low, high = chosen[low[passes]], chosen[high[passes]]
        if len(low):
            shares[low, high] = (
                _copula_breaks(evidence, low, high) if n_rows > ENOUGH_EVIDENCE else 0
            )
    shares[shares * n_rows < _EXPECTED_BREAKS] = 0
    # Columns that are nearly equal are an equation's business.
    return np.where(shares.T > 0, 0, shares)


def _come_close(lower: Array, upper: Array) -> Array:
    """Tell for each pair whether the order binds along their range, as it does in like units.

    Cars never outnumber a garage's square feet, but they come near that only at zero.
    """
    origins = np.fmin.reduce(lower, axis=1, keepdims=True)
    is_close = (lower > origins) & (lower - origins >= _CLOSE * (upper - origins))
    closest = np.sort(np.where(is_close, lower, np.inf))
    n_values = (closest[:, 1:] > closest[:, :-1]).sum(axis=1) + is_close.all(axis=1)
    return (n_values >= 2) & (is_close.sum(axis=1) >= 0.1 * (lower > origins).sum(axis=1))


def _copula_breaks(evidence: Evidence, lower: Array, upper: Array) -> Array:
    """The chance of ``lower > upper`` in a Gaussian copula, or 0 if their ranges hardly overlap."""
    screen, ranks = evidence.screen, evidence.ranks
    # A row for each pair, and in it the share of lower cells that are at most each upper cell
    places = np.empty((len(lower), screen.shape[1]))
    for index in np.unique(lower).tolist():
        rows = lower == index
        places[rows] = np.sort(screen[index]).searchsorted(screen[upper[rows]], "right")
    places /= np.maximum(ranks.n_present[lower, None], 1)
    is_present = ~np.isnan(screen[lower] + screen[upper])
    overlaps = ((1 - places) * is_present).mean(axis=1)
    shares = np.zeros(len(lower))
    kept = overlaps * evidence.variables.cells.shape[1] > ENOUGH_EVIDENCE
    if not kept.any():
        return shares
    used, pairs = np.unique([lower[kept], upper[kept]], return_inverse=True)
    is_present, places = is_present[kept], np.minimum(places[kept], 1)
    middles = (ranks.below[used] + ranks.sizes[used] / 2) / ranks.n_present[used, None]
    scores = ndtri(np.minimum(middles, 1 - 1e-9))[pairs.reshape(2, -1)] * is_present
    products = (scores[0] * scores[1]).sum(axis=1)
    correlations = products / np.sqrt(np.square(scores).sum(axis=2).prod(axis=0) + 1e-12)
    correlations = np.clip(correlations, -0.99999, 0.99999)[:, None]
    chances = ndtr((correlations * scores[1] - ndtri(places)) / np.sqrt(1 - correlations**2))
    shares[kept] = (chances * is_present).mean(axis=1)
    return shares


def _is_date(evidence: Evidence) -> Array:
    return evidence.is_time & (evidence.digits[0] == SECONDS_PER_DAY)


def _confirmed(evidence: Evidence, pair: list[int], expected_share: float) -> Order | None:
    lower, upper = (evidence.distinct[index] for index in pair)
    is_complete = ~np.isnan(lower + upper)
    lower, upper = lower[is_complete], upper[is_complete]
    most = min(len(lower) // ROWS_PER_EXCEPTION, expected_share * len(lower) / _EXPECTED_BREAKS - 1)
    is_due_day = _is_date(evidence)[pair].tolist() == [False, True]
    allowance = SECONDS_PER_DAY if is_due_day and np.count_nonzero(lower > upper) > most else 0
    is_strict = bool(allowance) or not (lower == upper).any()
    n_breaks = np.count_nonzero(lower >= upper + allowance if is_strict else lower > upper)
    if n_breaks > most:
        return None
    n_random_breaks = len(lower) - np.sort(lower).searchsorted(np.sort(upper), "right").mean()
    if n_random_breaks < ENOUGH_EVIDENCE + _EXPECTED_BREAKS * n_breaks:
        return None
    relation = "< the end of the day of" if allowance else "<" if is_strict else "<="
    text = f"{evidence.name(pair[0])} {relation} {evidence.name(pair[1])}"
    # The finer column has room to move.
    types = evidence.variables.types[pair].tolist()
    coarseness = [(code == LEVELS, code != CONTINUOUS) for code in types]
    derived = int(coarseness[1] <= coarseness[0])
    return Order(evidence.columns[pair], text, evidence.terms(pair), derived, allowance, is_strict)
