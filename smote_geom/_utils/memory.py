"""Refuse an output that cannot fit, before any work is spent on it."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

_ALWAYS_FITS = 2**28
_OWN_CONTROL_GROUPS = Path("/proc/self/cgroup")
_CONTROL_GROUP_ROOT = Path("/sys/fs/cgroup")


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
    memory = _capped(psutil.virtual_memory().total, "memory.max", "memory.limit_in_bytes")
    swap = _capped(_swap_size(), "memory.swap.max")
    limit = _capped(memory + swap, "memory.memsw.limit_in_bytes")
    if sys.platform != "win32":
        import resource

        caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limit = min([limit, *(cap for cap in caps if cap != resource.RLIM_INFINITY)])
    return limit


def _swap_size() -> int:
    try:
        return psutil.swap_memory().total
    except (OSError, RuntimeError):
        # Windows raises where its performance counters are switched off.
        return 0


def _capped(n_bytes: int, *file_names: str) -> int:
    """Lower a size to the limits that a container or a job scheduler has put in these files."""
    for folder in _control_group_folders():
        for name in file_names:
            # A file that is absent, or says "max", sets no limit.
            with suppress(OSError, ValueError):
                n_bytes = min(n_bytes, int((folder / name).read_text()))
    return n_bytes


def _control_group_folders() -> list[Path]:
    """This process's Linux control group and those above it, whose limits all apply."""
    folders = []
    with suppress(OSError):
        for line in _OWN_CONTROL_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            # Version 2 names no controller. Version 1 has a folder for each.
            if not controllers or "memory" in controllers.split(","):
                group = Path(path.lstrip("/"))
                root = _CONTROL_GROUP_ROOT / controllers
                folders += [root / level for level in (group, *group.parents)]
    return folders
