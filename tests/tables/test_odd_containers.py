"""Unusual containers and dtypes give the rows that their ordinary twins give."""

import importlib
import re
import uuid
from decimal import Decimal

import numpy as np
import pytest
import sklearn.feature_extraction.text

from smote_geom import SmoteSimulator, TableSimulator

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")

N = 30
NUMBERS = np.random.default_rng(0).normal(size=N)
LEVELS = np.arange(N) % 3
Y = (np.arange(N) >= 20).astype(int)
WORDS = [["a", "bb", None][level] for level in LEVELS]
PRICES = [None, *(Decimal(row) / 4 for row in range(1, N))]


def resample(X, y=Y, **parameters):
    return SmoteSimulator(random_state=0, **parameters).fit_resample(X, y)


def test_a_polars_column_without_a_name_keeps_it():
    pl = pytest.importorskip("polars")
    X = pl.DataFrame({"x": NUMBERS, "": [None, *range(1, N)], "column_1": WORDS})
    rows = resample(X)[0]
    assert rows.columns == X.columns
    assert rows.rows() == resample(X.rename({"": "named"}))[0].rows()


def arrow_type(name, *arguments):
    if not hasattr(pa, name):
        pytest.skip(f"This pyarrow has no {name}.")
    return getattr(pa, name)(*arguments)


ARROW_NUMBERS = {
    "decimal32": lambda: pa.array(PRICES, arrow_type("decimal32", 5, 2)),
    "decimal64": lambda: pa.array(PRICES, arrow_type("decimal64", 12, 2)),
    "runs": lambda: pc.run_end_encode(pa.array(np.arange(N + 3) // 2 * 1.5))[3:],
}
ARROW_CATEGORIES = {
    "uuid": lambda: pa.array([uuid.UUID(int=int(i)).bytes for i in LEVELS], arrow_type("uuid")),
    "json": lambda: pa.array([f"[{level}]" for level in LEVELS], arrow_type("json_")),
    "bool8": lambda: arrow_type("bool8").wrap_array(pa.array(LEVELS % 2, pa.int8())),
    "interval": lambda: pa.array([(1, level, 0) for level in LEVELS], pa.month_day_nano_interval()),
    "period": lambda: pa.array(pd.period_range("2020", periods=3, freq="D")[LEVELS].array),
    "text runs": lambda: pc.run_end_encode(pa.array(["a", "b", "c"]).take(LEVELS)),
    "coded bytes": lambda: pa.array([b"\xff", b"a", b"b"]).take(LEVELS).dictionary_encode(),
}


@pytest.mark.parametrize("container", ["table", "record_batch"])
@pytest.mark.parametrize("name", [*ARROW_NUMBERS, *ARROW_CATEGORIES])
def test_arrow_columns_give_the_rows_of_python_objects(name, container):
    cells = (ARROW_NUMBERS | ARROW_CATEGORIES)[name]()
    X = getattr(pa, container)({"x": NUMBERS, "odd": cells})
    twin = pd.DataFrame({"x": NUMBERS, "odd": pd.Series(cells.to_pylist(), dtype=object)})
    expected = resample(twin, categorical_features=["odd"] * (name in ARROW_CATEGORIES))[0]
    rows = resample(X)[0]
    assert type(rows) is type(X)
    assert rows.schema == X.schema
    assert rows.to_pydict() == expected.to_dict("list")


@pytest.mark.parametrize("name", ARROW_CATEGORIES)
def test_arrow_columns_serve_as_labels(name):
    labels = ARROW_CATEGORIES[name]()[:-1]
    for y in (labels, pa.chunked_array([labels])):
        result = resample(NUMBERS[:-1, None], y)[1]
        assert result.type == y.type
        assert result.to_pylist()[: N - 1] == y.to_pylist()
        assert pd.Series(map(repr, result.to_pylist())).value_counts().nunique() == 1


@pytest.mark.parametrize("name", ["decimal32", "uuid", "interval"])
def test_arrow_columns_inside_pandas(name):
    table = pa.table({"x": NUMBERS, "odd": (ARROW_NUMBERS | ARROW_CATEGORIES)[name]()})
    X = pd.DataFrame({"x": NUMBERS, "odd": pd.arrays.ArrowExtensionArray(table["odd"])})
    assert resample(X)[0]["odd"].array.__arrow_array__().equals(resample(table)[0]["odd"])


@pytest.mark.parametrize(
    "arguments", [("decimal32", 5, -2), ("decimal128", 38, -2), ("decimal256", 45, -9)]
)
def test_decimals_of_negative_scale_are_rounded_to_it(arguments, rng):
    dtype = arrow_type(*arguments)
    counts, unit = rng.integers(900, size=N), 10**-dtype.scale
    amounts = [Decimal(int(count)).scaleb(-dtype.scale) for count in counts]
    table = pa.table({"x": NUMBERS, "amount": pa.array(amounts, dtype)})
    for X in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        sampler = SmoteSimulator(random_state=0)
        cells = pa.table(sampler.fit_resample(X, Y)[0])["amount"]
        mixed = (counts[sampler.provenance_.parents] * sampler.provenance_.weights).sum(axis=1)
        assert cells.type == dtype
        assert cells.to_pylist() == [*amounts, *(round(count) * unit for count in mixed)]
    for simulator in (SmoteSimulator(random_state=0), TableSimulator(random_state=0)):
        cells = simulator.fit(table).sample(N)["amount"]
        assert cells.type == dtype
        assert any(min(amounts) < cell < max(amounts) for cell in {*cells.to_pylist()} - {*amounts})


def test_decimal_objects_in_hundreds_stay_so(rng):
    amounts = [Decimal(int(count)).scaleb(2) for count in rng.integers(900, size=N)]
    rows = resample(pd.DataFrame({"x": NUMBERS, "amount": amounts}))[0]
    assert {cell.as_tuple().exponent for cell in rows["amount"]} == {2}


@pytest.mark.parametrize("Simulator", [SmoteSimulator, TableSimulator])
def test_identifiers_in_hundreds_get_stand_ins(Simulator):
    keys = [Decimal(row).scaleb(2) for row in range(N)]
    table = pa.table({"x": NUMBERS, "key": pa.array(keys, pa.decimal128(5, -2))})
    for X in (table, table.to_pandas()):
        rows = Simulator(column_types={"key": "identifier"}).fit(X).sample(N)
        assert len(set(np.asarray(rows["key"])) - set(keys)) == N


@pytest.mark.parametrize("mark", [None, np.nan, pd.NA])
def test_numpy_text_with_missing_cells(mark):
    if not hasattr(np.dtypes, "StringDType"):
        pytest.skip("This NumPy has no StringDType.")
    X = np.array([[word or mark] for word in WORDS], np.dtypes.StringDType(na_object=mark))
    rows = resample(X)[0]
    assert rows.dtype == X.dtype
    assert repr(rows.tolist()) == repr(resample(X.astype(object))[0].tolist())


def test_nested_arrow_columns_are_refused_by_name():
    union = pa.UnionArray.from_sparse(pa.array([0] * N, pa.int8()), [pa.array(LEVELS)])
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((N, 2)))
    for cells in (union, tensors, pa.array([[1]] * N, pa.list_view(pa.int8()))):
        with pytest.raises(ValueError, match=r"Column 'odd' of X .* Drop or flatten"):
            resample(pa.table({"x": NUMBERS, "odd": cells}))


def test_text_too_long_for_one_arrow_chunk_is_split(monkeypatch):
    X = pa.table({"x": NUMBERS, "text": [word and word * 50 for word in WORDS]})
    expected = resample(X)[0]
    monkeypatch.setattr("smote_geom._io.arrow_columns._MOST_BYTES_IN_CHUNK", 500)
    rows = resample(X)[0]
    assert rows.equals(expected)
    assert max(chunk.nbytes for chunk in rows["text"].chunks) <= 500


def test_more_rows_than_run_ends_can_count():
    runs = pc.run_end_encode(pa.array(LEVELS), run_end_type=pa.int16())
    strategy = {1: 2**15 + 100}
    rows = resample(pa.table({"runs": runs}), sampling_strategy=strategy)[0]
    expected = resample(pa.table({"runs": LEVELS}), sampling_strategy=strategy)[0]
    assert rows["runs"].type == runs.type
    assert rows.to_pydict() == expected.to_pydict()
    with pytest.raises(ValueError, match=r"Column 'runs' outgrows .* Pass a Table"):
        resample(pa.record_batch({"runs": runs}), sampling_strategy=strategy)


@pytest.mark.parametrize("api", ["narwhals", "narwhals.stable.v1", "narwhals.stable.v2"])
@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_narwhals_frames_come_back_as_such(api, library):
    backend = pytest.importorskip(library)
    nw = importlib.import_module(api)
    frame = nw.from_dict({"x": NUMBERS, "word": WORDS, "y": Y}, backend=backend)
    X, y = frame.drop("y"), frame["y"]
    rows, labels = resample(X, y)
    native_rows, native_labels = resample(X.to_native(), y.to_native())
    assert (type(rows), type(labels)) == (type(X), type(y))
    assert rows.to_native().equals(native_rows)
    assert labels.to_native().equals(native_labels)


@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
@pytest.mark.parametrize("dtype", ["M8[s]", "M8[D]", "m8[ms]", "f8", "f4", "i4", "u8"])
def test_byte_order_does_not_change_the_rows(dtype, preserve):
    X = np.random.default_rng(0).integers(0, 20_000, (N, 2)).astype(dtype)
    swapped = X.astype(X.dtype.newbyteorder())
    rows = resample(swapped, preserve=preserve)[0]
    assert rows.dtype == swapped.dtype
    np.testing.assert_array_equal(rows, resample(X, preserve=preserve)[0])


def follow_advice(error, **variables):
    """Run the code that the message gives after its last colon."""
    code = re.search(r".*: (\S+\(.*\))\.", str(error.value)).group(1)
    return eval(code, {"numpy": np, "pandas": pd, "sklearn": sklearn, **variables})


TEXTS = [f"order {row} came late" for row in range(N)]


@pytest.mark.parametrize(
    ("X", "advice"),
    [
        (np.arange(N * 6.0).reshape(N, 2, 3), "Flatten"),
        (np.arange(N * 6.0).reshape(N, 2, 3).tolist(), "Flatten"),
        (TEXTS, "Vectorize"),
        (np.array(TEXTS), "Vectorize"),
        (pd.Series(TEXTS), "Vectorize"),
        (np.rec.fromarrays([NUMBERS, LEVELS]), "data frame"),
        (np.rec.fromarrays([NUMBERS, LEVELS])[:, None], "data frame"),
        ({"x": NUMBERS}, "data frame"),
        ([{"x": number} for number in NUMBERS], "data frame"),
        (pd.Series(list(np.eye(N))), "stack"),
        (pd.Series(NUMBERS), "Reshape"),
        (NUMBERS.tolist(), "Reshape"),
    ],
)
def test_the_advice_for_what_is_no_table_works(X, advice):
    with pytest.raises(ValueError, match=advice) as error:
        resample(X)
    assert resample(follow_advice(error, X=X))[0].shape[0] == 40


@pytest.mark.parametrize("method", ["fit", "fit_resample"])
@pytest.mark.parametrize(("spread", "dtype"), [(60, int), (60, float), (10**9, int)])
def test_whole_number_regression_targets_look_continuous(spread, dtype, method):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.round(spread * X[:, 0]).astype(dtype)
    run = getattr(SmoteSimulator(), method)
    with pytest.raises(ValueError, match="y looks continuous") as error:
        run(X, y)
    run(X, follow_advice(error, y=y))


def test_many_classes_are_not_taken_for_a_regression_target():
    pairs = np.r_[0, np.repeat(np.arange(100), 2)]
    X = np.random.default_rng(0).normal(size=(len(pairs), 2))
    assert len(resample(X, pairs, k_neighbors=1)[1]) == 300
    long_tail = np.r_[np.zeros(11, int), np.arange(1, 191)]
    assert len(resample(X, long_tail, sampling_strategy={0: 20})[1]) == len(X) + 9
