import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from smote_geom import SafeLevelSmoteSampler, SmoteSimulator, fidelity_report, select_k
from smote_geom.plot import plot_geometry

from . import oracle

Figure = pytest.importorskip("matplotlib.figure").Figure


def layers(ax):
    return {collection.get_label(): collection for collection in ax.collections}


def test_simulator_draws_its_segments_and_rows(versicolor):
    simulator, ax = SmoteSimulator(k_neighbors=2, random_state=0), Figure().subplots()
    assert plot_geometry(simulator, versicolor, ax=ax, columns=[2, 0]) is ax
    assert not hasattr(simulator, "k_neighbors_")
    drawn, shown = layers(ax), versicolor[:, [2, 0]]
    assert_array_equal(drawn["real rows"].get_offsets(), shown)
    assert_array_equal(
        drawn["new rows"].get_offsets(), simulator.fit(versicolor).sample(300)[:, [2, 0]]
    )
    expected = [shown[list(p)].tolist() for p in oracle.class_pairs(versicolor, [0] * 50, 0, 2)]
    assert sorted(line.tolist() for line in drawn["segments"].get_segments()) == sorted(expected)


def test_safe_level_draws_levels_and_allowed_parts(data):
    X, y = data[0][:, 1:3], data[1] == 2
    ax = plot_geometry(SafeLevelSmoteSampler(random_state=0), X, y, ax=Figure().subplots())
    levels, expected = oracle.safe_levels(X, y, 5), []
    assert [int(text.get_text()) for text in ax.texts] == levels[y].tolist()
    for p, q in oracle.class_pairs(X, y, True, 5):
        if gaps := oracle.safe_case(levels[p], levels[q])[1]:
            expected.append([X[p] + gap * (X[q] - X[p]) for gap in gaps])
    assert_allclose(np.sort(layers(ax)["allowed part"].get_segments(), 0), np.sort(expected, 0))


def test_wide_data_is_drawn_by_pca(AnySampler, data):
    ax = plot_geometry(AnySampler(random_state=0), *data, ax=Figure().subplots())
    assert "principal component 1" in ax.get_xlabel()
    assert len(layers(ax)["new rows"].get_offsets()) == 300
    with pytest.raises(ValueError, match="exactly two numeric columns"):
        plot_geometry(AnySampler(random_state=0), *data, columns=[0])


@pytest.mark.parametrize("container", [sparse.csr_array, np.asarray])
def test_rows_that_are_all_alike_are_drawn_without_pca(container):
    X = container(np.zeros((30, 5)))
    ax = plot_geometry(SmoteSimulator(random_state=0), X, ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("column 0", "column 1")
    assert_array_equal(layers(ax)["new rows"].get_offsets(), np.zeros((300, 2)))


def test_two_sparse_rows_are_drawn():
    X = sparse.csr_array(np.eye(2, 5))
    ax = plot_geometry(SmoteSimulator(k_neighbors=1), X, ax=Figure().subplots())
    assert np.ptp(layers(ax)["real rows"].get_offsets()[:, 0]) == pytest.approx(2**0.5)


def test_names_are_not_typeset(data):
    pd = pytest.importorskip("pandas")
    name = r"$\nonsense{$"
    X, figure = pd.DataFrame(data[0][:, :2], columns=[name, "b"]), Figure()
    axes = figure.subplots(4)
    plot_geometry(SmoteSimulator(), X, np.where(data[1] == 1, name, "other"), ax=axes[0])
    fidelity_report(X, X.assign(b=X[name])).plot(axes=axes[1:])
    figure.draw_without_rendering()
    assert axes[0].get_xlabel() == axes[1].get_yticklabels()[0].get_text() == name
    assert name in axes[2].get_legend().get_texts()[0].get_text()


def test_selection_marks_its_choice(versicolor):
    selection = select_k(versicolor, [1, 4], random_state=0)
    scores, errors = selection.plot(axes=Figure().subplots(2))
    assert scores.get_legend().get_texts()[0].get_text() == f"chosen: k = {selection.best_k_}"
    assert_array_equal(errors.lines[0].get_ydata(), selection.variance_error_)


def test_report_shows_the_worst_pairs_and_novelty_of_categories(rng):
    real = np.repeat(rng.choice(list("abc"), (200, 1)), 3, axis=1)
    report = fidelity_report(real, rng.permuted(real, axis=0))
    columns, pairs, novelty = report.plot(axes=Figure().subplots(3))
    assert [text.get_text() for text in columns.texts] == ["0.0"] * 3
    assert len(pairs.collections[0].get_offsets()) == 3
    worst = report.worst_pairs[0]
    assert pairs.get_legend().get_texts()[0].get_text() == f"1: {worst.first} and {worst.second}"
    medians = [line.get_xdata()[50] for line in novelty.lines]
    assert medians == [report.closest_real_distance, report.real_spacing]


def test_tiny_reports_are_drawn():
    figure = Figure()
    axes = fidelity_report([[0.0]], [[1.0]]).plot(axes=figure.subplots(3))
    figure.draw_without_rendering()
    assert axes[1].texts[0].get_text() == "One column has no pairs."
