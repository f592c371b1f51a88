"""Compare each column on its own: its gaps, range, distribution and variance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._utils import Array, spread_positions
from .. import errors
from ..coding import Coding
from ..noise import HARMLESS_ERROR, Culprits, Score, error_score, kept_score, share_score
from . import validity
from .findings import ColumnFidelity
from .significance import failures, surprise, surprise_limit

# A column is tested at so many cuts, or for so many of its commonest levels.
_CUTS = 16
_MOST_TESTED_ROWS = 20_000
# With very many rows, changes this small would otherwise be flagged.
_HARMLESS_VARIANCE_ERROR = 0.03
_HARMLESS_DISTANCE = 0.03
_HARMLESS_RATIO = 0.1


class ColumnComparison:
    """``scores`` holds the measures, and ``columns`` the details behind them."""

    def __init__(self, coding: Coding, real: Array, new: Array) -> None:
        self._coding, self._real, self._new = coding, real, new
        # Each table's rows in turn, so that one array of positions can draw from both.
        self._both = np.vstack([real, new])
        self.scores: dict[str, Score] = {}
        distances = self._compare_distributions()
        missing = self._compare_gaps()
        outside = self._compare_ranges()
        moments = self._compare_variances()
        schema = coding.schema
        kinds = schema.kinds.astype(object)
        kinds[coding.identifiers] = "identifier"
        rows = np.vstack([distances, missing, outside, moments]).T.tolist()
        self.columns = [
            ColumnFidelity(name, kind, *row)
            for name, kind, row in zip(schema.names, kinds, rows, strict=True)
        ]

    def _compare_distributions(self) -> Array:
        compared, is_category = self._coding.compared, self._coding.schema.is_category
        distances = np.full(len(is_category), np.nan)
        distances[compared] = errors.column_distances(
            self._real[:, compared], self._new[:, compared], is_category[compared]
        )
        score = self._score(
            lambda a, b: errors.mean_of_defined(
                errors.column_distances(a, b, is_category[compared])
            ),
            compared,
            HARMLESS_ERROR,
        )
        surprises = {
            index: _distribution_surprise(*self._present(index), is_category[index])
            for index in np.flatnonzero(distances > _HARMLESS_DISTANCE).tolist()
        }
        culprits = self._named(failures(surprises, _CUTS * len(compared)))
        self.scores["distribution_error"] = replace(score, culprits=culprits)
        return distances

    def _compare_gaps(self) -> Array:
        """Identifiers count too: a blank one is no stand-in."""
        real, new = (np.isnan(cells).mean(axis=0) for cells in (self._real, self._new))
        gappy = np.flatnonzero(real + new)
        is_changed = np.abs(new - real) > _HARMLESS_RATIO * np.minimum(real, 1 - real)
        surprises = {
            index: surprise(np.isnan(self._both[:, index]), len(self._real))
            for index in np.flatnonzero(is_changed).tolist()
        }
        self.scores["missing_error"] = replace(
            self._score(errors.missing_error, gappy, HARMLESS_ERROR),
            culprits=self._named(failures(surprises, len(gappy))),
        )
        return np.array([real, new])

    def _compare_ranges(self) -> Array:
        compared, is_category = self._coding.compared, self._coding.schema.is_category
        shares, failed = np.full(len(is_category), np.nan), []
        new_rows, real_rows = np.zeros(len(self._new), bool), np.zeros(len(self._real), bool)
        for index in compared.tolist():
            new_marks, real_marks = validity.outside_cells(
                self._real[:, index], self._new[:, index], is_category[index]
            )
            shares[index] = new_marks.mean()
            if share_score(new_marks, real_marks, surprise_limit(len(compared))).is_flagged:
                failed.append(index)
            new_rows |= new_marks
            real_rows |= real_marks
        culprits = self._named(sorted(failed, key=lambda index: -shares[index]))
        self.scores["out_of_range"] = replace(share_score(new_rows, real_rows), culprits=culprits)
        return shares

    def _compare_variances(self) -> Array:
        """Return the real and new means, and the real and new standard deviations."""
        numeric = self._coding.numeric
        real, new = self._real[:, numeric], self._new[:, numeric]
        moments = np.full((4, self._real.shape[1]), np.nan)
        for row, cells in enumerate((real, new) if len(numeric) else ()):
            moments[row, numeric] = [errors.mean_of_defined(column) for column in cells.T]
            moments[row + 2, numeric] = errors.deviations(cells)
        is_changed = np.abs(moments[3] - moments[2]) > _HARMLESS_RATIO / 2 * moments[2]
        surprises = {
            index: _variance_surprise(*self._present(index))
            for index in np.flatnonzero(is_changed).tolist()
        }
        failed = failures(surprises, len(numeric))
        failed.sort(key=lambda at: min(moments[2:, at]) / max(moments[2:, at]))
        self.scores["variance_error"] = replace(
            self._score(errors.variance_error, numeric, _HARMLESS_VARIANCE_ERROR),
            culprits=self._named(failed),
        )
        kept = kept_score(
            errors.variance_kept, self._both[:, numeric], len(real), _HARMLESS_VARIANCE_ERROR
        )
        shrunk = [index for index in failed if moments[3, index] < moments[2, index]]
        self.scores["variance_kept"] = replace(kept, culprits=self._named(shrunk * kept.is_flagged))
        return moments

    def _score(
        self, error: Callable[[Array, Array], float], columns: Array, harmless: float
    ) -> Score:
        return error_score(error, self._both[:, columns], len(self._real), harmless)

    def _present(self, index: int) -> tuple[Array, int]:
        """A column's present cells in both tables, and how many of them are real."""
        real, new = (cells[:, index] for cells in (self._real, self._new))
        real, new = (cells[~np.isnan(cells)] for cells in (real, new))
        real, new = (
            cells[spread_positions(len(cells), _MOST_TESTED_ROWS)] for cells in (real, new)
        )
        return np.concatenate([real, new]), len(real)

    def _named(self, positions: list[int]) -> Culprits:
        return [(self._coding.schema.names[position],) for position in positions]


def _distribution_surprise(cells: Array, n_real: int, is_category: bool) -> float:
    _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
    if is_category:
        marks = codes == np.argsort(-counts, kind="stable")[:_CUTS, None]
        # This shows a shift between common and rare levels, where no single level would.
        overall = np.log(counts)[codes]
    else:
        overall = (np.cumsum(counts) - counts / 2)[codes] / len(cells)
        marks = overall < np.arange(1, _CUTS)[:, None] / _CUTS
    return surprise(np.vstack([marks, overall]), n_real)


def _variance_surprise(cells: Array, n_real: int) -> float:
    cells = cells - np.median(cells)
    cells /= np.abs(cells).max() or 1
    change = abs(cells[:n_real].var() - cells[n_real:].var())
    return surprise((cells - cells.mean()) ** 2, n_real, largest_gap=change)
