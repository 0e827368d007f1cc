"""``lsgc web``."""

import signal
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


@click.command()
@click.argument("path", type=options.PATH, metavar="DATA")
@options.output
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@table_options.table_format
@table_options.learning
def web(path: Path, output: Path, port: int, no_browser: bool, **flags: Any) -> None:
    """Label, review and check a table or a folder of pictures, on a page in your browser.

    Every answer is saved to the output. The same command goes on where it stopped.
    """
    table_options.warm_up()
    from lsgc_cli.cli.ask import on_signals
    from lsgc_cli.web.desk import Desk
    from lsgc_cli.web.server import listen
    from lsgc_cli.worksheet.output import Output, is_made_from
    from lsgc_cli.worksheet.settings import FILE_KEYS

    if resumes := is_made_from(output, path):
        say(f"going on with {output}")
        of_data = {*FILE_KEYS} - {"decimal"}  # The output has its own encoding, header and sheet.
        flags = {
            key: value for key, value in flags.items() if key.removeprefix("no_") not in of_data
        }
    sheet = table_options.open_sheet(output if resumes else path, flags, label_optional=True)
    desk = Desk(sheet, Output(sheet, output, resumes))
    sheet.start_round()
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
                desk.load(say)
                if desk.loading.failure:
                    time.sleep(1)  # An open page gets to show the cause too.
                    raise desk.loading.failure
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
