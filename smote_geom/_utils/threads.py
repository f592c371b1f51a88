"""Run blocks of NumPy work on threads, with BLAS held to one thread meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

from .caching import cached_property

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this much work per thread, starting it and sharing the GIL cost more than they save.
_NANOSECONDS_PER_THREAD = 1e6


class _BlasLimiter:
    """The only place that changes BLAS thread limits.

    They are process-wide, so two overlapping calls that each saved and restored them could
    leave them at one. Newer threadpoolctl also obeys only the thread that set them. So one
    entry at a time owns the limit and restores it. The next entry takes over, and workers
    enter for every block.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._owner: int | None = None
        self._limit = 1
        self._limits_before: list[int] = []

    @cached_property
    def _blas(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Hold BLAS to one thread, and yield the limit from before."""
        held = None
        try:
            with self._lock:
                if self._owner is None:
                    limits = [library.num_threads for library in self._blas.lib_controllers]
                    self._limit = min(limits) if limits else effective_n_jobs(-1)
                    self._limits_before = limits
                    held, self._owner = ExitStack(), threading.get_ident()
                    held.enter_context(self._blas.limit(limits=1))
            yield self._limit
        finally:
            if held is not None:
                with self._lock:
                    held.close()
                    self._owner = None

    def extend_to_helper(self, caller: int) -> None:
        """Some builds, such as MKL, keep a limit for each thread. A helper's ends with it."""
        with self._lock:
            if self._owner == caller:
                self._blas.limit(limits=1)

    def before_fork(self) -> None:
        """Wait until no thread is halfway through changing the limits."""
        self._lock.acquire()

    def after_fork_in_parent(self) -> None:
        self._lock.release()

    def after_fork_in_child(self) -> None:
        """Only the forking thread lives on, so no other will ever restore the limits."""
        if self._owner not in (None, threading.get_ident()):
            for library, limit in zip(self._blas.lib_controllers, self._limits_before, strict=True):
                library.set_num_threads(limit)
            self._owner = None
        self._lock.release()


single_threaded_blas = _BlasLimiter()

if sys.platform != "win32":
    os.register_at_fork(
        before=single_threaded_blas.before_fork,
        after_in_parent=single_threaded_blas.after_fork_in_parent,
        after_in_child=single_threaded_blas.after_fork_in_child,
    )


def blocks(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into consecutive slices of at most ``step``."""
    step = max(1, step)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def shifted(part: slice, offset: int) -> slice:
    return slice(offset + part.start, offset + part.stop)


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
        bar = None

        def step(item: Item) -> Result:
            with single_threaded_blas():
                result = function(item)
            if bar is not None:
                bar.update()
            return result

        with single_threaded_blas() as blas_limit:
            n_threads = min(len(items), int(nanoseconds / _NANOSECONDS_PER_THREAD))
            if n_threads > 1:
                allowed = blas_limit if self.n_jobs is None else effective_n_jobs(self.n_jobs)
                n_threads = min(n_threads, allowed)
            if not (self.verbose and progress):
                return _run(step, items, n_threads)
            with progress_bar(None, progress, len(items), unit="block") as bar:
                return _run(step, items, n_threads)


def progress_bar(items: Iterable[Item] | None, title: str, total: int, unit: str) -> Any:
    # In a notebook without ipywidgets this import warns, so it waits for a bar.
    from tqdm.auto import tqdm

    return tqdm(items, title, total, unit=unit)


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

    def help_out(caller: int) -> None:
        single_threaded_blas.extend_to_helper(caller)
        work()

    # The caller works too, so Ctrl-C reaches it between two NumPy calls and stops the rest.
    with ThreadPoolExecutor(n_threads - 1) as pool:
        try:
            helpers = [pool.submit(help_out, threading.get_ident()) for _ in range(n_threads - 1)]
            work()
        finally:
            stop.set()
        for helper in helpers:
            helper.result()
    return results
