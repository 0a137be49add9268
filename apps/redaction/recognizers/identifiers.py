"""Cards, IBANs and national ids. The checksums are Presidio's; its patterns match most long numbers."""

import re
from collections.abc import Callable, Iterator

from presidio_analyzer import predefined_recognizers as presidio

from apps.redaction.recognizers import cards
from apps.redaction.recognizers.cues import before
from apps.redaction.spans import Entity, Span

_luhn = presidio.CreditCardRecognizer().validate_result
_iban = presidio.IbanRecognizer().validate_result

_CARD = re.compile(
    r"[0-9](?<![A-Za-z0-9].)(?<![0-9][.-].)[0-9]{3}(?:[0-9]{8,15}|([ -])[0-9]{4,6}(?:\1[0-9]{1,5}){1,3})"
)
_CARD_END = re.compile(r"(?![^\W_]|[.-][0-9A-Fa-f]{2})")
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7]|35|6\d)\d{14}(?:\d{3})?|(?:3[47]\d\d|1800|2131)\d{11}|3[0689]\d{12}"
)
_CARD_CUE = re.compile(
    r"(?i)card|\b(?:cc|pan|visa|amex|maestro|jcb|diners|discover|credit|debit|charged?|billed)\b|卡|カード|카드|บัตร|карт"
)
_OTHER_NUMBER = re.compile(
    r"(?i)(?:id|order|tracking|isbn|ean|imei|seed|size|bytes|time\w*|_[mnu]s"
    r"|订单号?|单号|编号|流水号|注文番号|주문번호)\W{1,4}\Z|/\Z"
)

_IBAN = re.compile(r"[0-9](?<=\b[A-Za-z]{2}.)[0-9](?:[ -]?[A-Za-z0-9]{4}){2,7}(?:[ -]?[A-Za-z0-9]{1,3})?")
_MIN_IBAN = 15

# Shapes that say what they are without a label. Ids that are plain digits need one, and are left to `labelled`.
_NATIONAL_IDS: dict[str, Callable[[str], object] | None] = {
    r"(?!000|666)\d{3}-(?!00)\d{2}-(?!0000)\d{4}": None,  # United States
    r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]": None,  # United Kingdom
    r"\d{3}\.\d{3}\.\d{3}-\d{2}": None,  # Brazil
    r"756\.\d{4}\.\d{4}\.\d{2}": None,  # Switzerland
    r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])\d{3}[\dX]": None,  # China
    r"\d\d(?:0[1-9]|1[0-2])[0-3]\d-[1-4]\d{6}": None,  # South Korea
    r"[A-Z]{3}[PCHF][A-Z]\d{4}[A-Z]": None,  # India
    r"[STFG]\d{7}[A-Z]": None,  # Singapore
    r"\d{8}-?[A-Z]": presidio.EsNifRecognizer().validate_result,
    r"[XYZ]\d{7}-?[A-Z]": presidio.EsNieRecognizer().validate_result,
    r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]": presidio.ItFiscalCodeRecognizer().validate_result,
    r"(?:19|20)?\d{6}-\d{4}": presidio.SePersonnummerRecognizer().validate_result,
    r"\d{6}[-+A]\d{3}[0-9A-Y]": presidio.FiPersonalIdentityCodeRecognizer().validate_result,
}
_NATIONAL_ID = re.compile(
    r"(?<![\w.#/-])(?=[0-9A-Z][0-9A-Z .+-]{8})(?:" + "|".join(f"({s})" for s in _NATIONAL_IDS) + r")(?![\w-]|\.\d)",
    re.ASCII,
)
_CHECKS = list(_NATIONAL_IDS.values())


def find(text: str) -> Iterator[Span]:
    yield from _cards(text)
    yield from _ibans(text)
    for match in _NATIONAL_ID.finditer(text):
        check = _CHECKS[(match.lastindex or 1) - 1]
        if not check or check(match[0]):
            yield Span(*match.span(), Entity.NATIONAL_ID)


def _cards(text: str) -> Iterator[Span]:
    for match in _CARD.finditer(text):
        context = before(text, match.start(), 60)
        # The last group may be the expiry month or the security code.
        for number in (match[0], match[0].rpartition(" ")[0]):
            end = match.start() + len(number)
            if _CARD_END.match(text, end) and _is_card(number, context):
                yield Span(match.start(), end, Entity.CARD)
                yield from cards.after_number(text, end)
                break


def _is_card(number: str, context: str) -> bool:
    digits = number.replace(" ", "").replace("-", "")
    if not 12 <= len(digits) <= 19 or _OTHER_NUMBER.search(context):
        return False
    if _CARD_CUE.search(context):  # a mistyped card is nearly the real one
        return bool(_luhn(digits) or (len(digits) in (15, 16) and _ISSUED.fullmatch(digits)))
    return bool(_ISSUED.fullmatch(digits) and _luhn(digits))


def _ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        start = match.start() - 2
        number = text[start : match.end()].upper()
        while len(number) >= _MIN_IBAN:  # the pattern may have run on into the next words
            if number.isascii() and _iban(number):
                yield Span(start, start + len(number), Entity.IBAN)
                break
            number = number.rpartition(" ")[0]
