"""The limits on tags. A command can check them here before it imports the model."""

from lsgc_cli.errors import InputError

MAX_TAGS = 500
"""The greatest number of different tags."""
MAX_SCORES = 100_000_000
"""The limit on rows × tags. That many probabilities take 400 MB in float32."""


def check_tags(n_rows: int, n_tags: int) -> None:
    """Raise an error if there are too many tags, either in all or for this many rows."""
    if n_tags > MAX_TAGS or n_rows * n_tags > MAX_SCORES:
        raise InputError(
            f"{n_tags:,} tags among {n_rows:,} rows are over the limit of {MAX_TAGS} tags and "
            f"{MAX_SCORES:,} rows × tags"
        )
