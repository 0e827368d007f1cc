"""An ordered `map` over a pool of threads, with bounded look-ahead."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: ThreadPoolExecutor,
    most_pending: int,
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, computing ahead on the threads.

    At most `most_pending` items are submitted and not yet yielded, which bounds the memory used.
    The pool is shut down when the iteration ends.
    """
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) >= most_pending:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)
