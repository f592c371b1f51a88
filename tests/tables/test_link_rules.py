"""Rules of the kinds that real tables have, each checked by its own recipe and not by a link."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from smote_geom import AdasynSampler, SafeCloudSampler, SmoteSimulator, fidelity_report
from smote_geom._io import FixedSubset, read_table
from smote_geom._structure import find_links, infer_types

pd = pytest.importorskip("pandas")

N = 600
RECIPE = {"geometry": "cloud", "preserve": "marginals", "k_neighbors": 15}


def times(rng, days):
    return pd.Timestamp("2021") + pd.to_timedelta(rng.integers(days * 86_400, size=N), "s")


def crashes(rng):
    kind = rng.choice(["solo", "theft", "pile-up"], N)
    table = {"kind": kind, "cars": np.where(kind == "pile-up", rng.integers(2, 5, N), 1)}
    return table, lambda rows: (rows.cars == 1) == (rows.kind != "pile-up")


def grades(rng):
    grade = rng.integers(12, size=N)
    table = {"grade": [f"g{one}" for one in grade], "rate": 5 + grade + rng.random(N) / 2}
    return table, lambda rows: (rows.rate - 5 - rows.grade.str[1:].astype(int)).between(0, 0.5)


def own_rates(rng):
    """Rates rose, so each grade's range holds a rate of the next one."""
    grade = rng.integers(8, size=N)
    table = {"grade": grade.astype(str), "rate": 5 + grade + 1.25 * rng.integers(2, size=N)}
    return table, lambda rows: (rows.rate - 5 - rows.grade.astype(int)).isin([0, 1.25])


def no_visits(rng):
    visits = rng.integers(1, 400, N) * (rng.random(N) < 0.7)
    table = {"visits": visits, "minutes": rng.exponential(30, N) * (visits > 0)}
    return table, lambda rows: (rows.visits > 0) | (rows.minutes == 0)


def product(rng):
    table = {"quantity": rng.integers(1, 12, N), "price": rng.lognormal(2, 1, N).round(3)}
    table["total"] = (table["quantity"] * table["price"]).round(2)
    return table, lambda rows: (rows.total - rows.quantity * rows.price).abs() < 0.00501


def rounded_sum_with_a_rare_part(rng):
    parts = rng.lognormal(4, 1, (3, N)) * [np.ones(N), np.ones(N), rng.random(N) < 0.02]
    table = dict(zip("abc", parts, strict=True)) | {"total": parts.sum(axis=0).round(2)}
    return table, lambda rows: (rows.total - rows.a - rows.b - rows.c).abs() < 0.00501


def sum_with_exceptions(rng):
    a, b = rng.integers(5000, size=(2, N))
    table = {"a": a, "b": b, "total": a + b + 700 * (np.arange(N) % 300 == 7)}
    return table, lambda rows: rows.total == rows.a + rows.b


def sum_with_an_outlier(rng):
    net, fee = rng.lognormal(4, 1, N).round(2), rng.random(N).round(2)
    net[5] = 1e8
    table = {"net": net, "fee": fee, "total": net + fee}
    return table, lambda rows: (rows.total - rows.net - rows.fee).abs() < 1e-6


def epoch_seconds(rng):
    start, seconds = 1_700_000_000 + rng.integers(10**8, size=N), rng.integers(60, size=N)
    table = {"start": start, "seconds": seconds, "end": start + seconds}
    return table, lambda rows: rows.end == rows.start + rows.seconds


def two_times(rng):
    start, seconds = times(rng, 900).as_unit("ns"), rng.integers(60, size=N)
    table = {"start": start, "seconds": seconds, "end": start + pd.to_timedelta(seconds, "s")}
    return table, lambda rows: rows.end == rows.start + pd.to_timedelta(rows.seconds, "s")


def order_with_an_exception(rng):
    sold = rng.integers(2006, 2011, N)
    built = sold - rng.geometric(0.08, N) + 1
    built[3] = sold[3] + 1
    return {"built": built, "sold": sold}, lambda rows: rows.built <= rows.sold


def routes(rng):
    origin, dest = rng.integers(3, size=N), rng.integers(12, size=N)
    miles = rng.integers(100, 3000, (3, 12))
    table = {"origin": origin.astype(str), "dest": dest.astype(str), "miles": miles[origin, dest]}
    return table, lambda rows: rows.miles == miles[rows.origin.astype(int), rows.dest.astype(int)]


def calendar(rng):
    def parts(at):
        local = at - pd.Timedelta(5, "h")
        return {"month": local.dt.month, "day": local.dt.day, "weekday": local.dt.day_name()}

    at = pd.Series(times(rng, 700))
    return {"at": at} | parts(at), lambda rows: np.all(
        [rows[name] == cells for name, cells in parts(rows["at"]).items()], axis=0
    )


def summer_time(rng):
    def parts(at):
        return {"hour": at.dt.hour, "day": at.dt.day}

    at = pd.Series(times(rng, 700).tz_localize("UTC").tz_convert("Europe/Berlin"))
    return {"at": at} | parts(
        at
    ), lambda rows: (rows.hour == rows["at"].dt.hour) & (rows.day == rows["at"].dt.day)


def due_day(rng):
    paid = times(rng, 90)
    table = {"paid": paid, "due": paid.normalize() + pd.to_timedelta(rng.poisson(1, N), "D")}
    return table, lambda rows: rows.paid.dt.normalize() <= rows.due


def ordered_categories(rng):
    ranks = np.sort(rng.integers(5, size=(2, N)), axis=0)
    before, after = (pd.Categorical.from_codes(one, list("EDCBA"), ordered=True) for one in ranks)
    return {"before": before, "after": after}, lambda rows: rows.before <= rows.after


RULES = [
    crashes,
    grades,
    own_rates,
    no_visits,
    product,
    rounded_sum_with_a_rare_part,
    sum_with_exceptions,
    sum_with_an_outlier,
    epoch_seconds,
    two_times,
    order_with_an_exception,
    routes,
    calendar,
    summer_time,
    due_day,
    ordered_categories,
]


def with_noise(columns, rng):
    return pd.DataFrame(columns).join(pd.DataFrame(rng.normal(size=(N, 6))).add_prefix("noise"))


def resampled(Sampler, X, **parameters):
    sampler = Sampler(scaling="standard", random_state=0, **parameters)
    return sampler.fit_resample(X, np.arange(len(X)) % 5 == 0)[0][len(X) :]


def copy_share(real, new):
    known = set(map(tuple, np.asarray(real)))
    return np.mean([tuple(row) in known for row in np.asarray(new)])


@pytest.mark.parametrize("rule", RULES)
def test_new_rows_break_a_rule_no_more_often_than_real_ones(rule, rng):
    columns, holds = rule(rng)
    X = with_noise(columns, rng)
    simulated = SmoteSimulator(**RECIPE, random_state=0).fit(X).sample(1500)
    for new in (resampled(SmoteSimulator, X), resampled(SafeCloudSampler, X), simulated):
        assert np.mean(holds(new)) >= np.mean(holds(X))
        assert new.dtypes.equals(X.dtypes)
    unaware = resampled(SafeCloudSampler, X, linked_columns=None, k_neighbors=30)
    assert np.mean(holds(unaware)) < np.mean(holds(X))


@pytest.mark.parametrize("rule", [product, calendar, grades])
def test_the_report_checks_the_same_rules(rule, rng):
    columns, holds = rule(rng)
    X = with_noise(columns, rng)
    real, fresh = X[:450], X[450:].reset_index(drop=True)
    assert fidelity_report(real, fresh).broken_links < 0.02
    name = list(columns)[-1]
    spoiled = fresh.assign(**{name: fresh[name].array[rng.permutation(len(fresh))]})
    expected = 1 - np.mean(holds(spoiled))
    assert fidelity_report(real, spoiled).broken_links == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("rule", [epoch_seconds, two_times, sum_with_an_outlier, product])
def test_an_equation_is_not_kept_by_copying(rule, rng):
    X = pd.DataFrame(rule(rng)[0])
    assert copy_share(X, resampled(SafeCloudSampler, X)) < 0.03


@pytest.mark.parametrize("form", ["sum", "shares"])
def test_a_total_of_many_measurements_makes_no_copies(form):
    X = load_breast_cancer().data
    X = np.column_stack([X, X.sum(axis=1)]) if form == "sum" else X / X.sum(axis=1, keepdims=True)
    new = SmoteSimulator(**RECIPE, column_types="dtypes", random_state=0).fit(X).sample(1000)
    assert np.allclose(
        new[:, :30].sum(axis=1), new[:, 30] if form == "sum" else 1, atol=0, rtol=1e-9
    )
    assert copy_share(X, new) < 0.005


@pytest.mark.parametrize("Sampler", [SafeCloudSampler, SmoteSimulator, AdasynSampler])
def test_a_total_of_counts_adds_no_copies(Sampler, rng):
    counts = rng.poisson(4, (N, 20))
    X = np.column_stack([counts, counts.sum(axis=1)])
    new = resampled(Sampler, X)
    assert (new[:, :20].sum(axis=1) == new[:, 20]).all()
    assert copy_share(X, new) < copy_share(counts, resampled(Sampler, counts)) + 0.05


@pytest.mark.parametrize("rule", [product, epoch_seconds, due_day, grades])
def test_each_cell_is_inside_its_interval_just_if_the_rule_holds(rule, rng):
    columns, holds = rule(rng)
    X = pd.DataFrame(columns)
    subset = FixedSubset.of(read_table(X, "auto", column_types="auto"))
    link = find_links(subset, infer_types(subset))[-1]
    name = X.columns[-1]
    X.loc[:99, name] = X[name].array[100:200]
    cells = link.read(read_table(X, "auto", column_types="auto").column)
    for place in [link.derived] if rule is grades else range(len(cells)):
        low, high = link.interval(place, cells)
        assert ((low <= cells[place]) & (cells[place] <= high)).tolist() == holds(X).tolist()


def test_a_time_moves_to_its_hour_so_that_the_hour_keeps_its_effect(rng):
    at = pd.Series(times(rng, 700))
    X = pd.DataFrame({"at": at, "hour": at.dt.hour, "load": at.dt.hour + rng.normal(size=N)})
    new = resampled(SafeCloudSampler, X)
    assert (new.hour == new["at"].dt.hour).all()
    assert new.hour.corr(new.load) > 0.95


def test_an_age_follows_from_its_dates_and_does_not_move_them(rng):
    born = times(rng, 15_000).normalize() - pd.Timedelta(25_000, "D")
    X = pd.DataFrame({"born": born, "seen": times(rng, 3000).normalize()})
    X["age"] = np.floor((X.seen - X.born).dt.days / 365.25)
    new, unaware = (resampled(SafeCloudSampler, X, linked_columns=one) for one in ("auto", None))
    assert (new.age == np.floor((new.seen - new.born).dt.days / 365.25)).mean() > 0.97
    assert (unaware.age == np.floor((unaware.seen - unaware.born).dt.days / 365.25)).mean() < 0.8
    assert (new.seen == unaware.seen).mean() > 0.97


def test_a_repair_shows_no_rare_real_number(rng):
    columns, _ = grades(rng)
    X = with_noise(columns, rng)
    new = SmoteSimulator(**RECIPE, random_state=0).fit(X).sample(3000)
    assert not new.rate.isin(X.rate).any()


def test_dummies_with_a_dropped_level_in_a_small_table(rng):
    dummies = np.eye(4)[rng.permutation(np.repeat(range(4), [34, 22, 27, 17]))][:, 1:]
    X = np.column_stack([rng.normal(size=(100, 2)), dummies])
    assert SmoteSimulator().fit(X).links_ == ["column 2 to 4 are one-hot"]


@pytest.mark.parametrize(
    ("n_rows", "n_flags", "density"), [(500, 150, 0.03), (200, 60, 0.1), (3000, 190, 0.005)]
)
def test_independent_flags_form_no_group(n_rows, n_flags, density, rng):
    for _ in range(2):
        X = (rng.random((n_rows, n_flags)) < density) * 1.0
        assert SmoteSimulator().fit(X).links_ == []


def test_columns_of_unlike_units_have_no_order(rng):
    cars = rng.integers(4, size=N)
    X = pd.DataFrame({"cars": cars, "area": (cars * rng.uniform(150, 350, N)).round()})
    size = rng.normal(size=N)
    X = X.assign(weight=10 + 2 * size, height=14 + 2 * size + rng.normal(size=N) / 2)
    assert [link for link in SmoteSimulator().fit(X).links_ if "<" in link] == []


def test_a_chain_of_orders_is_learned_by_its_neighbours(rng):
    X = np.cumsum(rng.poisson(1, (2000, 40)), axis=1)
    sampler = SafeCloudSampler(random_state=0)
    new, _ = sampler.fit_resample(X, np.arange(2000) % 10 == 0)
    assert (np.diff(new, axis=1) >= 0).all()
    assert sum("<" in link for link in sampler.links_) == 39
