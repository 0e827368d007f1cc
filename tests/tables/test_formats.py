"""Which reader a file gets, and what is said of the files that have none."""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.errors import InputError
from lsgc_cli.tables import limits
from lsgc_cli.tables.layout import TableFormat
from lsgc_cli.tables.readers import read_raw_table
from lsgc_cli.tables.table import Table

RECORDS = [{"size": 1.5, "label": "owl"}, {"label": "jay", "size": 2.5}, {"size": 4.5}]
ARRAY = json.dumps(RECORDS, indent=1)
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, content):
    content = content.encode() if isinstance(content, str) else content
    if name.endswith(".zip"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("records.json", content)
    else:
        Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return Path(name)


def assert_holds_the_records(path):
    data = DatasetSpec(path=path).load(Path())
    assert data.X.tolist() == [[1.5], [2.5], [4.5]]
    assert (data.y.tolist(), data.classes) == ([1, 0, -1], ["jay", "owl"])


@pytest.mark.parametrize("name", ["t.json", "t.JSON", "t.jsonl", "t.json.gz", "t.zip"])
@pytest.mark.parametrize(
    "content",
    [ARRAY, json.dumps(RECORDS), "\ufeff\r\n " + ARRAY, LINES, "\n" + LINES.replace("\n", "\r")],
    ids=["array", "array on one line", "array after spaces", "lines", "lines ending in CR"],
)
def test_json_is_an_array_of_objects_or_an_object_on_each_line(name, content):
    assert_holds_the_records(saved(name, content))


@pytest.mark.parametrize("form", ["[{},\n{}]", "{}\n{}"])
def test_half_an_emoji_is_named_with_its_row(form):
    rows = (json.dumps({"d": {"text": text}}) for text in ("ok \U0001f600", "cut \ud83d"))
    with pytest.raises(InputError, match="row 2 has half a character"):
        read_raw_table(saved("t.json", form.format(*rows)), TableFormat())


def test_an_empty_object_goes_into_parquet_as_text(lsgc):
    rows = [{"size": n, "meta": {}, "label": "ab"[n // 10]} for n in range(20)]
    said = lsgc("label", saved("t.json", json.dumps(rows)), "-o", "out.parquet").stderr
    assert "empty objects" in said and set(pd.read_parquet("out.parquet")["meta"]) == {"{}"}


def test_a_label_inside_an_object_that_is_not_used_draws_a_warning():
    rows = [{"x": n, "meta": {"label": ["owl"]}, "meta.label": "owl" * n} for n in (1, 0)]
    warnings = Table(saved("t.json", json.dumps(rows)), TableFormat(label="meta.label")).warnings()
    assert "1 label(s) inside objects, as in row 2" in warnings[0]


def test_nested_json_values_stay_as_they_are():
    raw = read_raw_table(saved("t.json", '[{"a": {"b": 1}, "c": [1, 2]}]'), TableFormat())
    assert raw.cells.loc[1].tolist() == [{"b": 1}, [1, 2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"data": RECORDS}), "a single JSON object"),
        (json.dumps({"data": RECORDS}, indent=1), "row 1 is not a whole JSON object"),
        ('[{"a": 1}, [1, 2]]', "row 2 is not a whole JSON object"),
        ('"text"', "row 1 is not a whole JSON object"),
        (ARRAY[:-5], "not one whole JSON array .*line 11"),
        ("[1, 2]\n[3, 4]\n", "not one whole JSON array"),
        ("[]", "no rows"),
        ("", "no rows"),
    ],
)
def test_other_json_is_told_what_a_table_looks_like(content, cause):
    with pytest.raises(InputError, match=f"{cause}.*an array of objects"):
        Table(saved("t.json", content), TableFormat())


@pytest.mark.parametrize("unit", ["values", "bytes of JSON", "objects in a JSON array"])
def test_a_json_array_is_refused_past_a_limit(monkeypatch, unit):
    monkeypatch.setitem(limits.LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"over the limit of 2 {unit}"):
        Table(saved("t.json", json.dumps(RECORDS)), TableFormat())


@pytest.mark.parametrize("codec", ["gzip", "snappy", "zstd"])
def test_parquet_may_be_named_after_the_compression_of_its_columns(codec):
    pd.DataFrame(RECORDS).to_parquet(path := Path(f"t.parquet.{codec}"), compression=codec)
    assert_holds_the_records(path)


def test_parquet_may_be_compressed_as_a_whole(monkeypatch):
    path = saved("t.parquet.gzip", gzip.compress(pd.DataFrame(RECORDS).to_parquet()))
    assert_holds_the_records(path)
    monkeypatch.setitem(limits.LIMITS, "bytes when unpacked", 100)
    with pytest.raises(InputError, match="over the limit"):
        Table(path, TableFormat())


@pytest.mark.parametrize("layout", [{}, {"label": "label"}])
def test_a_well_known_format_is_named_with_what_to_export(layout):
    pd.DataFrame(RECORDS).to_stata("t.dta")
    with closing(sqlite3.connect("t.sqlite")) as database:
        pd.DataFrame(RECORDS).to_sql("birds", database)
    saved("t.ris", "TY  - JOUR\nTI  - On owls\nER  - \n")
    saved("t.sav.gz", b"$FL2@(#) IBM SPSS STATISTICS".ljust(64) + b"\2\0\0\0")
    formats = {"t.dta": "Stata", "t.sqlite": "database", "t.ris": "references", "t.sav.gz": "SPSS"}
    for name, words in formats.items():
        with pytest.raises(InputError, match=f"{words}.*export.*CSV"):
            DatasetSpec(path=name, **layout).load(Path())


def test_plain_text_is_read_under_the_suffix_of_a_binary_format():
    table = Table(saved("t.dta", "size label\n1.5 owl\n2.5 jay\n"), TableFormat(label="label"))
    assert table.labels.tolist() == ["owl", "jay"]


def test_an_unknown_binary_file_is_not_only_told_to_name_an_encoding():
    with pytest.raises(InputError, match="export it from that program as CSV"):
        Table(saved("t.xyz", bytes(range(256))), TableFormat())


def test_utf16_is_read_with_the_flag_that_the_message_names_and_reads_back(lsgc):
    rows = [f"{at % 2 + at / 100}\t{('sowa', 'łoś')[at % 2] if at < 8 else ''}" for at in range(20)]
    saved("t.tsv", "\r\n".join(["size\tlabel", *rows]).encode("utf-16"))
    assert "--encoding utf-16" in lsgc("label", "t.tsv", "-o", "out.tsv", status=2).output
    lsgc("label", "t.tsv", "--encoding", "utf-16", "-o", "out.tsv")
    lsgc("label", "out.tsv", "--refill", "-o", "again.csv")
    assert pd.read_csv("again.csv", encoding="utf-16")["label"].tolist() == ["sowa", "łoś"] * 10
