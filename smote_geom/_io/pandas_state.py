"""Describe pandas objects by NumPy arrays and plain values, so that skops can save them.

skops cannot save an index, nor most extension arrays. Pickling them into bytes would get past
it, but loading would then run whatever the file says, which is what skops exists to prevent.
"""

import datetime
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Described:
    """A pandas object, as the name of one of ``_BUILDERS`` and its arguments."""

    builder: str
    arguments: list[Any]


def describe(value: Any) -> Any:
    """Replace the pandas objects in a value or a list. ``rebuild`` undoes it."""
    if isinstance(value, list):
        return [describe(entry) for entry in value]
    parts = _parts(value)
    return value if parts is None else Described(parts[0], describe(list(parts[1:])))


def rebuild(value: Any) -> Any:
    if isinstance(value, list):
        return [rebuild(entry) for entry in value]
    if isinstance(value, Described):
        return _BUILDERS[value.builder](*rebuild(value.arguments))
    return value


def _parts(value: Any) -> tuple[Any, ...] | None:
    """A builder's name, then its arguments. None for what is saved as it is."""
    match value:
        case pd.RangeIndex():
            return "range index", value.start, value.stop, value.step, value.name
        case pd.MultiIndex():
            return "multi-index", list(value.levels), list(value.codes), list(value.names)
        case pd.Index():
            cells = value.to_numpy() if isinstance(value.dtype, np.dtype) else value.array
            return "index", cells, value.dtype, value.name
        case pd.CategoricalDtype():
            return "categorical dtype", value.categories, value.ordered
        case pd.Categorical():
            return "categorical", value.codes, value.dtype
        case pd.DatetimeTZDtype():
            return "zoned dtype", value.unit, value.tz
        case pd.arrays.DatetimeArray() if value.tz is not None:
            return "zoned times", np.asarray(value.tz_convert(None)), value.tz
        case datetime.tzinfo() if name := getattr(value, "zone", None):
            # Before version 3, pandas takes its zones from pytz.
            return "pytz zone", name
        case pd.PeriodDtype() | pd.IntervalDtype():
            return "named dtype", str(value)
        case pd.StringDtype() if value.na_value is pd.NA:
            return "named dtype", f"string[{value.storage}]"
        case pd.arrays.PeriodArray():
            return "periods", value.asi8, value.dtype
        case pd.arrays.IntervalArray():
            return "intervals", value.left, value.right, value.closed
        case pd.api.extensions.ExtensionArray(dtype=pd.StringDtype()):
            return "array", value.to_numpy(object, na_value=None), value.dtype
        case pd.ArrowDtype():
            from .arrow_columns import is_opaque, to_bytes

            # Arrow's format forgets an extension type that was never registered.
            if not is_opaque(value.pyarrow_dtype):
                return "arrow dtype", to_bytes(pd.array([], value).__arrow_array__())
    return None


def _arrow_dtype(saved: bytes) -> pd.ArrowDtype:
    from .arrow_columns import from_bytes

    return pd.ArrowDtype(from_bytes(saved).type)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "range index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi-index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": lambda cells, dtype, name: pd.Index(cells, dtype, name=name, tupleize_cols=False),
    "categorical dtype": pd.CategoricalDtype,
    "categorical": lambda codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
    "zoned dtype": pd.DatetimeTZDtype,
    "zoned times": lambda times, zone: pd.array(times).tz_localize("UTC").tz_convert(zone),
    "pytz zone": lambda name: importlib.import_module("pytz").timezone(name),
    "named dtype": pd.api.types.pandas_dtype,
    "periods": pd.arrays.PeriodArray,
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "array": pd.array,
    "arrow dtype": _arrow_dtype,
}


class SavedPlainly:
    """Saves its attributes through ``describe``."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: describe(value) for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: rebuild(value) for name, value in state.items()})
