"""Simulate a real sample, then search k and scaling under cross-validation."""

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from smote_geom import SafeLevelSmoteSampler, SmoteSimulator

iris = load_iris()
real = iris.data[iris.target == 1]
samples = {"real": real}
for preserve in (None, "marginals"):
    simulator = SmoteSimulator(preserve=preserve, random_state=0).fit(real)
    samples[f"preserve={preserve!r}"] = simulator.sample(50_000)

print("Iris versicolor: mean (standard deviation) of 50 real and 50,000 new rows\n")
print(" " * 18 + "".join(f"{name:>22}" for name in samples))
for name, *columns in zip(iris.feature_names, *(rows.T for rows in samples.values()), strict=True):
    cells = [f"{column.mean():.3f} ({column.std():.3f})" for column in columns]
    print(f"{name:18}" + "".join(f"{cell:>22}" for cell in cells))

# Keep every fifth malignant tumour, and the ten mean measurements.
X, benign = load_breast_cancer(return_X_y=True)
kept = np.concatenate([np.flatnonzero(benign), np.flatnonzero(benign == 0)[::5]])
X, y = X[kept, :10], 1 - benign[kept]

pipeline = Pipeline(
    [("sampler", "passthrough"), ("scale", StandardScaler()), ("model", LogisticRegression())]
)
settings = {"sampler__k_neighbors": [3, 5, 9], "sampler__scaling": [None, "standard"]}
searches = {
    "no resampling": {},
    "SmoteSimulator": {"sampler": [SmoteSimulator(random_state=0)], **settings},
    "SafeLevelSmoteSampler": {"sampler": [SafeLevelSmoteSampler(random_state=0)], **settings},
}
metrics = ["balanced_accuracy", "recall", "precision"]
folds = StratifiedKFold(5, shuffle=True, random_state=0)

print(f"\nBreast cancer, {y.sum()} malignant of {len(y)}: the best setting in 5-fold search\n")
print(f"{'':22}{'k':>3}{'scaling':>10}" + "".join(f"{metric:>19}" for metric in metrics))
for name, grid in searches.items():
    search = GridSearchCV(pipeline, grid, scoring=metrics, refit=metrics[0], cv=folds).fit(X, y)
    k, scaling = (search.best_params_.get(setting, "-") for setting in settings)
    scores = [search.cv_results_[f"mean_test_{metric}"][search.best_index_] for metric in metrics]
    print(f"{name:22}{k:>3}{scaling!s:>10}" + "".join(f"{score:19.3f}" for score in scores))
