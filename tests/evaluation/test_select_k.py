import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold

from smote_geom import ExactNeighbors, SmoteSimulator, select_k
from smote_geom._evaluation import k_selection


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
    monkeypatch.setattr(k_selection, "_MOST_TRAINING_ROWS", 30)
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
