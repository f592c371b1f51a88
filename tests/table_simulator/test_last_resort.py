"""A row whose links keep failing starts from a real row. That must be rare, and show nothing."""

import numpy as np
import pytest

from smote_geom import TableSimulator
from smote_geom._generation.chain import chain, new_cells

pd = pytest.importorskip("pandas")
N = 400


def weight_gains(rng):
    """As in NHEFS: whole pounds in kilograms, so that weights repeat, yet have eight decimals."""
    before = (rng.normal(155, 25, N).round() * 0.45359237).round(2)
    after = (np.rint((before + rng.normal(2, 4, N)) / 0.45359237) * 0.45359237).round(8)
    return {"before": before, "after": after, "gain": after - before}


def two_sums_with_one_total(rng):
    total, first, second = rng.normal([[500], [100], [200]], 9, (3, N)).round(4)
    return {"a": first, "b": total - first, "c": second, "d": total - second, "total": total}


def standardized_counts(rng):
    counts = rng.integers(1, 250, N)
    return {"score": np.float32((counts - counts.mean()) / counts.std()), "count": counts}


@pytest.mark.parametrize("make", [weight_gains, two_sums_with_one_total, standardized_counts])
def test_hardly_any_row_needs_it(make, rng, monkeypatch):
    simulator = TableSimulator(random_state=0).fit(pd.DataFrame(make(rng)).assign(x=rng.random(N)))
    assert any(" = " in link for link in simulator.links_)
    sizes, anchors = [0], chain.Chain._anchors

    def counted(self, keys, leads):
        sizes.append(len(keys))
        return anchors(self, keys, leads)

    monkeypatch.setattr(chain.Chain, "_anchors", counted)
    simulator.sample(2000)
    assert max(sizes) <= 4


def test_its_rows_show_no_identifier_and_no_rare_number(rng, monkeypatch):
    net, fee = rng.lognormal(9, 1, (2, N)).round(2)
    real = pd.DataFrame({"order_id": rng.permutation(N), "net": net, "fee": fee})
    real["total"] = (net + fee).round(2)
    simulator = TableSimulator(random_state=0).fit(real)
    assert simulator.links_ == ["'total' = 'net' + 'fee'"]
    # No cell is ever mended, so nearly every row fails in every attempt.
    monkeypatch.setattr(new_cells.NewCells, "_set", lambda *_: None)
    with pytest.warns(UserWarning, match="order_id"):
        new = simulator.sample(500)
    for name in real:
        assert not new[name].isin(real[name]).any()
    assert ((new["net"] + new["fee"] - new["total"]).abs() < 0.01 * real["total"].std()).all()
