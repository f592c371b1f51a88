"""The real rows that a chain learns from, as floats, and the values that a new cell may take."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._io import Table
from ..._rows import Disguise, RareNumbers, RowRules
from ..._structure import (
    CATEGORY,
    CONTINUOUS,
    CheckedLink,
    ColumnTypes,
    Equation,
    Link,
    OneHot,
    Variables,
)
from ..._utils import Array, SavedCompactly, cached_property

# As floats, times are exact only to the microsecond.
TIME_DECIMALS = 6


@dataclass(frozen=True)
class RealCells(SavedCompactly):
    """A variable is a column or a one-hot group, and two more may follow these.

    One says which identifiers are missing, of those that say nothing else. The last is the label.

    Attributes
    ----------
    pool : ndarray
        The table's rows that these are.
    variables : Variables
    types : ColumnTypes
    checks : list of CheckedLink
    groups : list of lists of variables
        The user's own links, whose cells all come from one row.
    link_codes : dict
        For each linked category, its real cells as the links number them.
    moved_as_drawn, moved_last : dict
        The rare numbers of the variables in which they move at once, and when the row is done.
    times : list of variables
    """

    pool: Array
    variables: Variables
    types: ColumnTypes
    checks: list[CheckedLink]
    groups: list[list[int]]
    link_codes: dict[int, Array]
    moved_as_drawn: dict[int, RareNumbers]
    moved_last: dict[int, RareNumbers]
    times: list[int]

    @classmethod
    def of(
        cls,
        table: Table,
        pool: Array,
        classes: Array | None,
        rules: RowRules,
        disguise: Disguise,
    ) -> Self:
        types, links = rules.types, rules.links
        some = table if len(pool) == len(table) else table.take(pool)
        variables = Variables.of(some, types, len(types.codes))
        if len(types.identifiers):
            are_missing = [some.column(at).codes() < 0 for at in types.identifiers.tolist()]
            patterns = np.unique(are_missing, axis=1, return_inverse=True)[1].ravel()
            variables = _with_category(variables, patterns, types.identifiers)
        if classes is not None:
            variables = _with_category(variables, classes[pool], np.empty(0, np.intp))
        variable_of = _variables_by_position(variables)
        checks = [_with_any_values(link) for link in links if isinstance(link, CheckedLink)]
        terms = {term.position: term for link in checks for term in link.terms if term.is_category}
        codes = {variable_of[at]: term.read(some.column) for at, term in terms.items()}
        groups = _joined(
            [
                {variable_of[at] for at in link.columns.tolist()}
                for link in links
                if not isinstance(link, CheckedLink | OneHot)
            ]
        )
        early, late = (
            {variable_of[at]: rare for at, rare in by_position.items()}
            for by_position in (disguise.moved_first, disguise.moved_last)
        )
        times = [variable_of[at] for at in np.flatnonzero(table.schema.is_time).tolist()]
        return cls(pool, variables, types, checks, groups, codes, early, late, times)

    @property
    def values(self) -> Array:
        return self.variables.cells

    @cached_property
    def is_category(self) -> Array:
        return self.variables.is_category

    @cached_property
    def is_number(self) -> Array:
        """Whether a cell can hold a value that no real one has."""
        return self.variables.is_number & ~self.is_category

    @cached_property
    def has_gaps(self) -> Array:
        return np.isnan(self.values.min(axis=1))

    @cached_property
    def variable_of(self) -> dict[int, int]:
        return _variables_by_position(self.variables)

    @cached_property
    def grouped(self) -> set[int]:
        return {variable for group in self.groups for variable in group}

    @cached_property
    def linked(self) -> set[int]:
        return self.grouped.union(*map(self.variables_of, self.checks))

    @property
    def label_variables(self) -> list[int]:
        return [] if len(self.variables.positions[-1]) else [len(self.values) - 1]

    def variables_of(self, link: Link) -> list[int]:
        return [self.variable_of[position] for position in link.columns.tolist()]

    def point_masses(self, variable: int) -> Array:
        """The values that lie beside an empty gap, however few rows have them."""
        found = map(self.types.point_masses.get, self.variables.positions[variable].tolist())
        return np.concatenate([[], *(masses.values for masses in found if masses)])

    def unshared(self, variable: int, rows: Array, draws: Array) -> Array:
        """The values of these rows, each moved aside if few rows share it."""
        values = self.values[variable, rows]
        return self.moved_aside(variable, values, draws, self.moved_as_drawn.get(variable))

    def moved_aside(
        self, variable: int, values: Array, draws: Array, rare: RareNumbers | None
    ) -> Array:
        if rare is None:
            return values
        offsets = rare.offsets(values, draws)
        moved = values + offsets
        if rare.step or variable in self.times:
            moved = np.round(moved, rare.decimals if rare.step else TIME_DECIMALS)
        return np.where(offsets == 0, values, moved)

    def is_in_range(self, variable: int, values: Array) -> Array:
        levels = self._sorted(variable)[0]
        return (levels[0] <= values) & (values <= levels[-1])

    def nearest_rows(self, variable: int, values: Array) -> Array:
        """``values`` are as the links number them."""
        _, middles, examples = self._sorted(variable)
        return examples[np.searchsorted(middles, values)]

    def _sorted(self, variable: int) -> tuple[Array, Array, Array]:
        """The distinct values in order, the points halfway between them, and a row of each."""
        if variable not in self._sorted_by_variable:
            values = self.link_codes.get(variable, self.values[variable])
            levels, examples = np.unique(values, return_index=True)
            levels = levels[: max(1, np.count_nonzero(~np.isnan(levels)))]
            self._sorted_by_variable[variable] = levels, (levels[1:] + levels[:-1]) / 2, examples
        return self._sorted_by_variable[variable]

    @cached_property
    def _sorted_by_variable(self) -> dict[int, tuple[Array, Array, Array]]:
        return {}


def _with_any_values(link: CheckedLink) -> CheckedLink:
    """An equation's result need not be one that occurs. Refusing others would thin the tails."""
    if not isinstance(link, Equation):
        return link
    # So fine a step is no precision to keep, and a number that was moved aside would miss it.
    terms = [
        replace(term, values=None, type=CONTINUOUS if term.step < 1e-4 else term.type)
        for term in link.terms
    ]
    return replace(link, terms=terms)


def _with_category(variables: Variables, codes: Array, positions: Array) -> Variables:
    return Variables(
        np.vstack([variables.cells, codes]),
        [*variables.positions, positions],
        np.append(variables.types, CATEGORY),
        np.append(variables.is_number, False),
    )


def _variables_by_position(variables: Variables) -> dict[int, int]:
    pairs = enumerate(variables.positions)
    return {position: index for index, positions in pairs for position in positions.tolist()}


def _joined(groups: list[set[int]]) -> list[list[int]]:
    """Groups that share a variable become one."""
    joined: list[set[int]] = []
    for group in groups:
        touched = [other for other in joined if other & group]
        joined = [*(other for other in joined if not other & group), group.union(*touched)]
    return list(map(sorted, joined))
