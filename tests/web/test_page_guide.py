"""In Chromium: the guide to the page, step by step.

The pictures that the first test leaves in its folder are those of the guide, in docs/pictures.
"""

import shlex
import signal
from importlib.util import find_spec

import pytest
from sklearn.datasets import load_digits

pytestmark = pytest.mark.extra
N_QUESTIONS, N_CHECKS = 40, 50


def answer_questions(page, count):
    digits, answered = load_digits().target, "none"
    for _ in range(count):
        title = page.locator("aside h2", has_text=".png").filter(has_not_text=answered)
        answered = title.inner_text()
        page.pick(str(digits[int(answered[-8:-4])]))


def test_the_guide_leads_from_pictures_to_an_audited_table(guide, serve, tab, saved):
    steps = guide("page")
    process, address = serve(*shlex.split(steps.run(until="lsgc web"))[2:])
    page = tab(address)
    page.get_by_role("radio", name="Classes").check()
    page.get_by_label("Their names").fill("\n".join("0123456789"))
    page.screenshot(path="guide-setup.png")
    page.click_button("Start")

    answer_questions(page, N_QUESTIONS)
    page.settle(N_QUESTIONS)
    page.screenshot(path="guide-label.png")

    page.press("Alt+3")
    page.locator(".item img").first.wait_for()
    page.wait_for_function("() => [...document.images].every(image => image.complete)")
    page.screenshot(path="guide-review.png")

    page.press("Alt+4")
    page.click_button("Fill the table")
    page.sees("kept up to date")
    page.get_by_label("Rows to check").fill(str(N_CHECKS))
    page.press("Enter")
    page.sees(f"Audit: {N_CHECKS} rows to go")
    answer_questions(page, N_CHECKS)
    page.settle(N_QUESTIONS + N_CHECKS)
    page.get_by_role("link", name="the result").click()
    page.sees("The table is complete")
    page.screenshot(path="guide-result.png")

    process.send_signal(signal.SIGINT)
    process.wait(60)
    steps.run(until="lsgc data export")
    assert (saved("labels.csv")["label"].astype(int) == load_digits().target).mean() > 0.9


def test_the_guide_leads_from_texts_to_groups(guide, serve, tab, data_dir, need):
    need(find_spec("sentence_transformers"), "needs the extra `pretrained`")
    steps = guide("page")
    steps.skip(until="lsgc data export")
    page = tab(serve(*shlex.split(steps.run(until="lsgc web"))[2:])[1])
    page.set_default_timeout(300_000)
    page.start()
    page.press("Alt+2")
    page.locator(".group").first.wait_for()
    page.enter("first topic")
    page.settle(8)
