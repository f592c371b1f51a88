"""Relations that hold in every real row are found, and no new row breaks one."""

from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from smote_geom import SmoteSimulator

from .. import oracle

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

from .linked import impossible, linked_table  # noqa: E402

N = 600


def test_links_read_as_they_were_planted(rng):
    assert SmoteSimulator().fit(linked_table(rng, N)).links_ == [
        "'north' to 'west' are one-hot",
        "'age_group' limits 'age'",
        "'degree' determines 'code'",
        "'age' determines 'age_group'",
        "'code' determines 'degree'",
        "'start' < 'end'",
        "'total' = 'ground' + 'upper'",
    ]


def test_every_sampler_keeps_them(AnySampler, rng):
    X, y = linked_table(rng, N), rng.random(N) < 0.2
    assert impossible(AnySampler(random_state=0).fit_resample(X, y)[0]) == []
    unaware = AnySampler(column_types="dtypes", linked_columns=None, random_state=0)
    assert {"sum", "size", "one-hot"} <= set(impossible(unaware.fit_resample(X, y)[0]))


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
def test_every_simulation_keeps_them(geometry, preserve, rng):
    X = linked_table(rng, N)
    simulator = SmoteSimulator(geometry=geometry, preserve=preserve, random_state=0)
    with pytest.warns(UserWarning, match="stand-ins"):
        new = simulator.fit(X, rng.integers(3, size=N)).sample(3000)
    assert impossible(new, orders=preserve != "moments") == []


def test_only_a_total_that_is_wrong_is_changed(rng):
    a, b = rng.integers(1000, size=(2, N))
    X = np.column_stack([a, b, a + b, rng.integers(1000, size=N)])
    simulator = SmoteSimulator(column_types="dtypes", random_state=0).fit(X)
    new, p = simulator.sample(3000, return_provenance=True)
    free = np.rint(oracle.rows_from(X, p))
    broken = free[:, 0] + free[:, 1] != free[:, 2]
    free[:, 2] = free[:, 0] + free[:, 1]
    assert 0.1 < broken.mean() < 0.4
    assert_allclose(new, free)


def test_a_number_moves_within_its_band(rng):
    income = rng.lognormal(size=N)
    X = pd.DataFrame({"income": income, "high": income > 2, "x": rng.normal(size=N)})
    new = SmoteSimulator(geometry="cloud", k_neighbors=30, random_state=0).fit(X).sample(5000)
    assert ((new.income > 2) == new.high).all()
    assert new.income.isin(income).mean() < 0.3


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
def test_gaps_decimals_and_times(geometry, rng):
    cents, low = rng.integers(10**4, size=(2, N)), rng.normal(size=N)
    start = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(10**7, size=N), "s")
    wait = pd.to_timedelta(rng.integers(10**6, size=N), "s")
    money = {
        n: [Decimal(int(c)) / 100 for c in v]
        for n, v in zip("abc", [*cents, cents.sum(0)], strict=True)
    }
    X = pd.DataFrame({**money, "start": start, "wait": wait, "end": start + wait, "low": low})
    X["high"] = np.where(rng.random(N) < 0.2, np.nan, low + rng.exponential(0.1, N))
    new = SmoteSimulator(geometry=geometry, random_state=0).fit(X).sample(2000)
    assert (new.a + new.b == new.c).all()
    assert (new.start + new.wait == new.end).all()
    assert not (new.low > new.high).any()


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
def test_sparse_equals_dense(geometry, rng):
    X = linked_table(rng, N).select_dtypes("number").to_numpy() * (rng.random((N, 1)) < 0.7)
    simulator = SmoteSimulator(geometry=geometry, random_state=0)
    expected = simulator.fit(X).sample(2000)
    assert len(simulator.links_) == 3
    assert_array_equal(simulator.fit(sparse.csr_array(X)).sample(2000).toarray(), expected)


@pytest.mark.parametrize("geometry", ["segment", "cloud"])
def test_listed_groups_come_whole_from_one_parent(geometry, rng):
    X = rng.normal(size=(N, 4))
    simulator = SmoteSimulator(geometry=geometry, linked_columns=[[0, 2]], random_state=0).fit(X)
    new, p = simulator.sample(500, return_provenance=True)
    assert (X[p.parents][..., [0, 2]] == new[:, None, [0, 2]]).all(axis=2).any(axis=1).all()
    assert np.isin(new[:, 1], X).mean() < 0.05
    assert simulator.links_ == ["0, 2 come from one parent"]


@pytest.mark.parametrize("n_rows", [12, 60, 2000])
@pytest.mark.parametrize("repeats", [1, 8])
def test_independent_columns_have_no_links(n_rows, repeats, rng):
    shape = n_rows, 30
    columns = [
        rng.normal(size=shape) + np.arange(30) / 3,
        rng.poisson(0.1, shape),
        rng.random(shape) < 0.01,
    ]
    X = np.tile(np.hstack([*columns, rng.integers(50, size=shape)]), (repeats, 1))
    links = SmoteSimulator(geometry="cloud").fit(X).links_
    # Flags that are never on together are one-hot even in repeated rows, which does no harm.
    assert [link for link in links if "one-hot" not in link or repeats == 1] == []


def test_all_categories_come_from_the_heaviest_parent_in_a_cloud(rng):
    service = rng.integers(3, size=N)
    backup = np.where(service == 0, 0, rng.integers(1, 3, N))
    X = pd.DataFrame({"service": service, "backup": backup, "other": rng.integers(3, size=N)})
    X = X.astype(str).join(pd.DataFrame(rng.normal(size=(N, 9))).add_prefix("x"))
    new, p = (
        SmoteSimulator(geometry="cloud", scaling="standard", random_state=0)
        .fit(X)
        .sample(3000, return_provenance=True)
    )
    assert ((new.service == "0") == (new.backup == "0")).all()
    assert_array_equal(new.iloc[:, :3], p.expand(X.iloc[:, :3]))


def cloud_rows(X, **parameters):
    return SmoteSimulator(geometry="cloud", random_state=0, **parameters).fit(X).sample(3000)


def with_noise(table, rng, gaps=0.0):
    noise = np.where(rng.random((len(table), 30)) < gaps, np.nan, rng.normal(size=(len(table), 30)))
    return pd.DataFrame(noise).add_prefix("noise").join(table)


@pytest.mark.parametrize("preserve", [None, "marginals"])
def test_a_missing_number_agrees_with_its_category(preserve, rng):
    age = np.where(rng.random(N) < 0.15, np.nan, rng.integers(18, 80, N))
    is_joint = rng.random(N) < 0.3
    X = pd.DataFrame(
        {"age": age, "group": pd.cut(age, [0, 40, 99]).astype(object), "joint": is_joint}
    )
    X["joint_income"] = np.where(is_joint, rng.lognormal(size=N), np.nan)
    new = cloud_rows(with_noise(X, rng), preserve=preserve, scaling="standard")
    assert (new.age.isna() == new.group.isna()).all()
    assert (new.joint_income.notna() == new.joint).all()


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("form", ["shuffled", "blank"])
def test_one_hot_groups_in_any_order_or_with_blank_rows(form, drop_first, rng):
    codes = pd.DataFrame(rng.integers(8, size=(N, 3)), columns=list("abc")).astype(str)
    X = pd.get_dummies(codes, dtype=float, drop_first=drop_first)
    if form == "blank":
        X.iloc[:5, : 8 - drop_first] = np.nan
    new = cloud_rows(with_noise(X[rng.permutation(X.columns)] if form == "shuffled" else X, rng))
    for name in "abc":
        sums = new.filter(like=f"{name}_").sum(axis=1, skipna=False).dropna()
        assert set(sums) == ({0, 1} if drop_first else {1})


@pytest.mark.parametrize("first_level", [0, 1])
def test_scaled_one_hot_groups_beside_rare_counts(first_level, rng):
    groups = [np.eye(40)[rng.permutation(N) % 40][:, first_level:] for _ in range(6)]
    X = np.hstack([*groups, rng.poisson(0.2, (N, 30))])
    new = cloud_rows(sparse.csr_array(X / X.std(axis=0))).toarray()[:, :-30] * X.std(axis=0)[:-30]
    assert set(new.round(9).ravel()) == {0, 1}
    assert new.reshape(3000, 6, -1).sum(axis=2).round(9).max() == 1


def test_an_equation_among_many_gaps_and_a_date_beside_its_month(rng):
    X = pd.DataFrame(rng.normal(size=(N, 2)), columns=["a", "b"]).eval("total = a + b")
    X = with_noise(X.mask(rng.random(X.shape) < 0.25), rng, gaps=0.2)
    X["day"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=N), "D")
    new = cloud_rows(X.assign(month=X.day.dt.month))
    assert (new.a + new.b - new.total).abs().max() < 1e-9
    assert (new.month == new.day.dt.month).all()
