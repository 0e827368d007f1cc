import errno
import os
from pathlib import Path

import pytest

from lsgc_cli.files import locked, replacing, write_text


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("names_its_file", [False, True])
def test_a_failed_write_names_the_file_as_given_and_keeps_the_old_one(names_its_file):
    write_text(Path("out.csv"), "old")
    with pytest.raises(OSError) as failure, replacing(Path("out.csv")) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space", str(temporary) if names_its_file else None)
    assert (failure.value.errno, failure.value.filename) == (errno.ENOSPC, "out.csv")
    assert os.listdir() == ["out.csv"] and Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("name", ["file/out.csv", "file/new/out.csv", "x" * 300, "."])
def test_an_impossible_path_is_named_as_given(name):
    Path("file").touch()
    with pytest.raises(OSError, match="cannot be written") as failure:
        write_text(Path(name), "text")
    assert failure.value.filename == name


def test_a_file_that_cannot_be_read_meanwhile_keeps_its_own_name():
    with pytest.raises(FileNotFoundError, match="absent"), replacing(Path("out.csv")):
        Path("absent").read_text()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_flock", [True, False])
def test_a_lock_has_one_holder_at_a_time(has_flock, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if not has_flock:
        monkeypatch.setattr("fcntl.flock", unsupported)
    path = Path("new/work.lock")
    with locked(path), pytest.raises(TimeoutError, match="another lsgc"), locked(path, seconds=0):
        pass
    with locked(path, seconds=0):
        assert path.exists()
