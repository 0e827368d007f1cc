"""Downloading a file whose checksum is known."""

import shutil
import tempfile
from pathlib import Path

from lsgc_cli.errors import InputError
from lsgc_cli.files import replacing


def fetch_file(url: str, path: Path, checksum: str) -> Path:
    """Download `url` to `path` unless the file is there already, and return `path`.

    Raise an InputError if the download fails, or if the file's sha256 is not `checksum`. A download
    reaches `path` only after it has passed that check.
    """
    import pooch

    if path.exists():
        if pooch.file_hash(str(path)) != checksum:
            raise InputError(f"{path} is damaged: its sha256 is wrong. Delete it and run again.")
        return path
    remedy = f"\nTry again, or put the file at {path}."
    with tempfile.TemporaryDirectory() as scratch:
        download = Path(scratch, path.name)
        try:
            pooch.HTTPDownloader()(url, download, None)
        except (OSError, ValueError) as error:
            raise InputError(f"could not download {url} ({error}).{remedy}") from error
        if pooch.file_hash(str(download)) != checksum:
            raise InputError(f"could not download {url} (the sha256 is wrong).{remedy}")
        with replacing(path) as temporary:
            shutil.copyfile(download, temporary)
    return path
