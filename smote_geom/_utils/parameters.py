"""Parameter checks. The only module that imports private scikit-learn names.

A class lists its constraints in ``_parameter_constraints`` and calls ``_validate_params``. A
function lists them in the decorator ``accepts``.
"""

from collections.abc import Callable
from numbers import Integral
from typing import TypeAlias, TypeVar

import numpy as np
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    StrOptions,
    validate_params,
)

__all__ = ["HasMethods", "Interval", "StrOptions"]

Function = TypeVar("Function", bound=Callable[..., object])
Constraints: TypeAlias = dict[str, list[object]]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None

POSITIVE = Interval(Integral, 1, None, closed="left")
NOT_NEGATIVE = Interval(Integral, 0, None, closed="left")
SEEDS: list[object] = [NOT_NEGATIVE, np.random.RandomState, np.random.Generator, None]
THREAD_COUNTS: list[object] = [POSITIVE, Interval(Integral, None, -1, closed="right"), None]
COLUMN_SELECTIONS: list[object] = [StrOptions({"auto"}), "array-like", callable, None]


def accepts(**constraints: list[object]) -> Callable[[Function], Function]:
    """Check a function's arguments on each call."""
    return validate_params(constraints, prefer_skip_nested_validation=False)
