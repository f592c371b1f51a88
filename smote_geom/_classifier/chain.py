"""Pipelines as lists of steps: those of the ``sampler`` parameter, and unfitted copies."""

from copy import copy
from typing import Any, Self

from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline


def steps_of(sampler: object) -> list[BaseEstimator]:
    """The steps that run, in order. "passthrough" and None have none."""
    if sampler is None or sampler == "passthrough":
        return []
    if isinstance(sampler, Pipeline):
        return [step for _, part in sampler.steps for step in steps_of(part)]
    return [sampler]


def check_only_samplers(steps: list[BaseEstimator]) -> None:
    for step in steps:
        if isinstance(step, type) or not (hasattr(step, "fit_resample") or hasattr(step, "fit")):
            raise ValueError(
                f"sampler must hold sampler objects, such as SafeCloudSampler(). Got {step!r}."
            )
        if not hasattr(step, "fit_resample"):
            raise ValueError(
                f"sampler has the step {step!r}, which is no sampler. Prediction "
                "skips the sampler, so it would see other columns than training did. Move that "
                "step out: make_pipeline(transformer, ResampledClassifier(sampler, estimator)), "
                "or into the estimator if it should run after resampling."
            )


def adds_rows(steps: list[BaseEstimator]) -> bool:
    """Samplers that only remove rows cannot leak one row into another."""
    return not all(isinstance(step, BaseUnderSampler | BaseCleaningSampler) for step in steps)


def unfitted_copy(sampler: Any) -> Any:
    """Like ``clone``, but also for samplers whose constructor rewrites its parameters."""
    if isinstance(sampler, list | tuple):
        return type(sampler)(map(unfitted_copy, sampler))
    if isinstance(sampler, Pipeline):
        return with_steps(sampler, [(name, unfitted_copy(step)) for name, step in sampler.steps])
    try:
        return clone(sampler, safe=False)
    except RuntimeError:
        return type(sampler)(**sampler.get_params(deep=False))


def with_steps(pipeline: Pipeline, steps: list[tuple[str, Any]]) -> Pipeline:
    """Unlike a slice, it keeps all other settings."""
    pipeline = copy(pipeline)
    pipeline.steps = steps
    return pipeline


def transformed_by(fitted_steps: list[tuple[str, Any]], X: Any) -> Any:
    for _, step in fitted_steps:
        if hasattr(step, "transform"):
            X = step.transform(X)
    return X


class HoldsSampler(BaseEstimator):
    """An estimator that can be cloned, as in cross-validation, whatever its ``sampler`` is."""

    sampler: Any

    def __sklearn_clone__(self) -> Self:
        without_sampler = copy(self)
        without_sampler.sampler = None
        cloned = BaseEstimator.__sklearn_clone__(without_sampler)
        cloned.sampler = unfitted_copy(self.sampler)
        return cloned
