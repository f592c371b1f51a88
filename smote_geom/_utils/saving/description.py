"""Put any value into a form that skops loads unchanged, or refuse it.

skops saves what it does not know by its ``__dict__``, and does not check the result. An Arrow type
then loads as a null pointer, a Timestamp not at all, and the key False as True. Pickling such
values into bytes would get past that, but loading would then run whatever the file says, which is
what skops exists to prevent. So a value is written as a call to one of a fixed table of builders:

    {False: date(2024, 1, 31)}  ->  ["python", "dict", ["python", "tuple", false,
                                                        ["python", "date", 2024, 1, 31]]]

Every class or function that a value needs is left to skops, which asks whether it is trusted.
"""

import copyreg
import functools
import importlib
import json
import reprlib
import sys
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

JSON_TYPES = frozenset([type(None), bool, int, float, str])
# Each has ``parts`` and ``BUILDERS``. It is asked only once its library has been imported.
_MODULES = {"python": "python_values", "pandas": "pandas_values", "pyarrow": "arrow_values"}
_LIBRARIES_THAT_SKOPS_SAVES = ("numpy", "scipy", "sklearn", "joblib", "polars")
_OWN_LIBRARY = __name__.partition(".")[0]


class Described:
    """A tree of builders' calls as JSON, and the objects that it leaves to skops.

    Calling the class, as skops does on loading, gives the value itself.
    """

    tree: str
    objects: list[object]

    def __new__(cls, tree: str, objects: list[object]) -> Any:
        return _build(json.loads(tree), objects)

    def __reduce__(self) -> tuple[Any, ...]:
        return Described, (self.tree, self.objects)


def _build(node: Any, objects: list[object]) -> object:
    if not isinstance(node, list):
        return node
    if len(node) == 1:
        return objects[node[0]]
    library, builder, *arguments = node
    return _module(library).BUILDERS[builder](*[_build(one, objects) for one in arguments])


@functools.cache
def _module(library: str) -> ModuleType:
    return importlib.import_module(f".{_MODULES[library]}", __package__)


class Describer:
    """Instances of ``self_describing`` are left to do so when skops reaches them."""

    def __init__(self, self_describing: type) -> None:
        self._self_describing = self_describing
        self._libraries = [name for name in _MODULES if name == "python" or sys.modules.get(name)]
        # By id, so that what is shared stays shared. Holding the original keeps its id taken.
        self._prepared: dict[int, tuple[object, object]] = {}

    def describe(self, value: object) -> object:
        """Return what skops should save in place of the value."""
        objects: dict[int, tuple[int, object]] = {}
        tree = self._node(value, objects)
        if not isinstance(tree, list):
            return value
        if len(tree) == 1:
            return self._prepare(value)
        described = object.__new__(Described)
        # As text, a column of objects costs skops one entry, and not several for each cell.
        described.tree = json.dumps(tree, separators=(",", ":"))
        described.objects = [self._prepare(one) for _, one in objects.values()]
        return described

    def _node(self, value: object, objects: dict[int, tuple[int, object]]) -> object:
        """A plain value, ``[library, builder, *arguments]``, or ``[place among the objects]``."""
        if type(value) in JSON_TYPES:
            return value
        for library in self._libraries:
            if (parts := _module(library).parts(value)) is not None:
                return [library, parts[0], *[self._node(one, objects) for one in parts[1:]]]
        return [objects.setdefault(id(value), (len(objects), value))[0]]

    def _prepare(self, value: object) -> object:
        if id(value) not in self._prepared:
            is_ready = isinstance(value, self._self_describing) or _is_saved_by_skops(value)
            self._prepared[id(value)] = value, value if is_ready else self._described_copy(value)
        return self._prepared[id(value)][1]

    def _described_copy(self, value: object) -> object:
        """An object of the same class, with descriptions for attributes."""
        cls, state = type(value), _attributes(value)
        if state is None or not _is_importable(cls):
            raise TypeError(
                f"skops cannot save {reprlib.repr(value)}, of type {cls.__module__}."
                f"{cls.__qualname__}, so that it loads unchanged. If it is a cell, a label or a "
                "column's name, convert those to text or numbers and fit again. A class or "
                "function must be defined at the top of a module. Or else save with pickle."
            )
        described = {name: self.describe(one) for name, one in state.items()}
        if all(described[name] is state[name] for name in state):
            return value
        copy = object.__new__(cls)
        vars(copy).update(described)
        return copy


def _library_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def _is_importable(named: Any) -> bool:
    """Whether skops finds a class or function again, by its module and bare name."""
    return getattr(sys.modules.get(named.__module__), named.__name__, None) is named


def _is_saved_by_skops(value: object) -> bool:
    cls = type(value)
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return _is_importable(value)
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    if cls in (MethodType, ZoneInfo, slice) or _library_of(cls) in _LIBRARIES_THAT_SKOPS_SAVES:
        return True
    if hasattr(cls, "get_params") or (hasattr(cls, "fit") and _library_of(cls) != _OWN_LIBRARY):
        # An estimator among the parameters
        return True
    match _reduced(value):
        case (constructor, tuple(arguments)) if constructor is cls:
            return _is_importable(cls) and set(map(type, arguments)) <= JSON_TYPES
    return False


def _attributes(value: object) -> dict[str, object] | None:
    """The attributes of an object that is nothing more than those."""
    cls = type(value)
    if cls.__getstate__ is not object.__getstate__ or hasattr(cls, "__setstate__"):
        return None
    match _reduced(value):
        case (constructor, (_,), dict() | None as state, None, None):
            is_plain = constructor is vars(copyreg)["__newobj__"] and cls.__new__ is object.__new__
            return (state or {}) if is_plain else None
    return None


def _reduced(value: object) -> object:
    """How pickle would make the value again, or None if it could not."""
    try:
        return value.__reduce_ex__(2)
    except TypeError:
        return None
