"""The view of the result, as plain data: what the output holds, and how far it can be trusted."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lsgc_cli.errors import InputError, first_few
from lsgc_cli.tables.record import Record
from lsgc_cli.web.cards import Plain
from lsgc_cli.worksheet import auditing
from lsgc_cli.worksheet.listing import Listing
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit

_NAMED = 5
_OF_EACH_CLASS = ["share", "recall", "precision"]


def result_of(session: Session) -> Plain:
    """Once the table is `filled`, the counts and the estimated error are those of the output."""
    sheet, fit = session.sheet, session.fit
    assert fit
    listing, text = Listing(sheet, fit), sheet.target.figure_text
    record, n_behind = listing.record, _n_behind(listing.record, fit)
    # The estimated error of a number comes from the model, so it says nothing of older guesses.
    is_estimated = sheet.target.has_names or not n_behind
    judged = record if is_estimated else replace(record, shown=np.zeros(len(sheet), bool))
    found = sheet.findings(fit, judged)
    counts = [] if found.counts is None else found.counts.itertuples()
    return {
        "filled": listing.is_filled,
        "labels": int(np.sum(record.given != "")),
        "guesses": int(record.guessed.sum()),
        "behind": n_behind,
        "blanks": list(_blanks(sheet, record)),
        "counts": [
            [name, f"{given:,}", f"{filled:,}", *map(_percent, rates)]
            for name, given, filled, *rates in counts
        ],
        "rates": [] if found.counts is None else list(found.counts.columns[2:]),
        "statements": found.statements,
        "warnings": [*found.warnings, *sheet.picture_warnings()],
        "rounds": [[n, error, text(error)] for n, error in sheet.history.rounds],
        "can_fill": fit.expected_errors is not None,
        "can_sort": sheet.table.has_files and sheet.target.kind == "classes",
        "audit": _audit(sheet, has_ended=False),
        "earlier_audit": _audit(sheet, has_ended=True),
    }


def _percent(rate: float) -> str:
    return "–" if np.isnan(rate) else f"{rate:.0%}"


def _n_behind(record: Record, fit: Fit) -> int:
    """How many guesses differ from those of the newest fit."""
    rows = np.flatnonzero(record.guessed)
    return int(np.sum(record.guess[rows] != fit.guesses[rows]))


def _blanks(sheet: Worksheet, record: Record) -> Iterator[str]:
    """Why rows have neither a label nor a guess."""
    is_left = (record.labels == "") & ~sheet.keeper.is_deleted
    unreadable = sheet.unreadable[: len(sheet)]
    named = [sheet.describe(row) for row in np.flatnonzero(is_left & unreadable)[: _NAMED + 1]]
    causes = {
        "drawn for the audit, and not yet answered": record.audit > 0,
        f"with a picture that cannot be read ({first_few(named, _NAMED)})": unreadable,
        "with neither a label nor a guess": is_left.copy(),
    }
    for cause, applies in causes.items():
        if count := int(np.sum(is_left & applies)):
            yield f"{count:,} {'row' if count == 1 else 'rows'} {cause}"
        is_left &= ~applies


def _audit(sheet: Worksheet, has_ended: bool) -> Plain | None:
    """The audit under way, or the one of the earlier guesses."""
    keeper, text = sheet.keeper, sheet.target.figure_text
    if keeper.is_auditing == has_ended or not (keeper.is_auditing or keeper.audit):
        return None
    n_drawn, n_left = int(np.sum(sheet.record.audit > 0)), len(auditing.unanswered(sheet))
    found: Plain = {"drawn": n_drawn, "left": n_left, "figures": [], "classes": []}
    if not has_ended and n_left == n_drawn:
        return found
    try:
        report = auditing.report(sheet, per_class=sheet.target.has_names)
    except InputError as error:
        return None if has_ended else found | {"notes": [f"{error}."]}
    figures = report.figures
    overall = figures[~figures["quantity"].isin(["recall", "precision"])]
    return found | {
        "checked": report.n_checked,
        "notes": report.notes + [f"{warning}." for warning in report.warnings],
        "figures": [
            [report.name_of(quantity, name), *map(text, values)]
            for quantity, name, *values in overall.itertuples(index=False)
        ],
        "classes": list(_by_class(figures, text)),
    }


def _by_class(figures: pd.DataFrame, text: Callable[[float], str]) -> Iterator[Plain]:
    """Each class's share, recall and precision, as an estimate and the ends of its interval."""
    for name, lines in figures[figures["quantity"].isin(_OF_EACH_CLASS)].groupby("class"):
        yield {"name": name} | {
            quantity: list(map(text, values))
            for quantity, _, *values in lines.itertuples(index=False)
        }
