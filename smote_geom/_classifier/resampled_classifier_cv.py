"""A classifier that finds out by cross-validation how far resampling helps, and goes that far."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._generation import draw_seed
from .._io import read_target
from .._utils import (
    SEEDS,
    THREAD_COUNTS,
    Array,
    HasMethods,
    Interval,
    Panels,
    Seed,
    StrOptions,
    progress_bar,
)
from .calibration import LogitReader, blended, choose_blend, response_method
from .candidates import fresh_draws, listed, named_candidates, seeded
from .chain import HoldsSampler, steps_of
from .contest import (
    BLEND,
    CLASS_WEIGHTS,
    NO_RESAMPLING,
    Contest,
    evidence_weights,
    results_table,
    verdict,
)
from .figure import draw_contest
from .fit_parameters import (
    can_be_given_weights,
    check_will_have,
    checked_weights,
    is_routing,
    length_of,
)
from .folds import Fold, RealRows, cut_to, independent_units, predict_fold, split
from .resampled_classifier import ResampledClassifier, with_tags_of
from .thresholds import decide, metric_of

# A model's dependence on the particular new rows is pure noise, which averaging lowers.
_N_DRAWS = 3


class ResampledClassifierCV(ClassifierMixin, MetaEstimatorMixin, HoldsSampler):
    """Resample only as far as that helps, with true probabilities and a tuned threshold.

    In each fold, the estimator is fitted on the real rows, and on each candidate sampler's rows.
    The predictions for the held-out real rows then decide four things: the best candidate, its
    weight in a blend of log-odds with the model of real rows, the calibration, and the threshold.
    Last, the estimator is fitted on all real rows, and on three draws from the best candidate.

    Parameters
    ----------
    sampler : object with ``fit_resample``, pipeline or list of such objects, or None
        The candidates. Each sampler of a list is one, and the steps of a pipeline run in turn.
        With None, the estimator is only calibrated and given a threshold.
    estimator : classifier with ``predict_proba`` or ``decision_function``
        It gets rows in the container of X, so it can be a pipeline that starts with an encoder.
    k_values : list of int, default=None
        Try each sampler that has ``k_neighbors`` at each of these. With None, a list of samplers
        is tried as it is. A single sampler is also tried with three times its k, if every class
        has the rows for that, and with ``scaling="standard"`` if its own is "relevance".
    scoring : str or callable, default="f1"
        The score of decisions that the threshold maximizes: a scikit-learn name, a cost made
        with ``make_scorer``, or a function of (estimator, X, y) that calls ``predict``. "f1",
        "precision", "recall" and "jaccard" are those of the rarer of two classes, and the mean
        over more. It plays no part in choosing the candidate or the blend, which log loss does.
    cv : int, splitter or list of (train, test) pairs, default=3
        An int asks for shuffled, stratified folds, or fewer if a class has fewer rows or there
        are fewer groups. They keep groups whole if ``fit`` gets ``groups``. Only the rows that a
        splitter tests are judged.
    n_jobs : int, default=None
        Folds to fit at once. None is one, and -1 is one per core.
    random_state : int, RandomState or Generator, default=None
        Seeds the folds, the further draws and any sampler without a seed, but not the estimator.
    verbose : bool, default=False
        Show a progress bar over the folds.

    Attributes
    ----------
    verdict_ : str
        A sentence on whether resampling helped. It starts with "Yes" only if the gain in average
        precision exceeds two standard errors, which is the margin it shows, and else with "No".
    cv_results_ : dict of columns
        Rows for no resampling, class weights if the estimator takes weights, each candidate, and
        the blend, each calibrated. The columns are ``name``; ``average_precision``, as a mean
        over all classes but the largest; its ``gain`` over no resampling, and that gain's paired
        standard error, ``gain_error``; ``log_loss``; ``brier_score``; and the row's own best
        ``threshold``, with its ``score``. The choices were made on the same predictions, so
        the figures are a little optimistic. For a fair score, cross-validate this classifier.
    best_sampler_ : object or None
        The candidate with the lowest log loss, unfitted.
    blend_ : float
        The resampled models' weight, from 0 to 1.
    threshold_ : float, or ndarray of shape (n_classes,)
        ``predict`` gives ``classes_[1]`` where its probability is above this. With more classes,
        it gives the one whose probability is the largest multiple of its threshold.
    estimator_ : ResampledClassifier
        The uncalibrated model of the real rows. It passes on attributes such as ``coef_``.
    resampled_estimators_ : list of ResampledClassifier
        The uncalibrated models of the best candidate's draws. Empty if ``blend_`` is 0.
    n_splits_ : int
        The number of folds that were used.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_features_in_ : int
        The number of columns, if the estimator records it.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if the estimator records them.

    See Also
    --------
    ResampledClassifier : Resamples once, with one sampler. Its weights and early stopping apply.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from smote_geom import ResampledClassifierCV, SafeCloudSampler
    >>> X, y = make_classification(1000, weights=[0.9], random_state=0)
    >>> model = ResampledClassifierCV(SafeCloudSampler(), LogisticRegression(), random_state=0)
    >>> model.fit(X, y).verdict_.startswith("No")
    True
    >>> print(f"{y.mean():.1f} {model.predict_proba(X)[:, 1].mean():.1f}")
    0.1 0.1
    """

    _parameter_constraints: ClassVar = {
        "sampler": [
            HasMethods(["fit_resample"]),
            Pipeline,
            list,
            tuple,
            StrOptions({"passthrough"}),
            None,
        ],
        "estimator": [HasMethods(["fit"])],
        "k_values": ["array-like", None],
        "scoring": [StrOptions(set(get_scorer_names())), callable],
        "cv": [Interval(Integral, 2, None, closed="left"), HasMethods(["split"]), Iterable],
        "n_jobs": THREAD_COUNTS,
        "random_state": SEEDS,
        "verbose": ["verbose"],
    }
    # Under metadata routing, weights arrive without a set_fit_request call.
    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        sampler: Any,
        estimator: Any,
        *,
        k_values: Iterable[int] | None = None,
        scoring: Any = "f1",
        cv: Any = 3,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.k_values = k_values
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Compare the candidates, then fit on all rows.

        Parameters
        ----------
        X : array, list, sparse matrix or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Counts in every fit, score and calibration. Rows of weight 0 are left out.
        **params
            ``groups`` goes to ``cv`` and the rest to the estimator, cut to each fold's rows.
            Under metadata routing, each goes to whichever of ``cv``, ``scoring`` and the
            estimator asks for it.
        """
        self._validate_params()
        check_will_have(self.estimator, "predict_proba", "decision_function")
        for_fit, for_split, for_score = self._routed(params)
        real = _read(X, y, sample_weight, for_fit)
        units = independent_units(for_split.get("groups"), len(real.codes))
        rng = np.random.default_rng(draw_seed(self.random_state))
        folds = split(self.cv, real, for_split, int(rng.integers(2**31)))
        n_rare_rows = min(real.counts(fold.train).min() for fold in folds)
        candidates = named_candidates(self.sampler, self.k_values, n_rare_rows)
        samplers = [seeded(sampler, rng) for _, sampler in candidates]
        contest = self._contest(real, folds, units, for_score)

        baselines = [NO_RESAMPLING]
        if can_be_given_weights(self.estimator):
            baselines.append(CLASS_WEIGHTS)
        reader, logits = self._out_of_fold(real, folds, samplers, CLASS_WEIGHTS in baselines)
        names = baselines + [name for name, _ in candidates]
        entries = [contest.judge(name, one) for name, one in zip(names, logits, strict=True)]

        plain, best, best_sampler, blend = entries[0], None, None, 0.0
        final = replace(plain, name=BLEND)
        if samplers:
            index = min(range(len(baselines), len(entries)), key=lambda i: entries[i].log_loss)
            best, best_sampler = entries[index], samplers[index - len(baselines)]
            blend = choose_blend(logits[0], logits[index], contest.codes, contest.weights)
        if blend:
            final = contest.judge(BLEND, blended(logits[0], logits[index], blend))

        draws = fresh_draws(best_sampler, _N_DRAWS, rng) if blend else []
        self.resampled_estimators_ = real.fit_each(draws, self.estimator)
        self.estimator_ = real.fit_plain(self.estimator)
        self.classes_, self.n_splits_ = real.classes, len(folds)
        self.best_sampler_, self.blend_, self.threshold_ = best_sampler, blend, final.threshold
        self.cv_results_ = results_table([*entries, final])
        self.verdict_ = verdict(plain, best, final, blend)
        self._reader, self._calibration = reader, final.calibration
        self._curves = {entry.name: entry.curve for entry in (best, final, plain) if entry}
        self._rarest = real.rarest_first[0]
        return self

    def predict_proba(self, X: Any, **params: Any) -> Array:
        """Probabilities that are calibrated to the real class shares."""
        return np.exp(self.predict_log_proba(X, **params))

    def predict_log_proba(self, X: Any, **params: Any) -> Array:
        """The logarithms of ``predict_proba``."""
        check_is_fitted(self, "estimator_")

        def logits_of(model: ResampledClassifier) -> Array:
            method = "decision_function" if self._reader.floor is None else "predict_proba"
            return self._reader(getattr(model, method)(X, **params))

        logits = logits_of(self.estimator_)
        if self.resampled_estimators_:
            resampled = np.mean([logits_of(one) for one in self.resampled_estimators_], axis=0)
            logits = blended(logits, resampled, self.blend_)
        return np.ascontiguousarray(self._calibration.log_probabilities(logits).T)

    def predict(self, X: Any, **params: Any) -> Array:
        """The classes that ``threshold_`` picks, which need not be the most probable ones."""
        log_probabilities = self.predict_log_proba(X, **params).T
        thresholds = self.threshold_
        if len(self.classes_) == 2:
            thresholds = np.array([1 - thresholds, thresholds])
        return self.classes_[decide(log_probabilities, np.asarray(thresholds))]

    def plot(self, axes: Panels | None = None) -> Panels:
        """Draw each row's paired gain, and the rarest class's precision-recall curves.

        Parameters
        ----------
        axes : two matplotlib axes, default=None
            Where to draw. With None, a new figure is made. They are returned.
        """
        check_is_fitted(self, "estimator_")
        rarest = self.classes_.tolist()[self._rarest]
        return draw_contest(self.cv_results_, self._curves, rarest, axes)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Ask for weights, and for whatever the estimator, the splitter and the scorer ask for."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        for method in ("predict", "predict_proba", "predict_log_proba"):
            mapping.add(caller=method, callee=response_method(self.estimator))
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(estimator=ResampledClassifier(None, self.estimator), method_mapping=mapping)
        router.add(
            splitter=StratifiedGroupKFold() if isinstance(self.cv, Integral) else self.cv,
            method_mapping=MethodMapping().add(caller="fit", callee="split"),
        )
        return router.add(
            scorer=self.scoring, method_mapping=MethodMapping().add(caller="fit", callee="score")
        )

    def _routed(self, params: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """The keywords for the estimator, the splitter and the scorer."""
        if is_routing():
            routed = process_routing(self, "fit", **params)
            parts = (
                routed["estimator"]["fit"],
                routed["splitter"]["split"],
                routed["scorer"]["score"],
            )
            return tuple(map(dict, parts))
        for_fit = {name: value for name, value in params.items() if name != "groups"}
        return for_fit, {"groups": params.get("groups")}, {}

    def _contest(
        self, real: RealRows, folds: list[Fold], units: Array, for_score: dict[str, Any]
    ) -> Contest:
        rows = np.concatenate([fold.test for fold in folds])
        tested = real.take(rows)
        for_score = cut_to(rows, for_score, len(real.codes))
        metric = metric_of(self.scoring, tested, real.rarest_first[0], for_score)
        weights = evidence_weights(rows, tested.weights)
        return Contest(tested.codes, weights, units[rows], real.rarest_first, metric)

    def _out_of_fold(
        self, real: RealRows, folds: list[Fold], samplers: list[Any], with_class_weights: bool
    ) -> tuple[LogitReader, list[Array]]:
        """Each contender's logits for the tested rows."""
        by_fold = Parallel(self.n_jobs, return_as="generator")(
            delayed(predict_fold)(real, fold, samplers, self.estimator, with_class_weights)
            for fold in folds
        )
        if self.verbose:
            by_fold = progress_bar(by_fold, "Comparing samplers", len(folds), unit="fold")
        by_contender = list(zip(*by_fold, strict=True))
        responses = [response for parts in by_contender for response in parts]
        method = response_method(self.estimator)
        reader = LogitReader.of_responses(responses, method, len(real.classes))
        return reader, [np.hstack([reader(part) for part in parts]) for parts in by_contender]

    def __sklearn_tags__(self) -> Any:
        steps = [step for sampler in listed(self.sampler) for step in steps_of(sampler)]
        return with_tags_of(super().__sklearn_tags__(), self.estimator, steps)


def _read(X: Any, y: Any, sample_weight: Any, fit_parameters: dict[str, Any]) -> RealRows:
    if y is None:
        raise ValueError("ResampledClassifierCV requires y to be passed, but the target y is None.")
    [X] = indexable(X)
    n_rows = length_of(X) or 0
    if not n_rows:
        raise ValueError("X is empty: found 0 sample(s).")
    # It says which label is missing, or that X and y differ in length.
    read_target(y, n_rows)
    # By itself, column_or_1d turns pandas' nullable labels into floats.
    y = column_or_1d(np.asarray(y), warn=True)
    if y.dtype == object and all(isinstance(label, Integral | np.bool_) for label in y):
        # read_csv leaves True and False as objects if the column had a blank.
        y = np.array(y.tolist())
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y needs more than 1 class. Got 1 class, {classes.tolist()[0]!r}.")
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    return RealRows(X, classes, codes, weights, fit_parameters)
