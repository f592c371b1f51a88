"""Put two tables, from any containers, into one coding and one unit-free space."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._space import MemorySource, SearchSpace, fit_space
from .._tables import CATEGORY, CONTINUOUS, Column, ColumnTypes, DenseTable, Schema, Table
from .._utils import Array, Matrix, Workers, check_covariance_fits, check_fits, dense


@dataclass(frozen=True)
class Comparison:
    """The cells of both tables as floats, with categories numbered alike and NaN if missing."""

    schema: Schema
    cells: Array
    n_real: int
    # For the columns in which float64 cannot tell all integers apart
    exact_codes: dict[Any, Array]

    @classmethod
    def of(cls, real: Table, synthetic: Table) -> Self:
        schema, n_columns = real.schema, len(real.schema.kinds)
        positions = _matching_positions(schema, synthetic.schema)
        check_covariance_fits(len(schema.numeric))
        check_fits(
            "Dense copies of both tables",
            24 * n_columns * (len(real) + len(synthetic)),
            "Pass fewer rows or columns.",
        )
        cells = np.empty((len(real) + len(synthetic), n_columns), order="F")
        for table, part, order in (
            (real, cells[: len(real)], np.arange(n_columns)),
            (synthetic, cells[len(real) :], positions),
        ):
            table.check_and_find_missing(Workers())
            wanted = np.searchsorted(table.schema.numeric, order[schema.numeric])
            part[:, schema.numeric] = dense(table.numbers())[:, wanted]
        for index in schema.categorical:
            cells[:, index] = _shared_codes(real.column(index), synthetic.column(positions[index]))
        exact_codes = {
            index: _shared_codes(real.column(index), synthetic.column(positions[index]))
            for index in np.flatnonzero((np.abs(cells) >= 2**53).any(axis=0)).tolist()
        }
        return cls(schema, cells, len(real), exact_codes)

    @property
    def real(self) -> Array:
        return self.cells[: self.n_real]

    @property
    def synthetic(self) -> Array:
        return self.cells[self.n_real :]

    def points(self) -> tuple[Matrix, Matrix]:
        """Both tables, standardized by the real one."""
        schema = replace(self.schema, storage="columns" if self.schema.is_time.any() else "dense")
        source = MemorySource(DenseTable(self.real, schema), Workers())
        source.has_missing = bool(np.isnan(self.cells).any())
        space = standard_space(source)
        points = space.embed(DenseTable(self.cells, schema))
        return points[: self.n_real], points[self.n_real :]


def standard_space(source: MemorySource) -> SearchSpace:
    types = ColumnTypes(np.where(source.table.schema.is_category, CATEGORY, CONTINUOUS))
    return fit_space(source, types, "standard")


def _matching_positions(real: Schema, synthetic: Schema) -> Array:
    """Pair columns by name where both tables have names, and otherwise by position."""
    names, others = list(real.names), list(synthetic.names)
    positions = np.arange(len(names))
    if names != others and all(isinstance(name, str) for name in names + others):
        unpaired = sorted(set(names) ^ set(others), key=str) or [
            n for n in names if names.count(n) > 1
        ]
        if unpaired:
            raise ValueError(f"real and synthetic do not pair up in the columns {unpaired}.")
        positions = np.array([others.index(name) for name in names])
    if len(names) != len(others):
        raise ValueError(f"real has {len(names)} columns, but synthetic has {len(others)}.")
    for index in real.numeric:
        if (kind := synthetic.kinds[positions[index]]) == "category":
            raise ValueError(
                f"Column {names[index]!r} is a {real.kinds[index]} in real but a {kind} in "
                "synthetic. Convert it, or list it in categorical_features."
            )
    return positions


def _shared_codes(*columns: Column) -> Array:
    numbering: dict[Any, int] = {}
    parts = []
    for column in columns:
        codes, levels = column.levels()
        shared = [numbering.setdefault(level, len(numbering)) for level in levels]
        parts.append(np.array([*shared, np.nan])[codes])
    return np.concatenate(parts)


def correlations(numbers: Array) -> Array:
    """Pearson correlations over the rows that have both cells; NaN where there is none."""
    present = ~np.isnan(numbers)
    # Subtracting a real cell first keeps the digits, and makes a constant column exactly 0.
    anchor = numbers[present.argmax(axis=0), np.arange(numbers.shape[1])]
    values = np.where(present, numbers - anchor, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        values /= np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
        weights = present.astype(float)
        counts, sums = weights.T @ weights, values.T @ weights
        variances = (values**2).T @ weights - sums**2 / counts
        covariances = values.T @ values - sums * sums.T / counts
        scales = np.sqrt(variances * variances.T)
        return np.clip(np.where(scales > 0, covariances / scales, np.nan), -1, 1)


def mean_of_defined(values: Any) -> float:
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    return float(values.mean()) if len(values) else np.nan


def correlation_error(real: Array, synthetic: Array) -> float:
    """The mean absolute difference between two correlation matrices, off the diagonal."""
    return mean_of_defined(np.abs(real - synthetic)[np.triu_indices(len(real), 1)])
