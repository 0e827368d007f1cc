"""What the machine, and not the user, gets wrong."""

import errno
import os
from pathlib import Path

import pytest

from lsgc_cli import LSGCClassifier

LABEL = ("label", "birds.csv", "--label=kind", "-o", "out.csv")


@pytest.fixture
def fit_raises(tmp_path, monkeypatch):
    """Enter a folder with a small table, and give a function that makes fitting fail."""
    monkeypatch.chdir(tmp_path)
    rows = [f"{i % 7}.5,{i % 2}.25,{'ab'[i % 2] if i < 10 else ''}\n" for i in range(20)]
    Path("birds.csv").write_text("length,mass,kind\n" + "".join(rows))

    def patch(error):
        def fit(*_, **__):
            raise error

        monkeypatch.setattr(LSGCClassifier, "relabel", fit)

    return patch


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        MemoryError("Unable to allocate 8.00 GiB for an array"),
        RuntimeError("SUPERLU_MALLOC fails for buf in intCalloc() at line 173\nin file memory.c"),
        RuntimeError("nnz of the result is too large"),
        RuntimeError("can't start new thread"),
    ],
)
def test_lack_of_memory_is_one_line_with_the_users_file(error, fit_raises, lsgc):
    fit_raises(error)
    line = lsgc(*LABEL, status=1).stderr.splitlines()[-1]
    assert line.startswith("error: birds.csv: out of memory")


def test_another_runtime_error_is_not_called_lack_of_memory(fit_raises, lsgc):
    fit_raises(RuntimeError("Factor is exactly singular"))
    with pytest.raises(RuntimeError, match="singular"):
        lsgc(*LABEL)


def test_a_full_disk_is_one_line_with_the_users_file(config, lsgc, monkeypatch):
    def full(temporary, _):
        raise OSError(errno.ENOSPC, "No space left on device", str(temporary))

    monkeypatch.setattr(Path, "replace", full)
    (line,) = lsgc("init", status=1).stderr.splitlines()
    assert line == "error: configs/active/peers.py: cannot be written: No space left on device"


def test_a_character_that_the_output_cannot_hold_is_escaped(finish):
    printed = finish("data", "list", env=os.environ | {"PYTHONIOENCODING": "cp1251"})
    assert "\\xd7" in printed and "mnist" in printed
