"""Fit a pipeline's transformers that have their own ``cv``, such as TargetEncoder, on real rows.

New rows repeat their parents' categories, so on resampled rows every fold would hold copies of
the very labels that cross-fitting is there to hide.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from .._io import read_table
from .._utils import Array, Matrix, dense
from .chain import with_steps
from .fit_parameters import is_routing, parameters_at, parts_of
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
    n_leading = _count_leading_steps(estimator) if resampling.has_new_rows else 0
    if not n_leading:
        yield parameters
        return
    leading = with_steps(estimator, estimator.steps[:n_leading])
    trailing = with_steps(estimator, estimator.steps[n_leading:])
    own = _meant_for(leading, "fit_transform", parameters)
    used_up = own.keys() - _meant_for(trailing, "fit", parameters)
    own = parameters_at(resampling.real.positions, own, per_row)
    training_rows = _fit_and_transform_resampled(leading, resampling, own)
    stand_in = leading.steps[0][0], _FittedSteps(leading.transform, training_rows)
    estimator.steps = [stand_in, *trailing.steps]
    try:
        yield {keyword: value for keyword, value in parameters.items() if keyword not in used_up}
    finally:
        estimator.steps = leading.steps + estimator.steps[1:]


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


def _count_leading_steps(estimator: BaseEstimator) -> int:
    n_leading, steps = 0, estimator.steps if isinstance(estimator, Pipeline) else []
    for place, (_, step) in enumerate(steps[:-1]):
        if hasattr(step, "fit_resample"):
            break
        if any(map(cross_validates, parts_of(step))):
            n_leading = place + 1
    return n_leading


def _meant_for(steps: Pipeline, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if is_routing():
        keywords = get_routing_for_object(steps).consumes(method, list(parameters))
    else:
        keywords = {key for key in parameters if key.partition("__")[0] in steps.named_steps}
    return {keyword: parameters[keyword] for keyword in keywords}


def _fit_and_transform_resampled(
    steps: Pipeline, resampling: Resampling, parameters: dict[str, Any]
) -> Any:
    """In each column that cross-fitting changes, a new row takes its parent's cell."""
    real = resampling.real
    cross_fitted = _numbers(steps.fit_transform(real.X, real.y, **parameters))
    plain = _numbers(steps.transform(real.X))
    changed = np.flatnonzero(_largest(cross_fitted - plain) > _ROUNDING * _largest(plain))
    transformed = steps.transform(resampling.X)
    if not len(changed):
        return transformed
    return _with_columns(transformed, changed, cross_fitted[:, changed][resampling.sources])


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


def _with_columns(table: Any, positions: Array, cells: Matrix) -> Any:
    if sparse.issparse(table):
        others = np.setdiff1d(np.arange(table.shape[1]), positions)
        joined = sparse.hstack([table.tocsr()[:, others], cells], format="csr", dtype=table.dtype)
        return type(table)(joined[:, np.argsort(np.append(others, positions))])
    if isinstance(table, np.ndarray):
        table = table.copy()
        table[:, positions] = cells
        return table
    frame = nw.from_native(table, eager_only=True)
    return frame.with_columns(
        nw.new_series(frame.columns[position], column, backend=frame.implementation)
        for position, column in zip(positions, dense(cells).T, strict=True)
    ).to_native()
