"""What the page can ask of a worksheet, as plain data."""

import io
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from lsgc_cli import progress
from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.tables.journal import ASKED, AUDITED
from lsgc_cli.worksheet import auditing
from lsgc_cli.worksheet.groups import Groups, find_groups
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.resuming import Opened
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sorting import SortedFolder
from lsgc_cli.worksheet.target import Fit

Plain = dict[str, Any]
PAGE = 60
"""The rows of one grid."""
SIDES = {"small": 240, "large": 1200}
_AHEAD, _SENT_AHEAD = 30, 6
_LIKELY, _TYPICAL = 9, 8
_CELLS = {"small": (6, 240), "large": (200, 20_000)}
"""The most cells of a row that are sent, and the most characters of each."""


@dataclass
class Loading:
    work: str = "preparing"
    done: int = 0
    total: int = 0
    failure: BaseException | None = field(default=None, repr=False)


class Desk:
    """One worksheet, for any number of tabs. It shows, and leaves all rules to the session.

    Its methods may be called from any thread, and read the labels under their keeper's lock.
    """

    def __init__(self, opened: Opened, output: Output) -> None:
        self._opened, self.sheet, self.output = opened, opened.sheet, output
        self.content = RowContent(self.sheet)
        self.loading = Loading()
        self._session: Session | None = None
        self._lock, self._grouping = self.sheet.keeper.lock, threading.Lock()
        self._groups: dict[int | None, Groups] = {}
        self._run = uuid.uuid4().hex[:8]
        """Keeps a browser from showing another run's pictures for the same rows."""
        self.picture = lru_cache(1000)(self._picture)

    def load(self, tell: Callable[[str], None]) -> None:
        """Do the slow work that comes first. If it fails, `loading` has the cause."""

        def watch(work: str, done: int, total: int) -> None:
            self.loading = Loading(work, done, total)

        progress.watcher.set(watch)
        try:
            tell(self.sheet.columns_taken())
            self.loading = Loading("learning how the rows lie")
            self.sheet.note_error(fit := self.sheet.fit())
            self._session = Session(
                self.sheet,
                self.output,
                fit,
                _AHEAD,
                self._opened.data_event,
                self._opened.from_data,
            )
        except Exception as error:
            self.loading = Loading(failure=error)

    @property
    def session(self) -> Session:
        if self._session is None:
            raise InputError("the data is still being prepared")
        return self._session

    def close(self) -> Session | None:
        if self._session:
            self._session.close()
        return self._session

    def state(self) -> Plain:
        """What every view shows. The page asks for it again and again."""
        sheet, loading = self.sheet, self.loading
        if self._session is None:
            failure = cause_of(loading.failure) if loading.failure else ""
            return {
                "loading": vars(loading) | {"failure": failure},
                "output": self.output.path.name,
            }
        with self._lock:
            session, keeper = self.session, sheet.keeper
            return {
                "run": self._run,
                "output": self.output.path.name,
                "kind": sheet.target.kind,
                "named": bool(sheet.target.offered),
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
                "messages": self._warnings(),
                "classes": keeper.known() if sheet.target.kind == "classes" else [],
            }

    def questions(self, audit: bool) -> Plain:
        """The rows to ask about next. In an audit, nothing tells of their guesses."""
        with self._lock:
            record = self.sheet.record
            if audit:
                rows = auditing.unanswered(self.sheet).tolist()
                cards = [self._card(row, "large") for row in rows[:_AHEAD]]
                return {"cards": cards, "left": len(rows)}
            is_open = self.sheet.can_guess() & ~record.skipped & (record.audit == 0)
            rows, fit = [row for row in self.session.queue if is_open[row]], self._fit()
            cards = [
                self._card(row, "large") | {"likely": fit.likely(row, _LIKELY)}
                for row in rows[:_SENT_AHEAD]
            ]
            return {
                "cards": cards,
                "left": int(is_open.sum()) if self.session.is_fitting else len(rows),
            }

    def answer(self, answers: list[Answer], how: str | None, is_meant: bool) -> Plain:
        """The state, with the number of this `change`, by which it can be undone.

        A program that does not say `how` it came by its answers is taken to have seen no guess.
        """
        if how is None:
            drawn = auditing.unanswered(self.sheet)
            how = AUDITED if any(answer.row in drawn for answer in answers) else ASKED
        with self._lock:  # The reply does not wait for the snapshots that this change sets off.
            change = self.session.answer(answers, how, is_meant)
            return self.state() | {"change": change}

    def undo(self, change: int) -> Plain:
        self.session.keeper.undo(change)
        return self.state()

    def settle_missing(self, restore: bool) -> Plain:
        self.session.keeper.settle_missing(restore)
        return self.state()

    def groups(self, count: int | None) -> Plain:
        _ = self.session
        with self._grouping:
            if count not in self._groups:
                self._groups[count] = find_groups(self.sheet, count, _TYPICAL)
        found, drawn = self._groups[count], self.sheet.record.audit > 0
        groups = [
            {
                "size": group.size,
                "traits": group.traits,
                "cards": [self._card(row, "small") for row in group.typical if not drawn[row]],
            }
            for group in found.groups
        ]
        return {"groups": groups, "clear": found.is_clear}

    def review(self, show: str, name: str, search: str, start: int) -> Plain:
        """A page of the `guesses`, least sure first; or of the `given` or the `doubted` labels."""
        with self._lock:
            sheet, record, fit = self.sheet, self.sheet.record, self._fit()
            guesses, likelier = fit.guesses[: len(sheet)], {}
            if show == "doubted":
                suspects = sheet.findings(fit).suspects
                likelier = {s.row: s.likelier for s in suspects if s.row < len(sheet)}
                rows = np.array([r for r in likelier if record.given[r] == fit.labels[r]], int)
            elif show == "given":
                rows = np.flatnonzero(record.given != "")
            elif fit.expected_errors is None:
                rows = np.zeros(0, int)
            else:
                rows = np.flatnonzero(self._is_guessed(fit) & (record.audit == 0))
                rows = rows[np.argsort(-fit.expected_errors[rows], kind="stable")]
            if name:
                rows = rows[(guesses if show == "guesses" else record.given)[rows] == name]
            if search.strip():
                rows = rows[self.content.matching(search)[rows]]
            cards = []
            for row in rows[start : start + PAGE].tolist():
                cards.append(self._card(row, "small"))
                if show == "guesses":
                    bounds = None if fit.bounds is None else " to ".join(fit.bounds[row])
                    remark = bounds or f"{min(fit.confidence[row], 0.99):.0%} sure"
                    cards[-1] |= {"guess": guesses[row], "remark": remark}
                elif show == "doubted":
                    cards[-1]["remark"] = f"more like {likelier[row]}"
            return {"cards": cards, "total": len(rows), "page": PAGE}

    def result(self) -> Plain:
        with self._lock:
            sheet, fit, text = self.sheet, self._fit(), self.sheet.target.figure_text
            record = sheet.record.copy()
            if fit.expected_errors is not None:
                rows = np.flatnonzero(self._is_guessed(fit))
                record.set_guesses(rows, fit.guesses[rows], fit.confidence[rows])
            found = fit.findings(record, sheet.history.chosen, sheet.describe)
            counts = [] if found.counts is None else found.counts.itertuples()
            return {
                "counts": [
                    [
                        name,
                        f"{given:,}",
                        f"{filled:,}",
                        "–" if np.isnan(recall) else f"{recall:.0%}",
                    ]
                    for name, given, filled, recall in counts
                ],
                "statements": found.statements,
                "warnings": [*found.warnings, *sheet.picture_warnings()],
                "rounds": [[n, error, text(error)] for n, error in sheet.history.rounds],
                "can_fill": fit.expected_errors is not None,
                "can_sort": sheet.table.has_files and sheet.target.kind == "classes",
                "audit": self._audit(has_ended=False),
                "earlier_audit": self._audit(has_ended=True),
            }

    def fill(self) -> Plain:
        return {"message": f"Filled in {self.session.fill():,} rows."}

    def draw(self, count: int) -> Plain:
        self.session.draw(count)
        return {}

    def sort(self) -> Plain:
        folder = self.output.path.with_name(f"{self.output.path.stem}-sorted")
        messages = self.session.sort(SortedFolder(self.sheet, folder))
        return {"message": f"{folder}/: {'; '.join(messages)}."}

    def _audit(self, has_ended: bool) -> Plain | None:
        """The audit under way, or the one of the earlier guesses."""
        sheet, keeper, text = self.sheet, self.sheet.keeper, self.sheet.target.figure_text
        if keeper.is_auditing == has_ended or not (keeper.is_auditing or keeper.audit):
            return None
        n_drawn, n_left = int(np.sum(sheet.record.audit > 0)), len(auditing.unanswered(sheet))
        found: Plain = {"drawn": n_drawn, "left": n_left, "figures": []}
        if has_ended or n_left < n_drawn:
            try:
                report = auditing.report(sheet)
            except InputError as error:
                return None if has_ended else found | {"notes": [f"{error}."]}
            found["notes"] = report.notes + [f"{warning}." for warning in report.warnings]
            found["figures"] = [
                [report.name_of(quantity, name), *map(text, values)]
                for quantity, name, *values in report.figures.itertuples(index=False)
            ]
        return found

    def _warnings(self) -> list[str]:
        session, table = self.session, self.sheet.table
        messages = list(self._opened.notes)
        notes = [*table.journalled.notes, *table.journalled.other_notes, *self.sheet.keeper.doubts]
        messages += [f"warning: {table.path}: {note}" for note in notes]
        messages += session.messages
        messages += [f"warning: {session.fit_problem}"] if session.fit_problem else []
        return [text for text in messages if text.startswith("warning")]

    def _fit(self) -> Fit:
        fit = self.session.fit
        assert fit
        return fit

    def _is_guessed(self, fit: Fit) -> Array:
        """A mask of the rows that can be guessed now, and had no label when `fit` was made."""
        return self.sheet.can_guess() & (fit.labels[: len(self.sheet)] == "")

    def _row(self, row: int) -> int:
        if not 0 <= row < len(self.sheet):
            raise InputError(f"there is no row {row}")
        return row

    def _card(self, row: int, size: str) -> Plain:
        content, (n_cells, length) = self.content, _CELLS[size]
        cells = content.cells(row, n_cells)
        if self.sheet.table.is_folder:
            del cells["path"]  # It is the title.
        return {
            "row": row,
            "title": content.title(row),
            "label": self.sheet.record.given[row],
            "skipped": bool(self.sheet.record.skipped[row]),
            "pictures": content.n_pictures(row),
            "cells": [[n, text[:length] + "…" * (len(text) > length)] for n, text in cells.items()],
            "more": max(0, len(content.columns) - n_cells),
        }

    def _picture(self, row: int, number: int, size: str) -> tuple[bytes, str]:
        """The file's content, and its type."""
        if not 0 <= number < self.content.n_pictures(self._row(row)):
            raise InputError("there is no such picture")
        side, out = SIDES[size], io.BytesIO()
        picture = self.content.picture(row, number, side // 2 if size == "large" else side)
        picture.thumbnail((side, side), Image.Resampling.BILINEAR)
        kind = "jpeg" if max(picture.size) >= SIDES["small"] else "png"
        picture.save(out, kind, quality=88)
        return out.getvalue(), f"image/{kind}"
