"""Each kind of bad table is flagged for its own fault, and fresh real rows for none."""

import numpy as np
import pytest

from smote_geom import SmoteSimulator, fidelity_report

pd = pytest.importorskip("pandas")

NUMBERS, CATEGORIES = [f"x{i}" for i in range(6)], ["a", "b", "c"]
CLOSENESS = {"exact_copies", "near_copies", "closer_to_training", "closest_real_distance"}
STATISTICS = {"variance_error", "variance_kept", "correlation_error", "association_error"}


def people(rng, size=2_000):
    trait = rng.normal(size=(size, 1))
    frame = pd.DataFrame(trait + rng.normal(size=(size, 6)), columns=NUMBERS)
    codes = np.digitize(trait + 0.5 * rng.normal(size=(size, 3)), [-0.5, 0.5])
    frame[CATEGORIES] = np.array(["low", "middle", "high"])[codes]
    return frame


@pytest.fixture(params=[False, True], ids=["alone", "with_holdout"])
def judge(request, real):
    holdout = people(np.random.default_rng(2)) if request.param else None
    return lambda new: fidelity_report(real, new, holdout=holdout)


@pytest.fixture
def real():
    return people(np.random.default_rng(1))


@pytest.mark.parametrize("size", [100, 2_000, 6_000])
def test_fresh_rows_pass(judge, rng, size):
    report = judge(people(rng, size))
    assert report.flagged == []
    assert repr(report).splitlines()[2] == "No measure tells the new rows from fresh real ones."


def test_shuffled_categories(judge, rng):
    new = people(rng)
    new[CATEGORIES] = rng.permuted(new[CATEGORIES].to_numpy(), axis=0)
    report = judge(new)
    detected = ["detection_auc"] * bool(report.n_holdout)
    assert report.flagged == ["effects_kept", "association_error", *detected]
    assert "change how columns go together" in report.verdict
    assert {pair.second for pair in report.worst_pairs} <= set(CATEGORIES)


def test_bootstrap(judge, real):
    report = judge(real.sample(3_000, replace=True, random_state=0))
    assert report.exact_copies == 1
    assert "exact_copies" in report.flagged
    assert not STATISTICS & set(report.flagged)
    assert " copy real rows" in report.verdict
    assert "nearly" not in report.verdict


def test_jittered_bootstrap(judge, real, rng):
    new = real.sample(800, replace=True, random_state=0)
    new[NUMBERS] += 0.05 * rng.normal(size=(800, 6))
    report = judge(new)
    expected = (
        CLOSENESS - {"exact_copies"} - ({"closer_to_training"} if not report.n_holdout else set())
    )
    assert CLOSENESS & set(report.flagged) == expected
    assert not STATISTICS & set(report.flagged)
    assert "nearly copy real rows" in report.verdict


def test_plain_smote(judge, real):
    report = judge(SmoteSimulator(random_state=0).fit(real).sample(6_000))
    assert "variance_kept" in report.flagged
    assert report.verdict.startswith("The new rows shrink the variances")
    assert not {"exact_copies", "out_of_range"} & set(report.flagged)


def test_rows_with_one_persons_categories(rng):
    def draw():
        categories = pd.DataFrame(rng.integers(4, size=(300, 15)).astype(str)).add_prefix("c")
        return categories.join(pd.DataFrame(rng.normal(size=(300, 3))).add_prefix("x"))

    real, new = draw(), draw()
    assert fidelity_report(real, new).flagged == []
    new.iloc[:120, :15] = real.iloc[:120, :15]
    report = fidelity_report(real, new)
    assert (report.exact_copies, report.category_copies) == (0, 0.4)
    assert "category_copies" in report.flagged


def test_a_fresh_outlier_is_no_fault_but_a_wide_column_is(rng):
    real, new = rng.normal(size=(2, 500, 2))
    assert "variance_error" in fidelity_report(real, new * [3, 1]).flagged
    new[0, 0] = 60
    assert "variance_error" not in fidelity_report(real, new).flagged


def test_a_few_rows_get_no_pass(rng):
    assert "so few rows" in fidelity_report(*rng.normal(size=(2, 8, 2))).verdict


def linked(rng, size=600):
    age, town, kind = (
        rng.uniform(0, 90, size),
        rng.integers(8, size=size),
        rng.integers(3, size=size),
    )
    first, second, low = rng.normal(size=(3, size))
    start = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(10**8, size=size), "s")
    wait = pd.to_timedelta(rng.integers(10**5, size=size), "s")
    return pd.DataFrame(
        {
            "age": age,
            "group": np.where(age < 40, "young", "old"),
            "town": np.array(list("abcdefgh"))[town],
            "region": np.array(list("xxxyyyzz"))[town],
            "first": first,
            "second": second,
            "total": first + second,
            "low": low + 50,
            "high": low + 50 + rng.random(size),
            **{f"kind{code}": (kind == code).astype(int) for code in range(3)},
            "start": start,
            "wait": wait,
            "end": start + wait,
        }
    )


@pytest.mark.parametrize(
    ("column", "spoil"),
    [
        ("group", lambda rows: np.where(rows.age < 40, "old", "young")),
        ("region", lambda rows: np.where(rows.region == "x", "y", "x")),
        ("total", lambda rows: rows.total + 0.01),
        ("high", lambda rows: rows.low - 0.01),
        ("kind0", lambda rows: 1 - rows.kind0),
        ("end", lambda rows: rows.end + pd.Timedelta(1, "s")),
    ],
)
def test_each_kind_of_link_is_checked(rng, column, spoil):
    real, new = linked(rng), linked(rng)
    new = new[(new.age - 40).abs().between(2, 38)][:400].reset_index(drop=True)
    assert fidelity_report(real, new).broken_links == 0
    new.loc[:99, column] = spoil(new[:100])
    report = fidelity_report(real, new)
    assert report.broken_links == 0.25
    assert "broken_links" in report.flagged
    worst = max(report.links, key=report.links.get)
    assert column in worst
    assert any(column in names for names in report.culprits["broken_links"])
    assert worst in repr(report)


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
def test_simulated_rows_break_no_link(rng, geometry):
    real = linked(rng)
    new = SmoteSimulator(geometry=geometry, random_state=0).fit(real).sample(2_000)
    report = fidelity_report(real, new)
    assert len(report.links) >= 6
    assert report.broken_links == 0
