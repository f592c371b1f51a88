"""Keep new rows out of an estimator's own validation.

A new row lies next to its parents, so a model that has memorized them scores well on it.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._io import Target, read_target
from .._utils import Array, warn
from .fit_parameters import length_of

# What early_stopping="auto" means in scikit-learn's histogram gradient boosting.
_AUTO_STOPS_ABOVE_ROWS = 10_000


def settle_early_stopping(estimator: BaseEstimator, n_real_rows: int) -> None:
    """Let the real rows decide "auto", so that resampling does not turn early stopping on."""
    for part in _predictors_in(estimator):
        if getattr(part, "early_stopping", None) == "auto":
            part.set_params(early_stopping=n_real_rows > _AUTO_STOPS_ABOVE_ROWS)


def wants_validation_set(step: BaseEstimator) -> bool:
    return _stops_early(step) and all(
        has_fit_parameter(step, name) for name in ("X_val", "y_val", "sample_weight_val")
    )


def split_off_validation(step: BaseEstimator, y: Any, n_rows: int) -> list[Array]:
    """The positions of the training rows and of the validation rows, each in order."""
    parts = train_test_split(
        np.arange(n_rows),
        test_size=step.validation_fraction,
        stratify=read_target(y, n_rows).codes,
        random_state=getattr(step, "random_state", None),
    )
    return [np.sort(part) for part in parts]


def class_growth(y_validation: Any, y_before: Any, y_after: Any) -> Array:
    """For each validation row, the factor by which resampling enlarged its class.

    With these weights, the validation loss is the one that training lowers. Without them it
    also falls as the model learns to tell new rows from real ones, even on pure noise.
    """
    validation, before, after = map(_target, (y_validation, y_before, y_after))
    old, new = (dict(zip(one.labels, one.counts, strict=True)) for one in (before, after))
    factors = [new.get(label, 0) / old.get(label, 1) for label in validation.labels]
    return np.array(factors)[validation.codes]


def warn_of_validation_on_new_rows(estimator: BaseEstimator, served: object) -> None:
    """``served`` is the step that has a validation set of real rows, if there is one."""
    for part in _predictors_in(estimator):
        name = type(part).__name__
        if _stops_early(part) and part is not served:
            warn(
                f"{name} stops early on a share of the resampled rows and cannot be given real "
                "ones here, so it will stop too late. Turn its early stopping off, and tune the "
                "number of iterations by cross-validation around ResampledClassifier."
            )
        elif getattr(part, "cv", "prefit") != "prefit":
            warn(
                f"{name} cross-validates on the resampled rows, which flatters models that "
                "overfit. Put ResampledClassifier inside the search or the calibration instead."
            )


def fit_with_validation(
    estimator: BaseEstimator, X: Any, y: Any, parameters: dict[str, Any], held_out: dict[str, Any]
) -> None:
    """Fit, giving the last step ``held_out``: its X_val, y_val and sample_weight_val."""
    pipelines, step = [], estimator
    while isinstance(step, Pipeline):
        pipelines.append(step)
        name, step = step.steps[-1]
    if not pipelines:
        estimator.fit(X, y, **parameters | held_out)
        return
    innermost = pipelines[-1]
    innermost.steps = [*innermost.steps[:-1], (name, _ValidatedStep(step, pipelines, held_out))]
    estimator.fit(X, y, **parameters)
    innermost.steps[-1] = name, step


class _ValidatedStep(BaseEstimator):
    """Stands in for a pipeline's last step, since X_val can only be transformed mid-fit.

    A pipeline's own ``transform_input`` would need metadata routing to be switched on.
    """

    def __init__(
        self, step: BaseEstimator, pipelines: list[Pipeline], held_out: dict[str, Any]
    ) -> None:
        self.step, self.pipelines, self.held_out = step, pipelines, held_out

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        X_val = self.held_out["X_val"]
        for pipeline in self.pipelines:
            for _, transformer in pipeline.steps[:-1]:
                if hasattr(transformer, "transform"):
                    X_val = transformer.transform(X_val)
        self.step.fit(X, y, **parameters | self.held_out | {"X_val": X_val})
        return self

    def get_metadata_routing(self) -> object:
        return get_routing_for_object(self.step)


def _stops_early(step: BaseEstimator) -> bool:
    """Gradient boosting has no ``early_stopping``: ``n_iter_no_change`` switches it on."""
    switch = getattr(step, "early_stopping", getattr(step, "n_iter_no_change", None))
    return bool(switch) and getattr(step, "validation_fraction", None) is not None


def _predictors_in(estimator: BaseEstimator) -> list[BaseEstimator]:
    """The estimator and the models nested in it, except frozen ones, which fit leaves alone."""
    parts = [estimator, *estimator.get_params().values()]
    frozen = {id(part.estimator) for part in parts if isinstance(part, FrozenEstimator)}
    fitted = [part for part in parts if id(part) not in frozen and hasattr(part, "predict")]
    return [part for part in fitted if not isinstance(part, type | FrozenEstimator)]


def _target(y: Any) -> Target:
    return read_target(y, length_of(y) or 0)
