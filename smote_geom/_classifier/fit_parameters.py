"""Which fit parameters reach the estimator, and which of them hold one value for each row."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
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


def will_have(estimator: BaseEstimator, method: str) -> bool:
    """A stack whose ``final_estimator`` is the default shows no method until it is fitted."""
    if hasattr(estimator, method):
        return True
    return any(getattr(part, "final_estimator", "none") is None for part in parts_of(estimator))


def check_will_have(estimator: BaseEstimator, *methods: str) -> None:
    if not any(will_have(estimator, method) for method in methods):
        raise ValueError(
            f"estimator must be a classifier with {' or '.join(methods)}. Got {estimator!r}."
        )


def reaches(estimator: BaseEstimator, method: str, keyword: str) -> bool:
    """Whether a keyword leads to one of a pipeline's steps, or under routing to any consumer."""
    if not is_routing():
        if not isinstance(estimator, Pipeline):
            return True
        name, _, rest = keyword.partition("__")
        return name in estimator.named_steps and reaches(estimator[name], method, rest)
    if get_routing_for_object(estimator).consumes(method, [keyword]):
        return True
    # That test overlooks a step whose fit_transform leaves the asking to its fit, as RFECV's does.
    try:
        return isinstance(estimator, Pipeline) and bool(
            process_routing(estimator, method, **{keyword: keyword})
        )
    except (TypeError, UnsetMetadataPassedError):
        return False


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


def parts_of(estimator: object) -> list[Any]:
    """An estimator and those nested in it, except frozen ones, which fitting leaves alone."""
    nested = estimator.get_params().values() if hasattr(estimator, "get_params") else []
    parts = [part for part in (estimator, *nested) if hasattr(part, "fit")]
    frozen = {id(part.estimator) for part in parts if isinstance(part, FrozenEstimator)}
    return [
        part
        for part in parts
        if id(part) not in frozen and not isinstance(part, type | FrozenEstimator)
    ]


def weight_keyword(estimator: BaseEstimator) -> str | None:
    """The keyword for weights, or None if the estimator has declined them or asked for others."""
    if is_routing():
        if reaches(estimator, "fit", "sample_weight"):
            return "sample_weight"
        models = [part for part in parts_of(estimator) if hasattr(part, "predict")]
        return None if any(declines_weights(model, "fit") for model in models) else "sample_weight"
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        return f"{name}__{weight_keyword(step)}"
    return "sample_weight"


def takes_weights(estimator: BaseEstimator) -> bool:
    if is_routing() and reaches(estimator, "fit", "sample_weight"):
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


def declines_weights(consumer: object, method: str) -> bool:
    request = get_routing_for_object(consumer)
    if not is_routing() or not isinstance(request, MetadataRequest):
        return False
    asked = getattr(request, method).requests.get("sample_weight")
    return asked not in (True, None, "sample_weight")


def is_refusal_of_weights(error: Exception) -> bool:
    """scikit-learn has no one class for it: the wording differs from wrapper to wrapper."""
    return re.search("sample[_ ]weight", str(error)) is not None


def checked_weights(sample_weight: Any, n_rows: int) -> Array:
    if length_of(sample_weight) is None:
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must not be negative, or zero for all rows.")
    return weights


def are_counts(weights: Array) -> bool:
    return not (weights % 1).any()


def check_weights_are_counts(weights: Array, estimator: BaseEstimator) -> None:
    if not are_counts(weights):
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


def parameters_at(rows: Array, parameters: dict[str, Any], per_row: list[str]) -> dict[str, Any]:
    """Cut those parameters that ``per_row`` names to these rows."""
    return {
        keyword: take(rows, value)[0] if keyword in per_row else value
        for keyword, value in parameters.items()
    }


def take(rows: Array, *containers: Any) -> list[Any]:
    # scikit-learn 1.6 cannot index Arrow's containers.
    return [
        one.take(rows) if type(one).__module__.startswith("pyarrow") else _safe_indexing(one, rows)
        for one in indexable(*containers)
    ]
