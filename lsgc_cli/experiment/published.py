"""A config's `published`: figures that others report, to be shown beside ours."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import model_validator

from lsgc_cli.errors import first_few
from lsgc_cli.protocols.layout import Layout
from lsgc_cli.tables.config_tables import numbers, read_columns, refuse, tidy_names
from lsgc_cli.validation import Section

_NAMES_SHOWN = 5
"""The most datasets that a warning names."""
log = logging.getLogger(__name__)


class Published(Section):
    """The `published` section. A config may give the path alone in its place."""

    path: Path
    note: str = ""
    """What a reader must know to compare the figures, such as that their features differ."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"path": value}

    def added_to(self, layout: Layout, dataset_names: Collection[str]) -> Layout:
        """Return the layout with the file's figures for its dataset, settings and metrics.

        A line is for this dataset if its `dataset` is empty or among `dataset_names`.
        """
        path = self.path
        cells = read_columns(path, ["method", "setting", "metric", "mean"], ["std", "dataset"])
        cells = cells.reindex(columns=[*cells.columns.union(["std", "dataset"])], fill_value="")
        cells = cells.assign(
            setting=tidy_names(cells["setting"]),
            mean=numbers(path, cells["mean"]),
            std=numbers(path, cells["std"]),
        )
        _warn_of_other_names(path, set(cells["dataset"]) - {""}, dataset_names)
        cells = cells[cells["dataset"].isin(["", *dataset_names])].drop(columns="dataset")
        twice = cells.duplicated(["method", "setting", "metric"])
        refuse(path, twice, "{} has a figure for this setting and metric already", cells["method"])
        usable = cells["metric"].isin(layout.metrics)
        usable &= cells["setting"].isin({row[-2] for row in layout.rows})
        if len(cells) and not usable.any():
            log.warning("%s: no line has both a setting and a metric of the config", path)
        kept = cells[usable].astype(object)
        figures = kept.where(kept.notna(), None).to_dict("records")
        return layout.model_copy(update={"published": figures, "published_note": self.note})


def _warn_of_other_names(path: Path, written: set[str], dataset_names: Collection[str]) -> None:
    """Warn if the dataset names `written` in the file look misspelt.

    Lines for other datasets are normally skipped in silence. A slip is likely, though, if a name
    differs from ours only in case, or if none of the names is ours.
    """
    others = sorted(written - set(dataset_names))
    other_case = [name for name in others if name.casefold() in map(str.casefold, dataset_names)]
    none_is_ours = bool(others) and len(others) == len(written)
    if other_case or none_is_ours:
        log.warning(
            "%s: the lines for the dataset %s are not shown, since this one is called %s",
            path,
            first_few(other_case or others, _NAMES_SHOWN),
            " or ".join(dict.fromkeys(dataset_names)),
        )
