"""A card's security code and expiry. A date is an expiry only beside a card, since coupons and tokens expire too."""

import re
from collections.abc import Iterator

from apps.redaction.detect.value_patterns import EXPIRY
from apps.redaction.normalize.words import fold
from apps.redaction.recognizers.cues import Cues, after, before
from apps.redaction.spans import Entity, Span

_CODE_CUES = "cvv|cvc|cvn|csc|ccv|cv2|cid|security |card code|card verification|code |digits "
_EXPIRY_CUES = "exp|valid |good thr|有效期|有効期限|到期|유효기간|หมดอายุ|срок действия"
_CUES = Cues([_CODE_CUES, _EXPIRY_CUES])

_LINK = r"""[\s\\"'*:=#()-]{0,8}+(?:(?:is|are|was|of|on|in|[是为は는은])[\s:'"]{1,3})?"""
_CODE = re.compile(
    r"(?i)(?<![a-z])(?:(?:cv[vcn]|ccv)2?(?: (?:code|number))?|cv2"
    r"|(?:security|card(?: verification)?) (?:code|number|value)"
    r"|(?:code|digits) on the back(?: of (?:the|my) card)?|(?P<ambiguous>cid|csc|code))"
    rf"{_LINK}(?P<value>\d{{3,4}})(?!\w|[./-]\d| \d{{4}})"
)
_EXPIRY = re.compile(
    r"(?i)(?:(?<![a-z])exp(?:ir[a-z]{1,5})?\.?(?:[ _-]?date)?|(?:valid|good) (?:thru|through|until|till|to)"
    r"|[^\0-\x7f]{2,7}(?: [а-я]{8})?)"
    rf"(?: \(MM ?/ ?YY(?:YY)?\))?{_LINK}(?P<value>{EXPIRY.pattern})"
)
_EXPIRY_PART = re.compile(rf"(?i)exp(?:ir[a-z]{{1,5}})?[ _-]?(?:month|year){_LINK}(?P<value>\d{{1,4}})\b")
_CARD = re.compile(
    r"(?i)(?<![a-z])(?<!gift )(?:cards?|cc|cv[vc]|(?:master|credit)card|amex|last_?4"
    r"|security code|visa\W{1,3}(?:end|\d{4}))(?![a-z]{4})"
    r"|\d{4}[ -]?\d{4}[ -]?\d{4}|卡|カード|카드|บัตร|карт"
)
_BESIDE_EXPIRY = re.compile(r"\d ?/ ?\d\d(?:\d\d)?\W{1,3}(?:and |the ){0,2}\Z")
# `4111 ... 04/28 737`, with no labels.
_AFTER_NUMBER = re.compile(
    rf"[ ,;|]{{1,3}}(?P<expiry>{EXPIRY.pattern}|[01]\d\|(?:20)?\d\d)(?:[ ,;|]{{1,3}}(?P<code>\d{{3,4}})(?!\w|[./-]\d))?"
)
_NEARBY = 100  # characters


def find(text: str) -> Iterator[Span]:
    for is_expiry, start in _CUES.find(fold(text)):
        if is_expiry:
            expiry = _EXPIRY.match(text, start) or _EXPIRY_PART.match(text, start)
            if expiry and _is_beside_card(text, start):
                yield Span(*expiry.span("value"), Entity.CARD)
        elif (code := _CODE.match(text, start)) and (not code["ambiguous"] or _is_card_code(text, code)):
            yield Span(*code.span("value"), Entity.SECRET)


def after_number(text: str, end: int) -> Iterator[Span]:
    """The details that follow a card's number, which ends here."""
    if details := _AFTER_NUMBER.match(text, end):
        yield Span(*details.span("expiry"), Entity.CARD)
        if details["code"]:
            yield Span(*details.span("code"), Entity.SECRET)


def _is_beside_card(text: str, index: int) -> bool:
    return bool(_CARD.search(before(text, index, _NEARBY) + after(text, index, _NEARBY)))


def _is_card_code(text: str, code: re.Match[str]) -> bool:
    """A bare `code 402` is a status, unless it follows the expiry."""
    is_placed = code["ambiguous"].lower() != "code" or _BESIDE_EXPIRY.search(before(text, code.start(), 20))
    return bool(is_placed) and _is_beside_card(text, code.start())
