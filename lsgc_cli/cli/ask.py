"""``--ask``: questions in the terminal, one row at a time."""

import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from lsgc_cli.cli.findings import say_trend
from lsgc_cli.cli.options import say
from lsgc_cli.cli.row_view import printable, show_row
from lsgc_cli.columns.cells import plain
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit

_PATIENCE = 0.2
"""Seconds to wait for the save and the refit before asking on, with the last fit's doubts."""
_LIKELY = 3
"""How many classes to offer."""
_TREND_EVERY = 10
"""The estimated error is shown after so many labels."""


class Interview:
    """Asks for labels, and saves the table after each answer. Without a fit, it offers none."""

    def __init__(self, sheet: Worksheet, output: Output, fit: Fit | None) -> None:
        self._sheet, self._content = sheet, RowContent(sheet)
        self._session = Session(sheet, output, fit)
        self._asked: list[int] = []
        shortcuts = ", or #1 for the first likely one" if fit else ""
        self._help = (
            f"Type a class, old or new (Tab completes){shortcuts}; or else skip, undo or quit. Put "
            'a class in quotes if it has such a name: "skip".'
        )
        if sheet.target.kind == "numbers":
            self._help = "Type a number; or else skip, undo or quit."

    def suggest(self, count: int) -> None:
        """Ask about the rows most worth labelling, until so many are labelled."""

        def next_row() -> int | None:
            fit = self._session.fit
            assert fit
            chosen = self._sheet.choose(1, fit)
            if not len(chosen):
                click.echo("\nEvery row is now labelled, skipped or a copy of one that is.")
            return int(chosen[0]) if len(chosen) else None

        self._sheet.remember(chosen=True)
        self._run(next_row, count)
        say_trend(self._sheet)

    def check(self, rows: list[int]) -> None:
        """Ask about these rows, in this order."""
        self._run(lambda: next((row for row in rows if row not in self._asked), None), len(rows))

    def _run(self, next_row: Callable[[], int | None], count: int) -> None:
        session = self._session
        _complete_with(session.known)
        click.echo(self._help)
        try:
            with on_signals(signal.default_int_handler), suppress(EOFError):
                self._ask_all(next_row, count)
        finally:
            with on_signals(signal.SIG_IGN):
                session.close()
            with suppress(OSError):  # The terminal may have been closed.
                say("\n".join(["", *session.messages]))
                say(f"wrote {session.output.path}, with {session.n_new} new label(s)")

    def _ask_all(self, next_row: Callable[[], int | None], count: int) -> None:
        session, row = self._session, next_row()
        while row is not None:
            title = printable(self._content.title(row))
            if self._sheet.table.is_folder:
                title = f"{'Picture' if self._sheet.table.picture_columns else 'File'} {title}"
            click.echo(f"\n{title}, for label {session.n_new + 1} of {count}")
            click.echo(show_row(self._content, row))
            command, label = self._read(self._offer(row))
            if command == "quit":
                return
            if command == "undo":
                session.undo()
                row = self._asked.pop()
            else:
                session.answer([row], label)
                self._asked.append(row)
            if session.n_new == count:
                return
            session.wait(_PATIENCE)
            if label and session.fit and session.n_new % _TREND_EVERY == 0:
                say_trend(self._sheet)
            row = row if command == "undo" else next_row()

    def _offer(self, row: int) -> list[str]:
        """Print the row's likeliest answers, and return them."""
        fit, known = self._session.fit, self._session.known()
        likely = [pair for pair in fit.likely(row, _LIKELY) if pair[0] in known] if fit else []
        offers = [
            f"#{number} {printable(name)}" + ("" if chance is None else f" ({chance:.0%})")
            for number, (name, chance) in enumerate(likely, 1)
        ]
        if offers:
            click.echo("Likely: " + "   ".join(offers))
        return [name for name, _ in likely]

    def _read(self, offered: list[str]) -> tuple[str, str | None]:
        """Prompt until the reply makes sense. Returns a command, or "label" and the answer."""
        shortcuts, queried = {f"#{n}": name for n, name in enumerate(offered, 1)}, None
        while True:
            reply = plain(input(f"{printable(self._sheet.table.label)}> "))
            command, answer = reply.lower(), re.sub(r'^"\s*(.*?)\s*"$', r"\1", reply)
            if command == "undo" and not self._asked:
                click.echo("There is nothing to undo.")
            elif command in ("skip", "undo", "quit"):
                return command, None
            elif reply in shortcuts:
                return "label", shortcuts[reply]
            elif answer in self._sheet.settings.blank:
                return "skip", None
            elif not (answer and reply.isprintable()) or re.fullmatch(r"\?|#\d", reply):
                click.echo(self._help)
            elif fault := self._session.fault_of(answer):
                click.echo(f"{fault[0].upper()}{fault[1:]}.")
            elif reply == answer != queried and (doubt := self._doubt(answer, shortcuts)):
                click.echo(f"{doubt}. Type it again if you mean it, or else type what you meant.")
                queried = answer
            else:
                if answer not in self._session.known() and self._sheet.target.kind == "classes":
                    click.echo(f"New class {answer!r}.")
                return "label", answer

    def _doubt(self, answer: str, shortcuts: dict[str, str]) -> str | None:
        known = self._session.known()
        if f"#{answer}" in shortcuts and not any(name[:1].isdigit() for name in known):
            return f"{answer!r} would be a new class; #{answer} is {shortcuts['#' + answer]!r}"
        return self._sheet.target.query(answer, known)


@contextmanager
def on_signals(handler: Any) -> Iterator[None]:
    """Handle alike Ctrl-C, `kill`, and the closing of the terminal."""
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {name: signal.signal(getattr(signal, name), handler) for name in names}
    try:
        yield
    finally:
        for name, earlier in before.items():
            signal.signal(getattr(signal, name), earlier)


def _complete_with(classes: Callable[[], list[str]]) -> None:
    """Turn on line editing, and let Tab complete the name of a class."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        return
    import readline

    def complete(start: str, number: int) -> str | None:
        names = [name for name in classes() if name.startswith(start) and name.isprintable()]
        return names[number] if number < len(names) else None

    readline.set_completer(complete)
    readline.set_completer_delims("")
    libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
