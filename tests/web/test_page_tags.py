import pandas as pd
import pytest

pytestmark = pytest.mark.extra


@pytest.fixture
def open_texts(tmp_path, monkeypatch, complaints, serve, tab):
    """Give a function that opens a view of texts, of which so many have their tags."""
    monkeypatch.chdir(tmp_path)

    def start(view, n_given):
        labels = pd.Series([";".join(tags) or "-" for tags in complaints[1][:n_given]], dtype=str)
        pd.DataFrame({"text": pd.Series(complaints[0]), "label": labels}).to_csv(
            "a.csv", index=False
        )
        flags = ["--as=tags"] if n_given else []
        return tab(f"{serve('a.csv', '-o', 'out.csv', *flags)[1]}#{view}")

    return start


def turned_on(page):
    return [text.removesuffix(" ×") for text in page.locator(".chip:visible").all_inner_texts()]


def test_keys_turn_tags_on_and_off_and_enter_moves_on(open_texts, saved):
    page = open_texts("", 0)
    page.start("Tags", "price\nstaff\nwait")
    rows = [page.row()]
    page.press("3", "2", "1", "2")
    assert turned_on(page) == ["wait", "price"]
    page.press("Enter")
    rows.append(page.row(rows[-1]))
    page.press("Enter")
    page.sees("No tag is on")
    assert page.row() == rows[-1]
    page.press("Enter")
    rows.append(page.row(rows[-1]))
    page.enter("sta")
    page.keyboard.type("<b>noise;")
    page.press("Enter")
    page.sees("is not among the named tags")
    assert turned_on(page) == ["staff", "<b>noise"]
    page.press("Enter")
    rows.append(page.row(rows[-1]))
    page.press("1", "-")
    page.settle(4)
    assert saved()["label"][rows].tolist() == ["price;wait", "-", "<b>noise;staff", "-"]
    page.press("ArrowLeft")
    page.settle(3)
    assert page.row() == rows[-1]


def test_review_corrects_a_guess_from_the_tags_that_it_has(open_texts, saved):
    page = open_texts("review", 40)
    page.get_by_label("Class", exact=True).select_option("wait")
    page.wait_for_function(
        "() => [...document.querySelectorAll('.verdict b')]"
        ".every(b => b.innerText.includes('wait'))"
    )
    row, guess = page.listed()[0], page.locator(".verdict b").first.inner_text().split(" · ")
    page.locator(".item input").first.focus()
    page.press("e")
    assert turned_on(page) == guess
    page.enter("wait")
    page.enter("other")
    page.press("Enter")
    page.settle(41)
    assert saved()["label"][row] == ";".join(sorted({*guess, "other"} - {"wait"}))


def test_the_result_audits_each_tag(open_texts, complaints):
    page = open_texts("result", 40)
    page.sees("precision of held-out labels")
    page.get_by_label("Rows to check").fill("5")
    page.click_button("Start the audit")
    row = None
    for _ in range(5):
        row = page.row(row)
        page.keyboard.type("".join(f"{tag};" for tag in complaints[1][row]) or "-")
        page.press(*["Enter"] if complaints[1][row] else [])
    page.get_by_role("link", name="See the result").click()
    page.sees("Each tag in the audit")
    page.sees("From 5 answers")


def test_a_groups_rows_get_several_tags_at_once(open_texts, saved):
    page = open_texts("", 0)
    page.start("Tags")
    page.get_by_role("link", name="Groups", exact=True).click()
    page.get_by_placeholder("Tag the ticked rows").first.click()
    page.keyboard.type("one;two;")
    page.press("Enter")
    page.sees("Labelled 8 rows")
    page.settle(8)
    assert set(saved()["label"]) == {"", "one;two"}
