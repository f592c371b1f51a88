"""What ``given`` asks for: which real rows to learn from, and how each new row starts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..._io import SUBSET_ROWS, Table, positions_of, read_table
from ..._utils import Array, Container, spread_positions
from .given_cells import GivenColumn
from .new_cells import Lead
from .real_cells import RealCells

Given: TypeAlias = Mapping[object, object] | Container | None

# A real number is near a condition if it is within so many of its column's standard deviations.
_NEAR = 0.5
# From so many times k on, the rows that meet a condition are all that is learned from. Fewer are
# joined by the nearest others, up to the second multiple of k.
_ENOUGH_ALONE, _POOLED = 3, 50
# New rows that all started from fewer real ones would repeat their given cells.
_FEWEST_STARTS = 5


@dataclass(frozen=True)
class Condition:
    """The ``leads`` hold one entry for each way to start a row, and refer to ``pool``.

    Attributes
    ----------
    pool : ndarray
        The table's rows to learn from, in order.
    leads : dict from variable to Lead
    is_in_turn : bool
        Whether new rows take the entries in turn, and not at random.
    """

    pool: Array
    leads: dict[int, Lead]
    is_in_turn: bool = False

    @property
    def n_entries(self) -> int:
        return len(next(iter(self.leads.values())).rows)


def read_given(given: Given, table: Table, real: RealCells, rows: Array, k: int) -> Condition:
    """Only ``rows`` of the table are of the class that is asked for."""
    if isinstance(given, Mapping):
        return _from_mapping(given, table, real, rows, k)
    if len(getattr(given, "shape", ())) != 2 and not isinstance(given, list):
        raise TypeError(
            "given must be a dict, such as {'sex': 'female', 'age': (70, None)}, or a table of "
            f"some of the columns. Got {type(given).__name__}."
        )
    return _from_table(read_table(given, argument="given", spellings={}), table, real, rows)


def _from_mapping(
    given: Mapping[object, object], table: Table, real: RealCells, rows: Array, k: int
) -> Condition:
    distances, pool_distances, bounds = np.zeros(len(rows)), np.zeros(len(rows)), {}
    for entry, wanted in given.items():
        variable, column = _locate(entry, table, real)
        cells = column.cells[rows]
        low, high = _nearest_intervals(cells, *_intervals(wanted, column))
        away = _distances(cells, low, high, column, real.is_number[variable])
        if away.min() > _NEAR:
            raise _too_far(f"{column.name}: {wanted!r}")
        distances = np.maximum(distances, away)
        pool_distances += np.minimum(away, 4) ** 2
        bounds[variable] = low, high
    if distances.min() > _NEAR:
        raise _too_far(f"{dict(given)!r} at once")
    _check_links(bounds, real, given)
    starts = np.flatnonzero(distances == 0)
    if len(starts) >= _ENOUGH_ALONE * k:
        pool = starts = starts[spread_positions(len(starts), SUBSET_ROWS)]
    else:
        shuffled = np.random.default_rng(0).permutation(len(rows))
        nearest = shuffled[np.argsort(pool_distances[shuffled], kind="stable")]
        if len(starts) < _FEWEST_STARTS:
            starts = np.union1d(starts, nearest[distances[nearest] <= _NEAR][:k])
        pool = np.union1d(starts, nearest[: _POOLED * k])
    places = np.searchsorted(pool, starts)
    leads = {
        variable: Lead(places, low[starts], high[starts])
        if real.is_number[variable]
        else Lead.exact(places)
        for variable, (low, high) in bounds.items()
    }
    return Condition(rows[pool], leads)


def _check_links(bounds: dict[int, tuple[Array, Array]], real: RealCells, given: Given) -> None:
    """Refuse exact numbers that contradict each other."""
    exact = {
        variable: low
        for variable, (low, high) in bounds.items()
        if real.is_number[variable] and (low == high).all()
    }
    for link in real.checks:
        variables = real.variables_of(link)
        if {*variables} <= {*exact} and link.is_broken(
            np.array([exact[v] for v in variables])
        ).all():
            raise ValueError(
                f"given has {given!r}, but in the real rows {link.description}. Change or "
                "leave out one of these columns."
            )


def _from_table(given: Table, table: Table, real: RealCells, rows: Array) -> Condition:
    # Each variable's real and given cells, with a row for each of its columns that is given
    pairs: dict[int, list[tuple[Array, Array]]] = {}
    columns = {}
    for position, entry in enumerate(given.schema.names):
        variable, column = _locate(entry, table, real)
        pair = column.cells[rows], column.read_column(given.column(position))
        pairs.setdefault(variable, []).append(pair)
        columns[variable] = column
    matches, pool = {}, spread_positions(len(rows), SUBSET_ROWS)
    for variable, column in columns.items():
        cells, wanted = map(_combined, zip(*pairs[variable], strict=True))
        found = _nearest_rows(cells, wanted)
        away = _distances(cells[found], wanted, wanted, column, real.is_number[variable])
        if away.max() > _NEAR:
            raise _too_far(f"{column.name} in its row {np.argmax(away > _NEAR)}")
        if real.is_number[variable]:
            _check_whole(wanted, column)
        matches[variable] = found, wanted
        pool = np.union1d(pool, found)
    leads = {}
    for variable, (found, wanted) in matches.items():
        places = np.searchsorted(pool, found)
        is_number = real.is_number[variable]
        leads[variable] = Lead(places, wanted, wanted) if is_number else Lead.exact(places)
    return Condition(rows[pool], leads, is_in_turn=True)


def _locate(entry: object, table: Table, real: RealCells) -> tuple[int, GivenColumn]:
    position, *others = positions_of(entry, table.schema.names, "given")
    if others:
        raise ValueError(f"given has {entry!r}, which names several columns. Use a position.")
    if position in real.types.renamed:
        raise ValueError(
            f"given has {entry!r}, which is an identifier, and new rows get their own. Leave it "
            "out and add it afterwards, or give it another type in column_types."
        )
    return real.variable_of[position], GivenColumn.of(table, position)


def _intervals(wanted: object, column: GivenColumn) -> tuple[Array, Array]:
    """The lows and highs of a range or of some values, in order. NaN is a missing cell."""
    if not isinstance(wanted, tuple):
        is_several = isinstance(wanted, Collection) and not isinstance(wanted, str | bytes)
        values = np.unique(column.read(list(wanted) if is_several else [wanted]))  # type: ignore[call-overload]
        if not len(values):
            raise ValueError(
                f"given has no value for column {column.name}. List one, or leave it out."
            )
        _check_whole(values, column)
        return values, values
    if len(wanted) != 2 or not column.has_order:
        raise ValueError(
            f"given has the tuple {wanted!r} for column {column.name}. A tuple is a range (low, "
            "high) of numbers, times or ordered levels. For several values, pass a list."
        )
    low, high = np.where(np.isnan(ends := column.read(wanted)), [-np.inf, np.inf], ends)
    if column.column.kind == "number" and column.column.is_integer:
        low, high = np.ceil(low), np.floor(high)
    if low > high:
        raise ValueError(
            f"given has the range {wanted!r} for column {column.name}, which holds no possible "
            "value. A range is (low, high), and includes both ends."
        )
    return np.array([low]), np.array([high])


def _check_whole(values: Array, column: GivenColumn) -> None:
    if column.column.kind == "number" and column.column.is_integer and (values % 1 > 0).any():
        raise ValueError(
            f"given has {values[values % 1 > 0][0]} for column {column.name}, which holds "
            "integers. Round it, or convert the column to floats before fit."
        )


def _nearest_intervals(cells: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
    places = _nearest_rows(lows, cells)
    return lows[places], highs[places]


def _nearest_rows(cells: Array, wanted: Array) -> Array:
    """For each wanted value, the position of one of the nearest cells. NaN is nearest to NaN."""
    order = np.argsort(cells, kind="stable")
    levels, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    present = levels[~np.isnan(levels)]
    places = np.searchsorted((present[1:] + present[:-1]) / 2, wanted)
    places[np.isnan(wanted)] = -1
    return order[starts[places] + np.random.default_rng(0).integers(counts[places])]


def _distances(cells: Array, low: Array, high: Array, column: GivenColumn, may_move: bool) -> Array:
    """How far each cell is from its interval, in standard deviations of its column."""
    is_inside = ((low <= cells) & (cells <= high)) | (np.isnan(cells) & np.isnan(low))
    if not may_move or not (spread := np.nanstd(column.cells)) > 0:
        return np.where(is_inside, 0, np.inf)
    away = np.abs(cells - np.clip(cells, low, high)) / spread
    return np.where(is_inside, 0, np.nan_to_num(away, nan=np.inf))


def _combined(columns: tuple[Array, ...]) -> Array:
    """One number for each row of a variable's columns. Only a one-hot group has several."""
    if len(columns) == 1:
        return columns[0]
    return np.sqrt(np.arange(2, len(columns) + 2) + np.pi) @ np.nan_to_num(columns, nan=0.5)


def _too_far(what: str) -> ValueError:
    return ValueError(
        f"No real row comes near what is given for {what}, so there is nothing to learn such rows "
        "from. Widen the condition, or fit on rows that meet it."
    )
