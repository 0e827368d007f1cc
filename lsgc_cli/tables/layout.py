"""The options that say how to read a table, which are flags or keys of a config's `dataset`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from lsgc_cli.validation import OneOrMore, Section

Name = Annotated[str, Field(coerce_numbers_to_str=True)]
"""A name of a column, a sheet or a label. YAML may give it as a number, such as 3."""
Separator = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(lambda v: "\t" if v == r"\t" else v)
]
"""One character. A backslash followed by "t" stands for a tab, which is hard to type in a shell."""

LabelKind = Literal["classes", "numbers", "tags"]
"""The kinds of target that a column of labels can hold."""


def _checked_tag_separator(text: str) -> str:
    """Validate a separator of tags, and strip it: spaces around a tag never matter.

    So ", " is the same separator as ",". A separator of nothing but spaces becomes one space.
    """
    if not text or not text.isprintable() or "-" in text or any(map(str.isalnum, text)):
        raise ValueError("give a mark such as , or | or a space, but no letter, digit or hyphen")
    return text.strip() or " "


TagSeparator = Annotated[str, AfterValidator(_checked_tag_separator)]
"""The text between two tags in a cell, such as ";"."""


class TableFormat(Section):
    """How to read a table. docs/data.md describes each option."""

    label: Name | None = None
    group: Name | None = None
    ignore: OneOrMore[Name] = Field(default_factory=list)
    blank: OneOrMore[Name] = Field(default_factory=list)
    header: bool = True
    sheet: Name | None = None
    encoding: str | None = None
    separator: Separator | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    number: OneOrMore[Name] = Field(default_factory=list)
    date: OneOrMore[Name] = Field(default_factory=list)
    category: OneOrMore[Name] = Field(default_factory=list)
    text: OneOrMore[Name] = Field(default_factory=list)
    image: OneOrMore[Name] = Field(default_factory=list)
    image_folder: Path | None = None
    folder_labels: bool = True
    embed: Name | None = None
    prompt: str | None = None


class LabelledTableFormat(TableFormat):
    """The options of the labelling commands, which also say what kind of thing a label is."""

    take_as: LabelKind | None = None
    """The value of the flag --as. With None, the kind is inferred from the labels."""
    tag_separator: TagSeparator | None = None
