"""What TableSimulator promises of any table, whatever its statistics."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from smote_geom import SmoteSimulator, TableSimulator
from smote_geom._generation.chain import chain, simulation

pd = pytest.importorskip("pandas")
N = 400


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(0)
    city = rng.choice(["Oslo", "Bergen", "Lyon", "Nice", "Graz"], N)
    net, fee = rng.lognormal(5, 1, N).round(2), rng.uniform(1, 90, N).round(2)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(9000, size=N), "D")
    kind = rng.choice(["solo", "pile-up"], N)
    return pd.DataFrame(
        {
            "total": (net + fee).round(2),
            "country": pd.Categorical(
                pd.Series(city).str[0].map(dict(zip("OBLNG", "NNFFA", strict=True)))
            ),
            "city": city,
            "net": net,
            "fee": fee,
            "start": start,
            "end": (start + pd.to_timedelta(rng.integers(30, size=N), "D")).strftime("%Y-%m-%d"),
            "cars": np.where(kind == "solo", 1, rng.integers(2, 5, N)).astype(np.int8),
            "kind": kind,
            "score": pd.array(
                np.where(rng.random(N) < 0.2, None, rng.integers(99, size=N)), "Int64"
            ),
            "weight": rng.normal(size=N).astype(np.float32),
        }
    )


@pytest.fixture(scope="module")
def simulator(orders):
    return TableSimulator(random_state=0).fit(orders, orders["fee"] > 70)


def assert_links_hold(new, orders):
    assert np.abs(new["net"] + new["fee"] - new["total"]).max() < 0.005
    assert (pd.to_datetime(new["end"], format="%Y-%m-%d") >= new["start"]).all()
    assert ((new["kind"] == "solo") == (new["cars"] == 1)).all()
    assert set(new["city"] + new["country"].astype(str)) <= set(
        orders["city"] + orders["country"].astype(str)
    )
    for name in ("total", "net", "fee"):
        assert new[name].between(orders[name].min(), orders[name].max()).all()
        assert (new[name] == new[name].round(2)).all()


@pytest.mark.parametrize("given", [None, {"total": (300, 400), "country": "F", "cars": 1}])
def test_dtypes_come_back_and_links_hold(simulator, orders, given):
    new = simulator.sample(3000, given=given)
    assert new.dtypes.equals(orders.dtypes)
    assert_links_hold(new, orders)


def test_no_rare_number_is_copied(simulator, orders):
    new = simulator.sample(3000)
    assert not new["weight"].isin(orders["weight"]).any()
    assert new["net"].isin(orders["net"]).mean() < 0.001


@pytest.mark.parametrize("given", [None, {"net": (100, None)}])
def test_a_row_depends_on_its_seed_and_not_on_its_batch(simulator, given, monkeypatch):
    rows, labels = simulator.sample(150, given=given, return_y=True)
    batches = list(simulator.iter_samples(150, batch_size=70, given=given, return_y=True))
    assert pd.concat([batch for batch, _ in batches], ignore_index=True).equals(rows)
    assert np.array_equal(np.concatenate([batch for _, batch in batches]), labels)
    assert simulator.sample(1, given=given).equals(rows[:1])
    assert not simulator.sample(150, given=given, random_state=1).equals(rows)
    monkeypatch.setattr(simulation, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(simulator, "n_jobs", 2)
    assert simulator.sample(150, given=given).equals(rows)


def test_labels_keep_their_shares_and_their_meaning(simulator, orders):
    rows, labels = simulator.sample(5000, return_y=True)
    assert labels.mean() == pytest.approx((orders["fee"] > 70).mean(), abs=0.02)
    assert (labels == (rows["fee"] > 70)).mean() > 0.97
    assert (simulator.sample(500, label=True)["fee"] > 70).mean() > 0.95
    assert simulator.classes_.tolist() == [False, True]


def test_no_rows(simulator, orders):
    assert simulator.sample(0).dtypes.equals(orders.dtypes)
    assert list(simulator.iter_samples(0)) == []


def test_pickle_and_skops(simulator):
    skops = pytest.importorskip("skops.io")
    small = clone(simulator).fit(simulator.sample(60)[["city", "country", "net", "score"]])
    saved = skops.dumps(small)
    assert (
        skops.loads(saved, trusted=skops.get_untrusted_types(data=saved))
        .sample(50)
        .equals(small.sample(50))
    )
    assert pickle.loads(pickle.dumps(simulator)).sample(50).equals(simulator.sample(50))


def test_dask_gives_the_same_rows(simulator):
    pytest.importorskip("dask.dataframe")
    from smote_geom import dask

    arguments = {"given": {"kind": "solo"}, "return_y": True}
    lazy = dask.sample(simulator, 200, chunks=120, **arguments)
    for one, expected in zip(lazy, simulator.sample(200, **arguments), strict=True):
        assert one.compute().to_numpy().tolist() == expected.to_numpy().tolist()
    with pytest.raises(TypeError, match="Use TableSimulator"):
        dask.sample(SmoteSimulator().fit(np.eye(9)), 5, given={0: 1})


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames_give_the_same_rows(orders, library):
    module, some = pytest.importorskip(library), orders[["city", "net", "end", "score"]][:80]
    frame = module.from_pandas(some) if library == "polars" else module.table(some)
    new, expected = (TableSimulator(random_state=0).fit(X).sample(50) for X in (frame, some))
    assert new.schema == frame.schema
    assert new.to_pandas().astype(expected.dtypes).equals(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, bool])
def test_arrays_and_lists_come_back(rng, dtype):
    X = (rng.random((50, 3)) * 2).astype(int if dtype is bool else float).astype(dtype)
    assert TableSimulator().fit(X).sample(9).dtype == dtype
    assert type(TableSimulator().fit(X.tolist()).sample(9)[0]) is list


def test_the_fitted_table_can_change_afterwards(rng):
    X = rng.normal(size=(50, 2))
    simulator = TableSimulator(random_state=0).fit(X)
    before = simulator.sample(20)
    X[:] = 0
    assert np.array_equal(simulator.sample(20), before)


def test_identifiers_get_stand_ins(rng):
    real = pd.DataFrame(
        {
            "order_id": rng.permutation(N) + 1000,
            "email": [f"person{number}@mail.org" for number in rng.integers(N // 4, size=N)],
            "ticket": [f"T{n}x" if n % 2 else None for n in range(N)],
            "amount": np.arange(N) % 2 * 5 + rng.normal(size=N),
        }
    )
    with pytest.warns(UserWarning, match="order_id.*email.*ticket"):
        new = pd.concat(TableSimulator(random_state=0).fit(real).iter_samples(900, batch_size=500))
    for name in ("order_id", "email", "ticket"):
        assert not new[name].dropna().isin(real[name]).any()
    assert new["order_id"].is_unique
    assert new["email"].duplicated().mean() > 0.5
    assert (new["ticket"].isna() == (new["amount"] < 2.5)).mean() > 0.9


def test_one_hot_and_listed_groups_stay_whole(rng):
    real = np.c_[np.eye(4)[rng.integers(4, size=N)], rng.normal(size=(N, 3))]
    simulator = TableSimulator(linked_columns=[[4, 6]], random_state=0).fit(real)
    for given in (None, {6: (0, None), 1: 1}):
        new = simulator.sample(500, given=given)
        assert (new[:, :4].sum(axis=1) == 1).all()
        assert {*map(tuple, new[:, [4, 6]])} <= {*map(tuple, real[:, [4, 6]])}


def test_a_long_table_is_learned_from_some_rows_but_given_finds_all(rng, monkeypatch):
    monkeypatch.setattr(simulation, "SUBSET_ROWS", 200)
    real = np.c_[np.arange(2000) % 250 == 7, rng.normal(size=2000)]
    real[:, 1] += 20 * real[:, 0]
    new = TableSimulator(random_state=0).fit(real).sample(200, given={0: 1})
    assert np.median(new[:, 1]) == pytest.approx(20, abs=1.5)


def test_verbose_shows_progress(rng, capsys):
    TableSimulator(verbose=True).fit(rng.normal(size=(30, 2))).sample(5)
    shown = capsys.readouterr().err
    assert "Learning columns" in shown
    assert "Drawing rows" in shown


def test_bad_input_is_refused(rng):
    X = rng.normal(size=(40, 2))
    with pytest.raises(TypeError, match="SmoteSimulator"):
        TableSimulator().fit(sparse.csr_array(X))
    with pytest.raises(NotFittedError):
        TableSimulator().sample(1)
    with pytest.raises(ValueError, match="k_neighbors"):
        TableSimulator(k_neighbors=0).fit(X)
    with pytest.raises(ValueError, match="only 1 sample"):
        TableSimulator().fit(X[:1])
    with pytest.raises(ValueError, match="Column 1 of X contains an infinite"):
        TableSimulator().fit(X * [1, np.inf])
    with pytest.raises(ValueError, match="a column of X"):
        TableSimulator().fit(X, X[:, 0])
    with pytest.raises(ValueError, match="fit was given no y"):
        TableSimulator().fit(X).sample(1, return_y=True)


def test_a_ratio_follows_from_new_amounts(rng):
    sales, profits = rng.integers(10**4, 10**6, 300), rng.integers(10**3, 10**5, 300)
    real = pd.DataFrame({"margin": (profits / sales).round(8), "sales": sales, "profits": profits})
    new = TableSimulator(random_state=0).fit(real).sample(500)
    assert np.allclose(new["margin"], new["profits"] / new["sales"], rtol=0, atol=2e-8)
    assert new["sales"].isin(sales).mean() < 0.02


def test_links_hold_even_if_no_row_can_be_drawn_again(simulator, orders, monkeypatch):
    monkeypatch.setattr(chain, "_FREE_ATTEMPTS", 0)
    monkeypatch.setattr(chain, "_ANCHORED_ATTEMPTS", 1)
    assert_links_hold(simulator.sample(3000), orders)


def test_an_account_number_that_a_level_determines_is_not_copied(rng):
    shop, accounts = np.repeat(np.arange(100), 4), rng.integers(10**7, 10**8, 100)
    real = np.c_[shop, accounts[shop], rng.normal(size=400)]
    new = TableSimulator(column_types={0: "category"}, random_state=0).fit(real).sample(1000)
    assert not np.isin(new[:, 1], accounts).any()
    assert len(np.unique(new[:, :2], axis=0)) == len(np.unique(new[:, 0]))


def test_times_add_up_to_the_tick(rng):
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**13, size=200), "us")
    wait = pd.to_timedelta(rng.integers(10**9, size=200), "us")
    real = pd.DataFrame({"start": start, "wait": wait, "end": start + wait})
    new = TableSimulator(random_state=0).fit(real).sample(2000)
    assert (new["start"] + new["wait"] == new["end"]).all()


def test_a_part_that_is_mostly_zero_is_not_the_remainder_of_its_total(rng):
    paid, interest = rng.lognormal(6, 1, (2, 500)).round(2)
    fees = np.where(rng.random(500) < 0.05, rng.uniform(5, 50, 500), 0).round(3)
    real = np.c_[(paid + interest + fees).round(2), paid, interest, fees]
    new = TableSimulator(random_state=0).fit(real).sample(2000)
    assert np.abs(new[:, 1:].sum(axis=1) - new[:, 0]).max() < 0.0051
    assert (new[:, 3] == 0).mean() == pytest.approx((fees == 0).mean(), abs=0.02)
