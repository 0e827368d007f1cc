"""Active learning: choosing the rows that are most worth labelling next."""

from lsgc_cli.labelling.suggestion.api import suggest

__all__ = ["suggest"]
