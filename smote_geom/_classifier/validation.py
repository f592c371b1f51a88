"""Make an estimator's own validation real: no new rows, and the class balance of training.

A new row lies next to its parents, so a model that has memorized them scores well on it.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._io import Target
from .._utils import Array, warn
from .chain import transformed_by
from .cross_fitting import cross_validates
from .fit_parameters import last_step, parts_of
from .lineage import Resampling, Rows, target_of

# What early_stopping="auto" means in scikit-learn's histogram gradient boosting.
_AUTO_STOPS_ABOVE_ROWS = 10_000
_VALIDATION_SET = ("X_val", "y_val", "sample_weight_val")
# Names for a list of weights, one for each set of an eval_set
_LIGHTGBM_WEIGHTS, _XGBOOST_WEIGHTS = "eval_sample_weight", "sample_weight_eval_set"
_LISTS_OF_WEIGHTS = (_LIGHTGBM_WEIGHTS, _XGBOOST_WEIGHTS)


def set_rows_aside(
    estimator: BaseEstimator, real: Rows, has_validation_set: bool, weights: Array | None
) -> tuple[Rows, dict[str, Any]]:
    """The rows to resample, and the last step's validation set if it is not the one given."""
    final = last_step(estimator)
    was_auto = getattr(final, "early_stopping", None) == "auto"
    # The real rows decide "auto", so that resampling does not turn early stopping on.
    for part in parts_of(estimator):
        if getattr(part, "early_stopping", None) == "auto":
            part.set_params(early_stopping=len(real) > _AUTO_STOPS_ABOVE_ROWS)
    takes_set = all(has_fit_parameter(final, name) for name in _VALIDATION_SET)
    if has_validation_set:
        # Under "auto", boosting ignores a set that it does not need. Under False, it refuses it.
        is_unused = takes_set and was_auto and not final.early_stopping
        return real, dict.fromkeys(_VALIDATION_SET) if is_unused else {}
    if not (takes_set and _stops_early(final)):
        return real, {}
    parts = train_test_split(
        np.arange(len(real)),
        test_size=final.validation_fraction,
        stratify=target_of(real.y).codes,
        random_state=getattr(final, "random_state", None),
    )
    real, held_out = (real.take(np.sort(part)) for part in parts)
    own_weights = None if weights is None else weights[held_out.positions]
    return real, dict(zip(_VALIDATION_SET, (held_out.X, held_out.y, own_weights), strict=True))


def weights_like_training(
    step: BaseEstimator, passed: dict[str, Any], set_aside: dict[str, Any], resampling: Resampling
) -> dict[str, Any]:
    """Weights for the step's validation sets, unless the user has passed some.

    With them, the validation loss is the one that training lowers. Without them it also falls
    as the model learns to tell new rows from real ones, even on pure noise.
    """

    def weigh(y: Any) -> Array:
        target = target_of(y)
        emphasis = _emphasis(step, target_of(resampling.real.y), target_of(resampling.y))
        return np.array([emphasis.get(label, 1.0) for label in target.labels])[target.codes]

    if set_aside:
        y, own_weights = set_aside["y_val"], set_aside["sample_weight_val"]
        if y is None:
            return {}
        return {"sample_weight_val": weigh(y) * (1 if own_weights is None else own_weights)}
    if passed.keys() & {"sample_weight_val", "eval_class_weight", *_LISTS_OF_WEIGHTS}:
        return {}
    if "y_val" in passed and has_fit_parameter(step, "sample_weight_val"):
        return {"sample_weight_val": weigh(passed["y_val"])}
    for name in _LISTS_OF_WEIGHTS:
        if has_fit_parameter(step, name) and (labels := _labels_of_eval_sets(passed, name)):
            return {name: list(map(weigh, labels))}
    return {}


def warn_of_validation_on_new_rows(estimator: BaseEstimator, has_validation_set: bool) -> None:
    served = last_step(estimator) if has_validation_set else None
    for part in parts_of(estimator):
        name = type(part).__name__
        if _stops_early(part) and part is not served:
            warn(
                f"{name} stops early on a share of the resampled rows and cannot be given real "
                "ones here, so it will stop too late. Turn its early stopping off, and tune the "
                "number of iterations by cross-validation around ResampledClassifier."
            )
        elif cross_validates(part):
            advice = "Put ResampledClassifier inside the search or the calibration instead."
            if not hasattr(type(part), "predict"):
                advice = "Move it out of the ensemble or search, and before any sampler."
            warn(
                f"{name} cross-validates on the resampled rows, which flatters models that "
                f"overfit. {advice}"
            )


def fit_with_additions(
    estimator: BaseEstimator, X: Any, y: Any, parameters: dict[str, Any], additions: dict[str, Any]
) -> None:
    """Fit, giving the last step ``additions`` too, whatever the pipelines around it would route."""
    pipelines, step = [], estimator
    while isinstance(step, Pipeline):
        pipelines.append(step)
        name, step = step.steps[-1]
    if not pipelines or not additions:
        estimator.fit(X, y, **parameters | additions)
        return
    innermost = pipelines[-1]
    innermost.steps = [*innermost.steps[:-1], (name, _ValidatedStep(step, pipelines, additions))]
    try:
        estimator.fit(X, y, **parameters)
    finally:
        innermost.steps[-1] = name, step


class _ValidatedStep(BaseEstimator):
    """Stands in for a pipeline's last step, since X_val can only be transformed mid-fit.

    A pipeline's own ``transform_input`` would need metadata routing to be switched on.
    """

    def __init__(
        self, step: BaseEstimator, pipelines: list[Pipeline], additions: dict[str, Any]
    ) -> None:
        self.step, self.pipelines, self.additions = step, pipelines, additions

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        parameters |= self.additions
        if self.additions.get("X_val") is not None:
            for pipeline in self.pipelines:
                parameters["X_val"] = transformed_by(pipeline.steps[:-1], parameters["X_val"])
        self.step.fit(X, y, **parameters)
        return self

    def get_metadata_routing(self) -> object:
        return get_routing_for_object(self.step)


def _stops_early(step: BaseEstimator) -> bool:
    """Gradient boosting has no ``early_stopping``: ``n_iter_no_change`` switches it on."""
    switch = getattr(step, "early_stopping", getattr(step, "n_iter_no_change", None))
    return bool(switch) and getattr(step, "validation_fraction", None) is not None


def _labels_of_eval_sets(passed: dict[str, Any], weights_name: str) -> list[Any]:
    """LightGBM also takes one pair as its eval_set, and one or a tuple of label sets as eval_y."""
    if "eval_y" in passed:
        labels = passed["eval_y"]
        return list(labels) if isinstance(labels, tuple) else [labels]
    pairs = passed.get("eval_set", [])
    is_one_pair = isinstance(pairs, tuple) and weights_name == _LIGHTGBM_WEIGHTS
    return [y for _, y in ([pairs] if is_one_pair else pairs)]


def _emphasis(step: BaseEstimator, before: Target, after: Target) -> dict[object, float]:
    """What a real row of each class counts in training: its class's growth, times its weight."""
    sizes = dict(zip(before.labels, before.counts, strict=True))
    growth = after.counts / [sizes.get(label, 1) for label in after.labels]
    return dict(zip(after.labels, growth * _class_weights(step, after), strict=True))


def _class_weights(step: BaseEstimator, training: Target) -> Array:
    """Boosters weigh their training rows by these parameters, but no set that they are given."""
    own, counts = step.get_params(), training.counts
    chosen, weights = own.get("class_weight"), np.ones(len(counts))
    if isinstance(chosen, Mapping):
        # Importing all of scikit-learn's ensembles would slow down every import of this library.
        from sklearn.ensemble import HistGradientBoostingClassifier

        # It knows the classes by their places, whatever their labels.
        by_place = isinstance(step, HistGradientBoostingClassifier)
        weights *= [
            chosen.get(key, 1) for key in (range(len(counts)) if by_place else training.labels)
        ]
    elif chosen == "balanced":
        weights *= counts.mean() / counts
    if len(counts) == 2:
        weights *= counts.max() / counts if own.get("is_unbalance") else 1
        weights[1] *= own.get("scale_pos_weight") or 1
    return weights
