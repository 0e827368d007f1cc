"""What the labels are, as a person changes that while the work is open: their kind and classes."""

from collections import Counter
from collections.abc import Sequence

from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import InputError
from lsgc_cli.tables.plausibility import near_miss
from lsgc_cli.worksheet.names import DESCRIBED
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import NeedsConfirmation, count_names

_KEYS = "1234567890"
_MANY_CLASSES = 20
"""Among more classes, keys for an arbitrary few would be pressed more often by mistake than not.
A tag's key gives no answer by itself, so tags have no such limit."""


def is_undecided(sheet: Worksheet) -> bool:
    """Whether no flag, label or guess says what kind of thing a label is."""
    return not (sheet.settings.take_as or sheet.keeper.has_any_label)


def declare(sheet: Worksheet, kind: str, lines: Sequence[str]) -> None:
    """Say whether labels are classes, tags or numbers. `lines` are as for `--classes`."""
    lines = list(dict.fromkeys(filter(None, map(plain, lines))))
    keeper = sheet.keeper
    with keeper.lock:
        if kind != sheet.target.kind and (keeper.is_filled or keeper.audit):
            raise InputError(f"the table has been filled with {sheet.target.kind}, and stays so")
        if sheet.target.tags and kind != "tags" and any(sheet.labels()):
            raise InputError("the labels are tags, and stay so until they are all removed")
        if kind == "numbers":
            sheet.amend(take_as=kind, classes=[], balanced=False)
            return
        for line in lines:
            keeper.check_text(line.partition(DESCRIBED)[0])
        balanced = {"balanced": False} if kind == "tags" else {}
        sheet.amend(take_as=kind, classes=lines, **balanced)


def add_class(sheet: Worksheet, name: str) -> int:
    """Name a class or a tag that has no label yet. From then on, the others count as named too.

    Returns the number by which to undo it.
    """
    name = plain(name)
    with sheet.keeper.lock:
        known, target = sheet.keeper.known(), sheet.target
        if not target.has_names:
            raise InputError("the labels are numbers, which have no classes")
        if not name or name in known:
            raise InputError(f"a new {target.noun} needs a name that no other has")
        sheet.keeper.check_name(name)
        _check_nameable(name)
        unnamed = [other for other in known if other not in sheet.target.offered]
        lines = sheet.settings.classes
        sheet.amend(take_as=target.kind, classes=[*lines, *unnamed, name])
        return sheet.keeper.allow_undo(lambda: sheet.amend(classes=lines))


def replace_class(sheet: Worksheet, old: str, new: str, is_meant: bool = True) -> int:
    """As `LabelKeeper.replace_class`. The class's place among the named and its key go with it.

    Unless it `is_meant`, a new name that is nearly another class's is queried.
    """
    new = plain(new)
    with sheet.keeper.lock:
        lines, keys = sheet.settings.classes, class_keys(sheet)
        is_renamed = new not in ("", *sheet.keeper.known())
        names_before, rounds = list(sheet.target.offered), sheet.history.rounds
        others = [name for name in sheet.keeper.known() if name != old]
        if is_renamed and not is_meant and (twin := near_miss(new, others)):
            raise NeedsConfirmation(
                f"{new!r} would be a {sheet.target.noun} of its own, beside {twin!r}", twin
            )

        def restore() -> None:
            later_keys = {
                n: key for n, key in sheet.history.keys.items() if key not in keys.values()
            }
            sheet.remember(keys=later_keys | keys, rounds=rounds)
            sheet.amend(classes=lines)

        new_lines = [line for line in lines if not _names(line, old)]
        if is_renamed or (new and old in names_before and new not in names_before):
            new_lines = [_renamed(line, old, new) for line in lines]
        if is_renamed and old in names_before and old not in _label_counts(sheet):
            _check_nameable(new)
        change = sheet.keeper.replace_class(old, new, restore)
        if is_renamed:
            sheet.remember(keys={new if name == old else name: key for name, key in keys.items()})
        else:
            sheet.remember(rounds=[])  # Errors among other classes are no measure for these.
        sheet.amend(take_as=sheet.target.kind, classes=new_lines)
        return change


def class_keys(sheet: Worksheet) -> dict[str, str]:
    """The digit that picks each of up to ten classes. A class keeps its key as long as it exists.

    A class that is called by a digit gets that digit. Where names start with digits, no other
    class gets a new key, since that might be the start of the next new name.
    """
    with sheet.keeper.lock:
        known = sheet.keeper.known()
        keys = {name: key for name, key in sheet.history.keys.items() if name in known}
        free = [key for key in _KEYS if key not in keys.values()]
        keyless = [name for name in known if name not in keys]
        if any(name[0] in _KEYS for name in known):
            keys |= {name: name for name in keyless if name in free}
        elif free and keyless and (sheet.target.tags or len(known) <= _MANY_CLASSES):
            commonest = [name for name, _ in _label_counts(sheet).most_common()]
            in_order = dict.fromkeys([*sheet.target.offered, *commonest, *keyless])
            keys |= dict(zip((name for name in in_order if name in keyless), free, strict=False))
        if keys != sheet.history.keys:
            sheet.remember(keys=keys)
        return keys


def _label_counts(sheet: Worksheet) -> Counter[str]:
    return count_names(sheet.target, sheet.labels())


def _check_nameable(name: str) -> None:
    if DESCRIBED in name:
        raise InputError(
            f"{DESCRIBED!r} starts a description, unless some row has that whole label. Give "
            f"{name!r} to a row first, or leave out the space"
        )


def _names(line: str, name: str) -> bool:
    return name in (plain(line), plain(line.partition(DESCRIBED)[0]))


def _renamed(line: str, old: str, new: str) -> str:
    """A line that names the old class keeps its description, if the new name leaves that clear."""
    if not _names(line, old):
        return line
    if plain(line) == old or DESCRIBED in new:
        return new
    return f"{new}{DESCRIBED}{line.partition(DESCRIBED)[2]}"
