"""Refuse an output that cannot fit, before any work is spent on it."""

import sys

import psutil

_ALWAYS_FITS = 2**28
_STREAM = (
    "Ask for fewer rows, stream them with SmoteSimulator.iter_samples, "
    "or use Dask through smote_geom.dask."
)


def check_output_fits(n_rows: int, bytes_per_row: float, advice: str = _STREAM) -> None:
    needed = n_rows * bytes_per_row
    if needed > _ALWAYS_FITS and needed > (limit := _memory_limit()):
        raise MemoryError(
            f"{n_rows:,} rows need about {needed / 1e9:,.1f} GB, but this process can use at most "
            f"{limit / 1e9:,.1f} GB. {advice}"
        )


def _memory_limit() -> int:
    limit = psutil.virtual_memory().total + psutil.swap_memory().total
    if sys.platform != "win32":
        import resource

        caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limit = min([limit, *(cap for cap in caps if cap != resource.RLIM_INFINITY)])
    return limit
