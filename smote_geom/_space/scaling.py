"""Fit the ``scaling`` parameter: how much each column counts in the distance.

Named scalings do not centre, which would change cosine neighbours and fill sparse data.
"""

from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import TypeAlias

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.compose import ColumnTransformer

from .._structure import CONTINUOUS, IDENTIFIER, ColumnTypes
from .._utils import Array
from .column_statistics import ColumnStatistics
from .indicators import CategoryEncoder
from .search_space import SearchSpace
from .source import Source

Scaling: TypeAlias = str | TransformerMixin | None

# Leaves room for a time, which can lie very many of its own spreads from 0, not to overflow.
_LARGEST_SPREAD = 1e120
_SPREADS: dict[str, Callable[[ColumnStatistics], Array]] = {
    "standard": ColumnStatistics.deviations,
    "relevance": ColumnStatistics.deviations,
    "association": ColumnStatistics.deviations,
    "robust": ColumnStatistics.robust_deviations,
    "minmax": ColumnStatistics.ranges,
}


def fit_space(
    source: Source,
    types: ColumnTypes,
    scaling: Scaling,
    labels: Array | None = None,
    *,
    expects_others: bool = False,
) -> SearchSpace:
    """``"relevance"`` and ``"association"`` give the standardized space, to be weighted next.

    With ``expects_others``, the space also suits rows with gaps and levels that the source lacks.
    """
    if scaling is not None and not isinstance(scaling, str):
        return _fit_transformer(source, types, scaling, labels)
    schema, measured = source.subset.schema, types.measured
    categories = CategoryEncoder.fit(source, types, expects_others)
    has_missing = source.has_missing or expects_others
    # Times and ranks have no unit that the numbers share.
    is_unitless = (schema.is_time | schema.is_category)[measured]
    has_one_unit = not types.has_categories and not is_unitless.any()
    if scaling == "auto":
        scaling = None if has_one_unit else "standard"
    if not len(measured) or (has_one_unit and scaling is None and not has_missing):
        return SearchSpace(categories, scaling)
    low, high = _table_range(source, measured)
    statistics = ColumnStatistics(
        source.subset.table.numbers(measured), low, high, source.subset.n_rows
    )
    spreads = None if scaling is None else _SPREADS[scaling](statistics)
    space = SearchSpace(
        categories,
        scaling,
        medians=statistics.medians() if has_missing or is_unitless.any() else None,
        # Dividing by infinity makes a constant column count for nothing, under any metric.
        divisors=None if spreads is None else np.where(spreads > 0, spreads, np.inf),
    )
    return space if has_one_unit else _with_other_kinds(space, statistics, is_unitless)


def _table_range(source: Source, positions: Array) -> tuple[Array, Array]:
    """The lowest and highest values of some columns. Ranks are those of the subset."""
    low, high = (edge[positions] for edge in source.extremes())
    is_ranked = source.subset.schema.is_category[positions]
    if is_ranked.any():
        ranks = source.subset.table.numbers(positions[is_ranked])
        low[is_ranked], high[is_ranked] = np.fmin.reduce(ranks), np.fmax.reduce(ranks)
    return low, high


def _fit_transformer(
    source: Source, types: ColumnTypes, transformer: TransformerMixin, labels: Array | None
) -> SearchSpace:
    """A transformer gets every number column, whatever its type, so that positions stay put."""
    table = source.subset.whole
    assert table is not None
    schema = table.schema
    parts = [transformer, *getattr(transformer, "get_params", dict)().values()]
    if not schema.is_all_numbers and any(isinstance(part, ColumnTransformer) for part in parts):
        raise ValueError(
            "scaling has a ColumnTransformer, but is given only the number columns of X, so its "
            "positions would not be those of X. Pass a named scaling or a plain transformer."
        )
    is_number = ~schema.is_category & ~schema.is_time
    if not is_number.any():
        return fit_space(source, types, None)
    codes = np.where(is_number, CONTINUOUS, types.codes).astype(np.uint8)
    distance_types = ColumnTypes(codes, flags=types.flags.only(~is_number[types.flags.positions]))
    measured = distance_types.measured
    chosen = is_number[measured]
    has_gaps = source.has_missing or not chosen.all()
    filled = SearchSpace(
        CategoryEncoder.fit(source, distance_types, expects_others=False),
        None,
        medians=ColumnStatistics.of(table.numbers(measured)).medians() if has_gaps else None,
        is_blanked=types.codes[measured] == IDENTIFIER,
    )
    # Indexing copies, so a transformer that works in place cannot touch the caller's data.
    fitted = clone(transformer).fit(filled.filled_numbers(table)[:, np.flatnonzero(chosen)], labels)
    _check_names(fitted, [schema.names[at] for at in measured[chosen]])
    space = replace(filled, scaling=fitted, is_transformed=chosen)
    if chosen.all() and not distance_types.has_categories:
        return space
    statistics = ColumnStatistics.of(space.scaled_numbers(table))
    width = len(statistics.low)
    return _with_other_kinds(space, statistics, np.arange(width) >= width - (~chosen).sum())


def _check_names(fitted: TransformerMixin, names: list[object]) -> None:
    expected = list(getattr(fitted, "feature_names_in_", names))
    if expected != names and all(isinstance(name, str) for name in names):
        raise ValueError(
            f"scaling was fitted on the columns {expected[:20]}, but is given the number columns "
            f"of X, {names[:20]}. Fit it on those, in that order."
        )


def _with_other_kinds(
    space: SearchSpace, statistics: ColumnStatistics, is_unitless: Array
) -> SearchSpace:
    """Give times, ranks and category mismatches the typical spread of the scaled numbers."""
    divisors = np.ones(len(is_unitless)) if space.divisors is None else space.divisors
    is_standard = space.scaling in ("standard", "relevance", "association")
    deviations = divisors if is_standard else statistics.deviations()
    varies = (deviations > 0) & (deviations < np.inf)
    spreads = deviations[varies & ~is_unitless] / divisors[varies & ~is_unitless]
    typical = min(median(spreads.tolist()), _LARGEST_SPREAD) if len(spreads) else 1.0
    divisors = np.where(is_unitless, np.where(varies, deviations / typical, np.inf), divisors)
    return replace(space, divisors=divisors, mismatch=typical)
