from collections import Counter

import numpy as np
import pytest
from scipy import sparse

from smote_geom._structure import ValueCounts


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(10))
def test_counts_equal_a_counters(storage, seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice([-2, -0.5, 9, 1, 3, np.nan], size=(6, 30)) * (rng.random((6, 30)) < 0.7)
    cells[:, :3] = [0, np.nan, -1]
    numbers = storage(cells)
    # A sparse matrix then stores some of its zeros.
    stored = numbers.data if sparse.issparse(numbers) else numbers
    stored[stored == 9], cells[cells == 9] = 0, 0

    counts = ValueCounts.of(numbers)
    expected = Counter((column, x) for (_, column), x in np.ndenumerate(cells) if x == x)
    found = zip(zip(counts.columns, counts.values, strict=True), counts.counts, strict=True)
    assert list(found) == sorted(expected.items())
    assert counts.total(counts.counts).tolist() == (cells == cells).sum(axis=0).tolist()
