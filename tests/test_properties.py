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

from smote_geom import ExactNeighbors, SafeLevelSmoteSampler, SmoteSimulator

from . import oracle

seeded = settings(
    max_examples=int(os.environ.get("EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

CLEAR_ERRORS = (
    "only 1 sample",
    "more than 1 class",
    "infinite value",
    "too large to square",
    "would densify",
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
    choices = [ordinary, ordinary | st.just(np.nan), st.floats(width=width, allow_infinity=False)]
    return st.sampled_from([*choices, st.floats(width=width)]).flatmap(
        lambda elements: arrays(dtype, shape, elements=elements)
    )


@st.composite
def samplers(draw, n_columns):
    shared = {
        "k_neighbors": st.integers(1, 7),
        "sampling_strategy": st.sampled_from(["auto", "all", "minority", "not minority", 0.8]),
        "scaling": st.sampled_from(["auto", None, "standard", "robust", "minmax"]),
        "categorical_features": st.just("auto")
        | st.lists(st.integers(0, n_columns - 1), max_size=2, unique=True),
        "random_state": st.integers(0, 9),
    }
    return draw(
        st.builds(
            SmoteSimulator, preserve=st.sampled_from([None, "moments", "marginals"]), **shared
        )
        | st.builds(
            SafeLevelSmoteSampler,
            m_neighbors=st.none() | st.integers(1, 50),
            single_pass=st.booleans(),
            **shared,
        )
    )


labels = st.tuples(st.integers(2, 25), st.integers(1, 9), st.integers(0, 5)).flatmap(
    lambda counts: st.permutations(np.repeat([0, 1, 2], counts).tolist()).map(np.array)
)


def resample(sampler, X, y):
    """Return the output, or None after one of the documented errors."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Class .* (has only|is nearly all noise|gets no)")
        try:
            return sampler.fit_resample(X, y)
        except ValueError as error:
            if not any(words in str(error) for words in CLEAR_ERRORS):
                raise
    return None


def check_column(sampler, position, before, after):
    """Check one column, given as Python numbers or text with None for a missing cell."""
    assert after[: len(before)] == before
    p, preserve = sampler.provenance_, getattr(sampler, "preserve", None)
    listed = sampler.categorical_features != "auto" and position in sampler.categorical_features
    for base, neighbor, gap, cell in zip(
        p.base, p.neighbor, p.gap, after[len(before) :], strict=True
    ):
        near, far = (before[i] for i in ((neighbor, base) if gap > 0.5 else (base, neighbor)))
        if listed or near is None or isinstance(near, str | bool):
            assert cell == near
        elif preserve == "marginals":
            assert cell is not None
            assert cell in before
        elif far is None or near == far:
            assert cell == near
        elif preserve is None:
            assert min(near, far) <= cell <= max(near, far)
            exact = Fraction(before[base]) + Fraction(gap) * (
                Fraction(before[neighbor]) - Fraction(before[base])
            )
            slack = 0.51 if isinstance(cell, int) else 2e-3 * abs(near) + 1e-7
            assert abs(Fraction(cell) - exact) <= slack + 2e-3 * abs(far - near)
        else:
            assert np.isfinite(float(cell))


def check_labels(sampler, y, y_res):
    p = sampler.provenance_
    assert_array_equal(y_res, np.concatenate([y, np.sort(y[p.base])]))
    assert_array_equal(y[p.base], y[p.neighbor])
    assert len(p) == sum(sampler.sampling_strategy_.values())
    assert getattr(sampler, "preserve", None) or (p.base != p.neighbor).all()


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
    if (output := resample(sampler, given_X, read_only(y))) is None:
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
    if (output := resample(sampler, X, y)) is None:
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
