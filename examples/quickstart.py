"""The three jobs, on a table with text, dates as text, an identifier and missing cells."""

import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from smote_geom import ResampledClassifierCV, SafeCloudSampler, SmoteSimulator, TableSimulator

# Real measurements of 442 patients. The identifiers, the dates and the gaps are made up.
real = load_diabetes(as_frame=True, scaled=False).frame
rng = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "patient": [f"P-{number}" for number in rng.choice(10**6, len(real), replace=False)],
        "seen": (np.datetime64("2003-01-01") + rng.integers(700, size=len(real))).astype(str),
        "sex": real["sex"].map({1: "A", 2: "B"}),
        "age": real["age"].astype(int),
        "bmi": real["bmi"],
        "pressure": real["bp"].round().mask(rng.random(len(real)) < 0.05),
        "progression": real["target"].astype(int),
    }
)
X, is_severe = table.drop(columns="progression"), table["progression"] > 250

print("1. The best model for a rare class\n")
encoder = make_column_transformer(
    (OneHotEncoder(), ["sex"]), ("passthrough", ["age", "bmi", "pressure"])
)
forest = make_pipeline(encoder, RandomForestClassifier(30, random_state=0))
model = ResampledClassifierCV(SafeCloudSampler(), forest, random_state=0).fit(X, is_severe)
print(model.verdict_)

print("\n2. A table that stands in for the real one\n")
with warnings.catch_warnings(record=True, action="always") as caught:
    new = TableSimulator(random_state=0).fit(table).sample(5_000)
print(new.head(), *(warning.message for warning in caught), sep="\n")
print("Real identifiers among the new rows:", new["patient"].isin(table["patient"]).sum())
print("Progression per point of BMI:")
for name, rows in (("real", table), ("new", new)):
    print(f"{name} rows {np.polyfit(rows['bmi'], rows['progression'], 1)[0]:6.2f}")

print("\n3. A published algorithm, on the raw table\n")
X_res, y_res = SmoteSimulator(random_state=0).fit_resample(X, is_severe)
before, after = (" and ".join(map(str, np.bincount(y))) for y in (is_severe, y_res))
print(f"With SMOTE, {before} rows become {after}. The last ones:\n{X_res.tail(3)}")
