import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

NAMES = ["cat", "dog", "<img src=x onerror=alert(1)>"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Write a.csv, 90 rows without labels, and give the true labels."""
    monkeypatch.chdir(tmp_path)
    classes = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 2)) + [9, -6] * classes[:, None]
    table = pd.DataFrame(X.round(2), columns=["x", "y"])
    table.assign(note=[f"<b>n{row}</b>" for row in range(90)]).to_csv("a.csv", index=False)
    return np.array(NAMES, object)[classes]


@pytest.fixture
def saved():
    return lambda path="out.csv": pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def serve(spawn):
    """Start the real command, and give its process and its address."""

    def start(*arguments):
        process = spawn("web", *arguments, "--no-browser")
        line = process.stdout.readline()
        assert line.startswith("Open "), process.stderr.read()
        return process, line.split()[1]

    return start


@pytest.fixture(scope="module")
def browser(need):
    need(find_spec("playwright") and shutil.which("chromium"), "needs playwright and chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def tab(browser):
    """Give a function that opens an address. A script error or a foreign request fails the test."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda d: d.accept() if d.type != "alert" else faults.append(d.message))
    context.on("request", lambda r: r.url.startswith("http://127.0.0.1") or faults.append(r.url))

    def open_address(address):
        page = context.new_page()
        page.goto(address)
        return page

    yield open_address
    context.close()
    assert not faults
