"""What a comparison of two tables found."""

import math
from dataclasses import dataclass

import numpy as np

from ..._utils import Array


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
class Findings:
    """The figures that :class:`FidelityReport` describes, apart from how they are shown."""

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


def most_distant(columns: list[ColumnFidelity], count: int) -> list[ColumnFidelity]:
    if len(columns) <= count:
        return columns
    return sorted(columns, key=lambda c: 0 if math.isnan(c.distance) else -c.distance)[:count]
