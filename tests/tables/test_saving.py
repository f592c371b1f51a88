"""A fitted estimator that was saved and loaded does what the original does, to the last type."""

import copy
import datetime as dt
import enum
import io
import pickle
import subprocess
import sys
import uuid
import zipfile
from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import pytest
from imblearn.under_sampling import TomekLinks
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from smote_geom import (
    KMeansSmoteSampler,
    ResampledClassifier,
    ResampledClassifierCV,
    SafeCloudSampler,
    SmoteSimulator,
    SvmSmoteSampler,
    TableSimulator,
    TableUnderSampler,
)
from smote_geom._io import read_table, read_target
from smote_geom._utils import SavedSafely

from . import test_odd_containers as odd
from . import test_tables as tables
from .test_odd_containers import LEVELS, NUMBERS, PRICES, WORDS, N, Y

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
tz = pytest.importorskip("dateutil.tz")
skops = pytest.importorskip("skops.io")

pytestmark = pytest.mark.filterwarnings("ignore:Class .* is nearly all noise")

DAYS = pd.date_range("2020-03-20", periods=N)
ORDERED = pa.DictionaryArray.from_arrays(pa.array(LEVELS, pa.int8()), list("zam"), ordered=True)
Pair = namedtuple("Pair", ["first", "second"])


class Size(enum.StrEnum):
    SMALL = "small"
    LARGE = "large"


@dataclass(frozen=True)
class Visit:
    day: object


@dataclass(frozen=True, slots=True)
class Slotted:
    number: int


@dataclass
class Holder(SavedSafely):
    value: object


class Celsius(pa.ExtensionType):
    """It is never registered, so Arrow's own format would give back plain integers."""

    def __init__(self):
        super().__init__(pa.int64(), "tests.celsius")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls()


def through_skops(model):
    saved = skops.dumps(model)
    return skops.loads(saved, trusted=skops.get_untrusted_types(data=saved))


def through_pickle(model):
    return pickle.loads(pickle.dumps(model))


def exactly(value):
    """What can be seen of a value. Equality alone takes 1 for True, and ignores time zones."""
    match value:
        case nw.DataFrame() | nw.Series():
            seen = exactly(value.to_native())
        case pd.DataFrame():
            seen = exactly(value.columns), [exactly(column) for _, column in value.items()]
        case pd.Series() | pd.Index() if isinstance(value.dtype, pd.ArrowDtype):
            seen = value.name, value.dtype, exactly(value.array.__arrow_array__())
        case pd.Series() | pd.Index():
            names = getattr(value, "names", [value.name])
            seen = exactly(list(names)), value.dtype, repr(value.dtype), exactly(value.tolist())
        case pl.DataFrame():
            seen = [exactly(column) for column in value]
        case pl.Series():
            seen = value.name, value.dtype, exactly(value.to_list())
        case pa.Table() | pa.RecordBatch():
            seen = value.schema, value.schema.metadata, exactly(value.columns)
        case pa.Array() | pa.ChunkedArray():
            seen = value.type, exactly(value.to_pylist())
        case np.ndarray():
            seen = value.dtype, value.shape, exactly(value.tolist())
        case list() | tuple():
            seen = [exactly(entry) for entry in value]
        case dict():
            seen = exactly(list(value.items()))
        case _:
            seen = exactly(value.toarray()) if sparse.issparse(value) else repr(value)
    return type(value), seen


def assert_survives(model, use):
    expected = exactly(use(model))
    for reload in (through_skops, through_pickle):
        assert exactly(use(reload(model))) == expected


def objects(cells):
    return pd.Series(np.fromiter(cells, object), dtype=object)


def pandas_columns():
    zoned = DAYS.tz_localize("Europe/Paris")
    return {
        "integer": LEVELS,
        "nullable": pd.array([None, *range(1, N)], "Int64"),
        "text": WORDS,
        "python text": pd.array(WORDS, "string[python]"),
        "arrow text": pd.array(WORDS, "string[pyarrow]"),
        "category": pd.Categorical(WORDS, ["bb", "a", "unused"], ordered=True),
        "arrow levels": pd.Categorical(pd.array(WORDS, pd.ArrowDtype(pa.string()))),
        "zoned levels": pd.Categorical(zoned[LEVELS]),
        "interval": pd.interval_range(0, N),
        "utc": DAYS.tz_localize("UTC"),
        "zoned": zoned,
        "offset": DAYS.tz_localize("+05:30"),
        "dateutil": DAYS.tz_localize(tz.tzoffset(None, 3600)),
        "duration": DAYS - DAYS[0],
        "objects": objects(WORDS),
        "decimals": PRICES,
        "dates": DAYS.date,
        "timestamps": objects([pd.NaT, *DAYS[1:]]),
        "zoned timestamps": objects(zoned),
        "zoned datetimes": objects(zoned.to_pydatetime()),
        "timedeltas": objects(DAYS - DAYS[0]),
        "periods": objects(DAYS.to_period("W")),
        "numbers and NA": objects([pd.NA, *range(1, N)]),
        "text and NA": objects(word or pd.NA for word in WORDS),
        "numpy times": objects(DAYS.to_numpy()),
        "members": objects([Size.SMALL, Size.LARGE, None] * 10),
        "keys": objects(uuid.UUID(int=row**9) for row in range(N)),
        "visits": objects(map(Visit, DAYS[LEVELS])),
        "spelled": DAYS.strftime("%d %b %Y"),
    } | columns_of_the_other_tests(pd.Series)


def arrow_columns():
    columns = {"ordered": ORDERED, "celsius": Celsius().wrap_array(pa.array(LEVELS))}
    columns["coded periods"] = pa.DictionaryArray.from_arrays(
        LEVELS, odd.ARROW_CATEGORIES["period"]()[:3]
    )
    columns["hundreds"] = pa.array([Decimal(row * 700) for row in range(N)], pa.decimal128(5, -2))
    columns |= {name: make() for name, make in (odd.ARROW_NUMBERS | odd.ARROW_CATEGORIES).items()}
    return columns | columns_of_the_other_tests(pa.Array)


def columns_of_the_other_tests(container):
    values = np.random.default_rng(0).integers(10, size=tables.N)
    columns = [make(values)[:N] for make in tables.COLUMN_MAKERS]
    return {f"c{at}": one for at, one in enumerate(columns) if isinstance(one, container)}


def arrow_in_pandas():
    # pandas cannot select from runs or views.
    columns = arrow_columns().items()
    columns = [pair for pair in columns if not any(map(str(pair[1].type).count, ("run_", "view")))]
    return pd.DataFrame({name: pd.arrays.ArrowExtensionArray(cells) for name, cells in columns})


WIDE_TABLES = {
    "pandas": lambda: pd.DataFrame(pandas_columns()),
    "pandas_arrow": arrow_in_pandas,
    "polars": lambda: pl.DataFrame(columns_of_the_other_tests(pl.Series)),
    "pyarrow": lambda: pa.table(arrow_columns(), metadata={"source": "a test"}),
}


@pytest.mark.parametrize("library", WIDE_TABLES)
def test_every_dtype_survives(library):
    X = WIDE_TABLES[library]()
    simulator = SmoteSimulator(linked_columns=None, random_state=0).fit(X)
    assert_survives(simulator, lambda model: model.sample(20))


def other_containers():
    table, numbers = tables.mixed(np.random.default_rng(0), 0.1)[:N], np.c_[NUMBERS, LEVELS]
    names = [
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["letter", None]),
        DAYS[:2].tz_localize("Asia/Tokyo"),
        pd.Index([None, False], object),
    ]
    arrays = [numbers.astype(dtype) for dtype in ("f2", ">f8", bool, "M8[s]", "U3", "S3")]
    if hasattr(np.dtypes, "StringDType"):
        arrays.append(np.array([WORDS], np.dtypes.StringDType(na_object=None)).T)
    return [
        *(contain(table) for contain in tables.CONTAINERS.values()),
        *(pd.DataFrame(numbers, columns=one) for one in names),
        *arrays,
        table.to_batches()[0],
        nw.from_native(table),
        pd.DataFrame(numbers).astype(pd.SparseDtype(float, 0)),
        sparse.coo_matrix(numbers),
        sparse.csc_array(numbers),
    ]


def test_every_container_survives():
    read = Holder([read_table(X) for X in other_containers()])
    assert_survives(read, lambda held: [(t.to_native(), t.schema.names) for t in held.value])


def label_containers():
    arrow = [ORDERED, *(make() for make in odd.ARROW_CATEGORIES.values())]
    return [
        *(make(Y) for make in tables.LABEL_MAKERS),
        *arrow,
        pa.chunked_array([ORDERED]),
        pa.table({"y": Y}),
        pd.Series(pd.arrays.ArrowExtensionArray(ORDERED)),
        pd.Series(DAYS[Y].tz_localize("UTC"), name=("y", DAYS[0])),
        nw.from_native(pa.chunked_array([Y]), series_only=True),
    ]


def test_every_container_of_labels_survives():
    read = Holder([read_target(y, N) for y in label_containers()])
    assert_survives(read, lambda held: [(y.storage.to_native(), y.labels) for y in held.value])


@pytest.mark.parametrize("library", ["pandas_object", "pandas_arrow", "polars", "pyarrow"])
def test_a_table_simulator_survives(library, rng):
    table = tables.mixed(rng, 0.1)[:N].select(["price", "seen", "plan"])
    table = table.append_column("mail", [[f"{row}@b.org" for row in range(N)]])
    simulator = TableSimulator(random_state=0).fit(tables.CONTAINERS[library](table), ORDERED)

    def use(model):
        on_condition = model.sample(9, given={"plan": "a"}, return_y=True)
        return on_condition, model.sample(9, label="m"), model.classes_, dict(model.column_types_)

    assert_survives(simulator, use)


def test_single_values_survive():
    twice = dt.datetime(2020, 10, 25, 2, 30, fold=1)
    zones = [ZoneInfo("Europe/Paris"), dt.timezone(dt.timedelta(hours=1), "A"), tz.tzutc()]
    zones += [tz.gettz("Europe/Paris"), tz.tzoffset("B", 60)]
    values = [
        [twice.replace(tzinfo=zone) for zone in zones],
        [pd.Timestamp(twice.replace(tzinfo=zones[0])), pd.Timestamp(1), dt.time(1, 2, 3, 4)],
        [np.str_(""), np.bytes_(b"a"), np.float32(0.1), np.timedelta64("NaT", "s"), np.True_],
        [Decimal("1E+3"), Decimal("NaN"), Fraction(1, 3), 2**80, -0.0, np.inf, "\ud800", b"\xff"],
        [pd.Interval(DAYS[0], DAYS[1]), pd.Timedelta(1), Pair(pd.NA, ()), frozenset([DAYS[0]])],
        {False: 0, None: 1, "null": 2, DAYS[0]: 3, ("a", 1): 4, Size.SMALL: 5},
    ]
    assert_survives(Holder(values), lambda held: held.value)
    assert copy.copy(Holder(values)).value is values


def local_class():
    class Local:
        pass

    return Local


class Moment(dt.time):
    pass


@pytest.mark.parametrize("make", [Slotted, Moment, lambda level: local_class()()])
def test_what_skops_would_change_is_refused_when_saving(make):
    levels = objects(map(make, range(3)))
    simulator = SmoteSimulator().fit(pd.DataFrame({"x": NUMBERS, "odd": levels.to_numpy()[LEVELS]}))
    with pytest.raises(TypeError, match=rf"cannot save .*{type(levels[0]).__name__}.* convert"):
        skops.dumps(simulator)


def test_pickle_saves_what_skops_cannot():
    values = [Slotted(1), Moment(1)]
    assert exactly(through_pickle(Holder(values)).value) == exactly(values)


def test_skops_is_asked_about_every_class_and_finds_no_pickle():
    saved = skops.dumps(Holder([Size.SMALL, Visit(DAYS[0]), Celsius(), pa.chunked_array([Y])]))
    named = {f"{__name__}.{name}" for name in ("Size", "Visit", "Celsius")}
    assert named <= set(skops.get_untrusted_types(data=saved))
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        for name in set(archive.namelist()) - {"schema.json"}:
            pa.ipc.open_stream(np.load(io.BytesIO(archive.read(name))).tobytes()).read_all()


LOADER = """
import pickle, sys, skops.io
path = sys.argv[1]
simulator = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
sys.stdout.buffer.write(pickle.dumps(simulator.sample(9, return_y=True)))
"""


def test_a_new_process_gives_the_same_rows(tmp_path):
    """There, pandas has not yet registered its periods with Arrow."""
    X = pa.table({"x": NUMBERS, "period": odd.ARROW_CATEGORIES["period"]()})
    simulator = SmoteSimulator(random_state=0).fit(X, ORDERED)
    skops.dump(simulator, path := tmp_path / "saved.skops")
    output = subprocess.run([sys.executable, "-c", LOADER, path], capture_output=True, check=True)
    assert exactly(pickle.loads(output.stdout)) == exactly(simulator.sample(9, return_y=True))


def fitted_attributes(model):
    attributes = {name: value for name, value in vars(model).items() if name.endswith("_")}
    if "provenance_" in attributes:
        attributes["provenance_"] = model.provenance_.parents, model.provenance_.weights
    return attributes


@pytest.mark.parametrize("Sampler", [SafeCloudSampler, KMeansSmoteSampler, SvmSmoteSampler])
def test_a_sampler_survives(Sampler, data):
    X, y = data
    sampler = Sampler(random_state=0)
    sampler.fit_resample(pd.DataFrame(X, columns=DAYS[:4]), pa.array(y == 0))
    assert_survives(sampler, fitted_attributes)


def test_labels_and_names_survive_as_keys(data):
    X, y = pd.DataFrame(data[0], columns=DAYS[:4]), data[1] == 0
    types = {DAYS[0]: "continuous"}
    sampler = SafeCloudSampler(sampling_strategy={False: 150}, column_types=types).fit(X, y)
    assert_survives(sampler, lambda model: model.get_params())

    def use(model):
        by_label = getattr(model, "k_neighbors_", None)
        return model.classes_, by_label, model.sample(5, label=DAYS[1], return_y=True)

    for Simulator in (SmoteSimulator, TableSimulator):
        simulator = Simulator(random_state=0).fit(NUMBERS[:, None], objects(DAYS[Y]))
        assert_survives(simulator, use)


def test_an_under_sampler_survives(data):
    X, y = data
    sampler = TableUnderSampler(TomekLinks())
    sampler.fit_resample(pd.DataFrame(X, columns=DAYS[:4]), pa.array(y != 0))
    assert_survives(sampler, fitted_attributes)


@pytest.mark.parametrize("Classifier", [ResampledClassifier, ResampledClassifierCV])
def test_a_classifier_survives(Classifier, data):
    X, y = pd.DataFrame(data[0], columns=list("abcd")), data[1] == 0
    model = Classifier(SafeCloudSampler(random_state=0), LogisticRegression()).fit(X, y)

    def use(model):
        return model.predict(X), model.predict_proba(X), getattr(model, "cv_results_", None)

    assert_survives(model, use)
