"""Plumbing that knows nothing of SMOTE: threads, memory, warnings, parameters and matrices."""

from .bucket_search import BucketSearch
from .caching import cached_property
from .matrices import (
    LARGEST_VALUE,
    add_rows_in_turn,
    canonical_csr,
    dense,
    entry_rows,
    is_moderate,
    row_size,
    stored_values,
    take_rows,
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
    check_parameters,
)
from .pickling import SavedCompactly
from .positions import query_keys, ring_keys, spread_positions
from .threads import Workers, blocks, shifted, single_threaded_blas
from .types import Array, Container, Matrix
from .warnings import warn

__all__ = [
    "COLUMN_SELECTIONS",
    "LARGEST_VALUE",
    "NOT_NEGATIVE",
    "POSITIVE",
    "SEEDS",
    "THREAD_COUNTS",
    "Array",
    "BucketSearch",
    "Constraints",
    "Container",
    "HasMethods",
    "Interval",
    "Matrix",
    "SavedCompactly",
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
    "check_parameters",
    "dense",
    "entry_rows",
    "is_moderate",
    "query_keys",
    "ring_keys",
    "row_size",
    "shifted",
    "single_threaded_blas",
    "spread_positions",
    "stored_values",
    "take_rows",
    "warn",
]
