"""Encode y once: its classes, who belongs to each, and how to extend it in its own container."""

from dataclasses import dataclass
from numbers import Number, Real
from typing import Any, Protocol

import numpy as np

from .._utils import Array, Container, dense
from .columns import Column, NumpyColumn, UnusableColumnError
from .reading import Restore, read_column, read_table
from .table import Table

_FEW_CLASSES = 8
# Like scikit-learn's own warning about regression targets, leave toy inputs alone.
_MOST_VALUES_IN_A_TOY = 20
_REGRESSION_ADVICE = (
    "To resample for a regression, add y to X as a column, so that new rows get a target too "
    "(see docs/migrating.md), and let the class say whether y is above a limit: "
    "numpy.greater(y, numpy.quantile(y, 0.9))."
)


class LabelStorage(Protocol):
    """y in its own container."""

    def take(self, rows: Array) -> "LabelStorage": ...

    def to_native(self) -> Container: ...

    def with_repeats(self, rows: Array, counts: Array) -> Container:
        """All labels, followed by those of ``rows``, each repeated."""


@dataclass(frozen=True)
class _LabelColumn:
    column: Column
    restore: Restore

    def take(self, rows: Array) -> "_LabelColumn":
        return _LabelColumn(self.column.take(rows), self.restore)

    def to_native(self) -> Container:
        return self.restore(self.column.to_native())

    def with_repeats(self, rows: Array, counts: Array) -> Container:
        return self.restore(self.column.with_repeats(rows, counts).to_native())


@dataclass(frozen=True)
class _LabelTable:
    table: Table

    def take(self, rows: Array) -> "_LabelTable":
        return _LabelTable(self.table.take(rows))

    def to_native(self) -> Container:
        return self.table.to_native()

    def with_repeats(self, rows: Array, counts: Array) -> Container:
        return self.take(np.append(np.arange(len(self.table)), np.repeat(rows, counts))).to_native()


@dataclass(frozen=True)
class Target:
    """Classes are known by their index in the sorted ``labels``."""

    labels: list[object]
    codes: Array
    counts: Array
    # None if there is no y
    storage: LabelStorage | None

    def members(self, classes: list[int]) -> list[Array]:
        """The row positions of each of these classes, in increasing order.

        A class of one row cannot be sampled, so this is where a regression target is refused.
        """
        if (self.counts[classes] == 1).any():
            self.refuse_if_continuous()
        if len(classes) <= _FEW_CLASSES:
            return [(self.codes == index).nonzero()[0] for index in classes]
        groups = np.split(np.argsort(self.codes, kind="stable"), np.cumsum(self.counts))
        return [groups[index] for index in classes]

    def refuse_if_continuous(self) -> None:
        """Explain one-row classes by a regression target, if y has many different numbers.

        Real labels can have such a tail too, so call this only where sampling cannot go on.
        """
        singles = np.flatnonzero(self.counts == 1)
        is_numeric = all(isinstance(label, Number) for label in self.labels)
        if is_numeric and len(self.labels) > _MOST_VALUES_IN_A_TOY and len(singles):
            raise ValueError(
                f"y looks continuous: it has {len(self.labels)} values, {len(singles)} of them in "
                f"one row only, but resampling needs classes. {_REGRESSION_ADVICE} If these are "
                f"classes, drop those that have only 1 sample, such as {self.labels[singles[0]]}, "
                "or leave them out of a sampling_strategy dict."
            )


def one_class(n_rows: int) -> Target:
    """The target of a table that has no y."""
    return Target([None], np.zeros(n_rows, np.uint8), np.array([n_rows]), None)


def read_target(y: Container, n_rows: int) -> Target:
    try:
        flat = read_column(y)
    except UnusableColumnError as reason:
        raise ValueError(f"Unknown label type: y {reason}.") from None
    storage: LabelStorage
    if flat is None:
        table = read_table(
            y, lambda y: [True] if np.shape(y)[1] == 1 else [], argument="y", spellings={}
        )
        column = table.column(0) if len(table.schema.kinds) == 1 else _from_one_hot(table)
        storage = _LabelTable(table)
    else:
        column, storage = flat[0], _LabelColumn(*flat)
    if len(column) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_rows} rows "
            f"and y has {len(column)}. They pair up by position."
        )
    target = Target(*_encode(column), storage)
    if target.counts.max() == 1:
        target.refuse_if_continuous()
    return target


def _from_one_hot(table: Table) -> Column:
    numbers = table.numbers() if not len(table.schema.categorical) else None
    if numbers is None:
        columns = [table.column(position).to_numpy() for position in range(len(table.schema.kinds))]
        complete = all(
            len(cells) == len(table) and cells.dtype.kind in "fiubO" for cells in columns
        )
        numbers = np.stack(columns, axis=1) if complete else np.zeros((1, 1))
    cells = dense(numbers)
    ones = cells == 1
    if not ((ones | (cells == 0)).all() and (ones.sum(axis=1) == 1).all()):
        raise ValueError(
            "y has several columns, but not exactly one 1 in each row with 0 elsewhere. "
            "Multilabel and multioutput targets are not supported. Pass one label for each row."
        )
    return NumpyColumn(ones.argmax(axis=1), "category")


def _encode(column: Column) -> tuple[list[object], Array, Array]:
    """Return the sorted labels, each row's index among them, and their counts."""
    if isinstance(column, NumpyColumn) and column.storage.dtype.kind in "iub":
        values = column.storage
        low, high = int(values.min()), int(values.max())
        if high - low < _FEW_CLASSES and low >= 0:
            # The usual case needs no sorting or hashing. Narrowing wraps, and so does its undoing.
            codes = values.astype(np.uint8) - np.uint8(low % 256)
            counts = np.array([np.count_nonzero(codes == code) for code in range(high - low + 1)])
            if counts.all():
                return np.array(range(low, high + 1), values.dtype).tolist(), codes, counts

    codes, labels = column.levels()
    if codes.min() < 0:
        raise ValueError(
            f"y has a missing label (NaN or None) in {np.count_nonzero(codes < 0)} row(s), first "
            f"at position {codes.argmin()}. Drop those rows, or give them a label."
        )
    for label in labels:
        if isinstance(label, float | np.floating) and not float(label).is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y has values such as {label}, but resampling "
                f"needs classes. {_REGRESSION_ADVICE} If these are classes, pass them as text."
            )
    order = sorted(range(len(labels)), key=lambda code: _sort_key(labels[code]))
    codes = np.argsort(order).astype(np.min_scalar_type(len(order)))[codes]
    return [labels[code] for code in order], codes, np.bincount(codes)


def _sort_key(label: Any) -> tuple[str, Any]:
    """Labels of different types, or of a type with no order, still get a fixed order."""
    if isinstance(label, Real):
        return "", label
    has_order = label.__lt__(label) is not NotImplemented
    return type(label).__name__, label if has_order else repr(label)


def class_index(known: list[object], label: object, parameter: str) -> int:
    """Find a label, or raise an error that lists the classes."""
    if label not in known:
        raise ValueError(
            f"{parameter} names the class {label!r}, which is not among the classes "
            f"{known[:20]}{'...' * (len(known) > 20)}."
        )
    return known.index(label)
