"""Judge a simulated table against real rows. Nothing here uses smote_geom."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import pairwise_distances_argmin, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

N_FOR_DISTANCES = 4_000
N_BINS = 8
MOST_DUMMIES = 11
CLEAR_T_STATISTIC = 4


class Judge:
    """Holds a table's two halves as floats, with levels numbered and the label last."""

    def __init__(self, training, holdout):
        both = pd.concat([_joined(*training), _joined(*holdout)])
        self._levels = {
            name: pd.Index(both[name].unique())
            for name in both
            if not pd.api.types.is_numeric_dtype(both[name]) or name == both.columns[-1]
        }
        self._is_category = both.columns.isin(self._levels)
        self.training, self.holdout = self.encode(*training), self.encode(*holdout)

    def encode(self, X, y):
        columns = [
            self._levels[name].get_indexer(column) if name in self._levels else column
            for name, column in _joined(X, y).items()
        ]
        return np.column_stack(columns).astype(float)

    def detection_auc(self, new):
        """How well boosting tells new rows from the holdout, by cross-validation."""
        rows = np.vstack([self.holdout, new])
        is_new = np.arange(len(rows)) >= len(self.holdout)
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        model = _boosting(self._is_category)
        chances = cross_val_predict(model, rows, is_new, cv=folds, method="predict_proba")
        return roc_auc_score(is_new, chances[:, 1])

    def trained_auc(self, new):
        """Boosting learns the label from new rows, and is tested on the holdout, class by class."""
        if len(np.unique(new[:, -1])) == 1:
            return 0.5
        model = _boosting(self._is_category[:-1]).fit(new[:, :-1], new[:, -1])
        chances, labels = model.predict_proba(self.holdout[:, :-1]), self.holdout[:, -1]
        pairs = zip(model.classes_, chances.T, strict=True)
        aucs = [roc_auc_score(labels == one, chance) for one, chance in pairs if one in labels]
        return np.mean(aucs)

    def effects_kept(self, new):
        """Regress each column on all others, and compare the coefficients with the training rows'.

        Numbers count as ranks, and categories as dummies. Among the coefficients whose real |t|
        exceeds 4, return the median ratio for two numbers, one of each, and two categories.
        """
        (owners, real), (_, new) = self._terms(self.training), self._terms(new)
        ratios = [[], [], []]
        for column in np.unique(owners):
            is_own = owners == column
            (expected, t_statistics), (found, _) = (_regress(one, is_own) for one in (real, new))
            kinds = 1 * self._is_category[owners[~is_own]] + self._is_category[column]
            for kind, some in enumerate(ratios):
                is_clear = (np.abs(t_statistics) > CLEAR_T_STATISTIC) & (kinds == kind)[:, None]
                some.extend(found[is_clear] / expected[is_clear])
        return [np.median(some) if len(some) >= 3 else np.nan for some in ratios]

    def closer_to_training(self, new):
        """The share of new rows whose nearest real row is a training row. A tie counts half."""
        points = self._points(new[:: -(-len(new) // N_FOR_DISTANCES)])
        to_training, to_holdout = (
            np.linalg.norm(points - real[pairwise_distances_argmin(points, real)], axis=1)
            for real in map(self._points, (self.training, self.holdout[: len(self.training)]))
        )
        return np.where(np.isclose(to_training, to_holdout), 0.5, to_training < to_holdout).mean()

    def exact_copies(self, new):
        training = {row.tobytes() for row in self.training}
        return np.mean([row.tobytes() in training for row in new])

    def shape_error(self, new):
        """The mean over columns of the KS distance, or of total variation for a category."""
        real, new = (np.nan_to_num(rows, nan=np.inf).T for rows in (self.holdout, new))
        errors = [
            _total_variation(one, other) if is_category else ks_distance(one, other)
            for one, other, is_category in zip(real, new, self._is_category, strict=True)
        ]
        return np.mean(errors)

    def pair_error(self, new):
        """The mean error of Cramér's V over pairs of columns, with numbers cut into bins."""
        real, new = (
            np.array([_cramers_v(*pair) for pair in combinations(self._binned(rows), 2)])
            for rows in (self.holdout, new)
        )
        return np.abs(real - new).mean()

    def _points(self, rows):
        """Standardized numbers, a mark for each missing number, and one-hot categories."""
        real = np.vstack([self.training, self.holdout])[:, ~self._is_category]
        numbers, spreads = rows[:, ~self._is_category], np.nanstd(real, axis=0)
        scaled = (numbers - np.nanmean(real, axis=0)) / np.where(spreads > 0, spreads, 1)
        parts = [np.nan_to_num(scaled), np.isnan(numbers)[:, np.isnan(real).any(axis=0)]]
        for codes, levels in zip(rows.T[self._is_category], self._levels.values(), strict=True):
            parts.append(codes[:, None] == np.arange(len(levels)))
        return np.hstack(parts)

    def _terms(self, rows):
        """The column that each term of a regression stands for, and the terms' covariances."""
        terms = []
        for column, (cells, real) in enumerate(zip(rows.T, self.training.T, strict=True)):
            if self._is_category[column]:
                levels, counts = np.unique(real, return_counts=True)
                common = levels[np.argsort(-counts, kind="stable")][1 : 1 + MOST_DUMMIES]
                terms += [(column, cells == level) for level in common]
            else:
                terms.append((column, rankdata(np.nan_to_num(cells, nan=-np.inf)) / len(cells)))
        owners, values = zip(*terms, strict=True)
        # A trace of ridge settles columns that repeat one another.
        return np.array(owners), (np.cov(values) + 1e-7 * np.eye(len(terms)), len(rows))

    def _binned(self, rows):
        for column, real, is_category in zip(
            rows.T, self.training.T, self._is_category, strict=True
        ):
            if not is_category:
                edges = np.unique(np.nanquantile(real, np.arange(1, N_BINS) / N_BINS))
                column = np.where(np.isnan(column), -1, np.searchsorted(edges, column))
            yield np.unique(column, return_inverse=True)[1]


def ks_distance(one, other):
    """The largest gap between two distribution functions. SciPy's also finds a slow p-value."""
    one, other = np.sort(one), np.sort(other)
    if len(one) > len(other):
        one, other = other, one
    # Between two values of the shorter sample, the gap is largest at one end.
    gaps = [
        one.searchsorted(one, side) / len(one) - other.searchsorted(one, side) / len(other)
        for side in ("left", "right")
    ]
    return np.abs(gaps).max()


def _regress(moments, is_outcome):
    """Coefficients of some terms on the others, and their t statistics."""
    covariances, n_rows = moments
    crossed = covariances[np.ix_(~is_outcome, is_outcome)]
    inverse = np.linalg.inv(covariances[np.ix_(~is_outcome, ~is_outcome)])
    coefficients = inverse @ crossed
    noise = np.diag(covariances)[is_outcome] - (crossed * coefficients).sum(axis=0)
    variances = np.outer(np.diag(inverse), noise) / max(n_rows - len(inverse), 1)
    return coefficients, coefficients / np.sqrt(variances)


def _joined(X, y):
    return pd.concat([X, y], axis=1)


def _boosting(is_category):
    return HistGradientBoostingClassifier(categorical_features=is_category, random_state=0)


def _total_variation(one, other):
    shares = [pd.Series(codes).value_counts(normalize=True) for codes in (one, other)]
    return shares[0].sub(shares[1], fill_value=0).abs().sum() / 2


def _cramers_v(one, other):
    shape = one.max() + 1, other.max() + 1
    counts = np.bincount(one * shape[1] + other, minlength=np.prod(shape)).reshape(shape)
    chi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return np.sqrt(max(chi_squared, 0) / max(min(shape) - 1, 1))
