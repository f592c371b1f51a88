import datetime
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score, roc_auc_score

from smote_geom import fidelity_report


def test_figures_equal_their_definitions(rng):
    real = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 3))
    new = np.vstack([rng.normal(size=(90, 3)), real[:10]])
    report = fidelity_report(real, new)
    distances = stats.ks_2samp(real, new).statistic
    assert_allclose([c.distance for c in report.columns], distances)
    assert_allclose([c.synthetic_mean for c in report.columns], new.mean(0))
    assert_allclose([c.real_std for c in report.columns], real.std(0))
    assert_allclose(report.distribution_error, distances.mean())
    assert_allclose(report.variance_error, np.abs(new.var(0) / real.var(0) - 1).mean())
    assert_allclose(
        report.correlation_error, np.abs(np.corrcoef(real.T) - np.corrcoef(new.T)).sum() / 6
    )
    assert report.out_of_range == ((new < real.min(0)) | (new > real.max(0))).any(axis=1).mean()
    assert report.exact_copies == 0.1
    scale = real.std(0)
    assert_allclose(
        report.closest_real_distance, np.median(cdist(new / scale, real / scale).min(1))
    )
    assert_allclose(
        report.real_spacing, np.median(np.sort(cdist(real / scale, real / scale))[:, 1])
    )
    assert (
        json.loads(json.dumps(report.to_dict()))["columns"][0]["distance"]
        == report.columns[0].distance
    )
    assert repr(fidelity_report(sparse.csr_array(real), new.tolist())) == repr(report)


def test_mixed_tables_in_different_containers_and_orders():
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    real = pd.DataFrame(
        {"c": pd.Categorical(list("aabb")), "x": [1, 2, None, 4], "z": [2, 1, 0, 7]}
    )
    new = pl.DataFrame({"z": [0, 1, 2, 9], "x": [None, 2, 3, 3], "c": list("baax")})
    report = fidelity_report(real, new)
    category, x, _ = report.columns
    assert (category.distance, category.out_of_range) == (0.25, 0.25)
    assert x.real_missing == x.synthetic_missing == 0.25
    assert report.exact_copies == 0.5
    assert_allclose(report.real_correlations, real[["x", "z"]].corr())
    with pytest.raises(ValueError, match=r"do not pair up in the columns \['z'\]"):
        fidelity_report(real, new.drop("z"))
    assert repr(fidelity_report(real, new.cast({"x": pl.String}))) == repr(report)
    with pytest.raises(ValueError, match="'x' of synthetic cannot be read as 'number'"):
        fidelity_report(real, new.with_columns(x="c"))
    with pytest.raises(ValueError, match="'x' is a number in real but a category"):
        fidelity_report(real, new.with_columns(x=datetime.time(9)))


def test_names_stay_text():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"<script>": np.arange(60) / 7, "a\x1b[2J{}": np.arange(60) / 7})
    report = fidelity_report(frame, frame.assign(**{"<script>": 0.5}))
    assert "<script>" not in report._repr_html_()
    verdict, _, tables = report._repr_html_().partition("<table")
    assert "&lt;script&gt;" in verdict
    assert "&lt;script&gt;" in tables
    assert "\x1b" not in repr(report) + report._repr_html_()


def test_notes_name_a_subsample_and_advise_no_scaling(rng):
    X = rng.normal(size=(6_000, 3)) * [1, 500, 1]
    assert not fidelity_report(X[:99], X[:99]).notes
    assert fidelity_report(X[:99], X).notes == ["Distances come from a subsample of 5,000 rows."]


def test_constant_empty_and_single_row_columns():
    report = fidelity_report([[0.1, np.nan]], [[0.1, np.nan], [0.1, 2.0]])
    assert np.isnan([report.variance_error, report.correlation_error, report.real_spacing]).all()
    assert report.out_of_range == report.exact_copies == 0.5
    assert "nan" not in repr(report)


def test_large_integers_are_not_mistaken_for_copies():
    real = 2**60 + np.array([[0], [2]])
    assert fidelity_report(real, 2**60 + np.array([[1], [2]])).exact_copies == 0.5


def test_errors_name_the_table_and_the_size():
    with pytest.raises(ValueError, match="Column 0 of synthetic contains an infinite"):
        fidelity_report([[0.0]], [[np.inf]])
    wide = sparse.eye_array(9, 10**6, format="csr")
    with pytest.raises(MemoryError, match="covariances of 1,000,000 columns"):
        fidelity_report(wide, wide)


def test_holdout_with_other_columns_is_named():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": [0.0, 1.0], "b": [2.0, 3.0]})
    with pytest.raises(ValueError, match=r"real and holdout .* \['b', 'c'\]"):
        fidelity_report(frame, frame, holdout=frame.rename(columns={"b": "c"}))
    with pytest.raises(ValueError, match=r"but holdout has 1. .* \['b'\]"):
        fidelity_report(frame, frame, holdout=[[0.0]])


def test_variance_kept_and_missing_error(rng):
    real = rng.normal(size=(400, 3))
    new = real * [0.5, 0.7, 3]
    report = fidelity_report(real, new)
    assert report.variance_kept == pytest.approx(0.49)
    assert np.isnan(report.missing_error)
    new = rng.normal(size=(400, 3))
    new[:100, 0] = np.nan
    report = fidelity_report(real, new)
    assert report.missing_error == 0.25
    assert "missing_error" in report.flagged


def test_associations_equal_the_root_of_the_shared_information(rng):
    def table(agreement):
        first = rng.integers(3, size=900)
        second = np.where(rng.random(900) < agreement, first, rng.integers(3, size=900))
        return np.array(list("abc"))[np.column_stack([first, second])]

    def association(cells):
        entropies = [stats.entropy(np.unique(one, return_counts=True)[1]) for one in cells.T]
        return ((mutual_info_score(*cells.T) - 2 * 2 / (2 * 900)) / min(entropies)) ** 0.5

    real, new = table(0.8), table(0.4)
    report = fidelity_report(real, new)
    assert report.association_error == pytest.approx(association(real) - association(new))
    (pair,) = report.worst_pairs
    assert (pair.first, pair.second) == (0, 1)
    assert_allclose([pair.real, pair.synthetic], [association(real), association(new)])


def test_fresh_scores_are_what_fresh_rows_score(rng):
    def draw(size):
        return rng.normal(size=(size, 4)) @ np.triu(np.ones((4, 4)))

    reports = [fidelity_report(draw(300), draw(900)) for _ in range(25)]
    names = ["variance_error", "correlation_error", "association_error", "distribution_error"]
    for name in [*names, "out_of_range", "near_copies", "closest_real_distance"]:
        scored = np.mean([getattr(report, name) for report in reports])
        assert np.mean([one.fresh[name] for one in reports]) == pytest.approx(scored, rel=0.25)


def test_closer_to_training_equals_its_definition(rng):
    real, new, holdout = rng.normal(size=(3, 25, 3))
    to_real, to_holdout = (cdist(new, x, "seuclidean", V=real.var(0)) for x in (real, holdout))
    share = (to_real.min(1) < to_holdout.min(1)).mean()
    assert fidelity_report(real, new, holdout=holdout).closer_to_training == pytest.approx(share)
    assert fidelity_report(real, new, holdout=real).closer_to_training == 0.5


@pytest.mark.parametrize("n_holdout", [200, 4_000])
def test_closer_to_training_is_corrected_for_sizes_and_ties(rng, n_holdout):
    real, new, holdout = (rng.normal(size=(n, 6)) for n in (1_000, 1_000, n_holdout))
    half_copied = np.vstack([real[:500], new[:500]])
    report = fidelity_report(real, half_copied, holdout=holdout)
    assert report.closer_to_training == pytest.approx(0.75, abs=0.06)
    report = fidelity_report(real > 0, new > 0, holdout=holdout > 0)
    assert report.closer_to_training == pytest.approx(0.5, abs=0.06)


def test_detection_reaches_the_best_possible_auc(rng):
    real, new, holdout = rng.normal(size=(3, 2_000, 2))
    report = fidelity_report(real, new + np.array([2, 0]), holdout=holdout)
    assert report.detection_auc == pytest.approx(stats.norm.cdf(2 / 2**0.5), abs=0.03)
    assert "holdout=" not in repr(report)
    without = fidelity_report(real, new)
    assert np.isnan([without.detection_auc, without.closer_to_training]).all()
    assert "With holdout=" in repr(without)


@pytest.mark.parametrize("as_text", [False, True])
def test_identifiers_count_in_no_other_measure(rng, as_text):
    pd = pytest.importorskip("pandas")
    real = pd.DataFrame(rng.normal(size=(200, 2)), columns=["x", "y"])
    new = pd.concat([real[:50], real[50:] + 0.5])

    def with_identifiers(frame, first):
        return frame.assign(id=np.arange(first, first + 200).astype(str if as_text else int))

    plain = fidelity_report(real, new, holdout=real[::-1] * 1.1)
    report = fidelity_report(
        with_identifiers(real, 0),
        with_identifiers(new, 180),
        holdout=with_identifiers(real[::-1] * 1.1, 900),
    )
    assert report.repeated_identifiers == 0.1
    assert set(report.flagged) == {*plain.flagged, "repeated_identifiers"}
    assert report.columns[2].kind == "identifier"
    for name in set(plain.fresh) - {"repeated_identifiers"}:
        assert_allclose(getattr(report, name), getattr(plain, name), err_msg=name)


def test_column_types_overrule_an_identifier(rng):
    real = np.column_stack([np.arange(200.0), rng.normal(size=200)])
    assert fidelity_report(real, real).repeated_identifiers == 1
    assert np.isnan(fidelity_report(real, real, column_types={0: "whole"}).repeated_identifiers)


def test_ordered_levels_are_as_far_apart_as_their_ranks():
    pd = pytest.importorskip("pandas")
    levels = pd.Categorical(["low", "high", "middle"], ["low", "middle", "high"], ordered=True)
    real = pd.DataFrame({"x": levels, "y": [0, 9, 9]})
    new = pd.DataFrame({"x": ["high"], "y": [0]})
    expected = cdist([[2, 0]], [[0, 0], [2, 9], [1, 9]], "seuclidean", V=[2 / 3, 18])
    assert fidelity_report(real, new).closest_real_distance == pytest.approx(expected.min())
    new = pd.DataFrame({"x": ["middle"], "y": [0]})
    assert fidelity_report(real, new).closest_real_distance == pytest.approx(1.5**0.5)


@pytest.mark.parametrize("declared", ["auto", ["day"]])
def test_one_day_is_the_same_in_any_storage(rng, declared):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    days = [
        datetime.date(2024, 1, 1) + datetime.timedelta(int(n)) for n in rng.integers(9, size=60)
    ]
    zoned = pd.Series(pd.to_datetime(days)).dt.tz_localize("Asia/Tokyo")
    for first, second in [
        (pd.DataFrame({"day": days}), pl.DataFrame({"day": days})),
        (pd.DataFrame({"day": zoned}), pd.DataFrame({"day": zoned.astype("category")})),
    ]:
        for real, new in (first, second), (second, first):
            report = fidelity_report(real, new, categorical_features=declared)
            assert (report.out_of_range, report.distribution_error) == (0, 0)


def test_a_blank_real_column_accepts_text():
    real = np.array([[None, 1.5], [None, 2.5]])
    assert fidelity_report(real, np.array([["a", 1.5], [None, 2.0]])).out_of_range == 0.5


def test_effects_equal_least_squares_on_ranks_and_dummies(rng):
    pd = pytest.importorskip("pandas")

    def table(effect):
        x, arm = rng.normal(size=800), rng.choice(["a", "b", "c"], 800, p=[0.5, 0.3, 0.2])
        return pd.DataFrame(
            {"arm": arm, "x": x, "y": x + effect * (arm == "c") + rng.normal(size=800)}
        )

    real, new = table(1.5), table(0.3)
    both = pd.concat([real, new])
    terms = np.column_stack([both.arm == "b", both.arm == "c", both[["x", "y"]].rank() / 1_600])
    coefficients, t_values = np.zeros((2, 2, 4, 4))
    for part, rows in enumerate(np.split(terms, 2)):
        for outcome in range(4):
            others = np.delete(np.arange(4), outcome)
            design = np.column_stack([rows[:, others], np.ones(800)])
            fit, squares, *_ = np.linalg.lstsq(design, rows[:, outcome], rcond=None)
            errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / 796)
            coefficients[part, outcome, others] = fit[:3]
            t_values[part, outcome, others] = (fit / errors)[:3]
    is_clear = np.abs(t_values[0]) > 4
    is_clear[:2, :2] = False
    report = fidelity_report(real, new)
    ratios = coefficients[1][is_clear] / coefficients[0][is_clear]
    assert report.effects_kept == pytest.approx(np.median(ratios), abs=1e-3)
    worst = report.worst_effects[0]
    assert (worst.outcome, worst.predictor, worst.is_adjusted) == ("y", "arm = c", True)
    assert_allclose([worst.real, worst.synthetic], coefficients[:, 3, 1], atol=1e-3)


def test_membership_auc_equals_its_definition(rng):
    real, holdout, far = rng.normal(size=(3, 300, 3))
    new = np.vstack([real[:150] + 0.01 * rng.normal(size=(150, 3)), np.repeat(4 + far[:9], 300, 0)])
    closest = cdist(np.vstack([real, holdout]), new, "seuclidean", V=real.var(0)).min(1)
    report = fidelity_report(real, new, holdout=holdout)
    assert report.membership_auc == pytest.approx(roc_auc_score(np.repeat([0, 1], 300), closest))
    # Half the real rows are given away, by too few new rows to show from their side.
    assert "membership_auc" in report.flagged
    assert not {"closer_to_training", "near_copies"} & set(report.flagged)


def test_text_is_read_by_the_real_spelling(rng):
    pd = pytest.importorskip("pandas")

    def table(n_days):
        days = pd.to_datetime(
            {"year": 2020, "month": rng.integers(1, 13, 300), "day": rng.integers(1, n_days, 300)}
        )
        return pd.DataFrame({"day": days, "amount": rng.uniform(1, 900, 300).round(2)})

    def as_text(frame):
        amounts = frame.amount.map("{:.2f}".format)
        return pd.DataFrame({"amount": amounts, "day": frame.day.dt.strftime("%d/%m/%Y")})

    # On their own, the new days could as well be months.
    real, new = table(29), table(13)
    expected = fidelity_report(real[["amount", "day"]], new).columns
    assert [column.kind for column in expected] == ["number", "time"]
    assert fidelity_report(as_text(real), as_text(new)[["day", "amount"]]).columns == expected
    assert fidelity_report(as_text(real), new).columns == expected
