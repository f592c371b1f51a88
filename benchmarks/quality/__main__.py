"""Does resampling train a better classifier? python -m benchmarks.quality [--chart FILE]

Stratified cross-validation on mixed tables, KEEL and UCI sets, and cancelled flights. Every gain
is measured from the same classifier without resampling, calibrated and with a tuned threshold.
Peers get encoded rows. This library gets the raw frames, and its output is encoded in the same way.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from joblib import Memory, Parallel, delayed

from .classifiers import CLASSIFIERS, DEFAULT, FOREST, REGULARIZED, SHARED_CLASSIFIERS
from .methods import BASELINE, FOUR_SEEDS, METHODS, RECOMMENDED
from .report import Results, draw_chart, print_report
from .scores import cached_scores
from .sets import FLIGHTS, HARD_SETS, OTHER_SETS, TABLES, load_groups

QUICK_SETS = {"haberman", "glass2", "yeast4", "CM1", "attrition", "nwtco"}


def classifiers_for(method, group):
    """Forests take most of the time, so only the main comparison has them."""
    is_main_group = group in (TABLES, HARD_SETS)
    if method == FOUR_SEEDS:
        # The other two have no randomness to average out.
        return [REGULARIZED, FOREST] if is_main_group else []
    if method not in (BASELINE, RECOMMENDED):
        return SHARED_CLASSIFIERS if is_main_group or group == FLIGHTS else []
    if is_main_group:
        return list(CLASSIFIERS)
    return [DEFAULT] if group == OTHER_SETS else SHARED_CLASSIFIERS


def measure(groups, method, rerun, cache, n_jobs):
    """The method's records. A set that is in two groups is measured once."""
    start, wanted = time.perf_counter(), {}
    for group, sets in groups.items():
        if classifiers := classifiers_for(method, group):
            # The earlier group has the more classifiers.
            wanted = {one.name: (classifiers, one) for one in sets} | wanted
    jobs = (delayed(cached_scores)(cache, method, *job, rerun) for job in wanted.values())
    records = [record for records in Parallel(n_jobs)(jobs) for record in records]
    print(f"{method}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return pd.DataFrame(records)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    some_methods = {"nargs": "+", "choices": METHODS, "metavar": "METHOD", "default": []}
    parser.add_argument("--quick", action="store_true", help="six small sets")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--cache", type=Path, help="a folder that keeps scores between runs")
    parser.add_argument("--only", help="measure only these, and the baseline", **some_methods)
    parser.add_argument("--rerun", help="measure these again, though cached", **some_methods)
    parser.add_argument("--chart", help="an image file to draw the gains in")
    arguments = parser.parse_args()
    methods = dict.fromkeys([BASELINE, *(arguments.only or METHODS)])
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        groups = load_groups(Memory(cache, verbose=0))
        if arguments.quick:
            groups = {
                group: [one for one in sets if one.name in QUICK_SETS]
                for group, sets in groups.items()
                if group != FLIGHTS
            }
        records = [
            measure(groups, method, method in arguments.rerun, cache, arguments.jobs)
            for method in methods
        ]
    results = Results(pd.concat(records), groups)
    print_report(results)
    if arguments.chart:
        draw_chart(results, arguments.chart)
