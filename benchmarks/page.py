"""Measure how long the page makes a person wait, in Chromium against the real command."""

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

# The sizes of these benchmarks were set by judgement.
_THINKING_MS = 700
"""The pause before each answer, in which a person would look at the row."""
_N_KEY_PRESSES = 50
"""The number of answers that `waits` times on each dataset."""
_PHOTOS = {
    "2000 JPEG files of 3 megapixels": (2000, (2048, 1536)),
    "400 JPEG files of 12 megapixels": (400, (4000, 3000)),
}
"""The sets of photos for `waits`, each with its number of files and their width and height."""
_N_TYPED_ANSWERS = 100
"""The number of answers that `time_until_safe` times on each table."""
_TABLES = [
    (".xlsx", 1000, "classes"),
    (".xlsx", 20_000, "classes"),
    (".xlsx", 20_000, "numbers"),
    (".csv", 1000, "classes"),
    (".csv", 200_000, "classes"),
]
"""The tables for `time_until_safe`, each with its format, number of rows and kind of label."""

_TIME_NEXT_QUESTION = """async () => {
  const title = () => document.querySelector("aside h2").textContent;
  const nextFrame = () => new Promise(requestAnimationFrame);
  const titleBefore = title();
  const start = performance.now();
  document.querySelector("aside input").dispatchEvent(new KeyboardEvent("keydown", { key: "1" }));
  while (!title() || title() === titleBefore) await nextFrame();
  await document.querySelector(".stage img").decode();
  await nextFrame();
  return performance.now() - start;
}"""
"""A script that presses the key 1, and returns the milliseconds until the next picture is drawn."""

_TIME_REVIEW_GRID = """async () => {
  const nextFrame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  location.hash = "#review";
  while (document.querySelectorAll(".tile img").length < 60) await nextFrame();
  await Promise.all([...document.querySelectorAll(".tile img")].map((img) => img.decode()));
  return performance.now() - start;
}"""
"""A script that opens Review, and returns the milliseconds until its 60 pictures are decoded."""

_TIME_UNTIL_SAFE = """async (label) => {
  const { server } = await import("/static/server.js");
  const input = document.querySelector("aside input");
  const showHeader = server.onchange;
  const nChanges = server.state.changes + 1;
  const whenSafe = new Promise((resolve) => {
    server.onchange = () => {
      showHeader();
      if (server.state.safe >= nChanges) resolve();
    };
  });
  input.value = label;
  input.dispatchEvent(new Event("input"));
  const requestMs = new Promise((resolve) => new PerformanceObserver((list, observer) => {
    const entry = list.getEntries().find(({ name }) => name.endsWith("api/answer"));
    if (!entry) return;
    observer.disconnect();
    resolve(entry.responseStart - entry.requestStart);
  }).observe({ type: "resource" }));
  const start = performance.now();
  input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  await whenSafe;
  server.onchange = showHeader;
  return [performance.now() - start, await requestMs];
}"""
"""A script that enters a label, and returns the two times that `time_until_safe` describes."""


@contextmanager
def _browser() -> Iterator[Any]:
    """Yield the system's Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def _page(browser: Any, *arguments: object) -> Iterator[Any]:
    """Start `lsgc web` with the arguments, and yield its page once that shows a question."""
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command("web", *arguments, "--no-browser"), **pipes) as server:
        try:
            page = browser.new_page()
            page.goto(server.stdout.readline().split()[1])  # The line is "Open ADDRESS".
            page.locator(".stage img, .stage dl").first.wait_for(timeout=600_000)
            yield page
            page.close()
        finally:
            server.kill()


def _time_pictures(browser: Any, data: Path) -> dict[str, float]:
    """Return the waits on one table of pictures, in the columns that `waits` describes."""
    with _page(browser, data, "-o", data.with_name("out.csv"), "--classes=a,b,c,d") as page:
        for key in "1234":  # Gives each class a label, so that there is something to fit.
            page.wait_for_timeout(_THINKING_MS)
            page.keyboard.press(key)
        times = []
        for _ in range(_N_KEY_PRESSES):
            page.wait_for_timeout(_THINKING_MS)
            times.append(page.evaluate(_TIME_NEXT_QUESTION))
        grid_ms = page.evaluate(_TIME_REVIEW_GRID)
    return {"median_ms": np.median(times), "p95_ms": np.quantile(times, 0.95), "grid_ms": grid_ms}


def _write_photo_table(folder: Path, count: int, size: tuple[int, int]) -> Path:
    """Write photos and a table that lists them into a folder, and return the table's path."""
    photos = folder / "photos"
    photos.mkdir()
    write_photos(photos, count, size)
    # The files repeat 40 pictures, and the page never asks about a copy of a labelled row. A column
    # of random numbers makes every row different.
    rng = np.random.default_rng(0)
    rows = [f"photos/{path.name},{rng.random():.6f}" for path in sorted(photos.iterdir())]
    table = folder / "photos.csv"
    table.write_text("\n".join(["path,x", *rows]))
    return table


def waits(threads: int) -> Measurements:
    """Measure the waits for pictures, on MNIST and on photos, while saving and fitting go on.

    `median_ms` and `p95_ms` are from pressing a class's key until the next picture is drawn.
    `grid_ms` is from opening Review until its 60 pictures are ready.
    """
    with _browser() as browser:
        with TemporaryDirectory() as folder:
            table = Path(folder, "mnist.csv")
            lsgc("data", "export", "mnist", "--no-labels", "-o", table, "--data-dir", DATA_DIR)
            yield {"data": "MNIST"} | _time_pictures(browser, table)
        for name, (count, size) in _PHOTOS.items():
            with TemporaryDirectory() as folder:
                table = _write_photo_table(Path(folder), count, size)
                yield {"data": name} | _time_pictures(browser, table)


def time_until_safe(threads: int) -> Measurements:
    """Measure the time from Enter until the page knows that the answer is in the journal.

    The `request` columns give the part of that from sending the answer to the first byte of the
    reply. The tables have 16 columns of numbers and 30 labels. Saving and fitting go on meanwhile.
    """
    rng = np.random.default_rng(0)
    with _browser() as browser:
        for suffix, n_rows, kind in _TABLES:
            labels = ["ant", "bee", "fly"] if kind == "classes" else np.arange(100, 200) / 4
            table = pd.DataFrame(rng.normal(size=(n_rows, 16)).round(3)).add_prefix("x")
            table["label"] = pd.Series(rng.choice(labels, 30))
            with TemporaryDirectory() as folder:
                data = Path(folder, f"data{suffix}")
                if suffix == ".csv":
                    table.to_csv(data, index=False)
                else:
                    table.to_excel(data, index=False)
                with _page(browser, data, "-o", data.with_stem("out"), "--as", kind) as page:
                    times = []
                    for label in rng.choice(labels, _N_TYPED_ANSWERS):
                        page.wait_for_timeout(_THINKING_MS)
                        page.locator("aside h2", has_text="Row").wait_for()
                        times.append(page.evaluate(_TIME_UNTIL_SAFE, str(label)))
            medians, p95s = np.quantile(times, [0.5, 0.95], axis=0)
            yield {
                "format": suffix,
                "rows": n_rows,
                "labels": kind,
                "median_ms": medians[0],
                "request_median_ms": medians[1],
                "p95_ms": p95s[0],
                "request_p95_ms": p95s[1],
            }
