import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lsgc_cli.report import canvas

pytestmark = pytest.mark.extra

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


@pytest.fixture
def draw(lsgc, tmp_path, monkeypatch):
    """Run `lsgc figure`, and give the figure that it wrote."""
    figures, render = [], canvas.render
    monkeypatch.setattr(canvas, "render", lambda *given: figures.append(given[0]) or render(*given))

    def run(*arguments):
        lsgc("figure", *arguments, "-o", tmp_path / "f.svg")
        return figures[-1]

    return run


def numbers(pattern, *texts):
    return [float(found) for found in re.findall(pattern, " ".join(texts))]


def test_figure_1_shows_fewer_strangers_after_the_walk(draw):
    figure = draw("retrieval", "--query=7")
    local, walked = numbers(r"([\d.]+)% under", figure.get_suptitle())
    assert walked < local and len(figure.axes) == 2 * 17


def test_figure_2_shows_that_the_walk_follows_the_spiral(draw):
    titles = [ax.get_title() for ax in draw("spiral").axes]
    sac, walked_sac, llc, walked_llc = numbers(r"RMSE ([\d.]+)", *titles)
    assert walked_sac < sac / 2 and walked_llc < llc / 2


def test_figure_3_shows_that_a_walk_keeps_to_one_turn_of_the_spiral(draw):
    def spread_of_radius(ax):
        atoms = ax.collections[1]
        return np.cov(np.hypot(*atoms.get_offsets().T), aweights=atoms.get_sizes()) ** 0.5

    sac, walked_sac, llc, walked_llc = map(spread_of_radius, draw("contributions").axes)
    assert walked_sac < sac / 2 and walked_llc < llc / 2


def test_the_residual_of_theorem_1_falls_at_least_as_one_over_the_atoms(draw):
    labels = [line.get_label() for line in draw("theorem").axes[0].lines]
    slopes = numbers(r"slope (\S+)", *labels)
    assert len(slopes) == 3 and max(slopes) < -0.9


def test_the_name_decides_the_format(lsgc, root, tmp_path):
    command = ["figure", "sensitivity", "--results", root / "results", "-o"]
    for suffix, start in ((".svg", b"<?xml"), (".PDF", b"%PDF"), (".png", b"\x89PNG")):
        lsgc(*command, tmp_path / f"f{suffix}")
        assert (tmp_path / f"f{suffix}").read_bytes().startswith(start)
    assert ".png or" in lsgc(*command, tmp_path / "f.csv", status=2).stderr
