"""Split the real rows into folds, and predict each fold's test rows with every contender."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from .._utils import Array, warn
from .calibration import response_method
from .candidates import forget_searches, sharing_searches
from .fit_parameters import parameters_at, per_row_keywords, take
from .resampled_classifier import ResampledClassifier

# A new row needs two parents.
_FEWEST_TRAINING_ROWS = 2


class Fold(NamedTuple):
    train: Array
    test: Array


@dataclass(frozen=True)
class RealRows:
    """What ``fit`` was given. ``codes`` holds each row's position in ``classes``."""

    X: Any
    classes: Array
    codes: Array
    weights: Array | None
    fit_parameters: dict[str, Any]

    @property
    def y(self) -> Array:
        return self.classes[self.codes]

    @property
    def is_used(self) -> Array:
        """Rows of weight 0 are left out."""
        return np.ones(len(self.codes), bool) if self.weights is None else self.weights > 0

    @property
    def rarest_first(self) -> Array:
        """Class codes by size. Of two equal classes, the later is the rarer, as 1 is positive."""
        return np.argsort(-self.counts(self.is_used), kind="stable")[::-1]

    def counts(self, rows: Array) -> Array:
        return np.bincount(self.codes[rows], minlength=len(self.classes))

    def take(self, rows: Array) -> Self:
        return type(self)(
            take(rows, self.X)[0],
            self.classes,
            self.codes[rows],
            None if self.weights is None else self.weights[rows],
            cut_to(rows, self.fit_parameters, len(self.codes)),
        )

    def fit_each(self, samplers: list[Any], estimator: Any) -> list[ResampledClassifier]:
        models = [ResampledClassifier(one, estimator) for one in sharing_searches(samplers)]
        for model in models:
            model.fit(self.X, self.y, self.weights, **self.fit_parameters)
            forget_searches(model.sampler)
            forget_searches(model.sampler_)
        return models

    def fit_plain(self, estimator: Any, balanced: bool = False) -> ResampledClassifier:
        weights = self.weights
        if balanced:
            totals = np.bincount(self.codes, weights)
            factors = (totals.mean() / totals)[self.codes]
            weights = factors if weights is None else factors * weights
        model = ResampledClassifier(None, estimator)
        return model.fit(self.X, self.y, weights, **self.fit_parameters)


def cut_to(rows: Array, parameters: dict[str, Any], n_rows: int) -> dict[str, Any]:
    return parameters_at(rows, parameters, per_row_keywords(parameters, {}, n_rows))


def independent_units(groups: Any, n_rows: int) -> Array:
    """A number for each row, which the rows of a group share."""
    if groups is None:
        return np.arange(n_rows)
    groups = np.ravel(groups)
    if len(groups) != n_rows:
        raise ValueError(
            f"groups has {len(groups)} value(s), but X has {n_rows} rows. Pass each row's group, "
            "such as groups=X['patient']."
        )
    try:
        return np.unique(groups, return_inverse=True)[1]
    except TypeError:
        raise ValueError(
            "groups has missing values, or values of several types. Give every row a group."
        ) from None


def split(cv: Any, real: RealRows, split_parameters: dict[str, Any], seed: int) -> list[Fold]:
    """Folds without rows of weight 0, each of which can train on every class."""
    n_rows, is_used = len(real.codes), real.is_used
    used = np.flatnonzero(is_used)
    counts = real.counts(used)
    if counts.min() <= _FEWEST_TRAINING_ROWS:
        raise ValueError(
            f"The class {_label(real, counts.argmin())!r} has only {counts.min()} sample(s) of "
            f"weight above 0, and cross-validation needs {_FEWEST_TRAINING_ROWS + 1}. Drop that "
            "class, merge it with another, or use ResampledClassifier, which has no folds."
        )
    if isinstance(cv, Integral):
        groups = cut_to(used, split_parameters, n_rows).get("groups")
        pairs = _stratified(int(cv), real.codes[used], groups, seed)
        folds = [Fold(used[train], used[test]) for train, test in pairs]
    else:
        pairs = check_cv(cv).split(real.X, real.y, **split_parameters)
        # Indexing turns masks into positions.
        positions = ([np.arange(n_rows)[part] for part in pair] for pair in pairs)
        folds = [Fold(train[is_used[train]], test[is_used[test]]) for train, test in positions]
    return _usable([fold for fold in folds if len(fold.test)], real)


def predict_fold(
    real: RealRows, fold: Fold, samplers: list[Any], estimator: Any, with_class_weights: bool
) -> list[Array]:
    """The test rows' responses without resampling, with class weights, and with each sampler."""
    training, [X_test] = real.take(fold.train), take(fold.test, real.X)

    def predict(model: ResampledClassifier) -> Array:
        try:
            return np.asarray(getattr(model, response_method(estimator))(X_test))
        except ValueError as error:
            error.add_note(
                "ResampledClassifierCV was predicting a validation fold, which may hold a "
                "category that its training rows lack. If so, set the encoder's handle_unknown."
            )
            raise

    responses = [predict(training.fit_plain(estimator))]
    if with_class_weights:
        responses.append(predict(training.fit_plain(estimator, balanced=True)))
    return responses + [predict(model) for model in training.fit_each(samplers, estimator)]


def _stratified(n_folds: int, codes: Array, groups: Any, seed: int) -> Any:
    smallest = np.bincount(codes).min()
    # Two folds of a class of three would leave one of them a single training row.
    n_folds = min(n_folds, smallest) if smallest > _FEWEST_TRAINING_ROWS + 1 else smallest
    if groups is None:
        return StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(codes, codes)
    n_folds = min(n_folds, len(np.unique(groups)))
    if n_folds == 1:
        raise ValueError("groups has only 1 group, so none can be held out. Leave groups out.")
    # Before scikit-learn 1.8, shuffling undoes this splitter's stratification.
    return StratifiedGroupKFold(n_folds).split(codes, codes, groups)


def _usable(folds: list[Fold], real: RealRows) -> list[Fold]:
    if not folds:
        raise ValueError("cv gave no fold with test rows. Pass a list, not a used-up generator.")
    counts = np.array([real.counts(fold.train) for fold in folds])
    usable = [
        fold
        for fold, n in zip(folds, counts.min(axis=1), strict=True)
        if n >= _FEWEST_TRAINING_ROWS
    ]
    advice = "Use a stratified splitter or other folds, or merge that class with another."
    if len(usable) < len(folds):
        problem = (
            f"{len(folds) - len(usable)} of cv's {len(folds)} folds train on fewer than "
            f"{_FEWEST_TRAINING_ROWS} rows of the class {_label(real, counts.min(0).argmin())!r}"
        )
        if not usable:
            raise ValueError(f"{problem}. {advice}")
        warn(f"{problem}, and are left out.")
    tested = real.counts(np.concatenate([fold.test for fold in usable]))
    if not tested.all():
        raise ValueError(
            f"cv tests no row of the class {_label(real, tested.argmin())!r}. {advice}"
        )
    return usable


def _label(real: RealRows, code: Any) -> object:
    return real.classes.tolist()[code]
