"""Run blocks of NumPy work on threads, with BLAS held to one thread meanwhile."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import cpu_count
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
    entry at a time owns the limit, and lifts it. The next entry takes over, and workers enter
    for every block. The last entry to leave puts back what the first one found.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._owner: int | None = None
        # The thread of each entry that has not yet left
        self._inside: dict[object, int] = {}
        self._limit = 1
        self._limits_before: list[int] = []

    @cached_property
    def _blas(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def __call__(self, limits: bool = True) -> Iterator[int]:
        """Hold BLAS to one thread, unless ``limits`` is False. Yield the limit from before."""
        held, entry, thread = None, object(), threading.get_ident()
        try:
            with self._lock:
                self._inside[entry] = thread
                if len(self._inside) == 1:
                    self._limits_before = self._limits()
                    self._limit = min(self._limits_before, default=0) or _openmp_limit()
                if limits and self._owner is None:
                    held, self._owner = ExitStack(), thread
                    held.enter_context(self._blas.limit(limits=1))
            yield self._limit
        finally:
            with self._lock:
                was_entered = self._inside.pop(entry, None) is not None
                if held is not None:
                    held.close()
                    self._owner = None
                if was_entered and not self._inside:
                    self._restore()

    def _limits(self) -> list[int]:
        return [library.num_threads for library in self._blas.lib_controllers]

    def _restore(self) -> None:
        if self._limits() != self._limits_before:
            for library, limit in zip(self._blas.lib_controllers, self._limits_before, strict=True):
                library.set_num_threads(limit)
            # Leaving a limit is what lets other threads set theirs again.
            with self._blas.limit():
                pass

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
        thread, was_entered = threading.get_ident(), bool(self._inside)
        self._inside = {entry: one for entry, one in self._inside.items() if one == thread}
        if was_entered and self._owner != thread:
            self._restore()
            self._owner = None
        self._lock.release()


single_threaded_blas = _BlasLimiter()


def restoring_blas_limits() -> AbstractContextManager[int]:
    """For scikit-learn's code, which may save our limit of one and put it back too late."""
    return single_threaded_blas(limits=False)


if sys.platform != "win32":
    os.register_at_fork(
        before=single_threaded_blas.before_fork,
        after_in_parent=single_threaded_blas.after_fork_in_parent,
        after_in_child=single_threaded_blas.after_fork_in_child,
    )


def _openmp_limit() -> int:
    """What a BLAS would follow. The variable may list a limit for each level of nesting."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (int(outermost) if outermost.isdecimal() else 0) or cpu_count()


def _thread_count(n_jobs: int) -> int:
    """joblib's own rule is for processes, of which a pool's worker can start none."""
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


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
                allowed = blas_limit if self.n_jobs is None else _thread_count(self.n_jobs)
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
