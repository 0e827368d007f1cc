"""``--ask``: questions in the terminal, one row at a time."""

import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click
import numpy as np

from lsgc_cli.cli.findings import say_trend
from lsgc_cli.cli.options import say
from lsgc_cli.cli.row_view import printable, show_row
from lsgc_cli.columns.cells import is_printable, plain
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import ASKED, AUDITED
from lsgc_cli.worksheet.keeper import Answer, Conflict
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit, Query

_PATIENCE = 0.2
"""Seconds to wait for the refit before asking on, with the last fit's doubts."""
_QUOTED = r'^"\s*(.*?)\s*"$'
_LIKELY = 3
"""How many classes to offer."""
_TREND_EVERY = 10
"""The estimated error is shown after so many labels."""


class Interview:
    """Asks for labels, and keeps each answer safe. Without a fit, it offers none."""

    def __init__(self, sheet: Worksheet, output: Output, fit: Fit | None) -> None:
        self._sheet, self._content = sheet, RowContent(sheet)
        self._session = Session(sheet, output, fit)
        self._keeper, self._how = sheet.keeper, ASKED if fit else AUDITED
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
            chosen = self._sheet.choose(1, fit, self._keeper.snapshot().record)
            if not len(chosen):
                click.echo("\nEvery row is now labelled, skipped or a copy of one that is.")
            return int(chosen[0]) if len(chosen) else None

        self._run(next_row, count)
        self._say_trend()

    def check(self, rows: list[int]) -> None:
        """Ask about these rows, in this order."""
        self._run(lambda: next(filter(self._is_open, rows), None), len(rows))

    def _is_open(self, row: int) -> bool:
        return not (
            row in self._asked or self._sheet.record.given[row] or self._keeper.is_deleted[row]
        )

    def _run(self, next_row: Callable[[], int | None], count: int) -> None:
        session = self._session
        _complete_with(self._keeper.known)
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
            if self._sheet.table.lists_files:
                title = f"{'Picture' if self._sheet.table.picture_columns else 'File'} {title}"
            click.echo(f"\n{title}, for label {self._n_given + 1} of {count}")
            click.echo(show_row(self._content, row))
            command = self._ask(row)
            if command == "quit":
                return
            session.wait(_PATIENCE)
            if self._n_given == count:
                return
            if command == "label" and self._n_given % _TREND_EVERY == 0:
                self._say_trend()
            row = self._asked.pop() if command == "undo" else next_row()

    @property
    def _n_given(self) -> int:
        return int(np.sum(self._sheet.record.given[self._asked] != ""))

    def _say_trend(self) -> None:
        if fit := self._session.fit:
            say_trend(self._sheet, fit)

    def _offer(self, row: int) -> list[str]:
        """Print the row's likeliest answers, and return them."""
        fit, known = self._session.fit, self._keeper.known()
        likely = [pair for pair in fit.likely(row, _LIKELY) if pair[0] in known] if fit else []
        offers = [
            f"#{number} {printable(name)}" + ("" if chance is None else f" ({chance:.0%})")
            for number, (name, chance) in enumerate(likely, 1)
        ]
        if offers:
            click.echo("Likely: " + "   ".join(offers))
        return [name for name, _ in likely]

    def _ask(self, row: int) -> str:
        """Prompt until the reply is carried out. Returns "label", "skip", "undo" or "quit"."""
        shortcuts = {f"#{number}": name for number, name in enumerate(self._offer(row), 1)}
        queried = None
        while True:
            reply = plain(input(f"{printable(self._sheet.table.label)}> "))
            command, label = reply.lower(), shortcuts.get(reply) or re.sub(_QUOTED, r"\1", reply)
            try:
                if command == "quit":
                    return command
                if command == "undo":
                    self._keeper.undo()
                    return command
                if command == "skip" or label in self._sheet.settings.blank:
                    return self._give(Answer(row, "", skipped=True, was=""), True)
                if not label or (reply not in shortcuts and re.fullmatch(r"\?|#\d", reply)):
                    click.echo(self._help)
                    continue
                is_meant = reply != label or label == queried
                if not is_meant:
                    self._query_lost_hash(label, shortcuts)
                return self._give(Answer(row, label, was=""), is_meant)
            except Query as doubt:
                click.echo(f"{doubt}. Type it again if you mean it, or else type what you meant.")
                queried = label
            except (InputError, Conflict) as error:
                click.echo(f"{str(error)[0].upper()}{str(error)[1:]}.")
                if isinstance(error, Conflict):
                    return "skip"

    def _give(self, answer: Answer, is_meant: bool) -> str:
        is_new = answer.label not in ("", *self._keeper.known())
        self._session.answer([answer], self._how, is_meant)
        self._asked.append(answer.row)
        if is_new and self._sheet.target.kind == "classes":
            click.echo(f"New class {answer.label!r}.")
        return "label" if answer.label else "skip"

    def _query_lost_hash(self, label: str, shortcuts: dict[str, str]) -> None:
        """A 1 is more likely meant as #1, unless the classes are numbers themselves."""
        if f"#{label}" in shortcuts and not any(
            name[:1].isdigit() for name in self._keeper.known()
        ):
            raise Query(f"{label!r} would be a new class; #{label} is {shortcuts['#' + label]!r}")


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
        names = [name for name in classes() if name.startswith(start) and is_printable(name)]
        return names[number] if number < len(names) else None

    readline.set_completer(complete)
    readline.set_completer_delims("")
    libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
