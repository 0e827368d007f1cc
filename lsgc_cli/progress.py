"""Counting the rows of slow work, for a terminal and for whoever else is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

watcher: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("watcher", default=None)
"""Is told the work's name, the rows done and the rows in all."""


@contextmanager
def counting(work: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts so many more rows as done."""
    done = 0
    with tqdm(total=total, desc=work, unit="row", leave=False, delay=1, disable=None) as bar:

        def advance(n_rows: int) -> None:
            nonlocal done
            done += n_rows
            bar.update(n_rows)
            if watch := watcher.get():
                watch(work, done, total)

        yield advance
