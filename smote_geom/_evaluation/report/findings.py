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


@dataclass(frozen=True)
class EffectFidelity:
    """A coefficient in each table, from regressing ``outcome`` on all other columns.

    A number enters as its rank from 0 to 1, and a level as a dummy. So 0.1 for a level moves a
    numeric outcome by ten percentiles. If ``is_adjusted`` is false, the other columns were left
    out, because the change only shows without them.
    """

    outcome: str
    predictor: str
    real: float
    synthetic: float
    is_adjusted: bool


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The figures that :class:`FidelityReport` describes, apart from how they are shown."""

    flagged: list[str]
    culprits: dict[str, list[tuple[object, ...]]]
    fresh: dict[str, float]
    limits: dict[str, float]
    n_real: int
    n_synthetic: int
    n_holdout: int
    variance_error: float
    variance_kept: float
    correlation_error: float
    association_error: float
    effects_kept: float
    distribution_error: float
    missing_error: float
    detection_auc: float
    out_of_range: float
    broken_links: float
    exact_copies: float
    category_copies: float
    near_copies: float
    repeated_identifiers: float
    repeated_rare_values: float
    closest_real_distance: float
    real_spacing: float
    closer_to_training: float
    membership_auc: float
    columns: list[ColumnFidelity]
    worst_pairs: list[PairFidelity]
    worst_effects: list[EffectFidelity]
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


def worst_columns(findings: Findings) -> list[ColumnFidelity]:
    """All columns: those that fail a test of their own first, and then the most distant."""
    failed = [
        names[0] for found in findings.culprits.values() for names in found if len(names) == 1
    ]

    def badness(column: ColumnFidelity) -> tuple[bool, float]:
        distance = 0 if math.isnan(column.distance) else column.distance
        gaps = abs(column.synthetic_missing - column.real_missing)
        return column.name in failed, max(distance, gaps)

    return sorted(findings.columns, key=badness, reverse=True)
