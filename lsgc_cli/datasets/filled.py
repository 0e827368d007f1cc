"""Writing a user's table back with its blank labels filled in."""

import csv
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from lsgc_cli.datasets.delimited import Table, is_blank
from lsgc_cli.files import replacing


def write_filled(table: Table, fills: Iterable[tuple[str, float] | None], path: Path) -> None:
    """Copy the table with a confidence column. `fills` has None for a row whose label stays.

    The other cells stay the text they were, so the copy keeps the table's own conventions.
    """
    separator = table.separator
    if path.suffix.lower() in (".tsv", ".tab"):
        separator = "\t"
    elif path.suffix.lower() == ".csv" and separator == "\t":
        separator = ";" if table.decimal == "," else ","
    taken = {name.strip() for name in table.header}
    names = ("confidence" if number == 1 else f"confidence_{number}" for number in count(1))
    encoding, remaining = table.layout.encoding or "utf-8", iter(fills)
    with replacing(path) as temporary, temporary.open("w", encoding=encoding, newline="") as file:
        file.writelines([table.mark, *table.titles])
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow([*table.header, next(name for name in names if name not in taken)])
        for _, cells in table.records():
            confidence = ""
            if not is_blank(cells):
                confidence = "1"
                if fill := next(remaining):
                    cells[table.label_column] = fill[0]
                    # Only a given label is certain.
                    confidence = f"{min(fill[1], 0.999):.3f}".replace(".", table.decimal or ".")
            writer.writerow([*cells, confidence])
