"""Pick a sampler by cross-validation, then simulate a real sample."""

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from smote_geom import SafeCloudSampler, SafeLevelSmoteSampler, SmoteSimulator

# Keep every fifth malignant tumour, and the ten mean measurements.
X, benign = load_breast_cancer(return_X_y=True)
kept = np.concatenate([np.flatnonzero(benign), np.flatnonzero(benign == 0)[::5]])
X, y = X[kept, :10], 1 - benign[kept]

pipeline = Pipeline(
    [("sampler", "passthrough"), ("scale", StandardScaler()), ("model", LogisticRegression())]
)
searches = {"no resampling": {}}
# SafeCloudSampler is the one to try first. The others are published algorithms.
for sampler in (SafeCloudSampler, SmoteSimulator, SafeLevelSmoteSampler):
    searches[sampler.__name__] = {
        "sampler": [sampler(random_state=0)],
        "sampler__k_neighbors": [3, 5, 9],
    }
metrics = ["balanced_accuracy", "recall", "precision"]
folds = StratifiedKFold(5, shuffle=True, random_state=0)

print(f"Breast cancer, {y.sum()} malignant of {len(y)}: the best k in 5-fold search\n")
print(f"{'':22}{'k':>3}" + "".join(f"{metric:>19}" for metric in metrics))
for name, grid in searches.items():
    search = GridSearchCV(pipeline, grid, scoring=metrics, refit=metrics[0], cv=folds).fit(X, y)
    k = search.best_params_.get("sampler__k_neighbors", "-")
    scores = [search.cv_results_[f"mean_test_{metric}"][search.best_index_] for metric in metrics]
    print(f"{name:22}{k:>3}" + "".join(f"{score:19.3f}" for score in scores))

iris = load_iris()
real = iris.data[iris.target == 1]
simulators = {
    "plain SMOTE": SmoteSimulator(),
    "cloud, marginals": SmoteSimulator(geometry="cloud", preserve="marginals", k_neighbors=15),
}
samples = {"real": real}
for name, simulator in simulators.items():
    samples[name] = simulator.fit(real).sample(50_000, random_state=0)

print("\nIris versicolor: mean (standard deviation) of 50 real and 50,000 new rows\n")
print(" " * 18 + "".join(f"{name:>22}" for name in samples))
for name, *columns in zip(iris.feature_names, *(rows.T for rows in samples.values()), strict=True):
    cells = [f"{column.mean():.3f} ({column.std():.3f})" for column in columns]
    print(f"{name:18}" + "".join(f"{cell:>22}" for cell in cells))
