"""Other ways to simulate a labelled table. Each takes (X, y, n_rows, rng) and returns (X, y).

Every new cell is a real cell, so a peer only decides which row each cell comes from.
"""

import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

# The default of R's synthpop
LEAF_SIZE = 5
MOST_LEVELS = 20


def gaussian_copula(X, y, n_rows, rng):
    """One copula for each class. Levels are ordered by name, and a missing cell comes last."""
    values = np.column_stack([_floats(X[name]) for name in X])
    values = np.nan_to_num(values, nan=np.inf)
    classes, label_rows = pd.factorize(y)[0], rng.integers(len(y), size=n_rows)
    sources = np.empty((n_rows, X.shape[1]), int)
    for index in range(classes.max() + 1):
        real, new = np.flatnonzero(classes == index), classes[label_rows] == index
        sources[new] = real[copula_sources(values[real], new.sum(), rng)]
    return _cells(X, y, [*sources.T, label_rows])


def copula_sources(values, n_rows, rng):
    """The row that each new cell comes from, of shape (n_rows, n_columns)."""
    scores = stats.norm.ppf(stats.rankdata(values, axis=0) / (len(values) + 1))
    correlations = pd.DataFrame(scores).corr().fillna(0).to_numpy(copy=True)
    np.fill_diagonal(correlations, 1)
    normal = rng.multivariate_normal(np.zeros(values.shape[1]), correlations, n_rows)
    ranks = np.minimum(stats.norm.cdf(normal) * len(values), len(values) - 1).astype(int)
    return np.take_along_axis(np.argsort(values, axis=0), ranks, axis=0)


def sequential_cart(X, y, n_rows, rng):
    """The method of R's synthpop (Nowok, Raab and Dibben, 2016).

    A tree predicts each column from those before it, and a new row takes the cell of a random real
    row in its leaf. A number with gaps takes two trees: whether it is missing, then its value.
    """
    # The label comes last, which scored better than first.
    columns = [*(X[name] for name in X), y]
    predictors = [_predictors(column) for column in columns]
    real = np.asfortranarray(np.hstack(predictors))
    new = np.empty((n_rows, real.shape[1]), np.float32)
    sources, width = [], 0
    for column, block in zip(columns, predictors, strict=True):
        before, new_before, values = real[:, :width], new[:, :width], _floats(column)
        if not width:
            rows = rng.integers(len(X), size=n_rows)
        elif not pd.api.types.is_numeric_dtype(column):
            rows = _from_leaves(DecisionTreeClassifier, before, values, new_before, rng)
        elif not (missing := np.isnan(values)).any():
            rows = _from_leaves(DecisionTreeRegressor, before, values, new_before, rng)
        else:
            rows = _from_leaves(DecisionTreeClassifier, before, missing, new_before, rng)
            known, wanted = np.flatnonzero(~missing), ~missing[rows]
            arguments = before[known], values[known], new_before[wanted], rng
            rows[wanted] = known[_from_leaves(DecisionTreeRegressor, *arguments)]
        new[:, width : width + block.shape[1]] = block[rows]
        width += block.shape[1]
        sources.append(rows)
    return _cells(X, y, sources)


def adversarial_forest(X, y, n_rows, rng):
    """arfpy's adversarial random forest (Watson, Blesch, Kapar and Wright, 2023).

    It takes no missing cell, and draws numbers that no column would hold. So a gap becomes a flag,
    a number of few values a category, and each number drawn the nearest real one.
    """
    from arfpy.arf import arf

    columns, table = [_floats(column) for column in (*(X[name] for name in X), y)], {}
    is_number = [*(pd.api.types.is_numeric_dtype(X[name]) for name in X), False]
    for index, values in enumerate(columns):
        if not is_number[index] or len(np.unique(values)) <= MOST_LEVELS:
            table[f"level {index}"] = pd.Categorical(np.unique(values, return_inverse=True)[1])
            continue
        table[f"number {index}"] = np.nan_to_num(values, nan=np.nanmedian(values))
        if np.isnan(values).any():
            table[f"gap {index}"] = pd.Categorical(np.isnan(values))
    np.random.seed(rng.integers(2**31))  # noqa: NPY002, since arfpy draws from the global state
    # It calls a function that NumPy has since renamed.
    with warnings.catch_warnings(action="ignore"), patch.object(np, "in1d", np.isin, create=True):
        # It looks columns up by name and by position alike.
        model = arf(pd.DataFrame(table).set_axis(range(len(table)), axis=1), verbose=False)
        model.forde()
        if len(model.params):
            # It fails on a leaf whose numbers are all equal.
            model.params["sd"] = model.params["sd"].fillna(0).clip(lower=1e-6)
        new = model.forge(n_rows).set_axis(list(table), axis=1)
    sources = []
    for index, values in enumerate(columns):
        levels, rows = np.unique(values, return_index=True)
        if f"level {index}" in new:
            sources.append(rows[new[f"level {index}"].to_numpy(int)])
            continue
        levels = levels[~np.isnan(levels)]
        nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, new[f"number {index}"])
        sources.append(rows[np.where(new.get(f"gap {index}", False), -1, nearest)])
    return _cells(X, y, sources)


def _from_leaves(tree_type, real, target, new, rng):
    """For each new row, a random real row of the same leaf."""
    tree = tree_type(min_samples_leaf=LEAF_SIZE, random_state=0).fit(real, target)
    leaves, new_leaves = tree.apply(real), tree.apply(new)
    sizes = np.bincount(leaves)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(leaves, kind="stable")[starts[new_leaves] + rng.integers(sizes[new_leaves])]


def _floats(column):
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float)
    return pd.factorize(column, sort=True, use_na_sentinel=False)[0].astype(float)


def _predictors(column):
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float32)[:, None]
    return pd.get_dummies(column, dummy_na=column.hasnans).to_numpy(np.float32)


def _cells(X, y, sources):
    """``sources`` holds the rows for each column, and then for the label."""
    *columns, label = (
        column.iloc[rows].reset_index(drop=True)
        for column, rows in zip([*(X[name] for name in X), y], sources, strict=True)
    )
    return pd.concat(columns, axis=1), label
