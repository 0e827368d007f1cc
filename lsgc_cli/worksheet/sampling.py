"""An audit's sample: recording it, drawing it, and finding it again in a table."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.record import Record
from lsgc_cli.tables.spelling import spelling_key
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.settings import AuditRecord
from lsgc_cli.worksheet.target import Target, count_names, with_names_changed

ASKED_ANEW = "were confirmed with the guess in view, and are asked anew"


def start(record: Record, target: Target, made_in: str | None = None) -> AuditRecord:
    """The record of an audit of these guesses, before any row is drawn."""
    has_guess = record.guess != ""
    given = record.given[~has_guess & (record.given != "")]
    guesses, given_counts = target.tally(record.guess[has_guess]), target.tally(given)
    return AuditRecord(guesses=guesses, given=given_counts, drawn={}, made_in=made_in)


def draw(
    record: Record, audit: AuditRecord, has_guess: Array, count: int, seed: int, target: Target
) -> Array:
    """Up to so many more rows, uniformly among those that `has_guess` marks and are not drawn."""
    is_open = has_guess & (record.audit == 0)
    if not is_open.any():
        left = "every guess has been drawn" if audit.drawn else "it holds no guesses"
        raise InputError(f"{left}; `lsgc label` fills a table with them")
    now = target.tally(record.guess[has_guess])
    n_now, n_then = sum(now.values()), sum(audit.guesses.values())
    if n_now != n_then or (target.has_names and now != audit.guesses):
        raise InputError(
            f"its {n_now:,} guesses are not the {n_then:,} that the audit began with, so more rows "
            "would be no fair sample of those. To audit these, fill the table afresh first"
        )
    open_rows = np.flatnonzero(is_open)
    rng = np.random.default_rng([seed, len(audit.drawn), len(open_rows)])
    return rng.choice(open_rows, min(count, len(open_rows)), replace=False)


def positions(audit: AuditRecord, table: Table) -> Array:
    """Where each drawn row is in the table, or -1."""
    return pd.Index(table.keys).get_indexer(np.array(list(audit.drawn), object))


def is_of_another_draw(audit: AuditRecord, table: Table) -> bool:
    """Whether most rows that the table numbers are not in the record, and are no copied rows."""
    numbered = table.keys[table.record.audit > 0]
    stems = {key.partition("-")[0] for key in audit.drawn}
    return 2 * sum(key.partition("-")[0] not in stems for key in numbered) > len(numbered)


def with_classes_renamed(audit: AuditRecord, table: Table, target: Target) -> AuditRecord:
    """The record, with the new name of any class or tag that has got one in all the guesses."""
    guesses, renamed = table.record.guess, set()
    present = count_names(target, guesses).keys()
    for row, drawn in zip(positions(audit, table), audit.drawn.values(), strict=True):
        before, now = {*target.names_in(drawn)}, {*target.names_in(guesses[row])}
        if row >= 0 and len(gone := before - present) == len(gained := now - before) == 1:
            renamed.add((*gone, *gained))
    # No drawn row shows that a program has respelt a rare class too, as pandas makes 1.0 of 1.
    spellings = {spelling_key(name): name for name in present}
    for name in count_names(target, audit.guesses).keys() - present:
        if spelling_key(name) in spellings:
            renamed.add((name, spellings[spelling_key(name)]))
    pairs = pd.DataFrame(sorted(renamed), columns=["old", "new"])
    pairs = pairs.drop_duplicates("old", keep=False).drop_duplicates("new", keep=False)
    pairs = pairs[~pairs["new"].isin(count_names(target, [*audit.guesses, *audit.given]))]
    return with_names(audit, dict(zip(pairs["old"], pairs["new"], strict=True)), target)


def with_names(audit: AuditRecord, names: dict[str, str], target: Target) -> AuditRecord:
    """The record with some classes or tags renamed. Those that then share a name are merged."""

    def renamed(labels: Iterable[str]) -> Array:
        return with_names_changed(target, np.array(list(labels), object), names)

    def recounted(tally: dict[str, int]) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for label, count in zip(renamed(tally), tally.values(), strict=True):
            counts[label] += count
        return dict(counts)

    changes = {
        "guesses": recounted(audit.guesses),
        "given": recounted(audit.given),
        "drawn": dict(zip(audit.drawn, renamed(audit.drawn.values()), strict=True)),
    }
    return audit.model_copy(update=changes)


def mark_drawn(record: Record, audit: AuditRecord, table: Table) -> None:
    """Give the drawn rows their numbers and guesses as recorded, whatever their cells now hold."""
    rows = positions(audit, table)
    is_there, guesses = rows >= 0, np.array(list(audit.drawn.values()), object)
    rows = rows[is_there]
    if table.own.names.audit not in table.cells and not table.own.confidence:
        # Nothing is left that would tell an answer from the guess, which the draw took away.
        record.given[rows] = record.labels[rows]
    record.audit[:] = 0
    record.audit[rows] = 1 + np.flatnonzero(is_there)
    record.guess[rows], record.shown[rows] = guesses[is_there], False


def infer(record: Record, table: Table, target: Target) -> AuditRecord:
    """The audit that a table's cells show, if they show no damage."""
    names = table.own.names
    rows = np.flatnonzero(record.audit)
    rows = rows[np.argsort(record.audit[rows], kind="stable")]
    numbers, damage = record.audit[rows], ""
    if len(set(numbers)) < len(numbers):
        damage = f"a number in {names.audit} repeats, as if rows were copied"
    elif n_gaps := numbers[-1] - len(numbers):
        damage = f"{n_gaps} number(s) are missing from {names.audit}, as if rows were deleted"
    elif n_blank := np.sum(record.guess[rows] == ""):
        damage = f"{n_blank} drawn row(s) have lost their {names.guess}, which an audit needs"
    elif len(rows) == len(record.audit):
        damage = "it holds only the drawn rows, as if the others were filtered out"
    if damage:
        raise InputError(
            f"{damage}. The settings beside it have no record of the draw, so the audit cannot be "
            "computed; mend the table, or put back the settings that were written with it"
        )
    drawn = dict(zip(table.keys[rows], record.guess[rows], strict=True))
    return start(record, target).model_copy(update={"drawn": drawn, "is_inferred": True})
