"""What the page's views can ask of a session, as plain data."""

import threading
import uuid
from functools import cached_property

import pandas as pd

from lsgc_cli.encoding.table import advice
from lsgc_cli.errors import InputError
from lsgc_cli.tables.journal import ASKED, AUDITED
from lsgc_cli.web.cards import Cards, Plain
from lsgc_cli.worksheet import auditing, scheme
from lsgc_cli.worksheet.column_choices import how_taken
from lsgc_cli.worksheet.groups import Groups, find_groups
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.listing import Listing, ListName, last_answered
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sorting import SortedFolder
from lsgc_cli.worksheet.target import Fit, count_names
from lsgc_cli.worksheet.telling import TellingColumns
from lsgc_cli.worksheet.worker import Worker

PAGE = 60
"""The rows that are shown together."""
MOST_COLUMNS = 30
"""Of a table, so many are shown in a list."""
_LISTED = 100 * PAGE
"""The order of so many rows is sent at once, so that a tab can keep it while the fit moves on."""
_SENT_AHEAD, _AUDIT_SENT_AHEAD = 6, 30
_LIKELY, _TYPICAL, _RECENT, _NEAREST = 9, 8, 5, 4
_BESIDE_TEXT = 3
"""Texts with more other features than this are shown as a table."""
_EXAMPLES, _LONGEST_EXAMPLE = 3, 40


class Views:
    """It shows, and leaves all rules to the session. Its methods may be called from any thread.

    `notes` are what opening the work had to say. `run` tells this opening from any other.
    """

    def __init__(self, session: Session, notes: list[str]) -> None:
        self.session, self._notes = session, notes
        self._sheet, self._keeper = session.sheet, session.keeper
        self.run = uuid.uuid4().hex[:8]
        self.cards = Cards(self._sheet)
        self._telling = TellingColumns(self._sheet, self.cards.content.columns)
        self._keys = pd.Index(self._sheet.table.keys)
        self._grouping = threading.Lock()
        self._groups: dict[int | None, Groups] = {}
        self._shrinker = Worker(self._shrink_pictures)

    def close(self) -> None:
        self._shrinker.stop(waits=False)
        self.session.close()

    # What is shown.

    def state(self) -> Plain:
        """What every view needs. The page asks for it again and again."""
        sheet, session, keeper = self._sheet, self.session, self._keeper
        with keeper.lock:
            target, notices = sheet.target, self._notices()
            return {
                "run": self.run,
                "output": session.output.path.name,
                "kind": target.kind,
                "noun": target.noun,
                "separator": target.tags and target.tags.separator,
                "undecided": scheme.is_undecided(sheet),
                "named": bool(target.offered),
                "layout": self._layout,
                "column": sheet.table.label,
                "rows": len(sheet),
                "labels": keeper.n_labels,
                "changes": keeper.n_changes,
                "safe": keeper.n_safe,
                "saved": session.n_saved,
                "fitted": session.n_fitted,
                "fitting": session.is_fitting,
                "problem": session.problem,
                "missing": len(keeper.missing),
                "to_audit": len(auditing.unanswered(sheet)),
                "messages": [text for text in notices if text.startswith("warning")],
                "notices": self._with_doubts(notices),
                "classes": keeper.known() if target.has_names else [],
                "keys": list(scheme.class_keys(sheet).items()) if target.has_names else [],
            }

    def questions(self, audit: bool) -> Plain:
        """The rows to ask about next, and the last answered. In an audit, none tells of a guess."""
        sheet, card = self._sheet, self.cards.card
        with self._keeper.lock:
            recent = [
                card(row, "small") for row in last_answered(sheet, self._keys, _RECENT, audit)
            ]
            if audit:
                rows = auditing.unanswered(sheet).tolist()
                cards = [card(row, "large") for row in rows[:_AUDIT_SENT_AHEAD]]
                return {"cards": cards, "left": len(rows), "recent": recent}
            is_open = sheet.can_guess() & ~sheet.record.skipped & (sheet.record.audit == 0)
            rows = [row for row in self.session.queue if is_open[row]]
            left = int(is_open.sum()) if self.session.is_fitting else len(rows)
            cards = [
                card(row, "large") | {"likely": self._fit.likely(row, _LIKELY)}
                for row in rows[:_SENT_AHEAD]
            ]
        self._shrinker.wake()
        return {"cards": cards, "left": left, "recent": recent}

    def groups(self, count: int | None) -> Plain:
        with self._grouping:
            if count not in self._groups:
                self._groups[count] = find_groups(self._sheet, count, _TYPICAL)
        found, is_drawn = self._groups[count], self._sheet.record.audit > 0
        columns = self._first_of(self._telling.for_groups(found.numbers))
        groups = [
            {
                "size": group.size,
                "traits": group.traits,
                "cards": [
                    self.cards.card(row, "small", columns)
                    for row in group.typical
                    if not is_drawn[row]
                ],
            }
            for group in found.groups
        ]
        return {
            "groups": groups,
            "clear": found.is_clear,
            "columns": columns,
            "coarser": found.coarser,
            "finer": found.finer,
        }

    def review(self, show: ListName, name: str, search: str, start: int) -> Plain:
        """A page of a list, and the `rows` from there on. `listed_cards` gives later pages."""
        n_fitted = self.session.n_fitted
        listing = Listing(self._sheet, self._fit)
        rows = listing.rows(show, name)
        if search.strip():
            rows = rows[self.cards.content.matching(search)[rows]]
        columns = self._first_of(self._telling.for_labels(listing.record.labels))
        listed = rows[start : start + _LISTED].tolist()
        cards = [self._listed_card(listing, row, "small", columns) for row in listed[:PAGE]]
        return {
            "cards": cards,
            "total": len(rows),
            "page": PAGE,
            "rows": listed,
            "fitted": n_fitted,
            "columns": columns,
        }

    def listed_cards(self, rows: list[int], columns: list[str]) -> Plain:
        listing = Listing(self._sheet, self._fit)
        return {"cards": [self._listed_card(listing, row, "small", columns) for row in rows]}

    def row(self, row: int) -> Plain:
        """A whole row, the labelled rows that are most like it, and its columns by their worth."""
        listing = Listing(self._sheet, self._fit)
        card = self._listed_card(listing, row, "whole")
        card["likely"] = self._fit.likely(row, _LIKELY) if card["guess"] else []
        return {
            "card": card,
            "drawn": bool(listing.record.audit[row]),
            "nearest": [
                self.cards.card(r, "whole") for r in listing.nearest_labelled(row, _NEAREST)
            ],
            "columns": self._telling.for_labels(listing.record.labels),
        }

    def classes(self) -> Plain:
        """Each class or tag with its numbers of labels, in all tables, and of guesses."""
        record, target = Listing(self._sheet, self._fit).record, self._sheet.target
        given = count_names(target, self._sheet.labels(record))
        guessed = count_names(target, record.guess[record.guessed])
        return {"classes": [[name, given[name], guessed[name]] for name in self._keeper.known()]}

    def setup(self) -> Plain:
        sheet = self._sheet
        columns = [
            each._asdict() | {"examples": self._examples(each.name)} for each in how_taken(sheet)
        ]
        return {
            "named": sheet.settings.classes,
            "is_fixed": self._keeper.is_filled or bool(self._keeper.audit),
            "columns": columns,
            "pixels": len(self.cards.content.pixels),
            "advice": advice(sheet.encoder),
        }

    # What a person does. A reply with a `change` has the number by which it can be undone.

    def answer(
        self, answers: list[Answer], how: str | None, is_meant: bool, partly: bool = False
    ) -> Plain:
        """With `partly`, rows that have changed meanwhile are `refused`, and the others are kept.

        A program that does not say `how` it came by its answers is taken to have seen no guess.
        """
        if how is None:
            drawn = auditing.unanswered(self._sheet)
            how = AUDITED if any(answer.row in drawn for answer in answers) else ASKED
        with self._keeper.lock:  # The reply does not wait for the snapshots that this sets off.
            refused = self._keeper.conflicts(answers, how) if partly else {}
            others = [answer for answer in answers if answer.row not in refused]
            change = self.session.answer(others or answers, how, is_meant)
            return self.state() | {"change": change, "refused": list(refused.items())}

    def undo(self, change: int) -> Plain:
        target = self._sheet.target
        self._keeper.undo(change)
        if self._sheet.target is not target:
            self.session.catch_up()
        return self.state()

    def settle_missing(self, restore: bool) -> Plain:
        self._keeper.settle_missing(restore)
        return self.state()

    def declare(self, kind: str, classes: list[str]) -> Plain:
        scheme.declare(self._sheet, kind, classes)
        self.session.catch_up()
        return self.state()

    def add_class(self, name: str) -> Plain:
        change = scheme.add_class(self._sheet, name)
        self.session.catch_up()
        return self.state() | {"change": change}

    def replace_class(self, old: str, new: str, meant: bool = True) -> Plain:
        change = scheme.replace_class(self._sheet, old, new, meant)
        self.session.catch_up()
        return self.state() | {"change": change}

    def fill(self) -> Plain:
        return {"message": f"Filled in {self.session.fill():,} rows."}

    def draw(self, count: int) -> Plain:
        self.session.draw(count)
        return {}

    def sort(self) -> Plain:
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
        n_texts, n_features = len(self._telling.texts), len(self._sheet.encoder.schema_.used)
        return "texts" if n_texts and n_features - n_texts <= _BESIDE_TEXT else "table"

    def _shrink_pictures(self) -> None:
        """Decode Review's first page of files while the person labels, so that it opens at once."""
        if self._sheet.table.picture_columns:
            for row in Listing(self._sheet, self._fit).rows("guesses")[:PAGE].tolist():
                self.cards.picture(row, 0, "small")

    def _first_of(self, columns: list[str]) -> list[str]:
        """Those of the ranked columns that a list has room for."""
        most = {"pictures": 0, "texts": len(self._telling.texts) + _BESIDE_TEXT}
        if self._sheet.table.lists_files:
            columns = [name for name in columns if name != "path"]
        return columns[: min(MOST_COLUMNS, most.get(self._layout, MOST_COLUMNS))]

    def _listed_card(
        self, listing: Listing, row: int, size: str, columns: list[str] | None = None
    ) -> Plain:
        if not 0 <= row < len(self._sheet):
            raise InputError(f"there is no row {row}")
        card = self.cards.card(row, size, columns)
        likelier = listing.likelier.get(row) if card["label"] else None
        return card | {
            "guess": listing.guess(row),
            "remark": f"more like {likelier}" if likelier else listing.sureness(row),
            "doubted": bool(likelier),
            "far": listing.is_far(row),
        }

    def _examples(self, column: str) -> list[str]:
        first_rows = range(min(len(self._sheet), PAGE))
        cells = (self.cards.content.cell(row, column)[:_LONGEST_EXAMPLE] for row in first_rows)
        return list(dict.fromkeys(filter(None, cells)))[:_EXAMPLES]

    def _notices(self) -> list[str]:
        """Warnings, and where files were kept that would have been replaced."""
        session, table = self.session, self._sheet.table
        doubts = [*table.journalled.notes, *table.journalled.other_notes, *self._keeper.warnings]
        notices = [text for text in self._notes if text.startswith("warning")]
        notices += [f"warning: {table.path}: {doubt}" for doubt in doubts]
        notices += session.messages
        return [*notices, f"warning: {session.fit_problem}"] if session.fit_problem else notices

    def _with_doubts(self, notices: list[str]) -> list[str]:
        """All that the page says until it is dismissed, beginning with how the table was read."""
        warnings = [note for note in self._sheet.notes if note.startswith("warning")]
        at_first = [*warnings, *self._sheet.warnings]
        texts = [text.removeprefix("warning: ") for text in notices]
        return [text.removeprefix("warning: ") for text in at_first if text not in texts] + texts
