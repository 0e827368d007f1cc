"""Drawing guesses for a person to check, and reporting what the checks show.

An audit speaks of the rows that held a guess at its first draw. While it lasts, all of them keep
their `label_guess`, so what a person does to rows outside the sample cannot move its figures.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.own_columns import AUDIT
from lsgc_cli.worksheet.sheet import Worksheet


@dataclass(frozen=True)
class AuditReport:
    figures: pd.DataFrame
    """As `lsgc_cli.audit` gives them."""
    n_checked: int
    n_guesses: int
    notes: list[str]
    warnings: list[str]

    def name_of(self, quantity: str, name: object) -> str:
        """A line of the figures, in words."""
        if quantity == "error" and "mean" in self.figures["quantity"].to_numpy():
            return "mean absolute error"
        return f"{quantity} of {name}" if isinstance(name, str) else quantity


def draw(sheet: Worksheet, count: int) -> Array:
    """Add up to so many rows to the sample, uniformly, and empty their guessed labels."""
    record = sheet.record
    if not record.audit.any():
        record.guess[~record.guessed] = ""
    open_rows = np.flatnonzero((record.guess != "") & (record.audit == 0))
    if not len(open_rows):
        left = "every guess has been drawn" if record.audit.any() else "it holds no guesses"
        raise InputError(f"{sheet.table.path}: {left}; `lsgc label` fills a table with them")
    last = int(record.audit.max())
    rng = np.random.default_rng([sheet.settings.seed, last, len(open_rows)])
    rows = rng.choice(open_rows, min(count, len(open_rows)), replace=False)
    record.audit[rows], record.shown[rows] = last + 1 + np.arange(len(rows)), False
    return rows


def unanswered(sheet: Worksheet) -> Array:
    """The drawn rows that have no answer, in the order of the draw."""
    rows = np.flatnonzero((sheet.record.audit > 0) & (sheet.record.given == ""))
    return rows[np.argsort(sheet.record.audit[rows])]


def report(sheet: Worksheet) -> AuditReport:
    record, path = sheet.record, sheet.table.path
    drawn, audited, n_blank = record.audit > 0, record.guess != "", len(unanswered(sheet))
    if not drawn.any():
        raise InputError(f"{path} holds no audit; start one with `lsgc audit {path} -n 100 -o OUT`")
    if not (n_checked := int(drawn.sum()) - n_blank):
        raise InputError(
            f"{path}: none of the {n_blank} rows numbered in {AUDIT} has an answer in the column "
            f"{sheet.table.label!r}"
        )
    given = record.given[~audited & (record.given != "")]
    answers = np.where(drawn, record.given, "")[audited]
    figures = sheet.target.audit(record.guess[audited], answers, given)
    n_guesses, warnings = int(audited.sum()), []
    notes = [
        f"The error is that of the {n_guesses:,} guesses as they were when drawn. The other "
        f"figures are of those rows and the {len(given):,} that had been labelled."
    ]
    more = sheet.target.checks_to_halve(figures["estimate"].iloc[0], n_checked)
    if n_checked + more <= n_guesses:
        notes.append(f"About {more:,} more checks would halve the error's interval.")
    elif n_checked < n_guesses:
        notes.append(f"To halve the error's interval, check the other {n_guesses - n_checked:,}.")
    if n_blank:
        warnings.append(
            f"{n_blank} of the {drawn.sum()} drawn rows are blank and were left out. Skipping the "
            "hard ones makes the error look too low, so answer them all before you quote it"
        )
    return AuditReport(figures, n_checked, n_guesses, notes, warnings)
