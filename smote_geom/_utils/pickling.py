"""Keep pickles small when a sparse table has millions of columns."""

import zlib
from dataclasses import dataclass, fields

import numpy as np

_LONG_ARRAY = 10_000


@dataclass(frozen=True)
class _Compressed:
    dtype: str
    content: bytes


class SavedCompactly:
    """A dataclass that saves its fields alone, with arrays of one entry per column compressed."""

    def __getstate__(self) -> dict[str, object]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        for name, value in state.items():
            if isinstance(value, np.ndarray) and value.ndim == 1 and len(value) > _LONG_ARRAY:
                state[name] = _Compressed(value.dtype.str, zlib.compress(value.tobytes()))
        return state

    def __setstate__(self, state: dict[str, object]) -> None:
        for name, value in state.items():
            if isinstance(value, _Compressed):
                value = np.frombuffer(zlib.decompress(value.content), value.dtype)
            vars(self)[name] = value
