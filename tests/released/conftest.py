import re
import shutil

import pytest


@pytest.fixture(autouse=True)
def copy(request, tmp_path, monkeypatch):
    """Work in a copy of the folder that the test's module calls FROZEN."""
    shutil.copytree(request.module.FROZEN, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table_rows():
    """Give a function that takes the comments out of a printed table."""
    return lambda printed: [line for line in printed.splitlines() if not re.match('"?#', line)]
