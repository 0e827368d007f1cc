"""How long the page makes a person wait, in Chromium against the real command."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import DATA_DIR, Measurements, command, lsgc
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
_UNTIL_SAFE = """async (label) => {
  const { server } = await import("/static/server.js");
  const box = document.querySelector("aside input"), show = server.onchange;
  const expected = server.state.changes + 1;
  const isSafe = new Promise((resolve) => {
    server.onchange = () => { show(); if (server.state.safe >= expected) resolve(); };
  });
  box.value = label;
  box.dispatchEvent(new Event("input"));
  const request = new Promise((resolve) => new PerformanceObserver((list, observer) => {
    const entry = list.getEntries().find(({ name }) => name.endsWith("api/answer"));
    if (!entry) return;
    observer.disconnect();
    resolve(entry.responseStart - entry.requestStart);
  }).observe({ type: "resource" }));
  const start = performance.now();
  box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  await isSafe;
  server.onchange = show;
  return [performance.now() - start, await request];
}"""
_PHOTOS = {
    "2000 JPEG files of 3 megapixels": (2000, (2048, 1536)),
    "400 JPEG files of 12 megapixels": (400, (4000, 3000)),
}
_SAFE_ANSWERS = 100
_SAFE_CASES = [
    (".xlsx", 1000, "classes"),
    (".xlsx", 20_000, "classes"),
    (".xlsx", 20_000, "numbers"),
    (".csv", 1000, "classes"),
    (".csv", 200_000, "classes"),
]
_GRID = """async () => {
  const frame = () => new Promise(requestAnimationFrame), start = performance.now();
  location.hash = "#review";
  while (document.querySelectorAll(".tile img").length < 60) await frame();
  await Promise.all([...document.querySelectorAll(".tile img")].map((img) => img.decode()));
  return performance.now() - start;
}"""


@contextmanager
def _browser() -> Iterator[Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def _page(browser: Any, *arguments: object) -> Iterator[Any]:
    """The page of `lsgc web`, once it shows its first question."""
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command("web", *arguments, "--no-browser"), **pipes) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline().split()[1])
            page.locator(".stage img, .stage dl").first.wait_for(timeout=600_000)
            yield page
            page.close()
        finally:
            server.kill()


def _measure(browser: Any, data: Path) -> dict[str, float]:
    with _page(browser, data, "-o", data.with_name("out.csv"), "--classes=a,b,c,d") as page:
        for key in "1234":
            page.wait_for_timeout(_THINKING_MS)
            page.keyboard.press(key)
        waits = []
        for _ in range(_ANSWERS):
            page.wait_for_timeout(_THINKING_MS)
            waits.append(page.evaluate(_NEXT_QUESTION))
        grid = page.evaluate(_GRID)
    return {"median_ms": np.median(waits), "p95_ms": np.quantile(waits, 0.95), "grid_ms": grid}


def waits(threads: int) -> Measurements:
    """From a key to the next picture, and to a grid of 60 while saving and fitting go on."""
    with _browser() as browser:
        with TemporaryDirectory() as folder:
            table = Path(folder, "mnist.csv")
            lsgc("data", "export", "mnist", "--no-labels", "-o", table, "--data-dir", DATA_DIR)
            yield {"data": "MNIST"} | _measure(browser, table)
        for name, (count, size) in _PHOTOS.items():
            with TemporaryDirectory() as folder:
                (photos := Path(folder, "photos")).mkdir()
                write_photos(photos, count, size)
                # The files repeat 40 pictures, and no copy is asked about, so a number parts them.
                rng = np.random.default_rng(0)
                paths = sorted(photos.iterdir())
                rows = [f"photos/{path.name},{rng.random():.6f}" for path in paths]
                (table := Path(folder, "photos.csv")).write_text("\n".join(["path,x", *rows]))
                yield {"data": name} | _measure(browser, table)


def time_until_safe(threads: int) -> Measurements:
    """From Enter until the page knows that the answer is in the journal.

    The `request` is the part of that from sending the answer to the first byte of the reply.
    The tables have 16 columns of numbers and 30 labels. Saving and fitting go on meanwhile.
    """
    rng = np.random.default_rng(0)
    with _browser() as browser:
        for suffix, n_rows, kind in _SAFE_CASES:
            names = ["ant", "bee", "fly"] if kind == "classes" else np.arange(100, 200) / 4
            table = pd.DataFrame(rng.normal(size=(n_rows, 16)).round(3)).add_prefix("x")
            table["label"] = pd.Series(rng.choice(names, 30))
            with TemporaryDirectory() as folder:
                data = Path(folder, f"data{suffix}")
                (table.to_csv if suffix == ".csv" else table.to_excel)(data, index=False)
                with _page(browser, data, "-o", data.with_stem("out"), "--as", kind) as page:
                    waits = []
                    for label in rng.choice(names, _SAFE_ANSWERS):
                        page.wait_for_timeout(_THINKING_MS)
                        page.locator("aside h2", has_text="Row").wait_for()
                        waits.append(page.evaluate(_UNTIL_SAFE, str(label)))
            case = {"format": suffix, "rows": n_rows, "labels": kind}
            columns = ["median_ms", "request_median_ms", "p95_ms", "request_p95_ms"]
            yield case | dict(
                zip(columns, np.quantile(waits, [0.5, 0.95], axis=0).flat, strict=True)
            )
