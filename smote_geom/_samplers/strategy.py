"""Turn ``sampling_strategy`` into a number of new rows for each class."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._io import Target, class_index
from .._utils import Array

Strategy: TypeAlias = str | float | Mapping[Any, int] | Callable[[Array], Mapping[Any, int]]


def requested_counts(strategy: Strategy, target: Target) -> dict[int, int]:
    """Map the index of each targeted class to its number of new rows, in class order.

    The counts are imbalanced-learn's. Its own function is not used because it sorts y
    several times, and refuses a ratio with many classes or one that is already met.
    """
    counts = target.counts.tolist()
    if len(counts) < 2:
        raise ValueError(
            f"y needs more than 1 class to be balanced. Got 1 class, {target.labels[0]!r}. "
            "To simulate a single class, use SmoteSimulator().fit(X).sample(n)."
        )
    if callable(strategy):
        strategy = strategy(labels_array(target)[target.codes])
        if not isinstance(strategy, Mapping):
            raise ValueError(f"A callable sampling_strategy must return a dict. Got {strategy!r}.")
    if isinstance(strategy, Mapping):
        return _from_totals(strategy, target)

    largest, smallest = counts.index(max(counts)), counts.index(min(counts))
    if strategy == "minority":
        return {smallest: counts[largest] - counts[smallest]}
    left_out = {"all": None, "not minority": smallest}.get(str(strategy), largest)
    goal = counts[largest] * (strategy if isinstance(strategy, Real) else 1)
    return {
        index: max(0, int(goal - count)) for index, count in enumerate(counts) if index != left_out
    }


def labels_array(target: Target) -> Array:
    if len(set(map(type, target.labels))) == 1 and np.isscalar(target.labels[0]):
        return np.array(target.labels)
    return np.fromiter(target.labels, object)


def _from_totals(totals: Mapping[object, object], target: Target) -> dict[int, int]:
    requested = {}
    for label, total in totals.items():
        index = class_index(target.labels, label, "sampling_strategy")
        count = int(target.counts[index])
        if not isinstance(total, Real) or not float(total).is_integer() or total < count:
            raise ValueError(
                f"sampling_strategy asks for {total!r} rows of class {label!r}, which has {count}. "
                f"It gives the size after oversampling: pass a whole number of at least {count}."
            )
        requested[index] = int(float(total)) - count
    return dict(sorted(requested.items()))
