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
from lsgc_cli.tables.tags import NO_TAG, TagFormat
from lsgc_cli.worksheet.keeper import Answer, Conflict
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit, NeedsConfirmation, Target

_PATIENCE = 0.2
"""Seconds to wait for the refit before asking on, with the last fit's doubts."""
_QUOTED = r'^"\s*(.*?)\s*"$'
_LIKELY_CLASSES, _LIKELY_TAGS = 3, 6
"""How many of them to offer."""
_SHORTCUTS = re.compile(r"#\d(\s*#\d)*")
_TREND_EVERY = 10
"""The estimated error is shown after so many labels."""


class Interview:
    """Asks for labels, and keeps each answer safe. Without a fit, it offers none."""

    def __init__(self, sheet: Worksheet, output: Output, fit: Fit | None) -> None:
        self._sheet, self._content = sheet, RowContent(sheet)
        self._session = Session(sheet, output, fit)
        self._keeper, self._how = sheet.keeper, ASKED if fit else AUDITED
        self._asked: list[int] = []
        self._target, self._help = sheet.target, _help(sheet.target, offers=fit is not None)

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
        _complete_with(self._keeper.known, self._target.tags)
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
        most = _LIKELY_TAGS if self._target.tags else _LIKELY_CLASSES
        likely = [pair for pair in fit.likely(row, most) if pair[0] in known] if fit else []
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
            command, label = reply.lower(), self._label_meant(reply, shortcuts)
            try:
                if command == "quit":
                    return command
                if command == "undo":
                    self._keeper.undo()
                    return command
                if command == "skip" or label in self._sheet.settings.blank:
                    return self._give(Answer(row, "", skipped=True, was=""), True)
                if not label:
                    click.echo(self._help)
                    continue
                is_meant = bool(re.fullmatch(_QUOTED, reply)) or label == queried
                if not is_meant:
                    self._query_lost_hash(label, shortcuts)
                return self._give(Answer(row, label, was=""), is_meant)
            except NeedsConfirmation as doubt:
                click.echo(f"{doubt}. Type it again if you mean it, or else type what you meant.")
                queried = label
            except (InputError, Conflict) as error:
                click.echo(f"{str(error)[0].upper()}{str(error)[1:]}.")
                if isinstance(error, Conflict):
                    return "skip"

    def _label_meant(self, reply: str, shortcuts: dict[str, str]) -> str:
        """The label that a reply stands for, or empty text if it stands for none."""
        if quoted := re.fullmatch(_QUOTED, reply):
            return quoted[1]
        target, tags = self._target, self._target.tags
        if not (tags.standard(reply) if tags else reply):
            return ""
        parts = [reply] if _SHORTCUTS.fullmatch(reply) else target.names_in(reply)
        names: list[str] = []
        for part in parts:
            keys = re.findall(r"#\d", part) if _SHORTCUTS.fullmatch(part) else []
            if part == "?" or any(key not in shortcuts for key in keys):
                return ""
            names += [shortcuts[key] for key in keys] if keys else [part]
        is_too_many = len(names) > 1 and not tags
        return "" if is_too_many else target.label_of(names)

    def _give(self, answer: Answer, is_meant: bool) -> str:
        known = self._keeper.known()
        self._session.answer([answer], self._how, is_meant)
        self._asked.append(answer.row)
        for name in self._target.names_in(answer.label) if self._target.has_names else ():
            if name not in known:
                click.echo(f"New {self._target.noun} {name!r}.")
        return "label" if answer.label else "skip"

    def _query_lost_hash(self, label: str, shortcuts: dict[str, str]) -> None:
        """A 1 is more likely meant as #1, unless the classes are numbers themselves."""
        if any(name[:1].isdigit() for name in self._keeper.known()):
            return
        for name in self._target.names_in(label):
            if (key := f"#{name.split()[0]}") in shortcuts and re.fullmatch(r"[\d ]+", name):
                noun = self._target.noun
                raise NeedsConfirmation(
                    f"{name!r} would be a new {noun}; {key} is {shortcuts[key]!r}"
                )


def _help(target: Target, offers: bool) -> str:
    """What can be typed. `offers` says that likely answers are shown."""
    commands = "or else skip, undo or quit"
    if not target.has_names:
        return f"Type a number; {commands}."
    if tags := target.tags:
        shortcuts = ", or #1 #2 for the first two likely ones" if offers else ""
        answer = (
            f"all tags that apply, old or new, with {tags.separator!r} between them (Tab completes)"
            f"{shortcuts}, or {NO_TAG} if none applies"
        )
    else:
        shortcuts = ", or #1 for the first likely one" if offers else ""
        answer = f"a class, old or new (Tab completes){shortcuts}"
    quoting = f'Put a {target.noun} in quotes if it has such a name: "skip".'
    return f"Type {answer}; {commands}. {quoting}"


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


def _complete_with(known: Callable[[], list[str]], tags: TagFormat | None) -> None:
    """Turn on line editing, and let Tab complete the name of a class or of the last tag."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        return
    import readline

    def complete(start: str, number: int) -> str | None:
        last = start.rpartition(tags.separator)[2].lstrip() if tags else start
        names = [name for name in known() if name.startswith(last) and is_printable(name)]
        return start.removesuffix(last) + names[number] if number < len(names) else None

    readline.set_completer(complete)
    readline.set_completer_delims("")
    libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
