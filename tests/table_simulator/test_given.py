"""Rows on condition meet it, and otherwise follow the real rows that do."""

import datetime

import numpy as np
import pytest

from smote_geom import TableSimulator
from smote_geom._generation.chain import chain

pd = pytest.importorskip("pandas")
N = 1500


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["f", "m"], N), rng.integers(18, 90, N)
    job = rng.choice(["clerk", "cook", "pilot"], N, p=[0.6, 0.39, 0.01])
    pressure = 100 + 0.5 * age - 10 * (sex == "f") + 30 * (job == "pilot") + rng.normal(0, 5, N)
    return pd.DataFrame(
        {
            "pressure": pressure,
            "pregnant": (sex == "f") & (age < 45) & (rng.random(N) < 0.3),
            "income": np.where(age < 25, np.nan, rng.lognormal(10, 0.3, N).round(2)),
            "job": job,
            "sex": sex,
            "age": age,
        }
    )


@pytest.fixture(scope="module")
def simulator(people):
    return TableSimulator(random_state=0).fit(people)


@pytest.mark.parametrize(
    ("given", "query"),
    [
        ({"sex": "f", "age": (70, None)}, "sex == 'f' and age >= 70"),
        ({"age": [30, 80], "job": {"cook", "clerk"}}, "age in [30, 80] and job != 'pilot'"),
        ({"job": "pilot"}, "job == 'pilot'"),
        ({"income": None}, "income != income"),
        ({0: (None, 105.5)}, "pressure <= 105.5"),
    ],
)
def test_rows_meet_the_condition_and_follow_the_real_ones(simulator, people, given, query):
    new, real = simulator.sample(2000, given=given), people.query(query)
    assert len(new.query(query)) == 2000
    assert not new["pressure"].isin(people["pressure"]).any()
    for name in ("pressure", "age", "pregnant"):
        # A few real rows may all be alike by chance, so the spread is the whole table's.
        error = 1.5 * people[name].std() / np.sqrt(len(real))
        assert new[name].mean() == pytest.approx(real[name].mean(), abs=error)


def test_a_number_that_no_real_row_has(simulator, people):
    new = simulator.sample(1000, given={"pressure": 140.1})
    assert (new["pressure"] == 140.1).all()
    near = people[(people["pressure"] - 140.1).abs() < 3]
    assert new["age"].mean() == pytest.approx(near["age"].mean(), abs=3)


def test_a_table_is_completed_in_order(simulator):
    given = pd.DataFrame(
        {"age": [30, 80, 80], "sex": list("ffm"), "income": [2e4 + 0.1, 3e4, None]}
    )
    new = simulator.sample(900, given=given)
    assert new[list(given)].equals(pd.concat([given] * 300, ignore_index=True))
    means = new["pressure"].to_numpy().reshape(-1, 3).mean(axis=0)
    assert means[:2] == pytest.approx([105, 130], abs=2.5)
    with pytest.raises(ValueError, match="3 rows to complete"):
        simulator.sample(4, given=given)


def test_replicates_learn_a_condition_once(simulator, monkeypatch):
    first = simulator.sample(5, given={"age": (85, None)})
    monkeypatch.setattr(chain.Chain, "fit", None)
    assert simulator.sample(5, given={"age": (85, None)}).equals(first)


@pytest.mark.parametrize("form", ["naive", "zoned", "text"])
def test_a_range_of_dates(rng, form):
    days = pd.Series(
        pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(3000, size=300), "D")
    )
    column = {"zoned": days.dt.tz_localize("Asia/Tokyo"), "text": days.dt.strftime("%d/%m/%Y")}
    real = pd.DataFrame({"day": column.get(form, days), "sales": rng.normal(size=300)})
    simulator = TableSimulator(random_state=0).fit(real)

    def days_given(wanted):
        new = simulator.sample(100, given={"day": wanted})["day"]
        return pd.to_datetime(new, dayfirst=True).dt.tz_localize(None)

    assert (
        days_given(("2022-03-01", datetime.date(2024, 1, 1)))
        .between("2022-03-01", "2024-01-01")
        .all()
    )
    assert (days_given(np.datetime64("2023-05-06")) == "2023-05-06").all()


def test_a_range_of_ordered_levels(rng):
    sizes = pd.Categorical.from_codes(
        rng.integers(4, size=200), ["S", "M", "L", "XL"], ordered=True
    )
    simulator = TableSimulator().fit(pd.DataFrame({"size": sizes, "x": rng.normal(size=200)}))
    assert set(simulator.sample(200, given={"size": ("L", None)})["size"]) == {"L", "XL"}


def test_a_condition_within_a_class(rng):
    X = rng.normal(size=(300, 2))
    y = np.where(X.sum(axis=1) > 0, "high", "low")
    simulator = TableSimulator(random_state=0).fit(X, y)
    rows, labels = simulator.sample(300, given={0: (0, None)}, label="low", return_y=True)
    assert set(labels) == {"low"}
    assert (rows.sum(axis=1) < 0).mean() > 0.8


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"age": (120, None)}, "No real row comes near.*'age'"),
        ({"sex": "m", "pregnant": True}, "No real row comes near.*at once"),
        ({"age": None}, "No real row comes near"),
        (pd.DataFrame({"age": [30, 130]}), "No real row comes near.*row 1"),
        ({"job": "Cook"}, "no real row has that value.*'cook'"),
        ({"height": 1}, "neither a name nor a position"),
        ({"job": ("clerk", "cook")}, "pass a list"),
        ({"age": (60, 30)}, "no possible value"),
        ({"age": 30.5}, "holds integers"),
        ({"age": "old"}, "needs a number"),
        ({"age": []}, "no value"),
        ("age > 70", "must be a dict"),
    ],
)
def test_bad_conditions_are_refused(simulator, given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        simulator.sample(2, given=given)


def test_given_cells_come_back_exactly_or_are_refused(rng):
    amounts = [" ", *(f"{amount:.2f}" for amount in rng.lognormal(7, 1, 99))]
    real = pd.DataFrame({"amount": amounts, "long": 17 * 10**17 + rng.integers(9, size=100)})
    simulator = TableSimulator().fit(real)
    assert simulator.sample(3, given=real[["amount"]][:3])["amount"].tolist() == amounts[:3]
    with pytest.raises(ValueError, match="too long to compare"):
        simulator.sample(1, given={"long": 17 * 10**17})


@pytest.mark.parametrize("has_gaps", [False, True])
def test_false_is_a_value_and_no_missing_cell(has_gaps, rng):
    flags = pd.Series(rng.random(200) < 0.5)
    X = pd.DataFrame({"x": rng.normal(size=200), "f": flags})
    X = X.assign(f=flags.astype(object).where(X.x < 1)) if has_gaps else X
    simulator = TableSimulator(random_state=0).fit(X)
    assert simulator.sample(4, given={"f": False}).f.tolist() == [False] * 4
    assert simulator.sample(2, given=pd.DataFrame({"f": [True, False]})).f.tolist() == [True, False]
    with pytest.raises(TypeError, match=r"given must be a dict.*Got Series"):
        simulator.sample(200, given=X.f)


def test_a_narrow_condition_repeats_no_few_values(rng):
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=300), "D")
    X = pd.DataFrame({"x": rng.normal(size=300), "day": days})
    given = {"x": (1.5, None), "day": ("2021-01-01", "2021-03-01")}
    new = TableSimulator(random_state=0).fit(X).sample(300, given=given)
    assert new.x.min() >= 1.5
    assert new.day.between(*given["day"]).all()
    assert (new.x == 1.5).mean() < 0.1
    assert new.day.nunique() > 4


def test_numbers_that_contradict_a_link_are_refused(rng):
    X = pd.DataFrame(rng.integers(100, size=(400, 2)), columns=["p", "q"]).eval("t = p + q")
    simulator = TableSimulator(random_state=0).fit(X)
    assert simulator.sample(1, given={"p": 50, "q": 50, "t": 100}).t.tolist() == [100]
    with pytest.raises(ValueError, match=r"but in the real rows 't' = 'p' \+ 'q'"):
        simulator.sample(1, given={"p": 50, "q": 50, "t": 105})
