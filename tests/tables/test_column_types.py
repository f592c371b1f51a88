"""Types come from the values, and each has its rule in the distance and in a new row."""

import pickle
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from smote_geom import SafeCloudSampler, SmoteSimulator
from smote_geom._io import SparseTable
from smote_geom._utils import spread_positions

from .. import oracle

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

from .linked import SIZES, linked_table  # noqa: E402

N = 600
Y = np.arange(N) % 4 == 0
GEOMETRIES = ["segment", "cloud"]


def simulate(X, size=2000, **parameters):
    return SmoteSimulator(random_state=0, **parameters).fit(X).sample(size, return_provenance=True)


def test_inferred_types(rng):
    expected = {
        "identifier": ["id", "name"],
        "category": ["age_group", "degree", "north", "south", "west"],
        "levels": ["code", "size", "grade"],
        "whole": ["age", "ground", "upper", "total", "visits", "day"],
        "continuous": ["start", "end"],
    }
    found = SmoteSimulator().fit(linked_table(rng, N)).column_types_
    assert found == {name: kind for kind, names in expected.items() for name in names}


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_whole_numbers_and_levels_are_the_nearest_to_the_mix(geometry, rng):
    X = np.column_stack([rng.integers(900, size=N), rng.choice(SIZES, N), rng.normal(size=N)])
    new, provenance = simulate(X, geometry=geometry, scaling="standard")
    mixed = np.clip(oracle.weighted_rows(X, provenance), X.min(0), X.max(0))
    # Only a mix that lands on a real number may move aside, to a free one.
    is_moved = new[:, 0] != np.rint(mixed[:, 0])
    assert np.isin(np.rint(mixed[is_moved, 0]), X[:, 0]).all()
    assert np.isin(new[is_moved, 0], np.setdiff1d(np.arange(900), X[:, 0])).all()
    assert np.abs(new[:, 0] - mixed[:, 0]).max() < 10
    assert_array_equal(new[:, 1], [min(SIZES, key=lambda s: abs(s - v)) for v in mixed[:, 1]])
    is_copy = np.isclose(mixed[:, 2, None], X[:, 2], rtol=1e-12, atol=0).any(axis=1)
    assert_allclose(new[~is_copy, 2], mixed[~is_copy, 2], atol=1e-12)
    assert not np.isin(new[:, 2], X[:, 2]).any()


def test_one_gap_changes_no_other_count(AnySampler, rng):
    X = pd.DataFrame({"count": rng.integers(900, size=N), "x": rng.normal(size=N) + Y})
    new, _ = AnySampler(random_state=0).fit_resample(X.mask(np.eye(N, 2, dtype=bool)), Y)
    assert new["count"].dtype == float
    assert (new["count"].dropna() % 1 == 0).all()


@pytest.mark.parametrize("drop", [None, "first"])
@pytest.mark.parametrize("form", ["plain", "scaled", "sparse", "sparse_scaled"])
def test_one_hot_groups_stay_valid(AnySampler, form, drop, rng):
    codes = rng.integers([4, 6], size=(N, 2))
    codes[4, 1] = 6  # a level of one row
    dummies = OneHotEncoder(drop=drop, sparse_output=False).fit_transform(codes)
    X = np.column_stack([dummies, rng.normal(size=(N, 6)) + Y[:, None] / 2])
    scaler = StandardScaler(with_mean=form == "scaled", with_std="scaled" in form).fit(X)
    given = sparse.csr_array(scaler.transform(X)) if "sparse" in form else scaler.transform(X)
    new = AnySampler(random_state=0).fit_resample(given, Y)[0]
    new = scaler.inverse_transform(new.toarray() if "sparse" in form else new)[:, :-6].round(9)
    assert set(new.ravel()) == {0, 1}
    for group in np.split(new, [3 if drop else 4], axis=1):
        assert set(group.sum(axis=1)) == ({0, 1} if drop else {1})


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_give_the_parents_of_their_category(AnySampler, drop_first, rng):
    X = pd.DataFrame({"x": rng.normal(size=N) + Y, "c": rng.choice(list("abcd"), N)})
    sampler = AnySampler(random_state=0)
    sampler.fit_resample(X, Y)
    parents, results = sampler.provenance_.parents, []
    for dtype in (bool, int, float):
        dummies = pd.get_dummies(X, dtype=dtype, drop_first=drop_first)
        results.append(sampler.fit_resample(dummies, Y)[0].to_numpy(float))
        assert_array_equal(sampler.provenance_.parents, parents)
        assert_array_equal(results[-1], results[0])


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Kolkata", "Europe/Paris"])
@pytest.mark.parametrize("as_objects", [False, True])
def test_dates_stay_at_midnight(geometry, zone, as_objects, rng):
    days = pd.Series(pd.Timestamp("2020") + pd.to_timedelta(rng.integers(3000, size=N), "D"))
    days = days.dt.tz_localize(zone)
    X = pd.DataFrame({"day": days.astype(object) if as_objects else days, "x": rng.normal(size=N)})
    new = simulate(X, 300, geometry=geometry)[0].day.astype(days.dtype)
    assert (new == new.dt.normalize()).all()
    assert new.between(days.min(), days.max()).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda v: np.datetime64("2024-01-01", "ns") + (v * 10**9 + 1).astype("m8[ns]") // 7,
        lambda v: 2**62 + 1001 * v,
        lambda v: [Decimal(int(cents)) / 100 for cents in v],
    ],
)
def test_a_cloud_stays_in_range_in_every_dtype(make, rng):
    X = pd.DataFrame({"it": make(rng.integers(10**6, size=30)), "x": rng.normal(size=30)})
    new = simulate(X, geometry="cloud")[0].it
    assert new.between(X.it.min(), X.it.max()).all()
    assert new.nunique() > 1000


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_an_ordered_category_counts_by_rank(library, rng):
    names, ranks, x = (
        [f"g{i}" for i in rng.permutation(30)],
        rng.integers(30, size=N),
        rng.random(N),
    )
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(ranks, names, ordered=True), "x": x})
    if library == "polars":
        X = pl.DataFrame({"grade": pl.Series(X.grade.tolist(), dtype=pl.Enum(names)), "x": x})
    new, provenance = simulate(pa.table(X) if library == "pyarrow" else X)
    expected, by_rank = simulate(np.column_stack([ranks, x]), scaling="standard")
    assert_array_equal(provenance.parents, by_rank.parents)
    grades = new["grade"].to_pylist() if library == "pyarrow" else new["grade"].to_list()
    assert grades == [names[int(rank)] for rank in expected[:, 0]]


@pytest.mark.parametrize("scaling", ["auto", StandardScaler()])
@pytest.mark.parametrize("ids", [np.arange(N), np.arange(N) * 2.0, np.arange(N).astype(str)])
def test_an_identifier_changes_no_neighbour(AnySampler, ids, scaling, rng):
    X = pd.DataFrame(rng.normal(size=(N, 2)) * [1, 3] + Y[:, None], columns=["a", "b"])
    plain, sampler = (AnySampler(scaling=scaling, random_state=0) for _ in range(2))
    expected, new = plain.fit_resample(X, Y)[0], sampler.fit_resample(X.assign(id=ids), Y)[0]
    assert new[["a", "b"]].equals(expected)
    assert new.id.tolist() == sampler.provenance_.expand(ids).tolist()


@pytest.mark.parametrize("form", ["text", "dummies", "sparse"])
def test_only_categories_give_new_combinations(form, rng):
    X = pd.DataFrame(rng.integers(4, size=(N, 12)).astype(str))
    if form != "text":
        X = pd.get_dummies(X, dtype=float).assign(unused=0.0)
    new, p = simulate(sparse.csr_array(X) if form == "sparse" else X, 6000)
    X, new = X.to_numpy(), new.toarray() if form == "sparse" else new.to_numpy()
    base, neighbor = X[p.base], X[p.neighbor]
    assert ((new == base) | (new == neighbor)).all()
    assert np.mean((new != base).any(axis=1) & (new != neighbor).any(axis=1)) > 0.5
    for low in (0, 0.25, 0.5, 0.75):
        differ = (base != neighbor) & ((low <= p.gap) & (p.gap < low + 0.25))[:, None]
        assert np.mean((new == neighbor)[differ]) == pytest.approx(low + 0.125, abs=0.025)
    if form != "text":
        assert (new[:, :-1].reshape(-1, 4).sum(axis=1) == 1).all()
    assert np.isnan(SmoteSimulator(preserve="moments").fit(X).balance_[None].copy_share)


def test_sparse_categories_are_not_sliced_column_by_column(monkeypatch, rng):
    X = rng.integers(1, 4, (N, 2000)) * (rng.random((N, 2000)) < 0.01)
    sampler = SmoteSimulator(categorical_features=range(1990), random_state=0)
    expected = sampler.fit_resample(X, Y)[0]
    monkeypatch.setattr(SparseTable, "column", None)
    assert_array_equal(sampler.fit_resample(sparse.csr_array(X), Y)[0].toarray(), expected)


@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_a_term_matrix_keeps_its_unit(vectorizer, rng):
    X = vectorizer(analyzer=list).fit_transform((rng.zipf(1.2, (N, 30)) % 3000).astype(str))
    by_values, by_dtypes = (
        SmoteSimulator(column_types=c, random_state=0) for c in ("auto", "dtypes")
    )
    assert (by_values.fit_resample(X, Y)[0] != by_dtypes.fit_resample(X, Y)[0]).nnz == 0
    both = sparse.hstack([X, np.eye(5)[rng.integers(5, size=N)]], format="csr")
    assert (SafeCloudSampler().fit_resample(both, Y)[0][:, -5:].sum(axis=1) == 1).all()


@pytest.mark.parametrize("method", ["fit", "fit_resample"])
def test_a_million_sparse_columns_pickle_small(AnySampler, method, rng):
    entries = np.repeat(np.arange(N), 80), rng.integers(2**20, size=80 * N)
    X = sparse.csr_array((rng.random(80 * N), entries), (N, 2**20))
    sampler = AnySampler(sampling_strategy=0.4)
    getattr(sampler, method)(X, Y)
    assert len(saved := pickle.dumps(sampler)) < 1e6
    assert pickle.loads(saved).column_types_[2**20 - 1] == "continuous"


def test_overruling(rng):
    X = linked_table(rng, N).assign(odd=[1, "?"] * (N // 2))
    chosen = {"id": "whole", "size": "continuous", "visits": "category", "odd": "category"}
    chosen |= {"name": "category", "start": "levels", "end": "identifier", "grade": "category"}
    simulator = SmoteSimulator(column_types=chosen, random_state=0).fit(X)
    assert {name: simulator.column_types_[name] for name in chosen} == chosen
    with pytest.warns(UserWarning, match=r"identifiers \['end'\]"):
        new = simulator.sample(500)
    assert all(new[name].isin(X[name]).all() for name in ("visits", "name", "start"))
    assert not new["size"].isin(SIZES).all()
    assert not new.end.isin(X.end).any()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"column_types": {"agee": "whole"}}, r"column_types has 'agee'.*\['id', 'name', 'age'"),
        ({"column_types": {"age": "int"}}, r"'age' the type 'int'.*'continuous', 'whole'"),
        ({"column_types": {"degree": "whole"}}, r"'degree'.*Choose from \('category'"),
        ({"column_types": "values"}, "'column_types' parameter.*'dtypes'"),
        ({"linked_columns": [["age", "agee"]]}, r"linked_columns has 'agee'.*\['id', 'name'"),
        ({"linked_columns": ["age", "code"]}, "'age' where a group.*list of lists"),
    ],
)
def test_wrong_names_and_types(parameters, message, rng):
    with pytest.raises(ValueError, match=message):
        SmoteSimulator(**parameters).fit(linked_table(rng, 30))


@pytest.mark.parametrize("largest", [0, 4, 900])
@pytest.mark.parametrize("lazy", [False, True])
def test_fractions_outside_the_subset_are_kept(largest, lazy, monkeypatch, rng):
    monkeypatch.setattr("smote_geom._io.subset.SUBSET_ROWS", 200)
    X = np.column_stack([rng.integers(largest + 1, size=N), rng.normal(size=N)])
    y = np.isin(np.arange(N), np.setdiff1d(np.arange(N), spread_positions(N, 200))[:12])
    X[y, 0], sampler = rng.uniform(0.2, 0.4, 12), SmoteSimulator(random_state=0)
    if lazy:
        chunked = pytest.importorskip("dask.array").from_array(X, 100)
        new = np.asarray(
            pytest.importorskip("smote_geom.dask").fit_resample(sampler, chunked, y)[0]
        )
    else:
        new = sampler.fit_resample(X, y)[0]
    assert_allclose(new[N:], oracle.rows_from(X, sampler.provenance_))
