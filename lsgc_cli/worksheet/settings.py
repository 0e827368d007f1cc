"""How to read a table and fit it, and the file beside an output in which that is saved."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from lsgc_cli import yaml_file
from lsgc_cli.columns.schema import Schema
from lsgc_cli.errors import InputError
from lsgc_cli.files import beside, relative_path, write_text
from lsgc_cli.result_files import FORMAT
from lsgc_cli.schema import OneOrMore, Section, validate, with_typed_text
from lsgc_cli.tables.layout import LabelledTableFormat, Name, TableFormat
from lsgc_cli.tables.own_columns import FirstLabels
from lsgc_cli.tables.tags import DEFAULT_SEPARATOR, TagFormat

FILE_KEYS = ("header", "sheet", "encoding", "separator", "decimal", "image_folder", "folder_labels")
"""The settings that describe one file, and not its columns or the fit."""
_PATH_KEYS = ("image_folder", "learn_from", "embed")
_LARGEST_FILE = 50_000_000
"""In characters. The record of an audit takes about 30 for each drawn row."""


class Settings(LabelledTableFormat):
    learn_from: OneOrMore[Path] = Field(default_factory=list)
    learn_from_format: OneOrMore[TableFormat] = Field(default_factory=list)
    """The `FILE_KEYS` of each of those tables."""
    classes: list[Name] = Field(default_factory=list)
    """Each is a name, or "name: description"."""
    balanced: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class AuditRecord(Section):
    """An audit as it was drawn. Its figures come from this and the answers alone."""

    guesses: dict[Name, int]
    """How many rows had each guess at the first draw. For numbers, their mean stands for all."""
    given: dict[Name, int]
    """Likewise, the labels of the other rows."""
    drawn: dict[str, Name]
    """Each drawn row's key and guess, in the order of the draw."""
    confirmed: list[str] = Field(default_factory=list)
    """The drawn rows whose guess had been confirmed. Unless they are answered, that stands."""
    made_in: Name | None = None
    """The user's column that the guesses came from, if lsgc did not make them."""
    is_inferred: bool = False
    """Whether it was read off a table that came without the record of its first draw."""
    answers: dict[str, Name] | None = None
    """The answers by key, once other guesses have replaced these and so ended the audit."""


class History(Section):
    """What is known of a table's past. No label that a person gave depends on it."""

    sha256: str = ""
    """Of the table as lsgc wrote it."""
    source: str = ""
    """A digest of the input that it was made from."""
    source_path: str = ""
    """Where that input was, from the table's folder."""
    labels: int = 0
    """How many labels a person had given by then."""
    answered: bool = False
    """Whether it took answers that its input lacked."""
    received: int | None = None
    """How many entries of its journal were in it by then."""
    chosen: bool = False
    """Whether some labels are of rows that were chosen for being hard."""
    rounds: list[tuple[int, float]] = Field(default_factory=list)
    """Numbers of labels, and the error that was estimated with them."""
    audit: AuditRecord | None = None
    keys: dict[Name, Name] = Field(default_factory=dict)
    """The key that picks each class on the page."""
    overruled: dict[str, Any] = Field(default_factory=dict)
    """The flags whose setting was then changed on the page. Repeating one does not undo that."""


_LABEL_KEYS = {"take_as", "tag_separator", "classes", "balanced", "learn_from", "learn_from_format"}
_LABEL_HISTORY = {"chosen", "rounds", "audit", "keys", "overruled"}
"""The settings and the history that belong to one column of labels, and not to the whole table."""


@dataclass(frozen=True)
class Saved:
    """The file beside a table.

    Attributes
    ----------
    values : dict
        The `Settings` that are not defaults. Paths start from the working folder.
    history : History
    schema : Schema
    first : FirstLabels
    other_labels : dict of Saved
        The values and the history of each other column of labels that was worked on.
    """

    values: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=History)
    schema: Schema = field(default_factory=Schema)
    first: FirstLabels = field(default_factory=FirstLabels)
    other_labels: dict[str, "Saved"] = field(default_factory=dict)

    @classmethod
    def beside(cls, table: Path) -> Self:
        path = settings_path(table)
        if not path.is_file():
            return cls()
        try:
            text = yaml_file.read(path, _LARGEST_FILE)
            values, typed = (yaml_file.parse(text, form, _LARGEST_FILE) for form in (False, True))
            values = validate(dict[str, Any], values or {})
            if validate(int, values.pop("format", FORMAT), "format") > FORMAT:
                raise InputError("a later lsgc wrote it")
            return cls._of(values, typed, path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}; mend it, or give --no-settings") from None

    @classmethod
    def _of(cls, values: dict[str, Any], typed: Any, folder: Path) -> Self:
        """`typed` is as for `with_typed_text`."""
        history = validate(History, values.pop("history", {}), "history")
        schema = Schema.from_settings(values.pop("schema", []))
        filled, asked = (
            validate(Name, values.pop(key), key) if key in values else None
            for key in ("first_label", "first_asked")
        )
        plain = validate(dict[str, dict[str, Any]], values.pop("other_labels", {}), "other_labels")
        others = {n: Saved._of(each, typed["other_labels"][n], folder) for n, each in plain.items()}
        settings = validate(Settings, with_typed_text(Settings, values, typed))
        values = _with_paths(settings.model_dump(exclude_defaults=True), folder, relative_path)
        return cls(
            values, history, schema, FirstLabels(filled, asked or filled or settings.label), others
        )

    @property
    def tags(self) -> TagFormat | None:
        """How the labels hold tags, if they do."""
        if self.values.get("take_as") != "tags":
            return None
        return TagFormat(self.values.get("tag_separator", DEFAULT_SEPARATOR))

    @property
    def past(self) -> dict[str, Any]:
        """The arguments that tell a `Table` what has been done to it."""
        return {
            "first": self.first,
            "worked_on": {name: each.tags for name, each in self.other_labels.items()},
            "n_received": self.history.received,
        }

    def write(self, table: Path) -> None:
        path = settings_path(table)
        heading = (
            "# How lsgc reads and fits the table beside this file. A flag overrides each key.\n"
        )
        values = {"format": FORMAT, **self._plain(path.parent.resolve())}
        write_text(path, heading + yaml_file.dump(values))

    def switched_to(self, label: str) -> "Saved":
        """With another column of labels as the one that is worked on."""
        others = dict(self.other_labels)
        own = others.pop(next((n for n in others if n.casefold() == label.casefold()), ""), Saved())
        others[self.values["label"]] = Saved(
            {key: value for key, value in self.values.items() if key in _LABEL_KEYS},
            History(**{key: getattr(self.history, key) for key in _LABEL_HISTORY}),
        )
        values = {key: value for key, value in self.values.items() if key not in _LABEL_KEYS}
        history = {key: getattr(own.history, key) for key in _LABEL_HISTORY}
        values |= own.values | {"label": label}
        return Saved(
            values, self.history.model_copy(update=history), self.schema, self.first, others
        )

    def _plain(self, folder: Path) -> dict[str, Any]:
        filled, asked = self.first
        more = {
            "first_label": filled,
            "first_asked": asked if asked != (filled or self.values.get("label")) else None,
            "schema": self.schema.to_settings(),
            "history": self.history.model_dump(mode="json", exclude_defaults=True),
            "other_labels": {name: each._plain(folder) for name, each in self.other_labels.items()},
        }
        values = _with_paths(self.values, Path(), partial(relative_path, start=folder))
        return values | {key: value for key, value in more.items() if value}


def settings_path(table: Path) -> Path:
    return beside(table, ".lsgc.yaml")


def _with_paths(values: dict[str, Any], start: Path, convert: Callable[[Path], Path]) -> Any:
    """The values with each path, taken from `start`, converted. A model may be such a path."""

    def converted(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(converted, value))
        return convert((start / value).resolve()).as_posix()

    values = dict(values)
    for key in values.keys() & {*_PATH_KEYS}:
        if key != "embed" or (start / values[key]).is_dir():
            values[key] = converted(values[key])
    formats = [_with_paths(each, start, convert) for each in values.pop("learn_from_format", [])]
    return values | {"learn_from_format": formats} if any(formats) else values
