"""A validated config: the dataset, the task with its methods, and cluster resources."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from lsgc_cli import yaml_file
from lsgc_cli.datasets.dataset import LINKS_NEED_SPLITS, Dataset, DatasetSpec
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.experiment.overrides import apply_overrides
from lsgc_cli.experiment.published import Published
from lsgc_cli.experiment.resources import Slurm
from lsgc_cli.experiment.vary import Combination, combinations
from lsgc_cli.files import relative_path
from lsgc_cli.methods.live_code import Live
from lsgc_cli.protocols.registry import TASKS
from lsgc_cli.protocols.task import Task
from lsgc_cli.validation import Section, validate, with_typed_text


class _Common(Section):
    """The keys that every config has, whatever its task. All other keys belong to the task."""

    name: Annotated[str, Field(coerce_numbers_to_str=True, max_length=100)]
    task: str
    dataset: DatasetSpec
    code: Path = Path()
    published: Published | None = None
    slurm: Slurm = Field(default_factory=Slurm)

    @field_validator("name")
    @classmethod
    def _check_folder_name(cls, name: str) -> str:
        if not name.strip(". ") or not name.isprintable() or set(name) & set("/\\"):
            raise InputError("the name must be usable as a folder's name")
        return name


@dataclass(frozen=True)
class Config:
    """The config of one experiment, with absolute paths. A file with `vary` gives several."""

    name: str
    kind: str
    """The task's name, such as "classification"."""
    dataset: DatasetSpec
    task: Task
    slurm: Slurm
    code: Path = field(default=Path(), compare=False)
    """The folder of the user's own modules."""
    published: Published | None = None
    combination: Combination | None = None
    """Which combination of the file's `vary` this is, or None without `vary`."""
    live: dict[str, Live] = field(default_factory=dict, compare=False)
    """Classes and functions that no file defines, by the import paths that stand for them."""

    @classmethod
    def load(cls, path: Path, overrides: Sequence[str] = ()) -> Self:
        """Return the config of a YAML file's only experiment or, with `vary`, of its first."""
        return cls.load_all(path, overrides)[0]

    @classmethod
    def load_all(cls, path: Path, overrides: Sequence[str] = ()) -> list[Self]:
        """Read a YAML file, apply ``KEY=VALUE`` overrides, and return each experiment's config."""
        try:
            text = yaml_file.read(path)
            values = {"name": path.stem} | _read_values(text, overrides, as_text=False)
            typed = {"name": path.stem} | _read_values(text, overrides, as_text=True)
            return cls.parse_all(values, typed, path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def parse_all(cls, values: dict[str, Any], typed: dict[str, Any], folder: Path) -> list[Self]:
        """Return a config for each combination of `vary`, or a single one without `vary`.

        `typed` is the same tree as `values`, with every scalar as the text that the user wrote.
        Paths are relative to `folder`.
        """
        if values.get("vary") is None:
            values = {key: value for key, value in values.items() if key != "vary"}
            return [cls.parse(with_typed_text(_Common, values, typed), folder)]
        configs = []
        for combination, own_values, own_typed in combinations(values, typed, str(typed["name"])):
            try:
                config = cls.parse(with_typed_text(_Common, own_values, own_typed), folder)
            except InputError as error:
                raise InputError(f"{combination.folder}: {error}") from None
            configs.append(replace(config, name=combination.folder, combination=combination))
        return configs

    @classmethod
    def parse(cls, values: dict[str, Any], folder: Path) -> Self:
        """Validate the plain values of one experiment. Paths are relative to `folder`."""
        _refuse_unknown_keys(values)
        common_keys = _Common.config_keys()
        common_values = {key: value for key, value in values.items() if key in common_keys}
        task_values = {key: value for key, value in values.items() if key not in common_keys}
        common = validate(_Common, common_values)
        if common.task not in TASKS:
            raise unknown_name_error("task", common.task, TASKS)
        if isinstance(task_values.get("splits"), str):
            task_values["splits"] = _absolute(Path(task_values["splits"]), folder)
        task = validate(TASKS[common.task], task_values)
        if task.holds_out and common.dataset.names_links:
            raise InputError(f"holdout cannot go with links: {LINKS_NEED_SPLITS}")
        dataset = common.dataset.anchored(folder)
        code = _absolute(common.code, folder)
        published = common.published
        if published:
            published = published.model_copy(update={"path": _absolute(published.path, folder)})
        return cls(common.name, common.task, dataset, task, common.slurm, code, published)

    @property
    def title(self) -> str:
        """The experiment's path within the results folder: NAME, or NAME/COMBINATION."""
        return f"{self.combination.family}/{self.name}" if self.combination else self.name

    @property
    def data_source(self) -> tuple[DatasetSpec, bool, bool]:
        """All that decides what `load_data` returns. Configs that agree here can share data."""
        return self.dataset, self.task.REAL_TARGET, self.task.holds_out

    def load_data(self, data_dir: Path) -> Dataset:
        dataset, real_target, holds_out = self.data_source
        return dataset.load(data_dir, real_target, holds_out)

    def resolved(self, folder: Path) -> dict[str, Any]:
        """Return the config as plain values, with defaults filled in, for a file in `folder`.

        Paths are made relative to `folder`, so `parse(values, folder)` reads the values back.
        """
        dataset = self.dataset.relative_to(folder)
        values: dict[str, Any] = {
            "name": self.name,
            "task": self.kind,
            "dataset": dataset["name"] if list(dataset) == ["name"] else dataset,
        }
        if self.task.import_paths():
            values["code"] = _relative(self.code, folder)
        values |= self.task.model_dump(exclude_none=True)
        methods = values.pop("methods")  # They are put back after the shorter keys.
        if "splits" in values:
            values["splits"] = _relative(values["splits"], folder)
        if self.published:
            path = _relative(self.published.path, folder)
            values["published"] = self.published.model_dump(exclude_defaults=True) | {"path": path}
        values["methods"] = {
            name: {key: _unwrap_single(value) for key, value in method.items()}
            for name, method in methods.items()
        }
        if slurm := self.slurm.model_dump(exclude_unset=True):
            values["slurm"] = slurm
        return values


def _refuse_unknown_keys(values: dict[str, Any]) -> None:
    """Raise an error for a top-level key that the config's task does not have.

    If the task is missing or unknown, the keys of every task are accepted here.
    """
    kind = values.get("task")
    tasks = [TASKS[kind]] if isinstance(kind, str) and kind in TASKS else TASKS.values()
    task_keys = [key for task in tasks for key in task.config_keys()]
    known = dict.fromkeys(_Common.config_keys() + task_keys)
    for key in values:
        if key not in known:
            raise unknown_name_error("key", key, [*known, "vary"])


def _absolute(path: Path, folder: Path) -> Path:
    return (folder / path.expanduser()).resolve()


def _relative(path: Path, folder: Path) -> str:
    return relative_path(path, folder.resolve()).as_posix()


def _unwrap_single(value: Any) -> Any:
    """Return the only item of a list of one, and any other value as it is."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _read_values(text: str, overrides: Sequence[str], as_text: bool) -> dict[str, Any]:
    """Parse a config's YAML and apply the overrides. With `as_text`, every scalar stays text."""
    values = yaml_file.parse(text, as_text)
    if not isinstance(values, dict):
        raise InputError("expected keys such as task, dataset and methods")
    return apply_overrides(values, overrides, as_text)
