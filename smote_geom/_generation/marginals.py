"""A monotone map per column from the simulated distribution onto the real one."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from .._io import Table
from .._rows import ParentMix, RowRules, interpolate
from .._structure import CATEGORY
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

    def __init__(self, rows: Table, rules: RowRules, geometry: Geometry, workers: Workers) -> None:
        self._rules = rules
        self._columns = np.array(rows.numbers(rules.interpolated).T, np.float64, order="C")
        self._is_cloud = isinstance(geometry, Clouds)
        self._strata = _strata(rows, rules) if self._is_cloud else {}
        if self._is_cloud:
            # One outlier among several parents would otherwise decide the whole mix.
            for column in self._columns:
                column[:] = _normal_scores(column)
        size = max(len(rows), min(_PILOT_ROWS, _PILOT_ROWS_PER_ROW * len(rows)))
        pilot = geometry.mix(geometry.lattice(size))
        self._maps = workers.map(
            lambda index: _fit_column(self._columns[index], self._simulate(index, pilot)[0]),
            list(range(len(self._columns))),
            30 * size * len(self._columns),
        )

    def apply(self, mix: ParentMix) -> ParentMix:
        sources = np.empty((len(mix), len(self._columns)), np.intp, order="F")
        for index, (cuts, rows) in enumerate(self._maps):
            values, donors = self._simulate(index, mix)
            mapped = rows[np.searchsorted(cuts, values, side="right")]
            sources[:, index] = np.where(np.isnan(values), donors, mapped)
        return replace(mix, sources=sources)

    def _simulate(self, index: int, mix: ParentMix) -> tuple[Array, Array]:
        """One column's values before the map, and the rows that decide which are missing.

        In a cloud, the donor stands in for each parent that lacks the number, or that differs from
        it in the categories of the number's group. So a loan's rate suits the grade it is given.
        """
        column, parents, donors = self._columns[index], mix.parents, mix.parents[0]
        position = self._rules.interpolated[index : index + 1]
        strata = self._strata.get(int(self._rules.groups[position[0]]))
        if strata is not None:
            donors = self._rules.donors(mix, position)[:, 0]
            parents = np.where(strata.take(parents) == strata.take(donors), parents, donors)
        cells = column.take(parents)
        if self._is_cloud and (missing := np.isnan(cells)).any():
            own = column.take(donors)
            cells = np.where(missing | np.isnan(own), own, cells)
        return interpolate(cells, mix.other_weights), donors


def _strata(rows: Table, rules: RowRules) -> dict[int, Array]:
    """For each group with both numbers and categories, number the rows' combinations of levels."""
    strata: dict[int, Array] = {}
    has_numbers = np.isin(rules.groups, rules.groups[rules.interpolated])
    for position in np.flatnonzero(has_numbers & (rules.types.codes == CATEGORY)).tolist():
        group, codes = int(rules.groups[position]), rows.column(position).codes()
        pairs = (codes.astype(np.int64) + 1) * len(rows) + strata.get(group, 0)
        strata[group] = np.unique(pairs, return_inverse=True)[1]
    return strata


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
