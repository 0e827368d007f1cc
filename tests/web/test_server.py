import errno
from pathlib import Path

import pytest

from lsgc_cli.tables import writers
from lsgc_cli.web.desk import Desk
from lsgc_cli.web.server import listen, make_app
from lsgc_cli.worksheet.output import Output, is_made_from
from lsgc_cli.worksheet.sheet import Worksheet

OWN = "http://127.0.0.1:8000"


def desk_for(data, output="out.csv"):
    sheet = Worksheet(Path(data), {"ignore": ["note"]}, label_optional=True)
    desk = Desk(sheet, Output(sheet, Path(output), data == output))
    desk.load(print)
    return desk


@pytest.fixture
def desk(truth):
    yield (desk := desk_for("a.csv"))
    desk.close()


def give(desk, rows, labels, was=""):
    changes = [
        {"row": r, "was": was, "label": label} for r, label in zip(rows, labels, strict=True)
    ]
    desk.answer(changes, True, False)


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
        assert desk.state()["saved"] == 0
    wait_for(lambda: not desk.state()["problem"])
    assert saved()["label"][3] == "cat"


def test_no_view_shows_the_guess_of_a_row_under_audit(desk, truth):
    give(desk, range(9), truth[:9])
    desk.draw(40)
    cards = desk.questions(audit=True)["cards"]
    assert not any({"likely", "guess"} & card.keys() for card in cards)
    elsewhere = desk.review("guesses", "", "", 0)["cards"] + desk.questions(audit=False)["cards"]
    assert len(elsewhere) > 41 and not desk.sheet.record.audit[[c["row"] for c in elsewhere]].any()


def test_going_on_with_a_workbook_can_take_an_answer_back(truth):
    first = desk_for("a.csv", "out.xlsx")
    give(first, [0], ["cat"])
    first.close()
    assert is_made_from(Path("out.xlsx"), Path("a.csv"))
    second = desk_for("out.xlsx", "out.xlsx")
    give(second, [1], ["dog"])
    second.session.wait(None)
    give(second, [1], [""], was="dog")
    second.close()
    assert set(Worksheet(Path("out.xlsx")).labels()) == {"", "cat"}
    Path("a.csv").write_text(Path("a.csv").read_text() + "1,2,new\n")
    assert not is_made_from(Path("out.xlsx"), Path("a.csv"))
