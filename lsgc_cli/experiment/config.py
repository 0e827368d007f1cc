"""A validated config: the dataset, the task with its methods, and cluster resources."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from lsgc_cli import yaml_file
from lsgc_cli.datasets.dataset import LINKS_NEED_SPLITS, Dataset, DatasetSpec
from lsgc_cli.errors import InputError, unknown
from lsgc_cli.experiment.overrides import overridden
from lsgc_cli.experiment.published import Published
from lsgc_cli.experiment.resources import Slurm
from lsgc_cli.experiment.vary import Combination, combinations
from lsgc_cli.files import relative_path
from lsgc_cli.methods.live_code import Live
from lsgc_cli.protocols.registry import TASKS
from lsgc_cli.protocols.task import Task
from lsgc_cli.schema import Section, validate, with_typed_text


class _Common(Section):
    name: Annotated[str, Field(coerce_numbers_to_str=True, max_length=100)]
    task: str
    dataset: DatasetSpec
    code: Path = Path()
    published: Published | None = None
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

    published: Published | None = None
    combination: Combination | None = None
    live: dict[str, Live] = field(default_factory=dict, compare=False)
    """Classes and functions that no file defines, by the import paths that stand for them."""

    @classmethod
    def load(cls, path: Path, overrides: Sequence[str] = ()) -> Self:
        """The only experiment of a YAML file, or its first."""
        return cls.load_all(path, overrides)[0]

    @classmethod
    def load_all(cls, path: Path, overrides: Sequence[str] = ()) -> list[Self]:
        """Read a YAML file, and apply ``KEY=VALUE`` overrides."""
        try:
            text = yaml_file.read(path)
            trees = (_read_values(text, overrides, as_text) for as_text in (False, True))
            values, typed = ({"name": path.stem} | tree for tree in trees)
            return cls.parse_all(values, typed, path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def parse_all(cls, values: dict[str, Any], typed: dict[str, Any], folder: Path) -> list[Self]:
        """An experiment for each combination of `vary`. `typed` is as for `with_typed_text`."""
        if values.get("vary") is None:
            values = {key: value for key, value in values.items() if key != "vary"}
            return [cls.parse(with_typed_text(_Common, values, typed), folder)]
        configs = []
        for combination, *trees in combinations(values, typed, str(typed["name"])):
            try:
                config = cls.parse(with_typed_text(_Common, *trees), folder)
            except InputError as error:
                raise InputError(f"{combination.folder}: {error}") from None
            configs.append(replace(config, name=combination.folder, combination=combination))
        return configs

    @property
    def title(self) -> str:
        """Its folder, within the results."""
        return f"{self.combination.family}/{self.name}" if self.combination else self.name

    @classmethod
    def parse(cls, values: dict[str, Any], folder: Path) -> Self:
        """Validate plain values. Paths are relative to `folder`."""
        kind, common_keys = values.get("task"), _Common.config_keys()
        tasks = [TASKS[kind]] if isinstance(kind, str) and kind in TASKS else TASKS.values()
        keys = dict.fromkeys(common_keys + [key for task in tasks for key in task.config_keys()])
        for key in values:
            if key not in keys:
                raise unknown("key", key, [*keys, "vary"])
        common = validate(_Common, {k: v for k, v in values.items() if k in common_keys})
        if common.task not in TASKS:
            raise unknown("task", common.task, TASKS)
        if isinstance(splits := values.get("splits"), str):
            values = values | {"splits": _anchored(folder, Path(splits))}
        task = validate(
            TASKS[common.task], {k: v for k, v in values.items() if k not in common_keys}
        )
        if task.holds_out and common.dataset.names_links:
            raise InputError(f"holdout cannot go with links: {LINKS_NEED_SPLITS}")
        dataset = common.dataset.anchored(folder)
        code, published = _anchored(folder, common.code), common.published
        if published:
            published = published.model_copy(update={"path": _anchored(folder, published.path)})
        return cls(common.name, common.task, dataset, task, common.slurm, code, published)

    @property
    def data_source(self) -> tuple[DatasetSpec, bool, bool]:
        """All that decides what `load_data` gives, so that like configs can share their data."""
        return self.dataset, self.task.REAL_TARGET, self.task.holds_out

    def load_data(self, data_dir: Path) -> Dataset:
        dataset, real_target, holds_out = self.data_source
        return dataset.load(data_dir, real_target, holds_out)

    def resolved(self, folder: Path) -> dict[str, Any]:
        """Plain values, defaults included, that `parse` reads back from `folder`."""
        dataset = self.dataset.relative_to(folder)
        task = self.task.model_dump(exclude_none=True)
        methods = {
            name: {key: _unwrap(value) for key, value in method.items()}
            for name, method in task.pop("methods").items()
        }
        if "splits" in task:
            task["splits"] = _relative(task["splits"], folder)
        if self.published:
            path = _relative(self.published.path, folder)
            task["published"] = self.published.model_dump(exclude_defaults=True) | {"path": path}
        code = _relative(self.code, folder)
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


def _anchored(folder: Path, path: Path) -> Path:
    return (folder / path.expanduser()).resolve()


def _relative(path: Path, folder: Path) -> str:
    return relative_path(path, folder.resolve()).as_posix()


def _unwrap(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _read_values(text: str, overrides: Sequence[str], as_text: bool) -> dict[str, Any]:
    values = yaml_file.parse(text, as_text)
    if not isinstance(values, dict):
        raise InputError("expected keys such as task, dataset and methods")
    return overridden(values, overrides, as_text)
