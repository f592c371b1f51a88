import numpy as np
import pytest
from scipy import sparse

from smote_geom._neighbors import search as _search
from smote_geom._neighbors.costs import Choice, Costs

PATHS = ["default", "tree", "tiles", "cells", "strips", "sparse", "sparse_cells", "sparse_strips"]


@pytest.fixture(params=PATHS)
def store(request, monkeypatch):
    """Force one search path, and return the container that it takes."""
    path = request.param
    if path == "default":
        return np.asarray
    proposer = path.split("_")[-1]
    choice = Choice(proposer if proposer in ("tree", "cells") else "tiles", n_cells=9)
    monkeypatch.setattr(_search, "is_tiny", lambda *_: False)
    monkeypatch.setattr(Costs, "choose", lambda *_: choice)
    if proposer == "strips":
        monkeypatch.setattr(_search, "search_tiles", lambda ranking, pending, *_: pending)
    if not path.startswith("sparse"):
        monkeypatch.setattr(_search, "_is_mostly_zero", lambda *_: False)
        return np.asarray
    monkeypatch.setattr(_search, "_is_mostly_zero", lambda *_: True)
    return sparse.csr_array
