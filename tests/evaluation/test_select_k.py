import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold

from smote_geom import ExactNeighbors, SmoteSimulator, TableSimulator, fidelity_report, select_k
from smote_geom._evaluation.k_selection import choice


@pytest.mark.parametrize(("n_clusters", "size", "d"), [(3, 6, 2), (4, 8, 2), (12, 6, 2), (8, 8, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_small_separated_clusters_get_a_k_that_stays_inside_them(n_clusters, size, d, seed):
    rng = np.random.default_rng(seed)
    centres = np.repeat(100 * rng.normal(size=(n_clusters, d)), size, axis=0)
    X = rng.permutation(centres + rng.normal(size=centres.shape))
    assert select_k(X, random_state=seed).best_k_ < size


def test_scores_equal_a_long_simulation_against_held_out_rows(versicolor):
    folds = list(KFold(2, shuffle=True, random_state=0).split(versicolor))
    selection = select_k(versicolor, [2, 12], cv=folds)
    for index, k in enumerate([2, 12]):
        for (train, test), scores in zip(folds, selection.fold_scores_, strict=True):
            simulator = SmoteSimulator(k_neighbors=k, random_state=0).fit(versicolor[train])
            rows = simulator.sample(100_000)
            new, held_out = rows / versicolor.std(0), versicolor[test] / versicolor.std(0)
            spread = np.linalg.norm(new[1:] - new[:-1], axis=1).mean()
            energy = 2 * cdist(held_out, new).mean() - cdist(held_out, held_out).mean() - spread
            assert scores[index] == pytest.approx(energy, abs=0.015)


def test_takes_the_largest_k_that_ties_with_the_best(versicolor):
    simulator = SmoteSimulator(preserve="marginals")
    selection = select_k(versicolor, [1, 2, 3, 5, 8, 15, 30], simulator=simulator, random_state=1)
    scores = selection.fold_scores_
    differences = scores.T - scores[:, scores.mean(0).argmin()]
    tied = [d.mean() <= d.std(ddof=1) / len(d) ** 0.5 for d in differences]
    assert selection.best_k_ == selection.k_values_[tied].max()
    assert selection.keeps_variance_.all()
    assert f"Best k: {selection.best_k_}" in selection._repr_html_()


def test_searches_once_per_fold_with_the_simulators_settings(versicolor, monkeypatch):
    search, widths = ExactNeighbors.kneighbors, []
    monkeypatch.setattr(
        ExactNeighbors,
        "kneighbors",
        lambda s, X, k, **kw: widths.append(k) or search(s, X, k, **kw),
    )
    select_k(versicolor, [1, 9, 4], cv=3)
    # Three folds and all of X, then the closest real row for each k
    assert widths == [9] * 4 + [1] * 3
    selection = select_k(versicolor, [1, 9], simulator=SmoteSimulator(preserve="moments"))
    assert_allclose(selection.variance_error_, 0, atol=0.01)


def test_containers_agree(versicolor):
    expected = select_k(versicolor, [1, 5], random_state=0).fold_scores_
    for X in (versicolor.tolist(), sparse.csr_array(versicolor)):
        assert_allclose(select_k(X, [1, 5], random_state=0).fold_scores_, expected)


def test_says_what_it_left_out(versicolor, monkeypatch):
    monkeypatch.setattr(choice, "_MOST_TRAINING_ROWS", 30)
    selection = select_k(versicolor, [3, 35])
    assert_array_equal(selection.k_values_, [3])
    assert "subsample of 30 of its training rows" in repr(selection)
    assert "Left out k = [35]" in repr(selection)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k_values": [0]}, "k_values"),
        ({"k_values": [99]}, "k_values"),
        ({"cv": 1}, "2 folds"),
        ({"simulator": 3}, "simulator"),
    ],
)
def test_bad_arguments(versicolor, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        select_k(versicolor, **arguments)


def test_folds_as_masks(versicolor):
    half = np.arange(50) % 2 == 0
    masks = [(half, ~half), (~half, half)]
    positions = [tuple(map(np.flatnonzero, fold)) for fold in masks]
    assert_array_equal(
        *(select_k(versicolor, [3], cv=cv).fold_scores_ for cv in (masks, positions))
    )


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
@pytest.mark.parametrize("preserve", [None, "marginals"])
def test_errors_are_those_of_the_report(rng, geometry, preserve):
    X = rng.normal(size=(80, 4)) @ rng.normal(size=(4, 4))
    X[rng.random(X.shape) < [0, 0, 0.1, 0.2]] = np.nan
    simulator = SmoteSimulator(geometry=geometry, preserve=preserve, k_neighbors=10, random_state=0)
    selection = select_k(X, [2, 10], simulator=simulator, cv=2, random_state=0)
    report = fidelity_report(X, simulator.fit(X).sample(20_000))
    assert selection.variance_error_[1] == pytest.approx(report.variance_error, abs=0.02)
    assert selection.correlation_error_[1] == pytest.approx(report.correlation_error, abs=0.02)
    assert selection.association_error_[1] == pytest.approx(report.association_error, abs=0.01)
    assert selection.closest_real_distance_[1] == pytest.approx(report.closest_real_distance, 0.1)


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
@pytest.mark.parametrize("seed", range(3))
def test_one_small_mode_keeps_its_variance(geometry, seed):
    X = np.random.default_rng(seed).normal(size=(40, 2))
    simulator = SmoteSimulator(geometry=geometry, random_state=0)
    selection = select_k(X, [1, 2, 5, 20], simulator=simulator, random_state=seed)
    # The variance of n normal rows is off by sqrt(2 / n) times a standard normal number.
    assert selection.variance_noise_ == pytest.approx(0.8 * (2 / 40) ** 0.5, rel=0.35)
    errors = {}
    for k in selection.k_values_:
        new = simulator.set_params(k_neighbors=k).fit(X).sample(50_000)
        errors[k] = np.abs(new.var(0) / X.var(0) - 1).mean()
    noise, lowest = selection.variance_noise_, min(errors.values())
    assert errors[selection.best_k_] < (noise if lowest < noise else 1.1 * lowest) + 0.01
    assert not selection.keeps_variance_[-1]
    assert selection.k_matters_


def test_says_when_no_k_keeps_the_variance_and_when_k_hardly_matters(rng, versicolor):
    selection = select_k(rng.normal(size=(400, 8)), [1, 20], cv=2, random_state=0)
    assert selection.best_k_ == 1
    assert "Every k has a variance error beyond" in selection.verdict_
    assert "preserve='marginals'" in selection.notes_[-1]
    simulator = SmoteSimulator(preserve="marginals")
    selection = select_k(versicolor, [2, 5, 10], simulator=simulator, random_state=0)
    assert not selection.k_matters_
    assert "hardly matters" in repr(selection)


def test_classes_are_scored_apart_and_weighted_by_size(rng):
    X, y = rng.normal(size=(120, 2)), np.repeat(["a", "b"], [90, 30])
    X[y == "b"] += 50
    apart = [select_k(X[y == label], [2, 9], cv=2).variance_error_ for label in "ab"]
    selection = select_k(X, [2, 9], y=y, cv=2)
    assert_allclose(selection.variance_error_, np.average(apart, axis=0, weights=[90, 30]))


def test_tiny_classes_limit_no_k(rng):
    X, y = rng.normal(size=(63, 2)), np.repeat([0, 1, 2], [60, 2, 1])
    selection = select_k(X, [1, 10], y=y, random_state=0)
    assert_array_equal(selection.k_values_, [1, 10])
    assert np.isfinite(selection.fold_scores_).all()
    with pytest.raises(ValueError, match="y looks continuous"):
        select_k(X, y=np.arange(63))


def test_an_identifier_changes_no_score(rng):
    X = rng.normal(size=(110, 2))
    plain, numbered = (
        select_k(cells, [1, 5], random_state=0) for cells in (X, np.c_[X, np.arange(110)])
    )
    assert_allclose(numbered.fold_scores_, plain.fold_scores_)
    assert_allclose(numbered.variance_error_, plain.variance_error_)


def test_categories_alone(rng):
    selection = select_k(rng.choice(list("abc"), (60, 4)), [1, 5], random_state=0)
    assert selection.keeps_variance_.all()
    assert np.isfinite(selection.association_error_).all()
    assert "ariance" not in repr(selection)


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
def test_sparse_rows_stay_sparse(geometry):
    X = sparse.csr_array(sparse.random(500, 8_000, density=0.01, random_state=0))
    tracemalloc.start()
    try:
        select_k(X, [5], simulator=SmoteSimulator(geometry=geometry), cv=2, random_state=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # One dense copy of 1,000 simulated rows would take 64 MB.
    assert peak < 60e6


def test_an_identifier_in_a_frame_with_numbers_as_names(rng):
    pd = pytest.importorskip("pandas")
    X = np.c_[np.arange(110), rng.normal(size=(110, 2))]
    tables = X, pd.DataFrame(X, columns=[2, 1, 0])
    assert_allclose(*(select_k(one, [3], cv=2, random_state=0).fold_scores_ for one in tables))


def test_a_table_simulator_scores_as_its_own_rows_do(rng):
    X = rng.normal(size=(240, 2))
    X[:, 1] = np.sin(3 * X[:, 0]) + 0.1 * X[:, 1]
    selection = select_k(X, [5, 100], simulator=TableSimulator(), cv=2, random_state=0)
    for index, k in enumerate([5, 100]):
        report = fidelity_report(
            X, TableSimulator(k_neighbors=k, random_state=1).fit(X).sample(5_000)
        )
        assert selection.association_error_[index] == pytest.approx(
            report.association_error, abs=0.03
        )
        assert selection.closest_real_distance_[index] == pytest.approx(
            report.closest_real_distance, 0.15
        )
    assert selection.association_error_[1] > selection.association_error_[0] + 0.1


@pytest.mark.parametrize("Simulator", [SmoteSimulator, TableSimulator])
def test_folds_read_a_raw_table_as_all_rows_do(rng, Simulator):
    pd = pytest.importorskip("pandas")
    days = pd.to_datetime(
        {"year": 2020, "month": rng.integers(1, 13, 240), "day": rng.integers(1, 13, 240)}
    )
    # Only one row shows which is the day, and in a fold each town has few enough rows for a name.
    days[0] = pd.Timestamp("2020-05-30")
    X = pd.DataFrame(
        {
            "day": days.dt.strftime("%d/%m/%Y"),
            "town": [f"town {row % 20}" for row in range(240)],
            "email": [f"{row // 4}@example.org" for row in range(240)],
            "x": rng.normal(size=240),
        }
    )
    y = np.arange(240) % 7 < 3
    raw, plain = (
        select_k(table, [10], y=y, simulator=Simulator(column_types=types), cv=2, random_state=0)
        for table, types in [(X, "auto"), (X.assign(day=days), {"town": "category"})]
    )
    assert_allclose(raw.fold_scores_, plain.fold_scores_)
