"""Answering the page's requests from a running session, with JSON data."""

import threading
import uuid
from functools import cached_property

import pandas as pd

from lsgc_cli.encoding.table import advice
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import ASKED, AUDITED
from lsgc_cli.web.cards import Cards, Json
from lsgc_cli.worksheet import auditing, class_editing
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.class_folders import SortedFolder
from lsgc_cli.worksheet.column_choices import column_uses
from lsgc_cli.worksheet.column_ranking import ColumnRanking
from lsgc_cli.worksheet.groups import Groups, find_groups
from lsgc_cli.worksheet.listing import Listing, ListName, last_answered
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.target import Fit, count_names
from lsgc_cli.worksheet.worker import Worker

# All of these were set by judgement, and not tuned.
ROWS_PER_PAGE = 60
"""The number of rows on one page of a list."""
MAX_COLUMNS = 30
"""The most columns of a table that a list shows."""
_ROW_NUMBERS_SENT = 100 * ROWS_PER_PAGE
"""The most row numbers sent with a list, so that a tab can keep its order while the fit changes."""
_QUESTIONS_SENT = 6
"""The number of cards sent to the Label view at once, so that the next one needs no request."""
_AUDIT_QUESTIONS_SENT = 30
"""The same number in an audit, whose questions do not depend on the fit."""
_LIKELY_ANSWERS = 9
"""The greatest number of likely answers that are sent with a row."""
_TYPICAL_ROWS = 8
"""The number of typical rows that are shown for a group."""
_RECENT_ANSWERS = 5
"""The number of last answers that are shown below a question."""
_NEAREST_ROWS = 4
"""The number of nearest labelled rows that are shown beside an opened row."""
_MAX_FEATURES_BESIDE_TEXT = 3
"""Rows with text are listed as lines if they have at most this many other features."""
_EXAMPLES_PER_COLUMN = 3
"""The number of values that the Setup view shows for a column."""
_LONGEST_EXAMPLE = 40
"""The most characters of each of those values."""


class Views:
    """The data for each of the page's views, and the actions that a person can take there.

    All rules are left to the session and its worksheet. The methods may be called from any thread.
    `notes` are the messages from opening the worksheet.

    Attributes
    ----------
    session : Session
    cards : Cards
    run_id : str
        A random id for this session, by which requests from tabs of an earlier one are recognised.
    """

    def __init__(self, session: Session, notes: list[str]) -> None:
        self.session = session
        self._opening_notes = notes
        self._sheet = session.sheet
        self._keeper = session.keeper
        self.run_id = uuid.uuid4().hex[:8]
        self.cards = Cards(self._sheet)
        self._column_ranker = ColumnRanking(self._sheet, self.cards.content.columns)
        self._row_keys = pd.Index(self._sheet.table.keys)
        self._grouping_lock = threading.Lock()
        self._groups_by_count: dict[int | None, Groups] = {}
        self._thumbnail_worker = Worker(self._cache_thumbnails)

    def close(self) -> None:
        self._thumbnail_worker.stop(waits=False)
        self.session.close()

    # What the views show.

    def state(self) -> Json:
        """Return the state that every view needs, for which the page polls."""
        sheet = self._sheet
        session = self.session
        keeper = self._keeper
        with keeper.lock:
            target = sheet.target
            messages = self._session_messages()
            shortcuts = class_editing.class_shortcuts(sheet) if target.has_names else {}
            return {
                "run": self.run_id,
                "output": session.output.path.name,
                "kind": target.kind,
                "noun": target.noun,
                "separator": target.tags.separator if target.tags else None,
                # Whether the kind of label is yet to be chosen.
                "undecided": class_editing.is_undecided(sheet),
                "named": bool(target.declared),  # The user has listed the classes beforehand.
                "layout": self._layout,
                "column": sheet.table.label,
                "rows": len(sheet),
                "labels": keeper.n_labels,
                # The changes so far, and how many are in the journal, the output and the fit.
                "changes": keeper.n_changes,
                "safe": keeper.n_safe,
                "saved": session.n_saved,
                "fitted": session.n_fitted,
                "fitting": session.is_fitting,
                "problem": session.problem,  # Why saving fails, if it does.
                "missing": len(keeper.missing),  # Earlier answers that are gone from the output.
                "to_audit": len(auditing.unanswered(sheet)),
                "messages": [text for text in messages if text.startswith("warning")],
                "notices": self._notices(messages),
                "classes": keeper.known_names() if target.has_names else [],
                # Pairs of a class and the digit that picks it.
                "keys": list(shortcuts.items()),
            }

    def questions(self, audit: bool) -> Json:
        """Return the `cards` to ask about next, how many rows are `left`, and the `recent` answers.

        With `audit`, the rows are those of the audit, and no card has likely answers.
        """
        sheet = self._sheet
        with self._keeper.lock:
            recent_rows = last_answered(sheet, self._row_keys, _RECENT_ANSWERS, audit)
            recent = [self.cards.card(row, "small") for row in recent_rows]
            if audit:
                rows = auditing.unanswered(sheet).tolist()
                cards = [self.cards.card(row, "large") for row in rows[:_AUDIT_QUESTIONS_SENT]]
                return {"cards": cards, "left": len(rows), "recent": recent}
            can_ask = sheet.can_guess() & ~sheet.record.skipped & (sheet.record.audit == 0)
            rows = [row for row in self.session.queue if can_ask[row]]
            # A fit under way will refill the queue, so an empty queue is not yet the end.
            n_left = int(can_ask.sum()) if self.session.is_fitting else len(rows)
            cards = [
                self.cards.card(row, "large") | {"likely": self._fit.likely(row, _LIKELY_ANSWERS)}
                for row in rows[:_QUESTIONS_SENT]
            ]
        self._thumbnail_worker.wake()
        return {"cards": cards, "left": n_left, "recent": recent}

    def groups(self, count: int | None) -> Json:
        """Return `count` groups, or a number that suits the data, with their typical rows.

        Rows that were drawn for an audit are left out, since those must be answered blind.
        """
        with self._grouping_lock:
            if count not in self._groups_by_count:
                self._groups_by_count[count] = find_groups(self._sheet, count, _TYPICAL_ROWS)
        grouping = self._groups_by_count[count]
        is_drawn = self._sheet.record.audit > 0
        columns = self._columns_to_list(self._column_ranker.for_groups(grouping.numbers))
        groups = []
        for group in grouping.groups:
            rows = [row for row in group.typical if not is_drawn[row]]
            cards = [self.cards.card(row, "small", columns) for row in rows]
            groups.append({"size": group.size, "traits": group.traits, "cards": cards})
        return {
            "groups": groups,
            "clear": grouping.is_clear,
            "columns": columns,
            "coarser": grouping.coarser,
            "finer": grouping.finer,
        }

    def review(self, show: ListName, name: str, search: str, start: int) -> Json:
        """Return one page of the list `show`, from the position `start`.

        `name` narrows the list to a class or, in the list "like", is the class to resemble. Only
        rows with all the words of `search` are kept. The reply has the page's `cards`, and the
        numbers of the `rows` from there on, for which `listed_cards` gives later pages.
        """
        n_fitted = self.session.n_fitted
        listing = Listing(self._sheet, self._fit)
        rows = listing.rows(show, name)
        if search.strip():
            rows = rows[self.cards.content.matching(search)[rows]]
        columns = self._columns_to_list(self._column_ranker.for_labels(listing.record.labels))
        sent_rows = rows[start : start + _ROW_NUMBERS_SENT].tolist()
        page_rows = sent_rows[:ROWS_PER_PAGE]
        return {
            "cards": [self._card_with_guess(listing, row, "small", columns) for row in page_rows],
            "total": len(rows),
            "page": ROWS_PER_PAGE,
            "rows": sent_rows,
            "fitted": n_fitted,
            "columns": columns,
        }

    def listed_cards(self, rows: list[int], columns: list[str]) -> Json:
        """Return the current cards of some rows, for a list that shows these columns."""
        listing = Listing(self._sheet, self._fit)
        return {"cards": [self._card_with_guess(listing, row, "small", columns) for row in rows]}

    def row(self, row: int) -> Json:
        """Return a whole row, its nearest labelled rows, and the columns, most informative first.

        `drawn` says that the row is in an audit, and so comes without a guess or neighbours.
        """
        listing = Listing(self._sheet, self._fit)
        card = self._card_with_guess(listing, row, "whole")
        card["likely"] = self._fit.likely(row, _LIKELY_ANSWERS) if card["guess"] else []
        neighbours = listing.nearest_labelled(row, _NEAREST_ROWS)
        return {
            "card": card,
            "drawn": bool(listing.record.audit[row]),
            "nearest": [self.cards.card(neighbour, "whole") for neighbour in neighbours],
            "columns": self._column_ranker.for_labels(listing.record.labels),
        }

    def classes(self) -> Json:
        """Return each class or tag with its numbers of labels, in all tables, and of guesses."""
        record = Listing(self._sheet, self._fit).record
        target = self._sheet.target
        given = count_names(target, self._sheet.labels(record))
        guessed = count_names(target, record.guess[record.guessed])
        return {
            "classes": [[name, given[name], guessed[name]] for name in self._keeper.known_names()]
        }

    def setup(self) -> Json:
        """Return how each column was taken, and the classes that were `named` beforehand.

        `is_fixed` says that the kind of label can no longer change, and `pixels` counts the columns
        that are drawn as a picture.
        """
        sheet = self._sheet
        columns = [
            column._asdict() | {"examples": self._example_values(column.name)}
            for column in column_uses(sheet)
        ]
        return {
            "named": sheet.settings.classes,
            "is_fixed": self._keeper.is_filled or bool(self._keeper.audit),
            "columns": columns,
            "pixels": len(self.cards.content.pixels),
            "advice": advice(sheet.encoder),
        }

    # What a person does. Where a reply has a `change`, that is the number to pass to `undo`.

    def answer(
        self, answers: list[Answer], how: str | None, is_confirmed: bool, partly: bool = False
    ) -> Json:
        """Record answers as one change, and return the new state.

        `how` says for the journal how they were given. A client that passes None is taken to have
        seen no guess. Unless `is_confirmed`, a label that looks like a slip raises
        `NeedsConfirmation`. A row that has changed meanwhile raises a `Conflict`. With `partly`,
        such rows are listed under `refused` instead, provided that some other row can be kept.
        """
        if how is None:
            drawn = auditing.unanswered(self._sheet)
            how = AUDITED if any(answer.row in drawn for answer in answers) else ASKED
        # The saver and the fitter wake at once and need this lock for their snapshots. Holding it
        # until the reply is built keeps the reply from waiting for them.
        with self._keeper.lock:
            refused = self._keeper.conflicts(answers, how) if partly else {}
            accepted = [answer for answer in answers if answer.row not in refused]
            # If every row is refused, passing them all on raises the conflict.
            change = self.session.answer(accepted if accepted else answers, how, is_confirmed)
            return self.state() | {"change": change, "refused": list(refused.items())}

    def undo(self, change: int) -> Json:
        """Take back a change. If that alters the classes, wait for the fit and the output."""
        target_before = self._sheet.target
        self._keeper.undo(change)
        if self._sheet.target is not target_before:
            self.session.catch_up()
        return self.state()

    def settle_missing(self, restore: bool) -> Json:
        """Restore the earlier answers that are gone from the output, or leave them out for good."""
        self._keeper.settle_missing(restore)
        return self.state()

    def declare_kind(self, kind: str, classes: list[str]) -> Json:
        """Set the labels to be classes, tags or numbers. `classes` are as for ``--classes``."""
        class_editing.declare(self._sheet, kind, classes)
        self.session.catch_up()
        return self.state()

    def add_class(self, name: str) -> Json:
        change = class_editing.add_class(self._sheet, name)
        self.session.catch_up()
        return self.state() | {"change": change}

    def replace_class(self, old: str, new: str, meant: bool = True) -> Json:
        """Rename a class, merge it into the class `new`, or remove it if `new` is empty.

        Unless `meant`, a name that is nearly another class's raises `NeedsConfirmation`.
        """
        change = class_editing.replace_class(self._sheet, old, new, meant)
        self.session.catch_up()
        return self.state() | {"change": change}

    def fill(self) -> Json:
        """Write the newest guesses to the output, which ends any audit."""
        return {"message": f"Filled in {self.session.fill():,} rows."}

    def draw(self, count: int) -> Json:
        """Draw `count` guesses, to start an audit or to add to the one under way."""
        self.session.draw(count)
        return {}

    def sort(self) -> Json:
        """Copy the rows' files into a folder for each class, beside the output."""
        path = self.session.output.path
        folder = path.with_name(f"{path.stem}-sorted")
        messages = self.session.sort(SortedFolder(self._sheet, folder))
        return {"message": f"{folder}/: {'; '.join(messages)}."}

    @property
    def _fit(self) -> Fit:
        assert self.session.fit
        return self.session.fit

    @cached_property
    def _layout(self) -> str:
        """How a list shows its rows: as "pictures", "texts" or a "table"."""
        if self._sheet.table.picture_columns or self.cards.content.pixels:
            return "pictures"
        n_texts = len(self._column_ranker.texts)
        n_others = len(self._sheet.encoder.schema_.used) - n_texts
        return "texts" if n_texts and n_others <= _MAX_FEATURES_BESIDE_TEXT else "table"

    def _cache_thumbnails(self) -> None:
        """Decode the pictures of Review's first page beforehand, so that it opens at once."""
        if self._sheet.table.picture_columns:
            for row in Listing(self._sheet, self._fit).rows("guesses")[:ROWS_PER_PAGE].tolist():
                self.cards.picture(row, 0, "small")

    def _columns_to_list(self, ranked: list[str]) -> list[str]:
        """Return as many of the ranked columns as a list has room for in this layout."""
        room = {
            "pictures": 0,
            "texts": len(self._column_ranker.texts) + _MAX_FEATURES_BESIDE_TEXT,
            "table": MAX_COLUMNS,
        }
        if self._sheet.table.lists_files:
            ranked = [name for name in ranked if name != "path"]
        return ranked[: min(MAX_COLUMNS, room[self._layout])]

    def _card_with_guess(
        self, listing: Listing, row: int, size: str, columns: list[str] | None = None
    ) -> Json:
        """Return the card of a row of the worksheet's own table, with what the model makes of it.

        `doubted` marks a suspect. The `remark` names a suspect's likelier label, or else gives the
        confidence or the interval of the guess.
        """
        if not 0 <= row < len(self._sheet):
            raise InputError(f"there is no row {row}")
        card = self.cards.card(row, size, columns)
        likelier = listing.likelier.get(row) if card["label"] else None
        return card | {
            "guess": listing.guess(row),
            "remark": f"more like {likelier}" if likelier else listing.describe_confidence(row),
            "doubted": bool(likelier),
            "far": listing.is_far(row),
        }

    def _example_values(self, column: str) -> list[str]:
        """Return a few different, non-empty cells from the first rows of a column."""
        first_rows = range(min(len(self._sheet), ROWS_PER_PAGE))
        cells = [self.cards.content.cell(row, column)[:_LONGEST_EXAMPLE] for row in first_rows]
        distinct = dict.fromkeys(cell for cell in cells if cell)
        return list(distinct)[:_EXAMPLES_PER_COLUMN]

    def _session_messages(self) -> list[str]:
        """Return the warnings from opening, saving and fitting, and where backups were kept."""
        session = self.session
        table = self._sheet.table
        warnings = [*table.journalled.notes, *table.journalled.other_notes, *self._keeper.warnings]
        messages = [text for text in self._opening_notes if text.startswith("warning")]
        messages += [f"warning: {table.path}: {warning}" for warning in warnings]
        messages += session.messages
        if session.fit_problem:
            messages.append(f"warning: {session.fit_problem}")
        return messages

    def _notices(self, session_messages: list[str]) -> list[str]:
        """Return the texts that the page shows until they are dismissed.

        The warnings from reading the table come first, and then the session's messages.
        """
        from_reading = [note for note in self._sheet.notes if note.startswith("warning")]
        from_reading += self._sheet.warnings
        from_session = [text.removeprefix("warning: ") for text in session_messages]
        not_repeated = [text for text in from_reading if text not in from_session]
        return [text.removeprefix("warning: ") for text in not_repeated] + from_session
