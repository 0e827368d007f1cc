"""Reading what earlier releases wrote."""

from pathlib import Path
from typing import Any

from lsgc_cli.protocols.layout import Layout


def layout_of(record: dict[str, Any], config: dict[str, Any]) -> Layout:
    """The recorded layout or, where there is none, the one that the config implies."""
    if "layout" in record:
        return Layout.model_validate(record["layout"])
    # Imported here so that showing results which have their layout loads no method.
    from lsgc_cli.experiment.config import Config

    return Config.parse(config, Path()).task.layout()
