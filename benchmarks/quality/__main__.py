"""Which sampler trains the best classifier? python -m benchmarks.quality [--chart FILE]

Stratified cross-validation of five classifiers, on the KEEL and UCI sets and on mixed tables.
Peers get dummies and medians, standardized. This library's samplers get the raw frames, and their
output is then encoded in the same way.
"""

import argparse
import re
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import config_context

from ..datasets import binary_sets, classification_tables
from .methods import METHODS, NO_RESAMPLING, text_columns
from .report import draw_chart, print_report, split_groups
from .scores import cross_validate

QUICK_SETS = {"haberman", "pima", "ecoli3", "glass2", "yeast4", "vehicle3", "attrition", "nwtco"}
# Each training fold then has more than the 5 rows that the peers' k needs.
FEWEST_MINORITY_ROWS = 8
# Sets cut from one source start with the same word, apart from these.
SOURCES = {"CM1": "pc", "KC1": "pc", "crx": "australian", "new_thyroid2": "page"}


def load_sets():
    """A frame with one row for each data set."""
    sets = [
        (name, pd.DataFrame(X).add_prefix("x"), y, False)
        for name, X, y in binary_sets()
        if y.sum() >= FEWEST_MINORITY_ROWS
    ]
    sets += [(name, X, y.to_numpy(), True) for name, X, y in classification_tables()]
    sets = pd.DataFrame(sets, columns=["name", "X", "y", "is_table"])
    sets["is_choosing"] = sets.groupby("is_table")["name"].transform(in_choosing_half).astype(bool)
    return sets


def in_choosing_half(names):
    """Deal each source's sets, the largest source first, to the half that has fewer so far."""
    sources = [SOURCES.get(name) or re.match("[a-z]+", name.lower())[0] for name in names]
    halves = [], []
    for source, n_sets in Counter(sorted(sources)).most_common():
        min(halves, key=len).extend([source] * n_sets)
    return [source in halves[0] for source in sources]


def cached_scores(cache, method, name, X, y, rerun):
    # SMOTENC refuses a table without categories, where it would be SMOTE.
    if method == "SMOTENC" and not text_columns(X):
        method, rerun = "SMOTE", False
    path = cache / re.sub(r"\W+", "_", method) / f"{name}.npy"
    if rerun or not path.exists():
        with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
            scores = cross_validate(method, X, y)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, scores)
    return np.load(path)


def measure(sets, methods, rerun, cache, n_jobs):
    """For each method, its scores of shape (n_sets, n_classifiers, n_metrics)."""
    scores = {}
    for method in methods:
        start = time.perf_counter()
        jobs = (
            delayed(cached_scores)(cache, method, one.name, one.X, one.y, method in rerun)
            for one in sets.itertuples()
        )
        scores[method] = np.array(Parallel(n_jobs)(jobs))
        print(f"{method}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    some_methods = {"nargs": "+", "choices": METHODS, "metavar": "METHOD", "default": []}
    parser.add_argument("--quick", action="store_true", help="eight small sets")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path, help="a folder that keeps scores between runs")
    parser.add_argument("--rerun", help="measure these again, though cached", **some_methods)
    parser.add_argument("--skip", help="leave these out", **some_methods)
    parser.add_argument("--chart", help="an image file to draw the gains in")
    arguments = parser.parse_args()
    if NO_RESAMPLING in arguments.skip:
        parser.error(f"cannot skip {NO_RESAMPLING!r}: every gain is measured from it")
    sets = load_sets()
    if arguments.quick:
        sets = sets[sets["name"].isin(QUICK_SETS)]
    methods = [method for method in METHODS if method not in arguments.skip]
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        scores = measure(sets, methods, arguments.rerun, cache, arguments.jobs)
    tables, hard_sets, all_binary_sets = split_groups(sets, scores)
    print_report(tables, hard_sets, all_binary_sets)
    if arguments.chart:
        draw_chart([tables, hard_sets], arguments.chart)
