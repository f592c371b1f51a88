"""The result of ``fidelity_report``."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._utils import (
    Array,
)
from . import figures, pages, rendering


@dataclass(frozen=True)
class ColumnFidelity:
    """One column. ``distance`` is the KS statistic, or the total variation of a category.

    ``kind`` is "number", "time", "category" or "identifier". An identifier is not compared.
    """

    name: object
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


@dataclass(frozen=True)
class PairFidelity:
    """Two columns' names, and their association in each table."""

    first: object
    second: object
    real: float
    synthetic: float


@dataclass(frozen=True, repr=False, eq=False)
class FidelityReport:
    """The result of :func:`fidelity_report`. A figure that is not defined is NaN.

    Attributes
    ----------
    verdict : str
    flagged : list of str
        The names of the measures that are worse than sampling noise explains.
    fresh, limits : dict
        For each measure: what as many fresh real rows would score, and where noise ends.
    n_real, n_synthetic, n_holdout : int
    variance_error : float
        The mean over numeric columns of ``|synthetic variance / real variance - 1|``.
    variance_kept : float
        The median over numeric columns of ``synthetic variance / real variance``.
    correlation_error : float
        The mean absolute difference between correlations.
    association_error : float
        The same for associations, which cover columns of all types. A rise within what the real
        rows show by chance counts as no change.
    distribution_error : float
        The mean over columns of their ``distance``.
    missing_error : float
        The mean change of the share of missing cells, over the columns that have any.
    detection_auc : float
        With a holdout: how well gradient boosting tells synthetic rows from held-out ones.
    out_of_range : float
        The share of synthetic rows with a value beyond the real range, or an unseen level.
    broken_links : float
        The share of synthetic rows that break a relation which holds in every real row.
    exact_copies, category_copies, near_copies : float
        The shares of synthetic rows that equal a real row, that have the categories of exactly
        one, and that are as close to one as only 5% of real rows are to another.
    repeated_identifiers : float
        The share of synthetic rows with a real row's identifier.
    closest_real_distance, real_spacing : float
        The median standardized distance to the closest real row, from a synthetic row and
        from another real row.
    closer_to_training : float
        With a holdout: the share of synthetic rows that are nearer to ``real`` than to it,
        corrected so that chance gives 0.5 whatever the sizes.
    columns : list of ColumnFidelity
    worst_pairs : list of PairFidelity
        Up to five pairs whose association changed most, the worst first.
    links : dict
        Each link's description, and the share of synthetic rows that break it.
    real_correlations, synthetic_correlations : ndarray of shape (n_numeric, n_numeric)
    real_associations, synthetic_associations : ndarray of shape (n_associated, n_associated)
    association_changes : ndarray of shape (n_associated, n_associated)
        The part of each difference that counts in ``association_error``.
    associated_columns : list
        Their names. A one-hot group counts as one column.
    distance_percentiles, spacing_percentiles : ndarray of shape (101,)
        Of the distances behind ``closest_real_distance`` and ``real_spacing``.
    notes : list of str
    """

    flagged: list[str]
    fresh: dict[str, float]
    limits: dict[str, float]
    n_real: int
    n_synthetic: int
    n_holdout: int
    variance_error: float
    variance_kept: float
    correlation_error: float
    association_error: float
    distribution_error: float
    missing_error: float
    detection_auc: float
    out_of_range: float
    broken_links: float
    exact_copies: float
    category_copies: float
    near_copies: float
    repeated_identifiers: float
    closest_real_distance: float
    real_spacing: float
    closer_to_training: float
    columns: list[ColumnFidelity]
    worst_pairs: list[PairFidelity]
    links: dict[str, float]
    real_correlations: Array
    synthetic_correlations: Array
    real_associations: Array
    synthetic_associations: Array
    association_changes: Array
    associated_columns: list[object]
    distance_percentiles: Array
    spacing_percentiles: Array
    notes: list[str]

    @property
    def verdict(self) -> str:
        return pages.report_verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """Return all attributes as plain Python values."""
        return {"verdict": self.verdict} | {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in asdict(self).items()
        }

    def plot(self, *, axes: "figures.Panels | None" = None) -> "figures.Panels":
        """Draw columns, pairs of columns and novelty on three axes, and return the axes."""
        return figures.draw_report(self, axes)

    def __repr__(self) -> str:
        return rendering.as_text(pages.report_page(self))

    def _repr_html_(self) -> str:
        return rendering.as_html(pages.report_page(self))
