"""Cross-validate one method on one data set, and keep the scores between runs."""

import json
import re
import warnings

import numpy as np
from sklearn import config_context
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from .classifiers import CLASSIFIERS
from .methods import METHODS

AVERAGE_PRECISION, AUC, F1, BRIER = "average precision", "ROC AUC", "F1", "Brier"
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def cached_scores(cache, method, classifiers, data_set, rerun):
    """A record for each classifier and fold."""
    path = cache / re.sub(r"\W+", "_", method) / f"{data_set.name}.json"
    records = json.loads(path.read_text()) if path.exists() and not rerun else []
    done = {record["classifier"] for record in records}
    if missing := [name for name in classifiers if name not in done]:
        with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
            records += cross_validate(method, missing, data_set)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(records))
    return [record for record in records if record["classifier"] in classifiers]


def cross_validate(method, classifiers, data_set):
    name, X, y = data_set
    for seed, (train, test) in enumerate(FOLDS.split(X, y)):
        models = METHODS[method](X.iloc[train], y[train], map(CLASSIFIERS.get, classifiers), seed)
        for classifier, model in zip(classifiers, models, strict=True):
            record = {"method": method, "set": name, "classifier": classifier}
            yield record | score(model, X.iloc[test], y[test])


def score(model, X, y):
    probabilities = model.predict_proba(X)[:, 1]
    return {
        AVERAGE_PRECISION: average_precision_score(y, probabilities),
        AUC: roc_auc_score(y, probabilities),
        F1: f1_score(y, model.predict(X)),
        # Always predicting the base rate scores 1.
        BRIER: brier_score_loss(y, probabilities) / np.var(y),
        "blend": getattr(model, "blend_", np.nan),
        "says yes": float(getattr(model, "verdict_", "").startswith("Yes")),
    }
