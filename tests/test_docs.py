"""Every example in the docstrings, the manual and examples/ runs."""

import doctest
import importlib
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import smote_geom

from .conftest import SAMPLERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_example(name, *arguments):
    command = [sys.executable, "-W", "error::UserWarning", ROOT / "examples" / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "name", [name for name in smote_geom.__all__ if ">>>" in getattr(smote_geom, name).__doc__]
)
def test_docstrings(name):
    results = doctest.testmod(importlib.import_module(getattr(smote_geom, name).__module__))
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
# imbalanced-learn's SMOTEN, which a recipe runs, calls this deprecated SciPy function.
@pytest.mark.filterwarnings("ignore:`(distance_matrix|minkowski_distance(_p)?)` is deprecated")
def test_manual(page, tmp_path, monkeypatch):
    """A page's blocks share one namespace, and state their results as assertions."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    for extra in ("pandas", "polars", "matplotlib", "dask"):
        if f"import {extra}" in code or (extra == "pandas" and "as_frame=True" in code):
            pytest.importorskip(extra)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    Path("page.py").write_text(code, "utf-8")
    runpy.run_path("page.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_a_row_for_every_public_name_and_parameter():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    rows = [line.split("|")[1:] for line in reference.splitlines() if line.startswith("| `")]
    in_rows = {name for row in rows for name in re.findall(r"`(?:\w+\.)?(\w+)", row[0])}
    for name in [*smote_geom.__all__, "plot_geometry", "fit_resample", "sample"]:
        assert name in in_rows
    shared = set.intersection(*(set(Sampler().get_params()) for Sampler in SAMPLERS))
    assert shared <= in_rows
    for name in smote_geom.__all__:
        public = getattr(smote_geom, name)
        if public in (smote_geom.Provenance, smote_geom.FidelityReport, smote_geom.KSelection):
            continue
        (row,) = ("".join(row) for row in rows if re.match(rf" `{name}[(`]", row[0]))
        parameters = set(inspect.signature(public).parameters)
        if hasattr(public, "choose_geometry"):
            parameters -= shared
        elif public is smote_geom.ExactNeighbors:
            parameters -= set(NearestNeighbors().get_params())
        assert parameters <= set(re.findall(r"\w+", row)), name


def test_the_version_is_the_latest_in_the_changelog():
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert smote_geom.__version__ == re.search(r"(?m)^## (\d.*)$", changelog)[1]


def test_quickstart():
    pytest.importorskip("pandas")
    output = run_example("quickstart.py")
    assert re.search(r"(?m)^(Yes|No)\b.*", output)
    real, new = map(float, re.findall(r"(?m)^(?:real|new) rows +(\d+\.\d+)", output))
    assert new == pytest.approx(real, rel=0.15)
    assert "Real identifiers among the new rows: 0" in output
    assert "377 and 65 rows become 377 and 377" in output


def test_figures(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    run_example("draw_figures.py", tmp_path)
    shown = {path.name for path in (ROOT / "docs" / "images").iterdir()}
    assert {path.name for path in tmp_path.iterdir()} == shown - {
        "speed.png",
        "quality.png",
        "fidelity.png",
    }


def test_parquet_folder(tmp_path, data):
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    X, y = pd.DataFrame(data[0]).add_prefix("x").assign(tag=np.tile(["a", "b"], 150)), data[1]
    dd.from_pandas(X.assign(label=y), npartitions=4).to_parquet(tmp_path / "in", write_index=False)
    run_example("balance_parquet.py", tmp_path / "in", tmp_path / "out", "label")
    X_res, y_res = smote_geom.SmoteSimulator(random_state=0).fit_resample(X, y)
    written = dd.read_parquet(tmp_path / "out").compute()
    assert written.to_numpy().tolist() == X_res.assign(label=y_res).to_numpy().tolist()


def test_extras_load_only_on_use_and_give_an_install_hint():
    script = """
import sys
import smote_geom, smote_geom.plot
assert not {"matplotlib", "dask"} & set(sys.modules)
sys.modules.update(matplotlib=None, dask=None)
report = smote_geom.fidelity_report([[0.0], [1.0]], [[0.5]])
for call in (report.plot, lambda: __import__("smote_geom.dask")):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.count("pip install") == 2, result.stderr
