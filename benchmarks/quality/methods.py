"""The ways to treat a rare class that the quality benchmark compares.

A method takes raw training rows, a list of classifiers and a seed. For each classifier it yields
a fitted model of raw rows.
"""

import logging

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline

from smote_geom import (
    KMeansSmoteSampler,
    ResampledClassifierCV,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
    SvmSmoteSampler,
)
from smote_geom._generation import Segments

from .classifiers import Encoder


def on_real_rows(change):
    def method(X, y, classifiers, seed):
        for classifier in classifiers:
            yield make_pipeline(Encoder(), change(clone(classifier))).fit(X, y)

    return method


def four_seeds(classifier):
    """As many models as a blend has, to tell the gain of averaging from that of resampling."""
    models = [(str(seed), clone(classifier).set_params(random_state=seed)) for seed in range(4)]
    return VotingClassifier(models, voting="soft")


def cross_validated(sampler):
    def method(X, y, classifiers, seed):
        for classifier in classifiers:
            estimator = make_pipeline(Encoder(), classifier)
            yield ResampledClassifierCV(sampler, estimator, random_state=seed).fit(X, y)

    return method


def resampled(resample):
    """``resample`` returns encoded rows and their labels, which all classifiers then share."""

    def method(X, y, classifiers, seed):
        encoder = Encoder().fit(X)
        rows, labels = resample(encoder, X, y, seed)
        for classifier in classifiers:
            yield make_pipeline(encoder, clone(classifier).fit(rows, labels))

    return method


def ours(sampler_class, **parameters):
    def resample(encoder, X, y, seed):
        rows, labels = sampler_class(random_state=seed, **parameters).fit_resample(X, y)
        return encoder.transform(rows), labels

    return resampled(resample)


def imbalanced_learn(sampler_class):
    def resample(encoder, X, y, seed):
        try:
            return sampler_class(random_state=seed).fit_resample(encoder.transform(X), y)
        except (RuntimeError, ValueError) as error:
            # ADASYN refuses classes that are far apart or nearly balanced. They stay as they are.
            if not str(error).startswith(("Not any neig", "No samples will be generated")):
                raise
            return encoder.transform(X), y

    return resampled(resample)


def smote_variant(name):
    def resample(encoder, X, y, seed):
        import smote_variants

        logging.disable(logging.WARNING)
        return getattr(smote_variants, name)(random_state=seed).sample(encoder.transform(X), y)

    return resampled(resample)


def smotenc(encoder, X, y, seed):
    columns = encoder.code_columns()
    # SMOTENC refuses a table without categories, where it would be SMOTE.
    sampler = SMOTENC(columns, random_state=seed) if columns else SMOTE(random_state=seed)
    codes, labels = sampler.fit_resample(encoder.codes(X), y)
    return encoder.with_dummies(codes), labels


def mgs_grf(encoder, X, y, seed):
    from mgs_grf import MGSGRFOverSampler

    # Its default is as many neighbours as there are numbers, which a small class may not have.
    k = min(len(encoder.numeric_), int(y.sum()) - 1)
    columns = encoder.code_columns() or None
    sampler = MGSGRFOverSampler(K=k, categorical_features=columns, random_state=seed)
    codes, labels = sampler.fit_resample(encoder.codes(X), y)
    return encoder.with_dummies(np.asarray(codes, float)), labels


class SafeSegmentSampler(SafeCloudSampler):
    """SafeCloudSampler's distance and bases, with SMOTE's segments."""

    def choose_geometry(self, rows):
        base_weights = super().choose_geometry(rows).hops.sum(axis=1)
        return Segments.of_graph(rows.neighbors(), base_weights)


BASELINE, RECOMMENDED = "no resampling, tuned", "ResampledClassifierCV"
FOUR_SEEDS, SAFE_CLOUD = "four seeds averaged", "SafeCloudSampler"
BASELINES = {
    BASELINE: cross_validated(None),
    "no resampling": on_real_rows(lambda classifier: classifier),
    "class weights": on_real_rows(lambda one: one.set_params(class_weight="balanced")),
}
PEERS = {
    "SMOTE": imbalanced_learn(SMOTE),
    "SMOTENC": resampled(smotenc),
    "BorderlineSMOTE": imbalanced_learn(BorderlineSMOTE),
    "ADASYN": imbalanced_learn(ADASYN),
    "ProWSyn": smote_variant("ProWSyn"),
    "polynom-fit star": smote_variant("polynom_fit_SMOTE_star"),
    "MGS-GRF": resampled(mgs_grf),
}
OUR_SAMPLERS = {
    "SmoteSimulator": ours(SmoteSimulator),
    "SafeLevelSmoteSampler": ours(SafeLevelSmoteSampler),
    "KMeansSmoteSampler": ours(KMeansSmoteSampler),
    "SvmSmoteSampler": ours(SvmSmoteSampler),
    SAFE_CLOUD: ours(SafeCloudSampler),
}
VARIANTS = {
    "without relevance": ours(SafeCloudSampler, scaling="standard"),
    "without safe bases": ours(SmoteSimulator, geometry="cloud", scaling="relevance"),
    "without the cloud": ours(SafeSegmentSampler),
    "Safe-Level with the paper's m": ours(SafeLevelSmoteSampler, m_neighbors=None),
}
METHODS = BASELINES | PEERS | OUR_SAMPLERS | VARIANTS
METHODS |= {FOUR_SEEDS: on_real_rows(four_seeds), RECOMMENDED: cross_validated(SafeCloudSampler())}
