"""What an audit's answers show.

The figures come from the record of the draw and the answers alone, so nothing that is done to the
rest of the table can move them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, first_few
from lsgc_cli.tables.sources import naming
from lsgc_cli.tables.spelling import spelling_key
from lsgc_cli.worksheet import sampling
from lsgc_cli.worksheet.classes import seldom_found
from lsgc_cli.worksheet.settings import AuditRecord
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Target, count_names, with_names_changed

_UNKNOWN = "\0deleted"
"""Stands for the answer of a row that is gone, and equals no guess."""
_ANSWERS_NAMED = 5


@dataclass(frozen=True)
class AuditReport:
    figures: pd.DataFrame
    """As `lsgc_cli.audit` gives them."""
    n_checked: int
    has_ended: bool
    """Whether it speaks of guesses that have since been replaced."""
    notes: list[str]
    warnings: list[str]

    def name_of(self, quantity: str, name: object) -> str:
        """A line of the figures, in words."""
        if quantity == "error" and "mean" in self.figures["quantity"].to_numpy():
            return "mean absolute error"
        return f"{quantity} of {name}" if isinstance(name, str) else quantity


def unanswered(sheet: Worksheet) -> Array:
    """The drawn rows that have no answer, in the order of the draw."""
    record = sheet.record
    rows = np.flatnonzero(record.audit)
    rows = rows[(record.given[rows] == "") & ~sheet.keeper.is_deleted[rows]]
    return rows[np.argsort(record.audit[rows])]


def report(sheet: Worksheet, per_class: bool = False) -> AuditReport:
    """Of the audit under way or, if there is none, of the last that ended."""
    path = sheet.table.path
    with sheet.keeper.lock, naming(path):
        if not (audit := sheet.keeper.live_audit() or sheet.keeper.audit):
            raise InputError(f"it holds no audit; start one with `lsgc audit {path} -n 100 -o OUT`")
        answers = _answers(sheet, audit)
    n_blank, n_gone = int(np.sum(answers == "")), int(np.sum(answers == _UNKNOWN))
    if not (n_checked := len(answers) - n_blank - n_gone):
        raise InputError(
            f"{path}: none of the {len(answers)} rows numbered in {sheet.table.own.names.audit} "
            f"has an answer in the column {sheet.table.label!r}"
        )
    target = sheet.target
    if per_class and not target.has_names:
        raise InputError("--per-class is for classes and tags, and these labels are numbers")
    if n_gone and not target.has_names:
        raise InputError(f"{path}: {n_gone} drawn row(s) have been deleted; put them back")
    respelt = _with_known_spellings(answers, audit, target) if target.has_names else answers
    figures = _figures(sheet, audit, respelt, per_class)
    notes = list(_notes(sheet, audit, figures["estimate"].iloc[0], n_checked))
    if per_class:
        notes.append("Recall and precision are of the guesses alone.")
    if n_respelt := np.sum(respelt != answers):
        notes.append(
            f"{n_respelt} answer(s) differ from a {target.noun} only in spelling, and count as it "
            "here."
        )
    warnings = list(_warnings(audit, n_blank, n_gone))
    if target.tags:
        notes.insert(0, "A guess counts as wrong unless its whole set of tags is right.")
    if target.has_names:
        warnings += _new_names(audit, respelt, target)
    if target.kind == "classes" and not per_class:
        counts = dict.fromkeys({*audit.given, *respelt} - {"", _UNKNOWN}, 0) | audit.guesses
        warnings += seldom_found(counts, are_ours=not audit.made_in)
    return AuditReport(figures, n_checked, audit.answers is not None, notes, warnings)


def _answers(sheet: Worksheet, audit: AuditRecord) -> Array:
    """For each drawn row its answer, empty text if it has none, or `_UNKNOWN` if it is gone."""
    if audit.answers is not None:
        return np.array([audit.answers.get(key, _UNKNOWN) for key in audit.drawn], object)
    rows = sampling.positions(audit, sheet.table)
    answers = sheet.record.given[rows]
    answers[(rows < 0) | sheet.keeper.is_deleted[rows]] = _UNKNOWN
    return answers


def _with_known_spellings(answers: Array, audit: AuditRecord, target: Target) -> Array:
    """A spreadsheet capitalises what is typed, and Cat is no error where the guess was cat."""
    known = count_names(target, [*audit.guesses, *audit.given])
    spellings = {spelling_key(name): name for name in sorted(known)}
    new = count_names(target, answers).keys() - known.keys()
    changes = {name: spellings.get(spelling_key(name), name) for name in new}
    return with_names_changed(target, answers, changes)


def _figures(sheet: Worksheet, audit: AuditRecord, answers: Array, per_class: bool) -> pd.DataFrame:
    """A deleted row counts as wrong, and the intervals also allow that it was right."""
    guesses, is_gone = np.array(list(audit.drawn.values()), object), answers == _UNKNOWN
    figures = sheet.target.audit(guesses, answers, audit.guesses, audit.given, per_class)
    if not is_gone.any():
        return figures
    hopeful = np.where(is_gone, guesses, answers)
    other = sheet.target.audit(guesses, hopeful, audit.guesses, audit.given, per_class)
    figures = figures[figures["class"] != _UNKNOWN].reset_index(drop=True)
    ends = {
        "low": np.fmin(figures["low"], other["low"]),
        "high": np.fmax(figures["high"], other["high"]),
    }
    return figures.assign(**ends)


def _notes(sheet: Worksheet, audit: AuditRecord, error: float, n_checked: int) -> Iterator[str]:
    n_guesses, n_given = sum(audit.guesses.values()), sum(audit.given.values())
    if audit.answers is not None:
        yield "These figures are of the earlier guesses, which have since been replaced."
    source = f" in {audit.made_in!r}" if audit.made_in else ""
    others = f" and the {n_given:,} that had been labelled" if n_given else ""
    yield (
        f"The error is that of the {n_guesses:,} guesses{source} as they were when drawn. The "
        f"other figures are of those rows{others}."
    )
    if audit.answers is not None:
        return
    more = sheet.target.checks_to_halve(error, n_checked)
    if n_checked + more <= n_guesses:
        yield f"About {more:,} more checks would halve the error's interval."
    elif n_checked < n_guesses:
        yield f"To halve the error's interval, check the other {n_guesses - n_checked:,}."


def _new_names(audit: AuditRecord, answers: Array, target: Target) -> Iterator[str]:
    """A warning of the names that were not guessed, given or named, since they may be slips."""
    known = {*count_names(target, [*audit.guesses, *audit.given]), *target.offered, _UNKNOWN}
    new = [
        f"{name!r} (number {at})"
        for at, answer in enumerate(answers, 1)
        for name in target.names_in(answer)
        if name not in known
    ]
    if new:
        yield (
            f"{len(new)} answer(s) are new {target.kind}, and count as errors; mend any slip: "
            f"{first_few(new, _ANSWERS_NAMED)}"
        )


def _warnings(audit: AuditRecord, n_blank: int, n_gone: int) -> Iterator[str]:
    if n_blank:
        yield (
            f"{n_blank} of the {len(audit.drawn)} drawn rows are blank and were left out. Skipping "
            "the hard ones makes the error look too low, so answer them all before you quote it"
        )
    if n_gone:
        yield (
            f"{n_gone} of the {len(audit.drawn)} drawn rows have been deleted. They count as "
            "wrong, and the intervals allow that they were right; put them back for exact figures"
        )
    if audit.is_inferred:
        yield (
            "the table came without the record of its draw, so rows that were added or removed "
            "since cannot be detected. If there are any, the figures do not speak for them"
        )
