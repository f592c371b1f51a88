"""The weighted sum of several parents' values, for every dtype.

Throughout, ``cells`` has the shape (n_parents, ...) with the heaviest parent first, and
``other_weights`` has a shape that broadcasts against ``cells[1:]``.
"""

import datetime
import decimal
from typing import Any, TypeAlias

import numpy as np

from .._io import LARGEST_EXACT_FLOAT, SECONDS_PER_DAY, WIDE_DECIMALS, has_hard_limits, to_floats
from .._utils import Array

# The lowest and the highest value allowed, as floats that broadcast against one parent's cells
Bounds: TypeAlias = tuple[Array, Array]

_DAY = datetime.timedelta(days=1)


def interpolate(
    cells: Array,
    other_weights: Array,
    *,
    whole: bool = False,
    bounds: Bounds | None = None,
    unchecked: bool = False,
) -> Array:
    """Mix the parents' cells in their own dtype. Where any is NaN, take the heaviest parent's.

    ``whole`` moves by whole numbers or whole days. ``unchecked`` skips the care for NaN
    and overflow, and allows overwriting all cells but the heaviest parent's.
    """
    kind = cells.dtype.kind
    if kind == "f":
        values = (_whole_floats if whole else _floats)(cells, other_weights, unchecked)
        if bounds is not None:
            np.maximum(values, bounds[0].astype(values.dtype), out=values)
            np.minimum(values, bounds[1].astype(values.dtype), out=values)
        return values
    if bounds is not None and _are_too_coarse(bounds):
        other_weights = _between_parents(other_weights)
    elif bounds is not None:
        other_weights = _shortened(to_floats(cells), other_weights, bounds)
    elif has_hard_limits(cells):
        other_weights = np.maximum(other_weights, 0)
    elif (is_huge := np.abs(cells[0], dtype=np.float64) >= LARGEST_EXACT_FLOAT).any():
        other_weights = np.where(is_huge, _between_parents(other_weights), other_weights)
    if kind in "iu":
        return _integers(cells, other_weights)
    if kind == "O":
        with decimal.localcontext(WIDE_DECIMALS):
            rows = zip(cells.T.tolist(), other_weights.T.tolist(), strict=True)
            return np.fromiter((_object(*row, whole) for row in rows), object, cells.shape[1])
    if whole and np.datetime_data(cells.dtype)[0] not in ("Y", "M", "W"):
        days = np.rint(_step(to_floats(cells), other_weights) / SECONDS_PER_DAY)
        return cells[0] + days.astype(np.int64).view("m8[D]")
    return _integers(cells.view(np.int64), other_weights).view(cells.dtype)


def shifted_weights(cells: Array, other_weights: Array, offsets: Array, deviations: Array) -> Array:
    """The least change to each cell's weights that moves its mix by an offset, and by so many
    standard deviations of its parents.

    As weights, a shift serves every dtype, range and level alike. A value that all parents
    share cannot move, so zeros stay zeros.
    """
    ways = np.subtract(cells[1:], cells[0], dtype=np.float64)
    spreads = _added_in_turn(ways * ways)
    offsets = offsets + deviations * np.sqrt(spreads / (2 * len(ways)))
    with np.errstate(over="ignore", invalid="ignore"):
        ways *= np.divide(offsets, spreads, out=np.zeros(offsets.shape), where=spreads > 1e-300)
    return np.add(other_weights, ways, out=ways)


def _step(cells: Array, other_weights: Array) -> Array:
    """The way from the heaviest parent to the new value."""
    ways = cells[1:] - cells[0]
    return _added_in_turn(
        np.multiply(ways, other_weights, out=ways if ways.dtype == float else None)
    )


def _added_in_turn(terms: Array) -> Array:
    """Add into the first term, in one order for any memory layout, so that all round alike."""
    total = terms[0]
    for term in terms[1:]:
        total += term
    return total


def _floats(cells: Array, other_weights: Array, unchecked: bool) -> Array:
    if unchecked:
        others = cells[1:]
        others -= cells[0]
        others *= other_weights.astype(cells.dtype, copy=False)
        values = _added_in_turn(others)
        values += cells[0]
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        values = _floats(cells.copy(), other_weights, unchecked=True)
    failed = ~np.isfinite(values)
    if failed.any():
        wide = cells[:, failed].astype(np.float64)
        failed_weights = np.broadcast_to(other_weights, cells[1:].shape)[:, failed]
        values[failed] = _narrowed(wide[0] + _step(wide, failed_weights), cells[0][failed])
    return values


def _whole_floats(cells: Array, other_weights: Array, unchecked: bool) -> Array:
    """The step is rounded first, as in an integer column, so both give the same values."""
    wide = cells.astype(np.float64, copy=False)
    values = np.rint(_step(wide, other_weights))
    values += wide[0]
    np.rint(values, out=values)
    return values.astype(cells.dtype, copy=False) if unchecked else _narrowed(values, cells[0])


def _narrowed(values: Array, heaviest: Array) -> Array:
    """Fit float64 values into the parents' dtype, with the heaviest parent's cell for a NaN."""
    limit = np.finfo(heaviest.dtype).max
    narrow = np.clip(values, -limit, limit).astype(heaviest.dtype, copy=False)
    return np.where(np.isnan(values), heaviest, narrow)


def _between_parents(other_weights: Array) -> Array:
    """There a cell keeps their range and their orders, even where floats could check neither."""
    other_weights = np.maximum(other_weights, 0)
    return other_weights / np.maximum(other_weights.sum(axis=0), 1)


def _are_too_coarse(bounds: Bounds) -> bool:
    """Whether floats can hardly tell the values apart, as with integers near 1e18 that span 50."""
    low, high = bounds
    largest = np.maximum(np.abs(low), np.abs(high))
    return bool(((largest > 2**30) & (high - low < 2**20 * np.spacing(largest))).any())


def _shortened(floats: Array, other_weights: Array, bounds: Bounds) -> Array:
    """Scale down the weights of each cell that would leave the bounds, so that it ends on them.

    The margin covers the digits that a time or a huge integer loses as a float.
    """
    low, high = bounds
    margin = 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
    step = _step(floats, other_weights)
    room = np.maximum(np.where(step > 0, high - floats[0], floats[0] - low) - margin, 0)
    length = np.abs(step)
    return other_weights * np.divide(room, length, out=np.ones(step.shape), where=length > room)


def _integers(cells: Array, other_weights: Array) -> Array:
    """Only the step is rounded, so large values lose nothing."""
    limits = np.iinfo(cells.dtype)
    if max(-int(cells.min(initial=0)), int(cells.max(initial=0))) < 2**59:
        wide = cells.astype(np.int64, copy=False)
        values = wide[0] + np.rint(_step(wide, other_weights)).astype(np.int64)
        return np.clip(values, limits.min, min(limits.max, 2**63 - 1)).astype(cells.dtype)
    wide = cells.astype(object)
    values = wide[0] + np.frompyfunc(round, 1, 1)(_step(wide, other_weights))
    return np.minimum(np.maximum(values, limits.min), limits.max).astype(cells.dtype)


def _object(cells: list[Any], other_weights: list[float], whole: bool) -> object:
    heaviest, *others = cells
    start = heaviest
    if getattr(heaviest, "tzinfo", None):
        # Within one zone Python subtracts wall clocks, which jump with daylight saving.
        start = heaviest.astimezone(datetime.UTC)
    ways = [(other - start, weight) for other, weight in zip(others, other_weights, strict=True)]
    if isinstance(heaviest, decimal.Decimal):
        step = sum(way * decimal.Decimal(weight) for way, weight in ways)
        # A sum has the finest of the parents' precisions.
        return (heaviest + (round(step) if whole else step)).quantize(sum(others, heaviest))
    if isinstance(heaviest, int):
        return heaviest + round(sum(way * weight for way, weight in ways))
    if whole or type(heaviest) is datetime.date:
        time = start + _DAY * round(sum(way / _DAY * weight for way, weight in ways))
    else:
        time = sum((way * weight for way, weight in ways), start)
    return time if start is heaviest else time.astimezone(heaviest.tzinfo)
