import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lsgc_cli.report import canvas


def test_groups_are_written_described_and_drawn(tmp_path, monkeypatch, rng, lsgc, read):
    monkeypatch.chdir(tmp_path)
    figures, render = [], canvas.render
    monkeypatch.setattr(canvas, "render", lambda *given: figures.append(given[0]) or render(*given))
    kind = (np.arange(150) % 3 == 0).astype(int)
    table = pd.DataFrame(
        {"mass": rng.normal(50 + 30 * kind, 2).round(1), "age": rng.normal(9, 1, 150).round(1)}
    )
    table.assign(coat=np.array(["brown", "white"])[kind]).to_csv("a.csv", index=False)
    said = lsgc("group", "a.csv", "-o", "out.csv", "--plot", "map.png").stdout
    out = read("out.csv")
    assert (
        list(out) == ["mass", "age", "coat", "label_group", "label_row"]
        and (out["label_group"] == (kind + 1).astype(str)).all()
    )
    second = said.partition("Group 2: 50 rows")[2]
    assert "mass high" in second and "coat white (100%" in second and "age" not in second
    assert "no clear" not in said
    assert [len(dots.get_offsets()) for dots in figures[0].axes[0].collections] == [100, 50]
    assert lsgc("group", "out.csv", "-o", "again.csv").stdout == said
    assert (
        "200 groups are more"
        in lsgc("group", "a.csv", "--groups=200", "-o", "x.csv", status=2).stderr
    )
    too_many = lsgc("group", "a.csv", "--groups=501", "-o", "x.csv", status=2)
    assert "must be from 1 to 500" in too_many.stderr
    assert "`lsgc group`" in lsgc("init", "--data=a.csv", "--task=clustering", status=2).stderr


def test_texts_are_told_apart_by_words_and_a_cloud_is_called_one(tmp_path, monkeypatch, rng, lsgc):
    monkeypatch.chdir(tmp_path)
    topics = [["card", "lost", "stolen", "block"], ["refund", "money", "back", "shop"]]
    texts = [
        f"please help {' '.join(rng.choice(topics[n % 2], 3 + n % 3))} {n}" for n in range(120)
    ]
    pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
    said = lsgc("group", "texts.csv", "--groups=2", "-o", "out.csv").stdout
    words = [set(line[8:].split(", ")) for line in said.splitlines() if line.startswith("  text: ")]
    assert sorted(words, key=min) == [set(topics[1]), set(topics[0])]
    pd.DataFrame(rng.normal(size=(500, 3)), columns=list("abc")).to_csv("cloud.csv", index=False)
    assert "no clear groups" in lsgc("group", "cloud.csv", "-o", "out.csv").stdout


@pytest.mark.parametrize(
    "topics",
    [
        pytest.param(["क्रिकेट खिलाड़ी मैदान", "बारिश मौसम तूफ़ान"], id="Hindi"),
        pytest.param(["กีฬา ผู้เล่น ฟุตบอล", "น้ำท่วม พายุ ฤดูฝน"], id="Thai"),
        pytest.param(["كِتَاب مَدْرَسَة قَلَم", "مَطَر سَحَاب شَمْس"], id="Arabic with vowels"),
        pytest.param(["می\u200cروم خانه\u200cها کتاب", "باران ابر خورشید"], id="Persian"),
        pytest.param(
            ["e\u0301le\u0300ve e\u0301cole ọ̀rọ̀", "me\u0301te\u0301o pluie vent"], id="NFD"
        ),
    ],
)
def test_words_with_combining_marks_are_shown_whole(tmp_path, monkeypatch, rng, lsgc, topics):
    monkeypatch.chdir(tmp_path)
    texts = [f"{' '.join(rng.choice(topics[n % 2].split(), 4))}, {n}" for n in range(80)]
    pd.DataFrame({"text": texts}).to_csv("texts.csv", index=False)
    said = lsgc("group", "texts.csv", "--groups=2", "-o", "out.csv").stdout
    shown = {frozenset(words.split(", ")) for words in re.findall("  text: (.*)", said)}
    assert shown == {frozenset(unicodedata.normalize("NFC", topic).split()) for topic in topics}


def test_coarser_and_finer_groupings_are_offered(tmp_path, monkeypatch, digit, lsgc):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(digit.X[:500]).add_prefix("p").to_csv("a.csv", index=False)
    said = lsgc("group", "a.csv", "-o", "out.csv").stdout
    count = said.count("typical:")
    coarser, finer = re.search(r"Coarser: --groups (\d+)\. Finer: --groups (\d+)\n", said).groups()
    assert int(coarser) < count < int(finer)
    said = lsgc("group", "a.csv", f"--groups={finer}", "-o", "finer.csv").stdout
    assert said.count("typical:") == int(finer) and f"Coarser: --groups {count}." in said
    said = lsgc("group", "a.csv", "--groups=2", "-o", "two.csv").stdout
    assert "Coarser" not in said and "\nFiner: --groups " in said


def test_named_classes_are_remembered_and_others_queried(truth, lsgc, monkeypatch, caplog):
    Path("classes.txt").write_text("\ufeffcat: a small feline\r\ndog\r\n\r\nfox\r\n", "utf-8")
    said = lsgc("label", "a.csv", "--classes=classes.txt", "-o", "out.csv").stderr
    assert "'eel' is not among the named classes" in caplog.text and "no row gets them: fox" in said
    replies = iter(["foxx", "fox", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(replies))
    asked = lsgc("suggest", "out.csv", "--ask", "-o", "asked.csv").stdout
    assert (
        "'foxx' is not among the named classes, but 'fox' is" in asked and "New class" not in asked
    )


def test_names_with_joiners_and_wide_spaces_are_taken_in_the_terminal(
    truth, lsgc, monkeypatch, read
):
    names = ["می\u200cروم", "山田\u3000太郎"]
    replies = iter([*names, "bell\a", "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(replies))
    asked = lsgc("suggest", "a.csv", "--ask", "-o", "asked.csv").stdout
    assert set(read("asked.csv")["label"]) == {"", "cat", "dog", "eel", *names}
    assert asked.count("printable characters") == 1
