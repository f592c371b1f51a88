"""The ``sampler`` parameter as a list of samplers, and where each resampled row came from."""

import numpy as np
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._utils import Array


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


def source_rows(fitted_steps: list[BaseEstimator], rows: Array, needed_for: list[str]) -> Array:
    """Extend ``rows``, one for each input row, to the output. A new row takes its parent's."""
    for step in fitted_steps:
        if hasattr(step, "provenance_"):
            rows = step.provenance_.expand(rows)
        elif hasattr(step, "sample_indices_"):
            rows = rows[np.asarray(step.sample_indices_)]
        else:
            names = " and ".join(needed_for)
            raise ValueError(
                f"{type(step).__name__} does not say where its rows come from, so {names} cannot "
                f"follow them. Use a sampler of smote_geom, or leave out {names}."
            )
    return rows
