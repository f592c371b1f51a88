"""The search space: a table as points whose Euclidean distances decide the neighbours."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin

from .._io import Table
from .._structure import ColumnTypes, flags_on
from .._utils import Array, Matrix, canonical_csr, entry_rows
from .indicators import CategoryEncoder

# Dense points are faster up to this many columns, unless there are many levels to each variable.
_DENSE_WIDTH, _DENSE_WIDTH_PER_VARIABLE = 64, 8


@dataclass(frozen=True)
class SearchSpace:
    """Fills missing numbers, transforms, divides, and appends the categories, in that order.

    Attributes
    ----------
    categories : CategoryEncoder
    scaling : str, fitted transformer or None
    medians, divisors : ndarray or None
        For the measured columns, and for the transformer's output if there is one.
    mismatch : float or ndarray of shape (n_categories,)
        The distance between two levels.
    is_transformed, is_blanked : ndarray of shape (n_measured,) or None
        The measured columns that the transformer gets, and those that it gets as zeros.
    """

    categories: CategoryEncoder
    scaling: str | TransformerMixin | None
    medians: Array | None = None
    divisors: Array | None = None
    mismatch: float | Array = 1.0
    is_transformed: Array | None = None
    is_blanked: Array | None = None

    @property
    def types(self) -> ColumnTypes:
        return self.categories.types

    @property
    def n_variables(self) -> int:
        """The columns that count in distances. A category or one-hot group is one."""
        types = self.types
        return len(types.measured) + len(types.coded) + len(types.flags.is_complete)

    def embed(self, table: Table, dense_cells: int = 0) -> Matrix:
        """One point for each row, of any table with the fitted columns.

        All tables get the same storage, but for those of at most ``dense_cells`` coordinates.
        """
        types = self.types
        parts = [self.scaled_numbers(table)] if len(types.measured) else []
        if not types.has_categories:
            return parts[0] if parts else np.zeros((len(table), 1))
        flags = types.flags
        if not parts and not len(types.coded) and len(flags.groups) == len(flags.is_complete):
            # Where all columns are lone flags, one indicator each will do.
            on = flags_on(table.numbers(flags.positions), flags.off_values).astype(np.float64)
            return by_column(on, np.broadcast_to(self.mismatch, on.shape[1]), np.multiply)
        # Beside no number only ratios matter, and marks of exactly 1 make the search exact at once.
        values = np.divide(self.mismatch, np.sqrt(2) if parts else 1)
        for part in self.categories.indicators(table):
            factors = values[part.owners] if values.ndim else np.full(len(part.owners), values)
            parts.append(by_column(part.marks, factors, np.multiply))
        width = sum(part.shape[1] for part in parts)
        widest = min(_DENSE_WIDTH, _DENSE_WIDTH_PER_VARIABLE * self.n_variables)
        if width <= widest or width * len(table) <= dense_cells:
            return _side_by_side(parts, width)
        return canonical_csr(sparse.hstack(list(map(sparse.csr_array, parts)), format="csr"))

    def filled_numbers(self, table: Table) -> Matrix:
        numbers = table.numbers(self.types.measured)
        if numbers.dtype not in (np.float32, np.float64):
            numbers = numbers.astype(np.float64)
        if self.medians is not None:
            numbers = by_column(numbers, self.medians, lambda x, fill: np.where(x == x, x, fill))
        if self.is_blanked is not None and self.is_blanked.any():
            numbers = by_column(numbers, ~self.is_blanked, np.multiply)
        return numbers

    def scaled_numbers(self, table: Table) -> Matrix:
        numbers = self.filled_numbers(table)
        if self.is_transformed is not None:
            numbers = _transformed(self.scaling, numbers, self.is_transformed)
        return numbers if self.divisors is None else by_column(numbers, self.divisors, np.divide)


def _side_by_side(parts: list[Matrix], width: int) -> Array:
    """Like ``hstack``, but without first making each sparse part dense."""
    points, start = np.zeros((parts[0].shape[0], width)), 0
    for part in parts:
        if isinstance(part, np.ndarray):
            points[:, start : start + part.shape[1]] = part
        else:
            points[entry_rows(part), start + part.indices] = part.data
        start += part.shape[1]
    return points


def rounded_weights(weights: Array) -> Array:
    """Containers add up levels in different orders, which must not reach the distances."""
    return weights.astype(np.float32).astype(np.float64)


def by_column(numbers: Matrix, values: Array, combine: Callable[[Array, Array], Array]) -> Matrix:
    if isinstance(numbers, np.ndarray):
        return combine(numbers, values)
    cells = combine(numbers.data, values[numbers.indices])
    return sparse.csr_array((cells, numbers.indices, numbers.indptr), numbers.shape)


def _transformed(transformer: TransformerMixin, numbers: Matrix, chosen: Array) -> Matrix:
    """Transform a copy of the chosen columns, and put the others after them."""
    with warnings.catch_warnings():
        # A frozen transformer may have been fitted on the frame. Its names were checked.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        result = transformer.transform(numbers[:, np.flatnonzero(chosen)])
    if sparse.issparse(result) and chosen.all():
        return canonical_csr(result)
    # A global transform_output setting may have made it a data frame.
    result = np.asarray(result.toarray() if sparse.issparse(result) else result, np.float64)
    return result if chosen.all() else np.hstack([result, numbers[:, ~chosen]])
