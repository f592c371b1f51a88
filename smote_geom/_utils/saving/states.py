"""What an object hands to pickle and to skops as its state."""

import zlib
from dataclasses import dataclass, fields
from typing import Any, SupportsIndex

import numpy as np

from ..types import Array
from .description import JSON_TYPES, Describer

_LONG_ARRAY = 10_000


@dataclass(frozen=True)
class _Attribute:
    """pickle and copy call ``__reduce_ex__``, and get the value. skops calls ``__reduce__``."""

    value: object

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        value = self.value
        if isinstance(value, np.ndarray) and not value.dtype.isnative:
            # NumPy would load it in the machine's own byte order.
            return _in_byte_order, (value, value.dtype.str)
        return _Attribute, (value,)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Attribute, (Describer(SavedSafely).describe(self.value),)


def _in_byte_order(array: Array, dtype: str) -> _Attribute:
    return _Attribute(array.astype(dtype, copy=False))


class SavedSafely:
    """skops saves the attributes and all that they hold unchanged, or refuses at once.

    An estimator lists it before scikit-learn's bases.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value if type(value) in JSON_TYPES else _Attribute(value)
            for name, value in self._state().items()
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore = getattr(super(), "__setstate__", vars(self).update)
        restore({name: _unwrapped(value) for name, value in state.items()})

    def _state(self) -> Any:
        return super().__getstate__() or {}


def _unwrapped(value: object) -> object:
    return value.value if isinstance(value, _Attribute) else value


@dataclass(frozen=True)
class _Compressed:
    dtype: str
    content: bytes


class SavedCompactly(SavedSafely):
    """A dataclass that saves its fields alone, with arrays of one entry per column compressed.

    That keeps files small when a sparse table has millions of columns.
    """

    def _state(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        for name, value in state.items():
            is_long = isinstance(value, np.ndarray) and value.ndim == 1 and len(value) > _LONG_ARRAY
            if is_long and not value.dtype.hasobject:
                state[name] = _Compressed(value.dtype.str, zlib.compress(value.tobytes()))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for name, value in vars(self).items():
            if isinstance(value, _Compressed):
                vars(self)[name] = np.frombuffer(zlib.decompress(value.content), value.dtype)
