"""The other samplers, each against its namesake or nearest peer."""

import logging

from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import ADASYN, SMOTE, SVMSMOTE, BorderlineSMOTE, KMeansSMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import EditedNearestNeighbours, NearMiss, TomekLinks
from sklearn.neighbors import NearestNeighbors

from smote_geom import (
    AdasynSampler,
    BorderlineSmoteSampler,
    KMeansSmoteSampler,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
    SvmSmoteSampler,
    TableUnderSampler,
)

from ..datasets import classification_tables
from ..printing import print_table
from .real_tables import encoded
from .timing import (
    SHAPES,
    SlowPeer,
    as_ratios,
    compare,
    geometric_means,
    make_data,
    race,
    resampling,
    shape_name,
    table_name,
)

NAMESAKE_SHAPES = [(1_000, 10, 0.1), (10_000, 20, 0.05), (20_000, 4, 0.1)]


def peer_search(n_neighbors, X):
    """Left to itself, scikit-learn takes a tree up to 15 columns, where that is far slower."""
    algorithm = "brute" if X.shape[1] > 8 else "auto"
    return NearestNeighbors(n_neighbors=n_neighbors, algorithm=algorithm)


def other_samplers():
    def measure(shape):
        X, y = make_data(*shape)
        k, m = peer_search(6, X), peer_search(11, X)
        peers = [BorderlineSMOTE(k_neighbors=k, m_neighbors=m), ADASYN(n_neighbors=k)]
        ours = [SafeCloudSampler(), BorderlineSmoteSampler(), AdasynSampler()]
        times = race(
            *(resampling(sampler, X, y) for sampler in ours),
            *(SlowPeer(peer.fit_resample, X, y) for peer in peers),
        )
        ratios = [times[3] / times[0], times[3] / times[1], times[4] / times[2]]
        return [shape_name(*shape), times[0], *times[3:], *as_ratios(ratios)], ratios

    rows, ratios = zip(*map(measure, SHAPES), strict=True)
    means = ["Geometric mean of these ten", "", "", "", *geometric_means(ratios)]
    header = ["Shape", "SafeCloud (ms)", "BorderlineSMOTE (ms)", "ADASYN (ms)"]
    header += ["SafeCloud vs BorderlineSMOTE", "our Borderline", "our ADASYN"]
    print_table(header, [*rows, means, measure((9_000, 250, 0.1))[0]])


def safe_level():
    from smote_variants import Safe_Level_SMOTE

    logging.disable(logging.INFO)

    def jobs():
        for shape in SHAPES:
            X, y = make_data(*shape)
            ours = resampling(SafeLevelSmoteSampler(m_neighbors=5), X, y)
            yield shape_name(*shape), ours, SlowPeer(Safe_Level_SMOTE(n_jobs=2).sample, X, y)

    compare("Safe-Level, m = 5", "smote-variants", jobs())


def namesake_pairs(X):
    """Each name, our sampler and the peer. At its default threshold KMeansSMOTE mostly fails."""
    k, m = peer_search(6, X), peer_search(11, X)
    enn = EditedNearestNeighbours(sampling_strategy="all")
    peer_enn = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=peer_search(4, X))
    tomek = TomekLinks(sampling_strategy="all")
    clustering = {"cluster_balance_threshold": 0.05, "random_state": 0}
    return {
        "SMOTE then ENN": (
            make_pipeline(SmoteSimulator(), TableUnderSampler(enn)),
            SMOTEENN(smote=SMOTE(k_neighbors=k), enn=peer_enn),
        ),
        "SMOTE then Tomek": (
            make_pipeline(SmoteSimulator(), TableUnderSampler(tomek)),
            SMOTETomek(smote=SMOTE(k_neighbors=k)),
        ),
        "NearMiss": (TableUnderSampler(NearMiss()), NearMiss(n_neighbors=peer_search(3, X))),
        "K-means": (
            KMeansSmoteSampler(**clustering),
            KMeansSMOTE(k_neighbors=peer_search(3, X), **clustering),
        ),
        "SVM": (SvmSmoteSampler(), SVMSMOTE(k_neighbors=k, m_neighbors=m)),
    }


def namesakes():
    tables = [(shape_name(*shape), *make_data(*shape)) for shape in NAMESAKE_SHAPES]
    for name, frame, y in classification_tables():
        if name == "mlc_churn":
            X = encoded(frame)
            tables.append((table_name(f"{name} one-hot", X), X, y.to_numpy()))
    rows = []
    for title, X, y in tables:
        for name, samplers in namesake_pairs(X).items():
            ours, theirs = race(*(resampling(sampler, X, y) for sampler in samplers))
            rows.append([name, title, ours, theirs, *as_ratios([theirs / ours])])
    header = ["Sampler", "Table", "ours (ms)", "imbalanced-learn (ms)", "speed-up"]
    print_table(header, sorted(rows, key=lambda row: row[0]))
