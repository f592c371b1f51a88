"""A ``cached_property`` with no lock, as Python's own is from 3.12 on."""

import functools
from typing import TYPE_CHECKING, Any, TypeVar

Value = TypeVar("Value")


class _Unlocked(functools.cached_property[Value]):
    """Python 3.11 has one lock for all instances, where threads queue and a fork may hang."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname or "", self.func(instance))


if TYPE_CHECKING:
    # Type checkers know the standard one by name.
    from functools import cached_property as cached_property
else:
    cached_property = _Unlocked
