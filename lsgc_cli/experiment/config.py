"""A validated config: the dataset, the task with its methods, and cluster resources."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from lsgc_cli import yaml_file
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment.resources import Slurm
from lsgc_cli.protocols.registry import TASKS
from lsgc_cli.protocols.task import Task
from lsgc_cli.schema import Section, validate, with_typed_text


class _Common(Section):
    name: Annotated[str, Field(coerce_numbers_to_str=True, max_length=100)]
    task: str
    dataset: DatasetSpec
    code: Path = Path()
    slurm: Slurm = Field(default_factory=Slurm)

    @field_validator("name")
    @classmethod
    def _is_folder_name(cls, name: str) -> str:
        if not name.strip(". ") or not name.isprintable() or set(name) & set("/\\"):
            raise InputError("the name must be usable as a folder's name")
        return name


@dataclass(frozen=True)
class Config:
    name: str
    kind: str
    dataset: DatasetSpec
    task: Task
    slurm: Slurm
    code: Path = field(default=Path(), compare=False)
    """The folder of the user's own modules."""

    @classmethod
    def load(cls, path: Path, overrides: Sequence[str] = ()) -> Self:
        """Read a YAML file, and apply ``KEY=VALUE`` overrides."""
        try:
            text = yaml_file.read(path)
            trees = (_read_values(text, overrides, as_text) for as_text in (False, True))
            values = with_typed_text(_Common, *trees)
            return cls.parse({"name": path.stem} | values, path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, values: dict[str, Any], folder: Path) -> Self:
        """Validate plain values. Paths are relative to `folder`."""
        kind, common_keys = values.get("task"), _Common.config_keys()
        tasks = [TASKS[kind]] if isinstance(kind, str) and kind in TASKS else TASKS.values()
        keys = dict.fromkeys(common_keys + [key for task in tasks for key in task.config_keys()])
        for key in values:
            if key not in keys:
                raise unknown("key", key, keys)
        common = validate(_Common, {k: v for k, v in values.items() if k in common_keys})
        if common.task not in TASKS:
            raise unknown("task", common.task, TASKS)
        task = validate(
            TASKS[common.task], {k: v for k, v in values.items() if k not in common_keys}
        )
        dataset = common.dataset.anchored(folder)
        code = (folder / common.code.expanduser()).resolve()
        return cls(common.name, common.task, dataset, task, common.slurm, code)

    def resolved(self, folder: Path) -> dict[str, Any]:
        """Plain values, defaults included, that `parse` reads back from `folder`."""
        dataset = self.dataset.relative_to(folder)
        task = self.task.model_dump(exclude_none=True)
        methods = {
            name: {key: _unwrap(value) for key, value in method.items()}
            for name, method in task.pop("methods").items()
        }
        code = Path(os.path.relpath(self.code, folder.resolve())).as_posix()
        slurm = self.slurm.model_dump(exclude_unset=True)
        return {
            "name": self.name,
            "task": self.kind,
            "dataset": dataset["name"] if list(dataset) == ["name"] else dataset,
            **({"code": code} if self.task.import_paths() else {}),
            **task,
            "methods": methods,
            **({"slurm": slurm} if slurm else {}),
        }


def _unwrap(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _read_values(text: str, overrides: Sequence[str], as_text: bool) -> dict[str, Any]:
    values = yaml_file.parse(text, as_text)
    if not isinstance(values, dict):
        raise InputError("expected keys such as task, dataset and methods")
    for override in overrides:
        values = _override(values, override, as_text)
    return values


def _override(values: dict[str, Any], override: str, as_text: bool) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    try:
        if not equals or not key or key.count(".") > yaml_file.MAX_DEPTH:
            raise InputError("write KEY=VALUE")
        return _with_value(values, key.strip(), yaml_file.parse(text, as_text))
    except InputError as error:
        raise InputError(f"--set {override:.60}: {error}") from None


def _with_value(values: Any, key: str, value: Any) -> dict[str, Any]:
    """A copy with a dotted key set. Copying keeps an alias from changing in two places."""
    if not isinstance(values, dict):
        raise InputError(f"{values!r:.40} has no keys; set it whole")
    # A method's name may itself hold dots.
    known = [name for name in values if f"{key}.".startswith(f"{name}.")]
    head = max(known, key=len, default=key.partition(".")[0])
    if head != key:
        value = _with_value(values.get(head, {}), key[len(head) + 1 :], value)
    return values | {head: value}
