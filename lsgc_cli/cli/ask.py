"""``lsgc suggest --ask``: questions in the terminal, one row at a time."""

import re
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

from lsgc_cli.arrays import Array
from lsgc_cli.cli.options import say
from lsgc_cli.cli.row_view import RowView, printable
from lsgc_cli.datasets.table import plain
from lsgc_cli.datasets.worksheet import Worksheet
from lsgc_cli.labelling.suggestion import Suggester

_PATIENCE = 0.2
"""Seconds to wait for the save and the refit before asking on, with the last fit's doubts."""
_LIKELY = 3
"""How many classes to offer."""
_HELP = (
    "Type a class, old or new (Tab completes), or #1 for the first likely one; or else skip, undo "
    'or quit. Put a class in quotes if it has such a name: "skip".'
)

Answers = tuple[tuple[int, str | None], ...]
"""Rows' positions and their labels, oldest first. None is a skip."""


class Interview:
    """Asks for labels, and saves the table after each answer.

    Saving and refitting a large table take seconds, so they go on while the user thinks.
    """

    def __init__(
        self,
        sheet: Worksheet,
        kinds: dict[Any, str],
        suggester: Suggester,
        chances: Array,
        output: Path,
    ) -> None:
        self._sheet, self._suggester, self._output = sheet, suggester, output
        self._view = RowView(sheet.rows, kinds)
        self._answers: Answers = ()
        self._saving = _Newest(lambda answers: sheet.write(output, answers=answers), None)
        self._fitting = _Newest(self._fit, (self._classes(), chances))

    def run(self, count: int) -> None:
        """Ask until `count` rows have been labelled, none is left, or the user leaves."""
        self._sheet.write(self._output)  # Finds an unwritable file before the user does any work.
        _complete_with(self._classes)
        click.echo(_HELP)
        try:
            with _on_signals(signal.default_int_handler), suppress(EOFError):
                self._ask_all(count)
        finally:
            with _on_signals(signal.SIG_IGN):
                self._saving.submit(self._answers)
                self._saving.finish()
            self._fitting.abandon()
            with suppress(OSError):  # The terminal may have been closed.
                say(f"\nwrote {self._output}, with {self._n_labelled()} new label(s)")
        say("Next: give it to `lsgc suggest` for more, or to `lsgc label` to fill the rest.")

    def _ask_all(self, count: int) -> None:
        row = self._next_row()
        while row is not None:
            click.echo(f"\n{self._view.title(row)}, for label {self._n_labelled() + 1} of {count}")
            click.echo(self._view.show(row))
            command, label = self._read(self._offer(row))
            if command == "quit":
                return
            if command == "undo":
                self._answers, (row, _) = self._answers[:-1], self._answers[-1]
            else:
                self._answers += ((row, label),)
            if self._n_labelled() == count:
                return
            wait(
                self._saving.submit(self._answers) + self._fitting.submit(self._answers), _PATIENCE
            )
            self._saving.result()  # Stops the questions if answers can no longer be saved.
            row = row if command == "undo" else self._next_row()
        click.echo("\nEvery row is now labelled, skipped or a copy of one that is.")

    def _next_row(self) -> int | None:
        skipped, chances = self._sheet.skipped.copy(), self._fitting.result()[1]
        skipped[[row for row, label in self._answers if label is None]] = True
        labelled = self._labels(self._answers) != ""
        chosen = self._suggester.choose(1, labelled, chances, skipped, self._sheet.own_rows)
        return int(chosen[0]) if len(chosen) else None

    def _offer(self, row: int) -> list[str]:
        """Print the row's likeliest classes, and return them."""
        (fitted, chances), present = self._fitting.result(), self._classes()
        best = [at for at in np.argsort(-chances[row]) if fitted[at] in present][:_LIKELY]
        offers = [
            f"#{number} {printable(fitted[at])}" + f" ({chances[row, at]:.0%})" * (len(fitted) > 1)
            for number, at in enumerate(best, 1)
        ]
        if offers:
            click.echo("Likely: " + "   ".join(offers))
        return [fitted[at] for at in best]

    def _read(self, offered: list[str]) -> tuple[str, str | None]:
        """Prompt until the reply makes sense. Returns a command, or "label" and the class."""
        while True:
            reply = plain(input(f"{printable(self._sheet.table.label)}> "))
            command, unquoted = reply.lower(), re.sub(r'^"\s*(.*?)\s*"$', r"\1", reply)
            shortcuts = {f"#{number}": name for number, name in enumerate(offered, 1)}
            if command == "undo" and not self._answers:
                click.echo("There is nothing to undo.")
            elif command in ("skip", "undo", "quit"):
                return command, None
            elif reply in shortcuts:
                return "label", shortcuts[reply]
            elif unquoted in self._sheet.table.layout.blank:
                return "skip", None
            elif unquoted and reply.isprintable() and not re.fullmatch(r"\?|#\d", reply):
                return "label", self._class_named(unquoted)
            else:
                click.echo(_HELP)

    def _class_named(self, name: str) -> str:
        classes = self._classes()
        if name not in classes:
            alike = [other for other in classes if other.casefold() == name.casefold()]
            remark = f", not the same as {alike[0]!r}; `undo` takes it back" if alike else ""
            click.echo(f"New class {name!r}{remark}.")
        return name

    def _labels(self, answers: Answers) -> Array:
        labels = self._sheet.rows.labels.copy()
        for row, label in answers:
            labels[row] = label or ""
        return labels

    def _classes(self) -> list[str]:
        return sorted(set(self._labels(self._answers)) - {""})

    def _n_labelled(self) -> int:
        return sum(label is not None for _, label in self._answers)

    def _fit(self, answers: Answers) -> tuple[list[str], Array]:
        labels = self._labels(answers)
        given, class_index = labels != "", np.full(len(labels), -1)
        classes, class_index[given] = np.unique(labels[given], return_inverse=True)
        return classes.tolist(), self._suggester.chances(class_index)


class _Newest:
    """Works on the answers in a thread, and passes over those that newer ones have replaced."""

    def __init__(self, work: Callable[[Answers], Any], result: Any) -> None:
        self._work, self._result = work, result
        self._thread, self._answers = ThreadPoolExecutor(1), Answers()
        self._futures: list[Future[Any]] = []

    def submit(self, answers: Answers) -> list[Future[Any]]:
        if answers != self._answers:
            self._futures = [future for future in self._futures if not future.cancel()]
            self._futures.append(self._thread.submit(self._work, answers))
            self._answers = answers
        return self._futures

    def result(self) -> Any:
        """The newest result that is ready. If the work has failed, this raises its error."""
        while self._futures and self._futures[0].done():
            self._result = self._futures.pop(0).result()
        return self._result

    def finish(self) -> None:
        self._thread.shutdown()
        self.result()

    def abandon(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _on_signals(handler: Any) -> Iterator[None]:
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
