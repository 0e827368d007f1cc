"""Reading an experiment's result files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from lsgc_cli import result_files
from lsgc_cli.errors import InputError
from lsgc_cli.experiment import migration
from lsgc_cli.protocols import selection
from lsgc_cli.protocols.layout import Layout, Select


def find(paths: Iterable[Path]) -> list[Path]:
    """The folders under these paths that hold an experiment."""
    folders: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such folder")
        root = path if path.is_dir() else path.parent
        found = {file.parent for file in root.rglob("runs.csv")} if path.is_dir() else {root}
        found = {folder for folder in found if (folder / "config.yaml").exists()}
        if path.is_dir():
            found |= {file.parents[1] for file in root.rglob("store/plan.json")}
        if not found:
            raise InputError(f"{path}: no results here; `lsgc run CONFIG` makes some")
        folders += sorted(found)
    return list(dict.fromkeys(folders))


@dataclass(frozen=True)
class Results:
    folder: Path
    config: dict[str, Any]
    layout: Layout
    runs: pd.DataFrame
    provenance: dict[str, Any]
    select: Select | None = None
    """The rule for the dictionary size, if not the config's."""

    @classmethod
    def read(cls, folder: Path, select: Select | None = None) -> Self:
        path = folder / "provenance.json"
        try:
            provenance = json.loads(path.read_bytes())
            if provenance["format"] > result_files.FORMAT:
                raise ValueError("written by a newer lsgc")
            path = folder / "config.yaml"
            config = yaml.safe_load(path.read_bytes())
            layout = migration.layout_of(provenance, config)
            path = folder / "runs.csv"
            runs = result_files.read_runs(path)[result_files.run_columns(layout.conditions)]
            if len(runs) != provenance["runs"] or runs["value"].isna().any():
                raise ValueError("rows are missing or extra")
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} cannot be read ({cause}); run its config again") from error
        return cls(folder, config, layout, runs, provenance, select)

    @property
    def unfinished(self) -> selection.Unfinished:
        return self.provenance["unfinished"]

    @property
    def title(self) -> str:
        """The folder as the user named it, less any part that is particular to this machine."""
        return (
            self.folder.resolve().name
            if self.folder.is_absolute() or not self.folder.name
            else self.folder.as_posix()
        )

    @cached_property
    def chosen(self) -> pd.DataFrame:
        return selection.chosen_runs(self.layout, self.runs, self.unfinished, self.select)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return selection.summarise(self.layout, self.chosen)

    @property
    def notes(self) -> list[str]:
        return self.layout.notes[self.select or self.layout.select]
