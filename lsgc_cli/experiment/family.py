"""vary.json, which lists the experiments that one config with `vary` has in its folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from lsgc_cli.errors import InputError
from lsgc_cli.experiment.vary import Combination
from lsgc_cli.files import write_text
from lsgc_cli.result_files import FORMAT

FILE = "vary.json"


def announce(folder: Path, combinations: Sequence[Combination]) -> None:
    """Make these the folder's experiments. Any others stay on disk, but out of view."""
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
