"""How much new rows give away: copies, and closeness to real rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from ..._neighbors import ExactNeighbors
from ..._utils import Array, Matrix
from ..closest import Closest
from ..noise import STANDARD_DEVIATIONS, Score, share_score, share_variance

# A near copy is as close to a real row as this share of real rows are to another one.
NEAR_SHARE = 0.05
# With very many rows, shares this close to one half would otherwise be flagged.
_HARMLESS_SHARE = 0.02
# More rows than this at one distance are represented by a fair draw of so many.
_MOST_TIES = 16
_TIE_TOLERANCE = 1e-9


def match_counts(cells: Array, n_real: int) -> tuple[Array, Array]:
    """Count the real rows that equal each new row, and the other real rows that equal each one.

    ``cells`` holds the real rows, then the new ones.
    """
    # Rows are compared as bytes, so every NaN, and 0.0 and -0.0, must be spelled alike.
    cells = np.ascontiguousarray(np.where(np.isnan(cells), np.nan, cells + 0.0))
    rows = cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel().tolist()
    numbering: dict[bytes, int] = {}
    groups = np.array([numbering.setdefault(row, len(numbering)) for row in rows])
    counts = np.bincount(groups[:n_real], minlength=len(numbering))[groups]
    return counts[n_real:], counts[:n_real] - 1


def exact_copies(cells: Array, n_real: int) -> Score:
    if not cells.shape[1]:
        return Score()
    new_counts, real_counts = match_counts(cells, n_real)
    return share_score(new_counts > 0, real_counts > 0)


def category_copies(categories: Array, n_real: int) -> Score:
    """Rows whose categories single out one real row."""
    if not categories.shape[1]:
        return Score()
    new_counts, real_counts = match_counts(categories, n_real)
    score = share_score(new_counts == 1, real_counts == 1)
    # Rows that merely ignore how columns go together land on rare combinations by accident.
    real = categories[:n_real]
    shuffled = np.random.default_rng(0).permuted(real, axis=0)
    by_accident = share_score(
        new_counts == 1, match_counts(np.vstack([real, shuffled]), n_real)[0] == 1
    )
    return replace(score, limit=max(score.limit, by_accident.limit))


def real_spacings(real: Matrix) -> Array:
    """A real row's closest is itself or a duplicate, so the second is the closest other row."""
    return Closest.among(real, real, skip=1).distances if real.shape[0] > 1 else np.full(1, np.nan)


def near_copies(distances: Array, spacings: Array) -> Score:
    if len(spacings) < 2:
        return Score()
    radius = np.quantile(spacings, NEAR_SHARE) * (1 + _TIE_TOLERANCE)
    return share_score(distances <= radius, spacings <= radius)


def closest_real_distance(distances: Array, spacings: Array) -> Score:
    deviation = np.sqrt(share_variance(len(spacings), len(distances))) / 2
    level = 0.5 - max(_HARMLESS_SHARE, STANDARD_DEVIATIONS * deviation)
    limit = np.quantile(spacings, level) * (1 - _TIE_TOLERANCE) if level > 0 else np.nan
    medians = float(np.median(distances)), float(np.median(spacings))
    return Score(*medians, float(limit), lower_is_worse=True)


def closer_to_training(to_real: Closest, real: Matrix, holdout: Matrix) -> Score:
    """The share of queries whose closest row is real, rescaled so that chance gives one half."""
    n_real, n_holdout = real.shape[0], holdout.shape[0]
    to_holdout = Closest.among(holdout, to_real.queries)
    is_real = to_real.distances < to_holdout.distances
    shares = is_real.astype(float)
    tied = np.flatnonzero(_are_tied(to_real.distances, to_holdout.distances))
    if len(tied):
        shares[tied] = _real_share_of_ties(to_real.queries[tied], real, holdout)
    # Queries with the same closest row stand or fall together, which widens the noise.
    uses = np.bincount(np.where(is_real, to_real.rows, n_real + to_holdout.rows)) / len(shares)
    chance = n_real / (n_real + n_holdout)
    limit = chance + STANDARD_DEVIATIONS * np.sqrt(chance * (1 - chance) * (uses @ uses))
    # On this scale, copying a share f of the rows gives (1 + f) / 2, whatever the sizes.
    value, limit = np.interp([shares.mean(), limit], [0, chance, 1], [0, 0.5, 1]).tolist()
    return Score(value, 0.5, max(limit, 0.5 + _HARMLESS_SHARE))


def membership_auc(real: Matrix, new: Matrix, holdout: Matrix) -> Score:
    """How well the distance to the nearest new row tells real rows from held-out ones.

    This looks from the real rows' side, so it sees many of them each given away by one new row,
    however many other new rows are far from all.
    """
    of_real, of_holdout = (Closest.among(new, rows).distances for rows in (real, holdout))
    n_real, n_holdout = len(of_real), len(of_holdout)
    # Equal distances may differ in their last digits.
    ranks = rankdata(np.concatenate([of_real, of_holdout]).astype(np.float32))
    auc = (ranks[n_real:].mean() - (n_holdout + 1) / 2) / n_real
    noise = STANDARD_DEVIATIONS * np.sqrt((1 / n_real + 1 / n_holdout) / 12)
    return Score(float(auc), 0.5, float(0.5 + max(_HARMLESS_SHARE, noise)))


def _real_share_of_ties(queries: Matrix, real: Matrix, holdout: Matrix) -> Array:
    """Split a tie evenly among all rows in it, so that the larger table gets its due."""
    both = (
        np.vstack([real, holdout])
        if isinstance(real, np.ndarray)
        else sparse.vstack([real, holdout])
    )
    distances, rows = ExactNeighbors().fit(both).kneighbors(queries, min(_MOST_TIES, both.shape[0]))
    return np.mean(rows < real.shape[0], axis=1, where=_are_tied(distances, distances[:, :1]))


def _are_tied(first: Array, second: Array) -> Array:
    return np.isclose(first, second, rtol=_TIE_TOLERANCE, atol=0)
