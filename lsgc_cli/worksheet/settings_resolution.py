"""Working out a command's settings from its flags and from the settings files of its tables.

A flag overrides the table's own saved settings. Those override the saved settings of the first
*extra table*, which is a table that is learnt from but not written (`--learn-from`).
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from lsgc_cli.columns.cells import folded
from lsgc_cli.columns.schema import NAMED_KINDS
from lsgc_cli.errors import InputError
from lsgc_cli.files import file_checksum
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.readers import read_raw_table
from lsgc_cli.validation import validate
from lsgc_cli.worksheet.settings import (
    FILE_KEYS,
    Settings,
    SettingsFile,
    file_settings,
    settings_path,
)

COLUMN_KEYS = ("ignore", *NAMED_KINDS)
"""The settings that each list some columns, and say how those are to be taken."""
_MAX_ITEMS_SHOWN = 10
"""The most items of a list that the note on saved settings shows, so that it stays short."""

_Source = tuple[Path, dict[str, Any]]
"""An extra table's path, with those of its `FILE_KEYS` that are known so far."""


class ExtraTable(NamedTuple):
    """A table that is to be learnt from, before it is read."""

    path: Path
    file_values: dict[str, Any]
    """Its values of the `FILE_KEYS`."""
    saved: SettingsFile


@dataclass(frozen=True)
class ResolvedSettings:
    """All that must be known to read a worksheet's tables."""

    settings: Settings
    saved: SettingsFile
    """The table's own settings file."""
    extra_tables: list[ExtraTable]
    optional: set[str]
    """The columns and blanks that only saved settings name. A table may have lost them since."""
    notes: list[str]
    """Messages that tell the user which saved settings are used."""


def resolve_settings(path: Path, flags: dict[str, Any], use_saved: bool) -> ResolvedSettings:
    """Combine the flags for a table with the saved settings, unless `use_saved` is false."""
    if "tag_separator" in flags:
        flags = {"take_as": "tags"} | flags
    saved = _read_saved(path, flags, use_saved)
    saved, flags, notes = _drop_overruled_flags(saved, flags)
    values = _drop_overridden(saved.values, flags)
    if "learn_from" in flags:
        sources = _sources_from_flag(path, flags["learn_from"])
    else:
        sources = _saved_sources(values, notes)
    values.pop("learn_from_format", None)  # The `sources` now have their own formats.
    label = flags.get("label") or values.get("label")
    extra_tables = list(_find_extra_tables(path, sources, flags, label, use_saved, notes))
    notes += _notes_on_saved(path, values)
    optional = columns_and_blanks_named(saved.values)
    if extra_tables:
        first = extra_tables[0]
        inherited = {
            key: value
            for key, value in first.saved.values.items()
            if key not in ("learn_from", "learn_from_format")
        }
        inherited = _drop_overridden(inherited, values | flags)
        notes += _notes_on_saved(first.path, inherited)
        values = {key: value for key, value in inherited.items() if key not in FILE_KEYS} | values
        optional |= columns_and_blanks_named(first.saved.values)
    of_extra_tables = {
        "learn_from": [extra.path for extra in extra_tables],
        "learn_from_format": [extra.file_values for extra in extra_tables],
    }
    settings = validate(Settings, values | flags | of_extra_tables)
    optional -= columns_and_blanks_named(flags)
    return ResolvedSettings(settings, saved, extra_tables, optional, notes)


def layout_of(
    path: Path, flags: dict[str, Any], use_saved: bool
) -> tuple[dict[str, Any], list[str]]:
    """Return the keys of a config's `dataset` for a table, and a note if any of them were saved."""
    saved = SettingsFile.read(path).values if use_saved else {}
    saved = {key: saved[key] for key in TableFormat.config_keys() if key in saved}
    saved = _drop_overridden(saved, flags)
    return saved | flags, _notes_on_saved(path, saved)


def columns_and_blanks_named(values: dict[str, Any]) -> set[str]:
    """Return the columns that some settings name, and the words that they name as blanks."""
    return {name for key in (*COLUMN_KEYS, "blank") for name in values.get(key, ())}


def _read_saved(path: Path, flags: dict[str, Any], use_saved: bool) -> SettingsFile:
    """Read a table's settings file, and switch it to the column of labels that the flags name."""
    saved = SettingsFile.read(path) if use_saved else SettingsFile()
    label = flags.get("label")
    last_label = saved.values.get("label")
    if not (label and last_label) or folded(label) == folded(last_label):
        return saved
    if label == saved.history.overruled.get("label"):
        return saved
    if folded(label) not in map(folded, saved.other_labels):
        layout = {key: value for key, value in (saved.values | flags).items() if key in FILE_KEYS}
        header = read_raw_table(path, validate(TableFormat, layout | {"label": last_label})).header
        if folded(last_label) not in map(folded, header):
            return saved  # The column was renamed, and keeps its settings.
    return saved.switched_to(label)


def _drop_overruled_flags(
    saved: SettingsFile, flags: dict[str, Any]
) -> tuple[SettingsFile, dict[str, Any], list[str]]:
    """Drop each flag that is repeated as it was before its setting was changed on the page.

    A flag with another value counts, and is no longer remembered as overruled. Return the updated
    settings file, the remaining flags, and a note on each flag that was dropped.
    """
    overruled = {
        key: value
        for key, value in saved.history.overruled.items()
        if key not in flags or flags[key] == value
    }
    history = saved.history.model_copy(update={"overruled": overruled})
    # The setting `take_as` is the flag `--as`.
    notes = [
        f"--{key.removeprefix('take_')} is passed over, since that was changed on the page"
        for key in flags
        if key in overruled
    ]
    remaining = {key: value for key, value in flags.items() if key not in overruled}
    return replace(saved, history=history), remaining, notes


def _drop_overridden(saved: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Return the saved values that the flags leave standing.

    A flag replaces its own setting, and takes the columns that it names out of the other
    `COLUMN_KEYS`. Another pretrained model also drops the saved prompt.
    """
    named = set()
    for key in COLUMN_KEYS:
        for text in flags.get(key, ()):
            named.update(text.split(","))
    kept = {key: value for key, value in saved.items() if key not in flags}
    if "embed" in flags and flags["embed"] != saved.get("embed"):
        kept.pop("prompt", None)
    for key in kept.keys() & set(COLUMN_KEYS):
        kept[key] = [name for name in kept[key] if name not in named]
    return {key: value for key, value in kept.items() if value != []}


def _sources_from_flag(path: Path, learn_from: Any) -> list[_Source]:
    """Return the tables that `--learn-from` names for the table at `path`."""
    named = validate(Settings, {"learn_from": learn_from}).learn_from
    if any(source.resolve() == path.resolve() for source in named):
        raise InputError(f"--learn-from names {path} itself, whose labels are used anyway")
    return [(source, {}) for source in named]


def _saved_sources(values: dict[str, Any], notes: list[str]) -> list[_Source]:
    """Return the extra tables that saved values name. Add a warning to `notes` if one is gone."""
    formats = values.get("learn_from_format", [])
    sources = []
    for index, source in enumerate(values.get("learn_from", [])):
        if Path(source).exists():
            sources.append((Path(source), formats[index] if index < len(formats) else {}))
        else:
            notes.append(f"warning: {source} is gone, and is no longer learnt from")
    return sources


def _find_extra_tables(
    path: Path,
    sources: list[_Source],
    flags: dict[str, Any],
    label: str | None,
    use_saved: bool,
    notes: list[str],
) -> Iterator[ExtraTable]:
    """Yield the `sources`, and then the tables that those learnt from in turn, each only once.

    The flags about files apply to the `sources` too. Messages are added to `notes`.
    """
    pending = deque((source, values | file_settings(flags)) for source, values in sources)
    seen = {path.resolve()}
    while pending:
        source, file_values = pending.popleft()
        if source.resolve() in seen:
            continue
        seen.add(source.resolve())
        saved = _read_saved(source, file_values | {"label": label}, use_saved)
        has_encoding = "encoding" in file_values and source.is_file()
        if has_encoding and saved.history.sha256 == file_checksum(source):
            # The file is as lsgc wrote it, so its own settings have the right encoding.
            file_values = {key: value for key, value in file_values.items() if key != "encoding"}
        yield ExtraTable(source, file_settings(saved.values) | file_values, saved)
        further_sources = _saved_sources(saved.values, notes)
        for further, _ in further_sources:
            if further.resolve() not in seen:
                notes.append(f"also learning from {further}, as {source} did")
        pending += further_sources


def _notes_on_saved(table: Path, values: dict[str, Any]) -> list[str]:
    """Return a note that lists these saved values of a table, or no note if there are none."""

    def show(value: Any) -> str:
        if not isinstance(value, list):
            return str(value)
        ellipsis = ",…" if len(value) > _MAX_ITEMS_SHOWN else ""
        return ",".join(value[:_MAX_ITEMS_SHOWN]) + ellipsis

    used = [f"{key}: {show(value)}" for key, value in values.items() if not isinstance(value, dict)]
    return [f"using {settings_path(table)} ({'; '.join(used)})"] if used else []
