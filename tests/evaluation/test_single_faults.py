"""One fault in a wide table is flagged and named, and awkward fresh rows are not."""

import numpy as np
import pytest
from scipy import stats

from smote_geom import SmoteSimulator, fidelity_report
from smote_geom._evaluation.report.significance import surprise

pd = pytest.importorskip("pandas")


def patients(rng, size=600):
    frame = pd.DataFrame(rng.normal(size=(size, 30)) + rng.normal(size=(size, 1))).add_prefix("x")
    treated, dose = rng.random(size) < 0.3, rng.normal(size=size)
    return frame.assign(
        treated=treated,
        change=frame.x0 / 2 + 0.6 * treated + rng.normal(size=size),
        dose=dose,
        harm=dose**2 + rng.normal(size=size) / 2,
        ward=rng.choice(list("abcd"), size),
        balance=rng.integers(15_000_000, 15_250_000, size),
        email=[f"{number}@example.org" for number in rng.integers(10**12, size=size)],
    )


@pytest.fixture
def real():
    return patients(np.random.default_rng(1))


@pytest.fixture
def new():
    return patients(np.random.default_rng(2))


def test_the_unspoiled_rows_pass(real, new):
    assert fidelity_report(real, new).flagged == []


@pytest.mark.parametrize(
    ("measure", "culprits", "spoil"),
    [
        ("missing_error", [("x3",), ("ward",)], lambda new, real: {"x3": np.nan, "ward": None}),
        ("missing_error", [("email",)], lambda new, real: {"email": None}),
        ("distribution_error", [("x3",)], lambda new, real: {"x3": new.x3 + 0.6}),
        ("distribution_error", [("ward",)], lambda new, real: {"ward": new.ward.replace("a", "b")}),
        ("variance_error", [("x3",)], lambda new, real: {"x3": new.x3 * 0.7}),
        (
            "out_of_range",
            [("x3",)],
            lambda new, real: {"x3": new.x3.where(new.index >= 40, real.x3.max() + 0.1)},
        ),
        (
            "effects_kept",
            [("treated", "change")],
            lambda new, real: {"change": new.change - 1.2 * (new.treated - 0.3)},
        ),
        (
            "association_error",
            [("dose", "harm")],
            lambda new, real: {"harm": new.harm.to_numpy()[::-1]},
        ),
        ("repeated_rare_values", [("balance",)], lambda new, real: {"balance": real.balance}),
        (
            "repeated_rare_values",
            [("x3",)],
            lambda new, real: {"x3": new.x3.where(new.index >= 40, real.x3)},
        ),
        (
            "repeated_identifiers",
            [("email",)],
            lambda new, real: {"email": new.email.where(new.index >= 40, real.email)},
        ),
    ],
)
def test_one_fault_is_named(real, new, measure, culprits, spoil):
    report = fidelity_report(real, new.assign(**spoil(new, real)))
    assert set(report.culprits[measure]) == set(culprits)
    assert measure in report.flagged
    assert all(repr(name) in report.verdict for names in culprits for name in names)


def test_a_reversed_correlation_is_named(rng):
    real, new = rng.normal(size=(2, 600, 40))
    real[:, 7] += 0.3 * real[:, 2]
    new[:, 7] -= 0.3 * new[:, 2]
    report = fidelity_report(real, new)
    assert report.correlation_error < report.limits["correlation_error"]
    assert report.culprits["correlation_error"] == [(2, 7)]
    assert "column 2 with column 7" in report.verdict


def test_repeats_equal_their_definitions(real, new):
    real.loc[:4, "x3"], real.loc[5:8, "x3"] = 1.5, 2.5
    new.loc[:29, "x3"], new.loc[30:89, "x3"] = 1.5, 2.5
    new.loc[:2, "email"] = real.email[:3]
    report = fidelity_report(real, new)
    # Five real rows share 1.5, so it is not rare. Each of them has only four others, though.
    assert (report.repeated_rare_values, report.fresh["repeated_rare_values"]) == (0.1, 9 / 600)
    assert report.repeated_identifiers == 3 / 600
    assert "Some new rows have a real identifier" in " ".join(repr(report).split())


def test_a_renumbered_day_is_named(rng):
    real, new = (
        pd.DataFrame({"day": np.arange(365), "sales": np.arange(365) + 9 * rng.normal(size=365)})
        for _ in range(2)
    )
    # Any day of the year is a real one, which gives nothing away.
    assert fidelity_report(real, new).flagged == []
    report = fidelity_report(real, new.assign(day=new.day + 365))
    assert report.verdict.startswith("The new rows leave the real range ('day')")


def test_copied_numbers_too_long_for_floats_are_named(rng):
    real, new = 2**60 + rng.integers(10**9, size=(2, 300, 2))
    new[:, 1] = real[:, 1]
    report = fidelity_report(real, new, column_types={0: "whole", 1: "whole"})
    assert report.culprits["repeated_rare_values"] == [(1,)]


def test_identifiers_that_repeat(rng):
    def orders(customers):
        emails = [f"{number}@example.org" for number in rng.permutation(np.repeat(customers, 4))]
        return pd.DataFrame({"email": emails, "price": rng.normal(size=len(emails))})

    real = orders(np.arange(150))
    with pytest.warns(UserWarning, match="identifiers"):
        stand_ins = SmoteSimulator(random_state=0).fit(real).sample(600).email
    report = fidelity_report(real, orders(np.arange(150)).assign(email=stand_ins))
    assert (report.flagged, report.repeated_identifiers) == ([], 0)
    copied = orders(np.arange(150)).assign(email=rng.choice(real.email, 600))
    assert fidelity_report(real, copied).culprits == {"repeated_identifiers": [("email",)]}
    # Other orders of the same customers are fresh rows.
    both = orders(np.arange(300))
    assert fidelity_report(both[:600], both[600:]).flagged == []


def test_a_fresh_panel_passes(rng):
    country = np.repeat(np.arange(150), 20)
    panel = pd.DataFrame(
        {
            "country": [f"country {number}" for number in country],
            "year": np.tile(np.arange(20), 150),
            "wealth": rng.normal(size=150)[country] + rng.normal(size=3_000) / 9,
        }
    ).sample(frac=1, random_state=0)
    assert fidelity_report(panel[:1_500], panel[1_500:]).flagged == []


def test_short_and_wide_noise_passes(rng):
    assert fidelity_report(*rng.normal(size=(2, 100, 100))).flagged == []


def test_unseen_levels_do_not_tell_the_tables_apart(rng):
    def jobs():
        titles = [f"job {number}" for number in rng.zipf(1.15, 700)]
        return pd.DataFrame({"title": titles, "pay": rng.normal(size=700)})

    report = fidelity_report(jobs(), jobs(), holdout=jobs(), categorical_features=["title"])
    assert report.detection_auc == pytest.approx(0.5, abs=0.05)
    assert report.flagged == []


@pytest.mark.parametrize(("n_real", "n_new"), [(500, 500), (100, 5_000), (5_000, 100)])
@pytest.mark.parametrize("n_marked", [3, 12, 60])
def test_surprise_follows_the_exact_tail_of_a_rare_mark(n_real, n_new, n_marked):
    for in_new in range(n_marked + 1):
        marks = np.append(np.arange(n_real) < n_marked - in_new, np.arange(n_new) < in_new)
        counts = stats.hypergeom(n_real + n_new, n_marked, n_new)
        exact = stats.norm.isf(min(counts.cdf(in_new), counts.sf(in_new - 1)))
        found = surprise(marks, n_real)
        assert found < max(exact + 0.7, 3)
        assert found > min(0.8 * exact, 5)


def test_the_worst_report_fits_one_screen(real, new):
    names = {name: f"<b>{name}\n" + "long " * 30 + name for name in real}
    real, holdout = real.rename(columns=names), new.rename(columns=names)
    with pytest.warns(UserWarning, match="identifiers"):
        bad = pd.concat([SmoteSimulator(random_state=0).fit(real).sample(600), real[:200]])
    bad.iloc[:, :4] = np.nan
    bad.iloc[:, 4:8] *= 1e9
    report = fidelity_report(real, bad, holdout=holdout)
    lines = repr(report).splitlines()
    assert len(report.flagged) >= 10
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 100
    assert "TableSimulator" in repr(report)


@pytest.mark.parametrize(("n_holders", "shown"), [(4, "a rare level"), (5, "kuru")])
def test_a_level_of_few_real_rows_is_not_named(n_holders, shown, rng):
    def table(is_kuru):
        return pd.DataFrame(
            {"disease": np.where(is_kuru, "kuru", "flu"), "fever": rng.normal(size=300)}
        )

    real, new = table(np.arange(300) < n_holders), table(np.arange(300) < 100)
    real.loc[: n_holders - 1, "fever"] = -9
    new.loc[:99, "fever"] += 9
    report = fidelity_report(real, new)
    assert report.worst_effects[0].predictor == f"disease = {shown}"
    assert ("kuru" in f"{report}{report._repr_html_()}{report.to_dict()}") == (shown == "kuru")


@pytest.mark.parametrize("names", [[2020, 2021], ["total", 0], [("a", 1), ("a", 2)]])
def test_columns_pair_up_by_names_that_are_not_text(names, rng):
    real, new = (pd.DataFrame(rng.normal([0, 50], size=(100, 2)), columns=names) for _ in range(2))
    report = fidelity_report(real, new.iloc[:, ::-1])
    assert [column.synthetic_mean for column in report.columns] == pytest.approx(list(new.mean()))
