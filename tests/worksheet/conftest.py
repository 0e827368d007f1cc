from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.worksheet import external_edits
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.locks_and_backups import claimed
from lsgc_cli.worksheet.output import Output
from lsgc_cli.worksheet.resuming import open_work
from lsgc_cli.worksheet.session import Session
from lsgc_cli.worksheet.sheet import Worksheet


class Page:
    """The work behind `lsgc web`, without the server and, to be quick, without learning."""

    def __init__(self, data="a.csv", output="out.csv", **flags):
        self._claim = ExitStack()
        self._claim.enter_context(claimed(Path(output)))
        opened = open_work(Path(data), Path(output), flags, True)
        self.sheet, self.keeper = opened.sheet, opened.sheet.keeper
        self._notes, self.is_running = [*opened.notes, *self.sheet.warnings], True
        destination = Output(self.sheet, Path(output), opened.resumes, is_claimed=True)
        self.session = Session(
            self.sheet, destination, None, 0, opened.data_event, opened.from_data
        )

    @property
    def said(self):
        return "\n".join([*self._notes, *self.session.messages])

    def give(self, labels, how="asked"):
        return self.session.answer([Answer(row, label) for row, label in labels.items()], how)

    def settle(self):
        """Wait until an edit of the output is taken in, and all is saved."""
        self.session._saver.run_and_wait()
        assert not self.session.problem

    def stop(self):
        self.session.close()
        self.kill()

    def hold_back_saving(self):
        self.session._saver.stop(waits=True)

    def kill(self):
        """As kill -9 does, end all threads and write nothing more."""
        self.hold_back_saving()
        self.session._fitter.stop(waits=True)
        self._claim.close()
        self.is_running = False


@pytest.fixture
def page(monkeypatch):
    """Give a function that starts a `Page`."""
    monkeypatch.setattr(external_edits, "_QUIET_SECONDS", 0.02)
    pages = []

    def start(*arguments, **flags):
        pages.append(Page(*arguments, **flags))
        return pages[-1]

    yield start
    for each in pages:
        each.kill()


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Write a.csv, 90 rows of which the first 12 are labelled, and give the true labels."""
    monkeypatch.chdir(tmp_path)
    classes = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 2)) + [5, -3] * classes[:, None]
    truth = np.array(["cat", "dog", "eel"], object)[classes]
    table = pd.DataFrame(X.round(2), columns=["x", "y"])
    table.assign(label=np.where(table.index < 12, truth, "")).to_csv("a.csv", index=False)
    return truth


@pytest.fixture
def read():
    return lambda path, **options: pd.read_csv(path, dtype=str, keep_default_na=False, **options)


@pytest.fixture
def given():
    """The labels that lsgc would learn from in a file, by position."""

    def labels(path, refill=False, **flags):
        found = Worksheet(Path(path), flags, refill=refill).labels()
        return {row: label for row, label in enumerate(found) if label}

    return labels


@pytest.fixture
def filled(truth, lsgc, read):
    """Write filled.csv, and give its cells."""
    lsgc("label", "a.csv", "-o", "filled.csv")
    return read("filled.csv")
