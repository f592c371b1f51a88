"""Run blocks of NumPy work on threads, with BLAS held to one thread meanwhile."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this much work per thread, starting it and sharing the GIL cost more than they save.
_NANOSECONDS_PER_THREAD = 1e6


class _BlasLimiter:
    """Holds BLAS to one thread while any caller is inside, and yields the limit before that.

    The limit is process-wide. If each call saved and restored it, two overlapping calls
    could leave it at one, so the first caller in sets it and the last one out restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits: list[int] = []

    @cached_property
    def _libraries(self) -> list[Any]:
        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> int:
        with self._lock:
            if self._holders == 0:
                self._limits = [library.num_threads for library in self._libraries]
                for library in self._libraries:
                    library.set_num_threads(1)
            self._holders += 1
            return min(self._limits) if self._limits else effective_n_jobs(-1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                for library, limit in zip(self._libraries, self._limits, strict=True):
                    library.set_num_threads(limit)


single_threaded_blas = _BlasLimiter()


def blocks(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into consecutive slices of at most ``step``."""
    step = max(1, step)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


@dataclass(frozen=True)
class Workers:
    """The user's ``n_jobs`` and ``verbose``, as something that runs work."""

    n_jobs: int | None = None
    verbose: bool = False

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        nanoseconds: float,
        progress: str | None = None,
    ) -> list[Result]:
        """Apply ``function`` to each item, on as many threads as the estimated work repays."""
        with single_threaded_blas as blas_limit:
            n_threads = min(len(items), int(nanoseconds / _NANOSECONDS_PER_THREAD))
            if n_threads > 1:
                allowed = blas_limit if self.n_jobs is None else effective_n_jobs(self.n_jobs)
                n_threads = min(n_threads, allowed)
            if not (self.verbose and progress):
                return _run(function, items, n_threads)
            with tqdm(total=len(items), desc=progress, unit="block") as bar:

                def tracked(item: Item) -> Result:
                    result = function(item)
                    bar.update()
                    return result

                return _run(tracked, items, n_threads)


def _run(function: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    if n_threads <= 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    stop = threading.Event()

    def work() -> None:
        try:
            while not stop.is_set() and (position := next(queue, None)) is not None:
                results[position] = function(items[position])
        finally:
            stop.set()

    # The caller works too, so Ctrl-C reaches it between two NumPy calls and stops the rest.
    with ThreadPoolExecutor(n_threads - 1) as pool:
        try:
            helpers = [pool.submit(work) for _ in range(n_threads - 1)]
            work()
        finally:
            stop.set()
        for helper in helpers:
            helper.result()
    return results
