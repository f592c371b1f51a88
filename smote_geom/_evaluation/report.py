"""Measure how closely a synthetic table follows a real one."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._neighbors import ExactNeighbors
from .._tables import read_table
from .._utils import COLUMN_SELECTIONS, Array, accepts, spread_positions
from . import figures, rendering
from .comparison import Comparison, correlation_error, correlations, mean_of_defined

_MOST_QUERIES = 10_000


@dataclass(frozen=True)
class ColumnFidelity:
    """One column. ``distance`` is the KS statistic, or the total variation of a category."""

    name: Any
    kind: str
    distance: float
    real_missing: float
    synthetic_missing: float
    out_of_range: float
    real_mean: float = np.nan
    synthetic_mean: float = np.nan
    real_std: float = np.nan
    synthetic_std: float = np.nan

    @property
    def variance_ratio(self) -> float:
        return (self.synthetic_std / self.real_std) ** 2 if self.real_std > 0 else np.nan


@dataclass(frozen=True, repr=False, eq=False)
class FidelityReport:
    """The result of :func:`fidelity_report`. A figure that is not defined is NaN.

    Attributes
    ----------
    n_real, n_synthetic : int
    variance_error : float
        The mean over numeric columns of ``|synthetic variance / real variance - 1|``.
    correlation_error : float
        The mean absolute difference between correlations.
    distribution_error : float
        The mean over columns of their ``distance``.
    out_of_range : float
        The share of synthetic rows with a value beyond the real range, or an unseen level.
    exact_copies : float
        The share of synthetic rows that equal a real row.
    closest_real_distance, real_spacing : float
        The median standardized distance to the closest real row, from a synthetic row and
        from another real row.
    columns : list of ColumnFidelity
    real_correlations, synthetic_correlations : ndarray of shape (n_numeric, n_numeric)
    notes : list of str
    """

    n_real: int
    n_synthetic: int
    variance_error: float
    correlation_error: float
    distribution_error: float
    out_of_range: float
    exact_copies: float
    closest_real_distance: float
    real_spacing: float
    columns: list[ColumnFidelity]
    real_correlations: Array
    synthetic_correlations: Array
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return all attributes as plain Python values."""
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in asdict(self).items()
        }

    def plot(self, *, axes: Any = None) -> Any:
        """Draw spreads, distributions and correlations on three axes, and return the axes."""
        return figures.draw_report(self, axes)

    def __repr__(self) -> str:
        return rendering.as_text(rendering.report_page(self))

    def _repr_html_(self) -> str:
        return rendering.as_html(rendering.report_page(self))


@accepts(categorical_features=COLUMN_SELECTIONS)
def fidelity_report(
    real: Any, synthetic: Any, *, categorical_features: Any = "auto"
) -> FidelityReport:
    """Compare any two tables with the same columns.

    Parameters
    ----------
    real, synthetic : array, list, sparse matrix or data frame
        Columns pair up by name if both have names, and otherwise by position.
    categorical_features : "auto", names, positions, mask or callable, default="auto"
        As in :class:`SmoteSimulator`, for the columns of ``real``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import SmoteSimulator, fidelity_report
    >>> X = load_iris().data[50:100]
    >>> new = SmoteSimulator(preserve="marginals", random_state=0).fit(X).sample(10_000)
    >>> fidelity_report(X, new).out_of_range
    0.0
    """
    both = Comparison.of(
        read_table(real, categorical_features, "real"), read_table(synthetic, None, "synthetic")
    )
    columns, any_outside = [], np.zeros(len(both.synthetic), bool)
    for index, (name, kind) in enumerate(zip(both.schema.names, both.schema.kinds, strict=True)):
        column, outside = _compare(name, str(kind), both.real[:, index], both.synthetic[:, index])
        columns.append(column)
        any_outside |= outside
    matrices = [correlations(part[:, both.schema.numeric]) for part in (both.real, both.synthetic)]
    closest, spacing = _closest_distances(both)
    notes = _unit_notes([column for column in columns if column.kind == "number"])
    if max(len(both.real), len(both.synthetic)) > _MOST_QUERIES:
        notes.append(
            f"Distances to the closest real row are measured from a subsample of "
            f"{_MOST_QUERIES:,} rows. All other figures use every row."
        )
    return FidelityReport(
        n_real=len(both.real),
        n_synthetic=len(both.synthetic),
        variance_error=mean_of_defined([abs(column.variance_ratio - 1) for column in columns]),
        correlation_error=correlation_error(*matrices),
        distribution_error=mean_of_defined([column.distance for column in columns]),
        out_of_range=float(any_outside.mean()),
        exact_copies=_share_of_copies(both),
        closest_real_distance=closest,
        real_spacing=spacing,
        columns=columns,
        real_correlations=matrices[0],
        synthetic_correlations=matrices[1],
        notes=notes,
    )


def _compare(name: Any, kind: str, real: Array, new: Array) -> tuple[ColumnFidelity, Array]:
    """Return the column's figures, and which synthetic cells are out of range."""
    first, second = (np.sort(cells[~np.isnan(cells)]) for cells in (real, new))
    distance, moments = np.nan, []
    if kind == "category" or not len(first):
        outside = ~np.isin(new, first) & ~np.isnan(new)
    else:
        outside = (new < first[0]) | (new > first[-1])
    if len(first) and len(second):
        values = np.union1d(first, second)
        gaps = np.searchsorted(first, values, "right") / len(first)
        gaps -= np.searchsorted(second, values, "right") / len(second)
        if kind == "category":
            distance = np.abs(np.diff(gaps, prepend=0)).sum() / 2
        else:
            distance = np.abs(gaps).max()
            moments = [first.mean(), second.mean(), *((x - x[0]).std() for x in (first, second))]
    shares = [np.isnan(real).mean(), np.isnan(new).mean(), outside.mean()]
    return ColumnFidelity(name, kind, *map(float, [distance, *shares, *moments])), outside


def _share_of_copies(both: Comparison) -> float:
    # Rows are compared as bytes, so every NaN, and 0.0 and -0.0, must be spelled alike.
    cells = np.column_stack([both.cells, *both.exact_codes.values()])
    cells = np.ascontiguousarray(np.where(np.isnan(cells), np.nan, cells + 0.0))
    rows = cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel().tolist()
    known = set(rows[: both.n_real])
    return sum(row in known for row in rows[both.n_real :]) / len(both.synthetic)


def _closest_distances(both: Comparison) -> tuple[float, float]:
    real, synthetic = both.points()
    search = ExactNeighbors().fit(real)
    rows = spread_positions(synthetic.shape[0], _MOST_QUERIES)
    closest = float(np.median(search.kneighbors(synthetic[rows], 1)[0]))
    if both.n_real < 2:
        return closest, np.nan
    # A real row's nearest is itself or a duplicate, so the second is the closest other row.
    rows = spread_positions(both.n_real, _MOST_QUERIES)
    return closest, float(np.median(search.kneighbors(real[rows], 2)[0][:, 1]))


def _unit_notes(columns: list[ColumnFidelity]) -> list[str]:
    varying = sorted((c for c in columns if c.real_std > 0), key=lambda c: c.real_std)
    variances = np.array([column.real_std for column in varying]) ** 2
    if len(varying) < 2 or variances[-1] <= max(
        variances[:-1].sum(), 10 * np.median(variances[:-1])
    ):
        return []
    return [
        f"Column {varying[-1].name!r} holds {variances[-1] / variances.sum():.1%} of the real "
        "variance, so its unit dominates raw distances. If that is not intended, simulate "
        "with scaling='standard'."
    ]
