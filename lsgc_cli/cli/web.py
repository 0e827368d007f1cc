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
    from lsgc_cli.worksheet.output import Output
    from lsgc_cli.worksheet.replacing import claimed
    from lsgc_cli.worksheet.resuming import open_work, stranded_answers

    click.get_current_context().with_resource(claimed(output))
    keys = table_options.setting_keys(flags)
    use_saved = keys.pop("settings", True)
    opened = open_work(path, output, keys, use_saved)
    opened.notes += stranded_answers(output)
    for note in opened.notes:
        say(note)
    table_options.say_how_taken(opened.sheet)
    desk = Desk(opened, Output(opened.sheet, output, opened.resumes, is_claimed=True))
    opened.sheet.keeper.start_round()
    sys.setswitchinterval(_SWITCH_SECONDS)
    server, address = listen(desk, port)
    threading.Thread(target=server.run, daemon=True).start()
    stopped = threading.Event()

    def stop(*_: object) -> None:
        stopped.set()  # If the interrupt strikes in one of numba's callbacks, it is swallowed.
        raise KeyboardInterrupt

    with TemporaryDirectory() as private:
        try:
            with on_signals(stop), suppress(KeyboardInterrupt):
                click.echo(f"Open {address}")
                say("Ctrl-C stops it.")
                if not no_browser:
                    _open(address, Path(private))
                if sys.platform == "linux":  # Elsewhere it would slow the server's threads too.
                    os.nice(_NICENESS)
                desk.load(say)
                if desk.loading.failure:
                    time.sleep(1)  # An open page gets to show the cause too.
                    raise desk.loading.failure
                gc.freeze()  # A collection that walked all of this would hold up an answer.
                while not stopped.is_set():
                    time.sleep(3600)
        finally:
            with on_signals(signal.SIG_IGN):
                session = desk.close()
    if session:
        with suppress(OSError):  # The terminal may have been closed.
            say("\n".join(["", *session.messages]))
            say(f"wrote {session.output.path}, with {session.n_new} new label(s)")


def _open(address: str, private: Path) -> None:
    """By way of a file, since other users could read the token among the browser's arguments."""
    page = private / "lsgc.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
