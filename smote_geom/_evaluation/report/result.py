"""The result of ``fidelity_report``."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..._utils import Panels
from .. import rendering
from . import figure, page
from .findings import Findings


class FidelityReport(Findings):
    """The result of :func:`fidelity_report`. A figure that is not defined is NaN.

    Attributes
    ----------
    verdict : str
    flagged : list of str
        The names of the measures that are worse than sampling noise explains.
    culprits : dict
        For flagged measures, what fails a test of its own, the worst first: tuples of one
        column's name, of a pair's names, or of the names in a link.
    fresh, limits : dict
        For each measure: what as many fresh real rows would score, and where noise ends. A
        measure is flagged if it is beyond its limit or has a culprit. The two measures of
        repeats are only tested column by column, and have no limit.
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
    effects_kept : float
        Each column, as ranks or dummies, is regressed on all the others. This is the median of
        ``synthetic coefficient / real coefficient`` where the real ``|t|`` exceeds 4.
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
    repeated_rare_values : float
        The share of synthetic rows with a value that one to four real rows hold, in the column
        where that most exceeds what fresh rows would score. Identifiers are left out.
    closest_real_distance, real_spacing : float
        The median standardized distance to the closest real row, from a synthetic row and
        from another real row.
    closer_to_training : float
        With a holdout: the share of synthetic rows that are nearer to ``real`` than to it,
        corrected so that chance gives 0.5 whatever the sizes.
    membership_auc : float
        With a holdout: the ROC AUC with which the distance to the nearest synthetic row tells
        rows of ``real`` from held-out ones.
    columns : list of ColumnFidelity
    worst_pairs : list of PairFidelity
        Up to five pairs: the flagged ones, then those whose association changed most.
    worst_effects : list of EffectFidelity
        Up to five coefficients: the flagged ones, then the clear ones that changed most.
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

    @property
    def verdict(self) -> str:
        return page.report_verdict(self)

    def to_dict(self) -> dict[str, Any]:
        """Return all attributes as plain Python values."""
        return {"verdict": self.verdict} | {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in asdict(self).items()
        }

    def plot(self, *, axes: Panels | None = None) -> Panels:
        """Draw columns, pairs of columns and novelty on three axes, and return the axes."""
        return figure.draw_report(self, axes)

    def __repr__(self) -> str:
        return rendering.as_text(page.report_page(self))

    def _repr_html_(self) -> str:
        return rendering.as_html(page.report_page(self))
