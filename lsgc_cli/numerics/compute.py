"""Compiling kernels, and sharing the work on a matrix's rows among threads.

A kernel is a function that numba compiles. Kernels release the GIL, so `map_slices` can run them
on several threads, each of which takes one slice of the rows at a time.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from math import ceil
from typing import Any, TypeVar

import numba
import scipy.linalg  # noqa: F401  Loads the BLAS that kernels call, so that `_blas` finds it.
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

from lsgc_cli.arrays import Array
from lsgc_cli.numerics.kernel_cache import KernelCache

SLICE_ROWS = 1024
"""The default number of rows in a slice. It bounds the temporary memory that a thread needs."""

_NUMBA_OPTIONS: dict[str, Any] = {
    "fastmath": True,
    "error_model": "numpy",  # Dividing by zero raises no exception, which saves a check.
    "no_cfunc_wrapper": True,  # No kernel is used as a C callback, so less needs compiling.
}

T = TypeVar("T")
_map_threads: ContextVar[int] = ContextVar("threads", default=0)
"""How many threads `map_slices` may use in this context. Zero means as many as BLAS may."""


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function with numba, and cache the machine code if any folder can be written.

    Three rules apply to a kernel:

    - It may call `inlined` functions only from its own file or from `numerics`. The cache would
      not notice a change to any other file.
    - Its inner loops count from zero or with unsigned integers, because numba cannot vectorise a
      loop whose index might be negative.
    - If a first `lsgc label` has to wait for it to compile, its caller allocates all its arrays.
      Each numpy function that a kernel calls, even `np.empty`, is compiled along with it.
    """
    compiled = numba.njit(nogil=True, **_NUMBA_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a helper function that is compiled into each kernel that calls it.

    It compiles faster than a kernel, because it needs no wrapper through which Python can call it.
    """
    # Without forced inlining, freshly compiled code and cached code would round differently.
    return register_jitable(forceinline=True, **_NUMBA_OPTIONS)(function)


@inlined
def shuffle(order: Array, state: int) -> int:
    """Shuffle `order` in place by Fisher and Yates's method, and return the next `state`.

    `state` is that of a 32-bit linear congruential generator.
    """
    for i in range(len(order) - 1, 0, -1):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        j = (state * (i + 1)) >> 32  # Scales the state to the range 0 to i, without a division.
        order[i], order[j] = order[j], order[i]
    return state


def row_slices(n_rows: int, size: int = SLICE_ROWS) -> list[slice]:
    """Cut the rows into consecutive slices of `size` rows. The last slice may be shorter."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def map_slices(work: Callable[[slice], T], n_rows: int, size: int = SLICE_ROWS) -> list[T]:
    """Call `work` on each slice of the rows, and return the results in order.

    The calls run on as many threads as BLAS is allowed. The slices have at most `size` rows and
    are about equally long, so that the threads finish together.
    """
    if n_rows:
        n_slices = ceil(n_rows / size)
        size = ceil(n_rows / n_slices)
    slices = row_slices(n_rows, size)
    n_threads = _allowed_threads()
    if n_threads == 1 or len(slices) == 1:
        return [work(rows) for rows in slices]
    return _map_on_threads(work, slices, n_threads)


def _map_on_threads(work: Callable[[slice], T], slices: list[slice], n_threads: int) -> list[T]:
    """Call `work` on each slice, on the calling thread and on `n_threads` - 1 others.

    The calling thread works too, because waking another can take longer than a small job does.
    An error in any thread is raised here, once all threads have stopped.
    """
    results: dict[int, T] = {}
    queue = enumerate(slices)  # All threads take their next slice from this one iterator.

    def empty_queue() -> None:
        for _ in queue:
            pass

    def work_through_queue() -> None:
        try:
            for number, rows in queue:
                results[number] = work(rows)
        finally:
            empty_queue()  # After an error, no other thread begins a slice.

    with _one_blas_thread(map_threads=1):
        futures: list[Future[None]] = []
        try:
            for _ in range(n_threads - 1):
                futures.append(_thread_pool(n_threads - 1).submit(work_through_queue))
            work_through_queue()
        finally:
            empty_queue()
            # A thread that has not woken yet is no longer needed, and is not waited for.
            started = [future for future in futures if not future.cancel()]
            wait(started)
    for future in started:
        future.result()
    return [results[number] for number in range(len(slices))]


@cache
def _thread_pool(n_threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_threads)


# A forked process inherits the pools, but not their threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_thread_pool.cache_clear)


@contextmanager
def threads_by_slices() -> Iterator[None]:
    """Limit BLAS to one thread, and let `map_slices` use the threads that BLAS was allowed.

    numpy and scipy each bring their own BLAS. In a series of small products, the idle threads of
    one library spin while the other works, which is slower than using a single thread.
    """
    with _one_blas_thread(map_threads=_allowed_threads()):
        yield


@contextmanager
def _one_blas_thread(map_threads: int) -> Iterator[None]:
    """Limit BLAS to one thread, and `map_slices` to `map_threads`."""
    token = _map_threads.set(map_threads)
    try:
        with _blas_limit:
            yield
    finally:
        _map_threads.reset(token)


class _SharedBlasLimit:
    """A context manager that holds BLAS to one thread until its last user has left.

    BLAS's limit belongs to the whole process. If each thread restored the limit that it had found,
    a thread that entered second and left last would leave the limit at one for good.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_users = 0
        self._limiter: Any = None
        self._original_limits: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._n_users == 0:
                self._original_limits = _current_blas_limits()
                self._limiter = _blas().limit(limits=1)
            self._n_users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_users -= 1
            if self._n_users == 0:
                self._limiter.restore_original_limits()

    def original_limits(self) -> list[int]:
        """Return the number of threads that each BLAS library has outside this context."""
        with self._lock:
            return self._original_limits if self._n_users else _current_blas_limits()


_blas_limit = _SharedBlasLimit()


def _allowed_threads() -> int:
    """Return the number of threads that `map_slices` may use.

    Unless the context sets that number, it is BLAS's limit. Where BLAS hides its limit, as Apple's
    Accelerate does, it is numba's. numba's limit is the number of usable cores, unless
    NUMBA_NUM_THREADS lowers it, as it does in the workers of `lsgc run`.
    """
    if _map_threads.get():
        return _map_threads.get()
    numba_limit = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return min(_blas_limit.original_limits(), default=numba_limit)


def _current_blas_limits() -> list[int]:
    return [library.num_threads for library in _blas().lib_controllers]


@cache
def _blas() -> ThreadpoolController:
    """Return a controller of the BLAS libraries that this process has loaded."""
    return ThreadpoolController().select(user_api="blas")
