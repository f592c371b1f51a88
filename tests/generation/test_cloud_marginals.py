import numpy as np

from smote_geom import SmoteSimulator


def simulate(X, **parameters):
    settings = {"geometry": "cloud", "preserve": "marginals", "k_neighbors": 15, "random_state": 0}
    return SmoteSimulator(**settings, **parameters).fit(X).sample(20_000, return_provenance=True)


def test_a_number_suits_the_category_it_goes_with(rng):
    # Rates overlap a little, so there is no link. The noise puts both grades in a neighbourhood.
    grade = rng.integers(2, size=600)
    X = np.column_stack([grade, grade + 0.25 * rng.normal(size=600), 50 * rng.normal(size=600)])
    rows, _ = simulate(X, scaling=None)
    real, new = (np.corrcoef(table[:, :2].T)[0, 1] for table in (X, rows))
    assert 0.9 * real < new < 1.05 * real
    assert len(np.unique(rows[:, 1:], axis=0)) > 10 * len(X)


def test_a_category_that_goes_with_every_number_does_not_make_copies(rng):
    cluster = rng.integers(2, size=400)
    X = np.column_stack([cluster, 4 * cluster[:, None] + rng.normal(size=(400, 3))])
    real = set(map(tuple, X))
    assert np.mean([tuple(row) in real for row in simulate(X)[0]]) < 0.01


def test_a_parent_that_lacks_a_number_does_not_stop_the_mix(rng):
    X = rng.normal(size=(500, 3))
    X[:100, 0] = np.nan
    rows, p = simulate(X)
    heaviest = p.expand(X[:, 0])
    assert (np.isnan(rows[:, 0]) == np.isnan(heaviest)).all()
    assert (rows[:, 0] == heaviest).mean() < 0.15
