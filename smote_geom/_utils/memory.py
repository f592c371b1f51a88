"""Refuse an output that cannot fit, before any work is spent on it."""

import sys

import psutil

_ALWAYS_FITS = 2**28


def check_output_fits(n_rows: int, bytes_per_row: float) -> None:
    check_fits(
        f"{n_rows:,} rows",
        n_rows * bytes_per_row,
        "Ask for fewer rows, stream them with SmoteSimulator.iter_samples, "
        "or use Dask through smote_geom.dask.",
    )


def check_covariance_fits(n_columns: int) -> None:
    # Computing one takes several matrices of its size.
    check_fits(
        f"The covariances of {n_columns:,} columns", 64 * n_columns**2, "Pass fewer columns."
    )


def check_fits(what: str, n_bytes: float, advice: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := _memory_limit()):
        raise MemoryError(
            f"{what} need about {n_bytes / 1e9:,.1f} GB, but this process can use at most "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def _memory_limit() -> int:
    limit = psutil.virtual_memory().total + psutil.swap_memory().total
    if sys.platform != "win32":
        import resource

        caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limit = min([limit, *(cap for cap in caps if cap != resource.RLIM_INFINITY)])
    return limit
