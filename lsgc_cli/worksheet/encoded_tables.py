"""The part of a `Worksheet` that needs no labels: its rows' features, and the space on them."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.errors import InputError
from lsgc_cli.tables.sources import errors_naming
from lsgc_cli.tables.table import Table

if TYPE_CHECKING:
    from lsgc_cli.encoding.table import Encoded, TableEncoder
    from lsgc_cli.labelling.representation.space import Space

_EXCERPT_LENGTH = 50
"""How many characters of a text are shown to say which row is meant. It was set by judgement."""


class EncodedTables:
    """The rows of one or more tables, which are encoded together. It is the base of `Worksheet`.

    Encoding and learning the space are slow, so each is done when it is first needed. So are the
    imports that they need, which lets a command refuse a bad table quickly.

    Attributes
    ----------
    tables : list of Table
        The worksheet's own table, followed by the extra tables.
    table : Table
        The worksheet's own table.
    counters : list of str
        The columns that are left out of the features because they only number the rows.
    """

    def __init__(self, tables: list[Table], counters: list[str], seed: int) -> None:
        self.tables = tables
        self.table = tables[0]
        self.counters = counters
        self._seed = seed

    @cached_property
    def features(self) -> pd.DataFrame:
        """The parsed columns to encode, for the rows of all tables.

        The index names each row, as in 12, "12 of old.csv" or "cats/a.png".
        """
        frames = []
        for table in self.tables:
            names = pd.Index(table.cells["path"]) if table.is_folder else table.cells.index
            if table is not self.table:
                names = names.astype(str) + f" of {table.path.name}"
            frames.append(table.features.set_axis(names))
        return pd.concat(frames) if len(frames) > 1 else frames[0]

    @cached_property
    def encoder(self) -> "TableEncoder":
        """The encoder that turns `features` into numbers."""
        from lsgc_cli.encoding.table import encoder_for

        with errors_naming(self.table.path):
            return encoder_for(self.table, self.features)

    @cached_property
    def _encoded(self) -> "Encoded":
        """The encoded features of all rows. This is slow with pictures or a pretrained model."""
        encoder = self.encoder
        with errors_naming(self.table.path):
            encoded = encoder.encode_values(self.features)
            if len(self.features) - len(encoded.unreadable) < 2:
                encoded.require_readable()
        return encoded

    @cached_property
    def unreadable(self) -> Array:
        """A mask of the rows, of all tables, whose picture cannot be read.

        Their labels stay, but are not learnt from, and they are neither guessed nor suggested.
        """
        return np.isin(np.arange(len(self.features)), list(self._encoded.unreadable))

    @cached_property
    def space(self) -> "Space":
        """The features, atoms and graph that are learnt without labels, and that all fits share."""
        from lsgc_cli.labelling.representation.estimator import make_space

        block = self._encoded.block
        with errors_naming(self.table.path):
            if len(block) < 2:
                raise InputError("there is only one row")
            unreadable = self.unreadable if self.unreadable.any() else None
            return make_space(block, self._seed, set_aside=unreadable)

    def describe_columns(self) -> str:
        """Return lines on how each column was encoded or left out, and on unreadable pictures."""
        from lsgc_cli.encoding.table import column_summary

        # The rows are encoded first, since the summary counts the texts that a model cut short.
        errors = self._encoded.unreadable.values()
        lines = [column_summary(self.encoder, self.counters)]
        lines += [f"warning: {warning}:" for warning in self.picture_warnings()]
        lines += [f"  {error}" for error in errors]
        return "\n".join(lines)

    def picture_warnings(self) -> list[str]:
        """Return a warning if some pictures cannot be read, or else an empty list."""
        count = self.unreadable.sum()
        if not count:
            return []
        return [f"{count} picture(s) cannot be read, and are neither guessed nor learnt from"]

    def describe(self, row: int) -> str:
        """Return a row's name for a message, with its picture's file or the start of its text."""
        name = self.features.index[row]
        schema = self.encoder.schema_
        table_ends = np.cumsum([len(table.cells) for table in self.tables])
        if self.tables[np.searchsorted(table_ends, row, "right")].is_folder:
            return str(name)
        for column in [*schema.names("image"), *schema.names("text")]:
            shown = schema.columns[column].show(self.features[column].iloc[row])
            text = " ".join(shown.split())
            if text:
                ellipsis = "…" if len(text) > _EXCERPT_LENGTH else ""
                return f"row {name} ({text[:_EXCERPT_LENGTH]}{ellipsis})"
        return f"row {name}"
