"""How far the statistics of new rows are from the real ones. Arguments are a coding's cells."""

from dataclasses import replace

import numpy as np

from .._space import ColumnStatistics
from .._utils import Array, Matrix, spread_positions
from .coding import Coding

MOST_CORRELATED_COLUMNS = 200


def mean_of_defined(values: Array) -> float:
    values = values[np.isfinite(values)]
    return float(values.mean()) if len(values) else np.nan


def deviations(numbers: Matrix) -> Array:
    """The standard deviations of all present cells, and NaN for a column that has none."""
    statistics = replace(ColumnStatistics.of(numbers), subset=numbers)
    return np.where(np.isnan(statistics.low), np.nan, statistics.deviations())


def variance_ratios(real: Matrix, new: Matrix) -> Array:
    """New variance over real variance, for the columns where that is defined."""
    if not real.shape[1]:
        return np.empty(0)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        ratios = (deviations(new) / deviations(real)) ** 2
    return ratios[np.isfinite(ratios)]


def variance_error(real: Matrix, new: Matrix) -> float:
    return mean_of_defined(np.abs(variance_ratios(real, new) - 1))


def variance_kept(real: Matrix, new: Matrix) -> float:
    """The median ratio. It shows a general shrinkage that one heavy tail hides in the mean."""
    ratios = variance_ratios(real, new)
    return float(np.median(ratios)) if len(ratios) else np.nan


def correlations(numbers: Array) -> Array:
    """Pearson correlations over the rows that have both cells; NaN where there is none."""
    present = ~np.isnan(numbers)
    # Subtracting a real cell first keeps the digits, and makes a constant column exactly 0.
    anchor = numbers[present.argmax(axis=0), np.arange(numbers.shape[1])]
    values = np.where(present, numbers - anchor, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        values /= np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
        # Without gaps, one column of weights stands for all.
        weights = (present[:, :1] if present.all() else present).astype(float)
        counts, sums = weights.T @ weights, values.T @ weights
        variances = (values**2).T @ weights - sums**2 / counts
        covariances = values.T @ values - sums * sums.T / counts
        scales = np.sqrt(variances * variances.T)
        return np.clip(np.where(scales > 0, covariances / scales, np.nan), -1, 1)


def pair_error(real: Array, new: Array) -> float:
    """The mean absolute difference between two symmetric matrices, off the diagonal."""
    return mean_of_defined(np.abs(real - new)[np.triu_indices(len(real), 1)])


def correlation_error(real: Array, new: Array) -> float:
    return pair_error(correlations(real), correlations(new))


def correlated_columns(coding: Coding) -> Array:
    """The numeric columns, or an even sample of them where all pairs would cost too much."""
    return coding.numeric[spread_positions(len(coding.numeric), MOST_CORRELATED_COLUMNS)]


def missing_error(real: Array, new: Array) -> float:
    return mean_of_defined(np.abs(np.isnan(real).mean(axis=0) - np.isnan(new).mean(axis=0)))


def column_distances(real: Array, new: Array, is_category: Array) -> Array:
    """Each column's KS statistic, or for a category its total variation, over present cells."""
    distances = np.full(len(is_category), np.nan)
    for index, columns in enumerate(zip(real.T, new.T, strict=True)):
        first, second = (np.sort(cells[~np.isnan(cells)]) for cells in columns)
        if len(first) and len(second):
            # A stable sort merges two sorted runs in one pass.
            values = np.concatenate([first, second])
            order = np.argsort(values, kind="stable")
            ends = np.flatnonzero(np.diff(values[order], append=np.inf))
            n_first = np.cumsum(order < len(first))[ends]
            gaps = n_first / len(first) - (ends + 1 - n_first) / len(second)
            total_variation = np.abs(np.diff(gaps, prepend=0)).sum() / 2
            distances[index] = total_variation if is_category[index] else np.abs(gaps).max()
    return distances
