"""A classifier that resamples in ``fit``, for scikit-learn's own pipelines and for weights."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array, get_tags, indexable
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._utils import Array, HasMethods, check_parameters


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Resample the training rows, then fit a classifier on them. Prediction never resamples.

    Parameters
    ----------
    sampler : object with ``fit_resample``
    estimator : classifier

    Attributes
    ----------
    sampler_, estimator_
        The fitted clones. The fitted attributes of ``estimator_``, such as ``classes_``,
        ``coef_`` and ``feature_importances_``, can be read on this object too.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from smote_geom import ResampledClassifier, SmoteSimulator
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = ResampledClassifier(SmoteSimulator(), DecisionTreeClassifier()).fit(X, y)
    >>> model.predict_proba(X).shape
    (569, 2)
    """

    _parameter_constraints: ClassVar = {
        "sampler": [HasMethods(["fit_resample"])],
        "estimator": [HasMethods(["fit", "predict"])],
    }
    # Under metadata routing, weights arrive without a set_fit_request call.
    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(self, sampler: Any, estimator: Any) -> None:
        self.sampler = sampler
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit on the resampled rows.

        Rows of weight 0 are left out first, so that they parent no new row. Each new row
        takes its nearer parent's weight. ``fit_params`` go to the estimator as they are.
        """
        check_parameters(self)
        if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        self.sampler_ = clone(self.sampler)
        if sample_weight is not None:
            X, y, sample_weight = _without_zero_weights(X, y, sample_weight)
        X, y = self.sampler_.fit_resample(X, y)
        if sample_weight is not None and (keyword := _weight_keyword(self.estimator)):
            fit_params[keyword] = _carry_weights(self.sampler_, sample_weight)
        self.estimator_ = clone(self.estimator).fit(X, y, **fit_params)
        return self

    def predict(self, X: Any) -> Array:
        return self._fitted_estimator().predict(X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Probabilities on the resampled class balance: calibrate them before trusting them."""
        return self._fitted_estimator().predict_proba(X)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Array:
        return self._fitted_estimator().predict_log_proba(X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any) -> Array:
        return self._fitted_estimator().decision_function(X)

    def _fitted_estimator(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        for accepts in ("sparse", "allow_nan", "string"):
            both = (getattr(part.input_tags, accepts) for part in (inner, get_tags(self.sampler)))
            setattr(tags.input_tags, accepts, all(both))
        tags.input_tags.positive_only = inner.input_tags.positive_only
        if inner.classifier_tags is not None:
            tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
            tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
        return tags


def _without_zero_weights(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Array]:
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X, object))
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must not be negative, or zero for all rows.")
    if weights.all():
        return X, y, weights
    X, y = indexable(X, y)
    kept = np.flatnonzero(weights)
    return _safe_indexing(X, kept), _safe_indexing(y, kept), weights[kept]


def _weight_keyword(estimator: Any) -> str | None:
    """The name under which the estimator takes weights, or None if it has declined them."""
    if get_config()["enable_metadata_routing"]:
        request = getattr(get_routing_for_object(estimator), "fit", None)
        declined = request is not None and request.requests.get("sample_weight") is False
        return None if declined else "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last_step)}"
    return "sample_weight"


def _carry_weights(sampler: Any, weights: Array) -> Array:
    if hasattr(sampler, "provenance_"):
        return sampler.provenance_.expand(weights)
    if hasattr(sampler, "sample_indices_"):
        return weights[sampler.sample_indices_]
    raise ValueError(
        f"{type(sampler).__name__} does not say where its rows come from, so sample_weight "
        "cannot follow them. Use SmoteSimulator or SafeLevelSmoteSampler, or pass no weights."
    )
