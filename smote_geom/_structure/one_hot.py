"""Find the one-hot groups among a table's flags, mostly in time linear in the flags that are on."""

import numpy as np
from scipy.special import gammaln

from .._utils import Array, Matrix, blocks, dense, entry_rows
from .column_types import Flags

# Flags that are never on together form a group only if independent ones would give so good a
# group, anywhere in the table, with a chance below exp(-12).
_ENOUGH_EVIDENCE = 12
# Flags that are not neighbours are compared in pairs, so only the first so many.
_MOST_SCATTERED = 500


def flags_on(numbers: Matrix, off_values: Array) -> Matrix:
    """Which flags are on, in the storage of ``numbers``. Zero and NaN are always off."""
    if isinstance(numbers, np.ndarray):
        return (numbers != off_values) & (numbers != 0) & (numbers == numbers)
    on = numbers.astype(bool)
    on.data &= (numbers.data != off_values[numbers.indices]) & (numbers.data == numbers.data)
    on.eliminate_zeros()
    return on


def group_flags(positions: Array, numbers: Matrix, off_values: Array) -> Flags:
    """``numbers`` holds the flags' columns. Encoders write neighbours, so those are tried first."""
    on = flags_on(numbers, off_values)
    n_rows, n_flags = on.shape
    counts = on.sum(axis=0)
    earliest = _earliest_starts(on)
    before = np.cumsum(counts) - counts
    # A complete group is a run with no overlap whose counts add up to the number of rows.
    starts = np.searchsorted(before, before + counts - n_rows)
    ends = np.flatnonzero((starts >= earliest) & (before[starts] == before + counts - n_rows))
    leaders, is_complete = np.arange(n_flags), np.zeros(n_flags, bool)
    for end in ends:
        if not is_complete[starts[end]]:
            leaders[starts[end] : end + 1], is_complete[starts[end] : end + 1] = starts[end], True
    for run in _runs_with_a_dropped_level(earliest, is_complete):
        if _is_no_accident(counts[run], n_rows, n_flags, are_neighbors=True):
            leaders[run] = run.start
    _join_scattered(leaders, np.flatnonzero(~is_complete)[:_MOST_SCATTERED], on, counts)
    groups = np.unique(leaders, return_inverse=True)[1]
    return Flags(positions, off_values, groups, np.bincount(groups, counts) == n_rows)


def _is_no_accident(counts: Array, n_rows: int, n_candidates: int, are_neighbors: bool) -> bool:
    """Weigh the chance that independent flags never meet against the groups to choose from."""
    n_free = n_rows - np.cumsum(counts) + counts
    surprise = (_log_choices(n_rows, counts) - _log_choices(n_free, counts)).sum()
    choices = np.log(n_candidates) if are_neighbors else _log_choices(n_candidates, len(counts))
    return bool(surprise > _ENOUGH_EVIDENCE + choices)


def _log_choices(total: Array | int, chosen: Array | int) -> Array:
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


def _join_scattered(leaders: Array, flags: Array, on: Matrix, counts: Array) -> None:
    """Give one leader to groups among ``flags`` that are never on together, commonest first."""
    # A run that the limit cut in two is left as it is.
    flags = flags[~np.isin(leaders[flags], np.delete(leaders, flags))]
    units, unit_of = np.unique(leaders[flags], return_inverse=True)
    if len(units) < 2:
        return
    overlaps = np.zeros((len(units),) * 2, bool)
    for part in blocks(on.shape[0], 2**12):
        marks = dense(on[part][:, flags]).astype(np.float32)
        first, second = np.nonzero(marks.T @ marks)
        overlaps[unit_of[first], unit_of[second]] = True
        if overlaps.all():
            return
    sizes = np.bincount(unit_of, counts[flags])
    by_size = np.argsort(-sizes, kind="stable")
    overlaps, is_free = overlaps[np.ix_(by_size, by_size)], np.ones(len(units), bool)
    for unit in range(len(units)):
        members, fits = [unit], is_free & ~overlaps[unit] & is_free[unit]
        while fits.any():
            members.append(int(fits.argmax()))
            fits &= ~overlaps[members[-1]]
        if len(members) > 1 and _is_no_accident(
            sizes[by_size[members]], on.shape[0], len(units), are_neighbors=False
        ):
            is_free[members] = False
            leaders[flags[np.isin(unit_of, by_size[members])]] = units[by_size[members]].min()


def _earliest_starts(on: Matrix) -> Array:
    """For each flag, the start of the longest run up to it in which no two are on together."""
    if isinstance(on, np.ndarray):
        rows, flags = np.divmod(np.flatnonzero(on), on.shape[1])
    else:
        rows, flags = entry_rows(on), on.indices.astype(np.intp)
    latest_overlap = np.full(on.shape[1], -1)
    np.maximum.at(latest_overlap, flags[1:], np.where(rows[1:] == rows[:-1], flags[:-1], -1))
    return np.maximum.accumulate(latest_overlap) + 1


def _runs_with_a_dropped_level(earliest: Array, is_taken: Array) -> list[slice]:
    runs, start = [], 0
    for flag, (first, taken) in enumerate(zip(earliest.tolist(), is_taken.tolist(), strict=True)):
        if taken or first > start:
            runs.append(slice(start, flag))
            start = flag + taken
    return [run for run in [*runs, slice(start, len(earliest))] if run.stop - run.start > 1]
