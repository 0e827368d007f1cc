"""How to read a table and fit it, as given by flags or saved beside an output."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from lsgc_cli import yaml_file
from lsgc_cli.columns.schema import NAMED_KINDS, Schema
from lsgc_cli.errors import InputError
from lsgc_cli.files import relative_path, write_text
from lsgc_cli.result_files import FORMAT
from lsgc_cli.schema import Section, validate, with_typed_text
from lsgc_cli.tables.layout import Name, TableFormat

FILE_KEYS = ("header", "sheet", "encoding", "separator", "decimal", "image_folder", "folder_labels")
"""The settings that describe one file, and not its columns or the fit."""
_COLUMN_KEYS = ("ignore", *NAMED_KINDS)
_NAMES_SHOWN = 10
_PATH_KEYS = ("image_folder", "learn_from", "embed")


class Settings(TableFormat):
    learn_from: Path | None = None
    learn_from_format: TableFormat = TableFormat()
    """The `FILE_KEYS` of that table."""
    take_as: Literal["classes", "numbers"] | None = None
    classes: list[Name] = Field(default_factory=list)
    """Each is a name, or "name: description"."""
    balanced: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    def plain(self, folder: Path) -> dict[str, Any]:
        """The values that are not defaults, with paths that start from `folder`."""
        values = self.model_dump(exclude_defaults=True)
        return _with_paths(values, Path(), partial(relative_path, start=folder))


class History(Section):
    """What is known of a table's past. Nothing that a person gave depends on it."""

    sha256: str = ""
    """Of the table as lsgc wrote it."""
    source: str = ""
    """A digest of the input that it was made from."""
    labels: int = 0
    """How many labels a person had given by then."""
    answered: bool = False
    """Whether it took answers that its input lacked."""
    chosen: bool = False
    """Whether some labels are of rows that were chosen for being hard."""
    rounds: list[tuple[int, float]] = Field(default_factory=list)
    """Numbers of labels, and the error that was estimated with them."""


@dataclass(frozen=True)
class Saved:
    """The file beside a table. Paths in `values` start from the working folder."""

    values: dict[str, Any]
    history: History
    schema: Schema = field(default_factory=Schema)

    @classmethod
    def none(cls) -> Self:
        return cls({}, History())

    @classmethod
    def beside(cls, table: Path) -> Self:
        path = settings_path(table)
        if not path.is_file():
            return cls.none()
        try:
            text = yaml_file.read(path)
            values = validate(dict[str, Any], yaml_file.parse(text) or {})
            if validate(int, values.pop("format", FORMAT), "format") > FORMAT:
                raise InputError("a later lsgc wrote it")
            history = validate(History, values.pop("history", {}), "history")
            schema = Schema.from_settings(values.pop("schema", []))
            values = with_typed_text(Settings, values, yaml_file.parse(text, as_text=True))
            values = validate(Settings, values).model_dump(exclude_defaults=True)
        except InputError as error:
            raise InputError(f"{path}: {error}; mend it, or give --no-settings") from None
        return cls(_with_paths(values, path.parent, relative_path), history, schema)

    @property
    def names(self) -> set[str]:
        """The columns and blanks that it names, which the table may since have lost."""
        return {name for key in (*_COLUMN_KEYS, "blank") for name in self.values.get(key, ())}


def settings_path(table: Path) -> Path:
    table = table if table.name not in ("", "..") else table.resolve()
    return table.with_name(f"{table.name}.lsgc.yaml")


def save_settings(table: Path, settings: Settings, history: History, schema: Schema) -> None:
    path = settings_path(table)
    values = {
        "format": FORMAT,
        **settings.plain(path.parent.resolve()),
        "schema": schema.to_settings(),
        "history": history.model_dump(mode="json", exclude_defaults=True),
    }
    heading = "# How lsgc reads and fits the table beside this file. A flag overrides each key.\n"
    write_text(path, heading + yaml_file.dump(values))


@dataclass(frozen=True)
class Resolved:
    """The settings of a table, from its flags and from what was saved."""

    settings: Settings
    history: History
    schema: Schema
    learn_from_schema: Schema
    optional: set[str]
    notes: list[str]

    @classmethod
    def of(cls, path: Path, flags: dict[str, Any], use_saved: bool) -> Self:
        own = Saved.beside(path) if use_saved else Saved.none()
        values, notes = _unless_overridden(own.values, flags), []
        if "learn_from" in flags:
            values.pop("learn_from_format", None)
        elif "learn_from" in values and not Path(values["learn_from"]).exists():
            notes.append(f"{values.pop('learn_from')} is gone, and is no longer learnt from")
        notes += _using(path, values)
        source = flags.get("learn_from") or values.get("learn_from")
        other = Saved.beside(Path(source)) if source and use_saved else Saved.none()
        if source:
            lent = {k: v for k, v in other.values.items() if not k.startswith("learn_from")}
            lent = _unless_overridden(lent, values | flags)
            notes += _using(Path(source), lent)
            layers = (other.values, values.get("learn_from_format", {}), flags)
            its_own = {key: layer[key] for layer in layers for key in FILE_KEYS if key in layer}
            values = {k: v for k, v in lent.items() if k not in FILE_KEYS} | values
            values["learn_from_format"] = its_own
        history = own.history.model_copy(
            update={"chosen": own.history.chosen or other.history.chosen}
        )
        given = Saved(flags, History()).names
        settings, optional = validate(Settings, values | flags), (own.names | other.names) - given
        return cls(settings, history, own.schema, other.schema, optional, notes)


def layout_of(
    path: Path, flags: dict[str, Any], use_saved: bool
) -> tuple[dict[str, Any], list[str]]:
    """The keys of a config's `dataset` for a table, and a note if saved ones are among them."""
    saved = Saved.beside(path).values if use_saved else {}
    saved = {key: saved[key] for key in TableFormat.config_keys() if key in saved}
    saved = _unless_overridden(saved, flags)
    return saved | flags, _using(path, saved)


def _unless_overridden(saved: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """A flag replaces its key, and takes the columns that it names out of the other keys."""
    named = {
        part for key in _COLUMN_KEYS for text in flags.get(key, ()) for part in text.split(",")
    }
    kept = {key: value for key, value in saved.items() if key not in flags}
    if flags.get("embed", saved.get("embed")) != saved.get("embed"):
        kept.pop("prompt", None)
    for key in kept.keys() & {*_COLUMN_KEYS}:
        kept[key] = [name for name in kept[key] if name not in named]
    return {key: value for key, value in kept.items() if value != []}


def _using(table: Path, values: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        if not isinstance(value, list):
            return str(value)
        return ",".join(value[:_NAMES_SHOWN]) + ",…" * (len(value) > _NAMES_SHOWN)

    used = [
        f"{key}: {shown(value)}" for key, value in values.items() if not isinstance(value, dict)
    ]
    return [f"using {settings_path(table)} ({'; '.join(used)})"] if used else []


def _with_paths(values: dict[str, Any], start: Path, convert: Any) -> dict[str, Any]:
    """The values with each path, taken from `start`, converted. A model may be such a path."""
    values = dict(values)
    for key in values.keys() & {*_PATH_KEYS}:
        path = (start / values[key]).resolve()
        if key != "embed" or path.is_dir():
            values[key] = convert(path).as_posix()
    if inner := values.get("learn_from_format"):
        values["learn_from_format"] = _with_paths(inner, start, convert)
    return values
