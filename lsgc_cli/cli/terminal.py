"""Messages to the terminal, and signals from it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


def say(message: str) -> None:
    """Print a message on standard error. Standard output is kept for results."""
    click.echo(message, err=True)


@contextmanager
def on_stop_signals(handler: Any) -> Iterator[None]:
    """Use one signal handler for Ctrl-C, `kill` and the closing of the terminal, within a block."""
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    earlier_handlers = {name: signal.signal(getattr(signal, name), handler) for name in names}
    try:
        yield
    finally:
        for name, earlier_handler in earlier_handlers.items():
            signal.signal(getattr(signal, name), earlier_handler)
