import errno
import mimetypes
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest

from lsgc_cli.cli.web import _open_browser
from lsgc_cli.errors import InputError
from lsgc_cli.tables import writers
from lsgc_cli.web.backend import Backend
from lsgc_cli.web.result import result_of
from lsgc_cli.web.server import listen, make_app
from lsgc_cli.worksheet.answers import Answer
from lsgc_cli.worksheet.sheet import Worksheet

OWN = "http://127.0.0.1:8000"


def backend_for(data, output="out.csv", **flags):
    backend = Backend(Path(data), Path(output), {"ignore": ["note"]} | flags, True)
    backend.load(print)
    return backend


@pytest.fixture
def backend(truth):
    yield (backend := backend_for("a.csv"))
    backend.close()


def give(backend, rows, labels, was=""):
    answers = [Answer(row, label, was=was) for row, label in zip(rows, labels, strict=True)]
    backend.views.answer(answers, "asked", True)


def test_no_route_answers_without_the_token_or_to_a_stranger(backend):
    app = make_app(backend, "secret")
    paths = [rule.rule for rule in app.url_map.iter_rules() if not rule.arguments]
    paths += ["/static/app.js", "/picture/0/0/small", "/absent"]
    stranger, owner = app.test_client(), app.test_client()
    assert "HttpOnly" in owner.get("/?token=secret", base_url=OWN).headers["Set-Cookie"]
    assert owner.get("/api/state", base_url=OWN, headers={"Origin": OWN}).json["rows"] == 90
    foreign = [
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Host": "localhost.example:8000"},
    ]
    for path in paths:
        for method in ("GET", "POST"):
            for query in ("", "?token=wrong", "?token=é"):
                assert stranger.open(path + query, method=method, base_url=OWN).status_code == 403
            for headers in foreign:
                reply = owner.open(
                    f"{path}?token=secret", method=method, base_url=OWN, headers=headers
                )
                assert reply.status_code == 403
    assert owner.get("/static/../backend.py", base_url=OWN).status_code == 404
    for change in ({"row": 90}, {"row": -1}, {"row": "1"}, {"label": "a\x00"}):
        body = {"changes": [{"row": 0, "was": "", "label": "cat"} | change]}
        assert owner.post("/api/answer", json=body, base_url=OWN).status_code == 400
    assert backend.state()["labels"] == 0


def test_it_listens_on_this_machine_alone(backend):
    server, address = listen(backend, 0)
    assert (
        server.socket.getsockname()[0] == "127.0.0.1" and len(address.partition("token=")[2]) > 30
    )
    server.close()


def test_a_full_disk_is_told_and_outlasted(backend, monkeypatch, wait_for, saved):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(writers, "write_table", full)
        give(backend, [3], ["cat"])
        assert "No space" in wait_for(lambda: backend.state()["problem"])
        assert (backend.state()["saved"], backend.state()["safe"]) == (0, 1)
    wait_for(lambda: not backend.state()["problem"])
    assert saved()["label"][3] == "cat"


def test_a_failed_refit_is_told_and_fills_nothing(backend, truth, monkeypatch, saved):
    give(backend, range(9), truth[:9])
    backend.views.session.wait(None)
    with monkeypatch.context() as patch:
        patch.setattr(Worksheet, "fit", Mock(side_effect=MemoryError))
        give(backend, [9], ["owl"])
        with pytest.raises(InputError, match=r"nothing was filled.*out of memory"):
            backend.views.fill()
        assert "out of memory" in backend.state()["messages"][-1] and "label_guess" not in saved()
    backend.views.fill()
    assert (saved()["label"] != "").all() and not backend.state()["messages"]


def test_a_confirmed_row_that_is_drawn_is_asked_blind(backend, truth):
    give(backend, range(9), truth[:9])
    backend.views.draw(1)
    backend.views.answer(
        [Answer(r, truth[r]) for r in backend.opened.sheet.record.guessed.nonzero()[0]],
        "reviewed",
        True,
    )
    assert backend.state()["labels"] == 89
    backend.views.draw(20)
    assert backend.state()["labels"] == 69 and backend.views.questions(audit=True)["left"] == 21


def test_no_view_shows_the_guess_of_a_row_under_audit(backend, truth):
    give(backend, range(9), truth[:9])
    backend.views.draw(40)
    cards = backend.views.questions(audit=True)["cards"]
    assert not any({"likely", "guess"} & card.keys() for card in cards)
    elsewhere = (
        backend.views.review("guesses", "", "", 0)["cards"]
        + backend.views.questions(audit=False)["cards"]
    )
    assert (
        len(elsewhere) > 41
        and not backend.opened.sheet.record.audit[[c["row"] for c in elsewhere]].any()
    )


def test_going_on_with_a_workbook_can_take_an_answer_back(truth):
    first = backend_for("a.csv", "out.xlsx")
    give(first, [0], ["cat"])
    first.close()
    second = backend_for("a.csv", "out.xlsx")
    give(second, [1], ["dog"])
    second.views.session.wait(None)
    give(second, [1], [""], was="dog")
    second.close()
    assert set(Worksheet(Path("out.xlsx")).labels()) == {"", "cat"}


def test_scripts_are_served_as_scripts_whatever_the_system_says(backend):
    mimetypes.add_type("text/plain", ".js")
    reply = (
        make_app(backend, "secret").test_client().get("/static/app.js?token=secret", base_url=OWN)
    )
    assert reply.mimetype == "text/javascript"


def test_the_start_file_is_private_and_where_a_sandboxed_browser_can_read_it(tmp_path, monkeypatch):
    is_visited, seen = threading.Event(), {}

    def browse(address):
        (folder,) = tmp_path.iterdir()
        seen.update(address=address, folder=folder, mode=folder.stat().st_mode & 0o777)
        seen["text"] = (folder / "lsgc.html").read_text()
        is_visited.set()

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", browse)
    _open_browser("http://127.0.0.1:1/?token=secret", is_visited)
    assert "secret" in seen["text"] and "secret" not in seen["address"] and seen["mode"] == 0o700
    assert not seen["folder"].name.startswith(".") and not list(tmp_path.iterdir())


def test_an_answer_from_a_tab_of_an_earlier_run_is_refused(backend):
    client = make_app(backend, "secret").test_client()
    body = {"changes": [{"row": 0, "was": "", "label": "cat"}]}
    for run, status, n_labels in (("earlier", 409, 0), (backend.views.run_id, 200, 1)):
        reply = client.post(
            "/api/answer?token=secret", json=body, base_url=OWN, headers={"X-Run": run}
        )
        assert (reply.status_code, backend.state()["labels"]) == (status, n_labels)


def test_no_list_and_no_neighbour_tells_of_a_drawn_row(backend, truth):
    give(backend, range(9), truth[:9])
    backend.views.answer([Answer(row, "", skipped=True) for row in range(9, 90)], "asked", True)
    backend.views.draw(30)
    drawn = backend.opened.sheet.record.audit.nonzero()[0].tolist()
    backend.views.answer([Answer(drawn[0], truth[(drawn[0] + 1) % 3])], "audited", True)
    backend.views.session.wait(None)
    for show in ("guesses", "doubted", "skipped", "far", "like"):
        assert not {*backend.views.review(show, "cat" if show == "like" else "", "", 0)["rows"]} & {
            *drawn
        }
    for row in drawn[:2]:
        whole = backend.views.row(row)
        assert not any(
            [whole["nearest"], *map(whole["card"].get, ["guess", "remark", "likely", "far"])]
        )


def test_the_nearest_labelled_rows_may_be_of_a_table_that_is_learnt_from(begun):
    Path("a.csv").rename("old.csv")
    Path("new.csv").write_text("x,y,note\n0,0,a\n9,-6,b\n18,-12,c\n")
    backend = backend_for("new.csv", learn_from=[Path("old.csv")])
    nearest = backend.views.row(1)["nearest"]
    assert [card["label"] for card in nearest] == ["dog"] * 4 and "of old.csv" in nearest[0][
        "title"
    ]
    with pytest.raises(InputError, match="also a class of a table that is learnt from"):
        backend.views.replace_class("dog", "hound")
    backend.close()


def test_a_fit_that_cannot_guess_leaves_the_outputs_guesses_alone(begun, lsgc, saved):
    Path("a.csv").rename("old.csv")
    Path("a.csv").write_text("x,y,note\n0,0,a\n9,-6,b\n18,-12,c\n")
    lsgc("label", "a.csv", "--ignore=note", "--learn-from=old.csv", "-o", "out.csv")
    Path("old.csv").unlink()
    backend = backend_for("a.csv")
    backend.views.session.catch_up()
    assert "old.csv is gone" in backend.state()["notices"][0]
    backend.close()
    assert saved()["label_guess"].tolist() == begun[:3].tolist()


def test_a_kind_of_column_that_cannot_be_encoded_changes_nothing(backend):
    before = Path("out.csv.lsgc.yaml").read_text()
    with pytest.raises(InputError, match="picture cannot be read"):
        backend.take_columns_as({"x": "image"})
    assert "run" in backend.state() and Path("out.csv.lsgc.yaml").read_text() == before


def test_the_column_of_labels_that_the_page_chose_stands_against_the_same_flag(begun, saved):
    backend = backend_for("a.csv", label="lable")
    backend.take_columns_as({"label": "label"})
    backend.load(print)
    give(backend, [20], ["cat"])
    backend.close()
    again = backend_for("a.csv", label="lable")
    assert (again.state()["column"], again.state()["labels"]) == ("label", 16)
    again.close()
    assert "lable" not in saved()


def test_no_guess_outlives_its_place_in_the_output(backend, truth, saved):
    give(backend, range(10), [*truth[:9], "slip"])
    backend.views.fill()
    guessed = saved().query("label_guess != ''")["label_guess"]
    give(backend, guessed.index[:40], truth[guessed.index[:40]])
    give(backend, [9], [truth[9]], was="slip")
    backend.views.draw(3)
    row = int(guessed.index[0])
    give(backend, [row], [""], was=truth[row])
    backend.views.session.catch_up()
    assert "slip" not in backend.state()["classes"]
    result = result_of(backend.views.session)
    assert result["guesses"] == (saved().eval("label == label_guess and label != ''")).sum()
    assert "1 row with neither a label nor a guess" in result["blanks"]


def test_the_first_page_of_review_is_decoded_while_rows_are_asked_about(photos):
    backend = Backend(Path("photos"), Path("out.csv"), {}, True)
    backend.load(print)
    views = backend.views
    give(backend, range(6), photos[:6])
    views.session.catch_up()
    views.questions(audit=False)
    views._thumbnail_worker.wait(None)
    for card in views.review("guesses", "", "", 0)["cards"]:
        views.cards.picture(card["row"], 0, "small")
    assert views.cards.picture.cache_info()[:2] == (54, 54)  # Each was missed once, beforehand.
    backend.close()
