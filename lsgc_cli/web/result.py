"""The data of the Result view: what the output holds, and how far it can be trusted."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lsgc_cli.errors import InputError, first_few
from lsgc_cli.tables.record import Record
from lsgc_cli.web.cards import Json
from lsgc_cli.worksheet import auditing
from lsgc_cli.worksheet.listing import Listing
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import Fit

_MAX_NAMED_ROWS = 5
"""The most rows with unreadable pictures that a message names. It was set by judgement."""
_PER_CLASS_QUANTITIES = ["share", "recall", "precision"]
"""The quantities that an audit gives for each class or tag."""


def result_of(session: Session) -> Json:
    """Return the data of the Result view.

    Once the table is `filled`, the counts and the estimated error describe the output's guesses.
    Before that, they describe the guesses that filling would write.

    `behind` counts the guesses that differ from the newest fit's. `counts` has a line for each
    class, with its numbers of labels and guesses and then the validated rates that `rates` names.
    `rounds` has a number of labels, the estimated error and its text, for each round so far.
    """
    sheet = session.sheet
    fit = session.fit
    assert fit
    listing = Listing(sheet, fit)
    figure_text = sheet.target.figure_text
    record = listing.record
    n_outdated = _count_outdated_guesses(record, fit)
    if n_outdated and not sheet.target.has_names:
        # For numbers, the estimated error comes from the newest fit and says nothing of older
        # guesses. So the guesses are hidden from the estimate.
        findings = sheet.findings(fit, replace(record, shown=np.zeros(len(sheet), bool)))
    else:
        findings = sheet.findings(fit, record)
    counts = [] if findings.counts is None else findings.counts.itertuples()
    return {
        "filled": listing.is_filled,
        "labels": int(np.sum(record.given != "")),
        "guesses": int(record.guessed.sum()),
        "behind": n_outdated,
        "blanks": list(_describe_blanks(sheet, record)),
        "counts": [
            [name, f"{n_given:,}", f"{n_filled:,}", *map(_percent, rates)]
            for name, n_given, n_filled, *rates in counts
        ],
        "rates": [] if findings.counts is None else list(findings.counts.columns[2:]),
        "statements": findings.statements,
        "warnings": [*findings.warnings, *sheet.picture_warnings()],
        "rounds": [[n, error, figure_text(error)] for n, error in sheet.history.rounds],
        "can_fill": fit.expected_errors is not None,
        "can_sort": sheet.table.has_files and sheet.target.kind == "classes",
        "audit": _describe_audit(sheet, has_ended=False),
        "earlier_audit": _describe_audit(sheet, has_ended=True),
    }


def _percent(rate: float) -> str:
    return "–" if np.isnan(rate) else f"{rate:.0%}"


def _count_outdated_guesses(record: Record, fit: Fit) -> int:
    """Return the number of guesses in the record that differ from those of the fit."""
    rows = np.flatnonzero(record.guessed)
    return int(np.sum(record.guess[rows] != fit.guesses[rows]))


def _describe_blanks(sheet: Worksheet, record: Record) -> Iterator[str]:
    """Yield a phrase for each reason why rows have neither a label nor a guess, with their count.

    A row counts only under the first reason that applies to it.
    """
    is_unexplained = (record.labels == "") & ~sheet.keeper.is_deleted
    is_unreadable = sheet.unreadable[: len(sheet)]
    # One row more than is named lets `first_few` see that there are others.
    unreadable_rows = np.flatnonzero(is_unexplained & is_unreadable)[: _MAX_NAMED_ROWS + 1]
    names = first_few([sheet.describe(row) for row in unreadable_rows], _MAX_NAMED_ROWS)
    reasons = {
        "drawn for the audit, and not yet answered": record.audit > 0,
        f"with a picture that cannot be read ({names})": is_unreadable,
        "with neither a label nor a guess": is_unexplained.copy(),
    }
    for reason, applies in reasons.items():
        count = int(np.sum(is_unexplained & applies))
        if count:
            yield f"{count:,} {'row' if count == 1 else 'rows'} {reason}"
        is_unexplained &= ~applies


def _describe_audit(sheet: Worksheet, has_ended: bool) -> Json | None:
    """Return the progress and figures of an audit, or None if there is no such audit.

    An audit is under way until the guesses are replaced, even if all its rows are answered. With
    `has_ended`, describe the audit that was ended in that way, or return None if it has no figures.
    """
    keeper = sheet.keeper
    figure_text = sheet.target.figure_text
    exists = (not keeper.is_auditing and bool(keeper.audit)) if has_ended else keeper.is_auditing
    if not exists:
        return None
    n_drawn = int(np.sum(sheet.record.audit > 0))
    n_unanswered = len(auditing.unanswered(sheet))
    without_figures: Json = {"drawn": n_drawn, "left": n_unanswered, "figures": [], "classes": []}
    if not has_ended and n_unanswered == n_drawn:
        return without_figures
    try:
        report = auditing.report(sheet, per_class=sheet.target.has_names)
    except InputError as error:
        return None if has_ended else without_figures | {"notes": [f"{error}."]}
    figures = report.figures
    overall = figures[~figures["quantity"].isin(["recall", "precision"])]
    return without_figures | {
        "checked": report.n_checked,
        "notes": report.notes + [f"{warning}." for warning in report.warnings],
        "figures": [
            [report.name_of(quantity, name), *map(figure_text, values)]
            for quantity, name, *values in overall.itertuples(index=False)
        ],
        "classes": list(_figures_by_class(figures, figure_text)),
    }


def _figures_by_class(figures: pd.DataFrame, figure_text: Callable[[float], str]) -> Iterator[Json]:
    """Yield each class's name with its share, recall and precision from an audit's figures.

    Each quantity is three texts: the estimate, and the lower and upper ends of its interval.
    """
    per_class = figures[figures["quantity"].isin(_PER_CLASS_QUANTITIES)]
    for name, lines in per_class.groupby("class"):
        entry: Json = {"name": name}
        for quantity, _, *values in lines.itertuples(index=False):
            entry[quantity] = [figure_text(value) for value in values]
        yield entry
