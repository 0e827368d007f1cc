"""What a user may say about a table, as flags or as keys of a config's `dataset`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lsgc_cli.schema import OneOrMore, Section

Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Separator = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(lambda v: "\t" if v == r"\t" else v)
]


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
