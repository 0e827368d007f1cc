"""vary.json, which lists the experiments that one config with `vary` has in its folder."""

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
log = logging.getLogger(__name__)


def announce(folder: Path, combinations: Sequence[Combination]) -> None:
    """Make these the folder's experiments. Any others stay on disk, but out of view."""
    kept = {combination.folder for combination in combinations}
    with suppress(InputError):  # A damaged list is about to be replaced.
        if dropped := [name for name in members(folder) or () if name not in kept]:
            log.warning(
                "%s: %s will be out of view until a run has them again; their work stays stored",
                folder,
                first_few(dropped, _NAMES_SHOWN),
            )
    if combinations or (folder / FILE).exists():
        record = {"format": FORMAT, "combinations": list(map(asdict, combinations))}
        write_text(folder / FILE, json.dumps(record, indent=1) + "\n")


def members(folder: Path) -> dict[str, Combination] | None:
    """By their folders' names, in the config's order. None if no config here had `vary`."""
    if not (path := folder / FILE).is_file():
        return None
    try:
        found = [Combination(**each) for each in json.loads(path.read_bytes())["combinations"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read; run its config again") from error
    return {combination.folder: combination for combination in found}
