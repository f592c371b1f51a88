"""The steps of ``ResampledClassifier.fit``: set rows aside, resample, and fit the estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._utils import Array
from . import validation
from .chain import adds_rows, source_rows
from .fit_parameters import (
    check_weights_are_counts,
    checked_weights,
    last_step,
    length_of,
    names_at_last_step,
    per_row_keywords,
    repeated_rows,
    take,
    takes_weights,
    weight_keyword,
)


class _Rows:
    """X and y, and the position in the caller's X of each of their rows."""

    def __init__(self, X: Any, y: Any, positions: Array) -> None:
        self.X, self.y, self.positions = X, y, positions

    def take(self, rows: Array) -> "_Rows":
        X, y = take(rows, self.X, self.y)
        return _Rows(X, y, self.positions[rows])


def fit_on_resampled_rows(
    samplers: list[BaseEstimator],
    estimator: BaseEstimator,
    X: Any,
    y: Any,
    sample_weight: object,
    parameters: dict[str, Any],
) -> None:
    """Fit the samplers and the estimator in place. ``parameters`` are for ``estimator.fit``."""
    n_rows, final = length_of(X) or 0, last_step(estimator)
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    parameters, counts = _with_weights(parameters, weights, estimator)
    names = names_at_last_step(estimator, (k for k, v in parameters.items() if v is not None))
    final_weights = None
    if "sample_weight" in names:
        final_weights = checked_weights(parameters[names["sample_weight"]], n_rows)

    real = _Rows(X, y, np.arange(n_rows))
    for one in (weights, final_weights):
        if samplers and one is not None and not one[real.positions].all():
            real = real.take(np.flatnonzero(one[real.positions]))

    held_out = None
    if adds_rows(samplers) and "X_val" not in names:
        validation.settle_early_stopping(estimator, len(real.positions))
        if validation.wants_validation_set(final):
            parts = validation.split_off_validation(final, real.y, len(real.positions))
            real, held_out = map(real.take, parts)

    X, y = real.X, real.y
    for sampler in samplers:
        X, y = sampler.fit_resample(X, y)
    if adds_rows(samplers):
        is_served = held_out is not None or "X_val" in names
        validation.warn_of_validation_on_new_rows(estimator, final if is_served else None)

    per_row = per_row_keywords(parameters, names, n_rows)
    if per_row or counts is not None:
        sources = source_rows(samplers, real.positions, per_row or ["sample_weight"])
        if counts is not None:
            repeats = repeated_rows(counts[sources], np.shape(X)[1])
            X, y, sources = take(repeats, X, y, sources)
        parameters |= {keyword: take(sources, parameters[keyword])[0] for keyword in per_row}

    if held_out is None:
        estimator.fit(X, y, **parameters)
        return
    balance = validation.class_growth(held_out.y, real.y, y)
    if final_weights is not None:
        balance *= final_weights[held_out.positions]
    validation_set = {"X_val": held_out.X, "y_val": held_out.y, "sample_weight_val": balance}
    validation.fit_with_validation(estimator, X, y, parameters, validation_set)


def _with_weights(
    parameters: dict[str, Any], weights: Array | None, estimator: BaseEstimator
) -> tuple[dict[str, Any], Array | None]:
    """Add the weights to the parameters, or else return how often to repeat each row.

    Bagging draws its rows as whole-number weights, also for an estimator that takes none.
    """
    if weights is None or (keyword := weight_keyword(estimator)) is None:
        return dict(parameters), None
    if takes_weights(estimator):
        if parameters.get(keyword) is not None:
            # A pipeline's last step can also be given weights by its own name.
            weights = weights * checked_weights(parameters[keyword], len(weights))
        return parameters | {keyword: weights}, None
    check_weights_are_counts(weights, estimator)
    return dict(parameters), weights
