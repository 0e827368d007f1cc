import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from lsgc_cli.columns import text
from lsgc_cli.datasets import catalogue
from lsgc_cli.datasets.dataset import DatasetSpec

CONTENT = b"1 2 3\n" * 100


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The dataset `toy`, on a loopback server. Gives the file that is served."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("LSGC_DATA_DIR", raising=False)
    (tmp_path / "toy.txt").write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url, files = (
        f"http://127.0.0.1:{server.server_port}/",
        {"toy.txt": hashlib.sha256(CONTENT).hexdigest()},
    )
    monkeypatch.setitem(catalogue.CATALOGUE, "toy", catalogue.Source("", "", None, url, files))
    yield tmp_path / "toy.txt"
    server.shutdown()
    server.server_close()


def test_a_download_happens_once(served, lsgc, tmp_path):
    assert "absent" in lsgc("data", "list").stdout.splitlines()[-1]
    lsgc("data", "fetch", "toy")
    served.unlink()
    lsgc("data", "fetch", "toy")
    assert (tmp_path / "data/toy/toy.txt").read_bytes() == CONTENT
    assert "present" in lsgc("data", "list").stdout.splitlines()[-1]


def test_a_download_follows_the_umask(served, lsgc, tmp_path):
    before = os.umask(0o027)
    try:
        lsgc("data", "fetch", "toy")
    finally:
        os.umask(before)
    assert (tmp_path / "data/toy/toy.txt").stat().st_mode & 0o777 == 0o640


def test_a_failure_of_the_client_is_not_called_a_wrong_checksum(served, lsgc, monkeypatch):
    def fail(*_):
        raise ValueError("Missing dependencies for SOCKS support")

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", fail)
    message = lsgc("data", "fetch", "toy", status=2).stderr
    assert "SOCKS" in message and "sha256" not in message


def test_a_truncated_download_is_not_kept(served, lsgc, tmp_path):
    served.write_bytes(CONTENT[:50])
    assert "toy.txt (the sha256 is wrong)" in lsgc("data", "fetch", "toy", status=2).stderr
    assert not list(tmp_path.glob("data/toy/*"))


def test_a_failed_download_names_the_url_and_the_path(served, lsgc):
    served.unlink()
    message = lsgc("data", "fetch", "toy", status=2).stderr
    assert "http://127.0.0.1" in message and "data/toy/toy.txt" in message


def test_a_damaged_file_is_named(served, lsgc, tmp_path):
    lsgc("data", "fetch", "toy")
    (tmp_path / "data/toy/toy.txt").write_bytes(CONTENT[:50])
    assert "toy.txt is damaged" in lsgc("data", "fetch", "toy", status=2).stderr


@pytest.mark.parametrize(
    "name", [name for name in catalogue.CATALOGUE if name not in ("spiral", "banking77")]
)
def test_each_dataset_has_its_listed_size(name, request, tmp_path):
    built_in = catalogue.availability(name, tmp_path) == "built in"
    is_real = catalogue.CATALOGUE[name].size.endswith("a real target")
    folder = tmp_path if built_in else request.getfixturevalue("data_dir")
    data = DatasetSpec(name=name).load(folder, is_real)
    width = len(data.encoder.kinds_) if data.encoder else data.X.shape[1]
    target = "a real target" if is_real else f"{len(data.classes)} classes"
    links = "" if data.links is None else f", {data.links.nnz // 2} links"
    assert f"{len(data.X)} × {width}, {target}{links}" == catalogue.CATALOGUE[name].size


def test_a_fixed_split_gives_a_test_set_or_one_part(data_dir, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE", 200)
    whole = DatasetSpec(name="banking77").load(data_dir)
    part = DatasetSpec(name="banking77", part="test").load(data_dir)
    assert (len(whole.X), whole.n_test, len(whole.classes)) == (13083, 3080, 77)
    assert part.n_test == 0 and list(part.y) == list(whole.y[-3080:])
