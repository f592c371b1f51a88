"""The ways to treat a rare class that the quality benchmark compares.

A method is a function of (fold, seed) that returns encoded training rows and their labels.
"""

import logging

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE
from sklearn.preprocessing import StandardScaler

from smote_geom import SafeCloudSampler, SafeLevelSmoteSampler, SmoteSimulator
from smote_geom._generation import Segments

# Rarer text gets no dummy, so that a column of timestamps does not become thousands.
FEWEST_ROWS_PER_DUMMY = 5


def text_columns(X):
    return list(X.select_dtypes(exclude=["number", "bool"]))


class TrainingFold:
    """Raw training rows, and the dummies, medians and scales that are learned from them."""

    def __init__(self, X, y):
        self.X, self.y = X, y
        counts = {name: X[name].value_counts() for name in text_columns(X)}
        self.levels = {name: n.index[n >= FEWEST_ROWS_PER_DUMMY] for name, n in counts.items()}
        self.numeric = [name for name in X if name not in self.levels]
        self.medians = np.nanmedian(X[self.numeric].to_numpy(float), axis=0)
        self.scaler = StandardScaler().fit(self._dummies(self.codes(X)))
        self.encoded = self.encode(X)

    def codes(self, X):
        """The filled numbers, then one code per text column: -1 if missing, rare or unseen."""
        numbers = X[self.numeric].to_numpy(float)
        codes = [levels.get_indexer(X[name]) for name, levels in self.levels.items()]
        return np.column_stack([np.where(np.isnan(numbers), self.medians, numbers), *codes])

    def encode_codes(self, codes):
        return self.scaler.transform(self._dummies(codes))

    def encode(self, X):
        return self.encode_codes(self.codes(X))

    def _dummies(self, codes):
        dummies = [
            codes[:, [column]] == np.arange(len(levels))
            for column, levels in enumerate(self.levels.values(), len(self.numeric))
        ]
        return np.hstack([codes[:, : len(self.numeric)], *dummies])


def real_rows(fold, seed):
    return fold.encoded, fold.y


def imbalanced_learn(sampler):
    return lambda fold, seed: sampler(random_state=seed).fit_resample(fold.encoded, fold.y)


def adasyn(fold, seed):
    try:
        return imbalanced_learn(ADASYN)(fold, seed)
    except (RuntimeError, ValueError) as error:
        # ADASYN refuses classes that are far apart or nearly balanced. They keep their real rows.
        if not str(error).startswith(("Not any neig", "No samples will be generated")):
            raise
        return real_rows(fold, seed)


def smotenc(fold, seed):
    codes, n_numeric = fold.codes(fold.X), len(fold.numeric)
    scaler = StandardScaler().fit(codes[:, :n_numeric])
    codes[:, :n_numeric] = scaler.transform(codes[:, :n_numeric])
    sampler = SMOTENC(list(range(n_numeric, codes.shape[1])), random_state=seed)
    rows, labels = sampler.fit_resample(codes, fold.y)
    rows[:, :n_numeric] = scaler.inverse_transform(rows[:, :n_numeric])
    return fold.encode_codes(rows), labels


def smote_variant(name):
    def resample(fold, seed):
        import smote_variants

        logging.disable(logging.WARNING)
        return getattr(smote_variants, name)(random_state=seed).sample(fold.encoded, fold.y)

    return resample


class SafeSegmentSampler(SafeCloudSampler):
    """SafeCloudSampler's distance and bases, with SMOTE's segments."""

    def choose_geometry(self, rows):
        base_weights = super().choose_geometry(rows).hops.sum(axis=1)
        return Segments.of_graph(rows.neighbors(), base_weights)


def ours(sampler_class, **parameters):
    def resample(fold, seed):
        sampler = sampler_class(random_state=seed, **parameters)
        rows, labels = sampler.fit_resample(fold.X, fold.y)
        return fold.encode(rows), labels

    return resample


NO_RESAMPLING, CLASS_WEIGHTS, TUNED_THRESHOLD = "no resampling", "class weights", "tuned threshold"
RECOMMENDED = "SafeCloudSampler"
BASELINES = dict.fromkeys([NO_RESAMPLING, CLASS_WEIGHTS, TUNED_THRESHOLD], real_rows)
PEER_SAMPLERS = {
    "SMOTE": imbalanced_learn(SMOTE),
    "SMOTENC": smotenc,
    "BorderlineSMOTE": imbalanced_learn(BorderlineSMOTE),
    "ADASYN": adasyn,
    "ProWSyn": smote_variant("ProWSyn"),
    "polynom-fit star": smote_variant("polynom_fit_SMOTE_star"),
}
OUR_SAMPLERS = {
    "SmoteSimulator": ours(SmoteSimulator),
    "SafeLevelSmoteSampler": ours(SafeLevelSmoteSampler),
    "Safe-Level with the paper's m": ours(SafeLevelSmoteSampler, m_neighbors=None),
    RECOMMENDED: ours(SafeCloudSampler),
}
ABLATIONS = {
    "without relevance": ours(SafeCloudSampler, scaling="standard"),
    "without safe bases": ours(SmoteSimulator, geometry="cloud", scaling="relevance"),
    "without the cloud": ours(SafeSegmentSampler),
}
METHODS = BASELINES | PEER_SAMPLERS | OUR_SAMPLERS | ABLATIONS
