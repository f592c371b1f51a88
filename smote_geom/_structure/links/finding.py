"""A table's links: those that the user listed, and those that its rows show."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from ..._io import FixedSubset, Schema, positions_of
from ..._utils import single_threaded_blas
from ..column_types import ColumnTypes
from ..variables import Variables, variable_name
from .equations import equations
from .evidence import ENOUGH_EVIDENCE, Evidence
from .kinds import Link, OneHot
from .orders import orders
from .ranges import ranges_by_level

LinkChoice: TypeAlias = Literal["auto"] | Iterable[Iterable[object]] | None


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
            links.append(Link(np.array(found), text))
    return links


def find_links(subset: FixedSubset, types: ColumnTypes) -> list[Link]:
    """The one-hot groups, and what can be learned from the values, in a good order for repairs."""
    links: list[Link] = [
        OneHot(group, f"{variable_name(group, subset.schema.names)} are one-hot")
        for group in types.flags.one_hot_groups()
    ]
    if types.is_term_matrix or len(subset) < ENOUGH_EVIDENCE:
        return links
    evidence = Evidence(subset.table, types, Variables.of(subset.table, types))
    if len(evidence.variables) < 2:
        return links
    with single_threaded_blas():
        found = equations(evidence)
        return [*links, *ranges_by_level(evidence, found), *orders(evidence, found), *found]
