"""Values of every dtype as floats, and float offsets back in their own dtype."""

import datetime
import decimal
from typing import Any

import numpy as np

from .._utils import Array

LARGEST_EXACT_FLOAT = 2.0**53
SECONDS_PER_DAY = 86_400
WIDE_DECIMALS = decimal.Context(prec=200)
_EPOCH = datetime.datetime(1970, 1, 1)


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


def moved_values(values: Array, offsets: Array) -> Array:
    """Add offsets in the units of ``to_floats``. Only they are rounded, so 0 changes nothing."""
    kind = values.dtype.kind
    if kind == "f":
        limit = np.finfo(values.dtype).max
        return np.clip(values + offsets, -limit, limit).astype(values.dtype)
    if kind == "O":
        with decimal.localcontext(WIDE_DECIMALS):
            return np.fromiter(map(_moved_object, values, offsets.tolist()), object, len(values))
    if kind in "mM":
        seconds_per_tick = to_floats(np.ones(1, np.int64).view(f"m8{values.dtype.str[3:]}"))[0]
        return moved_values(values.view(np.int64), offsets / seconds_per_tick).view(values.dtype)
    limits = np.iinfo(values.dtype)
    if max(np.abs(values, dtype=float).max(initial=0), np.abs(offsets).max(initial=0)) < 2**62:
        sums = values.astype(np.int64) + np.rint(offsets).astype(np.int64)
        return np.clip(sums, limits.min, min(limits.max, 2**63 - 1)).astype(values.dtype)
    sums = values.astype(object) + np.frompyfunc(round, 1, 1)(offsets)
    return np.minimum(np.maximum(sums, limits.min), limits.max).astype(values.dtype)


def _moved_object(value: Any, offset: float) -> object:
    if isinstance(value, decimal.Decimal):
        return (value + decimal.Decimal(offset)).quantize(value)
    if isinstance(value, int):
        return value + round(offset)
    if type(value) is datetime.date:
        return value + datetime.timedelta(days=round(offset / SECONDS_PER_DAY))
    step = datetime.timedelta(seconds=offset)
    if zone := getattr(value, "tzinfo", None):
        # Within one zone Python adds to the wall clock, which jumps with daylight saving.
        return (value.astimezone(datetime.UTC) + step).astimezone(zone)
    return value + step
