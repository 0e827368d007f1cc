"""Reading a worksheet's own table and its extra tables, so that all share one schema."""

from pathlib import Path
from typing import Any

from lsgc_cli.columns.cells import STRAY_SHARE
from lsgc_cli.tables.table import Table
from lsgc_cli.worksheet.settings import FILE_KEYS, Settings, SettingsFile
from lsgc_cli.worksheet.settings_resolution import ResolvedSettings


def read_tables(
    path: Path, resolved: ResolvedSettings, label_optional: bool, refill: bool, learns: bool
) -> tuple[list[Table], list[str]]:
    """Return the table at `path` followed by its extra tables, and the names of the counters.

    A counter is a column that only numbers the rows, and is left out of the features. If there are
    extra tables, the first of them decides the schema of all. The last three arguments are as for
    `Worksheet`.
    """
    settings = resolved.settings
    # This is the share of a column's cells that may fail to fit its type.
    tolerance = STRAY_SHARE if learns else 1

    def read(path: Path, layout: Settings, saved: SettingsFile, **options: Any) -> Table:
        options |= saved.table_arguments
        return Table(path, layout, optional=resolved.optional, parse=False, **options)

    if not (resolved.extra_tables and learns):
        label_optional = label_optional or bool(resolved.extra_tables)
        table = read(path, settings, resolved.saved, label_optional=label_optional, refill=refill)
        table.parse_features(resolved.saved.schema, tolerance=tolerance)
        return [table], table.drop_counters()

    extra_tables: list[Table] = []
    for extra, file_format in zip(resolved.extra_tables, settings.learn_from_format, strict=True):
        layout = settings.model_copy(update={key: getattr(file_format, key) for key in FILE_KEYS})
        separator = extra.saved.values.get("tag_separator")
        if separator:
            layout = layout.model_copy(update={"tag_separator": separator})
        like = extra_tables[0] if extra_tables else None
        extra_tables.append(
            read(extra.path, layout, extra.saved, label_optional=label_optional, like=like)
        )
    first, *others = extra_tables
    table = read(path, settings, resolved.saved, label_optional=True, like=first, refill=refill)
    first.parse_features(resolved.extra_tables[0].saved.schema, beside=table, tolerance=tolerance)
    counters = first.drop_counters()
    for other in (table, *others):
        other.parse_features(tolerance=tolerance)
    return [table, *extra_tables], counters
