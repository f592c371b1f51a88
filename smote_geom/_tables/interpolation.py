"""The weighted sum of several parents' values, for every dtype.

Throughout, ``cells`` has the shape (n_parents, ...) with the heaviest parent first, and ``pulls``
holds the other parents' weights in a shape that broadcasts against ``cells[1:]``.
"""

import datetime
import decimal
from typing import Any, TypeAlias

import numpy as np

from .._utils import Array

# The lowest and the highest value allowed, as floats that broadcast against one parent's cells
Bounds: TypeAlias = tuple[Array, Array]

SECONDS_PER_DAY = 86_400
_WIDE_DECIMALS = decimal.Context(prec=200)
_DAY = datetime.timedelta(days=1)
_EPOCH = datetime.datetime(1970, 1, 1)


def interpolate(
    cells: Array,
    pulls: Array,
    *,
    whole: bool = False,
    bounds: Bounds | None = None,
    moderate: bool = False,
) -> Array:
    """Mix the parents' cells in their own dtype. Where any is NaN, take the heaviest parent's.

    ``whole`` moves by whole numbers or whole days. ``moderate`` skips the care for NaN
    and overflow, and allows overwriting all cells but the heaviest parent's.
    """
    kind = cells.dtype.kind
    if kind == "f":
        values = (_whole_floats if whole else _floats)(cells, pulls, moderate)
        if bounds is not None:
            np.maximum(values, bounds[0].astype(values.dtype), out=values)
            np.minimum(values, bounds[1].astype(values.dtype), out=values)
        return values
    if bounds is not None:
        pulls = _shortened(to_floats(cells), pulls, bounds)
    elif has_hard_limits(cells):
        pulls = np.maximum(pulls, 0)
    if kind in "iu":
        return _integers(cells, pulls)
    if kind == "O":
        with decimal.localcontext(_WIDE_DECIMALS):
            rows = zip(cells.T.tolist(), pulls.T.tolist(), strict=True)
            return np.fromiter((_object(*row, whole) for row in rows), object, cells.shape[1])
    if whole and np.datetime_data(cells.dtype)[0] not in ("Y", "M", "W"):
        days = np.rint(_step(to_floats(cells), pulls) / SECONDS_PER_DAY)
        return cells[0] + days.astype(np.int64).view("m8[D]")
    return _integers(cells.view(np.int64), pulls).view(cells.dtype)


def has_hard_limits(values: Array) -> bool:
    """Times and decimals do: a little past the real values, their types may have no more."""
    return values.dtype.kind in "mMO"


def to_floats(values: Array) -> Array:
    """Times become seconds. Whole ones convert exactly, so that a resolution decides no tie."""
    if values.dtype.kind in "mM":
        whole = values.astype(f"{values.dtype.kind}8[s]")
        return whole.view(np.int64) + (values - whole) / np.timedelta64(1, "s")
    if values.dtype == object:
        floats = np.fromiter(map(_object_to_float, values.flat), np.float64, values.size)
        return floats.reshape(values.shape)
    return values.astype(np.float64, copy=False)


def _object_to_float(value: Any) -> float:
    if isinstance(value, datetime.datetime):
        value = value - (_EPOCH.replace(tzinfo=datetime.UTC) if value.tzinfo else _EPOCH)
    elif isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    if isinstance(value, datetime.timedelta):
        return value.days * SECONDS_PER_DAY + value.seconds + value.microseconds / 1e6
    return float(value)


def _step(cells: Array, pulls: Array) -> Array:
    """The way from the heaviest parent to the new value."""
    ways = cells[1:] - cells[0]
    return _added_in_turn(np.multiply(ways, pulls, out=ways if ways.dtype == float else None))


def _added_in_turn(terms: Array) -> Array:
    """Add into the first term, in one order for any memory layout, so that all round alike."""
    total = terms[0]
    for term in terms[1:]:
        total += term
    return total


def _floats(cells: Array, pulls: Array, moderate: bool) -> Array:
    if moderate:
        others = cells[1:]
        others -= cells[0]
        others *= pulls.astype(cells.dtype, copy=False)
        values = _added_in_turn(others)
        values += cells[0]
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        values = _floats(cells.copy(), pulls, moderate=True)
    failed = ~np.isfinite(values)
    if failed.any():
        wide = cells[:, failed].astype(np.float64)
        failed_pulls = np.broadcast_to(pulls, cells[1:].shape)[:, failed]
        values[failed] = _narrowed(wide[0] + _step(wide, failed_pulls), cells[0][failed])
    return values


def _whole_floats(cells: Array, pulls: Array, moderate: bool) -> Array:
    """The step is rounded first, as in an integer column, so both give the same values."""
    wide = cells.astype(np.float64, copy=False)
    values = np.rint(_step(wide, pulls))
    values += wide[0]
    np.rint(values, out=values)
    return values.astype(cells.dtype, copy=False) if moderate else _narrowed(values, cells[0])


def _narrowed(values: Array, heaviest: Array) -> Array:
    """Fit float64 values into the parents' dtype, with the heaviest parent's cell for a NaN."""
    limit = np.finfo(heaviest.dtype).max
    narrow = np.clip(values, -limit, limit).astype(heaviest.dtype, copy=False)
    return np.where(np.isnan(values), heaviest, narrow)


def _shortened(floats: Array, pulls: Array, bounds: Bounds) -> Array:
    """Scale down the pulls of each cell that would leave the bounds, so that it ends on them.

    The margin covers the digits that a time or a huge integer loses as a float.
    """
    low, high = bounds
    margin = 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
    step = _step(floats, pulls)
    room = np.maximum(np.where(step > 0, high - floats[0], floats[0] - low) - margin, 0)
    length = np.abs(step)
    return pulls * np.divide(room, length, out=np.ones(step.shape), where=length > room)


def _integers(cells: Array, pulls: Array) -> Array:
    """Only the step is rounded, so large values lose nothing."""
    limits = np.iinfo(cells.dtype)
    if max(-int(cells.min(initial=0)), int(cells.max(initial=0))) < 2**59:
        wide = cells.astype(np.int64, copy=False)
        values = wide[0] + np.rint(_step(wide, pulls)).astype(np.int64)
        return np.clip(values, limits.min, min(limits.max, 2**63 - 1)).astype(cells.dtype)
    wide = cells.astype(object)
    values = wide[0] + np.frompyfunc(round, 1, 1)(_step(wide, pulls))
    return np.minimum(np.maximum(values, limits.min), limits.max).astype(cells.dtype)


def _object(cells: list[Any], pulls: list[float], whole: bool) -> object:
    heaviest, *others = cells
    start = heaviest
    if getattr(heaviest, "tzinfo", None):
        # Within one zone Python subtracts wall clocks, which jump with daylight saving.
        start = heaviest.astimezone(datetime.UTC)
    ways = [(other - start, pull) for other, pull in zip(others, pulls, strict=True)]
    if isinstance(heaviest, decimal.Decimal):
        step = sum(way * decimal.Decimal(pull) for way, pull in ways)
        # A sum has the finest of the parents' precisions.
        return (heaviest + (round(step) if whole else step)).quantize(sum(cells))
    if isinstance(heaviest, int):
        return heaviest + round(sum(way * pull for way, pull in ways))
    if whole or type(heaviest) is datetime.date:
        time = start + _DAY * round(sum(way / _DAY * pull for way, pull in ways))
    else:
        time = sum((way * pull for way, pull in ways), start)
    return time if start is heaviest else time.astimezone(heaviest.tzinfo)
