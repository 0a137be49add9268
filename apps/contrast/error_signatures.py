"""Reduces an error to what is the same each time that it happens."""

import re
from collections.abc import Collection
from http import HTTPStatus
from typing import NamedTuple

from apps.core.text import one_line
from apps.detection import errors
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features.error_lines import CHUNK, QUOTED, VARIES

MASK = "…"
READ_CHARACTERS, SHOWN_CHARACTERS = 400, 90
COMPARED_WORDS = 12
# With this many words, a message tells more than its type, which one framework keeps, one wraps and one drops.
TELLING_WORDS = 3

TYPE = re.compile(r"(?:\w+\.)*([A-Z][a-z0-9]*(?:[A-Z][a-z0-9]*)+|Exception|Error|Timeout)(?::\s*|$)")
PLAIN_TYPES = {"Error", "Exception"}
WORD = re.compile(r"[^\W\d]\w*|\b\d{3}\b")
VAGUE_WORDS = {"error", "failed", "failure", "fail", "assert", "no", "message", "unknown", "an", "occurred", "none"}
# In these, the quoted word is a name in the program and not a value of this run.
ABOUT_A_NAME = re.compile(
    r"key|attribute|module|import|column|field|argument|parameter|propert|tool|function|table|defined|type",
    re.IGNORECASE,
)
STATUSES = {str(status.value) for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST}
ABOUT_HTTP = re.compile(r"http|status|code|respon|return|answer|server|client|gateway|request|api", re.IGNORECASE)
COUNTED = re.compile(
    r"(?:\b(?:row|line|item|index|id|page|position|column|port|of|after|in|than)|[$#=])\W{0,2}\Z", re.I
)
UNIT = re.compile(r" ?(?:m?s|sec|min|bytes|[kmg]b|tokens|char|rows|items|%|[!=]=)(?:onds|utes|acters)?(?!\w)", re.I)


class Signature(NamedTuple):
    type: str  # empty if it names none
    message: str  # with what varies masked

    @property
    def words(self) -> list[str]:
        return WORD.findall(self.message.lower())[:COMPARED_WORDS]

    @property
    def is_vague(self) -> bool:
        return VAGUE_WORDS.issuperset(self.words)

    @property
    def key(self) -> tuple[str, str]:
        return self.type, "" if self.is_vague else " ".join(word.removesuffix("s") for word in self.words)

    def __str__(self) -> str:
        message = "" if self.is_vague else f"“{one_line(self.message, SHOWN_CHARACTERS)}”"
        return ": ".join(filter(None, [self.type and f"`{self.type}`", message]))


def of_crash(error: str, values: Collection[str] = ()) -> Signature:
    """`values` are known to be this run's own."""
    line, name = errors.message(error)[:READ_CHARACTERS].strip(), ""
    while found := TYPE.match(line):  # the innermost type is the cause
        line, name = line[found.end() :], name if found[1] in PLAIN_TYPES else found[1]
    line = PLACEHOLDER.sub("0", line)
    if not ABOUT_A_NAME.search(name + QUOTED.sub("", line)):
        line = QUOTED.sub(MASK, line)
    masked = CHUNK.sub(lambda chunk: _masked(chunk, values), line)
    return Signature(name, re.sub(rf"{MASK}(?:\W{{0,3}}{MASK})+", MASK, masked).replace("`", "'").rstrip(". "))


def of_tool(error: str, values: Collection[str]) -> Signature:
    signature = of_crash(error, values)
    return signature._replace(type="") if len(signature.words) >= TELLING_WORDS else signature


def _masked(chunk: re.Match[str], values: Collection[str]) -> str:
    word = chunk[0].rstrip(".:!?")
    if word in values or (VARIES.search(word) and not _is_status(word, chunk)):
        return MASK + chunk[0][len(word) :]
    return chunk[0]


def _is_status(word: str, chunk: re.Match[str]) -> bool:
    line, number = chunk.string, word.rpartition(":")[2]
    before = line[max(0, chunk.start() - 20) : chunk.start()]
    if number not in STATUSES or UNIT.match(line, chunk.end()):
        return False
    if ABOUT_HTTP.search(before[-14:]) or HTTPStatus(int(number)).phrase.lower() in line.lower():
        return not COUNTED.search(before.rstrip("= "))
    is_alone = sum(other.strip(".:").isdigit() for other in CHUNK.findall(line)) == 1
    return not COUNTED.search(before) and (is_alone or not before or bool(ABOUT_HTTP.search(line)))
