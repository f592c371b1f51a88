"""The search space: a table as points whose Euclidean distances decide the neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer

from .._tables import Schema, Table
from .._utils import Array, Matrix, canonical_csr, dense
from .column_statistics import ColumnStatistics

# Up to this many columns, dense points are faster and suit every metric.
_DENSE_WIDTH = 64
_SPREADS: dict[str, Callable[[ColumnStatistics], Array]] = {
    "standard": ColumnStatistics.deviations,
    "robust": ColumnStatistics.robust_deviations,
    "minmax": ColumnStatistics.ranges,
}


@dataclass(frozen=True)
class SearchSpace:
    """Fills missing numbers, transforms, divides, and appends the categories, in that order."""

    scaling: Any
    medians: Array | None = None
    divisors: Array | None = None
    indicator_value: float = 1.0

    def embed(self, table: Table) -> Matrix:
        """Points are comparable only within one call, which numbers the category levels."""
        if not len(table.schema.categorical):
            return self.scaled_numbers(table)
        parts = [table.indicators() * self.indicator_value]
        if len(table.schema.numeric):
            parts.insert(0, self.scaled_numbers(table))
        if sum(part.shape[1] for part in parts) <= _DENSE_WIDTH:
            return np.hstack([dense(part) for part in parts])
        return canonical_csr(sparse.hstack(list(map(sparse.csr_array, parts)), format="csr"))

    def scaled_numbers(self, table: Table) -> Matrix:
        numbers = table.numbers()
        if numbers.dtype not in (np.float32, np.float64):
            numbers = numbers.astype(np.float64)
        if self.medians is not None:
            numbers = _by_column(numbers, self.medians, lambda x, fill: np.where(x == x, x, fill))
        if hasattr(self.scaling, "transform"):
            numbers = _transformed(self.scaling, numbers, _is_time(table.schema))
        return numbers if self.divisors is None else _by_column(numbers, self.divisors, np.divide)


def fit_space(table: Table, scaling: Any, has_missing: bool) -> SearchSpace:
    schema = table.schema
    if not hasattr(scaling, "transform"):
        return named_space(
            schema, scaling, has_missing, lambda: ColumnStatistics.of(table.numbers())
        )
    is_time = _is_time(schema)
    parts = [scaling, *scaling.get_params().values()] if hasattr(scaling, "get_params") else []
    if not _is_all_numbers(schema) and any(isinstance(p, ColumnTransformer) for p in parts):
        raise ValueError(
            "scaling has a ColumnTransformer, but is given only the number columns of X, so its "
            "positions would not be those of X. Pass a named scaling or a plain transformer."
        )
    if is_time.all():
        return fit_space(table, None, has_missing)
    filled = SearchSpace(
        None, ColumnStatistics.of(table.numbers()).medians() if has_missing else None
    )
    numbers = filled.scaled_numbers(table)
    # Indexing copies, so a transformer that works in place cannot touch the caller's data.
    space = replace(filled, scaling=clone(scaling).fit(numbers[:, np.flatnonzero(~is_time)]))
    if _is_all_numbers(schema):
        return space
    statistics = ColumnStatistics.of(space.scaled_numbers(table))
    width = len(statistics.low)
    return _with_other_kinds(space, statistics, np.arange(width) >= width - is_time.sum())


def named_space(
    schema: Schema, scaling: str | None, has_missing: bool, measure: Callable[[], ColumnStatistics]
) -> SearchSpace:
    """Fit a named scaling. ``measure`` reads the data, and is called only if need be."""
    plain = _is_all_numbers(schema)
    if scaling == "auto":
        scaling = None if plain else "standard"
    if not len(schema.numeric) or (plain and scaling is None and not has_missing):
        return SearchSpace(scaling)
    statistics = measure()
    spreads = None if scaling is None else _SPREADS[scaling](statistics)
    space = SearchSpace(
        scaling,
        medians=statistics.medians() if has_missing else None,
        # Dividing by infinity makes a constant column count for nothing, under any metric.
        divisors=None if spreads is None else np.where(spreads > 0, spreads, np.inf),
    )
    return space if plain else _with_other_kinds(space, statistics, _is_time(schema))


def _with_other_kinds(
    space: SearchSpace, statistics: ColumnStatistics, is_time: Array
) -> SearchSpace:
    """Give times and category mismatches the typical spread of the scaled numbers."""
    divisors = np.ones(len(is_time)) if space.divisors is None else space.divisors
    deviations = divisors if space.scaling == "standard" else statistics.deviations()
    varies = (deviations > 0) & (deviations < np.inf)
    spreads = deviations[varies & ~is_time] / divisors[varies & ~is_time]
    typical = float(np.median(spreads)) if len(spreads) else 1.0
    divisors = np.where(is_time, np.where(varies, deviations / typical, np.inf), divisors)
    # A mismatch differs in two indicator columns.
    return replace(space, divisors=divisors, indicator_value=typical / np.sqrt(2))


def _is_all_numbers(schema: Schema) -> bool:
    return bool((schema.kinds == "number").all())


def _is_time(schema: Schema) -> Array:
    return schema.kinds[schema.numeric] == "time"


def _by_column(numbers: Matrix, values: Array, combine: Callable[[Array, Array], Array]) -> Matrix:
    if isinstance(numbers, np.ndarray):
        return combine(numbers, values)
    cells = combine(numbers.data, values[numbers.indices])
    return sparse.csr_array((cells, numbers.indices, numbers.indptr), numbers.shape)


def _transformed(transformer: Any, numbers: Matrix, is_time: Array) -> Matrix:
    """Transform a copy of the number columns, and put the times after them."""
    result = transformer.transform(numbers[:, np.flatnonzero(~is_time)])
    if sparse.issparse(result) and not is_time.any():
        return canonical_csr(result)
    # A global transform_output setting may have made it a data frame.
    result = np.asarray(result.toarray() if sparse.issparse(result) else result, np.float64)
    return np.hstack([result, numbers[:, is_time]]) if is_time.any() else result
