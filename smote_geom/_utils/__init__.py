"""Plumbing that knows nothing of SMOTE: threads, memory, warnings, parameters and matrices."""

from .bucket_search import BucketSearch
from .caching import cached_property
from .figures import (
    FAINT_COLOR,
    GUIDE_COLOR,
    NEW_COLOR,
    REAL_COLOR,
    SECOND_COLOR,
    Panels,
    legend_below,
    new_axes,
)
from .matrices import (
    LARGEST_VALUE,
    add_rows_in_turn,
    canonical_csr,
    dense,
    entry_rows,
    is_safe_to_square,
    row_size,
    stored_values,
    take_rows,
    with_small_indices,
)
from .memory import check_covariance_fits, check_fits, check_output_fits
from .parameters import (
    COLUMN_SELECTIONS,
    NOT_NEGATIVE,
    POSITIVE,
    SEEDS,
    THREAD_COUNTS,
    Constraints,
    HasMethods,
    Interval,
    Seed,
    StrOptions,
    accepts,
)
from .positions import query_keys, ring_keys, spread_positions, spread_positions_at
from .saving import SavedCompactly, SavedSafely
from .threads import Workers, blocks, progress_bar, shifted, single_threaded_blas
from .types import Array, Container, Matrix
from .warnings import warn

__all__ = [
    "COLUMN_SELECTIONS",
    "FAINT_COLOR",
    "GUIDE_COLOR",
    "LARGEST_VALUE",
    "NEW_COLOR",
    "NOT_NEGATIVE",
    "POSITIVE",
    "REAL_COLOR",
    "SECOND_COLOR",
    "SEEDS",
    "THREAD_COUNTS",
    "Array",
    "BucketSearch",
    "Constraints",
    "Container",
    "HasMethods",
    "Interval",
    "Matrix",
    "Panels",
    "SavedCompactly",
    "SavedSafely",
    "Seed",
    "StrOptions",
    "Workers",
    "accepts",
    "add_rows_in_turn",
    "blocks",
    "cached_property",
    "canonical_csr",
    "check_covariance_fits",
    "check_fits",
    "check_output_fits",
    "dense",
    "entry_rows",
    "is_safe_to_square",
    "legend_below",
    "new_axes",
    "progress_bar",
    "query_keys",
    "ring_keys",
    "row_size",
    "shifted",
    "single_threaded_blas",
    "spread_positions",
    "spread_positions_at",
    "stored_values",
    "take_rows",
    "warn",
    "with_small_indices",
]
