"""Values that an error repeats: the input that a validator refused, and the key that a service would not take."""

import re
from collections.abc import Callable, Iterator

from apps.redaction.detect.credential_checks import OPAQUE_ID, looks_random
from apps.redaction.detect.labels import key_of_location, label_of
from apps.redaction.normalize.words import fold
from apps.redaction.recognizers.cues import Cues, after, before
from apps.redaction.spans import Entity, Span

_Q = r"""\\{0,7}+["'`]"""
_QUOTED = rf"(?:SecretStr\(|b)?(?P<quote>{_Q})(?P<value>(?:(?!(?P=quote))(?:\\.|[^\n\0])){{1,4096}}+)(?P=quote)"
_LITERAL = re.compile(rf"\[?{_QUOTED}|(?P<bare>\d{{3,20}}\b|[\w+/=-]{{8,200}}+(?=, input_type))")
_NAME = r"(?P<name>[\w.$/-]{1,80}+)"
_WINDOW = 600  # characters of a message between a field's name and its value
_NEARBY = 160

# Pydantic puts the field on a line of its own, and indents the message. A log may have joined the two.
_FIELD = r"(?<!\S)([\w.`\[\]-]{1,200}+)"
_FIELD_LINE = re.compile(rf"{_FIELD}\r?\n {{1,40}}+(?=[A-Z])")
_JOINED_FIELD = re.compile(rf"{_FIELD} {{2,3}}+(?=[A-Z])")
# Its repr of a long input loses the middle, and so the name of whatever the end belongs to.
_CUT = re.compile(r"""\{[^\n\0]{1,30}?\.\.\.(?:(?P<key>\w{0,30})': '|(?=[^\s\0']*+'[,}]))(?P<value>[^\s\0']{1,40}+)'""")
_ENDS_OF_NAMES = ("password", "secret", "api_key", "token")
_LOCATION = re.compile(rf"""{_Q}loc{_Q}: ?[(\[](?P<name>[^\0()\[\]]{{1,300}}+)""")
_INPUT = re.compile(rf"input{_Q}: ?")
_NEXT_ERROR = re.compile(r"\}, ?\{")

# Validators that name the field and the value in one sentence. Each pattern is tried at its cue.
_SENTENCES = {
    "field '": rf"field '{_NAME}': rejected value \[(?P<value>[^\n\0]{{1,400}}?)\](?=;|\s|\Z)",  # Spring
    "instance[": rf"instance(?:\[[^\]\0]{{1,80}}\]){{0,8}}\['{_NAME}'\]:\s{{1,40}}{_QUOTED}",  # jsonschema
    "path `": rf"[Pp]ath `{_NAME}` \(`(?P<value>[^\n\0`]{{1,400}}+)`",  # Mongoose
    'variable "$': rf'Variable "{_NAME}" got invalid value {_QUOTED}',  # GraphQL
    "invalid value ": rf"[Ii]nvalid value {_QUOTED} for (?:the |flag |field |option )*+(?:{_Q})?{_NAME}",  # Go
}
_WITH_VALUE = re.compile(rf""" with value {_QUOTED}""")  # Joi, after the field
_LAST_NAME = re.compile(rf"{_NAME}{_Q}\Z")

_ECHO_CUES = "received|got|provided|given|supplied|sent|presented|passed|entered|found|actual|rejected|used|using|tried"
_ECHO = re.compile(
    r"(?i:(?<![a-z])[a-z]{3,9}+(?:[ _](?:value|instead|was|is))?)[\s\\\"'`:=(\[<]{1,8}+(?P<value>[\w.~+/=-]{12,512}+)",
    re.ASCII,
)
_FAULT_CUES = "invalid|not valid|incorrect|revoked|expired|rejected|failed|denied|forbidden|unauth|malformed|unrecogni"
_BARE_KEY = re.compile(r"(?<![\w./+-])[A-Za-z0-9][\w+-]{19,512}+={0,2}(?![\w/(@]|\.\w)", re.ASCII)
_OF_SOMETHING_ELSE = re.compile(r"(?i)(?:id|request|trace|user|account|project|client|file|ref(?:erence)?)\W{1,5}\Z")
_PREFIXED_ID = re.compile(r"[a-z]{2,8}[_-]")
_VERDICT = re.compile(
    r"(?i) (?:is|was) (?:not an? |an? (?=invalid|unknown|expired|revoked))"
    r"(?:\w+ ){0,3}?(?:key|token|password|secret|credential)\b"
)
_SUBJECT = re.compile(r"(?<![\w.~+/=-])(?P<value>[\w.~+/=-]{12,}+)[\\\"'`]{0,8}\Z", re.ASCII)
_CREDENTIAL = re.compile(
    r"(?i)(?:key|token|secret|password|credential|bearer)s?(?![a-z])|auth(?!or\b)|forbidden|密钥|令牌|トークン"
)
_OTHER_THING = re.compile(
    r"(?i)(?:cache|idempotency|primary|foreign|duplicate|public|object|page|next|partition|sort)[ _-]?(?:key|token)"
    r"|(?<![a-z])(?:hash|checksum|digest|commit|sha\d*|fingerprint|keyerror|ids?)(?![a-z])"
)
# A number, a time, a file, an assignment or a module.
_NOT_A_KEY = re.compile(r"^[\d.:TZ+/-]+$|^\d{4}-\d\d-\d\d|\.[a-z]{2,4}$|=.*[^=]|^[a-z_]+[./][a-z_]+[./]")


def _pydantic(text: str, start: int) -> Iterator[Span]:
    start += len("input_value=")
    if cut := _CUT.match(text, start):
        is_named = (
            cut["key"] and len(cut["key"]) > 1 and any(name.endswith(cut["key"].lower()) for name in _ENDS_OF_NAMES)
        )
        if is_named or looks_random(cut["value"], 8):
            yield Span(*cut.span("value"), Entity.SECRET)
    elif fields := _FIELD_LINE.findall(message := before(text, start, _WINDOW)) or _JOINED_FIELD.findall(message):
        yield from _literal(text, start, fields[-1].split("."))


def _beside_location(text: str, start: int) -> Iterator[Span]:
    """FastAPI's errors as Python prints them, or as JSON that breaks off. `extract/siblings.py` reads whole JSON."""
    if key := _INPUT.match(text, start):
        left, right = _NEXT_ERROR.split(before(text, start, _WINDOW))[-1], after(text, start, _WINDOW)
        if locations := _LOCATION.findall(left)[-1:] or _LOCATION.findall(_NEXT_ERROR.split(right)[0]):
            yield from _literal(text, key.end(), locations[0].split(","))


def _literal(text: str, start: int, location: list[str]) -> Iterator[Span]:
    if (label := label_of(key_of_location(location))) and (literal := _LITERAL.match(text, start)):
        yield from label.in_value(text, *literal.span("bare" if literal["bare"] else "value"))


def _sentence(pattern: str) -> Callable[[str, int], Iterator[Span]]:
    match_at = re.compile(pattern).match

    def read(text: str, start: int) -> Iterator[Span]:
        if (match := match_at(text, start)) and (label := label_of(match["name"])):
            yield from label.in_value(text, *match.span("value"))

    return read


def _with_value(text: str, start: int) -> Iterator[Span]:
    name, value = _LAST_NAME.search(before(text, start, 90)), _WITH_VALUE.match(text, start)
    if name and value and (label := label_of(name["name"])):
        yield from label.in_value(text, *value.span("value"))


def _echoed(text: str, start: int) -> Iterator[Span]:
    """`Received=X`, in a message that is about a credential."""
    if (echo := _ECHO.match(text, start)) and _is_key(value := echo["value"].rstrip(".")):
        message = before(text, start, _NEARBY) + after(text, echo.end(), _NEARBY // 2).partition("\n")[0]
        subject = before(text, start, _NEARBY // 4).rpartition(". ")[2]
        if _CREDENTIAL.search(message) and not _OTHER_THING.search(subject):
            yield Span(echo.start("value"), echo.start("value") + len(value), Entity.SECRET)


def _refused(text: str, start: int) -> Iterator[Span]:
    """Random text anywhere in a line that refuses a credential. Ids stand there too, and are rarely in both cases."""
    left = before(text, start, _NEARBY).rpartition("\n")[2]
    line = left + after(text, start, _NEARBY).partition("\n")[0]
    if not _CREDENTIAL.search(line):
        return
    first = start - len(left)
    for candidate in _BARE_KEY.finditer(text, first, first + len(line)):
        key, subject = _BARE_KEY.match(text, candidate.start()), before(text, candidate.start(), _NEARBY // 4)
        is_other = (
            _OF_SOMETHING_ELSE.search(subject) or _OTHER_THING.search(subject) or _PREFIXED_ID.match(candidate[0])
        )
        if key and not is_other and key[0] not in (key[0].lower(), key[0].upper()) and _is_key(key[0]):
            yield Span(*key.span(), Entity.SECRET)


def _judged(text: str, start: int) -> Iterator[Span]:
    """`X is not a valid key`."""
    subject = _VERDICT.match(text, start) and _SUBJECT.search(text, max(0, start - _WINDOW), start)
    if subject and _is_key(subject["value"]):
        yield Span(*subject.span("value"), Entity.SECRET)


def _is_key(value: str) -> bool:
    is_long_word = value.isalpha() and (value.islower() or value.istitle())
    return looks_random(value, 12) and not is_long_word and not OPAQUE_ID.match(value) and not _NOT_A_KEY.search(value)


_READERS = {
    "input_value=": _pydantic,
    "input'|input\"|input\\": _beside_location,
    " with value ": _with_value,
    _ECHO_CUES: _echoed,
    _FAULT_CUES: _refused,
    " is not a| is a| was not a": _judged,
    **{cue: _sentence(pattern) for cue, pattern in _SENTENCES.items()},
}
_CUES = Cues(_READERS)
_READ = list(_READERS.values())


def find(text: str) -> Iterator[Span]:
    for index, start in _CUES.find(fold(text)):
        yield from _READ[index](text, start)
