"""Phone numbers: by their form where that is unmistakable, and otherwise by the words around them."""

import re
from collections.abc import Iterator

import phonenumbers

from apps.redaction.detect.value_patterns import PHONE
from apps.redaction.normalize.scripts import UNSPACED_LETTER
from apps.redaction.recognizers.cues import after, before
from apps.redaction.spans import Entity, Span

MIN_DIGITS, MAX_DIGITS = 7, 15

# The largest numbering plans that dial a leading zero at home.
TRUNK_REGIONS = ("GB", "DE", "FR", "NL", "CH", "AU", "JP", "IN")
ASIAN_REGIONS = ("CN", "JP", "KR", "TH", "TW")  # tried beside text in their scripts

_CANDIDATE = re.compile(rf"(?=[(+0-9][ (+0-9.)/\xa0-]{{6}})(?<![\w./$€£#+-])(?<!\d,){PHONE.pattern}(?![^\W_]|[,:]\d)")
_EXTENSION = re.compile(r" ?(?:x|ext\.?) ?\d+$")
_INTERNATIONAL = re.compile(r"\(?\+ ?[1-9](?!\d*\.\d+$)|00[1-9]\d{0,2}[ -]")
_NORTH_AMERICAN = re.compile(r"(?:1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}([.-])\d{3}\1)\d{4}")
_AREA_CODE = re.compile(r"\(\d{2,5}\) ?\d{3,5}[ -]\d{3,4}")
_SOMETHING_ELSE = re.compile(
    r"(?:19|20)\d\d([-/.])\d\d?\1\d\d?(?: .*)?|\d\d?([-/.])\d\d?\2(?:19|20)\d\d(?: .*)?"  # dates
    r"|[(+]?(?:1[5-9]|20)\d\d[-/ ](?:1[5-9]|20)\d\d|\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|1[5-9]\d{8}(?:\d{3})?|\d(?: \d)+"
)
_CUE = re.compile(
    r"(?i)(?<![a-z])(?:(?:tele|cell|smart)?phon(?:e[ds]?|ing)|tel|mob(?:ile)?|cell|fax|sms|whatsapp|hotline|landline"
    r"|voicemail|t[eé]l[eé]fono?|(?:my|his|her|your|their|our|contact|home|work|office) (?:\w+ )?number)(?![a-z])"
)
# Agents also call tools and reach limits, so these count for plain digits only just before them.
_VERB = (
    r"(?i)(?<![a-z])(?<!tool )(?<!api )(?<!function )"
    r"(?:call(?:s|ed|ing|back)?|dial(?:l?ed|l?ing)?|ring|rang|text(?:ed)?|messages?|reach(?:ed|able)?|contact(?:ed)?"
    r"|answer(?:s|ing)?)(?![a-z_(])"
)
_VERB_NEARBY = re.compile(_VERB)
_VERB_JUST_BEFORE = re.compile(rf"{_VERB}(?:(?<=call)|(?<=dial)|(?: \S+){{0,3}} (?:at|on|me|us)):? \Z")
_KIND_OF_LINE = r"(?i:office|home|work|desk|mobile|cell|fax|direct|main|daytime|evening)"
_LABEL_BEFORE = re.compile(rf"\b{_KIND_OF_LINE}\s?[:.]\s*\Z")
_LABEL_AFTER = re.compile(rf"[ (,-]{{1,3}}{_KIND_OF_LINE}\b(?! [a-z])")
_OTHER_NUMBER = re.compile(
    r"(?i)(?<![a-z])(?:id|sku|part|order|item|ticket|invoice|account|reference|ref|case|tracking|confirmation|reservation|booking|serial"
    r"|isbn|issn|doi|code|version|tokens|bytes|returned|limit|card|licen[cs]e)s?(?: (?:number|no))?(?: is)?\W{1,4}\Z"
    r"|(?:订单|訂單|单号|單號|编号|編號|流水|金额|注文|伝票|주문|송장)\w{0,4}\W{1,4}\Z"
)
_ASIAN_FORM = re.compile(r"0.{8,}|(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}")  # a trunk prefix, or a Chinese mobile


def find(text: str) -> Iterator[Span]:
    for match in _CANDIDATE.finditer(text):
        start, number = match.start(), _EXTENSION.sub("", match[0])
        if number.startswith("(") and ")" not in number:
            start, number = start + 1, number[1:]
        digits = sum(map(str.isdigit, number))
        if digits < MIN_DIGITS or _SOMETHING_ELSE.fullmatch(number):
            continue
        left = before(text, start, 50)
        if _OTHER_NUMBER.search(left) and not _CUE.search(left) and not number.startswith(("+", "(")):
            continue
        if known_form := _NORTH_AMERICAN.match(number):  # more numbers may follow it
            yield Span(start, match.end() if known_form[0] == number else start + known_form.end(), Entity.PHONE)
        elif digits <= MAX_DIGITS and _is_phone(number, left, after(text, match.end(), 16)):
            yield Span(start, match.end(), Entity.PHONE)


def _is_phone(number: str, left: str, right: str) -> bool:
    is_international = _INTERNATIONAL.match(number)
    if is_international and (parsed := _parse(number, "GB")) and phonenumbers.is_possible_number(parsed):
        return True
    if _OTHER_NUMBER.search(left):
        return False
    if _CUE.search(left) or _LABEL_BEFORE.search(left) or _LABEL_AFTER.match(right) or _AREA_CODE.fullmatch(number):
        return True
    if _ASIAN_FORM.fullmatch(number) and UNSPACED_LETTER.search(left + right) and _is_valid(number, ASIAN_REGIONS):
        return True
    if number.isdigit():
        return bool(_VERB_JUST_BEFORE.search(left))
    if _VERB_NEARBY.search(left) or (is_international and len(number) > 12):
        return True
    has_trunk_prefix = number.lstrip("(").startswith("0") and len(number) > 10
    return has_trunk_prefix and _is_valid(number, TRUNK_REGIONS)


def _is_valid(number: str, regions: tuple[str, ...]) -> bool:
    return any((parsed := _parse(number, region)) and phonenumbers.is_valid_number(parsed) for region in regions)


def _parse(number: str, region: str) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(number, region)
    except phonenumbers.NumberParseException:
        return None
