"""Cells that their column's header labels: in psql, MySQL, Markdown and CSV output, and in SQL's INSERT."""

import re
from collections.abc import Iterable, Iterator, Sequence

from apps.redaction.detect.labels import Label, label_of
from apps.redaction.normalize.scripts import UNSPACED
from apps.redaction.spans import Span

_NAME = rf"""[*`"]{{0,2}}+[A-Za-z_{UNSPACED}][A-Za-z_ .{UNSPACED}-]{{0,40}}+\d?[*`"]{{0,2}}+"""
_RULE_LINE = r"[ |+:-]{0,20}?---[ |+:=-]*+"
_HEADER = re.compile(
    # With spaces around its bars, a header needs a rule below it: `| password | text |` is as likely a row.
    rf"(?m)^(?:(?P<ruled>[ |] *+{_NAME}(?: *+\| *+{_NAME})*+[ |]*+|{_NAME}(?: *+\| *+{_NAME})++ *+)\r?\n{_RULE_LINE}"
    rf"|(?P<plain>{_NAME}(?P<delimiter>[,;\t|]){_NAME}(?:(?P=delimiter){_NAME})*+))\r?$"
)
_ROW = re.compile(r"\n([^\r\n\0]++)\r?")
_CELLS = {
    delimiter: re.compile(rf'(?:^|(?<=[{delimiter}])) *+(?:"((?:[^"]|"")*+)" *+(?![^{delimiter}])|([^{delimiter}]*+))')
    for delimiter in ",;\t|"
}

_INSERT = re.compile(r"\((?P<columns>[\w\s,`\"\[\]]{1,2000}+)\)\s{0,40}+(?i:values)")
_OPENING = re.compile(r"[\s,]{0,80}+\(")
_SQL_VALUE = re.compile(
    r"\s{0,80}+(?:[NE]?'((?:[^'\\\0]|\\.|''){0,4096}+)'(?:::\w+)?|\"([^\"\0]{0,4096}+)\"|(\d++)(?=\s*+[,)])"
    r"|(?:[^,()'\0]|\((?:[^()\0]|\([^()\0]{0,200}+\)){0,200}+\)){1,200}+)\s{0,80}+(?P<end>[,)])"
)

Cell = tuple[int, int] | None


def find(text: str) -> Iterator[Span]:
    yield from _printed(text)
    yield from _inserted(text)


def _printed(text: str) -> Iterator[Span]:
    position = 0
    while header := _HEADER.search(text, position):
        delimiter = header["delimiter"] or "|"
        labels = [label_of(name) for name in (header["ruled"] or header["plain"]).split(delimiter)]
        position = header.end()
        while row := _ROW.match(text, position):
            cells = [_extent(cell, row.start(1)) for cell in _CELLS[delimiter].finditer(row[1])]
            if len(cells) != len(labels) or (len(cells) == 1 and not row[1].startswith(" ")):
                break
            yield from _labelled(text, labels, cells)
            position = row.end()


def _inserted(text: str) -> Iterator[Span]:
    for statement in _INSERT.finditer(text):
        labels = [label_of(name) for name in statement["columns"].split(",")]
        position = statement.end()
        while any(labels) and (opening := _OPENING.match(text, position)):
            cells, position = _sql_row(text, opening.end())
            yield from _labelled(text, labels, cells)


def _sql_row(text: str, position: int) -> tuple[list[Cell], int]:
    """The literals of one row, with None for an expression or a parameter, and where the row ends."""
    cells: list[Cell] = []
    while value := _SQL_VALUE.match(text, position):
        cells.append(next((value.span(group) for group in (1, 2, 3) if value[group]), None))
        position = value.end()
        if value["end"] == ")":
            break
    return cells, position


def _extent(cell: re.Match[str], offset: int) -> Cell:
    start, end = cell.span(cell.lastindex or 0)
    return offset + start, offset + end


def _labelled(text: str, labels: Sequence[Label | None], cells: Iterable[Cell]) -> Iterator[Span]:
    for label, cell in zip(labels, cells, strict=False):
        if label and cell:
            yield from label.in_value(text, *cell)
