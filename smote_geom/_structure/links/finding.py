"""A table's links: those that the user listed, and those that its rows show."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from ..._io import FixedSubset, Schema, positions_of
from ..._utils import Array, single_threaded_blas
from ..column_types import ColumnTypes
from ..variables import MOST_VARIABLES, Variables
from .determinations import determinations
from .equations import equations, may_be_dependent
from .evidence import Evidence, one_hot_link
from .kinds import Link
from .orders import never_above, orders

LinkChoice: TypeAlias = Literal["auto"] | Iterable[Iterable[object]] | None

_SCREENED_ROWS = 400


def listed_links(choice: LinkChoice, schema: Schema) -> list[Link]:
    """The groups that the user named in ``linked_columns``."""
    links = []
    for group in () if choice is None or isinstance(choice, str) else choice:
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise ValueError(
                f"linked_columns has {group!r} where a group of columns belongs. Pass 'auto', "
                "None, or a list of lists such as [['origin', 'destination']]."
            )
        found = [
            at for entry in group for at in positions_of(entry, schema.names, "linked_columns")
        ]
        if found:
            text = f"{', '.join(repr(schema.names[at]) for at in found)} come from one parent"
            links.append(Link(np.array(found), np.array(found), text))
    return links


def find_links(subset: FixedSubset, types: ColumnTypes) -> list[Link]:
    """The one-hot groups, and what can be learned from the values."""
    links = [one_hot_link(group, subset.schema.names) for group in types.flags.one_hot_groups()]
    if types.is_term_matrix:
        return links
    with single_threaded_blas():
        if types.is_continuous and subset.schema.storage != "sparse":
            first_rows = subset.head(_SCREENED_ROWS).numbers()
            if not may_have_links(first_rows):
                return links
        return links + learn_links(Variables.of(subset.table, types), subset.schema)


def learn_links(variables: Variables, schema: Schema) -> list[Link]:
    evidence = Evidence(variables, schema)
    return [*determinations(evidence), *equations(evidence), *orders(evidence)]


def may_have_links(measurements: Array) -> bool:
    """Tell from a few rows of continuous columns whether learning from all could find anything."""
    cells = measurements[:, :MOST_VARIABLES].T.astype(float, order="C")
    return bool(never_above(cells).any()) or may_be_dependent(cells)
