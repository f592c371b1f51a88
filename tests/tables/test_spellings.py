"""Dates and amounts held as text or digits are times and numbers, and keep their spelling."""

import io
import pickle
from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from smote_geom import SafeCloudSampler, SmoteSimulator

pd = pytest.importorskip("pandas")
pytest.importorskip("polars")
pytest.importorskip("pyarrow")

from .raw import CONTAINERS, WAYS, N, as_pandas, beside_normals, new_rows, types_of  # noqa: E402

Y = np.arange(N) % 4 == 0


def days(rng, span=7300):
    return pd.Series(pd.Timestamp("2000") + pd.to_timedelta(rng.integers(span, size=N), "D"))


@pytest.mark.parametrize("way", ["smote", "recipe", "safe_cloud"])
@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%d %b %Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%Y%m%d",
        "%Y-%m-%d 00:00",
    ],
)
def test_text_gives_the_dates_of_a_datetime_column(form, way, rng):
    X = beside_normals(rng, it=days(rng).mask(rng.random(N) < 0.1))
    expected = new_rows(way, X, 300).it.dt.strftime(form)
    found = new_rows(way, X.assign(it=X.it.dt.strftime(form)), 300).it
    assert found.fillna("").tolist() == expected.fillna("").tolist()
    assert not found.dropna().isin(X.it.dt.strftime(form)).all()


@pytest.mark.parametrize("contain", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(
    ("form", "write"),
    [
        ("%Y-%m-%dT%H:%M:%SZ", None),
        ("%Y-%m-%d %H:%M:%S+02:00", None),
        ("%H:%M", None),
        ("%H:%M", lambda t: f"{t.hour}:{t.minute:02}"),
        ("%Y-%m", None),
        ("%m/%d/%Y %H:%M", lambda t: f"{t.month}/{t.day}/{t.year} {t.hour}:{t.minute:02}"),
    ],
)
def test_times_keep_their_spelling_in_every_container(form, write, contain, rng):
    write = write or (lambda time: time.strftime(form))
    times = days(rng, 50_000) + pd.to_timedelta(rng.integers(86_400, size=N), "s")
    texts = [write(time) for time in times[:-1]] + ["?"]
    X = contain(beside_normals(rng, it=texts))
    X_res, _ = SafeCloudSampler(random_state=0).fit_resample(X, Y)
    assert as_pandas(X_res).dtypes.equals(as_pandas(X).dtypes)
    cells = as_pandas(X_res).it.tolist()
    assert cells[:N] == texts
    assert all(text == "?" or write(datetime.strptime(text, form)) == text for text in cells)
    assert len(set(cells) - set(texts)) > 20


def test_iso_dates_need_no_pandas(monkeypatch, rng):
    monkeypatch.setattr("smote_geom._io.spellings.find_spec", lambda _: None)
    X = np.array([days(rng).dt.strftime("%Y-%m-%d"), rng.normal(size=N)], object).T
    assert types_of(X)[0] == "whole"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("as_matrix", [False, True])
def test_dates_as_integers_stay_valid(way, as_matrix, rng):
    X = beside_normals(rng, it=days(rng, 2000).dt.strftime("%Y%m%d").astype(int))
    X.loc[:5, "it"] = 0
    X = X.astype(float) if as_matrix else X
    new = new_rows(way, X).it
    assert new.dtype == X.it.dtype
    dates = [datetime.strptime(str(int(cell)), "%Y%m%d") for cell in new if cell]
    assert len(dates) > 1400


@pytest.mark.parametrize("way", [way for way in WAYS if way != "moments"])
def test_text_dates_keep_their_order(way, rng):
    start = days(rng, 60)
    end = start + pd.to_timedelta(rng.integers(9, size=N), "D")
    new = new_rows(way, beside_normals(rng, start=start.astype(str), end=end.astype(str)))
    assert (new.start <= new.end).all()


def test_unclear_day_and_month_stay_a_category_until_a_format_is_given(rng):
    texts = [f"{d:02}/{m:02}/{y}" for d, m, y in rng.integers([1, 1, 2000], [13, 13, 2020], (N, 3))]
    X = beside_normals(rng, it=texts)
    with pytest.warns(UserWarning, match=r"Day and month cannot be told apart in \['it'\]"):
        assert new_rows("smote", X).it.isin(texts).all()
    with pytest.raises(ValueError, match=r"'it' of X cannot be read as 'time'.*%d/%m/%Y"):
        types_of(X, column_types={"it": "time"})
    new = new_rows("smote", X, column_types={"it": "%d/%m/%Y"}).it
    assert pd.to_datetime(new, format="%d/%m/%Y").dt.day.max() > 12


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mark", [" ", "?"])
def test_amounts_with_a_stray_cell_are_the_same_numbers(way, mark, rng):
    X = beside_normals(rng, it=np.zeros(N))
    X["it"] = (1800 + 300 * X.a + rng.normal(0, 30, N)).round(2).mask(X.index == 3)
    text = X.assign(it=[mark if cell != cell else f"{cell:.2f}" for cell in X.it])
    read = pd.read_csv(io.StringIO(text.to_csv(index=False)))
    new = new_rows(way, read)
    assert (new.it.str.fullmatch(r"\d+\.\d\d") | (new.it == mark)).all()
    found, expected = pd.to_numeric(new.it, errors="coerce"), new_rows(way, X).it
    # Rounded to cents, a mix can equal a real amount, and then moves a little.
    is_moved = expected.round(2).isin(X.it) & (way not in ("safe_cloud", "safe_level"))
    assert_allclose(found[~is_moved], expected[~is_moved], atol=0.0051)
    assert_allclose(found, expected, atol=1)


def test_numbers_in_some_stretches_and_text_in_others(rng):
    amounts = rng.normal(50, 9, N).round(1).tolist()
    cells = pd.Series([*amounts[:300], "?", *map(str, amounts[301:])], dtype=object)
    X_res, _ = SmoteSimulator(random_state=0).fit_resample(beside_normals(rng, it=cells), Y)
    assert X_res.it[:N].tolist() == cells.tolist()
    assert pd.to_numeric(X_res.it[N:], errors="coerce").mean() == pytest.approx(50, abs=2)


def test_codes_stay_categories_unless_declared(rng):
    codes = rng.integers(40, size=N)
    X = beside_normals(
        rng,
        few=(codes % 9).astype(str),
        padded=[f"{code:03}" for code in codes],
        listed=pd.Categorical(codes.astype(str)),
        amounts=(codes * 7).astype(str),
    )
    assert types_of(X).values()[:4] == ["category", "category", "category", "whole"]
    lettered = X.assign(amounts=[*X.amounts[1:], "207b"])
    assert types_of(lettered)["amounts"] == "category"
    chosen = {"few": "number", "amounts": "category"}
    assert types_of(X, column_types=chosen).values()[:4] == ["levels", *["category"] * 3]
    assert types_of(X, column_types="dtypes").values()[:4] == ["category"] * 4
    with pytest.raises(ValueError, match="'word' of X cannot be read as 'number'"):
        types_of(X.assign(word="a"), column_types={"word": "number"})


@pytest.mark.parametrize("subset_rows", [200, 100_000])
def test_dask_reads_them_alike(subset_rows, monkeypatch, rng):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("smote_geom._io.subset.SUBSET_ROWS", subset_rows)
    X = beside_normals(
        rng,
        day=days(rng).dt.strftime("%d.%m.%Y").mask(np.arange(N) < 250),
        digits=days(rng).dt.strftime("%Y%m%d").astype(int),
        amount=["?", *(f"{cell:.2f}" for cell in rng.normal(0, 90, N - 1))],
        town=[f"t{code}" for code in rng.zipf(2, N) % 15],
    )
    sampler = SafeCloudSampler(random_state=0)
    lazy, _ = pytest.importorskip("smote_geom.dask").fit_resample(sampler, dd.from_pandas(X, 3), Y)
    assert sampler.column_types_.values()[:4] == ["whole", "whole", "continuous", "category"]
    assert lazy.compute().to_csv() == sampler.fit_resample(X, Y)[0].to_csv()


def test_a_saved_simulator_keeps_the_spellings(rng):
    saving = pytest.importorskip("skops.io")
    simulator = SmoteSimulator(random_state=0)
    simulator.fit(beside_normals(rng, it=days(rng).dt.strftime("%d.%m.%Y")))
    expected, saved = simulator.sample(20), saving.dumps(simulator)
    by_skops = saving.loads(saved, trusted=saving.get_untrusted_types(data=saved))
    for loaded in (pickle.loads(pickle.dumps(simulator)), by_skops):
        assert_array_equal(loaded.sample(20), expected)


@pytest.mark.parametrize("way", ["smote", "recipe", "safe_cloud"])
@pytest.mark.parametrize("form", ["${:,.2f}", "{:,.0f}", "{:.1f}%", "{:.2f} €"])
def test_amounts_with_units_and_commas_are_numbers(way, form, rng):
    def spelled(value):
        return "-" * (value < 0) + form.format(abs(value))

    X = beside_normals(rng, it=np.zeros(N))
    X["it"] = [spelled(value) for value in (9e5 + 6e5 * X.a).tolist()]
    new = new_rows(way, X)
    values = new.it.str.replace(r"[^-\d.]", "", regex=True).astype(float)
    assert new.it.tolist() == [spelled(value) for value in values.tolist()]
    assert new.it.isin(X.it).mean() < 0.02
    assert np.corrcoef(values, new.a)[0, 1] > 0.99


@pytest.mark.parametrize("way", ["smote", "safe_cloud", "table"])
@pytest.mark.parametrize(
    ("form", "thousands"),
    [("{:.2f}", ""), ("{:.3f}%", ""), ("{:_.2f} €", "."), ("{:_.1f}", " "), ("{:_.2f} €", "\xa0")],
)
def test_amounts_with_a_decimal_comma_are_numbers(way, form, thousands, rng):
    def spelled(value):
        return form.format(value).replace(".", ",").replace("_", thousands)

    X = beside_normals(rng, it=np.zeros(N))
    X["it"] = ["?", *map(spelled, (9e3 + 6e3 * X.a[1:]).tolist())]
    new = new_rows(way, X).query("it != '?'")
    values = new.it.str.replace(r"[^-\d,]", "", regex=True).str.replace(",", ".").astype(float)
    assert new.it.tolist() == [spelled(value) for value in values.tolist()]
    assert new.it.isin(X.it).mean() < 0.02
    assert np.corrcoef(values, new.a)[0, 1] > 0.99


def test_one_slip_does_not_turn_thousands_into_decimals(rng):
    X = beside_normals(rng, it=np.zeros(N))
    X["it"] = ["1,25", *map("{:,.0f}".format, (1000 + 200 * X.a[1:]).tolist())]
    assert types_of(X)["it"] == "whole"


def test_lists_and_mixed_currencies_are_no_amounts(rng):
    numbers = rng.integers(10, 99, (N, 2)).tolist()
    pairs = [f"{one},{other},{one}" for one, other in numbers]
    prices = [f"{'$£'[one % 2]}{one}.{other}" for one, other in numbers]
    types = types_of(beside_normals(rng, pairs=pairs, prices=prices))
    assert types.values()[:2] == ["identifier"] * 2
