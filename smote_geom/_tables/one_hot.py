"""Find the one-hot groups among a table's flags, in time linear in the flags that are on."""

import numpy as np
from scipy import sparse

from .._utils import Array, Matrix
from .column_types import Flags

# Flags that are never on together form a group only if independent ones would have been so
# this often. The chance of an accident is then about exp(-15).
_EXPECTED_OVERLAPS = 15


def flags_on(numbers: Matrix, off_values: Array) -> Matrix:
    """Which flags are on, in the storage of ``numbers``. Zero is always off."""
    if isinstance(numbers, np.ndarray):
        return (numbers != off_values) & (numbers != 0)
    on = numbers.astype(bool)
    on.data &= numbers.data != off_values[numbers.indices]
    on.eliminate_zeros()
    return on


def group_flags(positions: Array, numbers: Matrix, off_values: Array, complete_only: bool) -> Flags:
    """Group neighbouring flags, as encoders write them. ``numbers`` holds the flags' columns."""
    on = flags_on(numbers, off_values)
    n_rows, n_flags = on.shape
    counts = on.sum(axis=0)
    earliest = _earliest_starts(on)
    before = np.cumsum(counts) - counts
    # A complete group is a run with no overlap whose counts add up to the number of rows.
    starts = np.searchsorted(before, before + counts - n_rows)
    ends = np.flatnonzero((starts >= earliest) & (before[starts] == before + counts - n_rows))
    joins_previous, is_complete = np.zeros((2, n_flags), bool)
    for end in ends:
        if not is_complete[starts[end]]:
            joins_previous[starts[end] + 1 : end + 1] = is_complete[starts[end] : end + 1] = True
    kept = is_complete if complete_only else np.ones(n_flags, bool)
    if not complete_only:
        for run in _runs_with_a_dropped_level(earliest, is_complete):
            shares = counts[run] / n_rows
            if n_rows * (shares.sum() ** 2 - shares @ shares) / 2 >= _EXPECTED_OVERLAPS:
                joins_previous[run.start + 1 : run.stop] = True
    is_first = ~joins_previous[kept]
    return Flags(
        positions[kept], off_values[kept], np.cumsum(is_first) - 1, is_complete[kept][is_first]
    )


def _earliest_starts(on: Matrix) -> Array:
    """For each flag, the start of the longest run up to it in which no two are on together."""
    on = sparse.csr_array(on)
    previous = np.roll(on.indices, 1)
    previous[on.indptr[:-1][np.diff(on.indptr) > 0]] = -1
    latest_overlap = np.full(on.shape[1], -1, previous.dtype)
    np.maximum.at(latest_overlap, on.indices, previous)
    return np.maximum.accumulate(latest_overlap) + 1


def _runs_with_a_dropped_level(earliest: Array, is_taken: Array) -> list[slice]:
    runs, start = [], 0
    for flag, (first, taken) in enumerate(zip(earliest.tolist(), is_taken.tolist(), strict=True)):
        if taken or first > start:
            runs.append(slice(start, flag))
            start = flag + taken
    return [run for run in [*runs, slice(start, len(earliest))] if run.stop - run.start > 1]
