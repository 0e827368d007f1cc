import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.image import imread

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PROBE = """<script>onload = () => { document.title = [
    [...document.images].filter(image => image.naturalWidth > 100).length,
    document.querySelectorAll("th b").length,
    performance.getEntriesByType("resource").length].join(" ") }</script>"""


def test_the_report_renders_offline_in_a_browser(config, lsgc, need, root, tmp_path):
    need(shutil.which("chromium"), "needs chromium")
    walk = {"coder": "llc", "steps": [1, 4]}
    lsgc("run", config(methods={"<b>$x^$": {"coder": "llc"}, "_walk": walk}))
    names = ("coil20-clustering", "digit-clustering", "sensitivity")
    lsgc(
        "report", "results", *(root / "results/reference" / name for name in names), "-o", "r.html"
    )
    html = Path("r.html").read_text("utf-8")
    assert not re.search(r"""(src|href)="(?!data:|#)""", html) and str(root) not in html
    Path("r.html").write_text(html + PROBE, "utf-8")
    flags = [*QUIET.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, (tmp_path / "r.html").as_uri()]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert "<title>11 0 0</title>" in page and "Friedman" in page
    assert "_walk over &lt;b&gt;$x^$" in page and "Data sha256" in page


def test_a_report_of_no_finished_seed_says_so(config, lsgc):
    lsgc("run", config(), "--shard=0/8")
    lsgc("report", "results", "-o", "r.html")
    assert "INCOMPLETE" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["retrieval", "spiral", "contributions", "sensitivity", "theorem"])
def test_each_figure_draws_in_colour(lsgc, name, root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    lsgc("figure", name, "-o", tmp_path / "f.png")
    pixels = imread(tmp_path / "f.png")
    assert (abs(pixels[..., 0] - pixels[..., 2]) > 0.2).mean() > 0.002


def test_the_name_decides_the_format(lsgc, tmp_path):
    for suffix, start in ((".svg", b"<?xml"), (".PDF", b"%PDF")):
        lsgc("figure", "contributions", "-o", tmp_path / f"f{suffix}")
        assert (tmp_path / f"f{suffix}").read_bytes().startswith(start)
    assert ".png or" in lsgc("figure", "theorem", "-o", tmp_path / "f.csv", status=2).stderr
