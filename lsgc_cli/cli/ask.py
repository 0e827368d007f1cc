"""``--ask``: asking for labels in the terminal, one row at a time."""

import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

import click
import numpy as np

from lsgc_cli.cli.findings import say_trend
from lsgc_cli.cli.row_view import format_row, printable
from lsgc_cli.cli.terminal import on_stop_signals, say
from lsgc_cli.columns.cells import is_printable, plain
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import ASKED, AUDITED
from lsgc_cli.tables.tags import NO_TAG, TagFormat
from lsgc_cli.worksheet.answers import Answer, Conflict
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit, NeedsConfirmation, Target

# These four were set by judgement, and not tuned.
_REFIT_WAIT_SECONDS = 0.2
"""How long the next question waits for the refit. After that, the previous fit chooses the row."""
_OFFERED_CLASSES = 3
"""The number of likely classes that are offered with a row."""
_OFFERED_TAGS = 6
"""The number of likely tags that are offered with a row."""
_LABELS_BETWEEN_TRENDS = 10
"""The estimated error is shown each time that this many more labels have been given."""

_QUOTED = re.compile(r'^"\s*(.*?)\s*"$')
"""Matches a reply in double quotes, and captures what is inside without the outer spaces."""
_SHORTCUTS = re.compile(r"#\d(\s*#\d)*")
"""Matches one or more numbers of offered answers, such as "#1" or "#1 #3"."""
_BARE_NUMBERS = re.compile(r"[\d ]+")
"""Matches digits and spaces, such as "1 3", which may be shortcuts without their "#"."""

_Outcome = Literal["label", "skip", "undo", "quit"]
"""What the person did about a row."""


class Interview:
    """A dialogue in the terminal that asks for labels, and keeps each answer safe at once.

    With a `fit`, likely answers are offered and the model is refitted as answers come in. Without
    one, nothing is offered or learnt, and the answers are recorded as those of an audit.
    """

    def __init__(self, sheet: Worksheet, output: Output, fit: Fit | None) -> None:
        self._sheet = sheet
        self._content = RowContent(sheet)
        self._session = Session(sheet, output, fit)
        self._keeper = sheet.keeper
        self._how = ASKED if fit else AUDITED
        self._asked_rows: list[int] = []
        self._target = sheet.target
        self._instructions = _instructions(sheet.target, has_offers=fit is not None)

    def ask_suggested(self, count: int) -> None:
        """Ask about the rows that are most worth labelling, until `count` have been labelled."""

        def next_row() -> int | None:
            fit = self._session.fit
            assert fit
            chosen = self._sheet.choose(1, fit, self._keeper.snapshot().record)
            if len(chosen):
                return int(chosen[0])
            click.echo("\nEvery row is now labelled, skipped or a copy of one that is.")
            return None

        self._run(next_row, count)
        self._say_trend()

    def ask_rows(self, rows: list[int]) -> None:
        """Ask about the given rows in order, passing over any that no longer need an answer."""

        def next_row() -> int | None:
            return next((row for row in rows if self._needs_answer(row)), None)

        self._run(next_row, len(rows))

    def _needs_answer(self, row: int) -> bool:
        return not (
            row in self._asked_rows or self._sheet.record.given[row] or self._keeper.is_deleted[row]
        )

    def _run(self, next_row: Callable[[], int | None], count: int) -> None:
        """Hold the dialogue, and write the output however it ends.

        `next_row` returns the row to ask about, or None if there is none left.
        """
        session = self._session
        _enable_completion(self._keeper.known_names, self._target.tags)
        click.echo(self._instructions)
        try:
            with on_stop_signals(signal.default_int_handler), suppress(EOFError):
                self._ask_until_done(next_row, count)
        finally:
            with on_stop_signals(signal.SIG_IGN):
                session.close()
            with suppress(OSError):  # The terminal may have been closed.
                say("\n".join(["", *session.messages]))
                say(f"wrote {session.output.path}, with {session.n_new} new label(s)")

    def _ask_until_done(self, next_row: Callable[[], int | None], count: int) -> None:
        """Ask until `count` rows are labelled, no row is left or the person quits."""
        row = next_row()
        while row is not None:
            self._show(row, count)
            outcome = self._ask(row)
            if outcome == "quit":
                return
            self._session.wait(_REFIT_WAIT_SECONDS)
            if self._n_labelled == count:
                return
            if outcome == "label" and self._n_labelled % _LABELS_BETWEEN_TRENDS == 0:
                self._say_trend()
            row = self._asked_rows.pop() if outcome == "undo" else next_row()

    @property
    def _n_labelled(self) -> int:
        """The number of rows that got a label in this dialogue."""
        return int(np.sum(self._sheet.record.given[self._asked_rows] != ""))

    def _show(self, row: int, count: int) -> None:
        """Print a row, under a title that says which of the `count` labels this will be."""
        title = printable(self._content.title(row))
        if self._sheet.table.lists_files:
            noun = "Picture" if self._sheet.table.picture_columns else "File"
            title = f"{noun} {title}"
        click.echo(f"\n{title}, for label {self._n_labelled + 1} of {count}")
        click.echo(format_row(self._content, row))

    def _say_trend(self) -> None:
        if fit := self._session.fit:
            say_trend(self._sheet, fit)

    def _offer_likely_answers(self, row: int) -> dict[str, str]:
        """Print the row's likeliest classes or tags, and return them by shortcut, such as "#1"."""
        fit = self._session.fit
        known = self._keeper.known_names()
        if not fit:
            return {}
        n_offers = _OFFERED_TAGS if self._target.tags else _OFFERED_CLASSES
        shortcuts: dict[str, str] = {}
        offers = []
        for name, probability in fit.likely(row, n_offers):
            if name in known:
                shortcut = f"#{len(shortcuts) + 1}"
                shortcuts[shortcut] = name
                percentage = "" if probability is None else f" ({probability:.0%})"
                offers.append(f"{shortcut} {printable(name)}{percentage}")
        if offers:
            click.echo("Likely: " + "   ".join(offers))
        return shortcuts

    def _ask(self, row: int) -> _Outcome:
        """Prompt for a row's label until a reply can be carried out, and carry it out.

        A label that looks like a slip must be confirmed, by typing it again or in quotes.
        """
        shortcuts = self._offer_likely_answers(row)
        label_to_confirm = None
        while True:
            reply = plain(input(f"{printable(self._sheet.table.label)}> "))
            command = reply.lower()
            label = self._parse_label(reply, shortcuts)
            try:
                if command == "quit":
                    return "quit"
                if command == "undo":
                    self._keeper.undo()
                    return "undo"
                if command == "skip" or label in self._sheet.settings.blank:
                    return self._record(Answer(row, "", skipped=True, was=""), is_confirmed=True)
                if not label:
                    click.echo(self._instructions)
                    continue
                is_confirmed = bool(_QUOTED.fullmatch(reply)) or label == label_to_confirm
                if not is_confirmed:
                    self._check_for_missing_hash(label, shortcuts)
                return self._record(Answer(row, label, was=""), is_confirmed)
            except NeedsConfirmation as warning:
                click.echo(f"{warning}. Type it again if you mean it, or else type what you meant.")
                label_to_confirm = label
            except (InputError, Conflict) as error:
                message = str(error)
                click.echo(f"{message[0].upper()}{message[1:]}.")
                if isinstance(error, Conflict):
                    return "skip"

    def _parse_label(self, reply: str, shortcuts: dict[str, str]) -> str:
        """Return the label that a reply stands for, or empty text if it stands for none.

        Text in quotes is taken as it is. Otherwise, shortcuts are replaced by their names. A reply
        stands for no label if it is empty or "?", has an unknown shortcut, or has several classes.
        """
        if quoted := _QUOTED.fullmatch(reply):
            return quoted[1]
        target = self._target
        content = target.tags.standard(reply) if target.tags else reply
        if not content:
            return ""
        parts = [reply] if _SHORTCUTS.fullmatch(reply) else target.names_in(reply)
        names: list[str] = []
        for part in parts:
            if part == "?":
                return ""
            if _SHORTCUTS.fullmatch(part):
                typed_shortcuts = re.findall(r"#\d", part)
                if any(shortcut not in shortcuts for shortcut in typed_shortcuts):
                    return ""
                names += [shortcuts[shortcut] for shortcut in typed_shortcuts]
            else:
                names.append(part)
        if len(names) > 1 and not target.tags:
            return ""
        return target.label_of(names)

    def _record(self, answer: Answer, is_confirmed: bool) -> _Outcome:
        """Give an answer to the session, and announce any class or tag that it introduces."""
        known_before = self._keeper.known_names()
        self._session.answer([answer], self._how, is_confirmed)
        self._asked_rows.append(answer.row)
        if self._target.has_names:
            for name in self._target.names_in(answer.label):
                if name not in known_before:
                    click.echo(f"New {self._target.noun} {name!r}.")
        return "label" if answer.label else "skip"

    def _check_for_missing_hash(self, label: str, shortcuts: dict[str, str]) -> None:
        """Raise `NeedsConfirmation` if a label such as "1" was probably meant as "#1".

        If some known class starts with a digit, numbers are plausible names, and nothing is raised.
        """
        if any(name[:1].isdigit() for name in self._keeper.known_names()):
            return
        for name in self._target.names_in(label):
            shortcut = f"#{name.split()[0]}"
            if shortcut in shortcuts and _BARE_NUMBERS.fullmatch(name):
                noun = self._target.noun
                raise NeedsConfirmation(
                    f"{name!r} would be a new {noun}; {shortcut} is {shortcuts[shortcut]!r}"
                )


def _instructions(target: Target, has_offers: bool) -> str:
    """Return the text that says what can be typed. `has_offers` adds the shortcuts to it."""
    commands = "or else skip, undo or quit"
    if not target.has_names:
        return f"Type a number; {commands}."
    if tags := target.tags:
        shortcuts = ", or #1 #2 for the first two likely ones" if has_offers else ""
        answer = (
            f"all tags that apply, old or new, with {tags.separator!r} between them (Tab completes)"
            f"{shortcuts}, or {NO_TAG} if none applies"
        )
    else:
        shortcuts = ", or #1 for the first likely one" if has_offers else ""
        answer = f"a class, old or new (Tab completes){shortcuts}"
    quoting = f'Put a {target.noun} in quotes if it has such a name: "skip".'
    return f"Type {answer}; {commands}. {quoting}"


def _enable_completion(known_names: Callable[[], list[str]], tags: TagFormat | None) -> None:
    """Turn on line editing, and let Tab complete the name of a class or of the last tag."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        return
    import readline

    def complete(typed: str, index: int) -> str | None:
        """Return the completion at this index, or None after the last, as readline expects."""
        prefix = typed.rpartition(tags.separator)[2].lstrip() if tags else typed
        names = [name for name in known_names() if name.startswith(prefix) and is_printable(name)]
        return typed.removesuffix(prefix) + names[index] if index < len(names) else None

    readline.set_completer(complete)
    readline.set_completer_delims("")  # A name may contain spaces, so complete the whole line.
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
