"""What a user may say about a table, as flags or as keys of a config's `dataset`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from lsgc_cli.schema import OneOrMore, Section

Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Separator = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(lambda v: "\t" if v == r"\t" else v)
]

LabelKind = Literal["classes", "numbers", "tags"]


def _checked_tag_separator(text: str) -> str:
    """Spaces around a tag never matter, so ", " is the same separator as ","."""
    if not text or not text.isprintable() or "-" in text or any(map(str.isalnum, text)):
        raise ValueError("give a mark such as , or | or a space, but no letter, digit or hyphen")
    return text.strip() or " "


TagSeparator = Annotated[str, AfterValidator(_checked_tag_separator)]


class TableFormat(Section):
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
    """The labelling commands also let the user say what kind of thing a label is."""

    take_as: LabelKind | None = None
    tag_separator: TagSeparator | None = None
