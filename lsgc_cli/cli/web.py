"""``lsgc web``."""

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
from typing import Any

import click

from lsgc_cli.cli import options, table_options
from lsgc_cli.cli.options import say

_NICENESS = 10
"""Of the threads that load, fit and save. Where cores are few, the browser and answers go first."""
_SWITCH_SECONDS = 0.0002
"""How long a request waits for Python's lock while a workbook is being saved. It does so dozens of
times, and the default is 5 ms."""
_WAKE_SECONDS = 0.5
"""On Windows, Ctrl-C does not interrupt a wait."""
_BROWSER_SECONDS = 120
"""How long a browser may take to start."""


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@options.output
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@table_options.table_format
@table_options.learning
def web(path: Path, output: Path, port: int, no_browser: bool, **flags: Any) -> None:
    """Label, review and check a table or a folder of pictures, on a page in your browser.

    Every answer is kept at once. The same command goes on where it stopped, even if DATA has
    gained or lost rows.
    """
    table_options.warm_up()
    from lsgc_cli.cli.ask import on_signals
    from lsgc_cli.web.desk import Desk
    from lsgc_cli.web.server import listen
    from lsgc_cli.worksheet.replacing import claimed

    click.get_current_context().with_resource(claimed(output))
    keys = table_options.setting_keys(flags)
    desk = Desk(path, output, keys, use_saved=keys.pop("settings", True))
    for note in desk.opened.notes:
        say(note)
    table_options.say_how_taken(desk.opened.sheet)
    sys.setswitchinterval(_SWITCH_SECONDS)
    server, address = listen(desk, port)
    threading.Thread(target=server.run, daemon=True).start()
    stopped = threading.Event()

    def stop(*_: object) -> None:
        stopped.set()  # If the interrupt strikes in one of numba's callbacks, it is swallowed.
        raise KeyboardInterrupt

    try:
        with on_signals(stop), suppress(KeyboardInterrupt):
            click.echo(f"Open {address}")
            say("Ctrl-C stops it.")
            if not no_browser:
                threading.Thread(target=_open, args=[address, desk.is_visited], daemon=True).start()
            if sys.platform == "linux":  # Elsewhere it would slow the server's threads too.
                os.nice(_NICENESS)
            while not stopped.is_set():
                if desk.needs_loading.wait(_WAKE_SECONDS):
                    gc.unfreeze()  # An earlier opening of the work is of no more use.
                    gc.collect()
                    desk.load(say)
                    gc.freeze()  # A collection that walked all of this would hold up an answer.
                if desk.loading.failure:
                    time.sleep(1)  # An open page gets to show the cause too.
                    raise desk.loading.failure
    finally:
        with on_signals(signal.SIG_IGN):
            session = desk.close()
    if session:
        with suppress(OSError):  # The terminal may have been closed.
            say("\n".join(["", *session.messages]))
            n_new = desk.n_earlier_labels + session.n_new
            say(f"wrote {session.output.path}, with {n_new} new label(s)")


def _open(address: str, is_visited: threading.Event) -> None:
    """By way of a file, since other users could read the token among the browser's arguments.

    A sandboxed browser sees neither the temporary folder nor hidden ones, so the file lies in a
    private folder in the user's home, until the page has been opened.
    """
    home = os.path.expanduser("~")
    parent = home if os.access(home, os.W_OK) else None
    with TemporaryDirectory(prefix="lsgc-start-", dir=parent) as folder:
        page = Path(folder, "lsgc.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', "utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        is_visited.wait(_BROWSER_SECONDS)
