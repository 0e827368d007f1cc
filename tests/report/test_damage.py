from pathlib import Path

import pytest

COMMANDS = [["table"], ["compare"], ["plot", "-o", "out.svg"], ["report", "-o", "out.html"]]
DAMAGE = {
    "truncated": ("runs.csv", lambda text: text[: text.rindex("\n", 0, -1)]),
    "empty": ("runs.csv", lambda text: ""),
    "deleted": ("runs.csv", None),
    "not a config": ("config.yaml", lambda text: "words"),
    "not JSON": ("provenance.json", lambda text: text[:40]),
    "a key lost": ("provenance.json", lambda text: text.replace("unfinished", "other")),
    "a layout's key lost": ("provenance.json", lambda text: text.replace("rule", "other")),
}


def damage(folder, kind):
    name, change = DAMAGE[kind]
    path = folder / name
    path.write_text(change(path.read_text())) if change else path.unlink()
    return path


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_file_is_named(invent, lsgc, kind):
    path = damage(invent("bad", {"A": 1}), kind)
    assert f"{path} cannot be read (" in lsgc("table", "results", status=2).stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_the_other_experiments_are_still_shown(invent, lsgc, command):
    damage(invent("bad", {"A": 1, "B": 2}), "truncated")
    invent("good", {"A": 1, "Sound": 2})
    result = lsgc(*command, "results", status=1)
    assert "bad/runs.csv cannot be read (rows are missing" in result.stderr
    assert "Sound" in (Path(command[-1]).read_text("utf-8") if "-o" in command else result.stdout)


@pytest.mark.parametrize(
    ("command", "name"), [("plot", "a.pdf"), ("compare", "a.pdf"), ("report", "a.html")]
)
def test_an_input_is_never_overwritten(invent, lsgc, command, name):
    runs = [invent(name, {"A": 1, "B": 2}) for name in "ab"][-1] / "runs.csv"
    before = runs.read_bytes()
    Path(name).symlink_to(runs)
    assert "never overwritten" in lsgc(command, "results", "-o", f"new/../{name}", status=2).stderr
    assert runs.read_bytes() == before


@pytest.mark.parametrize("plan", ['{"format": 99}', '{"format": 2, "units": [[]]}'])
@pytest.mark.parametrize("command", ["status", "table"])
def test_a_store_that_cannot_be_read_hides_no_other(invent, lsgc, command, plan):
    store = invent("bad", {"A": 1}) / "store"
    store.mkdir()
    (store / "plan.json").write_text(plan)
    assert "error: results/bad" in lsgc(command, "results", status=2).stderr
    invent("good", {"A": 1})
    result = lsgc(command, "results", status=1)
    assert "results/good" in result.stdout and "error: results/bad" in result.stderr
