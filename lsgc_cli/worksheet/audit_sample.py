"""An audit's random sample of guesses: drawing it, recording it, and finding it in a table."""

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
from lsgc_cli.worksheet.target import Target, count_names, replace_names

ASKED_ANEW = "were confirmed with the guess in view, and are asked anew"
"""The end of a message about drawn rows whose labels were withheld."""


def start_audit(record: Record, target: Target, made_in: str | None = None) -> AuditRecord:
    """Return the record of a new audit of the guesses in `record`, before any row is drawn.

    `made_in` names the user's column that the guesses came from, if lsgc did not make them.
    """
    has_guess = record.guess != ""
    given = record.given[~has_guess & (record.given != "")]
    return AuditRecord(
        guesses=target.tally(record.guess[has_guess]),
        given=target.tally(given),
        drawn={},
        made_in=made_in,
    )


def draw_rows(
    record: Record, audit: AuditRecord, has_guess: Array, count: int, seed: int, target: Target
) -> Array:
    """Return up to `count` rows, drawn uniformly among those with a guess that are not drawn yet.

    `has_guess` is a mask of shape (rows,). Raise an `InputError` if no row is left, or if the
    guesses are no longer those that the audit began with.
    """
    is_open = has_guess & (record.audit == 0)
    if not is_open.any():
        cause = "every guess has been drawn" if audit.drawn else "it holds no guesses"
        raise InputError(f"{cause}; `lsgc label` fills a table with them")
    tally_now = target.tally(record.guess[has_guess])
    n_now = sum(tally_now.values())
    n_then = sum(audit.guesses.values())
    if n_now != n_then or (target.has_names and tally_now != audit.guesses):
        raise InputError(
            f"its {n_now:,} guesses are not the {n_then:,} that the audit began with, so more rows "
            "would be no fair sample of those. To audit these, fill the table afresh first"
        )
    open_rows = np.flatnonzero(is_open)
    rng = np.random.default_rng([seed, len(audit.drawn), len(open_rows)])
    return rng.choice(open_rows, min(count, len(open_rows)), replace=False)


def drawn_positions(audit: AuditRecord, table: Table) -> Array:
    """Return each drawn row's position in the table, or -1 if it is gone, in the draw's order."""
    return pd.Index(table.keys).get_indexer(np.array(list(audit.drawn), object))


def is_of_another_draw(audit: AuditRecord, table: Table) -> bool:
    """Return whether most rows that have an audit number in the table are not in this record.

    The key of a copied row differs from its original's only after a hyphen. That part is ignored,
    so that copies of drawn rows do not count as foreign.
    """
    numbered_keys = table.keys[table.record.audit > 0]
    drawn_stems = {key.partition("-")[0] for key in audit.drawn}
    n_foreign = sum(key.partition("-")[0] not in drawn_stems for key in numbered_keys)
    return n_foreign > len(numbered_keys) / 2


def follow_renamed_guesses(audit: AuditRecord, table: Table, target: Target) -> AuditRecord:
    """Return the record with the new name of each class or tag that was renamed in all guesses.

    Such a change is made outside lsgc, as with "replace all" in a spreadsheet. It is followed only
    if it is one to one, and if the new name is not one that the record has already.
    """
    pairs = pd.DataFrame(sorted(_apparent_renames(audit, table, target)), columns=["old", "new"])
    pairs = pairs.drop_duplicates("old", keep=False).drop_duplicates("new", keep=False)
    pairs = pairs[~pairs["new"].isin(count_names(target, [*audit.guesses, *audit.given]))]
    changes = dict(zip(pairs["old"], pairs["new"], strict=True))
    return replace_names_in_audit(audit, changes, target)


def _apparent_renames(audit: AuditRecord, table: Table, target: Target) -> set[tuple[str, str]]:
    """Return pairs of a name that the table's guesses have lost, and the name in its place."""
    guesses = table.record.guess
    present = count_names(target, guesses).keys()
    renames = set()
    for row, drawn_guess in zip(drawn_positions(audit, table), audit.drawn.values(), strict=True):
        if row < 0:
            continue
        names_then = set(target.names_in(drawn_guess))
        lost = names_then - present
        gained = set(target.names_in(guesses[row])) - names_then
        if len(lost) == 1 and len(gained) == 1:
            renames.add((lost.pop(), gained.pop()))
    # A program may respell every class, as pandas makes 1.0 of 1. A rare class may be on no drawn
    # row, so it is found by its spelling.
    spellings = {spelling_key(name): name for name in present}
    for name in count_names(target, audit.guesses).keys() - present:
        if spelling_key(name) in spellings:
            renames.add((name, spellings[spelling_key(name)]))
    return renames


def replace_names_in_audit(
    audit: AuditRecord, changes: dict[str, str], target: Target
) -> AuditRecord:
    """Return the record with classes or tags renamed. Those that then share a name are merged.

    `changes` maps each old name to its new one.
    """

    def rename(labels: Iterable[str]) -> Array:
        return replace_names(target, np.array(list(labels), object), changes)

    def recount(tally: dict[str, int]) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for label, count in zip(rename(tally), tally.values(), strict=True):
            counts[label] += count
        return dict(counts)

    fields = {
        "guesses": recount(audit.guesses),
        "given": recount(audit.given),
        "drawn": dict(zip(audit.drawn, rename(audit.drawn.values()), strict=True)),
    }
    return audit.model_copy(update=fields)


def mark_drawn(record: Record, audit: AuditRecord, table: Table) -> None:
    """Give the drawn rows in `record` the numbers and guesses that the audit recorded for them.

    This overrides whatever the table's cells hold now. Only the keeper may call it.
    """
    positions = drawn_positions(audit, table)
    is_present = positions >= 0
    rows = positions[is_present]
    drawn_guesses = np.array(list(audit.drawn.values()), object)
    if table.record_columns.names.audit not in table.cells and not table.record_columns.confidence:
        # Without those two columns, an answer that equals the guess is read as a guess. But the
        # draw emptied these cells, so whatever they hold is an answer.
        record.given[rows] = record.labels[rows]
    record.audit[:] = 0
    record.audit[rows] = 1 + np.flatnonzero(is_present)
    record.guess[rows] = drawn_guesses[is_present]
    record.shown[rows] = False


def infer_audit(record: Record, table: Table, target: Target) -> AuditRecord:
    """Reconstruct the record of an audit from the cells of a table that came without it.

    Raise an `InputError` if the cells show that the audit was damaged.
    """
    rows = np.flatnonzero(record.audit)
    rows = rows[np.argsort(record.audit[rows], kind="stable")]
    damage = _describe_damage(record, rows, table)
    if damage:
        raise InputError(
            f"{damage}. The settings beside it have no record of the draw, so the audit cannot be "
            "computed; mend the table, or put back the settings that were written with it"
        )
    drawn = dict(zip(table.keys[rows], record.guess[rows], strict=True))
    return start_audit(record, target).model_copy(update={"drawn": drawn, "is_inferred": True})


def _describe_damage(record: Record, drawn_rows: Array, table: Table) -> str | None:
    """Return what is wrong with the drawn rows, which are sorted by their number, or None."""
    names = table.record_columns.names
    numbers = record.audit[drawn_rows]
    if len(set(numbers)) < len(numbers):
        return f"a number in {names.audit} repeats, as if rows were copied"
    n_gaps = numbers[-1] - len(numbers)
    if n_gaps:
        return f"{n_gaps} number(s) are missing from {names.audit}, as if rows were deleted"
    n_blank = np.sum(record.guess[drawn_rows] == "")
    if n_blank:
        return f"{n_blank} drawn row(s) have lost their {names.guess}, which an audit needs"
    if len(drawn_rows) == len(record.audit):
        return "it holds only the drawn rows, as if the others were filtered out"
    return None
