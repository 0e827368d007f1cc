"""Columns that say nothing of a row's label, and give no features."""

from dataclasses import dataclass

from lsgc_cli.columns.base import Column

ONLY_WHERE_LABELLED = "filled almost only on labelled rows"
"""The reason for leaving out a column that would leak the label, since unlabelled rows lack it."""
_REMEDIES = {
    "empty": "--category takes it in",
    "constant": "--category takes it in",
    "identifier": "--text or --category takes it in",
    "remarks": "--text takes it in",
    "pictures not found": "--image-folder takes it in",
    ONLY_WHERE_LABELLED: "--category, --number or --text takes it in",
    "text files": "only their names are here",
    "not plain": "it holds neither plain values nor lists of one length",
}
"""For each reason to leave a column out, the advice or explanation that the summary adds."""


@dataclass
class LeftOut(Column):
    """A column that gives no features. Its kind is the reason for that, such as "identifier"."""

    reason: str

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.reason

    def describe(self) -> tuple[str, str]:
        return "left out", f"{self.reason}; {_REMEDIES[self.reason]}"
