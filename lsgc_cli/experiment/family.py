"""Reading and writing vary.json, which lists the *family* of experiments of a config with `vary`.

The family's folder holds this file, the shared store, and a folder for each experiment.
"""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from lsgc_cli.errors import InputError, first_few
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.files import write_text
from lsgc_cli.result_files import FORMAT

FILE = "vary.json"
_NAMES_SHOWN = 5
"""The most folders that a warning names."""
log = logging.getLogger(__name__)


def set_members(folder: Path, combinations: Sequence[Combination]) -> None:
    """List these combinations as the folder's experiments, and warn of any that drop off the list.

    An experiment that is not listed stays on disk, but commands no longer show it.
    """
    kept = {combination.folder for combination in combinations}
    with suppress(InputError):  # A damaged list is about to be replaced.
        if dropped := [name for name in members(folder) or () if name not in kept]:
            log.warning(
                "%s: %s will be out of view until a run has them again; their work stays stored",
                folder,
                first_few(dropped, _NAMES_SHOWN),
            )
    if combinations or (folder / FILE).exists():
        content = {"format": FORMAT, "combinations": list(map(asdict, combinations))}
        write_text(folder / FILE, json.dumps(content, indent=1) + "\n")


def members(folder: Path) -> dict[str, Combination] | None:
    """Return the listed combinations by their folders' names, in the config's order.

    The result is None if no config with `vary` was ever run in the folder. It is empty if the
    config has since lost its `vary`.
    """
    path = folder / FILE
    if not path.is_file():
        return None
    try:
        entries = json.loads(path.read_bytes())["combinations"]
        combinations = [Combination(**entry) for entry in entries]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read; run its config again") from error
    return {combination.folder: combination for combination in combinations}
