"""Which fit parameters reach the estimator, and which of them hold one value for each row."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array, indexable
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from .._utils import Array, check_fits

# These describe a validation set or the model, so their length equals X's only by accident.
_NEVER_PER_ROW_PREFIXES = ("eval_", "feature_")
_NEVER_PER_ROW_SUFFIXES = ("_val", "_init")


def is_routing() -> bool:
    return get_config()["enable_metadata_routing"]


def routed(router: BaseEstimator, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The keywords for that method of the router's estimator."""
    if not is_routing():
        return parameters
    return dict(process_routing(router, method, **parameters)["estimator"][method])


def last_step(estimator: BaseEstimator) -> BaseEstimator:
    return last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def names_at_last_step(estimator: BaseEstimator, keywords: Iterable[str]) -> dict[str, str]:
    """Map the last step's name for a parameter to the keyword that ``estimator.fit`` takes."""
    if not isinstance(estimator, Pipeline):
        return {keyword: keyword for keyword in keywords}
    name, step = estimator.steps[-1]
    if is_routing():
        # Routing each keyword as its own value shows where aliases lead.
        passed = process_routing(estimator, "fit", **{key: key for key in keywords})[name]["fit"]
    else:
        prefix = f"{name}__"
        passed = {key.removeprefix(prefix): key for key in keywords if key.startswith(prefix)}
    return {inner: passed[key] for inner, key in names_at_last_step(step, passed).items()}


def weight_keyword(estimator: BaseEstimator) -> str | None:
    """The keyword for weights, or None if the estimator has declined them or asked for others."""
    if is_routing():
        request = get_routing_for_object(estimator)
        if not isinstance(request, MetadataRequest):
            return "sample_weight"
        asked = request.fit.requests.get("sample_weight")
        return "sample_weight" if asked in (True, None, "sample_weight") else None
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        return f"{name}__{weight_keyword(step)}"
    return "sample_weight"


def takes_weights(estimator: BaseEstimator) -> bool:
    if is_routing() and get_routing_for_object(estimator).consumes("fit", ["sample_weight"]):
        return True
    step = last_step(estimator)
    takes_any_keyword = inspect.getfullargspec(inspect.unwrap(step.fit)).varkw is not None
    return takes_any_keyword or has_fit_parameter(step, "sample_weight")


def can_be_given_weights(estimator: BaseEstimator) -> bool:
    """Whether weights that the user did not ask for would surely reach the last step."""
    keyword = weight_keyword(estimator)
    if keyword is None or not has_fit_parameter(last_step(estimator), "sample_weight"):
        return False
    try:
        return "sample_weight" in names_at_last_step(estimator, [keyword])
    except (TypeError, UnsetMetadataPassedError):
        # Under routing, a pipeline refuses weights unless each step has said what it wants.
        return False


def declines_weights(scorer: object) -> bool:
    request = get_routing_for_object(scorer)
    if not is_routing() or not isinstance(request, MetadataRequest):
        return False
    return request.score.requests.get("sample_weight") not in (True, None, "sample_weight")


def checked_weights(sample_weight: object, n_rows: int) -> Array:
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must not be negative, or zero for all rows.")
    return weights


def check_weights_are_counts(weights: Array, estimator: BaseEstimator) -> None:
    if (weights % 1).any():
        raise ValueError(
            f"{type(last_step(estimator)).__name__} takes no sample_weight, and only whole-number "
            "weights can be replaced by repeating rows. Round them, or use another estimator."
        )


def repeated_rows(counts: Array, n_columns: int) -> Array:
    """Each row's position, as often as its weight says."""
    check_fits(
        f"The {counts.sum():,.0f} rows that sample_weight stands for",
        8 * counts.sum() * (n_columns + 1),
        "Use smaller weights, or an estimator that takes them.",
    )
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


def per_row_keywords(
    parameters: Mapping[str, object], at_last_step: Mapping[str, str], n_rows: int
) -> list[str]:
    """As in scikit-learn's cross-validation, whatever is as long as X has a value for each row."""
    own_names = {keyword: name for name, keyword in at_last_step.items()}
    keywords = []
    for keyword, value in parameters.items():
        name = own_names.get(keyword, keyword).rpartition("__")[2]
        exempt = name.startswith(_NEVER_PER_ROW_PREFIXES) or name.endswith(_NEVER_PER_ROW_SUFFIXES)
        if not exempt and length_of(value) == n_rows:
            keywords.append(keyword)
    return keywords


def length_of(value: Any) -> int | None:
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    if hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | set):
        return len(value)
    return len(np.asarray(value)) if hasattr(value, "__array__") else None


def take(rows: Array, *containers: Any) -> list[Any]:
    return [_safe_indexing(container, rows) for container in indexable(*containers)]
