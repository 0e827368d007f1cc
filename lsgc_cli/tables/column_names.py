"""The names of a table's columns, and finding the columns that a user's options name."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from lsgc_cli.columns.cells import plain, unguarded
from lsgc_cli.columns.schema import NAMED_KINDS
from lsgc_cli.errors import InputError, unknown_name_error
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.lists_of_texts import header_warnings
from lsgc_cli.tables.own_columns import is_own
from lsgc_cli.tables.raw_table import RawTable


class ColumnNames:
    """Resolves the names that a user typed to the columns of one table.

    Parameters
    ----------
    raw : RawTable
    layout : TableFormat
    optional : collection of str
        The names in `layout` that the table may lack.
    leading_label : str or None
        The name of the column of labels in another table, if this one is read like that table. This
        one may then lack any column that `layout` names.

    Attributes
    ----------
    names : list of str
        The `distinct_names` of the columns.
    label : str
        The name of the column of labels, which need not be among `names`.
    """

    def __init__(
        self,
        raw: RawTable,
        layout: TableFormat,
        optional: Collection[str],
        leading_label: str | None,
    ) -> None:
        self._raw = raw
        self._layout = layout
        self._optional = optional
        self._are_all_optional = leading_label is not None
        self.names = distinct_names(raw.header)
        self.label = self._find_label() if leading_label is None else self.match(leading_label)

    def match(self, name: str) -> str:
        """Return a name as the table spells it, which may be in another letter case.

        If no column matches, or several do, the `plain` form of the name is returned.
        """
        name = plain(name)
        if name in self.names:
            return name
        alike = [other for other in self.names if unguarded(other).casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else name

    def match_all(self, wanted: Sequence[str]) -> list[str]:
        """Return the columns with these names, and refuse an unknown name that is not optional.

        An entry that is no column's name is split at commas, so "a,b" may name two columns. A name
        that the header repeats stands for all its copies.
        """
        found: list[str] = []
        for entry in map(self.match, wanted):
            is_optional = self._are_all_optional or entry in self._optional
            names = [entry] if entry in self.names else map(self.match, entry.split(","))
            for name in names:
                if name not in self.names and not is_optional:
                    raise self.unknown_error(name)
                found += self._with_copies(name)
        return found

    def named_kinds(self) -> dict[str, str]:
        """Return the kind of each column for which the user has named one, by the column's name.

        In a folder, the texts or else the pictures have their kind without being named.
        """
        kinds: dict[str, str] = {}
        for kind in NAMED_KINDS:
            for name in self.match_all(getattr(self._layout, kind)):
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(f"the column {name!r} is named as {kinds[name]} and as {kind}")
        if self._raw.form == "folder":
            kinds |= {"text": "text"} if "text" in self.names[:2] else {"path": "image"}
        return kinds

    def unknown_error(self, name: str) -> InputError:
        """Return the error for a name that no column has."""
        where = f" (in the sheet {self._raw.sheet!r}; see --sheet)" if self._raw.sheet else ""
        if name == self.label and self._layout.label is None:
            advice = f"name the column that holds the labels, with --label{where}"
            return InputError("; ".join([advice, *header_warnings(self._raw.header)]))
        return InputError(f"{unknown_name_error('column', name, filter(None, self.names))}{where}")

    def _find_label(self) -> str:
        """Return the column that the user named, or else "label" or, without a header, the last."""
        default = "label" if self._layout.header else "last"
        label = self.match(self._layout.label or default)
        if label == "last" and label not in self.names:
            user_columns = [name for name in self.names if name and not is_own(name)]
            # A single column is a list of texts, which has no labels yet.
            return user_columns[-1] if len(user_columns) > 1 else "label"
        if f"{label} (2)" in self.names:
            raise InputError(f"two columns are called {label!r}")
        return label

    def _with_copies(self, name: str) -> list[str]:
        """Return a name such as "a" and, if the header repeats it, also "a (2)" and so on."""
        if sum(plain(cell) == name for cell in self._raw.header) <= 1:
            return [name]
        copies = re.compile(rf"{re.escape(name)}( \(\d+\))?")
        return list(filter(copies.fullmatch, self.names))


def distinct_names(header: list[str]) -> list[str]:
    """Return the `plain` names of a header, with "a (2)" for a second "a". Empty names stay so."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(plain, header):
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names
