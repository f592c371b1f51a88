"""Measure how closely a synthetic table follows a real one."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..._io import ColumnSelection, FixedSubset, Table, TypeChoice, read_table
from ..._structure import CATEGORY, MOST_VARIABLES, Link, find_links, infer_types
from ..._utils import (
    COLUMN_SELECTIONS,
    Array,
    Container,
    StrOptions,
    Workers,
    accepts,
    check_covariance_fits,
    check_fits,
    dense,
)
from .. import errors
from ..closest import MOST_QUERIES, Closest
from ..coding import Coding
from ..noise import Score, error_score, share_score
from ..pairs import MOST_ASSOCIATION_ROWS, AssociationChanges, shared_bins
from . import novelty, page, validity
from .detection import FEWEST_DETECTION_ROWS, MOST_DETECTION_ROWS, detection_auc
from .findings import ColumnFidelity, PairFidelity
from .result import FidelityReport

_NAMED_PAIRS = 5
# With very many rows, errors this far above those of fresh rows would otherwise be flagged.
_HARMLESS_VARIANCE_ERROR, _HARMLESS_ERROR = 0.03, 0.005


@accepts(
    categorical_features=COLUMN_SELECTIONS, column_types=[StrOptions({"auto", "dtypes"}), Mapping]
)
def fidelity_report(
    real: Container,
    synthetic: Container,
    *,
    holdout: Container = None,
    categorical_features: ColumnSelection = "auto",
    column_types: TypeChoice = "auto",
) -> FidelityReport:
    """Compare any two tables with the same columns, and flag what noise does not explain.

    Parameters
    ----------
    real, synthetic : array, list, sparse matrix or data frame
        Columns pair up by name if both have names, and otherwise by position.
    holdout : array, list, sparse matrix or data frame, default=None
        Real rows, set aside at random, that ``synthetic`` was not made from.
    categorical_features, column_types : default="auto"
        As in :class:`SmoteSimulator`, for the columns of ``real``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smote_geom import fidelity_report
    >>> X = load_iris().data
    >>> fidelity_report(X[::2], X[1::2]).flagged
    []
    >>> "exact_copies" in fidelity_report(X, X[1::2]).flagged
    True
    """
    tables = [
        read_table(real, categorical_features, "real", column_types),
        read_table(synthetic, None, "synthetic"),
        *([] if holdout is None else [read_table(holdout, None, "holdout")]),
    ]
    schema = tables[0].schema
    check_covariance_fits(len(schema.numeric))
    n_cells = len(schema.names) * sum(map(len, tables))
    check_fits("Dense copies of the tables", 40 * n_cells, "Pass fewer rows or columns.")
    tables[0].check_and_find_missing(Workers())
    subset = FixedSubset.of(tables[0])
    coding = Coding(tables[0], infer_types(subset))
    return _Comparison(coding, tables).report(find_links(subset, coding.types))


class _Comparison:
    """Each step records its measures in ``scores``, and returns the details behind them."""

    def __init__(self, coding: Coding, tables: list[Table]) -> None:
        self.coding, self.tables = coding, tables
        self.real, self.new = dense(coding.real), dense(coding.cells(tables[1]))
        self.holdout = dense(coding.cells(tables[2])) if len(tables) > 2 else None
        self.scores = dict.fromkeys(page.MEASURES, Score())

    def report(self, links: list[Link]) -> FidelityReport:
        columns = self.compare_columns()
        self.compare_variances()
        real_correlations, new_correlations = self.compare_correlations()
        names, associations = self.compare_associations()
        broken_shares = self.check_links(links)
        self.count_copies()
        distances, spacings = self.measure_distances()
        self.detect()
        scores = self.scores
        return FidelityReport(
            flagged=[name for name, score in scores.items() if score.is_flagged],
            fresh={name: score.fresh for name, score in scores.items()},
            limits={name: score.limit for name, score in scores.items()},
            n_real=len(self.real),
            n_synthetic=len(self.new),
            n_holdout=0 if self.holdout is None else len(self.holdout),
            real_spacing=scores["closest_real_distance"].fresh,
            columns=columns,
            worst_pairs=_worst_pairs(names, associations),
            links=broken_shares,
            real_correlations=real_correlations,
            synthetic_correlations=new_correlations,
            real_associations=associations.real,
            synthetic_associations=associations.new,
            association_changes=associations.changes,
            associated_columns=names,
            distance_percentiles=np.percentile(distances, range(101)),
            spacing_percentiles=np.percentile(spacings, range(101)),
            notes=self.notes(len(names)),
            **{name: score.value for name, score in scores.items()},
        )

    def score_error(
        self, value: float, error: Callable[[Array, Array], float], columns: Array
    ) -> Score:
        real = np.ascontiguousarray(self.real[:, columns])
        return error_score(
            value,
            lambda a, b: error(real[a], real[b]),
            len(real),
            len(self.new),
            harmless=_HARMLESS_ERROR,
        )

    def compare_variances(self) -> None:
        real, new = (cells[:, self.coding.numeric] for cells in (self.real, self.new))
        both = np.ascontiguousarray(np.vstack([real, new]))

        def score(error: Callable[[Array, Array], float], n_drawn_from: int) -> Score:
            return error_score(
                error(real, new),
                lambda a, b: error(both[a], both[b]),
                len(real),
                len(new),
                n_drawn_from=n_drawn_from,
                harmless=_HARMLESS_VARIANCE_ERROR,
            )

        # Fresh rows can hold an outlier that the real ones lack. Only splits of both show that.
        among_real, among_both = (score(errors.variance_error, n) for n in (len(real), len(both)))
        limit = float(np.maximum(among_real.limit, among_both.limit))
        self.scores["variance_error"] = replace(among_real, limit=limit)
        kept = errors.variance_kept(real, new)
        if not np.isnan(kept):
            change = score(lambda a, b: abs(errors.variance_kept(a, b) - 1), len(real))
            self.scores["variance_kept"] = Score(
                kept, 1.0, 1 / (1 + change.limit), lower_is_worse=True
            )

    def compare_columns(self) -> list[ColumnFidelity]:
        schema, compared, numeric = self.coding.schema, self.coding.compared, self.coding.numeric
        both, is_category = (self.real, self.new), schema.is_category[compared]
        distances, outside = np.full((2, len(schema.names)), np.nan)
        distances[compared] = errors.column_distances(
            self.real[:, compared], self.new[:, compared], is_category
        )
        self.scores["distribution_error"] = self.score_error(
            errors.mean_of_defined(distances),
            lambda a, b: errors.mean_of_defined(errors.column_distances(a, b, is_category)),
            compared,
        )
        missing = np.array([np.isnan(cells).mean(axis=0) for cells in both])
        gappy = compared[missing[:, compared].any(axis=0)]
        self.scores["missing_error"] = self.score_error(
            errors.missing_error(*(cells[:, gappy] for cells in both)), errors.missing_error, gappy
        )

        new_outside, real_outside = np.zeros(len(self.new), bool), np.zeros(len(self.real), bool)
        for index in compared:
            new_marks, real_marks = validity.outside_cells(
                self.real[:, index], self.new[:, index], schema.is_category[index]
            )
            outside[index] = new_marks.mean()
            new_outside |= new_marks
            real_outside |= real_marks
        self.scores["out_of_range"] = share_score(new_outside, real_outside)

        moments = np.full((4, len(schema.names)), np.nan)
        for row, cells in enumerate(both if len(numeric) else ()):
            moments[row, numeric] = [errors.mean_of_defined(cells[:, at]) for at in numeric]
            moments[row + 2, numeric] = errors.deviations(cells[:, numeric])
        kinds = schema.kinds.astype(object)
        kinds[self.coding.types.identifiers] = "identifier"
        rows = np.vstack([distances, missing, outside, moments]).T.tolist()
        return [
            ColumnFidelity(name, kind, *row)
            for name, kind, row in zip(schema.names, kinds, rows, strict=True)
        ]

    def compare_correlations(self) -> tuple[Array, Array]:
        numeric = self.coding.schema.numeric
        real, new = (errors.correlations(cells[:, numeric]) for cells in (self.real, self.new))
        is_identifier = np.isin(numeric, self.coding.types.identifiers)
        for matrix in (real, new):
            matrix[is_identifier] = matrix[:, is_identifier] = np.nan
        self.scores["correlation_error"] = self.score_error(
            errors.pair_error(real, new),
            errors.correlation_error,
            errors.correlated_columns(self.coding),
        )
        return real, new

    def compare_associations(self) -> tuple[list[object], AssociationChanges]:
        real, new, positions = shared_bins(self.coding, self.real, self.new)
        associations = AssociationChanges.between(real, new)
        both = np.hstack([real, new])

        def error_between(*rows: Array) -> float:
            first, second = (both[:, some] for some in rows)
            return AssociationChanges.between(first, second).error

        # Chance associations depend on each table's size, which only splits of both can match.
        self.scores["association_error"] = error_score(
            associations.error,
            error_between,
            real.shape[1],
            new.shape[1],
            n_drawn_from=both.shape[1],
            typical=np.mean,
            harmless=_HARMLESS_ERROR,
        )
        return [self.coding.name_of(group) for group in positions], associations

    def check_links(self, links: list[Link]) -> dict[str, float]:
        broken = validity.broken_rows(links, self.coding, self.real, self.new)
        if links:
            # No real row breaks a link, so only a holdout can show that fresh ones do.
            fresh = self.real if self.holdout is None else self.holdout
            fresh_broken = validity.broken_rows(links, self.coding, self.real, fresh)
            self.scores["broken_links"] = share_score(broken.max(axis=0), fresh_broken.max(axis=0))
        else:
            self.scores["broken_links"] = Score(0.0, 0.0)
        return dict(
            zip([link.description for link in links], broken.mean(axis=1).tolist(), strict=True)
        )

    def count_copies(self) -> None:
        coding, n_real = self.coding, len(self.real)
        cells = coding.exact_cells(self.tables[:2], [self.real, self.new])
        is_category = coding.schema.is_category | (coding.types.codes == CATEGORY)
        categories = coding.compared[is_category[coding.compared]]
        self.scores.update(
            exact_copies=novelty.exact_copies(cells[:, coding.compared], n_real),
            category_copies=novelty.category_copies(cells[:, categories], n_real),
            repeated_identifiers=novelty.repeated_identifiers(
                cells[:, coding.types.identifiers], n_real
            ),
        )

    def measure_distances(self) -> tuple[Array, Array]:
        holdouts = [] if self.holdout is None else [self.holdout]
        real, new, *others = self.coding.points(self.real, self.new, *holdouts)
        closest, spacings = Closest.among(real, new), novelty.real_spacings(real)
        self.scores.update(
            near_copies=novelty.near_copies(closest.distances, spacings),
            closest_real_distance=novelty.closest_real_distance(closest.distances, spacings),
        )
        if others:
            self.scores["closer_to_training"] = novelty.closer_to_training(closest, real, *others)
        return closest.distances, spacings

    def detect(self) -> None:
        if self.holdout is not None:
            compared = self.coding.compared
            self.scores["detection_auc"] = detection_auc(
                self.new[:, compared],
                self.holdout[:, compared],
                np.isin(compared, self.coding.types.coded),
            )

    def notes(self, n_associated: int) -> list[str]:
        sizes = [len(table) for table in self.tables]
        subsamples = [
            ("Distances", MOST_QUERIES, max(sizes[:2])),
            ("Associations", MOST_ASSOCIATION_ROWS, max(sizes[:2])),
            ("Detection scores", MOST_DETECTION_ROWS, min(sizes[1:]) if len(sizes) > 2 else 0),
        ]
        notes = [
            f"{what} come from a subsample of {most:,} rows."
            for what, most, size in subsamples
            if size > most
        ]
        if n_associated == MOST_VARIABLES < len(self.coding.compared):
            notes.append(f"Associations and links cover the first {n_associated} columns.")
        if len(sizes) > 2 and min(sizes[1:]) < FEWEST_DETECTION_ROWS:
            notes.append(f"Detection needs {FEWEST_DETECTION_ROWS} new and held-out rows each.")
        return notes


def _worst_pairs(names: list[object], found: AssociationChanges) -> list[PairFidelity]:
    pairs = np.argwhere(np.triu(found.changes, 1))
    worst = pairs[np.argsort(-found.changes[*pairs.T], kind="stable")[:_NAMED_PAIRS]]
    return [
        PairFidelity(names[a], names[b], float(found.real[a, b]), float(found.new[a, b]))
        for a, b in worst
    ]
