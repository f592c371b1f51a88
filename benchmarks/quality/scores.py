"""Cross-validate one method on one data set, with five classifiers."""

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from .methods import CLASS_WEIGHTS, METHODS, TUNED_THRESHOLD, TrainingFold

METRICS = ["precision", "recall", "F1", "balanced accuracy", "ROC AUC", "average precision"]
CLASSIFIERS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "5-NN": KNeighborsClassifier(algorithm="brute"),
    "logistic": LogisticRegression(max_iter=500),
    "forest": RandomForestClassifier(n_estimators=30, random_state=0),
    "boosting": HistGradientBoostingClassifier(
        max_iter=30, learning_rate=0.2, max_leaf_nodes=15, max_bins=63, early_stopping=False
    ),
}
# Sets this large get three folds, not five, which halves their time.
FEWEST_ROWS_OF_LARGE_SET = 1000


def cross_validate(method, X, y):
    """Mean scores over the folds, of shape (n_classifiers, n_metrics)."""
    n_folds = 3 if len(y) >= FEWEST_ROWS_OF_LARGE_SET else 5
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=0).split(X, y)
    scores = []
    for seed, (train, test) in enumerate(folds):
        fold = TrainingFold(X.iloc[train], y[train])
        rows, labels = METHODS[method](fold, seed)
        test_rows = fold.encode(X.iloc[test])
        for classifier in map(clone, CLASSIFIERS.values()):
            # Nearest neighbours take no class weights.
            if method == CLASS_WEIGHTS and "class_weight" in classifier.get_params():
                classifier.set_params(class_weight="balanced")
            threshold = tune(classifier, rows, labels) if method == TUNED_THRESHOLD else 0.5
            probability = classifier.fit(rows, labels).predict_proba(test_rows)[:, 1]
            scores.append(score(y[test], probability, threshold))
    return np.reshape(scores, (n_folds, len(CLASSIFIERS), len(METRICS))).mean(axis=0)


def tune(classifier, X, y):
    """The threshold with the best F1 in an inner 3-fold cross-validation."""
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    probability = cross_val_predict(classifier, X, y, cv=folds, method="predict_proba")[:, 1]
    precision, recall, values = precision_recall_curve(y, probability)
    best = np.nanargmax(precision[:-1] * recall[:-1] / (precision + recall)[:-1])
    # The threshold lies halfway between the lowest probability accepted and the highest refused.
    return (values[best] + values[max(best - 1, 0)]) / 2


def score(y, probability, threshold):
    predicted = probability > threshold
    hits, recall = predicted[y == 1].sum(), predicted[y == 1].mean()
    return [
        hits / max(1, predicted.sum()),
        recall,
        2 * hits / (y.sum() + predicted.sum()),
        (recall + 1 - predicted[y == 0].mean()) / 2,
        roc_auc_score(y, probability),
        average_precision_score(y, probability),
    ]
