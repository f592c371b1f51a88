"""The classifiers of the quality benchmark, and the encoding that they all get."""

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

DEFAULT, REGULARIZED = "default LightGBM", "regularized LightGBM"
FOREST, LOGISTIC = "random forest", "logistic regression"
CLASSIFIERS = {
    DEFAULT: LGBMClassifier(n_jobs=1, verbose=-1),
    REGULARIZED: LGBMClassifier(
        n_estimators=200,
        learning_rate=0.03,
        num_leaves=8,
        min_child_samples=10,
        subsample=0.7,
        subsample_freq=1,
        colsample_bytree=0.6,
        reg_lambda=3,
        n_jobs=1,
        verbose=-1,
    ),
    FOREST: RandomForestClassifier(50, random_state=0),
    LOGISTIC: LogisticRegression(max_iter=500),
}
# Every sampler is measured with these.
SHARED_CLASSIFIERS = [DEFAULT, REGULARIZED, LOGISTIC]
# Rarer text gets no dummy, so that a column of timestamps does not become thousands.
FEWEST_ROWS_PER_DUMMY = 5


class Encoder(TransformerMixin, BaseEstimator):
    """Standardized numbers with medians in their gaps, then dummies."""

    def fit(self, X, y=None):
        counts = {name: X[name].value_counts() for name in text_columns(X)}
        self.levels_ = {name: n.index[n >= FEWEST_ROWS_PER_DUMMY] for name, n in counts.items()}
        self.numeric_ = [name for name in X if name not in self.levels_]
        numbers = X[self.numeric_].to_numpy(float)
        self.medians_, self.scaler_ = np.nanmedian(numbers, axis=0), StandardScaler().fit(numbers)
        return self

    def transform(self, X):
        return self.with_dummies(self.codes(X))

    def codes(self, X):
        """The numbers, then one code per text column: -1 if missing, rare or unseen."""
        numbers = X[self.numeric_].to_numpy(float)
        numbers = self.scaler_.transform(np.where(np.isnan(numbers), self.medians_, numbers))
        codes = [levels.get_indexer(X[name]) for name, levels in self.levels_.items()]
        return np.column_stack([numbers, *codes])

    def code_columns(self):
        return list(range(len(self.numeric_), len(self.numeric_) + len(self.levels_)))

    def with_dummies(self, codes):
        dummies = [
            codes[:, [column]] == np.arange(len(levels))
            for column, levels in zip(self.code_columns(), self.levels_.values(), strict=True)
        ]
        return np.hstack([codes[:, : len(self.numeric_)], *dummies])


def text_columns(X):
    return list(X.select_dtypes(exclude=["number", "bool"]))
