"""A table with every column type and every kind of link, and checks written from its recipe."""

import numpy as np
import pandas as pd

SIZES = [1.0, 10, 20, 100, 500, 1000, 5000, 10_000]
DEGREES = np.array(["none", "school", "college", "master", "doctor"])
DUMMIES = ["north", "south", "west"]


def linked_table(rng, n):
    age, degree = rng.integers(18, 80, n), rng.integers(5, size=n)
    start, floors = rng.normal(size=n), rng.integers(30, 900, (n, 2))
    table = pd.DataFrame(
        {
            "id": rng.permutation(n) + 1000,
            "name": pd.array([f"person {i}" for i in range(n)], "string[pyarrow]"),
            "age": age,
            "age_group": pd.Categorical(
                np.array(["young", "middle", "old"])[np.digitize(age, [30, 60])]
            ),
            "code": np.array([3, 1, 4, 0, 2])[degree],
            "degree": pd.Categorical(DEGREES[degree]),
            "start": start,
            "end": start + rng.exponential(0.2, n),
            "ground": floors[:, 0],
            "upper": floors[:, 1].astype(float),
            "total": floors.sum(axis=1),
            "size": rng.choice(SIZES, n),
            "visits": np.where(rng.random(n) < 0.05, np.nan, rng.integers(500, size=n)),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "grade": pd.Categorical.from_codes(rng.integers(4, size=n), list("DCBA"), ordered=True),
        }
    )
    table[DUMMIES] = np.eye(3)[rng.integers(3, size=n)]
    return table


def impossible(new, orders=True):
    """The names of the rules that some row breaks."""
    rules = {
        "age group": new.age_group
        == np.array(["young", "middle", "old"])[np.digitize(new.age, [30, 60])],
        "degree": new.degree == DEGREES[np.argsort([3, 1, 4, 0, 2])[new.code]],
        "order": (new.start <= new.end) | (not orders),
        "sum": new.ground + new.upper == new.total,
        "size": new["size"].isin(SIZES),
        "visits": ~(new.visits % 1 > 0),
        "midnight": new.day == new.day.dt.normalize(),
        "one-hot": new[DUMMIES].isin([0, 1]).all(axis=1) & (new[DUMMIES].sum(axis=1) == 1),
    }
    return [name for name, holds in rules.items() if not holds.all()]
