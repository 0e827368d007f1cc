"""Changing the labelling scheme while the work is open: the kind of label, and its classes.

Whatever is said of classes here also holds for tags. A *declared* class is one that the setting
`classes` lists, on a line of the form "name" or "name: description".
"""

from collections import Counter
from collections.abc import Sequence

from lsgc_cli.columns.cells import plain
from lsgc_cli.errors import InputError
from lsgc_cli.tables.plausibility import near_miss
from lsgc_cli.worksheet.named_labels import DESCRIPTION_MARK
from lsgc_cli.worksheet.sheet import Worksheet
from lsgc_cli.worksheet.target import NeedsConfirmation, count_names

_SHORTCUTS = "1234567890"
"""The keyboard shortcuts for classes, in the order in which they are given out."""
_MAX_CLASSES_FOR_SHORTCUTS = 20
"""Among more classes than this, none gets a new shortcut. The number was set by judgement.

Shortcuts for an arbitrary few of many classes would mostly be pressed by mistake. A tag's shortcut
gives no answer by itself, so tags have no such limit.
"""


def is_undecided(sheet: Worksheet) -> bool:
    """Return whether no flag, label or guess says yet what kind of thing a label is."""
    return not (sheet.settings.take_as or sheet.keeper.has_any_label)


def declare(sheet: Worksheet, kind: str, lines: Sequence[str]) -> None:
    """Set the kind of label to "classes", "tags" or "numbers", and declare the classes on `lines`.

    Raise an `InputError` if the table's guesses or labels do not allow that kind.
    """
    tidied = [plain(line) for line in lines]
    lines = list(dict.fromkeys(line for line in tidied if line))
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
            keeper.check_text(line.partition(DESCRIPTION_MARK)[0])
        if kind == "tags":
            sheet.amend(take_as=kind, classes=lines, balanced=False)
        else:
            sheet.amend(take_as=kind, classes=lines)


def add_class(sheet: Worksheet, name: str) -> int:
    """Declare a class that has no label yet, and with it all the classes that are known so far.

    Return the number to pass to `LabelKeeper.undo`.
    """
    name = plain(name)
    with sheet.keeper.lock:
        known = sheet.keeper.known_names()
        target = sheet.target
        if not target.has_names:
            raise InputError("the labels are numbers, which have no classes")
        if not name or name in known:
            raise InputError(f"a new {target.noun} needs a name that no other has")
        sheet.keeper.check_name(name)
        _check_declarable(name)
        undeclared = [other for other in known if other not in target.declared]
        old_lines = sheet.settings.classes
        sheet.amend(take_as=target.kind, classes=[*old_lines, *undeclared, name])
        return sheet.keeper.register_undo(lambda: sheet.amend(classes=old_lines))


def replace_class(sheet: Worksheet, old: str, new: str, is_meant: bool = True) -> int:
    """Rename a class, merge it into another or, if `new` is empty, remove it.

    The labels change as `LabelKeeper.replace_class` describes. A renamed class also keeps its
    declaration and its shortcut. Unless the person has said that the change is meant, a new name
    that is very like another class's raises `NeedsConfirmation`.

    Return the number to pass to `LabelKeeper.undo`.
    """
    new = plain(new)
    with sheet.keeper.lock:
        old_lines = sheet.settings.classes
        old_shortcuts = class_shortcuts(sheet)
        old_rounds = sheet.history.rounds
        declared = sheet.target.declared
        is_rename = new not in ("", *sheet.keeper.known_names())
        if is_rename and not is_meant:
            _refuse_near_miss(sheet, old, new)
        if is_rename and old in declared and old not in _label_counts(sheet):
            _check_declarable(new)
        # A declared class that is merged into an undeclared one hands its line on.
        if is_rename or (new and old in declared and new not in declared):
            new_lines = [_rename_in_line(line, old, new) for line in old_lines]
        else:
            new_lines = [line for line in old_lines if not _declares(line, old)]

        def restore_settings() -> None:
            later_shortcuts = {
                name: digit
                for name, digit in sheet.history.keys.items()
                if digit not in old_shortcuts.values()
            }
            sheet.remember(keys=later_shortcuts | old_shortcuts, rounds=old_rounds)
            sheet.amend(classes=old_lines)

        change = sheet.keeper.replace_class(old, new, restore_settings)
        if is_rename:
            sheet.remember(
                keys={new if name == old else name: digit for name, digit in old_shortcuts.items()}
            )
        else:
            sheet.remember(rounds=[])  # Errors among the earlier classes are not comparable.
        sheet.amend(take_as=sheet.target.kind, classes=new_lines)
        return change


def class_shortcuts(sheet: Worksheet) -> dict[str, str]:
    """Return the digit that picks each of up to ten classes, and remember those in the history.

    A class keeps its digit for as long as it exists. Free digits go first to the declared classes,
    and then to the commonest. But if any name starts with a digit, a digit goes only to the class
    of that very name, since a person who presses one might be starting to type a new name.
    """
    with sheet.keeper.lock:
        known = sheet.keeper.known_names()
        shortcuts = {name: digit for name, digit in sheet.history.keys.items() if name in known}
        free = [digit for digit in _SHORTCUTS if digit not in shortcuts.values()]
        lacking = [name for name in known if name not in shortcuts]
        if any(name[0] in _SHORTCUTS for name in known):
            shortcuts |= {name: name for name in lacking if name in free}
        elif free and lacking and (sheet.target.tags or len(known) <= _MAX_CLASSES_FOR_SHORTCUTS):
            commonest = [name for name, _ in _label_counts(sheet).most_common()]
            by_priority = dict.fromkeys([*sheet.target.declared, *commonest, *lacking])
            waiting = [name for name in by_priority if name in lacking]
            shortcuts |= dict(zip(waiting, free, strict=False))
        if shortcuts != sheet.history.keys:
            sheet.remember(keys=shortcuts)
        return shortcuts


def _label_counts(sheet: Worksheet) -> Counter[str]:
    return count_names(sheet.target, sheet.labels())


def _refuse_near_miss(sheet: Worksheet, old: str, new: str) -> None:
    """Raise `NeedsConfirmation` if the new name for `old` may be a misspelling of another class."""
    similar = near_miss(new, [name for name in sheet.keeper.known_names() if name != old])
    if similar:
        raise NeedsConfirmation(
            f"{new!r} would be a {sheet.target.noun} of its own, beside {similar!r}", similar
        )


def _check_declarable(name: str) -> None:
    """Raise an `InputError` if a name that no row has would be read as "name: description"."""
    if DESCRIPTION_MARK in name:
        raise InputError(
            f"{DESCRIPTION_MARK!r} starts a description, unless some row has that whole label. "
            f"Give {name!r} to a row first, or leave out the space"
        )


def _declares(line: str, name: str) -> bool:
    """Return whether a line declares this name, with or without a description."""
    return name in (plain(line), plain(line.partition(DESCRIPTION_MARK)[0]))


def _rename_in_line(line: str, old: str, new: str) -> str:
    """Return the line with the new name, if it declares the old one.

    Its description stays, unless the new name contains the mark that starts a description.
    """
    if not _declares(line, old):
        return line
    if plain(line) == old or DESCRIPTION_MARK in new:
        return new
    description = line.partition(DESCRIPTION_MARK)[2]
    return f"{new}{DESCRIPTION_MARK}{description}"
