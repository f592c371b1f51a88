"""Look many values up in one sorted array, several times faster than a binary search does."""

import numpy as np

from .types import Array

_BUCKETS_PER_BOUNDARY = 16
# 1 MB of buckets fits the second-level cache.
_MOST_BUCKETS = 2**18


class BucketSearch:
    """Cuts the range into equal buckets. Most hold no boundary, and so have only one answer."""

    def __init__(self, boundaries: Array) -> None:
        self._boundaries = boundaries
        self._n_buckets = min(_MOST_BUCKETS, _BUCKETS_PER_BOUNDARY * len(boundaries))
        low, high = map(float, boundaries[[0, -1]] if len(boundaries) else (0, 0))
        self._low = low
        self._scale = self._n_buckets / max(high - low, 1e-100)
        counts = np.bincount(self._buckets(boundaries), minlength=self._n_buckets + 3)
        self._answers = np.where(counts, -1, np.cumsum(counts)).astype(np.int32)

    def count_up_to(self, values: Array) -> Array:
        """``searchsorted(boundaries, values, side="right")``."""
        counts = self._answers.take(self._buckets(values)).astype(np.intp, order="C")
        undecided = np.flatnonzero(counts < 0)
        counts.put(undecided, np.searchsorted(self._boundaries, values.take(undecided), "right"))
        return counts

    def _buckets(self, values: Array) -> Array:
        """Never decreasing in the value, whatever the rounding. NaN goes last, as it sorts."""
        places = (values - self._low) * self._scale
        places += 1
        return np.maximum(np.fmin(places, self._n_buckets + 2, out=places), 0, out=places).astype(
            np.intp
        )
