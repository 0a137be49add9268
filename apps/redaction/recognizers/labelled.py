"""Values that follow their label in running text: assignments, headers, YAML, flags, XML, reprs and sentences."""

import re
from collections.abc import Iterator

from apps.redaction.detect.credential_checks import is_code, is_location, is_plain_word, is_wording, looks_random
from apps.redaction.detect.labels import AUTHORIZATION, Label, after_scheme, is_paired, label_of
from apps.redaction.detect.package_versions import is_version
from apps.redaction.detect.translated_labels import in_english
from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.scripts import GAP, UNSPACED, UNSPACED_LETTER, UNSPACED_PUNCTUATION
from apps.redaction.normalize.unescape import MASK
from apps.redaction.recognizers.cues import before
from apps.redaction.spans import Entity, Span

_LINK = re.compile(
    rf"(?=[:=>'\" {GAP}-])(?:(?P<sign>:=|=>|={{1,3}}|:(?![:/]))(?: ?(?:str|string|SecretStr) ?=)?"
    r"|(?P<tag>>)(?:<!\[CDATA\[)?"
    r"|(?P<pair>['\"](?:, ?(?=['\"])| (?:value|content)=))"  # ("password", "..."), <add key="Password" value="..."/>
    r"| (?P<verb>(?:is|was|are|(?:set|changed|reset) to)\b(?: now\b)?:?)"
    r"|(?P<flag>--[A-Za-z][\w-]{1,40}+) (?!-)"
    rf"|(?P<beside>[ {GAP}](?<=[{UNSPACED}].))(?=[!-~]))"  # these scripts need no sign after a label
)
# Matched against the reversed text before a link.
_KEY_BACKWARDS = re.compile(r"[ \t\]*`\"'\\#]{0,12}+([\w\u0e00-\u0e7f.-]{1,60}+(?:[ '\xa0][\w.-]{1,20}+){0,3})")
_KEY_WINDOW = 64
_VALUE_KEYS = ("value", "Value", "ParameterValue")
_NAME_BEFORE = re.compile(
    r"(?:[Nn]ame|[Kk]ey)['\"]?[:=] ?['\"]?(?P<name>[\w./-]+)['\"]?(?:,\s*|\s+)['\"]?(?:Parameter)?[Vv]alue['\"]?\Z"
)
_NAME_AFTER = re.compile(r"[^\n\0]{1,200}+\n[ \t]{1,40}+(?:[Nn]ame|[Kk]ey|ParameterKey): ['\"]?(?P<name>[\w./-]{1,80})")
_GAP = re.compile(
    r"(?:\*\*)?[ \t\xa0]{0,40}+(?:[|>][-+]?\r?\n[ \t]{1,40}+"
    r"""|[(\\]?\r?\n[ \t]{0,40}+(?=["'][^\s\0"']{1,4096}+["'](?! ?:)))?"""  # a string, not a key, on the next line
)
_QUOTED = re.compile(
    r"(?:SecretStr\(|[\[(]|[bru])?(?P<quote>\\{0,7}+[\"'`])(?P<value>(?:(?!(?P=quote))(?:\\.|[^\n\0])){0,4096}+)(?P=quote)"
)
_ELEMENT = re.compile(r"\s{0,40}+(?P<value>[^<\0]{1,4096}?)\s{0,40}(?:</|\]\]>)")
_BARE = re.compile(
    r"\\*+[\"']?(?P<value>(?i:(?:bearer|basic|token|bot|api-?key|negotiate|ntlm)[ \xa0])?"
    r"(?:(?![&;,][\w.-]{1,40}=|</|\\+[\"']"
    rf"|(?<=[!-9;<>-~{MASK}])[{GAP}(,]?[{UNSPACED}])"  # the sentence goes on, with no space
    rf"[^ \t\r\n\0\"'`{UNSPACED_PUNCTUATION}])++)"
)
# After a space, as programs are written: `token = stored_value`, `def f(key: Final = ...)`.
_VARIABLE = re.compile(r"[A-Za-z\ufffc]{0,40}+(?:[._][A-Za-z._\ufffc]{1,80}+(?![^\s,;:)])|(?:[,)]| [=|])(?!\w))")
_MORE_WORDS = re.compile(r" ['\"]?[A-Za-z]")
_PASSED = re.compile(r"(?<![\w.-])PASS\Z")
_TEST_NAME = re.compile(r"(?:[Tt]ests?|Benchmark|Example|Fuzz)[A-Z_/.-]")
_NOT_OBTAINED = re.compile(
    r"(?i)\b(?:missing|required|unknown|undefined|no such|(?:failed|unable) to \w+|(?:could |can)not \w+)"
    r"(?: \w+){0,2} (?:secret|token|key|credential)s?\Z"
)
_NAME_OF_SECRET = re.compile(r"[A-Z][A-Z\d]{0,15}(?:_[A-Z\d]{1,15})+|[a-z]{1,20}(?:[_/-][a-z]{1,20}\d?)*")
_LONG_RUN = 200  # characters without a space
_SECTION = 2000  # characters of a manifest between a heading and its packages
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
        if (extent := _value_after(text, link, label)) and not _is_dependency(text, *extent):
            for span in label.in_value(text, *extent):
                done = span.end
                yield span


def _key_before(text: str, link: re.Match[str]) -> str:
    backwards = text[max(0, link.start() - _KEY_WINDOW) : link.start()][::-1]
    key = _KEY_BACKWARDS.match(backwards)
    if not key or (link["tag"] and backwards[key.end() : key.end() + 1] not in ("<", ":")):
        return ""
    name = key[1][::-1]
    if link["beside"]:
        return english if (english := in_english(name))[-1:].isascii() else ""
    if name.rpartition(" ")[2] not in _VALUE_KEYS:
        return name
    pair = _NAME_BEFORE.search(before(text, link.start(), 2 * _KEY_WINDOW)) or _NAME_AFTER.match(text, link.end())
    return pair["name"] if pair else name


def _value_after(text: str, link: re.Match[str], label: Label) -> tuple[int, int] | None:
    if link["tag"]:
        element = _ELEMENT.match(text, link.end())
        return element.span("value") if element else None
    gap = _GAP.match(text, link.end())
    start = gap.end() if gap else link.end()
    if quoted := _QUOTED.match(text, start):
        is_listed = link["pair"] and "," in link["pair"]
        return None if is_listed and not is_paired(quoted["value"], label) else quoted.span("value")
    if link["sign"] in ("==", "===") or ((link["verb"] or link["beside"]) and label.entity is Entity.ADDRESS):
        return None  # a comparison with a variable; an address whose end only the tagger can tell
    if label.shape:
        shaped = label.shape.match(text, start)
        is_variable = shaped and label.entity is Entity.PERSON and traits(shaped[0]) & Trait.ORDINARY and link["verb"]
        return shaped.span() if shaped and not is_variable else None
    if label is AUTHORIZATION:
        start = after_scheme(text, start, len(text))
    return _bare_value(text, link, start)


def _bare_value(text: str, link: re.Match[str], start: int) -> tuple[int, int] | None:
    bare = _BARE.match(text, start)
    if not bare or is_code(bare["value"]) or is_code(value := bare["value"].rstrip(_TRAILING)):
        return None
    if is_location(bare["value"]) or _is_report(text, link, value):
        return None
    if link["beside"] and value.isalpha() and not looks_random(value, 8):
        return None
    if link["sign"] != "=" and UNSPACED_LETTER.match(value) and not any(map(str.isdigit, value)):
        return None  # a message about the field
    end = bare.start("value") + len(value)
    if start > link.end() and _VARIABLE.match(text, start) and is_wording(value):
        return None
    in_sentence = link["verb"] or link["flag"] or (start > link.end() and _MORE_WORDS.match(text, bare.end()))
    return None if in_sentence and is_plain_word(value) else (bare.start("value"), end)


def _is_dependency(text: str, start: int, end: int) -> bool:
    return is_version(text[start:end]) and "dependencies" in before(text, start, _SECTION).lower()


def _is_report(text: str, link: re.Match[str], value: str) -> bool:
    """Whether the value is the name of a test that passed, or of a secret that a program could not get."""
    if link["sign"] != ":":
        return False
    left = before(text, link.start(), _KEY_WINDOW)
    if _PASSED.search(left):
        return bool(_TEST_NAME.match(value)) or is_wording(value)
    return bool(_NAME_OF_SECRET.fullmatch(value) and _NOT_OBTAINED.search(left))
