"""How long the page makes a person wait, in Chromium against the real command."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.common import DATA_DIR, Rows, command, lsgc
from benchmarks.reading import write_photos

_ANSWERS, _THINKING_MS = 50, 700
_NEXT_QUESTION = """async () => {
  const title = () => document.querySelector("aside h2").textContent, before = title();
  const frame = () => new Promise(requestAnimationFrame), start = performance.now();
  document.querySelector("aside input").dispatchEvent(new KeyboardEvent("keydown", { key: "1" }));
  while (!title() || title() === before) await frame();
  await document.querySelector(".stage img").decode();
  await frame();
  return performance.now() - start;
}"""
_GRID = """async () => {
  const frame = () => new Promise(requestAnimationFrame), start = performance.now();
  location.hash = "#review";
  while (document.querySelectorAll(".tile img").length < 60) await frame();
  await Promise.all([...document.querySelectorAll(".tile img")].map((img) => img.decode()));
  return performance.now() - start;
}"""


def _measure(browser: Any, data: Path) -> dict[str, float]:
    flags = ("-o", data.with_name("out.csv"), "--classes=a,b,c,d", "--no-browser")
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command("web", data, *flags), **pipes) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline().split()[1])
            page.locator(".stage img").wait_for(timeout=600_000)
            for key in "1234":
                page.wait_for_timeout(_THINKING_MS)
                page.keyboard.press(key)
            waits = []
            for _ in range(_ANSWERS):
                page.wait_for_timeout(_THINKING_MS)
                waits.append(page.evaluate(_NEXT_QUESTION))
            grid = page.evaluate(_GRID)
        finally:
            server.kill()
    return {"median_ms": np.median(waits), "p95_ms": np.quantile(waits, 0.95), "grid_ms": grid}


def waits(threads: int) -> Rows:
    """From a key to the next picture, and to a grid of 60 while saving and fitting go on."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with TemporaryDirectory() as folder:
            table = Path(folder, "mnist.csv")
            lsgc("data", "export", "mnist", "--no-labels", "-o", table, "--data-dir", DATA_DIR)
            yield {"data": "MNIST"} | _measure(browser, table)
        with TemporaryDirectory() as folder:
            (photos := Path(folder, "photos")).mkdir()
            write_photos(photos, 2000, (2048, 1536))
            # The files repeat 40 pictures, and no copy is asked about, so a number parts them.
            rng = np.random.default_rng(0)
            rows = [f"photos/{path.name},{rng.random():.6f}" for path in sorted(photos.iterdir())]
            (table := Path(folder, "photos.csv")).write_text("\n".join(["path,x", *rows]))
            yield {"data": "2000 JPEG files of 3 megapixels"} | _measure(browser, table)
