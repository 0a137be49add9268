"""Values that follow their label in running text: assignments, headers, YAML, flags, XML, reprs and sentences."""

import re
from collections.abc import Iterator

from apps.redaction.labels import PASSWORD, Label, label_of
from apps.redaction.lexicon import Trait, traits
from apps.redaction.recognizers.context import before
from apps.redaction.secrecy import is_code, is_wording
from apps.redaction.spans import Entity, Span

_LINK = re.compile(
    r"(?:(?P<sign>:=|=>|={1,3}|:(?![:/]))(?: ?(?:str|string|SecretStr) ?=)?"
    r"|(?P<tag>>)(?:<!\[CDATA\[)?"
    r"|(?P<pair>['\"](?:, ?(?=['\"])| (?:value|content)=))"  # ("password", "..."), <add key="Password" value="..."/>
    r"| (?P<verb>(?:is|was|are|(?:set|changed|reset) to)\b(?: now\b)?:?)"
    r"|(?P<flag>--[A-Za-z][\w-]{1,40}+) (?!-))"
)
# Matched against the reversed text before a link.
_KEY_BACKWARDS = re.compile(r"[ \t\]*`\"'\\#]{0,12}+([\w.-]{1,60}+(?:[ '][\w.-]{1,20}+){0,3})")
_KEY_WINDOW = 64
_NAMED_VALUE = re.compile(r"(?:name|key)['\"]?[:=] ?['\"]?(?P<name>[\w.-]+)['\"]?,?\s+['\"]?value['\"]?\Z")
_GAP = re.compile(r"(?:\*\*)?[ \t\xa0]{0,40}+(?:[|>][-+]?\r?\n[ \t]{1,40}+)?")
_QUOTED = re.compile(
    r"(?:SecretStr\(|\[|[bru])?(?P<quote>\\{0,7}+[\"'`])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\n\0])){0,4096}+)(?P=quote)"
)
_ELEMENT = re.compile(r"\s{0,40}+(?P<value>[^<\0]{1,4096}?)\s{0,40}(?:</|\]\]>)")
_BARE = re.compile(
    r"\\*+[\"']?(?P<value>(?i:(?:bearer|basic|token|bot|api-?key|negotiate|ntlm)[ \xa0])?"
    r"(?:(?![&;,][\w.-]{1,40}=|</|\\+[\"'])[^ \t\r\n\0\"'`])++)"
)
# After a space, as programs are written: `token = stored_value`, `def f(key: Final = ...)`.
_VARIABLE = re.compile(r"[A-Za-z\ufffc]{0,40}+(?:[._][A-Za-z._\ufffc]{1,80}+(?![^\s,;:)])|(?:[,)]| [=|])(?!\w))")
_MORE_WORDS = re.compile(r" [A-Za-z]")
_LONG_RUN = 200  # characters without a space
_TRAILING = ".,;:)]}>\\"


def find(text: str) -> Iterator[Span]:
    labels: dict[str, Label | None] = {}
    read_to: dict[Label, int] = {}  # or `token=token=token=...` would be read again from every link
    done = 0
    for link in _LINK.finditer(text):
        if link.start() < done or not (key := link["flag"] or _key_before(text, link)):
            continue
        if key not in labels:
            labels[key] = label_of(key)
        if not (label := labels[key]) or link.start() < read_to.get(label, 0):
            continue
        if not label.shape and (run := _BARE.match(text, link.end())) and len(run[0]) > _LONG_RUN:
            read_to[label] = run.end()
        if extent := _value_after(text, link, label):
            for span in label.in_value(text, *extent):
                done = span.end
                yield span


def _key_before(text: str, link: re.Match[str]) -> str:
    backwards = text[max(0, link.start() - _KEY_WINDOW) : link.start()][::-1]
    key = _KEY_BACKWARDS.match(backwards)
    if not key or (link["tag"] and backwards[key.end() : key.end() + 1] not in ("<", ":")):
        return ""
    name = key[1][::-1]
    if name == "value" and (pair := _NAMED_VALUE.search(before(text, link.start(), 2 * _KEY_WINDOW))):
        return pair["name"]
    return name


def _value_after(text: str, link: re.Match[str], label: Label) -> tuple[int, int] | None:
    if link["tag"]:
        element = _ELEMENT.match(text, link.end())
        return element.span("value") if element else None
    gap = _GAP.match(text, link.end())
    start = gap.end() if gap else link.end()
    if quoted := _QUOTED.match(text, start):
        # ["password", "email"] is a list of fields.
        is_field = link["pair"] and "," in link["pair"] and (label is not PASSWORD or _is_field(quoted["value"]))
        return None if is_field else quoted.span("value")
    if link["sign"] in ("==", "===") or (link["verb"] and label.entity is Entity.ADDRESS):
        return None  # a comparison with a variable; an address whose end only the tagger can tell
    if label.shape:
        shaped = label.shape.match(text, start)
        is_variable = shaped and label.entity is Entity.PERSON and traits(shaped[0]) & Trait.ORDINARY and link["verb"]
        return shaped.span() if shaped and not is_variable else None
    bare = _BARE.match(text, start)
    if not bare or is_code(bare["value"]) or is_code(value := bare["value"].rstrip(_TRAILING)):
        return None
    end = bare.start("value") + len(value)
    if start > link.end() and _VARIABLE.match(text, start) and is_wording(value):
        return None
    in_sentence = link["verb"] or link["flag"] or (start > link.end() and _MORE_WORDS.match(text, bare.end()))
    return None if in_sentence and _is_plain_word(value) else (bare.start("value"), end)


def _is_plain_word(value: str) -> bool:
    return len(value) < 4 or (value.replace("-", "").isalpha() and is_wording(value))


def _is_field(value: str) -> bool:
    return _is_plain_word(value) or is_code(value) or (is_wording(value) and not any(map(str.isdigit, value)))
