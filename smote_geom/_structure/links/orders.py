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
# Enough to estimate how much two columns overlap
_OVERLAP_ROWS = 5_000
# Columns with the same distributions and rank correlation must break the order in so many rows,
# and in so many more for each real exception.
_EXPECTED_BREAKS = 5
_MOST_ROUNDS, _MOST_PAIRS_PER_VARIABLE = 4, 4
# The lower column reaches this share of the upper one in this share of the rows.
_CLOSE, _CLOSE_ROWS = 0.5, 0.1


def orders(evidence: Evidence, equations: list[Equation]) -> Iterator[Order]:
    """Only the orders that do not follow from others are tried on all rows."""
    holds = _screened(evidence)
    if not holds.any():
        return
    found: dict[tuple[int, int], Order] = {}
    is_complete = evidence.ranks.n_present == evidence.screen.shape[1]
    is_tried = np.zeros(holds.shape, bool)
    # An order that fails no longer implies others, which then get their turn.
    for _ in range(_MOST_ROUNDS):
        # Where a <= b <= c and b is never missing, a <= c follows.
        marks = holds.astype(np.float32)
        is_direct = holds & ~(marks[:, is_complete] @ marks[is_complete] > 0)
        pairs = np.argwhere(is_direct & ~is_tried)[: _MOST_PAIRS_PER_VARIABLE * len(holds)]
        if not len(pairs):
            break
        is_tried[*pairs.T], holds[*pairs.T] = True, False
        shares = _copula_breaks(evidence, *pairs.T)
        is_telling = shares * evidence.variables.cells.shape[1] >= _EXPECTED_BREAKS
        for (lower, upper), share in zip(
            pairs[is_telling].tolist(), shares[is_telling], strict=True
        ):
            if link := _confirmed(evidence, [lower, upper], share):
                found[lower, upper], holds[lower, upper] = link, True
    # Lower columns come first, so that one pass mends a whole chain.
    n_above = holds.sum(axis=1)
    for pair in sorted(found, key=lambda pair: (-n_above[pair[0]], pair)):
        if not any(_implies(equation, found[pair]) for equation in equations):
            yield found[pair]


def _implies(equation: Equation, order: Order) -> bool:
    """A total is at least each of its parts, if none of the others is negative."""
    *parts, total = equation.columns.tolist()
    lower, upper = order.columns.tolist()
    if len(parts) == 1:
        return {lower, upper} == {*parts, total}
    is_sum = type(equation) is Equation and equation.coefficients.min() >= 1
    is_sum = is_sum and min(equation.constant, *(term.low for term in equation.terms)) >= 0
    return is_sum and upper == total and lower in parts


def _screened(evidence: Evidence) -> Array:
    """Whether variable i is hardly ever above variable j in the screen, and yet comes close."""
    variables, screen = evidence.variables, evidence.screen
    # A time and a number, or a rank and a count, are ordered only by the accident of their units.
    kinds = np.where(variables.is_category, np.nan, 2 * variables.is_number + evidence.is_time)
    uppers = screen
    if evidence.is_time.any():
        uppers = screen + (_is_date(evidence) * (SECONDS_PER_DAY - 1e-3))[:, None]
    first_rows = screen[:, None, :_FIRST_ROWS] > uppers[:, :_FIRST_ROWS]
    holds = (first_rows.sum(axis=2, dtype=np.uint8) <= 1) & (kinds[:, None] == kinds)
    holds &= np.fmax.reduce(screen, 1)[:, None] > np.fmin.reduce(screen, 1)
    np.fill_diagonal(holds, False)
    pairs = np.argwhere(holds)
    most = most_screened_exceptions(screen.shape[1], variables.cells.shape[1])
    for part in blocks(len(pairs), 256):
        lower, upper = screen[pairs[part, 0]], uppers[pairs[part, 1]]
        passes = (lower > upper).sum(axis=1) <= most
        passes[passes] = _come_close(lower[passes], upper[passes])
        holds[*pairs[part].T] = passes
    # Columns that are nearly equal are an equation's business.
    return holds & ~holds.T


def _come_close(lower: Array, upper: Array) -> Array:
    """Tell for each pair whether the order binds along their range, as it does in like units.

    Cars never outnumber a garage's square feet, but they come near that only at zero.
    """
    origins = np.fmin.reduce(lower, axis=1, keepdims=True)
    is_close = (lower > origins) & (lower - origins >= _CLOSE * (upper - origins))
    close = np.where(is_close, lower, np.nan)
    has_two_values = np.fmin.reduce(close, axis=1) < np.fmax.reduce(close, axis=1)
    return has_two_values & (is_close.sum(axis=1) >= _CLOSE_ROWS * (lower > origins).sum(axis=1))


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
    if not is_complete.all():
        lower, upper = lower[is_complete], upper[is_complete]
    most = min(len(lower) // ROWS_PER_EXCEPTION, expected_share * len(lower) / _EXPECTED_BREAKS - 1)
    is_due_day = _is_date(evidence)[pair].tolist() == [False, True]
    allowance = SECONDS_PER_DAY if is_due_day and np.count_nonzero(lower > upper) > most else 0
    is_strict = bool(allowance) or not (lower == upper).any()
    n_breaks = np.count_nonzero(lower >= upper + allowance if is_strict else lower > upper)
    if n_breaks > most:
        return None
    step = 1 + len(lower) // _OVERLAP_ROWS
    n_below = np.sort(lower[::step]).searchsorted(np.sort(upper[::step]), "right").mean()
    n_random_breaks = len(lower) * (1 - n_below / len(lower[::step]))
    if n_random_breaks < ENOUGH_EVIDENCE + _EXPECTED_BREAKS * n_breaks:
        return None
    relation = "< the end of the day of" if allowance else "<" if is_strict else "<="
    text = f"{evidence.name(pair[0])} {relation} {evidence.name(pair[1])}"
    # The finer column has room to move.
    types = evidence.variables.types[pair].tolist()
    coarseness = [(code == LEVELS, code != CONTINUOUS) for code in types]
    derived = int(coarseness[1] <= coarseness[0])
    return Order(evidence.columns[pair], text, evidence.terms(pair), derived, allowance, is_strict)
