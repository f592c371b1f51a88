"""A monotone map per column from the simulated distribution onto the real one."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from .._io import Table
from .._rows import ParentMix, RowRules, interpolate
from .._utils import Array, Workers
from .clouds import Clouds
from .effects import fit_effects
from .geometry import Geometry

_PILOT_ROWS_PER_ROW = 200
_PILOT_ROWS = 2**16


class MarginalMap:
    """Sends a simulated value of rank p to the real cell of rank p.

    New cells are real cells, so point masses, ranges and dtypes hold exactly. Ranks come from
    a pilot simulation at fit, so a row does not depend on the rest of its batch.
    """

    def __init__(self, rows: Table, rules: RowRules, geometry: Geometry, workers: Workers) -> None:
        self._columns = np.array(rows.numbers(rules.interpolated).T, np.float64, order="C")
        self._is_cloud = isinstance(geometry, Clouds)
        self._effects = None
        real = self._columns.copy()
        if isinstance(geometry, Clouds):
            # One outlier among several parents would otherwise decide the whole mix.
            for column in self._columns:
                column[:] = _normal_scores(column)
            if effects := fit_effects(rows, rules, self._columns.T, geometry.hops):
                # What is mixed is the rest, and the heaviest parent's categories add their part.
                self._effects = np.ascontiguousarray(effects.of_rows(rows)[0].T)
                self._columns -= self._effects
        size = max(len(rows), min(_PILOT_ROWS, _PILOT_ROWS_PER_ROW * len(rows)))
        pilot = geometry.mix(geometry.lattice(size))
        self._maps = workers.map(
            lambda index: _fit_column(real[index], self._simulate(index, pilot)),
            list(range(len(self._columns))),
            30 * size * len(self._columns),
        )

    def apply(self, mix: ParentMix) -> ParentMix:
        sources = np.empty((len(mix), len(self._columns)), np.intp, order="F")
        for index, (cuts, rows) in enumerate(self._maps):
            values = self._simulate(index, mix)
            mapped = rows[np.searchsorted(cuts, values, side="right")]
            sources[:, index] = np.where(np.isnan(values), mix.parents[0], mapped)
        return replace(mix, sources=sources)

    def _simulate(self, index: int, mix: ParentMix) -> Array:
        """One column's values before the map, which are NaN where the heaviest parent's is.

        In a cloud, that parent stands in for each other one that lacks the number.
        """
        cells = self._columns[index].take(mix.parents)
        if self._is_cloud and (missing := np.isnan(cells)).any():
            cells = np.where(missing, cells[0], cells)
        values = interpolate(cells, mix.other_weights)
        return (
            values if self._effects is None else values + self._effects[index].take(mix.parents[0])
        )


def _normal_scores(column: Array) -> Array:
    present = ~np.isnan(column)
    _, levels, counts = np.unique(column[present], return_inverse=True, return_counts=True)
    scores = column.copy()
    scores[present] = ndtri((np.cumsum(counts) - counts / 2) / len(levels))[levels]
    return scores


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
