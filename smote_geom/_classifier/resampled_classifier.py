"""A classifier that resamples in ``fit``, for scikit-learn's own pipelines and for weights."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._utils import Array, HasMethods, StrOptions
from .chain import HoldsSampler, adds_rows, check_only_samplers, steps_of, unfitted_copy
from .fit_parameters import check_will_have, routed
from .training import fit_on_resampled_rows

_ROUTED_METHODS = ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function")


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, HoldsSampler):
    """Resample the training rows, then fit a classifier on them. Prediction never resamples.

    Parameters
    ----------
    sampler : object with ``fit_resample``, pipeline of such objects, "passthrough" or None
        Runs on the training rows only. The steps of a pipeline run in turn, and may add or
        remove rows. "passthrough" and None leave the rows as they are.
    estimator : classifier
        Is fitted on the resampled rows. If it is a pipeline, its last step gets the weights,
        and its steps up to the last transformer with a ``cv`` are fitted on the real rows.
        If it stops early and takes ``X_val``, it gets ``validation_fraction`` of the real
        rows. These, or a validation set that comes without weights, are weighted by how much
        resampling enlarged each class, and by the estimator's own class weights.

    Attributes
    ----------
    sampler_ : object
        The fitted clone of ``sampler``. Its ``provenance_``, ``safe_levels_`` and
        ``sample_indices_`` refer to the X given to ``fit``. A row that was left out has the safe
        level -1. In a pipeline, a step that comes after new rows counts its own input instead.
    estimator_ : classifier
        The fitted clone of ``estimator``. Its fitted attributes, such as ``classes_``,
        ``coef_`` and ``feature_importances_``, can be read on this object too. Out-of-bag
        attributes cannot, since new rows inflate them.

    See Also
    --------
    ResampledClassifierCV : Resamples only as far as that helps, and gives true probabilities.

    Notes
    -----
    A weight of 2 is not the same as a repeated row, which would change the class sizes and be
    its own copy's neighbour. So scikit-learn's two checks of that equivalence cannot be met.

    Under metadata routing, ``fit`` and ``score`` ask for weights by default, and pass them on
    unless the estimator has declined them or asked for an alias. For an estimator that takes no
    weights, whole-number weights repeat the resampled rows, and other weights are refused.
    They are also refused with a sampler that does not say where its rows come from. There a new
    row takes the whole-number weight of the nearest real row of its class.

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
        "sampler": [HasMethods(["fit_resample"]), Pipeline, StrOptions({"passthrough"}), None],
        "estimator": [HasMethods(["fit"])],
    }
    # Under metadata routing, weights arrive without a set_fit_request call.
    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(self, sampler: Any, estimator: Any) -> None:
        self.sampler = sampler
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit on the resampled rows.

        Rows of weight 0 are left out first, so that they parent no new row. So are the
        validation rows of an estimator that stops early and takes ``X_val``. Each new row
        takes its heaviest parent's weight, and its entry of any fit parameter as long as X.
        """
        self._validate_params()
        check_only_samplers(steps_of(self.sampler))
        check_will_have(self.estimator, "predict")
        if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        sampler, estimator = unfitted_copy(self.sampler), clone(self.estimator)
        parameters = routed(self, "fit", fit_params)
        fit_on_resampled_rows(steps_of(sampler), estimator, X, y, sample_weight, parameters)
        self.sampler_, self.estimator_ = sampler, estimator
        return self

    def predict(self, X: Any, **params: Any) -> Array:
        return self._ask_estimator("predict", X, params)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: Any, **params: Any) -> Array:
        """Probabilities on the resampled class balance: calibrate them before trusting them."""
        return self._ask_estimator("predict_proba", X, params)

    @available_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: Any, **params: Any) -> Array:
        return self._ask_estimator("predict_log_proba", X, params)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Array:
        return self._ask_estimator("decision_function", X, params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Ask for weights, and for whatever the estimator asks for."""
        mapping = MethodMapping()
        for method in _ROUTED_METHODS:
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def _ask_estimator(self, method: str, X: Any, params: dict[str, Any]) -> Array:
        check_is_fitted(self, "estimator_")
        return getattr(self.estimator_, method)(X, **routed(self, method, params))

    def __getattr__(self, name: str) -> Any:
        if not name.endswith("_") or name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if name.startswith("oob_") and adds_rows(steps_of(self.sampler_)):
            raise AttributeError(
                f"{name} is not passed on: out-of-bag rows include new rows whose parents are in "
                "the bag, so it looks good even on noise. Use cross_val_score or "
                "cross_val_predict on this classifier instead."
            )
        return getattr(self.estimator_, name)

    def __sklearn_tags__(self) -> Any:
        return with_tags_of(super().__sklearn_tags__(), self.estimator, steps_of(self.sampler))


def with_tags_of(tags: Any, estimator: Any, samplers: list[Any]) -> Any:
    """A wrapper takes the input that all its parts take."""
    inner = get_tags(estimator)
    parts = [inner, *(get_tags(one) for one in samplers if hasattr(one, "__sklearn_tags__"))]
    for accepts in ("sparse", "allow_nan", "string"):
        setattr(tags.input_tags, accepts, all(getattr(part.input_tags, accepts) for part in parts))
    tags.input_tags.positive_only = inner.input_tags.positive_only
    if inner.classifier_tags is not None:
        tags.classifier_tags.multi_class = inner.classifier_tags.multi_class
        tags.classifier_tags.poor_score = inner.classifier_tags.poor_score
    return tags
