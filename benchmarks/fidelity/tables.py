"""Judge each simulator on mixed tables. It fits some rows, and others are held out."""

import time
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits

from smote_geom import SmoteSimulator, TableSimulator

from ..datasets import simulation_tables
from ..printing import print_table
from .metrics import Judge
from .peers import adversarial_forest, gaussian_copula, sequential_cart

SEEDS = (0, 1, 2)
MOST_ROWS = 2_000
ARFPY_ROWS = 500
SMALL_SIZES = (50, 100, 200)
# A small sample is judged on more rows than it has, or the measures would be mostly noise.
LEAST_JUDGED = 400
# They name a row, so no method can simulate them, and any stand-in gives a new row away.
IDENTIFIERS = {"loans_full_schema": ["emp_title"], "nhefs_complete": ["seqn", "id"]}
TIMES = {"email": ["time"]}
# The chain's constants were chosen on these tables.
TUNED_ON = (
    "credit_data",
    "lending_club",
    "mlc_churn",
    "diamonds",
    "loans_full_schema",
    "gapminder",
)

FORMS = {
    "Detection AUC": ".3f",
    "Train-on-synthetic AUC": ".3f",
    "Closer to training": ".1%",
    "Exact copies": ".1%",
    "Effects: numbers": ".2f",
    "Effects: mixed": ".2f",
    "Effects: categories": ".2f",
    "Shape error": ".4f",
    "Pair error": ".4f",
    "Seconds": ".2f",
}
HEADINGS = list(FORMS)


def as_categories(X):
    """In a few rows a text column can look like names, which would get stand-ins."""
    return {name: "category" for name in X if not pd.api.types.is_numeric_dtype(X[name])}


def chain(X, y, n_rows, rng, k=20):
    """The label is a column like any other."""
    table = pd.concat([X, y], axis=1)
    simulator = TableSimulator(k_neighbors=k, column_types=as_categories(table)).fit(table)
    new = simulator.sample(n_rows, random_state=rng)
    return new[X.columns], new[y.name]


def smote(X, y, n_rows, rng, **parameters):
    """The label goes in y, which scores better, unless a class has one row."""
    if y.value_counts().min() > 1:
        simulator = SmoteSimulator(column_types=as_categories(X), **parameters).fit(X, y)
        return simulator.sample(n_rows, return_y=True, random_state=rng)
    table = pd.concat([X, y], axis=1)
    simulator = SmoteSimulator(column_types=as_categories(table), **parameters).fit(table)
    new = simulator.sample(n_rows, random_state=rng)
    return new[X.columns], new[y.name]


def cloud(X, y, n_rows, rng, k=15):
    return smote(X, y, n_rows, rng, geometry="cloud", preserve="marginals", k_neighbors=k)


def training_rows(X, y, n_rows, rng):
    return X, y


METHODS = {
    "TableSimulator": chain,
    "cloud": cloud,
    "plain SMOTE": smote,
    "sequential CART": sequential_cart,
    "arfpy": adversarial_forest,
    "Gaussian copula": gaussian_copula,
    "the training rows": training_rows,
}


@cache
def tables():
    found = {}
    for name, X, y in simulation_tables():
        X = X.drop(columns=IDENTIFIERS.get(name, []))
        # The peers read no times, so all methods get them as seconds.
        for column in TIMES.get(name, []):
            X[column] = pd.to_datetime(X[column]).dt.as_unit("s").astype("int64")
        found[name] = X, y
    return found


def split(name, seed, size):
    """At most ``size`` training rows, and at least as many others."""
    X, y = tables()[name]
    order, size = np.random.default_rng(seed).permutation(len(X)), min(size, len(X) // 2)
    parts = order[:size], order[size : size + max(size, LEAST_JUDGED)]
    return [(X.iloc[rows], y.iloc[rows]) for rows in parts]


def timed(method, X, y, n_rows, seed=0):
    """New rows, and the CPU seconds to fit and sample them."""
    start = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return method(X, y, n_rows, np.random.default_rng(seed)), time.process_time() - start


def judged(method, k, table, seed, size):
    """One figure for each heading. Those of a small sample stop after the copies."""
    training, holdout = split(table, seed, size)
    make = METHODS[method] if k is None else partial(METHODS[method], k=k)
    new, seconds = timed(make, *training, len(holdout[0]), seed)
    judge = Judge(training, holdout)
    rows = judge.encode(*new)
    with threadpool_limits(1):
        figures = [judge.detection_auc(rows), judge.trained_auc(rows)]
        figures += [judge.closer_to_training(rows), judge.exact_copies(rows)]
        if size < LEAST_JUDGED:
            return figures
        figures += [*judge.effects_kept(rows), judge.shape_error(rows), judge.pair_error(rows)]
    return [*figures, seconds]


class Scores:
    """Computes each figure once, and keeps it in ``folder`` if that is given."""

    def __init__(self, folder=None):
        self._judged = cache(Memory(folder, verbose=0).cache(judged))

    def by_table(self, method, k=None, size=MOST_ROWS, seeds=SEEDS):
        figures = [
            [self._judged(method, k, name, seed, size) for seed in seeds] for name in tables()
        ]
        # A table may have no clear effect of some kind.
        with warnings.catch_warnings(action="ignore"):
            return np.nanmean(figures, axis=1)

    def mean(self, method, **choices):
        return np.nanmean(self.by_table(method, **choices), axis=0)


def formatted(values):
    return list(map(format, values, FORMS.values()))


def print_methods(scores):
    rows = [[one, *formatted(scores.mean(one))] for one in METHODS if one != "arfpy"]
    print_table([f"Mean of {len(tables())} tables", *HEADINGS], rows)
    judges = [Judge(*split(name, seed, MOST_ROWS)) for name in tables() for seed in SEEDS]
    fresh = np.mean([judge.exact_copies(judge.holdout) for judge in judges])
    print(f"Exact copies among the held-out real rows: {fresh:.1%}\n")

    both = np.array([scores.by_table(method) for method in ("TableSimulator", "sequential CART")])
    is_tuned = np.isin(list(tables()), TUNED_ON)
    groups = {name: [index] for index, name in enumerate(tables())}
    rows = []
    for name, chosen in (groups | {"tuned on": is_tuned, "the others": ~is_tuned}).items():
        ours, cart = map(formatted, both[:, chosen, :4].mean(axis=1))
        rows.append([name, *map(" / ".join, zip(ours, cart, strict=True))])
    print_table(["TableSimulator / CART", *HEADINGS[:4]], rows)


def print_beside_arfpy(scores):
    """It takes longer than all other methods together, so it gets fewer rows and one seed."""
    rows = [
        [method, *formatted(scores.mean(method, size=ARFPY_ROWS, seeds=SEEDS[:1]))]
        for method in ("TableSimulator", "sequential CART", "arfpy")
    ]
    print_table([f"Mean of {len(tables())} tables, {ARFPY_ROWS} rows", *HEADINGS], rows)


def print_small_tables(scores):
    rows = [
        [f"{method}, {size} rows", *formatted(scores.mean(method, size=size, seeds=SEEDS[:2]))]
        for size in SMALL_SIZES
        for method in ("TableSimulator", "cloud", "sequential CART")
    ]
    print_table([f"Mean of {len(tables())} tables", *HEADINGS[:4]], rows)


def print_treatment_effect():
    """The effect of quitting smoking on weight gain, adjusted as in Hernán and Robins's book."""
    X, y = next((X, y) for name, X, y in simulation_tables() if name == "nhefs_complete")

    def effect(X, y):
        numbers = X[["age", "smokeintensity", "smokeyrs", "wt71"]].to_numpy(float)
        levels = pd.get_dummies(
            X[["sex", "race", "education", "exercise", "active"]].astype(float).astype(str)
        )
        terms = np.column_stack([y, numbers, numbers**2, levels]).astype(float)
        return np.linalg.lstsq(terms, X["wt82_71"].to_numpy(float), rcond=None)[0][0]

    rows = [["real rows", effect(X, y)]]
    for method in ("TableSimulator", "cloud", "plain SMOTE", "sequential CART"):
        rows.append([method, effect(*timed(METHODS[method], X, y, 50_000)[0])])
    # The file has the treatment before its outcomes, and the methods above draw it last.
    with warnings.catch_warnings(action="ignore"):
        new = TableSimulator(random_state=0).fit(pd.concat([y, X], axis=1)).sample(50_000)
    rows.append(["TableSimulator, with qsmk first", effect(new, new[y.name])])
    print_table([f"NHEFS, all {X.shape[1] + 1} columns", "Coefficient of qsmk"], rows)
