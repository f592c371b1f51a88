"""A classifier that shows what it was given."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Recorder(ClassifierMixin, BaseEstimator):
    def __init__(
        self, early_stopping=False, validation_fraction=0.2, random_state=0, class_weight=None
    ):
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.class_weight = class_weight

    def fit(
        self, X, y, sample_weight=None, groups=None, X_val=None, y_val=None, sample_weight_val=None
    ):
        self.classes_ = np.unique(y)
        self.X_, self.y_, self.weights_, self.groups_ = X, y, sample_weight, groups
        self.X_val_, self.y_val_, self.weights_val_ = X_val, y_val, sample_weight_val
        return self

    def predict(self, X, answer=0):
        return np.full(len(X), answer)

    def predict_proba(self, X, answer=0):
        return np.eye(3)[self.predict(X, answer)]
