"""What a subclass of BaseSampler gets with no code of its own."""

import pickle
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyClassifier

from smote_geom._generation import Segments
from smote_geom._samplers import BaseSampler
from smote_geom._utils import POSITIVE

from .. import oracle


@dataclass(kw_only=True, repr=False, eq=False)
class BySafety(BaseSampler):
    """Asks for safe levels first, and gives weights that do not add up to 1."""

    factor: int = 100
    _parameter_constraints: ClassVar = BaseSampler._parameter_constraints | {"factor": [POSITIVE]}

    def choose_geometry(self, rows):
        levels, _ = rows.safe_levels(3)
        ends = Segments.of_graph(rows.neighbors()).ends
        return Segments(ends, weights=self.factor * levels[ends[:, 0]])


def test_weights_need_not_add_up_to_one(data):
    X, y = data
    sampler = BySafety(sampling_strategy={2: 50_040}, random_state=0).fit(X, y)
    levels = oracle.safe_levels(X, y, 3) * (y == 2)
    shares = np.bincount(sampler.provenance_.base, minlength=300) / 50_000
    assert shares == pytest.approx(levels / levels.sum(), abs=0.003)
    with pytest.raises(ValueError, match="not all 0"):
        Segments(np.zeros((2, 2), int), weights=np.zeros(2))


def test_balanced_data_text_and_own_constraints(data):
    X = np.array([["a", "b"], ["a", "c"], ["d", "c"]] * 20)
    y = np.arange(60) % 2
    assert_array_equal(BySafety().fit(X, y).fit_resample(X, y)[0], X)
    with pytest.raises(ValueError, match="'factor' parameter of BySafety"):
        BySafety(factor=0).fit_resample(*data)


def test_dask(data):
    da = pytest.importorskip("dask.array")
    fit_resample = pytest.importorskip("smote_geom.dask").fit_resample
    lazy, _ = fit_resample(BySafety(random_state=0), da.from_array(data[0], 70), data[1])
    assert_array_equal(lazy.compute(), BySafety(random_state=0).fit_resample(*data)[0])


def test_a_fitted_pipeline_holds_no_cell(AnySampler, rng):
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame({"name": [f"secret {i}" for i in range(400)], "x": rng.normal(size=400)})
    X = X.assign(town=rng.choice(["secret a", "secret b"], 400), step=rng.choice(X.x[:5], 400))
    saved = pickle.dumps(make_pipeline(AnySampler(), DummyClassifier()).fit(X, X.index % 4 == 0))
    assert b"secret" not in saved
    assert not any(value.tobytes() in saved for value in X.x.to_numpy())


def test_skops_saves_every_fit(AnySampler, rng):
    io = pytest.importorskip("skops.io")
    X, y = pytest.importorskip("tests.tables.linked").linked_table(rng, 300), rng.random(300) < 0.3

    def reloaded(sampler):
        saved = io.dumps(sampler)
        return io.loads(saved, trusted=io.get_untrusted_types(data=saved))

    sampler = AnySampler(sampling_strategy="all", random_state=0)
    sampler.fit_resample(X, y)
    assert reloaded(sampler).sampling_strategy_ == {False: 0, True: 300 - 2 * y.sum()}
    assert_array_equal(reloaded(sampler).provenance_.parents, sampler.provenance_.parents)
    if hasattr(sampler, "sample"):
        for labels in (None, y):
            sampler.set_params(geometry="cloud", preserve="marginals").fit(X, labels)
            expected = sampler.sample(20)
            assert reloaded(sampler).sample(20).equals(expected)
