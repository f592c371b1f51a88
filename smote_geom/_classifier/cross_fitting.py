"""Fit a pipeline's transformers that have their own ``cv``, such as TargetEncoder, on real rows.

New rows repeat their parents' categories, so on resampled rows every fold would hold copies of
the very labels that cross-fitting is there to hide.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._io import read_table
from .._utils import Array, Matrix, dense
from .chain import transformed_by, with_steps
from .fit_parameters import parameters_at, parts_of, reaches, take
from .lineage import Resampling

# Of a column's largest value. Below it, fit_transform and transform differ only by rounding.
_ROUNDING = 1e-4


def cross_validates(part: BaseEstimator) -> bool:
    return getattr(part, "cv", "prefit") != "prefit"


@contextmanager
def cross_fitting_on_real_rows(
    estimator: BaseEstimator, resampling: Resampling, parameters: dict[str, Any], per_row: list[str]
) -> Iterator[dict[str, Any]]:
    """Fit the steps up to the last such transformer, and keep the pipeline from fitting them again.

    It yields the parameters that the other steps still need.
    """
    leading = _leading_steps(estimator) if resampling.has_new_rows else None
    if leading is None:
        yield parameters
        return
    own = {key: parameters[key] for key in parameters if reaches(leading, "fit_transform", key)}
    at_real_rows = parameters_at(resampling.real.positions, own, per_row)
    training_rows = _fit_and_transform_resampled(leading, resampling, at_real_rows)
    with _standing_in(estimator, leading, training_rows):
        used_up = [key for key in own if not reaches(estimator, "fit", key)]
        yield {key: value for key, value in parameters.items() if key not in used_up}


def _leading_steps(estimator: BaseEstimator) -> Pipeline | None:
    """A copy of the pipeline that ends at that transformer, if it has one before any sampler."""
    if not isinstance(estimator, Pipeline):
        return None
    leading, (name, last) = None, estimator.steps[-1]
    for count, (_, step) in enumerate(estimator.steps[:-1], start=1):
        if hasattr(step, "fit_resample"):
            return leading
        if any(map(cross_validates, parts_of(step))):
            leading = with_steps(estimator, estimator.steps[:count])
    inner = _leading_steps(last)
    return (
        leading if inner is None else with_steps(estimator, [*estimator.steps[:-1], (name, inner)])
    )


@contextmanager
def _standing_in(pipeline: Pipeline, leading: Pipeline, training_rows: Any) -> Iterator[None]:
    """Afterwards the pipeline has the fitted steps of ``leading``."""
    is_nested = len(leading.steps) == len(pipeline.steps)
    fitted = leading.steps[:-1] if is_nested else leading.steps
    stand_in = _FittedSteps(partial(transformed_by, fitted), training_rows)
    pipeline.steps = [("fitted on real rows", stand_in), *pipeline.steps[len(fitted) :]]
    try:
        with _standing_in(pipeline[-1], leading[-1], training_rows) if is_nested else nullcontext():
            yield
    finally:
        pipeline.steps = fitted + pipeline.steps[1:]


class _FittedSteps(BaseEstimator):
    """Stands in for the leading steps, which still have to transform any validation set."""

    def __init__(self, function: Callable[[Any], Any], training_rows: Any) -> None:
        self.function, self.training_rows = function, training_rows

    def fit_transform(self, X: Any, y: Any) -> Any:
        return self.training_rows

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return self.function(X)

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _fit_and_transform_resampled(
    steps: Pipeline, resampling: Resampling, parameters: dict[str, Any]
) -> Any:
    """Each row gets the change that cross-fitting makes to its parent."""
    real = resampling.real
    # A step may work in place, so each pass gets a copy.
    first, second = take(np.arange(len(real)), real.X, real.X)
    cross_fitted = _numbers(steps.fit_transform(first, real.y, **parameters))
    plain = _numbers(steps.transform(second))
    try:
        transformed = steps.transform(resampling.X)
    except ValueError as error:
        error.add_note(
            "This step was fitted on the real rows, and is now given new ones. If it encodes a "
            "column of numbers, make that column a category in the sampler."
        )
        raise
    changed = np.flatnonzero(_largest(cross_fitted - plain) > _ROUNDING * _largest(plain))
    if not len(changed):
        return transformed
    cross_fitted, plain, own = (
        dense(one[:, changed]) for one in (cross_fitted, plain, _numbers(transformed))
    )
    # A code of another category than the parent's would leak, so codes are the parent's outright.
    is_code = [2 * len(np.unique(column)) <= len(column) for column in plain.T]
    offsets = np.where(is_code, 0, own - plain[resampling.sources])
    return _with_columns(transformed, changed, cross_fitted[resampling.sources] + offsets)


def _numbers(table: Any) -> Matrix:
    """All columns, with 0 for each cell that is no finite number."""
    table = read_table(table, column_types="dtypes", spellings={})
    numeric = table.schema.numeric
    if table.schema.storage == "sparse":
        numbers = sparse.csr_array(table.numbers(), dtype=np.float64, copy=True)
        numbers.data[~np.isfinite(numbers.data)] = 0
        return numbers
    numbers = np.zeros((len(table), len(table.schema.names)))
    numbers[:, numeric] = table.numbers(numeric)
    return np.nan_to_num(numbers, copy=False, posinf=0, neginf=0)


def _largest(numbers: Matrix) -> Array:
    return np.ravel(dense(abs(numbers).max(axis=0)))


def _with_columns(table: Any, positions: Array, cells: Array) -> Any:
    if sparse.issparse(table):
        others = np.setdiff1d(np.arange(table.shape[1]), positions)
        joined = sparse.hstack(
            [table.tocsr()[:, others], sparse.csr_array(cells)], format="csr", dtype=table.dtype
        )
        return type(table)(joined[:, np.argsort(np.append(others, positions))])
    if isinstance(table, np.ndarray):
        table = table.copy()
        table[:, positions] = cells
        return table
    frame = nw.from_native(table, eager_only=True)
    return frame.with_columns(
        nw.new_series(frame.columns[position], column, backend=frame.implementation)
        for position, column in zip(positions, cells.T, strict=True)
    ).to_native()
