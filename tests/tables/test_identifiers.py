"""``sample`` shows no real identifier or rare number, and blanks no column."""

import pickle
import uuid

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import SmoteSimulator, TableSimulator

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

from .raw import (  # noqa: E402
    CONTAINERS,
    SIMULATORS,
    N,
    as_pandas,
    beside_normals,
    new_rows,
    simulator_of,
    types_of,
)


def addresses(numbers):
    return [f"secret{number}@mail.org" for number in numbers]


@pytest.mark.parametrize("contain", CONTAINERS.values(), ids=CONTAINERS)
def test_keys_get_unique_stand_ins_across_batches(contain, rng):
    X = contain(beside_normals(rng, row=1000 + np.arange(N), key=[f"K{i}" for i in range(N)]))
    simulator = SIMULATORS["recipe"]().fit(X)
    message = r"\['row', 'key'\] get stand-ins.*column_types=\{'row': 'levels', 'key': 'category'\}"
    with pytest.warns(UserWarning, match=message) as caught:
        batches = list(map(as_pandas, simulator.iter_samples(1500, batch_size=400)))
    assert len(caught) == 1
    new = pd.concat(batches, ignore_index=True)
    assert new.equals(as_pandas(simulator.sample(1500)))
    assert new.dtypes.equals(as_pandas(X).dtypes)
    assert new.row.tolist() == list(range(1600, 3100))
    assert new.key.nunique() == 1500
    assert not new.key.isin(as_pandas(X).key).any()
    kept = new_rows("recipe", X, column_types={"row": "levels", "key": "category"})
    assert all(kept[name].isin(as_pandas(X)[name]).all() for name in ("row", "key"))


def test_dask_chunks_share_no_stand_in(rng):
    sample = pytest.importorskip("smote_geom.dask").sample
    keys = [f"K{i}" for i in range(N)]
    simulator = SmoteSimulator(random_state=0)
    simulator.fit(beside_normals(rng, key=keys, listed=pd.Categorical(keys)))
    new = sample(simulator, 2000, chunks=300).compute()
    assert new.key.nunique() == new.listed.nunique() == 2000
    assert new.to_csv() == simulator.sample(2000).to_csv()


@pytest.mark.parametrize("way", SIMULATORS)
@pytest.mark.parametrize("n_rows", [200, N])
def test_addresses_in_an_order_table_repeat_and_keep_one_postcode(way, n_rows, rng):
    customers = rng.permutation(n_rows) // 4
    postcodes = rng.choice([f"P{code}" for code in range(9)], N)[customers]
    phones = rng.integers(10**9, 10**10, N)[customers]
    X = beside_normals(rng, contact=addresses(customers), post=postcodes, line=phones)
    new = new_rows(way, X, 3000)
    assert not new.contact.str.contains("secret").any()
    assert not new.line.isin(phones).any()
    assert 3.5 < len(new) / new.contact.nunique() < 4.6
    assert (new.groupby("contact")[["post", "line"]].nunique() == 1).all(axis=None)


@pytest.mark.parametrize("way", ["smote", "recipe"])
@pytest.mark.parametrize("blank", [None, ""])
def test_stand_ins_are_missing_as_often(way, blank, rng):
    cells = rng.permutation(np.array(addresses(range(80)) + [blank] * 1920, object))
    new = new_rows(way, beside_normals(rng, contact=cells), 6000).contact.fillna("")
    filled = new[new != ""]
    assert len(filled) / len(new) == pytest.approx(0.04, abs=0.012)
    assert filled.is_unique
    assert filled.str.fullmatch(r"user\d+@example\.com").all()


@pytest.mark.parametrize("n_rows", [12, 60])
def test_small_tables_hide_their_names_too(n_rows, rng):
    X = beside_normals(rng, who=[f"secret {i}" for i in range(n_rows)], it=addresses(range(n_rows)))
    assert "secret" not in new_rows("smote", X).to_csv()


def test_stand_ins_differ_from_those_of_an_earlier_simulation(rng):
    first = new_rows("smote", beside_normals(rng, key=[f"K{i}" for i in range(N)]), N)
    assert not new_rows("smote", first).key.isin(first.key).any()


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_categorical_of_names_leaves_none_in_the_dtype(convert, rng):
    X = convert(beside_normals(rng, who=pd.Categorical([f"secret {i % 100}" for i in range(N)])))
    new = SmoteSimulator(random_state=0).fit(X).sample(40_000)
    assert b"secret" not in pickle.dumps(new)
    assert as_pandas(new).who.dtype == "category"
    assert as_pandas(new).who.notna().all()


@pytest.mark.parametrize("make", [lambda i: uuid.UUID(int=10**30 + i), lambda i: b"secret%9d" % i])
def test_stand_ins_have_the_type_of_the_cells(make, rng):
    X = beside_normals(rng, key=[make(i) for i in range(N)])
    new = new_rows("smote", X).key
    assert set(map(type, new)) == {type(make(0))}
    assert not set(new) & set(X.key)


def test_text_of_a_fixed_width_is_widened():
    X = np.array([[f"{i:02}x", "ab"[i % 2]] for i in range(50)])
    assert len(set(SmoteSimulator().fit(X).sample(2000)[:, 0])) == 2000


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_identifiers_in_a_matrix(store, rng):
    X = np.column_stack([np.arange(N), rng.integers(9, size=N)]).astype(np.int16)
    simulator = SmoteSimulator(random_state=0).fit(store(X))
    assert_array_equal(
        sparse.csr_array(simulator.sample(2000)).toarray()[:, 0], N + np.arange(2000)
    )
    with pytest.raises(ValueError, match=r"Column 0 .* only 32,168 unused values.*int64"):
        simulator.sample(40_000)
    assert types_of(store(X[:, :1])) == {0: "whole"}


def test_which_integers_are_identifiers(rng):
    scattered = rng.choice(10**7, N, replace=False)
    X = beside_normals(
        rng,
        thirds=3 * rng.permutation(N),
        customerID=scattered,
        account_length=rng.permutation(scattered),
        shop_id=rng.permutation(N) // 25,
        huge_id=2**62 + rng.permutation(N),
    )
    assert types_of(X).values()[:5] == ["identifier"] * 2 + ["whole"] + ["identifier"] * 2


@pytest.mark.parametrize("shape", [lambda day: day / 30, lambda day: 5 * np.cos(day / 29)])
@pytest.mark.parametrize("way", ["smote", "recipe"])
def test_a_day_that_sales_follow_is_a_number(shape, way, rng):
    day = np.arange(365)
    X = beside_normals(rng, day=day, sales=shape(day) + rng.normal(0, 0.3, 365))
    new = new_rows(way, X)
    assert types_of(X)["day"] == "whole"
    assert np.corrcoef(shape(new.day), new.sales)[0, 1] > 0.7


@pytest.mark.parametrize("way", SIMULATORS)
@pytest.mark.parametrize(
    "make",
    [
        lambda rng: 15_000_000 + rng.choice(250_000, N, replace=False),
        lambda rng: np.where(rng.random(N) < 0.3, np.nan, rng.integers(10**9, 10**10, N)),
        lambda rng: 50 * rng.integers(10**6, size=N),
        lambda rng: rng.lognormal(9, 1, N).round(2),
        lambda rng: rng.lognormal(9, 1, N).astype(np.float32),
        lambda rng: np.datetime64("2020", "s") + rng.integers(10**8, size=N).astype("m8[s]"),
    ],
)
def test_no_rare_number_is_copied(way, make, rng):
    X = beside_normals(rng, it=make(rng))
    new = new_rows(way, X).it
    assert not new.dropna().isin(X.it).any()
    assert way == "moments" or new.dropna().between(X.it.min(), X.it.max()).all()


def test_a_moved_number_stays_on_its_step_and_near_its_rank(rng):
    X = beside_normals(
        rng, cents=rng.lognormal(9, 1, N).round(2), it=50 * rng.integers(10**6, size=N)
    )
    X.loc[0, "cents"] = 1e12
    new = new_rows("recipe", X, 6000)
    assert (new.cents == new.cents.round(2)).all()
    assert (new.it % 50 == 0).all()
    assert ((new.cents < 2 * X.cents[1:].max()) | (new.cents > 0.999e12)).all()
    assert new.it.std() == pytest.approx(X.it.std(), rel=0.03)


def test_numbers_with_no_room_between_them_are_kept(versicolor):
    new = SIMULATORS["recipe"]().fit(versicolor).sample(500)
    assert all(np.isin(*pair).all() for pair in zip(new.T, versicolor.T, strict=True))


def test_a_row_counter_is_still_one_after_oversampling(rng):
    X = beside_normals(rng, it=np.arange(N), week=rng.permutation(N) % 150)
    X_res, _ = SmoteSimulator(random_state=0).fit_resample(X, rng.random(N) < 0.1)
    assert types_of(X_res).values()[:2] == ["identifier", "whole"]


@pytest.mark.parametrize("default", ["walk-in", "unknown", "NA"])
def test_one_common_default_does_not_show_the_names_beside_it(default, rng):
    cells = rng.permutation([f"secret {i}" for i in range(30)] + [default] * (N - 30))
    new = new_rows("smote", beside_normals(rng, who=cells)).who
    assert not new.str.contains("secret").any()
    assert (new == default).mean() == pytest.approx(0 if default == "walk-in" else 0.95, abs=0.04)


@pytest.mark.parametrize("contain", CONTAINERS.values(), ids=CONTAINERS)
def test_stand_ins_take_their_form_from_the_first_rows_in_any_container(contain, rng):
    cells = np.array(addresses(range(9)) + [f"{i} Elm Road" for i in range(N - 9)])
    X = beside_normals(rng, who=cells)
    for table in (contain(X), X.to_numpy(str)[:, :1]):
        new = SmoteSimulator(random_state=0).fit(table).sample(50)
        assert all(cell.endswith("@example.com") for cell in np.asarray(new)[:, 0])


@pytest.mark.parametrize("way", ["smote", "recipe"])
def test_a_rate_follows_its_counts_and_so_copies_neither(way, rng):
    people = rng.integers(50_000, 900_000, 100)
    pupils = (people * rng.uniform(0.1, 0.3, 100)).astype(int)
    X = beside_normals(rng, people=people, pupils=pupils, rate=np.float32(100 * pupils / people))
    new = new_rows(way, X)
    assert np.allclose(new.rate, 100 * new.pupils / new.people, rtol=1e-5)
    assert not (new.people.isin(people) | new.pupils.isin(pupils)).any()


@pytest.mark.parametrize("way", ["smote", "recipe"])
@pytest.mark.parametrize("unit", ["h", "D"])
def test_a_time_that_moves_aside_takes_its_month_and_day_along(way, unit, rng):
    times = pd.Timestamp("2013") + pd.to_timedelta(rng.integers(8000, size=N), unit)
    simulator = SIMULATORS[way]().fit(beside_normals(rng, it=times, m=times.month, d=times.day))
    new = simulator.sample(3000)
    assert ((new.it.dt.month == new.m) & (new.it.dt.day == new.d)).all()
    assert new.it.isin(times).mean() < 0.005
    assert new.equals(pd.concat(simulator.iter_samples(3000, batch_size=700), ignore_index=True))


def test_the_logarithm_of_a_number_that_is_shown_stays_its_logarithm(rng):
    grams = 10 * rng.normal(340, 40, 1000).round()
    new = new_rows("smote", beside_normals(rng, grams=grams, log=np.log(grams)))
    assert np.allclose(new.log, np.log(new.grams), rtol=1e-12, atol=0)


def test_float32_cents_that_went_through_a_file_move_by_cents(rng):
    cents = np.float32(rng.lognormal(6, 0.5, N).round(2))
    X = beside_normals(rng, it=[float(f"{value:.15g}") for value in cents.tolist()])
    new = new_rows("recipe", X).it
    assert np.abs(new - new.round(2)).max() < 1e-3


def test_a_level_that_only_sets_an_amount_to_zero_does_not_show_the_others(rng):
    works = rng.random(N) < 0.6
    X = beside_normals(rng, works=works, pay=works * rng.lognormal(9, 1, N).round(2))
    new = new_rows("recipe", X)
    assert ((new.pay > 0) == new.works).all()
    assert not new.pay[new.works].isin(X.pay).any()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_keys_beside_a_term_matrix_are_hidden_too(store, rng):
    counts = rng.integers(1, 5, (N, 250)) * (rng.random((N, 250)) < 0.02)
    accounts = rng.integers(10**8, 10**9, N // 2).repeat(2)
    X = np.column_stack([7000 + rng.permutation(N), accounts, counts])
    simulator = SmoteSimulator(random_state=0).fit(store(X))
    new = sparse.csr_array(simulator.sample(N)).toarray()
    assert simulator.column_types_.values() == ["identifier"] + ["whole"] * 251
    assert not np.isin(new[:, :2], X[:, :2]).any()


@pytest.mark.parametrize("way", ["smote", "recipe", "table"])
@pytest.mark.parametrize("step", [1, 50])
def test_a_point_mass_of_few_rows_moves_unless_it_is_a_sentinel(way, step, rng):
    cells = step * rng.integers(40_000, 90_000, N)
    top = step * 1_057_448
    cells[:11] = [top] * 4 + [top + 70 * step] + [-999] * 3 + [step * 20_011] * 3
    new = new_rows(way, beside_normals(rng, it=cells), 6000).it
    assert set(new) & set(cells) == {-999}
    assert way == "smote" or (new[new > 0] % step == 0).all()
    for mass, n_rows in [(top, 5), (step * 20_011, 3)]:
        assert 0.4 < (abs(new - mass) < 600 * step).mean() * N / n_rows < 2
    others = new[new.between(step * 21_000, step * 10**6)]
    assert others.between(cells[11:].min(), cells[11:].max()).all()


@pytest.mark.parametrize("way", ["smote", "recipe", "table"])
def test_a_rare_number_keeps_to_what_its_level_allows(way, rng):
    town = np.repeat(np.arange(60), np.tile([2, 3, 7], 20))
    taxes, band = rng.choice(np.arange(100, 9000), 60, replace=False), town % 15
    rent = 1000 * band + rng.uniform(0, 900, len(town)).round(2)
    X = beside_normals(rng, town=town, tax=taxes[town], band=band, rent=rent)
    types = {"town": "category", "band": "category"}
    simulator = simulator_of(way, column_types=types).fit(X)
    assert {"'town' determines 'tax'", "'band' limits 'rent'"} <= set(simulator.links_)
    new = simulator.sample(3000)
    assert (new.tax == taxes[new.town]).all()
    rents = X.groupby("band").rent
    assert new.rent.between(new.band.map(rents.min()), new.band.map(rents.max())).all()
    assert new.rent.isin(rent).mean() < 0.002


@pytest.mark.parametrize("way", ["smote", "moments", "cloud", "recipe", "table"])
@pytest.mark.parametrize("n_times", [70, 5000])
def test_local_hours_and_days_follow_a_time_that_skips_the_night(way, n_times, rng):
    hours = 24 * rng.integers(120, size=n_times) + rng.integers(6, 23, n_times)
    local = pd.Timestamp("2013") + pd.to_timedelta(rng.choice(hours, 280), "h")
    utc = local + pd.Timedelta(hours=5)
    new = new_rows(way, beside_normals(rng, it=utc, hour=local.hour, day=local.day))
    clock = (new.it - pd.Timedelta(hours=5)).dt
    assert ((clock.hour == new.hour) & (clock.day == new.day)).all()


@pytest.mark.parametrize("way", ["recipe", "table"])
def test_numbers_that_fill_a_third_of_their_steps_move(way, rng):
    """A fresh row would have a real one's number a third of the time, and a copy always."""
    X = beside_normals(rng, it=rng.integers(1500, size=N))
    assert new_rows(way, X).it.isin(X.it).mean() < 1 / 3


@pytest.mark.parametrize("Simulator", [SmoteSimulator, TableSimulator])
@pytest.mark.parametrize("rows_each", [1, 3])
@pytest.mark.parametrize("step", [1, 700])
def test_serial_numbers_too_long_for_a_float(Simulator, rows_each, step, rng):
    serials = np.repeat(8 * 10**18 + step * np.arange(100), rows_each)
    X = np.column_stack([serials, rng.integers(1000, size=len(serials))])
    simulator = Simulator(random_state=0).fit(X)
    assert simulator.column_types_[0] == "identifier"
    assert not np.isin(simulator.sample(500)[:, 0], serials).any()
