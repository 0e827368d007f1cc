import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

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
def begun(truth):
    """Give the first 15 rows of a.csv their labels, and give all the true labels."""
    table = pd.read_csv("a.csv")
    table.assign(label=np.where(table.index < 15, truth, "")).to_csv("a.csv", index=False)
    return truth


@pytest.fixture
def photos(tmp_path, monkeypatch, rng):
    """Write 60 pictures without labels, of which every third is blue, and give the true labels."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number in range(60):
        pixels = rng.integers(0, 60, (24, 24, 3)) + [[190, 0, 0], [0, 0, 190]][number % 3 == 0]
        Image.fromarray(pixels.astype(np.uint8)).save(f"photos/{number:02}.png")
    return np.where(np.arange(60) % 3, "red", "blue")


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


class Tab:
    """A page of Playwright's, with what a person does on lsgc's."""

    def __init__(self, page):
        self._page = page

    def __getattr__(self, name):
        return getattr(self._page, name)

    def press(self, *keys):
        for key in keys:
            self.keyboard.press(key)

    def enter(self, text):
        self.keyboard.type(text)
        self.press("Enter")

    def pick(self, digit):
        """Press a class's key, and then pause for as long as a person looks at the next row."""
        self.press(digit)
        self.wait_for_timeout(500)

    def imitate(self, **event):
        """Send a key as another browser or keyboard would."""
        send = "e => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', e))"
        return self.evaluate(send, event | {"bubbles": True, "cancelable": True})

    def hold_back(self, route):
        """Hold the next request to a route, and give a function that lets it go on."""
        held = []
        self.route(f"**/api/{route}", lambda request: held.append(request), times=1)

        def release():
            while not held:
                self.wait_for_timeout(10)
            held[0].continue_()

        return release

    def click_button(self, name):
        self.get_by_role("button", name=name).click()

    def sees(self, text):
        self.get_by_text(text).first.wait_for()

    def start(self, kind="Classes", names=""):
        self.get_by_role("radio", name=kind).check()
        if names:
            self.get_by_label("Their names").fill(names)
        self.click_button("Start")
        self.locator("form.setup").wait_for(state="detached")

    def row(self, other_than=None):
        """The position of the row that is asked about, once that is a new one."""
        passed = "" if other_than is None else f"(?!{other_than + 2}$)"
        title = self.locator("aside h2", has_text=re.compile(rf"^Row {passed}\d+$"))
        return int(title.inner_text().split()[1]) - 2

    def answer(self, truth, count):
        rows = []
        for _ in range(count):
            rows.append(self.row(rows[-1] if rows else None))
            self.enter(str(truth[rows[-1]]))
        return rows

    def offers(self):
        return self.locator(".listed [role=option] span").all_inner_texts()

    def listed(self):
        """The positions of a list's rows."""
        self.locator(".item").first.wait_for()
        names = self.locator(".item input").evaluate_all("all => all.map(box => box.ariaLabel)")
        return [int(re.search(r"\d+", name)[0]) - 2 for name in names]

    def show_list(self, name, place):
        with self.expect_response(re.compile(f"show={name}")):
            self.get_by_label("List", exact=True).select_option(name)
        self.sees(place)

    def settle(self, labels):
        """Wait until the fit and the output have so many labels."""
        for _ in range(1200):
            state = self.evaluate("fetch('/api/state').then(reply => reply.json())")
            is_ready = state.get("labels") == labels and not state["fitting"]
            if is_ready and state["saved"] == state["changes"]:
                break
            self.wait_for_timeout(50)
        else:
            pytest.fail(f"the server did not settle at {labels} labels: {state}")
        self.locator("#count", has_text=re.compile(rf"^{labels} labels? of \S+ rows$")).wait_for()
        self.locator("#saved.good").wait_for()


@pytest.fixture
def tab(browser):
    """Give a function that opens an address. A script error or a foreign request fails the test."""
    context, faults = browser.new_context(viewport={"width": 1024, "height": 640}), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda d: d.accept() if d.type != "alert" else faults.append(d.message))
    context.on("request", lambda r: r.url.startswith("http://127.0.0.1") or faults.append(r.url))

    def open_address(address):
        page = context.new_page()
        page.goto(address)
        return Tab(page)

    yield open_address
    context.close()
    assert not faults


@pytest.fixture
def open_table(serve, tab):
    """Give a function that opens a view of a.csv, with more flags."""
    table = ("a.csv", "--ignore=note", "-o", "out.csv")
    return lambda view="", *flags: tab(f"{serve(*table, *flags)[1]}#{view}")
