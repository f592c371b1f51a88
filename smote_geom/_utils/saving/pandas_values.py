"""pandas' cells, arrays, indexes and dtypes, as builders and their arguments."""

import datetime
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def parts(value: Any) -> tuple[Any, ...] | None:
    """A builder's name, then its arguments. None for a value that is not described here."""
    if value is pd.NA or value is pd.NaT:
        return (type(value).__name__,)
    match value:
        case pd.Timestamp():
            return "timestamp", value.asm8, value.tz
        case pd.Timedelta():
            return "timedelta", value.asm8
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case pd.RangeIndex():
            return "range index", value.start, value.stop, value.step, value.name
        case pd.MultiIndex():
            return "multi-index", list(value.levels), list(value.codes), list(value.names)
        case pd.Index():
            return "index", _cells(value), value.dtype, value.name
        case pd.Series():
            return "series", _cells(value), value.index, value.dtype, value.name
        case pd.CategoricalDtype():
            return "categorical dtype", value.categories, value.ordered
        case pd.DatetimeTZDtype():
            return "zoned dtype", value.unit, value.tz
        case pd.IntervalDtype():
            return "interval dtype", value.subtype, value.closed
        case pd.SparseDtype():
            return "sparse dtype", value.subtype, value.fill_value
        case pd.PeriodDtype():
            return "named dtype", str(value)
        case pd.StringDtype() if value.na_value is pd.NA:
            return "named dtype", f"string[{value.storage}]"
        case pd.ArrowDtype():
            return "arrow dtype", value.pyarrow_dtype
        case pd.Categorical():
            return "categorical", value.codes, value.dtype
        case pd.arrays.DatetimeArray() if value.tz is not None:
            return "zoned times", np.asarray(value.tz_convert(None)), value.tz
        case pd.arrays.PeriodArray():
            return "periods", value.asi8, value.dtype
        case pd.arrays.IntervalArray():
            return "intervals", value.left, value.right, value.closed
        case pd.api.extensions.ExtensionArray(dtype=pd.StringDtype()):
            return "array", value.to_numpy(object, na_value=None), value.dtype
        case pd.arrays.SparseArray():
            return "array", np.asarray(value), value.dtype
        case pd.arrays.ArrowExtensionArray():
            return "arrow array", value.__arrow_array__()
    return None


def _cells(labelled: Any) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _in_zone(universal: Any, zone: datetime.tzinfo | None) -> Any:
    return universal if zone is None else universal.tz_localize("UTC").tz_convert(zone)


BUILDERS: dict[str, Callable[..., Any]] = {
    "NAType": lambda: pd.NA,
    "NaTType": lambda: pd.NaT,
    "timestamp": lambda time, zone: _in_zone(pd.Timestamp(time), zone),
    "timedelta": pd.Timedelta,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "interval": pd.Interval,
    "range index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi-index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": lambda cells, dtype, name: pd.Index(cells, dtype, name=name, tupleize_cols=False),
    "series": pd.Series,
    "categorical dtype": pd.CategoricalDtype,
    "zoned dtype": pd.DatetimeTZDtype,
    "interval dtype": pd.IntervalDtype,
    "sparse dtype": pd.SparseDtype,
    "named dtype": pd.api.types.pandas_dtype,
    "arrow dtype": pd.ArrowDtype,
    "categorical": lambda codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
    "zoned times": lambda times, zone: _in_zone(pd.array(times), zone),
    "periods": pd.arrays.PeriodArray,
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "array": pd.array,
    "arrow array": pd.arrays.ArrowExtensionArray,
}
