"""Stand-ins for identifiers: unique where the real ones are, and repeating where they repeat."""

import re
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np

from .._io import SECONDS_PER_DAY, Column, Schema, Table
from .._structure import ColumnTypes, is_blank, is_email
from .._utils import Array, warn

_NUMBERED_TEXT = re.compile(r"(?:id|user)(\d{1,15})(?:@example\.com)?")
_UNIQUE, _KEPT = -1, -2
_EXAMPLES = 8


@dataclass(frozen=True)
class _Numbering:
    """New rows come in rounds as long as the real table, and each round has its own stand-ins.

    So an identifier has about as many rows as a real one, however many rows are drawn.

    Attributes
    ----------
    shared : ndarray of shape (n_real_rows,)
        The rank of each row's identifier among those that repeat, or ``_UNIQUE``, or ``_KEPT``
        for a missing one.
    n_shared : int
        How many identifiers repeat.
    first : int
        The first number that no real text uses already.
    example : object
        A real level, whose form the stand-ins take.
    """

    shared: Array
    n_shared: int
    first: int
    example: object

    @classmethod
    def of(cls, real: Column) -> Self:
        codes, levels = real.levels()
        is_filled = np.array([not is_blank(level) for level in levels] + [False])
        first_rows = np.full(len(is_filled), len(codes))
        np.minimum.at(first_rows, codes, np.arange(len(codes)))
        repeats = np.flatnonzero(np.bincount(codes + 1)[1:] > 1)
        repeats = repeats[is_filled[repeats]]
        ranks = np.where(is_filled, _UNIQUE, _KEPT)
        # Libraries number levels in different orders, but agree on the order of appearance.
        ranks[repeats[np.argsort(first_rows[repeats])]] = np.arange(len(repeats))
        texts = (level.decode("latin-1") if type(level) is bytes else level for level in levels)
        matches = (_NUMBERED_TEXT.fullmatch(text) for text in texts if isinstance(text, str))
        first = 1 + max((int(match[1]) for match in matches if match), default=0)
        earliest = [levels[code] for code in np.argsort(first_rows[:-1])[:_EXAMPLES].tolist()]
        example = max(earliest, key=lambda one: (is_email(one), not is_blank(one)), default=None)
        return cls(ranks[codes], len(repeats), first, example)

    def n_needed(self, size: int) -> int:
        if not self.n_shared:
            return size
        n_rounds = -(-size // len(self.shared))
        return n_rounds * (len(self.shared) + self.n_shared)

    def numbers(self, rows: Array, serial: int) -> Array:
        """Count from 0 for the new rows from ``serial`` on, which stand for the real ``rows``."""
        n_real, n_shared = len(self.shared), self.n_shared
        rounds, places = np.divmod(np.arange(serial, serial + len(rows)), n_real)
        shared = self.shared[rows]
        return rounds * (n_real + n_shared) + np.where(shared < 0, n_shared + places, shared)


@dataclass(frozen=True)
class StandIns:
    """For each identifier of the table ``real``, by position."""

    real: Table
    numberings: dict[int, _Numbering]

    @classmethod
    def of(cls, real: Table, types: ColumnTypes) -> Self:
        return cls(real, {at: _Numbering.of(real.column(at)) for at in types.renamed.tolist()})

    def announce(self, size: int) -> None:
        """Check that there are enough for ``size`` new rows, and say which columns get them."""
        schema = self.real.schema
        for position, numbering in self.numberings.items():
            n_unused = _n_unused(self.real.column(position))
            if numbering.n_needed(size) > n_unused:
                raise ValueError(
                    f"{schema.describe(position)} is an identifier, and its dtype has only "
                    f"{max(0, n_unused):,} unused values for {size:,} new rows. Convert it to "
                    "int64 or text, drop it, or give it another type in column_types."
                )
        if self.numberings:
            keeping = {schema.names[at]: _keeping_type(schema, at) for at in self.numberings}
            warn(
                f"The identifiers {list(keeping)} get stand-ins in new rows. To keep their real "
                f"values, pass column_types={keeping}."
            )

    def cells(self, position: int, rows: Array, serial: int) -> Column:
        """The cells of new rows from number ``serial`` on, which stand for the real ``rows``."""
        real, numbering = self.real.column(position), self.numberings[position]
        is_filled = numbering.shared[rows] != _KEPT
        cells = real.take(rows)
        if not (numbering.shared != _KEPT).any():
            return cells
        numbers = numbering.numbers(rows, serial)[is_filled]
        if real.kind != "category":
            largest = real.holding(np.repeat(real.present[0].max(keepdims=True), len(numbers)))
            return cells.replaced(is_filled, largest.moved((numbers + 1.0) * _step(real)))
        return cells.renamed(is_filled, _levels_like(real.levels()[1], numbers, numbering))


def _keeping_type(schema: Schema, position: int) -> str:
    return "category" if schema.is_category[position] else "levels"


def _step(real: Column) -> float:
    """Numbers count on by 1, dates by a day, and other times by a second."""
    if real.kind == "time" and not np.nansum(real.floats() % SECONDS_PER_DAY):
        return SECONDS_PER_DAY
    if real.kind == "number" and isinstance(largest := real.present[0].max(), Decimal):
        # A step finer than its last digit would round back to a real identifier.
        return 10.0 ** max(0, int(largest.as_tuple().exponent))
    return 1


def _levels_like(levels: list[Any], numbers: Array, numbering: _Numbering) -> Array:
    example = numbering.example
    if isinstance(example, int | float):
        largest = max(level for level in levels if isinstance(level, int | float))
        return np.array([largest + 1 + number for number in numbers.tolist()], object)
    counted = (numbers + numbering.first).tolist()
    if isinstance(example, uuid.UUID):
        return np.array([uuid.UUID(int=number) for number in counted], object)
    if isinstance(example, bytes) and len(example) >= 8:
        return np.array([f"id{n:0{len(example) - 2}}".encode() for n in counted], object)
    form = "user{}@example.com" if is_email(example) else "id{}"
    texts = map(form.format, counted)
    return np.array(list(map(str.encode, texts) if isinstance(example, bytes) else texts), object)


def _n_unused(real: Column) -> float:
    """How many numbers the dtype can count beyond the largest cell."""
    values = real.present[0] if real.kind == "number" else np.empty(0)
    if values.dtype.kind not in "iuf" or not len(values):
        return np.inf
    if values.dtype.kind == "f":
        return 2 ** (np.finfo(values.dtype).nmant + 1) - int(values.max())
    return np.iinfo(values.dtype.name).max - int(values.max())
