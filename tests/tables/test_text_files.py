"""Lists of texts, the headers of surveys, and cells at the edges of blocks."""

import csv
from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli.tables import delimited
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.raw_table import HEAD_ROWS
from lsgc_cli.tables.readers import read_raw_table
from lsgc_cli.tables.table import Table
from lsgc_cli.tables.writers import write_table

PLAIN = ["My card was charged twice", "The parcel never came", "I cannot log in at all"]
PUNCTUATED = [
    "My card was charged twice, and nobody answers",
    "It cost 1,200 euros, came late, and was broken; send another one",
    '"Sorry" is all that they say, every single time',
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(lines, name="t.txt"):
    Path(name).write_text("".join(line + "\n" for line in lines), "utf-8")
    return Path(name)


@pytest.mark.parametrize(
    "texts",
    [
        PLAIN,
        PLAIN + PUNCTUATED,
        PUNCTUATED * 2 + PLAIN[:1],
        PLAIN * 30 + PUNCTUATED,
        [text.replace(" ", "\xa0") for text in PLAIN + PUNCTUATED],
        ["My card\ufeff was charged twice", *PLAIN],
    ],
    ids=[
        "no commas",
        "some commas",
        "mostly commas",
        "late commas",
        "no-break spaces",
        "a mark within a line",
    ],
)
def test_each_line_of_a_list_is_one_text(texts):
    raw = read_raw_table(saved(texts), TableFormat(header=False))
    assert raw.cells.to_numpy().tolist() == [[text] for text in texts]
    assert len(raw.warnings) == any("," in text for text in texts[:HEAD_ROWS])
    raw = read_raw_table(saved(texts), TableFormat())
    assert raw.header == texts[:1] and "--no-header" in raw.warnings[0]


@pytest.mark.parametrize("name", ["text", "Customer comment", "review_body"])
def test_a_short_name_over_texts_draws_no_warning(name):
    raw = read_raw_table(saved([name, *PLAIN, *PUNCTUATED]), TableFormat())
    assert (raw.header, len(raw.cells), raw.warnings) == ([name], 6, [])


@pytest.mark.parametrize("output", ["out.txt", "out.csv", "out.xlsx"])
def test_a_list_of_texts_reads_back_with_its_labels(output):
    texts, layout = PLAIN + PUNCTUATED, TableFormat(header=False, label="label")
    table = Table(saved(texts), layout, label_optional=True)
    columns = {"label": ["card", *[""] * 5], "label_next": ["", 1, *[""] * 4]}
    write_table(table, Path(output), columns)
    after = Table(Path(output), layout)
    assert after.features["1"].tolist() == texts and after.labels[0] == "card"


def test_lines_that_all_have_one_comma_name_the_flag_that_keeps_them_whole():
    texts = [f"{text}, as I told you" for text in PLAIN]
    raw = read_raw_table(saved(texts), TableFormat(header=False))
    assert len(raw.header) == 2 and r"--separator '\t'" in raw.warnings[0]
    raw = read_raw_table(saved(texts), TableFormat(header=False, separator=r"\t"))
    assert raw.cells[0].tolist() == texts


@pytest.mark.parametrize("separator", [",", ", ", "; ", "\t"])
def test_a_table_of_texts_with_missing_labels_is_no_list(separator):
    lines = [f"text{separator}label", f"{PLAIN[0]}{separator}lost card", *PLAIN, *PLAIN]
    if separator == "; ":
        lines[2:] = [f"{line}; " for line in lines[2:]]
    assert Table(saved(lines), TableFormat()).labels.tolist() == ["lost card", *[""] * 6]


NAMES = ["ResponseId", "Q1", "Q2"]
QUESTIONS = ["Response ID", "What went wrong?", "Which team should answer?"]
IMPORT_IDS = ['{"ImportId":"_recordId"}', '{"ImportId":"QID1_TEXT"}', '{"ImportId":"QID2"}']
ANSWERS = [[f"R_{at}", PLAIN[at % 3], ("cards", "post", "")[at % 3]] for at in range(9)]


def survey(rows):
    with open("survey.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return Table(Path("survey.csv"), TableFormat(label="Q2"))


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet", "out.jsonl"])
def test_a_surveys_further_headers_are_kept_and_never_used(output):
    table = survey([NAMES, QUESTIONS, IMPORT_IDS, *ANSWERS])
    assert table.cells.to_numpy().tolist() == ANSWERS
    write_table(table, Path(output), {"Q2": ["post"] * 9, "score": [0.5] * 9})
    after = Table(Path(output), TableFormat(label="Q2"))
    assert after.labels.tolist() == ["post"] * 9
    headers = after.raw.cells.iloc[:2]
    assert headers.iloc[:, :3].to_numpy().tolist() == [QUESTIONS, IMPORT_IDS]
    assert all(pd.isna(cell) or cell == "" for cell in headers[3])


@pytest.mark.parametrize(
    "rows",
    [
        [*ANSWERS[:4], QUESTIONS, IMPORT_IDS, *ANSWERS[4:]],
        [*ANSWERS[:4], IMPORT_IDS, *ANSWERS[4:]],
        [IMPORT_IDS, *ANSWERS],
        ANSWERS,
    ],
    ids=["moved by sorting", "only the ids, moved", "only the ids", "none"],
)
def test_only_a_surveys_headers_are_left_out(rows):
    assert survey([NAMES, *rows]).cells.to_numpy().tolist() == ANSWERS


def test_questions_without_import_ids_are_known_by_the_names_that_they_repeat():
    rows = [["UserLanguage", *NAMES], ["User Language", *QUESTIONS]]
    assert len(survey(rows + [["EN", *answer] for answer in ANSWERS]).cells) == 9


def test_data_that_holds_json_is_no_header():
    rows = [[f'{{"ImportId": {at}}}', f'{{"ImportId": "x{at}"}}', "post"] for at in range(4)]
    assert len(survey([NAMES, *rows]).cells) == 4
    assert len(survey([NAMES, ANSWERS[0], [IMPORT_IDS[0], "a text", "post"]]).cells) == 2


@pytest.mark.parametrize("spare", ["", ","], ids=["even rows", "rows with a spare cell"])
def test_a_quoted_line_break_survives_the_edge_of_a_block(monkeypatch, spare):
    cells = [f"{'x' * (at % 5)}\r\n{at}" for at in range(40)]
    rows = "".join(f'"{cell}",owl{spare}\r\n' for cell in cells)
    Path("t.csv").write_bytes(f"text,label\r\n{rows}".encode())
    for size in range(24, 48):
        monkeypatch.setattr(delimited, "BLOCK", size)
        monkeypatch.setattr(delimited, "_LONGEST_ROW", size)
        assert read_raw_table(Path("t.csv"), TableFormat()).cells[0].tolist() == cells, size
