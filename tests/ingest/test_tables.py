import csv
import sqlite3
from datetime import UTC, datetime
from uuid import UUID

import numpy
import pyarrow
import pytest

from apps.core import limits
from apps.core.errors import Invalid, TooLarge, Unreadable
from apps.ingest.formats import reprs, stores, tables
from apps.ingest.formats.detect import read_body
from tests.support.kilns import STEPS, as_csv, as_parquet, phoenix_rows, steps, told
from tests.support.samples import only_run

ROWS = phoenix_rows()
CSV = as_csv(ROWS)

SAVED = {
    "semicolons": as_csv(ROWS, delimiter=";"),
    "tabs in UTF-16": as_csv(ROWS, delimiter="\t").decode().encode("utf-16"),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "carriage returns": as_csv(ROWS, lineterminator="\r"),
    "Excel's first line": b"\xef\xbb\xbfsep=,\r\n" + CSV,
    "a title and empty rows": b"Spans of Monday,,,\n\n" + CSV + b",,,\n\n",
    "an index": as_csv([{"": number} | row for number, row in enumerate(ROWS)]),
    "two files joined": as_csv(ROWS[:2]) + as_csv(ROWS[2:]),
    "a huge cell": as_csv([row | {"note": "x\n" * 200_000} for row in ROWS]),
    "a word for empty cells": as_csv([{column: cell or "NULL" for column, cell in row.items()} for row in ROWS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_file_gives_the_same_steps_however_it_was_saved(way):
    assert steps(only_run(SAVED[way])) == STEPS


def test_a_table_is_given_to_any_reader():
    messages = [{"role": "user", "content": "[1, 2]"}, {"role": "assistant", "content": "None"}]
    for rows in (messages, [{"id": "a", "messages": messages}]):
        assert steps(only_run(as_csv(rows))) == [("agent.step", "[1, 2]"), ("agent.step", "None")]


def test_a_csv_file_that_is_cut_off_says_so():
    assert "row 5 has 1 cell where the header has" in told(as_csv(ROWS[:3]) + b"a0a0")[0]
    assert "row 5 has a quote that does not close" in told(as_csv(ROWS[:3]) + b'a0a0,"stu')[0]
    assert tables.NO_LAST_BREAK in told(CSV.rstrip())
    assert told(as_csv(ROWS[:3])) == [stores.PARTIAL]


@pytest.mark.parametrize("cell", ["[{'message.role': 'user', 'mess", "x" * 32_767], ids=["a list", "text"])
def test_a_cell_that_is_cut_off_is_warned_of(cell):
    assert tables.CUT_CELL in told(as_csv([ROWS[0] | {"attributes.llm.tools": cell}, *ROWS[1:]]))


def test_an_unknown_table_is_refused_once_with_its_columns_and_the_nearest_format():
    with pytest.raises(Invalid, match=r"is a table.*columns are: name, span_kind\. The nearest formats are: Phoenix"):
        read_body(as_csv([{"name": "a", "span_kind": "LLM"}] * 2 * limits.MAX_BAD_RECORDS))


def test_a_csv_file_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_OBJECTS", 100)
    with pytest.raises(TooLarge, match="more rows"):
        read_body(b"a,b\n" + b"1,2\n" * 100)


@pytest.mark.parametrize("times", [5, 2000])
def test_a_small_parquet_file_that_inflates_is_refused(monkeypatch, times):
    monkeypatch.setattr(limits, "MAX_INFLATED_MB", 4)
    cells = pyarrow.DictionaryArray.from_arrays([0] * times, ["x" * times * 10_000 + "x" * limits.MB])
    data = as_parquet({"a": cells}, compression="zstd", store_schema=False, dictionary_pagesize_limit=2**30)
    assert len(data) < 10_000
    with pytest.raises(TooLarge, match="inflates past"):
        read_body(data)


def test_a_damaged_parquet_file_is_refused():
    with pytest.raises(Unreadable, match="Parquet file, but is damaged"):
        read_body(b"PAR1" + bytes(20) + b"PAR1")


def test_what_python_prints_is_read_back():
    plain = {"a": [None, True, -1.5e-07, 3, {}], "it's": 'say "\\d"\n\x1b é 失 😀 \u200b'}
    assert reprs.parsed(repr(plain)) == plain
    typed = [UUID(int=0), float("nan"), (1, 2), datetime(2026, 1, 5, 10, tzinfo=UTC), numpy.array([{"a": 1}, {"b": 2}])]
    read = [str(UUID(int=0)), None, [1, 2], "2026-01-05T10:00:00.000000", [{"a": 1}, {"b": 2}]]
    assert reprs.parsed(repr(typed)) == read
    assert reprs.parsed("[Feedback(name='a', kind=<Kind.A: 1>)]") == [{"name": "a", "kind": "<Kind.A: 1>"}]


@pytest.mark.parametrize(
    "text", ["[INFO]", "[1] and so on", "{'a': 1", "{'a': }", "[1)", r"['\d']", "[" * 999, "{a: 1}"]
)
def test_other_text_stays_as_it_is(text):
    assert reprs.parsed(text) == text


def database():
    with sqlite3.connect(":memory:") as connection:
        connection.execute("create table runs (id)")
        return connection.serialize()


STRANGERS = {
    "Markdown": b"# A run\n\n| step | said |\n|---|---|\n| 1 | Hi |\n",
    "an HTML page": b"<!DOCTYPE html>\n<html><body>Sign in, please</body></html>",
    "XML": b"<?xml version='1.0'?><run/>",
    "a PDF document": b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n",
    "an SQLite database": database(),
    "plain text": b"[INFO] The agent started, and then it stopped.\nIt did not say why.\n",
    "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
}


@pytest.mark.parametrize("kind", STRANGERS)
def test_another_kind_of_file_is_refused_by_what_it_seems_to_be(kind):
    with pytest.raises(Unreadable, match=f"seems to be {kind}"):
        read_body(STRANGERS[kind])


@pytest.mark.parametrize("data", [b'{"a": 1,\n"b" 2}', b'x\n"messages": [1, 2],\n"b": [3, 4]}'])
def test_broken_json_keeps_its_line_and_column(data):
    with pytest.raises(Unreadable, match=r"not valid JSON: .* at line \d, column \d"):
        read_body(data)
