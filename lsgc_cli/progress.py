"""Reporting the progress of slow work, to the terminal and to the page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

watcher: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("watcher", default=None)
"""An optional callback, which gets the work's name, the number of rows done and the total."""


@contextmanager
def counting(work: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar named `work`, and yield a function `advance(n_rows)` that moves it on.

    The bar appears only on a terminal, and only once the work has taken a second.
    """
    done = 0
    with tqdm(total=total, desc=work, unit="row", leave=False, delay=1, disable=None) as bar:

        def advance(n_rows: int) -> None:
            nonlocal done
            done += n_rows
            bar.update(n_rows)
            if watch := watcher.get():
                watch(work, done, total)

        yield advance
