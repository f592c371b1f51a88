"""The value between two parents, for every dtype.

A new cell is ``near + pull * (far - near)``, measured from the nearer parent. A copy of either
parent is then exact, and rounding cannot carry a value past the far one.
"""

import datetime
import decimal
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils import Array

_WIDE_DECIMALS = decimal.Context(prec=200)
_DAY = datetime.timedelta(days=1)


@dataclass(frozen=True)
class Blend:
    """New rows, as positions in a table of parents.

    ``pull`` is at most 1/2, and negative for a row beyond its nearer parent. ``sources``, of
    shape (n_rows, n_numeric_columns), replaces interpolation by the cells of those rows.
    """

    near: Array
    far: Array
    pull: Array
    sources: Array | None = None

    def take(self, part: slice) -> "Blend":
        sources = None if self.sources is None else self.sources[part]
        return Blend(self.near[part], self.far[part], self.pull[part], sources)


def interpolate(near: Array, far: Array, pull: Array, moderate: bool = False) -> Array:
    """Blend two arrays of one dtype. Where either is NaN, take ``near``.

    ``moderate`` promises that nothing is NaN or can overflow, and allows overwriting ``far``.
    """
    if stays_on_segment(near):
        pull = np.maximum(pull, 0)
    kind = near.dtype.kind
    if kind == "f":
        return _floats(near, far, pull, moderate)
    if kind in "iu":
        return _integers(near, far, pull)
    if kind in "mM":
        return _integers(near.view(np.int64), far.view(np.int64), pull).view(near.dtype)
    with decimal.localcontext(_WIDE_DECIMALS):
        return np.frompyfunc(_object, 3, 1)(near, far, pull)


def stays_on_segment(values: Array) -> bool:
    """Times and decimals do: past a segment's ends, their types may have no values."""
    return values.dtype.kind in "mMO"


def _floats(near: Array, far: Array, pull: Array, moderate: bool) -> Array:
    pull = pull.astype(near.dtype, copy=False)
    if moderate:
        far -= near
        far *= pull
        far += near
        return far
    with np.errstate(over="ignore", invalid="ignore"):
        values = _floats(near, far.copy(), pull, moderate=True)
    failed = ~np.isfinite(values)
    if failed.any():
        start = near[failed].astype(np.float64)
        wide = start + np.broadcast_to(pull, near.shape)[failed] * (far[failed] - start)
        limit = np.finfo(near.dtype).max
        values[failed] = np.where(np.isnan(wide), start, np.clip(wide, -limit, limit))
    return values


def _integers(near: Array, far: Array, pull: Array) -> Array:
    """Only the step is rounded, so large values lose nothing."""
    limits = np.iinfo(near.dtype)
    extremes = (int(f(values, initial=0)) for values in (near, far) for f in (np.min, np.max))
    if max(map(abs, extremes)) < 2**62:
        start = near.astype(np.int64)
        step = np.rint(pull * (far.astype(np.int64) - start)).astype(np.int64)
        return np.clip(start + step, limits.min, min(limits.max, 2**63 - 1)).astype(near.dtype)
    start = near.astype(object)
    step = np.frompyfunc(round, 1, 1)(pull * (far.astype(object) - start))
    return np.minimum(np.maximum(start + step, limits.min), limits.max).astype(near.dtype)


def _object(near: Any, far: Any, pull: float) -> Any:
    if isinstance(near, decimal.Decimal):
        # A sum has the finer of the two precisions.
        return (near + (far - near) * decimal.Decimal(pull)).quantize(near + far)
    if isinstance(near, int):
        return near + round((far - near) * pull)
    if type(near) is datetime.date:
        return near + _DAY * round((far - near).days * pull)
    if getattr(near, "tzinfo", None):
        # Within one zone Python subtracts wall clocks, which jump with daylight saving.
        start = near.astimezone(datetime.UTC)
        return (start + (far - start) * pull).astimezone(near.tzinfo)
    return near + (far - near) * pull
