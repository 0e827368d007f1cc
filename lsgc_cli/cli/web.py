"""``lsgc web``, which serves the page for labelling in a browser."""

import gc
import os
import signal
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.help_layout import Command, Heading
from lsgc_cli.cli.terminal import on_stop_signals, say

if TYPE_CHECKING:
    from lsgc_cli.web.backend import Backend

# These were set by judgement. No tuning is on record.
_NICENESS = 10
"""The Unix niceness added to the threads that load, fit and save.

Where cores are few, it lets the browser and the threads that take answers go first.
"""
_THREAD_SWITCH_SECONDS = 0.0002
"""How long a thread waits for Python's global interpreter lock before it forces a switch.

While a workbook is being saved, one request waits dozens of times. Python's default is 5 ms.
"""
_WAKE_SECONDS = 0.5
"""How often the idle main thread wakes. On Windows, Ctrl-C does not interrupt a wait."""
_FAILURE_SECONDS = 1
"""How long the server outlives a failure to load, so that an open page can show the cause."""
_BROWSER_SECONDS = 120
"""How long a browser may take to start, before the file that leads it to the page is removed."""


@click.command(
    cls=Command,
    examples={
        "Label a table, or go on labelling it.": "lsgc web tickets.csv -o labelled.csv",
        "Label pictures with the help of a pretrained model.": (
            "lsgc web photos/ --embed facebook/dinov2-small -o labels.csv"
        ),
    },
)
@click.argument("path", type=options.PATH, metavar="DATA")
@options.table_output
@Heading.SERVER.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="Listen on this port of 127.0.0.1. [default: any free port]",
)
@Heading.SERVER.option(
    "--no-browser", is_flag=True, help="Print the page's address without opening a browser."
)
@table_options.table_format
@table_options.learning
def web(path: Path, output: Path, port: int, no_browser: bool, **flags: Any) -> None:
    """Label, review and audit a table on a page in your browser.

    DATA is a table, or a folder of pictures or texts. It needs no labels to start with, and is
    never changed.

    Every answer is saved at once, and Ctrl-C stops the server. The same command then goes on where
    you stopped, even if DATA has gained or lost rows.
    """
    table_options.warm_up()
    from lsgc_cli.web.backend import Backend
    from lsgc_cli.web.server import listen
    from lsgc_cli.worksheet.locks_and_backups import claimed

    click.get_current_context().with_resource(claimed(output))
    settings, use_saved = table_options.settings_from_flags(flags)
    backend = Backend(path, output, settings, use_saved)
    for note in backend.opened.notes:
        say(note)
    table_options.say_reading_notes(backend.opened.sheet)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    server, address = listen(backend, port)
    threading.Thread(target=server.run, daemon=True).start()
    stopped = threading.Event()

    def stop(*_: object) -> None:
        # An exception is swallowed if it strikes in one of numba's callbacks, so set a flag too.
        stopped.set()
        raise KeyboardInterrupt

    try:
        with on_stop_signals(stop), suppress(KeyboardInterrupt):
            click.echo(f"Open {address}")
            say("Ctrl-C stops it.")
            if not no_browser:
                arguments = [address, backend.is_visited]
                threading.Thread(target=_open_browser, args=arguments, daemon=True).start()
            # On Linux, niceness applies to this thread and those that it starts from now on.
            # Elsewhere it would slow the server's threads too.
            if sys.platform == "linux":
                os.nice(_NICENESS)
            _load_on_demand(backend, stopped)
    finally:
        with on_stop_signals(signal.SIG_IGN):
            session = backend.close()
    if session:
        with suppress(OSError):  # The terminal may have been closed.
            say("\n".join(["", *session.messages]))
            n_new = backend.n_earlier_labels + session.n_new
            say(f"wrote {session.output.path}, with {n_new} new label(s)")


def _load_on_demand(backend: "Backend", stopped: threading.Event) -> None:
    """Load the backend's data whenever it asks, until `stopped` is set. Raise if loading fails."""
    while not stopped.is_set():
        if backend.needs_loading.wait(_WAKE_SECONDS):
            gc.unfreeze()  # Lets the data of an earlier load be collected.
            gc.collect()
            backend.load(say)
            gc.freeze()  # A collection that walked all of the new data would hold up an answer.
        if backend.loading.failure:
            time.sleep(_FAILURE_SECONDS)
            raise backend.loading.failure


def _open_browser(address: str, is_visited: threading.Event) -> None:
    """Open the page in a browser, by way of a private file that redirects to its address.

    The address holds the secret token, which other users could read among the browser's arguments.
    A sandboxed browser sees neither the temporary folder nor hidden folders, so the file lies in a
    private folder in the user's home. It is removed once `is_visited` is set.
    """
    home = os.path.expanduser("~")
    parent = home if os.access(home, os.W_OK) else None
    with TemporaryDirectory(prefix="lsgc-start-", dir=parent) as folder:
        page = Path(folder, "lsgc.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', "utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        is_visited.wait(_BROWSER_SECONDS)
