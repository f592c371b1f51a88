"""A monotone map per column from the simulated distribution onto the real one."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from .._tables import ParentMix, interpolate
from .._utils import Array, Workers
from .clouds import Clouds
from .geometry import Geometry

_PILOT_ROWS_PER_ROW = 200
_PILOT_ROWS = 2**16


class MarginalMap:
    """Sends a simulated value of rank p to the real cell of rank p.

    New cells are real cells, so point masses, ranges and dtypes hold exactly. Ranks come from
    a pilot simulation at fit, so a row does not depend on the rest of its batch.
    """

    def __init__(self, numbers: Array, geometry: Geometry, workers: Workers) -> None:
        self._columns = np.array(numbers.T, np.float64, order="C")
        if isinstance(geometry, Clouds):
            # One outlier among several parents would otherwise decide the whole mix.
            for column in self._columns:
                column[:] = _normal_scores(column)
        size = max(len(numbers), min(_PILOT_ROWS, _PILOT_ROWS_PER_ROW * len(numbers)))
        pilot = geometry.mix(geometry.lattice(size))
        self._maps = workers.map(
            lambda column: _fit_column(column, _simulate(column, pilot)),
            list(self._columns),
            30 * size * len(self._columns),
        )

    def apply(self, mix: ParentMix) -> ParentMix:
        sources = np.empty((len(mix), len(self._columns)), np.intp, order="F")
        for index, (column, (cuts, rows)) in enumerate(zip(self._columns, self._maps, strict=True)):
            values = _simulate(column, mix)
            mapped = rows[np.searchsorted(cuts, values, side="right")]
            sources[:, index] = np.where(np.isnan(values), mix.parents[0], mapped)
        return replace(mix, sources=sources)


def _normal_scores(column: Array) -> Array:
    present = ~np.isnan(column)
    _, levels, counts = np.unique(column[present], return_inverse=True, return_counts=True)
    scores = column.copy()
    scores[present] = ndtri((np.cumsum(counts) - counts / 2) / len(levels))[levels]
    return scores


def _simulate(column: Array, mix: ParentMix) -> Array:
    return interpolate(column.take(mix.parents), mix.pulls)


def _fit_column(real: Array, simulated: Array) -> tuple[Array, Array]:
    """Return the simulated values at which the output steps up, and the row for each step."""
    rows = np.flatnonzero(~np.isnan(real))
    simulated = np.sort(simulated[~np.isnan(simulated)])
    if not len(rows) or not len(simulated):
        return np.empty(0), np.zeros(1, np.intp) if not len(rows) else rows[:1]
    rows = rows[np.argsort(real[rows])]
    steps = np.flatnonzero(np.diff(real[rows])) + 1
    ranks = steps * len(simulated) // len(rows)
    cuts = simulated[ranks]
    # A simulated point mass that straddles a step goes whole to the side of its middle.
    middles = (np.searchsorted(simulated, cuts) + np.searchsorted(simulated, cuts, "right")) / 2
    cuts = np.where(ranks > middles, np.nextafter(cuts, np.inf), cuts)
    return cuts, rows[np.concatenate([[0], steps])]
