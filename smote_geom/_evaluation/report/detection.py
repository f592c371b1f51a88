"""How well a classifier tells new rows from real rows that the simulator never saw."""

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from threadpoolctl import ThreadpoolController

from ..._utils import Array
from ..noise import STANDARD_DEVIATIONS, Score

MOST_DETECTION_ROWS = 5_000
# A tree needs 40 training rows for its first split.
FEWEST_DETECTION_ROWS = 30
# scikit-learn's limit. Rarer levels of a category become one.
_MOST_LEVELS = 255


def detection_auc(new: Array, holdout: Array, is_category: Array) -> Score:
    """The ROC AUC of gradient boosting over three folds, on equally many rows of each table."""
    # Importing all of scikit-learn's ensembles would slow down every import of this library.
    from sklearn.ensemble import HistGradientBoostingClassifier

    size = min(len(new), len(holdout), MOST_DETECTION_ROWS)
    if size < FEWEST_DETECTION_ROWS or not len(is_category):
        return Score()
    rng = np.random.default_rng(0)
    cells = np.vstack([rows[rng.choice(len(rows), size, replace=False)] for rows in (new, holdout)])
    # Trees see only the order of values. As ranks, missing cells are one more value.
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in cells.T])
    for index in np.flatnonzero(is_category):
        ranks[:, index] = _by_frequency(ranks[:, index], rng)
    model = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=50,
        categorical_features=is_category,
        early_stopping=False,
        random_state=0,
    )
    # On so few rows threads gain little, and on a busy machine they wait long for each other.
    # A limit restores every library that it knows, so it must not know BLAS.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        scores = cross_val_score(
            model,
            ranks,
            np.repeat([1, 0], size),
            scoring="roc_auc",
            cv=StratifiedKFold(3),
            error_score="raise",
        )
    # By chance an AUC has the variance 1 / (6 size). Folds that share rows can nearly double it.
    return Score(float(scores.mean()), 0.5, 0.5 + STANDARD_DEVIATIONS * (3 * size) ** -0.5)


def _by_frequency(codes: Array, rng: np.random.Generator) -> Array:
    """Renumber levels, since their codes tell in which table each was first seen."""
    counts = np.bincount(codes)
    places = np.argsort(np.argsort(rng.random(len(counts)) - counts))
    return np.minimum(places, _MOST_LEVELS - 1)[codes]
