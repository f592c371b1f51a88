"""``scaling="association"``: columns that go with no other hardly choose the neighbours.

A cloud keeps such a column's distribution whoever the neighbours are. Matching on it would only
make new rows more like single real ones, and leave the related columns less well matched.
"""

from dataclasses import replace

import numpy as np

from .._io import Table
from .._structure import associations
from .search_space import SearchSpace, rounded_weights

# Added to each column's summed association, so that every column counts a little.
# 0.001 did as well on the tables of benchmarks/fidelity.
_FLOOR = 0.01


def association_space(space: SearchSpace, table: Table) -> SearchSpace:
    """Multiply each column of the standardized ``space`` by the root of its summed association."""
    types = space.types
    variables, strengths = associations(table, types)
    if not variables:
        return space
    found = rounded_weights(np.sqrt(strengths.sum(axis=1) + _FLOOR))
    # Columns past the limit on variables get a typical weight.
    weights = np.full(len(types.codes), np.median(found))
    weights[np.concatenate(variables)] = np.repeat(found, list(map(len, variables)))
    if space.divisors is not None:
        space = replace(space, divisors=space.divisors / weights[types.measured])
    if types.has_categories:
        first_flags = types.flags.positions[np.unique(types.flags.groups, return_index=True)[1]]
        space = replace(space, mismatch=weights[np.concatenate([types.coded, first_flags])])
    return space
