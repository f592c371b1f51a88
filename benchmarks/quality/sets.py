"""The data sets of the quality benchmark, in the groups that it reports."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score

from ..datasets import (
    LARGEST_RARE_SHARE,
    binary_sets,
    cancelled_flights,
    classification_tables,
    thinned,
)

TABLES, WHOLE_TABLES, FLIGHTS = "mixed tables", "tables as they are", "cancelled flights"
HARD_SETS, OTHER_SETS = "hard sets", "other sets"
# Each training fold then has more than the 5 rows that the peers' k needs.
FEWEST_RARE_ROWS = 9
FEWEST_RARE_ROWS_OF_HARD_SET = 15
EASY_AVERAGE_PRECISION = 0.6
# ResampledClassifierCV's defaults were chosen on some of the sets whose names start like this.
CHOSEN_ON = ("flare", "glass", "poker", "yeast")
CHOSEN_ON += ("Default", "lending_club", "wa_churn", "attrition", "cells", "nwtco")


class DataSet(NamedTuple):
    name: str
    X: pd.DataFrame
    y: np.ndarray


def load_groups(memory):
    groups = {
        TABLES: [thinned(*table) for table in classification_tables()],
        WHOLE_TABLES: list(classification_tables()),
        HARD_SETS: [],
        OTHER_SETS: [],
        FLIGHTS: list(cancelled_flights()),
    }
    for name, X, y in binary_sets():
        if y.sum() >= FEWEST_RARE_ROWS:
            group = HARD_SETS if memory.cache(is_hard)(X, y) else OTHER_SETS
            groups[group].append((name, pd.DataFrame(X).add_prefix("x"), y))
    # These only check that easy sets come to no harm, and many are cut from one source.
    groups[OTHER_SETS] = groups[OTHER_SETS][::4]
    return {
        title: [DataSet(name, X, np.asarray(y)) for name, X, y in sets]
        for title, sets in groups.items()
    }


def is_hard(X, y):
    """Judged apart from the benchmark's folds: picking the baseline's bad luck would be a gain."""
    if y.mean() > LARGEST_RARE_SHARE or y.sum() < FEWEST_RARE_ROWS_OF_HARD_SET:
        return False
    forest = RandomForestClassifier(50, oob_score=True, random_state=1).fit(X, y)
    return average_precision_score(y, forest.oob_decision_function_[:, 1]) < EASY_AVERAGE_PRECISION
