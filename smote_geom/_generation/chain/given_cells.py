"""Read the values that a user gives for a column, as floats that compare with its real cells."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np

from ..._io import Column, SpelledColumn, Table, to_floats
from ..._utils import Array

_LEVELS_SHOWN = 10


@dataclass(frozen=True)
class GivenColumn:
    """``cells`` are the real numbers, times or ranks, or else codes. A missing one is NaN."""

    column: Column
    name: str
    cells: Array
    has_order: bool

    @classmethod
    def of(cls, table: Table, position: int) -> Self:
        column, name = table.column(position), repr(table.schema.names[position])
        if (
            column.is_integer
            and column.kind == "number"
            and (np.abs(column.floats()) > 2**53).any()
        ):
            raise ValueError(
                f"given has column {name}, whose integers are too long to compare as floats. "
                f"Fit with column_types={{{name}: 'category'}}."
            )
        if column.kind != "category" or column.ranks() is not None:
            return cls(column, name, column.floats(), True)
        return cls(column, name, np.where(column.codes() < 0, np.nan, column.codes()), False)

    def read(self, values: Sequence[object]) -> Array:
        """None and NaN stand for a missing cell."""
        read = self._level_reader() if self.column.kind == "category" else self._number
        return np.array([np.nan if _is_missing(one) else read(one) for one in values], float)

    def read_column(self, given: Column) -> Array:
        if given.kind == self.column.kind == "number":
            return given.floats()
        if given.kind == self.column.kind == "time":
            if (_zone_of(given) is None) != (_zone_of(self.column) is None):
                raise ValueError(
                    f"Column {self.name} has a time zone in only one of X and given. "
                    "Add or drop it."
                )
            return given.floats()
        codes, levels = given.levels()
        return np.append(self.read(levels), np.nan)[codes]

    def _level_reader(self) -> Any:
        codes, levels = self.column.levels()
        cells = np.empty(len(levels) + 1)
        cells[codes] = self.cells
        cell_by_level = dict(zip(levels, cells.tolist(), strict=False))

        def read(value: object) -> float:
            if value.__hash__ is None or value not in cell_by_level:
                raise ValueError(
                    f"given has {value!r} for column {self.name}, but no real row has that value. "
                    f"It has {levels[:_LEVELS_SHOWN]}{'...' * (len(levels) > _LEVELS_SHOWN)}."
                )
            return cell_by_level[value]

        return read

    def _number(self, value: Any) -> float:
        if isinstance(self.column, SpelledColumn):
            (parsed,) = as_spelled = self.column.spelling.parse([value])
            if parsed == parsed:
                return float(to_floats(as_spelled)[0])
            if value in self.column.storage.levels()[1]:
                # The column's own mark for a missing cell
                return np.nan
        try:
            if self.column.kind == "time":
                return self._seconds(value)
            if not isinstance(value, Real | Decimal | np.bool_ | str):
                raise TypeError
            stored = self.column.present[0].dtype
            # In single precision, the cell that shows 0.1 is not the Python float 0.1.
            return float(stored.type(value) if stored.kind == "f" else value)
        except (TypeError, ValueError, AttributeError):
            example = "a time such as '2024-01-31'" if self.column.kind == "time" else "a number"
            raise ValueError(
                f"given has {value!r} for column {self.name}, which needs {example}."
            ) from None

    def _seconds(self, value: Any) -> float:
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = value.astype(f"{value.dtype.kind}8[us]").item()
        if isinstance(value, str | int | np.integer):
            value = datetime.datetime.fromisoformat(str(value))
        if type(value) is datetime.date:
            value = datetime.datetime.combine(value, datetime.time())
        if isinstance(value, datetime.datetime) and value.tzinfo is None:
            zone = _zone_of(self.column)
            # The zones of pytz know their offset only through localize.
            value = (
                zone.localize(value) if hasattr(zone, "localize") else value.replace(tzinfo=zone)
            )
        if not isinstance(value, datetime.datetime | datetime.timedelta):
            raise TypeError
        return float(to_floats(np.array([value], object))[0])


def _zone_of(times: Column) -> Any:
    """The time zone of a column's first time, as its own library gives that cell."""
    if isinstance(times, SpelledColumn):
        return None
    cell = times.take(np.array([np.isnan(times.floats()).argmin()])).to_native()[0]
    return getattr(cell.as_py() if hasattr(cell, "as_py") else cell, "tzinfo", None)


def _is_missing(value: Any) -> bool:
    # pandas' NA compares to NA, which has no truth value.
    differs = value != value
    if isinstance(differs, bool | np.bool_):
        return value is None or bool(differs)
    return differs is value
