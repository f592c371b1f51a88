import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial.distance import cdist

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
    with pytest.raises(ValueError, match="'x' is a number in real but a category"):
        fidelity_report(real, new.cast({"x": pl.String}))


def test_names_stay_text():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"<script>": [0, 1e6], "a\x1b[2J{}": [0, 1], "b": [1, 0]})
    report = fidelity_report(frame, frame)
    assert "<script>" not in report._repr_html_()
    assert report._repr_html_().count("&lt;script&gt;") == 3  # its own row, and two pairs
    assert "\x1b" not in repr(report)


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
