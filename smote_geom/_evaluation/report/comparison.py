"""Measure how closely a synthetic table follows a real one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..._io import ColumnSelection, FixedSubset, Table, TypeChoice, read_table
from ..._structure import CATEGORY, MOST_VARIABLES, Link, RangeByLevel, find_links, infer_types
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
from ..closest import MOST_QUERIES, Closest
from ..coding import Coding
from ..noise import Score, share_score
from ..pairs import MOST_ASSOCIATION_ROWS
from . import novelty, page, repeats, validity
from .columns import ColumnComparison
from .detection import FEWEST_DETECTION_ROWS, MOST_DETECTION_ROWS, detection_auc
from .effects import MOST_EFFECT_ROWS, MOST_TERMS, Terms, compare_effects
from .relations import PairComparison
from .result import FidelityReport
from .significance import surprise_limit

_FRESH_ROWS_BEYOND_A_RANGE = 0.02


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
        read_table(synthetic, None, "synthetic", spellings={}),
        *([] if holdout is None else [read_table(holdout, None, "holdout", spellings={})]),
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
        columns = ColumnComparison(self.coding, self.real, self.new)
        terms = Terms.of(self.coding, self.real, self.new)
        pairs = PairComparison(self.coding, self.real, self.new, terms)
        self.scores |= columns.scores | pairs.scores
        self.scores["effects_kept"], worst_effects = compare_effects(terms, pairs.changed_levels)
        broken_shares = self.check_links(links)
        self.count_copies()
        distances, spacings = self.measure_distances()
        self.detect()
        scores = self.scores
        return FidelityReport(
            flagged=[name for name, score in scores.items() if score.is_flagged],
            culprits={name: score.culprits for name, score in scores.items() if score.culprits},
            fresh={name: score.fresh for name, score in scores.items()},
            limits={name: score.limit for name, score in scores.items()},
            n_real=len(self.real),
            n_synthetic=len(self.new),
            n_holdout=0 if self.holdout is None else len(self.holdout),
            real_spacing=scores["closest_real_distance"].fresh,
            columns=columns.columns,
            worst_pairs=pairs.worst_pairs(),
            worst_effects=worst_effects,
            links=broken_shares,
            real_correlations=pairs.correlations[0],
            synthetic_correlations=pairs.correlations[1],
            real_associations=pairs.associations.real,
            synthetic_associations=pairs.associations.new,
            association_changes=pairs.associations.changes,
            associated_columns=terms.names,
            distance_percentiles=np.percentile(distances, range(101)),
            spacing_percentiles=np.percentile(spacings, range(101)),
            notes=self.notes(terms),
            **{name: score.value for name, score in scores.items()},
        )

    def check_links(self, links: list[Link]) -> dict[str, float]:
        if not links:
            self.scores["broken_links"] = Score(0.0, 0.0)
            return {}
        fresh = self.real if self.holdout is None else self.holdout
        broken, fresh_broken = (
            validity.broken_rows(links, self.coding, self.real, cells)
            for cells in (self.new, fresh)
        )
        # Without a holdout, nothing shows how often fresh rows leave a range of a few real ones.
        is_range = [isinstance(one, RangeByLevel) and (one.lows < one.highs).any() for one in links]
        allowances = np.array(is_range) * (
            _FRESH_ROWS_BEYOND_A_RANGE if self.holdout is None else 0
        )
        # One link's breaks would hide among those of many others.
        n_deviations, shares, culprits = surprise_limit(len(links)), broken.mean(axis=1), []
        for index in np.argsort(-shares, kind="stable").tolist():
            limit = share_score(broken[index], fresh_broken[index], n_deviations).limit
            if shares[index] > limit + allowances[index]:
                positions = links[index].columns.tolist()
                culprits.append(tuple(self.coding.schema.names[at] for at in positions))
        score = share_score(broken.max(axis=0), fresh_broken.max(axis=0))
        self.scores["broken_links"] = replace(
            score,
            limit=score.limit + float(allowances.sum()),
            culprits=list(dict.fromkeys(culprits)),
        )
        return {link.description: share for link, share in zip(links, shares.tolist(), strict=True)}

    def count_copies(self) -> None:
        coding, n_real = self.coding, len(self.real)
        cells = coding.exact_cells(self.tables[:2], [self.real, self.new])
        is_category = coding.schema.is_category | (coding.types.codes == CATEGORY)
        categories = coding.compared[is_category[coding.compared]]
        self.scores.update(
            exact_copies=novelty.exact_copies(cells[:, coding.compared], n_real),
            category_copies=novelty.category_copies(cells[:, categories], n_real),
        )
        names, identifiers, others = coding.schema.names, coding.identifiers, coding.compared
        # Renumbered cells no longer show the gaps between values.
        is_kept = ~(np.abs(cells[:n_real] - self.real) > 0).any(axis=0)
        self.scores["repeated_identifiers"] = repeats.repeated_identifiers(
            cells[:, identifiers], n_real, [names[at] for at in identifiers.tolist()]
        )
        self.scores["repeated_rare_values"] = repeats.repeated_rare_values(
            cells[:, others],
            n_real,
            [names[at] for at in others.tolist()],
            is_number=(is_kept & ~coding.schema.is_category)[others],
        )

    def measure_distances(self) -> tuple[Array, Array]:
        real, new = self.coding.points(self.real), self.coding.points(self.new)
        closest, spacings = Closest.among(real, new), novelty.real_spacings(real)
        self.scores.update(
            near_copies=novelty.near_copies(closest.distances, spacings),
            closest_real_distance=novelty.closest_real_distance(closest.distances, spacings),
        )
        if self.holdout is not None:
            holdout = self.coding.points(self.holdout)
            self.scores.update(
                closer_to_training=novelty.closer_to_training(closest, real, holdout),
                membership_auc=novelty.membership_auc(real, new, holdout),
            )
        return closest.distances, spacings

    def detect(self) -> None:
        if self.holdout is not None:
            compared = self.coding.compared
            self.scores["detection_auc"] = detection_auc(
                self.new[:, compared],
                self.holdout[:, compared],
                np.isin(compared, self.coding.types.coded),
            )

    def notes(self, terms: Terms) -> list[str]:
        sizes = [len(table) for table in self.tables]
        subsamples = [
            ("Distances", MOST_QUERIES, max(sizes)),
            ("Effects", MOST_EFFECT_ROWS, max(sizes[:2])),
            ("Associations", MOST_ASSOCIATION_ROWS, max(sizes[:2])),
            ("Detection scores", MOST_DETECTION_ROWS, min(sizes[1:]) if len(sizes) > 2 else 0),
        ]
        notes = [
            f"{what} come from a subsample of {most:,} rows."
            for what, most, size in subsamples
            if size > most
        ]
        if len(terms.names) == MOST_VARIABLES < len(self.coding.compared):
            notes.append(f"Pairs, effects and links cover the first {MOST_VARIABLES} columns.")
        if len(terms.labels) == MOST_TERMS:
            notes.append(f"Effects cover {MOST_TERMS} terms, leaving out the rarer levels.")
        if len(sizes) > 2 and min(sizes[1:]) < FEWEST_DETECTION_ROWS:
            notes.append(f"Detection needs {FEWEST_DETECTION_ROWS} new and held-out rows each.")
        return notes
