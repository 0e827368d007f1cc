"""The settings that say how to read and fit a table, and the file in which they are saved.

The file lies beside an output, as `OUT.lsgc.yaml`. It also holds the table's schema and history.
The fields of the models here are that file's keys, so they cannot be renamed.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from lsgc_cli import yaml_file
from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.files import relative_path, with_ending, write_text
from lsgc_cli.result_files import FORMAT
from lsgc_cli.tables.layout import LabelledTableFormat, Name, TableFormat
from lsgc_cli.tables.own_columns import FirstLabels
from lsgc_cli.tables.tags import DEFAULT_SEPARATOR, TagFormat
from lsgc_cli.validation import OneOrMore, Section, validate, with_typed_text

FILE_KEYS = ("header", "sheet", "encoding", "separator", "decimal", "image_folder", "folder_labels")
"""The settings that describe one file, rather than its columns or the fit."""
_PATH_KEYS = ("image_folder", "learn_from", "embed")
"""The settings that hold paths. `embed` holds one only if the model is a local folder."""
_LABEL_KEYS = {"take_as", "tag_separator", "classes", "balanced", "learn_from", "learn_from_format"}
"""The settings that belong to one column of labels, rather than to the whole table."""
_LABEL_HISTORY_KEYS = {"chosen", "rounds", "audit", "keys", "overruled"}
"""The fields of `History` that belong to one column of labels."""
_MAX_FILE_CHARACTERS = 50_000_000
"""The largest settings file that is read. An audit takes about 30 characters for each drawn row."""


class Settings(LabelledTableFormat):
    """How to read a table, and how to learn from it. Most fields are named after a flag."""

    learn_from: OneOrMore[Path] = Field(default_factory=list)
    """The extra tables, which are learnt from but not written."""
    learn_from_format: OneOrMore[TableFormat] = Field(default_factory=list)
    """For each extra table, its values of the `FILE_KEYS`."""
    classes: list[Name] = Field(default_factory=list)
    """The declared classes or tags. Each is a name, or "name: description"."""
    balanced: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class AuditRecord(Section):
    """An audit as it was drawn. Its figures come from this record and the answers alone."""

    guesses: dict[Name, int]
    """How many rows had each guess at the first draw. For numbers, their mean stands for all."""
    given: dict[Name, int]
    """The same tally of the labels on the rows that had no guess."""
    drawn: dict[str, Name]
    """The guess of each drawn row, by the row's key, in the order of the draw."""
    confirmed: list[str] = Field(default_factory=list)
    """The keys of the drawn rows whose guess a person had confirmed before the draw.

    If such a row is still unanswered when the audit ends, it gets that label back.
    """
    made_in: Name | None = None
    """The user's column that the guesses came from, if lsgc did not make them."""
    is_inferred: bool = False
    """Whether the record was inferred from the cells of a table that came without it."""
    answers: dict[str, Name] | None = None
    """The answers by key once the audit has ended, and None until then."""

    @property
    def has_ended(self) -> bool:
        """Whether other guesses have replaced the audited ones."""
        return self.answers is not None


class History(Section):
    """What is known of a table's past. No label that a person gave depends on it."""

    sha256: str = ""
    """The digest of the table's file as lsgc wrote it."""
    source: str = ""
    """A digest of the input that the table was made from."""
    source_path: str = ""
    """The path of that input, relative to the table's folder."""
    labels: int = 0
    """How many labels a person had given when the table was written."""
    answered: bool = False
    """Whether the table may hold answers that its input lacks."""
    received: int | None = None
    """How many of the journal's entries the table held when it was written, if it had a journal."""
    chosen: bool = False
    """Whether some labelled rows were chosen for being hard, and so are not a fair sample."""
    rounds: list[tuple[int, float]] = Field(default_factory=list)
    """Pairs of a number of labels, and the error that was estimated with that many."""
    audit: AuditRecord | None = None
    """The audit that is under way, or else the last one that ended."""
    keys: dict[Name, Name] = Field(default_factory=dict)
    """The keyboard shortcut that picks each class or tag on the page."""
    overruled: dict[str, Any] = Field(default_factory=dict)
    """The flags whose setting was later changed on the page, with the values that they had.

    Running the same command again must not undo that change, so these flags are then ignored.
    """


@dataclass(frozen=True)
class SettingsFile:
    """The content of the settings file beside a table. It is empty if there is no such file.

    Attributes
    ----------
    values : dict
        The `Settings` that differ from their defaults. Paths are relative to the working folder
        here, and to the table's folder in the file.
    history : History
    schema : Schema
        The column types with which the table was read.
    first : FirstLabels
        Which column of labels owns lsgc's unprefixed columns, such as `label_guess`.
    other_labels : dict of SettingsFile
        The values and the history of each other column of labels that was worked on.
    """

    values: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=History)
    schema: Schema = field(default_factory=Schema)
    first: FirstLabels = field(default_factory=FirstLabels)
    other_labels: dict[str, "SettingsFile"] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Path) -> Self:
        """Read the settings beside a table. Raise an `InputError` if they are invalid."""
        path = settings_path(table)
        if not path.is_file():
            return cls()
        try:
            text = yaml_file.read(path, _MAX_FILE_CHARACTERS)
            values = yaml_file.parse(text, as_text=False, most_nodes=_MAX_FILE_CHARACTERS)
            as_written = yaml_file.parse(text, as_text=True, most_nodes=_MAX_FILE_CHARACTERS)
            values = validate(dict[str, Any], values or {})
            if validate(int, values.pop("format", FORMAT), "format") > FORMAT:
                raise InputError("a later lsgc wrote it")
            return cls._from_yaml(values, as_written, path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}; mend it, or give --no-settings") from None

    def write(self, table: Path) -> None:
        """Write these settings beside a table."""
        path = settings_path(table)
        heading = (
            "# How lsgc reads and fits the table beside this file. A flag overrides each key.\n"
        )
        values = {"format": FORMAT, **self._to_yaml(path.parent.resolve())}
        write_text(path, heading + yaml_file.dump(values))

    @property
    def tags(self) -> TagFormat | None:
        """The way in which the labels hold tags, or None if they are not tags."""
        if self.values.get("take_as") != "tags":
            return None
        return TagFormat(self.values.get("tag_separator", DEFAULT_SEPARATOR))

    @property
    def table_arguments(self) -> dict[str, Any]:
        """The keyword arguments that tell a `Table` what has been done to it before."""
        return {
            "first": self.first,
            "worked_on": {name: other.tags for name, other in self.other_labels.items()},
            "n_received": self.history.received,
        }

    def switched_to(self, label: str) -> "SettingsFile":
        """Return these settings with another column of labels as the one that is worked on.

        What belongs to the present column moves into `other_labels`. What was saved there for the
        new column, whose name may differ in letter case, takes its place.
        """
        others = dict(self.other_labels)
        saved_name = next((name for name in others if name.casefold() == label.casefold()), "")
        incoming = others.pop(saved_name, SettingsFile())
        others[self.values["label"]] = SettingsFile(
            {key: value for key, value in self.values.items() if key in _LABEL_KEYS},
            History(**_label_history(self.history)),
        )
        values = {key: value for key, value in self.values.items() if key not in _LABEL_KEYS}
        values |= incoming.values | {"label": label}
        history = self.history.model_copy(update=_label_history(incoming.history))
        return SettingsFile(values, history, self.schema, self.first, others)

    @classmethod
    def _from_yaml(cls, values: dict[str, Any], as_written: Any, folder: Path) -> Self:
        """Validate the parsed content of a file in `folder`.

        `as_written` is the same tree as `values`, with every scalar left as text. Names are taken
        from it, so that a column called 010 does not become 10.
        """
        history = validate(History, values.pop("history", {}), "history")
        schema = Schema.from_settings(values.pop("schema", []))
        filled = _pop_name(values, "first_label")
        asked = _pop_name(values, "first_asked")
        sections = values.pop("other_labels", {})
        sections = validate(dict[str, dict[str, Any]], sections, "other_labels")
        others = {
            name: SettingsFile._from_yaml(section, as_written["other_labels"][name], folder)
            for name, section in sections.items()
        }
        settings = validate(Settings, with_typed_text(Settings, values, as_written))
        values = _convert_paths(settings.model_dump(exclude_defaults=True), folder, relative_path)
        first = FirstLabels(filled, asked or filled or settings.label)
        return cls(values, history, schema, first, others)

    def _to_yaml(self, folder: Path) -> dict[str, Any]:
        """Return the plain data for a file in `folder`, without whatever is empty or implied."""
        filled, asked = self.first
        implied_asked = filled or self.values.get("label")
        others = {name: other._to_yaml(folder) for name, other in self.other_labels.items()}
        sections = {
            "first_label": filled,
            "first_asked": None if asked == implied_asked else asked,
            "schema": self.schema.to_settings(),
            "history": self.history.model_dump(mode="json", exclude_defaults=True),
            "other_labels": others,
        }
        values = _convert_paths(self.values, Path(), partial(relative_path, start=folder))
        return values | {key: section for key, section in sections.items() if section}


def settings_path(table: Path) -> Path:
    """Return the path of the settings file that belongs to a table or a folder."""
    return with_ending(table, ".lsgc.yaml")


def file_settings(values: dict[str, Any]) -> dict[str, Any]:
    """Return those of some settings or flags that are among the `FILE_KEYS`."""
    return {key: values[key] for key in FILE_KEYS if key in values}


def _label_history(history: History) -> dict[str, Any]:
    return {key: getattr(history, key) for key in _LABEL_HISTORY_KEYS}


def _pop_name(values: dict[str, Any], key: str) -> str | None:
    return validate(Name, values.pop(key), key) if key in values else None


def _convert_paths(values: dict[str, Any], start: Path, convert: Callable[[Path], Path]) -> Any:
    """Return a copy of some settings, in which each path is resolved from `start` and converted.

    `learn_from_format` is converted too, and is left out if all its entries are empty.
    """

    def convert_value(value: Any) -> Any:
        if isinstance(value, list):
            return [convert_value(item) for item in value]
        return convert((start / value).resolve()).as_posix()

    values = dict(values)
    for key in values.keys() & set(_PATH_KEYS):
        if key != "embed" or (start / values[key]).is_dir():
            values[key] = convert_value(values[key])
    formats = [_convert_paths(item, start, convert) for item in values.pop("learn_from_format", [])]
    if any(formats):
        values["learn_from_format"] = formats
    return values
