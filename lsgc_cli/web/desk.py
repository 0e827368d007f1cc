"""What the page can ask of a worksheet, as plain data."""

import io
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from lsgc_cli import progress
from lsgc_cli.arrays import Array
from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import InputError
from lsgc_cli.worksheet import auditing
from lsgc_cli.worksheet.groups import Groups, find_groups
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.row_content import RowContent
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet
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
_LONGEST_ANSWER = 200


class Conflict(Exception):
    """The row's label is no longer the one that the page showed."""


class Query(Exception):
    """The answer is kept only if the person says that they mean it."""


@dataclass
class Loading:
    work: str = "preparing"
    done: int = 0
    total: int = 0
    failure: BaseException | None = field(default=None, repr=False)


class Desk:
    """One worksheet, for any number of tabs. Its methods may be called from any thread."""

    def __init__(self, sheet: Worksheet, output: Output) -> None:
        self.sheet, self.output, self.content = sheet, output, RowContent(sheet)
        self.loading = Loading()
        self._session: Session | None = None
        self._lock, self._grouping = threading.RLock(), threading.Lock()
        self._groups: dict[int | None, Groups] = {}
        self._problem, self._saved_at_problem = "", 0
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
            self._session = Session(self.sheet, self.output, fit, _AHEAD)
        except Exception as error:
            self.loading = Loading(failure=error)

    @property
    def session(self) -> Session:
        if self._session is None:
            raise InputError("the data is still being prepared")
        return self._session

    def close(self) -> Session | None:
        with self._lock:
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
            session, record = self.session, sheet.record
            self._watch_saving()
            return {
                "run": self._run,
                "output": self.output.path.name,
                "kind": sheet.target.kind,
                "named": bool(sheet.target.offered),
                "column": sheet.table.label,
                "rows": len(sheet),
                "labels": int(np.sum(record.given != "")),
                "changes": session.n_changes,
                "saved": session.n_saved,
                "fitted": session.n_fitted,
                "fitting": session.is_fitting,
                "problem": self._problem,
                "messages": [text for text in session.messages if text.startswith("warning")],
                "classes": session.known() if sheet.target.kind == "classes" else [],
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

    def answer(self, changes: list[Plain], is_meant: bool, is_audit: bool) -> None:
        """Each change has a `row`, the label it `was`, its new `label`, and perhaps `skipped`."""
        with self._lock:
            session, record = self.session, self.sheet.record
            rows = np.array([self._row(change["row"]) for change in changes], int)
            labels = np.array([plain(change["label"]) for change in changes], object)
            for row, change, label in zip(rows, changes, labels, strict=True):
                if record.given[row] not in (change["was"], label):
                    now = repr(record.given[row]) if record.given[row] else "no label"
                    raise Conflict(f"{self.content.title(row)} has got {now} in another tab")
            known = session.known()
            for label in set(labels) - {"", *known}:
                self._check(label)
                if not is_meant and (doubt := self.sheet.target.query(label, known)):
                    raise Query(doubt)
            if not is_audit:
                self.sheet.remember(chosen=True)
            session.put(rows, labels, [bool(change.get("skipped")) for change in changes])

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
                "audit": self._audit(),
            }

    def fill(self) -> Plain:
        """Put the newest guesses in the output. That ends an audit."""
        self._catch_up()
        with self._lock:
            self.sheet.check_labels()
            self.sheet.fill(self._fit(), refill=True)
            self.session.save()
            return {"message": f"Filled in {self.sheet.record.guessed.sum():,} rows."}

    def draw(self, count: int) -> Plain:
        """Start an audit of the newest guesses, or add to the one under way."""
        if not self.sheet.record.audit.any():
            self.fill()
        with self._lock:
            auditing.draw(self.sheet, count)
            self.session.save()
        return {}

    def sort(self) -> Plain:
        if not self.sheet.record.audit.any():
            self.fill()
        folder = self.output.path.with_name(f"{self.output.path.stem}-sorted")
        with self._lock:
            record = self.sheet.record.copy()
        messages = SortedFolder(self.sheet, folder).save(record)
        return {"message": f"{folder}/: {'; '.join(messages)}."}

    def _audit(self) -> Plain | None:
        sheet, text = self.sheet, self.sheet.target.figure_text
        if not (n_drawn := int(np.sum(sheet.record.audit > 0))):
            return None
        found: Plain = {"drawn": n_drawn, "left": len(auditing.unanswered(sheet)), "figures": []}
        if found["left"] < n_drawn:
            report = auditing.report(sheet)
            found["notes"] = report.notes + [f"{warning}." for warning in report.warnings]
            found["figures"] = [
                [report.name_of(quantity, name), *map(text, values)]
                for quantity, name, *values in report.figures.itertuples(index=False)
            ]
        return found

    def _catch_up(self) -> None:
        while self.session.is_fitting:
            time.sleep(0.02)

    def _fit(self) -> Fit:
        fit = self.session.fit
        assert fit
        return fit

    def _is_guessed(self, fit: Fit) -> Array:
        """A mask of the rows that can be guessed now, and had no label when `fit` was made."""
        return self.sheet.can_guess() & (fit.labels[: len(self.sheet)] == "")

    def _watch_saving(self) -> None:
        """After a failure, try again each time that the page asks."""
        session = self.session
        try:
            session.wait()
        except (OSError, InputError) as error:
            self._problem, self._saved_at_problem = cause_of(error), session.n_saved
            session.save()
        if session.n_saved > self._saved_at_problem:
            self._problem = ""

    def _check(self, label: str) -> None:
        if len(label) > _LONGEST_ANSWER or not label.isprintable():
            raise InputError(f"a label has at most {_LONGEST_ANSWER} printable characters")
        if label in self.sheet.settings.blank:
            raise InputError(f"{label!r} was named as meaning no label; skip the row instead")
        if fault := self.session.fault_of(label):
            raise InputError(fault)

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


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
