"""How kernels are compiled, and how rows are cut into blocks and shared among threads."""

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

BLOCK = 1024

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}

T = TypeVar("T")
_threads: ContextVar[int] = ContextVar("threads", default=0)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba, and cache the machine code if any folder can be written.

    A kernel may call what is `inlined` in its own file or in `numerics`: the cache notices no other
    change. Inner loops count from zero or with unsigned integers, because numba cannot vectorise a
    loop whose index might be negative. Each numpy function that a kernel calls is compiled with it,
    so those that a first `lsgc label` waits for are handed all their arrays.
    """
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of kernels. It compiles sooner than one, since Python needs no way in."""
    # If it were called, and not inlined, it would round one way when fresh and another when cached.
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@inlined
def shuffle(order: Array, state: int) -> int:
    """Shuffle in place with a linear congruential generator, and return its next state."""
    for i in range(len(order) - 1, 0, -1):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        j = (state * (i + 1)) >> 32
        order[i], order[j] = order[j], order[i]
    return state


def blocks(n_rows: int, size: int = BLOCK) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def map_blocks(work: Callable[[slice], T], n_rows: int, size: int = BLOCK) -> list[T]:
    """Call `work` on each block of rows, on as many threads as BLAS is allowed.

    The blocks are of even length, at most `size`, so that the threads end together.
    """
    parts = blocks(n_rows, ceil(n_rows / ceil(n_rows / size)) if n_rows else size)
    threads = _allowed_threads()
    if threads == 1 or len(parts) == 1:
        return [work(part) for part in parts]
    results: dict[int, T] = {}
    waiting = enumerate(parts)

    def take_turns() -> None:
        try:
            for number, part in waiting:
                results[number] = work(part)
        finally:
            list(waiting)  # After an error, no other thread begins a block.

    # This thread works too. Waking another can take longer than a small job, which then needs none.
    with _one_blas_thread(for_blocks=1):
        helpers: list[Future[None]] = []
        try:
            helpers += (_helpers(threads - 1).submit(take_turns) for _ in range(threads - 1))
            take_turns()
        finally:
            list(waiting)
            begun = wait([helper for helper in helpers if not helper.cancel()]).done
    for helper in begun:
        helper.result()
    return [results[number] for number in range(len(parts))]


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.cache_clear)


@contextmanager
def threads_by_blocks() -> Iterator[None]:
    """Leave the threads to `map_blocks`, and give BLAS one.

    numpy and scipy each bring a BLAS. Between small products, the threads of one spin while the
    other works, which is slower than a single thread.
    """
    with _one_blas_thread(for_blocks=_allowed_threads()):
        yield


@contextmanager
def _one_blas_thread(for_blocks: int) -> Iterator[None]:
    token = _threads.set(for_blocks)
    try:
        with _shared_limit:
            yield
    finally:
        _threads.reset(token)


class _SharedLimit:
    """Holds BLAS to one thread while any thread is inside.

    The limit belongs to the whole process. If each thread restored what it had found, one that
    entered second and left last would leave the limit in force.
    """

    def __init__(self) -> None:
        self._lock, self._n_inside = threading.Lock(), 0
        self._limiter: Any = None
        self._own_limits: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._own_limits = [library.num_threads for library in _blas().lib_controllers]
                self._limiter = _blas().limit(limits=1)
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._limiter.restore_original_limits()

    def own_limits(self) -> list[int]:
        """The limit of each BLAS, as it is outside."""
        with self._lock:
            if self._n_inside:
                return self._own_limits
            return [library.num_threads for library in _blas().lib_controllers]


_shared_limit = _SharedLimit()


def _allowed_threads() -> int:
    """BLAS's limit or, where that is hidden, as with Apple's Accelerate, numba's.

    numba's is the number of usable cores, unless NUMBA_NUM_THREADS lowers it, as in our workers.
    """
    limits = _shared_limit.own_limits()
    default = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return _threads.get() or min(limits, default=default)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
