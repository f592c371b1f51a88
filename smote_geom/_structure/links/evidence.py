"""The rows that links are learned from: a few that rule out nearly all, and then all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._io import Schema
from ..._utils import Array, cached_property, ring_keys, spread_positions
from ..variables import Variables, variable_name
from .kinds import Link, OneHot

# A relation counts if independent columns would show it with a chance below exp(-25). The
# 40,000 ordered pairs of 200 variables then give an accident in one table of two million.
ENOUGH_EVIDENCE = 25
_SCREEN_ROWS = 400
_UNUSUAL_ROWS = 8


@dataclass(frozen=True)
class Evidence:
    variables: Variables
    schema: Schema

    @cached_property
    def columns(self) -> Array:
        """Each variable's position in the table. A one-hot group's is that of its first flag."""
        return np.array([positions[0] for positions in self.variables.positions], np.intp)

    def name(self, index: int) -> str:
        return variable_name(self.variables.positions[index], self.schema.names)

    @cached_property
    def screen(self) -> Array:
        """The cells of a few hundred rows, of shape (n_variables, n_rows).

        A variable that is nearly constant would pass any test on them, so some of the rows in
        which it is unusual are among them.
        """
        cells = self.variables.cells
        if cells.shape[1] <= 2 * _SCREEN_ROWS:
            return cells
        rows = [spread_positions(cells.shape[1], _SCREEN_ROWS)]
        sample = cells.take(rows[0], axis=1)
        usual = usual_values(sample)
        is_rare = np.count_nonzero(np.abs(sample - usual) > 0, axis=1) < _UNUSUAL_ROWS
        for index in np.flatnonzero(is_rare):
            unusual = np.flatnonzero(
                (cells[index] != usual[index]) & (cells[index] == cells[index])
            )
            rows.append(unusual[:_UNUSUAL_ROWS])
        return sample if len(rows) == 1 else cells.take(np.unique(np.concatenate(rows)), axis=1)

    @cached_property
    def distinct(self) -> Array:
        """The cells of all distinct rows. Repeats of a row are no further evidence for anything."""
        cells = self.variables.cells
        prints = np.zeros(cells.shape[1], np.uint64)
        for values, factor in zip(
            cells, ring_keys(np.arange(len(cells))) | np.uint64(1), strict=True
        ):
            # Adding 0 turns -0.0 into 0.0, and the shift brings a round number's bits down.
            bits = (values + 0.0).view(np.uint64)
            prints += (bits ^ bits >> np.uint64(32)) * factor
        ordered = np.sort(prints)
        if (ordered[1:] != ordered[:-1]).all():
            return cells
        return cells.take(np.sort(np.unique(prints, return_index=True)[1]), axis=1)


def usual_values(cells: Array) -> Array:
    """Each row's median, as a column. It is the commonest value if one fills half of the row."""
    middles = np.count_nonzero(cells == cells, axis=1, keepdims=True) // 2
    return np.take_along_axis(np.sort(cells), np.minimum(middles, cells.shape[1] - 1), axis=1)


def one_hot_link(positions: Array, names: Sequence[object]) -> Link:
    return OneHot(positions, positions, f"{variable_name(positions, names)} are one-hot")
