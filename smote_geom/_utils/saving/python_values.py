"""Python's and NumPy's values, and time zones, as builders and their arguments."""

import datetime
import enum
import importlib
import uuid
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ..types import Array

_COLLECTIONS = (list, tuple, set, frozenset)
_MAPPINGS = (dict, OrderedDict, Counter)
# By exact type, since a subclass would load as its base.
_ARGUMENTS: dict[type, Callable[[Any], tuple[Any, ...]]] = {
    **dict.fromkeys(_COLLECTIONS, tuple),
    **dict.fromkeys(_MAPPINGS, lambda mapping: tuple(mapping.items())),
    defaultdict: lambda mapping: (mapping.default_factory, dict(mapping)),
    range: lambda span: (span.start, span.stop, span.step),
    partial: lambda call: (call.func, call.args, call.keywords),
    bytes: lambda text: (text.hex(),),
    complex: lambda number: (number.real, number.imag),
    Decimal: lambda number: (str(number),),
    Fraction: lambda number: number.as_integer_ratio(),
    uuid.UUID: lambda key: (key.hex,),
    datetime.date: lambda day: (day.year, day.month, day.day),
    datetime.time: lambda time: (time.replace(tzinfo=None).isoformat(), time.tzinfo, time.fold),
    datetime.datetime: lambda time: (time.date(), time.timetz()),
    datetime.timedelta: lambda span: (span.days, span.seconds, span.microseconds),
    datetime.timezone: lambda zone: zone.__getinitargs__(),
}


def parts(value: Any) -> tuple[Any, ...] | None:
    """A builder's name, then its arguments. None for a value that is not described here."""
    cls = type(value)
    if cls in _ARGUMENTS:
        return cls.__name__, *_ARGUMENTS[cls](value)
    match value:
        case enum.Enum():
            return "member", cls, value.value
        case tuple() if hasattr(cls, "_make"):
            return "named tuple", cls, list(value)
        case np.generic() if not isinstance(value, np.void):
            array = np.asarray(value)
            return "numpy scalar", array.dtype.str, array.tobytes()
        case np.ndarray() if value.dtype.kind in "OT":
            return "array", value.ravel().tolist(), value.shape, value.dtype
        case np.dtype() if value.kind == "T":
            names = [name for name in ("na_object", "coerce") if hasattr(value, name)]
            return "text dtype", {name: getattr(value, name) for name in names}
        case datetime.tzinfo():
            return _zone_parts(value)
    return None


def _zone_parts(zone: Any) -> tuple[Any, ...] | None:
    """Before version 3, pandas takes its zones from pytz. Parsed times may have dateutil's."""
    library, name = type(zone).__module__.partition(".")[0], type(zone).__name__
    if library == "pytz" and zone.zone is None:
        return "pytz offset", zone.utcoffset(None) // datetime.timedelta(minutes=1)
    if library == "pytz":
        # A zone of pytz also says which of its offsets is in force.
        return "pytz zone", zone.zone, *zone.__reduce__()[1][1:]
    if library == "dateutil" and name in ("tzutc", "tzlocal"):
        return (name,)
    if library == "dateutil" and name == "tzoffset":
        return name, zone.tzname(None), zone.utcoffset(None)
    if library == "dateutil" and name == "tzfile":
        key = zone._filename.rpartition("zoneinfo/")[2]
        return (name, key) if BUILDERS[name](key) == zone else None
    return None


def _imported(module: str, name: str) -> Callable[..., Any]:
    return lambda *arguments: getattr(importlib.import_module(module), name)(*arguments)


def _time(clock: str, zone: datetime.tzinfo | None, fold: int) -> datetime.time:
    return datetime.time.fromisoformat(clock).replace(tzinfo=zone, fold=fold)


def _member(cls: type, value: object) -> enum.Enum:
    # A file must not get anything else called.
    if not issubclass(cls, enum.Enum):
        raise TypeError(f"The file is damaged: {cls} is no enumeration.")
    return cls(value)


def _array(cells: list[object], shape: tuple[int, ...], dtype: Any) -> Array:
    return np.fromiter(cells, object, len(cells)).astype(dtype, copy=False).reshape(shape)


BUILDERS: dict[str, Callable[..., Any]] = {
    **{cls.__name__: lambda *entries, cls=cls: cls(entries) for cls in _COLLECTIONS},
    **{cls.__name__: lambda *pairs, cls=cls: cls(dict(pairs)) for cls in _MAPPINGS},
    "defaultdict": defaultdict,
    "range": range,
    "partial": lambda function, arguments, keywords: partial(function, *arguments, **keywords),
    "bytes": bytes.fromhex,
    "complex": complex,
    "Decimal": Decimal,
    "Fraction": Fraction,
    "UUID": uuid.UUID,
    "date": datetime.date,
    "time": _time,
    "datetime": datetime.datetime.combine,
    "timedelta": datetime.timedelta,
    "timezone": datetime.timezone,
    "member": _member,
    "named tuple": lambda cls, entries: cls._make(entries),
    "numpy scalar": lambda dtype, content: np.frombuffer(content, dtype)[0],
    "array": _array,
    "text dtype": lambda options: np.dtypes.StringDType(**options),
    "pytz offset": _imported("pytz", "FixedOffset"),
    # Despite its name, this only looks a zone up.
    "pytz zone": _imported("pytz.tzinfo", "unpickler"),
    "tzutc": _imported("dateutil.tz", "tzutc"),
    "tzlocal": _imported("dateutil.tz", "tzlocal"),
    "tzoffset": _imported("dateutil.tz", "tzoffset"),
    "tzfile": _imported("dateutil.tz", "gettz"),
}
