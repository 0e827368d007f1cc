"""The settings of a command, from its flags and from what was saved beside its tables."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from lsgc_cli.columns.cells import folded
from lsgc_cli.columns.schema import NAMED_KINDS
from lsgc_cli.errors import InputError
from lsgc_cli.files import digest_of
from lsgc_cli.schema import validate
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.readers import read_grid
from lsgc_cli.worksheet.settings import FILE_KEYS, Saved, Settings, settings_path

COLUMN_KEYS = ("ignore", *NAMED_KINDS)
"""The settings that say how columns are taken."""
_NAMES_SHOWN = 10


class Teacher(NamedTuple):
    """A table to learn from."""

    path: Path
    file_values: dict[str, Any]
    """Its `FILE_KEYS`."""
    saved: Saved


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    saved: Saved
    teachers: list[Teacher]
    optional: set[str]
    """The columns and blanks that only saved settings name. A table may since have lost them."""
    notes: list[str]

    @classmethod
    def of(cls, path: Path, flags: dict[str, Any], use_saved: bool) -> Self:
        if "tag_separator" in flags:
            flags = {"take_as": "tags"} | flags
        own = _saved_for(path, flags, use_saved)
        own, flags, notes = _without_overruled(own, flags)
        values = _unless_overridden(own.values, flags)
        if "learn_from" in flags:
            named = validate(Settings, {"learn_from": flags["learn_from"]}).learn_from
            if any(each.resolve() == path.resolve() for each in named):
                raise InputError(f"--learn-from names {path} itself, whose labels are used anyway")
            sources = [(each, dict[str, Any]()) for each in named]
        else:
            sources = list(_still_there(values, notes))
        label = flags.get("label") or values.get("label")
        teachers = list(_teachers(path, sources, flags, label, use_saved, notes))
        notes += _using(path, values)
        optional = names_in(own.values)
        if teachers:
            first = teachers[0]
            lent = {k: v for k, v in first.saved.values.items() if not k.startswith("learn_from")}
            lent = _unless_overridden(lent, values | flags)
            notes += _using(first.path, lent)
            values = {key: value for key, value in lent.items() if key not in FILE_KEYS} | values
            optional |= names_in(first.saved.values)
        learnt_from = {
            "learn_from": [each.path for each in teachers],
            "learn_from_format": [each.file_values for each in teachers],
        }
        settings = validate(Settings, values | flags | learnt_from)
        return cls(settings, own, teachers, optional - names_in(flags), notes)


def layout_of(
    path: Path, flags: dict[str, Any], use_saved: bool
) -> tuple[dict[str, Any], list[str]]:
    """The keys of a config's `dataset` for a table, and a note if saved ones are among them."""
    saved = Saved.beside(path).values if use_saved else {}
    saved = {key: saved[key] for key in TableFormat.config_keys() if key in saved}
    saved = _unless_overridden(saved, flags)
    return saved | flags, _using(path, saved)


def _saved_for(path: Path, flags: dict[str, Any], use_saved: bool) -> Saved:
    """What was saved for the column of labels that the flags name."""
    saved = Saved.beside(path) if use_saved else Saved()
    label, last = flags.get("label"), saved.values.get("label")
    if not (label and last) or folded(label) == folded(last):
        return saved
    if label == saved.history.overruled.get("label"):
        return saved
    if folded(label) not in map(folded, saved.other_labels):
        keys = {key: value for key, value in (saved.values | flags).items() if key in FILE_KEYS}
        header = read_grid(path, validate(TableFormat, keys | {"label": last})).header
        if folded(last) not in map(folded, header):
            return saved  # The column was renamed, and keeps its settings.
    return saved.switched_to(label)


def _without_overruled(
    saved: Saved, flags: dict[str, Any]
) -> tuple[Saved, dict[str, Any], list[str]]:
    """Pass over each flag that is repeated as it was before its setting was changed on the page."""
    overruled = {k: v for k, v in saved.history.overruled.items() if flags.get(k, v) == v}
    history = saved.history.model_copy(update={"overruled": overruled})
    notes = [
        f"--{key.removeprefix('take_')} is passed over, since that was changed on the page"
        for key in flags
        if key in overruled
    ]
    kept = {key: value for key, value in flags.items() if key not in overruled}
    return replace(saved, history=history), kept, notes


def _teachers(
    path: Path,
    sources: list[tuple[Path, dict[str, Any]]],
    flags: dict[str, Any],
    label: str | None,
    use_saved: bool,
    notes: list[str],
) -> Iterator[Teacher]:
    """The tables that are named, and those that they learnt from in turn, each once."""
    file_flags = {key: flags[key] for key in FILE_KEYS if key in flags}
    pending = deque((source, values | file_flags) for source, values in sources)
    seen = {path.resolve()}
    while pending:
        source, file_values = pending.popleft()
        if source.resolve() in seen:
            continue
        seen.add(source.resolve())
        saved = _saved_for(source, file_values | {"label": label}, use_saved)
        its_own = {key: saved.values[key] for key in FILE_KEYS if key in saved.values}
        has_encoding = "encoding" in file_values and source.is_file()
        if has_encoding and saved.history.sha256 == digest_of(source):
            del file_values["encoding"]  # lsgc wrote it, so its own settings know better.
        yield Teacher(source, its_own | file_values, saved)
        further = list(_still_there(dict(saved.values), notes))
        notes += [
            f"also learning from {each}, as {source} did"
            for each, _ in further
            if each.resolve() not in seen
        ]
        pending += further


def _still_there(values: dict[str, Any], notes: list[str]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The tables to learn from that saved values name, each with its `FILE_KEYS`."""
    sources = values.get("learn_from", [])
    formats = [*values.pop("learn_from_format", []), *[dict[str, Any]()] * len(sources)]
    for source, file_values in zip(sources, formats, strict=False):
        if Path(source).exists():
            yield Path(source), file_values
        else:
            notes.append(f"warning: {source} is gone, and is no longer learnt from")


def names_in(values: dict[str, Any]) -> set[str]:
    """The columns and the blanks that settings name."""
    return {name for key in (*COLUMN_KEYS, "blank") for name in values.get(key, ())}


def _unless_overridden(saved: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """A flag replaces its key, and takes the columns that it names out of the other keys."""
    named = {part for key in COLUMN_KEYS for text in flags.get(key, ()) for part in text.split(",")}
    kept = {key: value for key, value in saved.items() if key not in flags}
    if flags.get("embed", saved.get("embed")) != saved.get("embed"):
        kept.pop("prompt", None)
    for key in kept.keys() & {*COLUMN_KEYS}:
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
