"""The limits on tags, which a command checks before it imports the model."""

from lsgc_cli.errors import InputError

MAX_TAGS = 500
MAX_SCORES = 100_000_000
"""The limit on rows × tags."""


def check_tags(n_rows: int, n_tags: int) -> None:
    if n_tags > MAX_TAGS or n_rows * n_tags > MAX_SCORES:
        raise InputError(
            f"{n_tags:,} tags among {n_rows:,} rows are over the limit of {MAX_TAGS} tags and "
            f"{MAX_SCORES:,} rows × tags"
        )
