"""Passwords on a command line, as a shell takes it or as Python prints its list of words."""

import re
from collections.abc import Iterator

from apps.redaction.detect.command_arguments import CUES, NAMES_A_THING, PROGRAM, PROGRAM_FOLDER, Extent, secrets_in
from apps.redaction.recognizers.cues import Cues, before
from apps.redaction.spans import Entity, Span

_CUES = Cues([CUES])
_ESCAPES = r"\\{0,7}+"  # before a quote, in text that was escaped and then cut short
_NAME = re.compile(
    rf"(?<![\w.-])(?:{PROGRAM.pattern}|docker|podman|az|oc)(?=[ \t]|{_ESCAPES}['\"],)(?:{_ESCAPES}['\"](?=,))?"
)
_GAP = (
    r"(?:[ \t]|[\\^`]\r?\n|\r?\n(?=[ \t]{1,40}--?\w))++"  # an indented option continues a line that lost its backslash
    rf"|(?<=['\"]),\s{{0,40}}+(?={_ESCAPES}['\"])"  # in a list
    r"|(?<=['\"])(?=[/?$])|(?=['\"][\w$/])"  # between the pieces of `"$HOST"/orders`
)
_WORD = re.compile(
    rf"(?:{_GAP})(?:(?P<prefix>-\w|[\w.-]{{1,80}}+[=:]|['\"][\w.@$-]{{1,80}}+['\"]:)?(?P<quote>{_ESCAPES}['\"`])"
    r"(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\0])){0,4096}+)(?P=quote)"
    rf"|(?![|&;#])['\"]?(?P<bare>[^\s\0'\"`]+?)(?=;?(?:[\s\0`]|\Z)|{_ESCAPES}['\"]))"
)
# JSON is read apart from the text around it, so what follows `curl -d '{...}` is a text that starts with a quote.
_AFTER_BODY = re.compile(r"\0\n['\"](?=\s)")
_LAST_WORD = re.compile(r"(?<!\S)(\S+) \Z")
_NEARBY = 16  # characters read before the program's name
_PROSE = 4  # plain words in a row, after which this is a sentence and no longer a command


def find(text: str) -> Iterator[Span]:
    read_to = 0
    for _, start in _CUES.find(text):
        if start < read_to or not (name := _NAME.match(text, start)) or not _is_command_word(text, start):
            continue
        extents = list(_words(text, name.end()))
        read_to = extents[-1][1] if extents else name.end()
        yield from _in_command(text, name[0].rstrip("\\'\""), extents)
    for rest in _AFTER_BODY.finditer(f"\0\n{text}"):
        yield from _in_command(text, "curl", list(_words(text, rest.start() + 1)))


def _in_command(text: str, program: str, extents: list[Extent]) -> Iterator[Span]:
    words = [text[slice(*extent)] for extent in extents]
    for index, (start, end) in secrets_in([program, *words]):
        offset = extents[index - 1][0]
        yield Span(offset + start, offset + end, Entity.SECRET)
    for (offset, _), word in zip(extents, words, strict=True):
        if " " in word:  # a quoted command, as in `docker exec db sh -c 'mysql ...'`
            yield from (Span(offset + span.start, offset + span.end, span.entity) for span in find(word))


def _is_command_word(text: str, start: int) -> bool:
    left = before(text, start, _NEARBY)
    if left.endswith(("/", "\\")):
        return bool(PROGRAM_FOLDER.search(left.rpartition(" ")[2]))
    previous = _LAST_WORD.search(left)
    return not previous or not NAMES_A_THING.fullmatch(previous[1])


def _words(text: str, position: int) -> Iterator[Extent]:
    plain = 0
    while word := _WORD.match(text, position):
        is_plain = word["bare"] and word["bare"].isalpha() and not PROGRAM.fullmatch(word["bare"])
        plain = plain + 1 if is_plain else 0
        if plain > _PROSE:
            return
        position = word.end()
        yield (word.start("prefix"), position) if word["prefix"] else word.span("bare" if word["bare"] else "quoted")
