"""Computing an audit's figures from its answers.

The figures come from the record of the draw and the answers alone, so nothing that is done to the
rest of the table can move them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, first_few
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.tables.spelling import spelling_key
from lsgc_cli.worksheet import audit_sample
from lsgc_cli.worksheet.classes_fit import seldom_found_warnings
from lsgc_cli.worksheet.named_labels import MAX_NAMES_SHOWN
from lsgc_cli.worksheet.settings import AuditRecord
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Target, count_names, replace_names

_DELETED = "\0deleted"
"""The stand-in for the answer of a drawn row that was deleted. It equals no guess."""


@dataclass(frozen=True)
class AuditReport:
    """An audit's figures, with what a person should know about them."""

    figures: pd.DataFrame
    """The estimates and their intervals, in the form that `lsgc_cli.audit` returns."""
    n_checked: int
    """How many of the drawn rows have an answer."""
    has_ended: bool
    """Whether the audited guesses have been replaced since."""
    notes: list[str]
    warnings: list[str]

    def name_of(self, quantity: str, name: object) -> str:
        """Return the title of a line of `figures`, given its `quantity` and its `class`."""
        are_numbers = "mean" in self.figures["quantity"].to_numpy()
        if quantity == "error" and are_numbers:
            return "mean absolute error"
        return f"{quantity} of {name}" if isinstance(name, str) else quantity


def unanswered(sheet: Worksheet) -> Array:
    """Return the positions of the drawn rows that have no answer yet, in the order of the draw."""
    record = sheet.record
    rows = np.flatnonzero(record.audit)
    rows = rows[(record.given[rows] == "") & ~sheet.keeper.is_deleted[rows]]
    return rows[np.argsort(record.audit[rows])]


def report(sheet: Worksheet, per_class: bool = False) -> AuditReport:
    """Return the report of the audit under way or, if there is none, of the last that ended.

    `per_class` adds the recall and the precision of each class or tag. Raise an `InputError` if
    there is no audit, or if it has no answer yet.
    """
    path = sheet.table.path
    with sheet.keeper.lock, errors_naming(path):
        audit = sheet.keeper.current_audit() or sheet.keeper.audit
        if not audit:
            raise InputError(f"it holds no audit; start one with `lsgc audit {path} -n 100 -o OUT`")
        written = _answers(sheet, audit)
    n_blank = int(np.sum(written == ""))
    n_deleted = int(np.sum(written == _DELETED))
    n_checked = len(written) - n_blank - n_deleted
    if not n_checked:
        raise InputError(
            f"{path}: none of the {len(written)} rows numbered in "
            f"{sheet.table.record_columns.names.audit} has an answer in the column "
            f"{sheet.table.label!r}"
        )
    target = sheet.target
    if per_class and not target.has_names:
        raise InputError("--per-class is for classes and tags, and these labels are numbers")
    if n_deleted and not target.has_names:
        raise InputError(f"{path}: {n_deleted} drawn row(s) have been deleted; put them back")
    answers = _respell_answers(written, audit, target) if target.has_names else written
    figures = _figures(target, audit, answers, per_class)

    notes = []
    if target.tags:
        notes.append("A guess counts as wrong unless its whole set of tags is right.")
    notes += _scope_notes(audit)
    if not audit.has_ended:
        notes += _sample_size_notes(target, audit, figures["estimate"].iloc[0], n_checked)
    if per_class:
        notes.append("Recall and precision are of the guesses alone.")
    n_respelt = np.sum(answers != written)
    if n_respelt:
        notes.append(
            f"{n_respelt} answer(s) differ from a {target.noun} only in spelling, and count as it "
            "here."
        )

    warnings = list(_sample_warnings(audit, n_blank, n_deleted))
    if target.has_names:
        warnings += _new_name_warnings(audit, answers, target)
    if target.kind == "classes" and not per_class:
        classes = {*audit.given, *answers} - {"", _DELETED}
        guess_counts = dict.fromkeys(classes, 0) | audit.guesses
        warnings += seldom_found_warnings(guess_counts, made_by_lsgc=not audit.made_in)
    return AuditReport(figures, n_checked, audit.has_ended, notes, warnings)


def _answers(sheet: Worksheet, audit: AuditRecord) -> Array:
    """Return each drawn row's answer. It is empty if there is none, and may be `_DELETED`."""
    if audit.answers is not None:
        return np.array([audit.answers.get(key, _DELETED) for key in audit.drawn], object)
    rows = audit_sample.drawn_positions(audit, sheet.table)
    answers = sheet.record.given[rows]
    answers[(rows < 0) | sheet.keeper.is_deleted[rows]] = _DELETED
    return answers


def _respell_answers(answers: Array, audit: AuditRecord, target: Target) -> Array:
    """Give each name in the answers the spelling that the audit knows, if only that differs.

    A spreadsheet capitalises what is typed, and "Cat" is no error where the guess was "cat".
    """
    known = count_names(target, [*audit.guesses, *audit.given])
    spellings = {spelling_key(name): name for name in sorted(known)}
    new_names = count_names(target, answers).keys() - known.keys()
    changes = {name: spellings.get(spelling_key(name), name) for name in new_names}
    return replace_names(target, answers, changes)


def _figures(target: Target, audit: AuditRecord, answers: Array, per_class: bool) -> pd.DataFrame:
    """Return `AuditReport.figures`.

    A deleted row counts as wrong, but the intervals also allow that it was right.
    """
    guesses = np.array(list(audit.drawn.values()), object)
    figures = target.audit(guesses, answers, audit.guesses, audit.given, per_class)
    is_deleted = answers == _DELETED
    if not is_deleted.any():
        return figures
    answers_if_right = np.where(is_deleted, guesses, answers)
    if_right = target.audit(guesses, answers_if_right, audit.guesses, audit.given, per_class)
    figures = figures[figures["class"] != _DELETED].reset_index(drop=True)
    return figures.assign(
        low=np.fmin(figures["low"], if_right["low"]),
        high=np.fmax(figures["high"], if_right["high"]),
    )


def _scope_notes(audit: AuditRecord) -> Iterator[str]:
    """Yield notes that say which rows and which guesses the figures speak for."""
    n_guesses = sum(audit.guesses.values())
    n_given = sum(audit.given.values())
    if audit.has_ended:
        yield "These figures are of the earlier guesses, which have since been replaced."
    source = f" in {audit.made_in!r}" if audit.made_in else ""
    others = f" and the {n_given:,} that had been labelled" if n_given else ""
    yield (
        f"The error is that of the {n_guesses:,} guesses{source} as they were when drawn. The "
        f"other figures are of those rows{others}."
    )


def _sample_size_notes(
    target: Target, audit: AuditRecord, error: float, n_checked: int
) -> Iterator[str]:
    """Yield a note on how many more answers would halve the error's interval, if any are left."""
    n_guesses = sum(audit.guesses.values())
    n_more = target.checks_to_halve(error, n_checked)
    if n_checked + n_more <= n_guesses:
        yield f"About {n_more:,} more checks would halve the error's interval."
    elif n_checked < n_guesses:
        yield f"To halve the error's interval, check the other {n_guesses - n_checked:,}."


def _new_name_warnings(audit: AuditRecord, answers: Array, target: Target) -> Iterator[str]:
    """Yield a warning about names that were not guessed, given or declared, and may be slips."""
    known = {*count_names(target, [*audit.guesses, *audit.given]), *target.declared, _DELETED}
    new = []
    for number, answer in enumerate(answers, 1):
        for name in target.names_in(answer):
            if name not in known:
                new.append(f"{name!r} (number {number})")
    if new:
        yield (
            f"{len(new)} answer(s) are new {target.kind}, and count as errors; mend any slip: "
            f"{first_few(new, MAX_NAMES_SHOWN)}"
        )


def _sample_warnings(audit: AuditRecord, n_blank: int, n_deleted: int) -> Iterator[str]:
    """Yield warnings about whatever may keep the answers from being a fair sample."""
    if n_blank:
        yield (
            f"{n_blank} of the {len(audit.drawn)} drawn rows are blank and were left out. Skipping "
            "the hard ones makes the error look too low, so answer them all before you quote it"
        )
    if n_deleted:
        yield (
            f"{n_deleted} of the {len(audit.drawn)} drawn rows have been deleted. They count as "
            "wrong, and the intervals allow that they were right; put them back for exact figures"
        )
    if audit.is_inferred:
        yield (
            "the table came without the record of its draw, so rows that were added or removed "
            "since cannot be detected. If there are any, the figures do not speak for them"
        )
