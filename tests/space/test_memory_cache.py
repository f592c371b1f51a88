import numpy as np
import pytest
from imblearn.pipeline import Pipeline
from joblib import Memory
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from smote_geom import ExactNeighbors, SmoteSimulator

K_VALUES = [1, 3, 5, 7, 10, 20]


def grid(sampler, data, n_jobs=None):
    model = Pipeline([("sampler", sampler), ("model", GaussianNB())])
    search = GridSearchCV(
        model,
        {"sampler__k_neighbors": K_VALUES},
        cv=3,
        scoring="neg_log_loss",
        refit=False,
        n_jobs=n_jobs,
    )
    return search.fit(*data).cv_results_["mean_test_score"]


@pytest.mark.filterwarnings("ignore:Class .* is nearly all noise")
def test_a_grid_searches_once_per_fold_and_gives_the_same_rows(
    AnySampler, data, tmp_path, monkeypatch
):
    tied = np.round(data[0]), data[1] == 2
    expected, calls = grid(AnySampler(random_state=0), tied), []
    search = ExactNeighbors.kneighbors
    monkeypatch.setattr(
        ExactNeighbors, "kneighbors", lambda *a, **k: calls.append(1) or search(*a, **k)
    )
    assert_array_equal(grid(AnySampler(memory=tmp_path, random_state=0), tied), expected)
    assert len(calls) == (3 if AnySampler is SmoteSimulator else 6)


def test_processes_share_it(data, tmp_path):
    cached = SmoteSimulator(memory=Memory(tmp_path, verbose=0), preserve="moments", random_state=0)
    assert_array_equal(grid(cached, data, 2), grid(cached.set_params(memory=None), data))


def test_it_holds_no_cell_and_follows_the_data(data, tmp_path):
    X, y = data
    for table in (X, X * [1, 9, 1, 1]):
        cached, plain = (SmoteSimulator(memory=m, random_state=0) for m in (str(tmp_path), None))
        assert_array_equal(cached.fit_resample(table, y)[0], plain.fit_resample(table, y)[0])
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert len(list(tmp_path.rglob("output.pkl"))) == 4
    assert not any(v.tobytes() in saved or f"{v:.9f}"[:7].encode() in saved for v in X[y > 0, 0])


@pytest.mark.parametrize("inside", ["", "folder"])
def test_a_file_is_refused_by_name(inside, data, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match=r"memory must name a folder.*notes\.txt"):
        SmoteSimulator(memory=tmp_path / "notes.txt" / inside).fit_resample(*data)
    assert (tmp_path / "notes.txt").read_text() == "mine"
