"""From a table of mixed columns to rows of numbers."""

from lsgc_cli.encoding.table import TableEncoder

__all__ = ["TableEncoder"]
