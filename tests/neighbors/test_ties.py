"""Squared distances that agree to 40 bits are ties, on every path and across blocks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from smote_geom import ExactNeighbors
from smote_geom._neighbors import nearest_first, nearest_rows, pair_distances
from smote_geom._neighbors.ranking import Ranking
from smote_geom._utils import Workers, ring_keys

from .. import oracle


def short_texts(rng, n_rows, n_words=300):
    """Rows of unit length with three words each, so that most pairs are 2 apart, give or take."""
    X = np.zeros((n_rows, n_words))
    words = rng.zipf(1.02, size=(n_rows, 3)) % n_words
    X[np.arange(n_rows)[:, None], words] = rng.uniform(1, 9, n_words)[words]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def near_a_rounding_boundary(rng, n_rows):
    """Squared distances within a few last bits of the midpoint between two rounded values."""
    lengths = np.sqrt(1 + 2.0**-40) + rng.integers(-3, 4, n_rows) * 2.0**-52
    return np.diag(lengths)


TIED = {
    "texts": lambda r: short_texts(r, 260),
    "texts_with_copies": lambda r: short_texts(r, 260)[np.maximum(r.integers(-40, 260, 300), 0)],
    "boundary": lambda r: near_a_rounding_boundary(r, 150),
    "noisy_grid": lambda r: r.integers(4, size=(400, 5)) * (1 + r.normal(size=(400, 5)) * 2e-13),
}


@pytest.mark.parametrize("kind", TIED)
@pytest.mark.parametrize("k", [2, 12])
def test_near_ties_on_every_path(store, kind, k, rng):
    X = TIED[kind](rng)
    rows, queries = X[20:], X[:30]
    search = ExactNeighbors(n_neighbors=k).fit(store(rows))
    distances, found = search.kneighbors()
    assert_array_equal(found, oracle.neighbors(rows, k))
    assert (np.diff(distances) >= 0).all()
    assert_array_equal(search.kneighbors(store(queries))[1], oracle.neighbors(rows, k, queries))


def test_only_the_last_bits_are_ignored():
    distances = np.array([[2 + 1e-10, np.nextafter(2, 3), 2, np.nextafter(2, 0), 2 - 1e-10]])
    keys = np.arange(5, dtype=np.uint64)
    assert nearest_first(distances, keys[None], keys[:1], 5).tolist() == [[4, 1, 2, 3, 0]]


@pytest.mark.parametrize("kind", TIED)
def test_merged_blocks_equal_one_search(store, kind, rng):
    X = TIED[kind](rng)
    keys, distances, positions = ring_keys(np.arange(len(X))), [], []
    for block in np.array_split(np.arange(len(X)), 3):
        found = nearest_rows(store(X[block]), keys[block], store(X), keys, 7, Workers(1))
        distances.append(pair_distances(store(X), store(X[block]), found))
        positions.append(block[found])
    positions = np.hstack(positions)
    order = nearest_first(np.hstack(distances), keys[positions], keys, 7)
    assert_array_equal(np.take_along_axis(positions, order, 1)[:, 1:], oracle.neighbors(X, 6))


def test_texts_that_share_no_word_are_never_listed(monkeypatch, rng):
    X, listed, rank = sparse.csr_array(short_texts(rng, 1000, 5000)), [], Ranking._rank

    def counted(self, queries, candidates, *bounds):
        listed.append(candidates.size)
        return rank(self, queries, candidates, *bounds)

    monkeypatch.setattr(Ranking, "_rank", counted)
    ExactNeighbors().fit(X).kneighbors()
    assert 0 < sum(listed) < 50 * X.shape[0]
