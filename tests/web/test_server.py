import errno
from pathlib import Path
from unittest.mock import Mock

import pytest

from lsgc_cli.errors import InputError
from lsgc_cli.tables import writers
from lsgc_cli.web.desk import Desk
from lsgc_cli.web.server import listen, make_app
from lsgc_cli.worksheet.keeper import Answer
from lsgc_cli.worksheet.sheet import Worksheet

OWN = "http://127.0.0.1:8000"


def desk_for(data, output="out.csv"):
    desk = Desk(Path(data), Path(output), {"ignore": ["note"]}, True)
    desk.load(print)
    return desk


@pytest.fixture
def desk(truth):
    yield (desk := desk_for("a.csv"))
    desk.close()


def give(desk, rows, labels, was=""):
    answers = [Answer(row, label, was=was) for row, label in zip(rows, labels, strict=True)]
    desk.views.answer(answers, "asked", True)


def test_no_route_answers_without_the_token_or_to_a_stranger(desk):
    app = make_app(desk, "secret")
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
    assert owner.get("/static/../desk.py", base_url=OWN).status_code == 404
    for change in ({"row": 90}, {"row": -1}, {"row": "1"}, {"label": "a\x00"}):
        body = {"changes": [{"row": 0, "was": "", "label": "cat"} | change]}
        assert owner.post("/api/answer", json=body, base_url=OWN).status_code == 400
    assert desk.state()["labels"] == 0


def test_it_listens_on_this_machine_alone(desk):
    server, address = listen(desk, 0)
    assert (
        server.socket.getsockname()[0] == "127.0.0.1" and len(address.partition("token=")[2]) > 30
    )
    server.close()


def test_a_full_disk_is_told_and_outlasted(desk, monkeypatch, wait_for, saved):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(writers, "write_table", full)
        give(desk, [3], ["cat"])
        assert "No space" in wait_for(lambda: desk.state()["problem"])
        assert (desk.state()["saved"], desk.state()["safe"]) == (0, 1)
    wait_for(lambda: not desk.state()["problem"])
    assert saved()["label"][3] == "cat"


def test_a_failed_refit_is_told_and_fills_nothing(desk, truth, monkeypatch, saved):
    give(desk, range(9), truth[:9])
    desk.views.session.wait(None)
    with monkeypatch.context() as patch:
        patch.setattr(Worksheet, "fit", Mock(side_effect=MemoryError))
        give(desk, [9], ["owl"])
        with pytest.raises(InputError, match=r"nothing was filled.*out of memory"):
            desk.views.fill()
        assert "out of memory" in desk.state()["messages"][-1] and "label_guess" not in saved()
    desk.views.fill()
    assert (saved()["label"] != "").all() and not desk.state()["messages"]


def test_a_confirmed_row_that_is_drawn_is_asked_blind(desk, truth):
    give(desk, range(9), truth[:9])
    desk.views.draw(1)
    desk.views.answer(
        [Answer(r, truth[r]) for r in desk.opened.sheet.record.guessed.nonzero()[0]],
        "reviewed",
        True,
    )
    assert desk.state()["labels"] == 89
    desk.views.draw(20)
    assert desk.state()["labels"] == 69 and desk.views.questions(audit=True)["left"] == 21


def test_no_view_shows_the_guess_of_a_row_under_audit(desk, truth):
    give(desk, range(9), truth[:9])
    desk.views.draw(40)
    cards = desk.views.questions(audit=True)["cards"]
    assert not any({"likely", "guess"} & card.keys() for card in cards)
    elsewhere = (
        desk.views.review("guesses", "", "", 0)["cards"]
        + desk.views.questions(audit=False)["cards"]
    )
    assert (
        len(elsewhere) > 41
        and not desk.opened.sheet.record.audit[[c["row"] for c in elsewhere]].any()
    )


def test_going_on_with_a_workbook_can_take_an_answer_back(truth):
    first = desk_for("a.csv", "out.xlsx")
    give(first, [0], ["cat"])
    first.close()
    second = desk_for("a.csv", "out.xlsx")
    give(second, [1], ["dog"])
    second.views.session.wait(None)
    give(second, [1], [""], was="dog")
    second.close()
    assert set(Worksheet(Path("out.xlsx")).labels()) == {"", "cat"}
