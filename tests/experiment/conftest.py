import os
from pathlib import Path

import pytest

HOLD = """\
import os, sys, time

def hold(event, arguments, stored=[]):
    if event == "os.rename" and "/store/units/" in str(arguments[1]):
        stored.append(arguments[1])
        while len(stored) > 1 and os.path.exists({flag!r}):
            time.sleep(0.02)

sys.addaudithook(hold)
"""


@pytest.fixture
def hold(tmp_path, monkeypatch, root):
    """A file. While it exists, each new process stores one unit and waits before its second.

    So a test can interrupt work in mid-course, however little work there is.
    """
    flag = tmp_path / "hold" / "flag"
    flag.parent.mkdir()
    flag.touch()
    flag.with_name("sitecustomize.py").write_text(HOLD.format(flag=str(flag)))
    monkeypatch.setenv("PYTHONPATH", f"{flag.parent}{os.pathsep}{root}")
    return flag


@pytest.fixture
def runs():
    """Gives the text of the small config's runs under a results folder."""
    return lambda results: Path(results, "small/runs.csv").read_text()
