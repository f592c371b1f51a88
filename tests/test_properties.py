"""Any call keeps the contract or raises a clear error. Set EXAMPLES for a longer run."""

import copy
import os
import tempfile
import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import (
    AdasynSampler,
    BorderlineSmoteSampler,
    ExactNeighbors,
    SafeCloudSampler,
    SafeLevelSmoteSampler,
    SmoteSimulator,
)

from . import oracle

seeded = settings(
    max_examples=int(os.environ.get("EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

NUMERIC = ["f8", "f4", "f2", "i1", "u1", "i4", "i8", "u8", "?"]


def memory_mapped(X):
    with tempfile.TemporaryFile() as file:
        X.tofile(file)
        file.flush()
        return np.memmap(file, X.dtype, "r", shape=X.shape)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = {
    "plain": np.copy,
    "read_only": read_only,
    "memory_mapped": memory_mapped,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X[::-1], 2, 0), 2, 1)[::-2, ::2],
    "big_endian": lambda X: X.astype(X.dtype.newbyteorder(">")),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
}


def cells(dtype, shape):
    dtype = np.dtype(dtype)
    if dtype.kind in "mM":
        return arrays("i8", shape, elements=st.integers(-(10**9), 10**9)).map(
            lambda a: a.astype(dtype)
        )
    if dtype.kind == "U":
        return arrays(dtype, shape, elements=st.sampled_from(["", "a", "b", "é"]))
    if dtype.kind != "f":
        return arrays(dtype, shape)
    width = 8 * dtype.itemsize
    ordinary = st.floats(-100, 100, width=width)
    largest = min(1e150, float(np.finfo(dtype).max))
    choices = [ordinary, ordinary | st.just(np.nan), st.floats(-largest, largest, width=width)]
    return st.sampled_from([*choices * 3, st.floats(width=width)]).flatmap(
        lambda elements: arrays(dtype, shape, elements=elements)
    )


@st.composite
def samplers(draw, n_columns):
    shared = {
        "k_neighbors": st.integers(1, 7),
        "sampling_strategy": st.sampled_from(["auto", "all", "minority", "not minority", 0.8]),
        "scaling": st.sampled_from(
            ["auto", None, "standard", "robust", "minmax", "relevance", "association"]
        ),
        "categorical_features": st.just("auto")
        | st.lists(st.integers(0, n_columns - 1), max_size=2, unique=True),
        "random_state": st.integers(0, 9),
    }
    simulators = st.builds(
        SmoteSimulator,
        preserve=st.sampled_from([None, "moments", "marginals"]),
        geometry=st.sampled_from(["segment", "cloud"]),
        **shared,
    )
    safe_level = st.builds(
        SafeLevelSmoteSampler,
        m_neighbors=st.sampled_from(["auto", None]) | st.integers(1, 50),
        single_pass=st.booleans(),
        **shared,
    )
    others = st.sampled_from([BorderlineSmoteSampler, AdasynSampler, SafeCloudSampler])
    return draw(simulators | safe_level | others.flatmap(lambda cls: st.builds(cls, **shared)))


# Mostly valid, so that few examples end in an error.
labels = st.tuples(
    st.integers(10, 25),
    st.sampled_from([5, 2, 3, 4, 6, 7, 8, 9] * 2 + [1]),
    st.sampled_from([0, 2, 3, 5]),
).flatmap(lambda counts: st.permutations(np.repeat([0, 1, 2], counts).tolist()).map(np.array))


def expected_errors(sampler, columns, y, is_sparse):
    """The words of each error that this call has a reason to raise."""
    listed = () if sampler.categorical_features == "auto" else sampler.categorical_features
    floats = [
        abs(cell)
        for position, column in enumerate(columns)
        for cell in column
        if position not in listed and isinstance(cell, float)
    ]
    counts = np.bincount(y)
    is_targeted = sampler.sampling_strategy != "not minority"
    reasons = {
        "only 1 sample": is_targeted and 1 in counts,
        "infinite value": np.inf in floats,
        "too large to square": any(1e150 < cell < np.inf for cell in floats),
        "would densify": is_sparse and getattr(sampler, "preserve", None) == "marginals",
    }
    return [words for words, applies in reasons.items() if applies]


def resample(sampler, X, y, errors=()):
    """Return the output, or None after one of ``errors``, which must then be raised."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Class .* (has only|is nearly all noise|gets no|has no row)"
        )
        if not errors:
            return sampler.fit_resample(X, y)
        with pytest.raises(ValueError, match="|".join(errors)):
            sampler.fit_resample(X, y)
    return None


def check_column(sampler, position, before, after):
    """Check one column, given as Python numbers or text with None for a missing cell."""
    assert after[: len(before)] == before
    p, preserve = sampler.provenance_, getattr(sampler, "preserve", None)
    types = list(sampler.column_types_.values())
    listed = sampler.categorical_features != "auto" and position in sampler.categorical_features
    present = [cell for cell in before if cell is not None]
    is_category = listed or any(isinstance(cell, str | bool) for cell in present)
    assert not is_category or types[position] in ("category", "identifier")
    may_have_a_point_mass = len(set(present)) > 11 and max(map(present.count, present)) > 2
    for parents, weights, cell in zip(p.parents, p.weights, after[len(before) :], strict=True):
        cells, near = [before[i] for i in parents], before[parents[weights.argmax()]]
        if types[position] == "category":
            is_segment = len(parents) == 2 and set(types) != {"category"}
            assert cell == near if is_segment else cell in cells
        elif sampler.links_ and cell in cells:
            continue
        elif near is None or (None in cells and preserve != "marginals"):
            assert cell == near
        elif preserve == "marginals" or types[position] == "levels":
            assert cell in present
        elif len(set(cells)) == 1 or (cell == near and may_have_a_point_mass):
            assert cell == near
        elif preserve is None:
            low, high = (edge(cells if len(cells) == 2 else present) for edge in (min, max))
            assert low <= cell <= high
            step = sum(
                Fraction(w) * (Fraction(c) - Fraction(near))
                for w, c in zip(weights, cells, strict=True)
            )
            exact = min(max(Fraction(near) + step, Fraction(low)), Fraction(high))
            slack = (
                0.51 if isinstance(cell, int) or types[position] == "whole" else 1e-7 * len(cells)
            )
            slack += 2e-3 * abs(near) * isinstance(cell, float)
            # At the ends of its range, a cloud stops short by the digits that floats lack.
            slack += 2e-15 * max(abs(low), abs(high)) * (len(cells) > 2)
            assert abs(Fraction(cell) - exact) <= slack + 1e-3 * len(cells) * (
                max(cells) - min(cells)
            )
        else:
            assert np.isfinite(float(cell))


def check_labels(sampler, y, y_res):
    p = sampler.provenance_
    assert_array_equal(y_res, np.concatenate([y, np.sort(y[p.base])]))
    assert (y[p.parents] == y[p.base, None]).all()
    assert len(p) == sum(sampler.sampling_strategy_.values())
    if hasattr(p, "neighbor") and not getattr(sampler, "preserve", None):
        assert (p.base != p.neighbor).all()


def as_python(column):
    values = column.astype("i8") if column.dtype.kind in "mM" else column
    return [None if cell != cell else cell for cell in values.tolist()]


@seeded
@given(
    st.data(), labels, st.integers(1, 4), st.sampled_from(NUMERIC), st.sampled_from(list(LAYOUTS))
)
def test_matrices(data, y, n_columns, dtype, layout):
    is_sparse = layout in ("csr", "csc")
    X = data.draw(cells("f4" if is_sparse and dtype == "f2" else dtype, (len(y), n_columns)))
    sampler, given_X = data.draw(samplers(n_columns)), LAYOUTS[layout](X)
    errors = expected_errors(sampler, map(as_python, X.T), y, is_sparse)
    if (output := resample(sampler, given_X, read_only(y), errors)) is None:
        return
    X_res = output[0].toarray() if is_sparse else output[0]
    assert_array_equal(given_X.toarray() if is_sparse else given_X, X)
    assert X_res.dtype == given_X.dtype
    check_labels(sampler, y, output[1])
    for position in range(n_columns):
        check_column(sampler, position, as_python(X[:, position]), as_python(X_res[:, position]))
    if X.dtype != bool:
        assert_array_equal(resample(sampler, X, y)[0], X_res)


@seeded
@given(
    st.data(),
    labels,
    st.lists(
        st.sampled_from([*NUMERIC[:2], *NUMERIC[3:], "M8[us]", "m8[ms]", "U1"]),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(["pandas", "nullable", "pandas_arrow", "polars", "pyarrow"]),
)
def test_frames(data, y, dtypes, container):
    pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
    columns = {}
    for position, dtype in enumerate(dtypes):
        values = data.draw(cells(dtype, len(y)))
        missing = data.draw(st.just(False) | arrays(bool, len(y))) | (values != values)
        columns[f"c{position}"] = pa.array(values, mask=missing)
    table = pa.table(columns)
    nullable = {
        pa.from_numpy_dtype(name.lower()): pd.api.types.pandas_dtype(name)
        for name in ["Int8", "UInt8", "Int32", "Int64", "UInt64", "Float32", "Float64"]
    }
    X = {
        "pandas": lambda: table.to_pandas(integer_object_nulls=True),
        "nullable": lambda: table.to_pandas(types_mapper=nullable.get),
        "pandas_arrow": lambda: table.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": lambda: pl.from_arrow(table),
        "pyarrow": lambda: table,
    }[container]()
    sampler, untouched = data.draw(samplers(len(dtypes))), copy.deepcopy(X)
    errors = expected_errors(sampler, [column.to_pylist() for column in table.columns], y, False)
    if (output := resample(sampler, X, y, errors)) is None:
        return
    X_res = output[0]
    assert X.equals(untouched)
    assert type(X_res) is type(X)
    if isinstance(X, pd.DataFrame):
        assert X_res.dtypes.equals(X.dtypes)
    else:
        assert X_res.schema == X.schema
    check_labels(sampler, y, output[1])
    for position, name in enumerate(columns):
        check_column(sampler, position, frame_cells(X[name]), frame_cells(X_res[name]))


@seeded
@given(st.integers(0, 2**32), st.integers(40, 260), st.data())
def test_the_same_values_give_the_same_rows_however_stored(seed, n_rows, data):
    pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
    rng = np.random.default_rng(seed)
    makers = [
        lambda: rng.integers(-300, 300, (n_rows, 1)),
        lambda: rng.choice([0, 1, 20, 99], (n_rows, 1)),
        lambda: rng.permutation(n_rows)[:, None] + 7,
        lambda: rng.permutation(n_rows)[:, None] < rng.integers(1, n_rows),
        lambda: np.eye(3)[rng.permutation(n_rows) % 3],
    ]
    X = np.hstack(
        [make() for make in data.draw(st.lists(st.sampled_from(makers), min_size=1, max_size=4))]
    )
    X, y = X.astype(float), rng.permutation(n_rows) < 12
    sampler = data.draw(samplers(X.shape[1])).set_params(categorical_features="auto")
    expected = resample(sampler, X, y)[0]
    dtypes = [["f8", "f4", "i2", "i8", *["?"] * 3 * ({*column} == {0, 1})] for column in X.T]
    columns = {f"c{i}": X[:, i].astype(data.draw(st.sampled_from(d))) for i, d in enumerate(dtypes)}
    tables = [
        X.astype("i4"),
        X.astype("f4"),
        pd.DataFrame(columns).convert_dtypes(),
        pl.DataFrame(columns),
    ]
    for table in [*tables, pa.table(columns)]:
        assert_array_equal(np.array(resample(sampler, table, y)[0]).astype(float), expected)
    if getattr(sampler, "preserve", None) != "marginals":
        assert_array_equal(resample(sampler, sparse.csr_array(X), y)[0].toarray(), expected)


@seeded
@given(st.integers(0, 2**32), st.integers(300, 500), st.booleans(), st.data())
def test_no_new_row_breaks_a_planted_link(seed, n_rows, shuffles_columns, data):
    pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    from .tables.linked import impossible, linked_table

    rng = np.random.default_rng(seed)
    X, y = linked_table(rng, n_rows), rng.permutation(n_rows) < data.draw(st.integers(3, 100))
    if shuffles_columns:
        X = X[rng.permutation(X.columns)]
    sampler = data.draw(samplers(1)).set_params(categorical_features="auto")
    keeps_orders = getattr(sampler, "preserve", None) != "moments"
    assert impossible(resample(sampler, X, y)[0], keeps_orders) == []


def test_a_time_beside_huge_numbers():
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame({"t": pd.to_datetime([1, 2, 2, 2]), "x": [0, 9e149, 0, 0]})
    assert SmoteSimulator(k_neighbors=1, scaling=None).fit(X).sample(9).t.isin(X.t).all()


def frame_cells(column):
    if getattr(column, "dtype", None) is np.dtype(object):
        return column.tolist()
    pa = pytest.importorskip("pyarrow")
    column = column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column)
    return (column.cast(pa.int64()) if pa.types.is_temporal(column.type) else column).to_pylist()


@seeded
@given(
    st.integers(0, 2**32), st.integers(2, 330), st.integers(1, 40), st.integers(1, 12), st.data()
)
def test_search(seed, n_rows, n_columns, k, data):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(data.draw(st.sampled_from([1, 30])), (n_rows, n_columns))
    for step in data.draw(st.lists(st.integers(0, 6), max_size=3)):
        magnitude = 10.0 ** data.draw(st.integers(-35, 35))
        X = [
            lambda X, m: X * m,
            lambda X, m: X + m * (rng.random(n_columns) < 0.3),
            lambda X, m: X + m * rng.integers(3, size=(n_rows, 1)),
            lambda X, m: X[rng.geometric(0.2, n_rows) % n_rows],
            lambda X, m: X + m * rng.normal(size=X.shape),
            lambda X, m: np.round(X),
            lambda X, m: X * (rng.random(X.shape) < 0.1),
        ][step](X, magnitude)
    k, store = min(k, n_rows - 1), data.draw(st.sampled_from([np.asarray, sparse.csr_array]))
    found = ExactNeighbors(n_neighbors=k).fit(store(X)).kneighbors(return_distance=False)
    assert_array_equal(found, oracle.neighbors(X, k))
