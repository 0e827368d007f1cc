"""Checks of the file that a command is asked to write."""

import os
from collections.abc import Iterable
from pathlib import Path

from lsgc_cli.errors import InputError


def refuse_overwriting(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the inputs, however it is spelt or linked."""
    # The writer creates missing folders, so `new/../a.csv` is `a.csv` even if `new` is absent.
    target = Path(os.path.realpath(output))
    for path in inputs:
        if path and path.exists() and target.exists() and target.samefile(path):
            raise InputError(
                f"{output} is the input, which is never overwritten; name another file"
            )
