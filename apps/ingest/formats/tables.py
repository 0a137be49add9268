"""CSV, Parquet and pandas' JSON to records, one for each row, for any reader. Empty cells are left out."""

import contextlib
import csv
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from apps.core import allowance, json_text, limits
from apps.core.compression import Budget
from apps.core.errors import TooLarge, Unreadable
from apps.core.text import as_text, counted
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, parquet, reprs
from apps.ingest.formats.reading import Reading, Record

NO_LAST_BREAK = "A CSV file does not end with a line break. If it was cut off, the end of it is missing."
CUT_CELL = (
    "A table has a cell that is cut off or damaged, so it was kept as text. Excel cuts cells at 32,767 characters."
)

PARQUET_MARK = b"PAR1"
PARQUET_SECONDS = 40
PARQUET_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}

DELIMITERS = ",;\t|"
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
COLUMN_NAME = re.compile(r"(?:[^\s\"{}<>=]{1,100}(?: [^\s\"{}<>=]{1,40}){0,4})?")
SAMPLE_LENGTH, SAMPLE_ROWS = 200_000, 12
SURE_WIDTH = 6  # so many names in a row are a header, whatever follows
EXCEL_CELL_LENGTHS = range(32_750, 32_768)

OPENS_CONTAINER = re.compile(r"\s*[\[{]")
OPENS_DATA = re.compile(r"[\s\[]*\{\s*['\"]")
# One of these stands for an empty cell if it is in several columns. In one, it may be what was said.
NULL_COLUMNS = 3
NULLS = frozenset({"nan", "NaN", "NaT", "None", "null", "NULL", "<NA>", "N/A", "NA", "#N/A", "\\N"})

csv.field_size_limit(2**31 - 1)  # one cell can hold a whole trace


class Table(NamedTuple):
    columns: list[str]
    rows: list[Record]


class Header(NamedTuple):
    delimiter: str
    position: int  # a title may stand above it
    names: list[str]


def of_parquet(data: bytes, name: str, reading: Reading, budget: Budget) -> Table:
    damaged = Unreadable(f"{name} is a Parquet file, but is damaged or cut off.")
    if not data.endswith(PARQUET_MARK):
        raise damaged
    allowance.require(budget.bytes_left)  # its size is known only once it has been read
    budget.spend(limits.MB)  # for the process, so that an archive cannot start thousands
    command = [sys.executable, "-P", parquet.__file__, str(budget.bytes_left)]
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=PARQUET_SECONDS, env=os.environ | PARQUET_ENVIRONMENT
        )
    except subprocess.TimeoutExpired:
        budget.bytes_left = 0
        raise TooLarge(f"{name} takes longer to read than the limit of {PARQUET_SECONDS} seconds.") from None
    budget.spend(budget.bytes_left + 1 if done.returncode == parquet.TOO_LARGE else len(done.stdout))
    if done.returncode:
        raise damaged
    lines = json_text.documents(done.stdout, name) if done.stdout else ()
    rows = [Record(f"{name}, row {number}", loose.without(row)) for number, row in lines]
    return _table(list(dict.fromkeys(column for _, row in rows for column in row)), rows, reading)


def header_of(text: str) -> Header | None:
    """None unless the text is a CSV file."""
    found = filter(None, (_header(text[:SAMPLE_LENGTH], delimiter) for delimiter in DELIMITERS))
    return max(found, key=lambda header: len(header.names), default=None)


def of_csv(text: str, header: Header, name: str, reading: Reading) -> Table:
    objects, rows = sum(map(text.count, "{[(")), []
    lines = islice(enumerate(_rows(text, header.delimiter, strict=True), 1), header.position + 1, None)
    number, width = header.position + 1, len(header.names)
    try:
        for number, cells in lines:
            if objects + number > limits.MAX_JSON_OBJECTS:
                raise TooLarge(
                    f"{name} has more rows, objects and lists than the limit of {limits.MAX_JSON_OBJECTS:,}."
                )
            if not any(map(str.strip, cells)) or cells == header.names:  # files joined with `cat` repeat it
                continue
            if len(cells) < width or any(cells[width:]):
                counts = f"{counted(len(cells), 'cell')} where the header has {width}"
                reading.refuse(Unreadable(f"{name}, row {number} has {counts}, so it is damaged or cut off."))
            else:
                pairs = ((column, cell) for column, cell in zip(header.names, cells, strict=False) if column and cell)
                rows.append(Record(f"{name}, row {number}", {key: json_text.mend_text(cell) for key, cell in pairs}))
    except csv.Error:
        fault = "has a quote that does not close its cell, so the file is damaged or cut off, and was read no further"
        reading.refuse(Unreadable(f"{name}, row {number + 1} {fault}."))
    else:
        reading.warn(NO_LAST_BREAK, not text.endswith(("\n", "\r")))
    reading.warn(CUT_CELL, sum(len(cell) in EXCEL_CELL_LENGTHS for _, row in rows for cell in row.values()) > 0)
    return _table(list(dict.fromkeys(filter(None, header.names))), _without_nulls(rows), reading)


def rows_of_frame(value: Json) -> list[JsonObject]:
    """`DataFrame.to_json` writes column by column unless it is told otherwise."""
    if not isinstance(value, dict):
        return []
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(as_text, names), row, strict=False)) for row in data]
    index: Json = next(iter(value.values()), {})
    if len(value) > 1 and all(isinstance(cells, dict) and cells.keys() == index.keys() for cells in value.values()):
        return [{column: cells[key] for column, cells in value.items()} for key in index]
    return []


def _rows(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = (line[0] for line in LINE.finditer(text))
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)


def _header(sample: str, delimiter: str) -> Header | None:
    rows: list[list[str]] = []
    with contextlib.suppress(csv.Error):
        rows += islice(_rows(sample, delimiter), SAMPLE_ROWS)
    widest = max((sum(map(bool, row)) for row in rows), default=0)
    for position, row in enumerate(rows):
        names = [cell.strip().lstrip("\ufeff") for cell in row]
        named = sum(map(bool, names))
        if named > max(1, widest / 2):
            widths = [len(row) for row in rows[position + 1 :] if row]
            is_regular = named >= SURE_WIDTH or 2 * widths.count(len(row)) > len(widths)
            is_markdown = delimiter == "|" and not (names[0] or names[-1])
            is_header = is_regular and not is_markdown and all(map(COLUMN_NAME.fullmatch, names))
            return Header(delimiter, position, names) if is_header else None
    return None


def _without_nulls(rows: list[Record]) -> list[Record]:
    seen = {(cell, column) for _, row in rows for column, cell in row.items() if cell in NULLS}
    nulls = {word for word, columns in Counter(word for word, _ in seen).items() if columns >= NULL_COLUMNS}
    return [Record(place, {column: cell for column, cell in row.items() if cell not in nulls}) for place, row in rows]


def _table(columns: list[str], rows: list[Record], reading: Reading) -> Table:
    """A column holds objects and lists, as JSON or as Python prints them, if none of its cells is other text."""
    texts = {
        column
        for _, row in rows
        for column, cell in row.items()
        if not (isinstance(cell, str) and OPENS_CONTAINER.match(cell))
    }
    for _, row in rows:
        for column in [column for column in row if column not in texts]:
            row[column] = cell = _container(row[column])
            reading.warn(CUT_CELL, isinstance(cell, str) and bool(OPENS_DATA.match(cell)))
    return Table(columns, [Record(place, loose.without(row)) for place, row in rows])


def _container(cell: str) -> Json:
    return reprs.parsed(cell) if (value := json_text.embedded(cell)) is cell else value
