"""The steps of ``ResampledClassifier.fit``: set rows aside, resample, and fit the estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._utils import Array
from . import validation
from .chain import adds_rows
from .cross_fitting import cross_fitting_on_real_rows
from .fit_parameters import (
    are_counts,
    check_weights_are_counts,
    checked_weights,
    is_refusal_of_weights,
    last_step,
    names_at_last_step,
    per_row_keywords,
    takes_weights,
    weight_keyword,
)
from .lineage import Resampling, Rows


def fit_on_resampled_rows(
    samplers: list[BaseEstimator],
    estimator: BaseEstimator,
    X: Any,
    y: Any,
    sample_weight: object,
    parameters: dict[str, Any],
) -> None:
    """Fit the samplers and the estimator in place. ``parameters`` are for ``estimator.fit``."""
    given = Rows.all_of(X, y)
    if sample_weight is None:
        return _fit(samplers, estimator, given, parameters)
    weights, keyword = checked_weights(sample_weight, len(given)), weight_keyword(estimator)
    weighty = given.with_weight(weights)
    if keyword is None:
        return _fit(samplers, estimator, weighty, parameters)
    if takes_weights(estimator):
        # A pipeline's last step can also be given weights by its own name.
        own = parameters.get(keyword)
        joint = weights if own is None else weights * checked_weights(own, len(given))
        rows = weighty if samplers else given
        try:
            return _fit(samplers, estimator, rows, parameters | {keyword: joint})
        except (TypeError, ValueError) as error:
            # A wrapper that takes any keyword tells only now whether it takes weights.
            if not (is_refusal_of_weights(error) and are_counts(weights)):
                raise
    # Bagging draws its rows as whole-number weights, also for an estimator that takes none.
    check_weights_are_counts(weights, estimator)
    return _fit(samplers, estimator, weighty, parameters, counts=weights)


def _fit(
    samplers: list[BaseEstimator],
    estimator: BaseEstimator,
    real: Rows,
    parameters: dict[str, Any],
    counts: Array | None = None,
) -> None:
    """``counts`` says for each given row how often to repeat it, and the new rows around it."""
    names = names_at_last_step(estimator, (k for k, v in parameters.items() if v is not None))
    weights, keyword = None, names.get("sample_weight")
    if keyword is not None:
        weights = checked_weights(parameters[keyword], real.n_given)
        parameters = parameters | {keyword: weights}
        real = real.with_weight(weights) if samplers else real
    per_row = per_row_keywords(parameters, names, real.n_given)

    # What the last step gets beside the parameters, or in their place
    additions: dict[str, Any] = {}
    if adds_rows(samplers):
        real, additions = validation.set_rows_aside(estimator, real, "X_val" in names, weights)
    resampling = Resampling(samplers, real)
    # A guessed parent is good enough for a bootstrap's counts, and for equal weights.
    may_guess = weights is not None and (are_counts(weights) or not np.ptp(weights))
    resampling.check_sources_are_known([k for k in per_row if k != keyword or not may_guess])
    if counts is not None:
        resampling.repeat(counts)
    balance: dict[str, Any] = {}
    if samplers:
        final, passed = last_step(estimator), {name: parameters[names[name]] for name in names}
        balance = validation.weights_like_training(final, passed, additions, resampling)

    with cross_fitting_on_real_rows(estimator, resampling, parameters, per_row) as remaining:
        if resampling.has_new_rows:
            validation.warn_of_validation_on_new_rows(estimator, "X_val" in names | additions)
        arguments = estimator, resampling.X, resampling.y, resampling.following(remaining, per_row)
        try:
            validation.fit_with_additions(*arguments, additions | balance)
        except TypeError as error:
            # The user's own metric need not take weights, and says so in the first round.
            if not (balance and is_refusal_of_weights(error)):
                raise
            validation.fit_with_additions(*arguments, additions)
    resampling.renumber_by_given_rows()
