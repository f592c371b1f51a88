"""Real tables: mixed columns and missing cells, in every container."""

import datetime as dt
import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from smote_geom import ResampledClassifier, SmoteSimulator
from smote_geom._io import read_table
from smote_geom._space import MemorySource
from smote_geom._space.indicators import CategoryEncoder
from smote_geom._structure import infer_types
from smote_geom._utils import Workers

from .. import oracle

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("ignore:Class .* is nearly all noise")

N = 150
Y = np.tile([0, 0, 1], N // 3)

CONTAINERS = {
    "pandas": lambda t: t.to_pandas(),
    "pandas_nullable": lambda t: t.to_pandas().convert_dtypes(),
    "pandas_arrow": lambda t: t.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas_object": lambda t: pd.DataFrame(t.to_pydict(), dtype=object),
    "polars": pl.from_arrow,
    "pyarrow": lambda t: pa.concat_tables([t[:50], t[50:]]),
    "objects": lambda t: np.array(list(t.to_pydict().values()), object).T,
    "lists": lambda t: [list(row.values()) for row in t.to_pylist()],
}


@pytest.fixture(params=CONTAINERS)
def contain(request):
    return CONTAINERS[request.param]


def cells(table):
    """Columns as lists of Python values, with None for anything missing."""
    if isinstance(table, pd.DataFrame):
        columns = [column.tolist() for _, column in table.items()]
    elif isinstance(table, pl.DataFrame):
        columns = [column.to_list() for column in table]
    elif isinstance(table, pa.Table):
        columns = [column.to_pylist() for column in table.columns]
    else:
        columns = zip(*table, strict=True)
    return [[None if pd.isna(cell) else cell for cell in column] for column in columns]


def schema(table):
    if isinstance(table, pd.DataFrame):
        return table.columns.tolist(), table.dtypes.tolist()
    return type(table), getattr(table, "schema", getattr(table, "dtype", None))


def mixed(rng, gaps=0.0):
    def column(values, dtype=None):
        return pa.array(values, dtype, mask=rng.random(N) < gaps)

    stamps = np.datetime64("2024-03-01", "us") + rng.integers(10**13, size=N).astype("m8[us]")
    return pa.table(
        {
            "income": column(rng.lognormal(10, 1, N)),
            "age": column(rng.integers(18, 90, N).astype(np.uint8)),
            "price": column(
                [Decimal(int(c)) / 100 for c in rng.integers(1, 10**4, N)], pa.decimal128(9, 2)
            ),
            "seen": column(stamps).cast(pa.timestamp("us", "Europe/Paris")),
            "born": column(rng.integers(9000, size=N).astype("M8[D]")),
            "wait": column(rng.integers(10**9, size=N).astype("m8[us]")),
            "member": column(rng.random(N) < 0.5),
            "city": column(rng.choice(["Oslo", "Lima", "<b>$x$</b>", ""], N)),
            "plan": column(rng.choice(["a", "b", "c"], N)).dictionary_encode(),
        }
    )


def as_number(cell):
    if isinstance(cell, dt.datetime):
        return cell.timestamp()
    if isinstance(cell, dt.date):
        return cell.toordinal() * 86400
    return cell.total_seconds() if isinstance(cell, dt.timedelta) else float(cell)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_every_cell_follows_its_rule(SegmentSampler, contain, gaps, rng):
    X = contain(mixed(rng, gaps))
    sampler = SegmentSampler(random_state=0)
    X_res, _ = sampler.fit_resample(X, Y)
    assert schema(X_res) == schema(X)
    p = sampler.provenance_
    tolerances = [1e-8, 0.5, 0.005, 1e-5, 43200, 1e-5, None, None, None]
    for before, after, tolerance in zip(cells(X), cells(X_res), tolerances, strict=True):
        assert after[:N] == before
        for base, neighbor, gap, cell in zip(p.base, p.neighbor, p.gap, after[N:], strict=True):
            start, end = before[base], before[neighbor]
            if tolerance is None or start is None or end is None:
                assert cell == (end if gap > 0.5 else start)
            else:
                assert type(cell) is type(start)
                expected = as_number(start) + gap * (as_number(end) - as_number(start))
                assert abs(as_number(cell) - expected) <= tolerance


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("scaling", ["auto", None, "minmax", StandardScaler()])
def test_parents_follow_the_documented_distance_in_every_container(contain, gaps, scaling, rng):
    table = mixed(rng, gaps)
    columns = cells(table)
    numbers = np.array(
        [[np.nan if c is None else as_number(c) for c in col] for col in columns[:6]]
    ).T
    filled = np.where(np.isnan(numbers), np.nanmedian(numbers, 0), numbers)
    basis = filled if isinstance(scaling, StandardScaler) else numbers
    deviations = np.nanstd(basis, 0)
    divisors = {None: np.ones(6), "minmax": np.ptp(filled, 0)}.get(scaling, deviations.copy())
    typical = np.median((deviations / divisors)[:3])
    divisors[3:] = deviations[3:] / typical
    distances = oracle.squared_distances(filled / divisors, filled / divisors)
    for column in columns[6:]:
        distances += typical**2 * np.array([[a != b for b in column] for a in column])
    members = np.flatnonzero(Y)
    graph = np.argsort(distances[np.ix_(members, members)])[:, 1:4]

    simulator = SmoteSimulator(k_neighbors=3, scaling=scaling, random_state=0).fit(
        contain(table), Y
    )
    _, provenance = simulator.sample(3000, label=1, return_provenance=True)
    assert oracle.pairs_of(provenance) == {
        (i, j) for i, line in zip(members, members[graph], strict=True) for j in line
    }


@pytest.mark.parametrize("preserve", [None, "moments", "marginals"])
def test_sample_keeps_the_schema_and_survives_pickle(contain, preserve, rng):
    X = contain(mixed(rng, 0.1))
    simulator = SmoteSimulator(preserve=preserve, random_state=0).fit(X)
    rows = simulator.sample(40)
    assert schema(rows) == schema(simulator.sample(0)) == schema(X)
    assert simulator.scaling_ == "standard"
    restored = pickle.loads(pickle.dumps(simulator))
    batches = [cells(batch) for batch in restored.iter_samples(40, batch_size=20)]
    assert [a + b for a, b in zip(*batches, strict=True)] == cells(rows)


def test_tied_categories_give_the_same_parents_however_stored(Sampler, contain, rng):
    strings = pa.table({name: rng.choice(list("zyx"), N) for name in "ab"})
    reference = Sampler(random_state=0)
    expected = cells(reference.fit_resample(strings.to_pandas().to_numpy(str), Y)[0])
    encoded = pa.table({name: strings[name].dictionary_encode() for name in "ab"})
    for table in (strings, encoded):
        sampler = Sampler(random_state=0)
        assert cells(sampler.fit_resample(contain(table), Y)[0]) == expected
        assert_array_equal(sampler.provenance_.parents, reference.provenance_.parents)


def test_shares_of_flags_and_rare_levels_hold(contain, rng):
    n = 3000
    table = pa.table(
        {
            **{name: rng.normal(size=n) for name in "abcdefgh"},
            "flag": np.arange(n) % 2,
            "bool": rng.permutation(n) % 2 == 0,
            "level": np.where(rng.permutation(n) % 10, "common", "rare"),
        }
    )
    *_, flag, boolean, level = cells(
        SmoteSimulator(random_state=0).fit(contain(table)).sample(6000)
    )
    # Rare rows are seldom neighbours, so plain SMOTE has fewer of them. Balancing has not.
    numbers = np.column_stack([table[name] for name in "abcdefgh"])
    is_rare = np.array(table["level"].to_pylist()) == "rare"
    points = np.column_stack([numbers / numbers.std(0), table["flag"], table["bool"], is_rare])
    graph = NearestNeighbors().fit(points).kneighbors(return_distance=False)
    assert level.count("rare") / 6000 == pytest.approx((0.1 + is_rare[graph].mean()) / 2, abs=0.01)
    level = cells(SmoteSimulator(preserve="moments", random_state=0).fit(table).sample(6000))[-1]
    assert np.mean(flag) == pytest.approx(0.5, abs=0.03)
    assert np.mean(boolean) == pytest.approx(0.5, abs=0.03)
    assert level.count("rare") / 6000 == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("dtype", "ends"),
    [
        ("uint8", [10, 20]),
        ("int8", [-128, 127]),
        ("int64", [2**53 + 1, 2**53 + 9]),
        ("int64", [-(2**63), 2**63 - 1]),
        ("uint64", [2**64 - 8, 2**64 - 1]),
    ],
)
def test_integers_neither_wrap_nor_lose_digits(dtype, ends):
    column = np.array(ends, dtype)
    frame = pd.DataFrame({"n": column, "x": [0.5, 1.5]})
    for X in (column[:, None], frame, pl.from_pandas(frame), frame.convert_dtypes()):
        simulator = SmoteSimulator(k_neighbors=1, random_state=0).fit(X)
        rows, p = simulator.sample(300, return_provenance=True)
        for cell, base, gap in zip(cells(rows)[0], p.base, p.gap, strict=True):
            exact = ends[base] + Fraction(gap) * (ends[1 - base] - ends[base])
            assert abs(int(cell) - exact) <= 0.5 + (ends[1] - ends[0]) * 2**-52


def test_large_integer_beside_a_float_is_untouched(Sampler, contain, rng):
    table = pa.table({"id": 2**53 + 1 + 2 * np.arange(N), "x": rng.normal(size=N)})
    assert cells(Sampler().fit_resample(contain(table), Y)[0])[0][:N] == cells(table)[0]


COLUMN_MAKERS = [
    lambda v: pd.Series(pd.Categorical(v * 10, np.arange(12) * 10, ordered=True)),
    lambda v: pd.Series(v, dtype="Int64").mask(v == 3),
    lambda v: pd.Series(v, dtype="Float32").mask(v == 3),
    lambda v: pd.Series(v > 4, dtype="boolean").mask(v == 3),
    lambda v: pd.Series(v, dtype="int16[pyarrow]").mask(v == 3),
    lambda v: pd.Series(v, dtype="float16"),
    lambda v: pd.Series(v, dtype="Sparse[int64]"),
    lambda v: pd.Series(np.where(v > 4, v, np.nan), dtype="Sparse[float64]"),
    lambda v: pd.Series(v > 4, dtype="Sparse[bool]"),
    lambda v: pd.Series(v.astype("M8[s]")).dt.tz_localize("Asia/Tokyo").mask(v == 3),
    lambda v: pd.Series(v.astype("M8[ns]")).mask(v == 3),
    lambda v: pd.Series(pd.PeriodIndex.from_ordinals(v, freq="M")),
    lambda v: pd.Series(pd.cut(v, 3)),
    lambda v: pd.Series(v.astype(str), dtype="string").mask(v == 3),
    lambda v: pd.Series([None] * N),
    lambda v: pd.Series([pd.NA] * N, dtype="Int8"),
    lambda v: pd.Series(np.full(N, np.nan)),
    lambda v: pd.Series(np.full(N, 0.1)),
    lambda v: pl.Series(v.astype(str), dtype=pl.Enum(list("9876543210"))),
    lambda v: pl.Series(v.astype(str), dtype=pl.Categorical),
    lambda v: pl.Series(v, dtype=pl.Int128),
    lambda v: pl.Series(v).cast(pl.Time),
    lambda v: pl.Series(v).cast(pl.Datetime("ns", "UTC")),
    lambda v: pl.Series([None] * N),
    lambda v: pl.Series([None] * N, dtype=pl.Date),
    lambda v: pa.array(v).dictionary_encode(),
    lambda v: pa.array(v.astype("M8[D]")).cast(pa.date64()),
    lambda v: pa.array(v.astype("m8[s]")),
    lambda v: pa.array(v.astype("float16")),
    lambda v: pa.array(v.astype(str), pa.large_string()),
    lambda v: pa.array(v.astype(str).tolist(), pa.string_view()),
    lambda v: pa.array(v.astype(bytes).tolist()),
    lambda v: pa.array([Decimal(int(x)) for x in v], pa.decimal256(50, 0)),
    lambda v: pa.nulls(N),
]


@pytest.mark.parametrize("make", COLUMN_MAKERS)
@pytest.mark.parametrize("alone", [True, False])
def test_dtypes_come_back(make, alone, rng):
    column = make(rng.integers(10, size=N))
    frame = {pd.Series: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(column), pa.table)
    X = frame({"it": column} | ({} if alone else {"x": rng.normal(size=N)}))
    # So many neighbours differ enough to have values between them.
    sampler = SmoteSimulator(k_neighbors=45, random_state=0)
    X_res, _ = sampler.fit_resample(X, Y)
    assert schema(X_res) == schema(X)
    before, after = cells(X)[0], cells(X_res)[0]
    assert after[:N] == before
    present = [cell for cell in before if cell is not None]
    assert all(cell in before or min(present) < cell < max(present) for cell in after[N:])
    if sampler.column_types_["it"] != "category" and len(set(present)) > 2:
        p = sampler.provenance_
        rows = zip(after[N:], p.base, p.neighbor, strict=True)
        assert any(cell not in (before[base], before[other]) for cell, base, other in rows)


def test_nan_in_an_array(SegmentSampler, data):
    X, y = data
    expected, _ = SmoteSimulator(random_state=0).fit_resample(X, y)
    row = np.flatnonzero(y == 0)[0]
    X[row, 1] = expected[row, 1] = np.nan
    assert_array_equal(SmoteSimulator(random_state=0).fit_resample(X, y)[0], expected)

    X[::3, 2] = np.nan
    sampler = SegmentSampler(random_state=0)
    X_res, _ = sampler.fit_resample(X, y)
    blended, nearer = oracle.rows_from(X, sampler.provenance_), sampler.provenance_.expand(X)[300:]
    assert_allclose(X_res[300:], np.where(np.isnan(blended), nearer, blended))


@pytest.mark.parametrize(
    "chosen", [["b"], [1], [-1], [False, True], np.array([1]), lambda X: X.columns[1:]]
)
@pytest.mark.parametrize("dtype", [float, "Float64", pd.SparseDtype(float, 0)])
def test_categorical_features(chosen, dtype, rng):
    X = pd.DataFrame({"a": rng.normal(size=N), "b": rng.choice([0.0, 10.0, 99.0], N)})
    expected, _ = SmoteSimulator(random_state=0).fit_resample(X.astype({"b": "category"}), Y)
    simulator = SmoteSimulator(categorical_features=chosen, random_state=0)
    assert cells(simulator.fit_resample(X.astype(dtype), Y)[0]) == cells(expected)


@pytest.mark.parametrize("names", [[7, 3, 5], ["a", "a", "b"], [("a", 1), ("a", 2), ("b", 1)]])
@pytest.mark.parametrize("last", [float, str])
def test_odd_names_and_indexes(AnySampler, names, last, rng):
    clean = pd.DataFrame(rng.integers(9, size=(N, 3)) * 1.5).astype({2: last})
    X = clean.set_axis(pd.Index(names), axis=1).set_axis([f"r{i}" for i in rng.permutation(N)])
    y = pd.Series(Y, index=rng.permutation(N), name="target")
    X_res, y_res = AnySampler(random_state=0).fit_resample(X, y)
    assert cells(X_res) == cells(AnySampler(random_state=0).fit_resample(clean, Y)[0])
    assert X_res.columns.identical(X.columns)
    assert X_res.index.identical(pd.RangeIndex(200))
    assert y_res.index.identical(X_res.index)
    assert y_res.name == "target"


LABEL_MAKERS = [
    lambda y: y.tolist(),
    lambda y: y[:, None],
    lambda y: np.eye(2, dtype=np.int8)[y],
    lambda y: np.eye(2)[y].tolist(),
    lambda y: pd.get_dummies(y),
    lambda y: pd.get_dummies(y, sparse=True),
    lambda y: pd.get_dummies(y).astype({0: "Int8"}),
    lambda y: pd.DataFrame({"y": np.array(["no", "yes"])[y]}),
    lambda y: pd.Series(pd.Categorical.from_codes(1 - y, ["yes", "no", "unused"])),
    lambda y: pd.Series(y, dtype="boolean"),
    lambda y: pd.Series(y.astype(str), dtype="string[pyarrow]"),
    lambda y: pd.Series(y, dtype="int8[pyarrow]"),
    lambda y: pl.Series("y", y),
    lambda y: pl.Series("y", y.astype(str), pl.Categorical),
    lambda y: pl.DataFrame({"y": y}),
    lambda y: pl.DataFrame({"no": y == 0, "yes": y == 1}),
    lambda y: pa.array(y),
    lambda y: pa.chunked_array([y.astype(str)]),
]


@pytest.mark.parametrize("make", LABEL_MAKERS)
def test_y_comes_back_as_it_went_in(Sampler, make, rng):
    X = rng.normal(size=(N, 2)) + Y[:, None]
    expected_X, expected_y = Sampler(random_state=0).fit_resample(X, Y)
    X_res, y_res = Sampler(random_state=0).fit_resample(X, make(Y))
    assert_array_equal(X_res, expected_X)
    expected = make(expected_y)
    assert type(y_res) is type(expected)
    if hasattr(expected, "equals"):
        assert y_res.equals(expected)
    else:
        assert_array_equal(y_res, expected, strict=True)


def test_memory_does_not_grow_with_the_levels(rng):
    def peak(n_levels):
        X = pd.DataFrame(rng.normal(size=(6000, 4))).assign(c=rng.integers(n_levels, size=6000))
        tracemalloc.start()
        SmoteSimulator(categorical_features=["c"], n_jobs=1).fit(X).sample(6000)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(4000)  # The first search also allocates a buffer that its thread keeps.
    # Levels of several rows are searched one by one, which takes less than all rows at once.
    assert peak(1000) < 1.2 * peak(100)
    assert peak(50_000) < 1.2 * peak(4000)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_raw_frames_in_pipelines(AnySampler, library, rng):
    table = mixed(rng, 0.1).select(["income", "age", "plan"])
    X = CONTAINERS[library](table.append_column("signal", [Y * 3 + rng.normal(size=N)]))
    sampler, trees = AnySampler(random_state=0), HistGradientBoostingClassifier(max_iter=5)
    model = make_pipeline(sampler, trees).fit(X, Y)
    assert model[-1].is_categorical_.tolist() == [False, False, True, False]
    search = GridSearchCV(
        ResampledClassifier(sampler, trees), {"sampler__k_neighbors": [2, 4]}, cv=2
    )
    assert search.fit(X, Y, sample_weight=np.arange(N) % 5).best_score_ > 0.75

    scaled = make_pipeline(StandardScaler(), sampler).set_output(transform=library)
    X_res, _ = scaled.fit_resample(X[["income", "signal"]], Y)
    assert type(X_res) is type(X)
    assert list(X_res.columns) == ["income", "signal"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": ["x"] * 3, "bad": [1, np.inf, 2]}), "'bad' .* infinite"),
        (pl.DataFrame({"bad": [1, -np.inf, 2]}, strict=False), "'bad' .* infinite"),
        (pd.DataFrame({"bad": [1, "?", 2]}), "'bad' .* mixes int and str.*categorical_features"),
        (pd.DataFrame({"bad": [[1], [2], [3]]}), "'bad' .* holds list"),
        (pd.DataFrame({"bad": [1j, 2j, 3j]}), "'bad' .* complex"),
        (pl.DataFrame({"bad": [[1], [2], [3]]}), "'bad' .* List"),
        (pl.LazyFrame({"a": [1, 2, 3]}), "lazy"),
    ],
)
def test_unusable_columns_are_named(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SmoteSimulator(k_neighbors=1).fit(X)


def test_integer_that_is_both_a_name_and_a_position_is_refused():
    with pytest.raises(ValueError, match="name of one column and the position of another"):
        SmoteSimulator(categorical_features=[1]).fit(pd.DataFrame({1: [1, 2], 0: [3, 4]}))


def test_dummy_columns_stay_sparse_and_keep_their_distances(rng):
    X = pd.get_dummies(pd.Series(rng.integers(300, size=3000))).assign(x=rng.normal(size=3000))
    table = read_table(X, column_types="dtypes")
    source = MemorySource(table, Workers())
    encoder = CategoryEncoder.fit(source, infer_types(source.subset), expects_others=False)
    (part,) = encoder.indicators(table)
    assert part.marks.nnz == 2 * 3000
    flags = X.to_numpy(float)[:99, :-1]
    expected = 2 * oracle.squared_distances(flags, flags)
    assert_array_equal(oracle.squared_distances(*[part.marks[:99].toarray()] * 2), expected)


def test_record_batch(rng):
    table, simulator = mixed(rng, 0.1), SmoteSimulator(random_state=0)
    X_res, _ = simulator.fit_resample(table.to_batches()[0], Y)
    assert type(X_res) is pa.RecordBatch
    assert X_res.schema == table.schema
    assert X_res.to_pylist() == simulator.fit_resample(table, Y)[0].to_pylist()


def test_column_transformer_is_refused_where_positions_would_shift(rng):
    scaling = make_column_transformer((StandardScaler(), [1]), remainder="passthrough")
    with pytest.raises(ValueError, match="positions would not be those of X"):
        SmoteSimulator(scaling=scaling).fit(mixed(rng))
