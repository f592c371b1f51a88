import pickle
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import NotFittedError

from smote_geom import SmoteSimulator

from .. import oracle

SEVEN_POINTS = [[0, 1], [0.6, 0.8], [-0.1, 0.5], [0.3, 0.4], [-0.4, 0.1], [-1, 0], [1, 0]]


def test_seven_points_give_uniform_spokes():
    simulator = SmoteSimulator(k_neighbors=3, random_state=0).fit(SEVEN_POINTS)
    rows, provenance = simulator.sample(21_000, return_provenance=True)
    assert_allclose(rows, oracle.rows_from(SEVEN_POINTS, provenance), atol=1e-12)
    counts = Counter(zip(provenance.base, provenance.neighbor, strict=True))
    assert set(counts) == oracle.class_pairs(SEVEN_POINTS, np.zeros(7), 0, 3)
    assert stats.chisquare(list(counts.values())).pvalue > 0.01
    assert stats.kstest(provenance.gap, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(provenance.base, provenance.gap)[0, 1]) < 0.03
    assert provenance.is_synthetic.tolist() == [True] * 21_000


def test_versicolor_shrinks_as_published(versicolor):
    simulator = SmoteSimulator(random_state=0).fit(versicolor)
    rows, (mean, covariance) = simulator.sample(1_000_000), simulator.moments()
    ratios = np.diag(covariance) / versicolor.var(axis=0)
    assert (ratios.round(3) >= [0.903, 0.801, 0.835, 0.788]).all()
    assert (ratios.round(3) <= [0.909, 0.803, 0.844, 0.794]).all()
    assert_allclose(rows.mean(axis=0), mean, atol=2e-3)
    assert_allclose(np.cov(rows.T), covariance, rtol=0.01)
    pairs = np.triu_indices(4, 1)
    assert (np.corrcoef(rows.T)[pairs] > np.corrcoef(versicolor.T)[pairs]).all()


@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_batches_do_not_change_the_rows(versicolor, preserve, batch_size):
    simulator = SmoteSimulator(preserve=preserve, random_state=0).fit(versicolor)
    batches = list(simulator.iter_samples(50, batch_size=batch_size))
    assert max(map(len, batches)) == min(batch_size, 50)
    assert_array_equal(np.vstack(batches), simulator.sample(50))


def test_random_state_of_sample(versicolor):
    simulator = SmoteSimulator(random_state=0).fit(versicolor)
    assert_array_equal(simulator.sample(9), simulator.sample(9))
    assert_array_equal(simulator.sample(9), simulator.sample(9, random_state=0))
    assert not np.array_equal(simulator.sample(9), simulator.sample(9, random_state=1))
    unseeded = SmoteSimulator().fit(versicolor)
    assert not np.array_equal(unseeded.sample(9), unseeded.sample(9))


def test_fit_models_every_class_and_ignores_the_strategy(data):
    X, y = data
    simulator = SmoteSimulator(sampling_strategy="minority").fit(X, y)
    for label in (0, 1, 2):
        rows, provenance = simulator.sample(50, label=label, return_provenance=True)
        assert oracle.pairs_of(provenance) <= oracle.class_pairs(X, y, label, 5)
        assert_allclose(rows, oracle.rows_from(X, provenance), atol=1e-12)
    with pytest.raises(ValueError, match=r"class 7, which is not among the classes \[0, 1, 2\]"):
        simulator.sample(1, label=7)


def test_sample_needs_fit_and_a_new_fit_forgets_the_last(data):
    simulator = SmoteSimulator(sampling_strategy="minority", random_state=0).fit(*data)
    expected = simulator.sample(160, label=2)
    assert_array_equal(simulator.fit_resample(*data)[0][300:], expected)
    with pytest.raises(NotFittedError, match=r"Call fit.*fit_resample keeps none"):
        simulator.sample(1)
    assert not hasattr(simulator.fit(data[0]), "provenance_")


def test_later_changes_to_the_input_do_not_reach_the_model(versicolor):
    simulator = SmoteSimulator(random_state=0).fit(versicolor)
    before = simulator.sample(9)
    versicolor[:] = 0
    assert_array_equal(simulator.sample(9), before)


def test_bad_requests(versicolor):
    with pytest.raises(NotFittedError):
        SmoteSimulator().sample(1)
    simulator = SmoteSimulator().fit(versicolor)
    assert simulator.sample(0).shape == (0, 4)
    with pytest.raises(ValueError, match="n_samples"):
        simulator.sample(-1)
    with pytest.raises(ValueError, match="batch_size"):
        simulator.iter_samples(5, batch_size=0)


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
def test_all_classes_are_mixed_in_their_real_proportions(data, geometry, preserve):
    X, y = data[0] + 50 * data[1][:, None], np.array(["a", "b", "c"])[data[1]]
    simulator = SmoteSimulator(geometry=geometry, preserve=preserve, random_state=0).fit(X, y)
    rows, labels, p = simulator.sample(3000, return_y=True, return_provenance=True)
    assert_array_equal(simulator.classes_, ["a", "b", "c"])
    assert_allclose(np.unique(labels, return_counts=True)[1], [2000, 600, 400], atol=5)
    assert set(labels[:20]) == {"a", "b", "c"}
    assert (y[p.parents] == labels[:, None]).all()
    assert_array_equal(simulator.classes_[np.rint(rows[:, 3] / 50).astype(int)], labels)
    if preserve == "moments":
        assert_allclose(rows, oracle.weighted_rows(X, p), atol=1e-9)
        assert_allclose(simulator.moments()[1], np.cov(X.T, ddof=0))
    batches = list(simulator.iter_samples(3000, batch_size=700, return_y=True))
    assert_array_equal(np.vstack([batch[0] for batch in batches]), rows)
    assert_array_equal(np.concatenate([batch[1] for batch in batches]), labels)
    assert [len(part) for part in simulator.sample(0, return_y=True, return_provenance=True)] == [
        0
    ] * 3


def test_labels_come_in_their_own_container(data):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    X, y = data
    codes = SmoteSimulator(random_state=0).fit(X, y).sample(30, return_y=True)[1]
    for make in (
        lambda y: pd.Series(pd.Categorical.from_codes(y, list("abc")), name="kind"),
        lambda y: pl.Series("kind", y),
        lambda y: pd.DataFrame(np.eye(3)[y]),
    ):
        simulator = pickle.loads(pickle.dumps(SmoteSimulator(random_state=0).fit(X, make(y))))
        assert simulator.sample(30, return_y=True)[1].equals(make(codes))
    assert SmoteSimulator().fit(X, y.tolist()).sample(2, label=1, return_y=True)[1] == [1, 1]
    with pytest.raises(ValueError, match="fit was given no y"):
        SmoteSimulator().fit(X).sample(1, return_y=True)


def test_advice_for_a_one_row_class_works(data):
    X, y = data
    y[0] = 9
    with pytest.raises(
        ValueError, match=r"Class 9 has only 1 sample.*Drop that row\. In fit_resample"
    ):
        SmoteSimulator().fit(X, y)
    assert_array_equal(SmoteSimulator().fit(X[1:], y[1:]).classes_, [0, 1, 2])
