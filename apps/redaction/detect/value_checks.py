"""Whether a value fits the key above it. Schemas, forms and logs put other things under the same keys."""

import re
from collections.abc import Callable

from apps.redaction.detect.credential_checks import MIN_RANDOM_LENGTH, is_wording, looks_random
from apps.redaction.detect.package_versions import is_version
from apps.redaction.names.bare_names import is_clearly_a_person
from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.scripts import UNSPACED_LETTER
from apps.redaction.normalize.words import LETTER, WORD

_NAME = re.compile(rf"{LETTER}{{1,40}}(?:[ ,._'’-]{{1,2}}{LETTER}{{1,40}}){{0,5}}\.?")
_NUMBER = re.compile(r"[\d.,_/%]{1,12}")
_SESSION_ID = re.compile(r"[0-9a-f]{8}-|[a-z]+[_-]|[A-Z]{2}[0-9a-f]{32}")
_STORAGE_KEY = re.compile(r"^[a-z_]+[:/]|\.[a-z]{2,7}$")
_MACHINE_ADDRESS = re.compile(r"@|://|0x[0-9a-f]{4}|\d\.\d+\.\d|[0-9A-Fa-f]:[0-9A-Fa-f]")
_PART_OF_ADDRESS = re.compile("[路街道巷弄区區市县縣镇村町丁로길동]|ถนน|ซอย")  # road, ward, town
_NOBODY = {"user", "unknown", "anonymous", "test", "name", "first", "last", "admin", "agent", "assistant", "system"}
_DECIMAL = re.compile(r"-?\d+\.\d+")
_GRAMMAR = re.compile(r"(?i)\b(?:the|an?|of|to|is|for|be|not|your)\b")  # no wallet's recovery phrase has these
_ABOUT_SECRETS = re.compile(r"(?i)pass(?:word|phrase)|secret|\bkey|token|must|required|\.$")
_FAULT = r"invalid|missing|incorrect|required|expired|revoked|unknown|malformed|rejected"
_COMPLAINT = re.compile(
    rf"(?i)^(?:{_FAULT}|wrong|forgot|must|should|cannot|can't) | (?:{_FAULT})[.!]?$"
    r"|\b(?:too (?:short|long|weak|common)|not (?:be|set|found|valid|match|provided|allowed|configured))\b"
    r"| must (?:be|have|contain|include|match) "
)
_MAX_COMPLAINT = 10  # words; a wallet's recovery phrase has twelve or more


def is_complaint(value: str) -> bool:
    """`Field required`, `Invalid API key provided`: what a form or an API says under the name of a field."""
    return 0 < value.count(" ") < _MAX_COMPLAINT and bool(_COMPLAINT.search(value[:200]))


def is_password(value: str) -> bool:
    """Anything but a sentence about a password, as in a tool's schema or a form's error."""
    is_sentence = value.count(" ") >= 2 and _GRAMMAR.search(value) and _ABOUT_SECRETS.search(value)
    is_count = len(value) < 4 and value.isdigit()
    return not is_sentence and not is_count


def is_password_of_no_package(value: str) -> bool:
    return is_password(value) and not is_version(value)


def is_token(value: str) -> bool:
    """Unlike a language model's token, or a count of them."""
    if " " in value or len(value) < 6 or _NUMBER.fullmatch(value) or is_version(value):
        return False
    return looks_random(value, 8) or any(map(str.isdigit, value))


def is_random_key(value: str, min_length: int = MIN_RANDOM_LENGTH) -> bool:
    """Unlike the key of a file in a bucket, or of an entry in a cache."""
    return looks_random(value, min_length) and not _STORAGE_KEY.search(value) and not is_version(value)


def is_session_cookie(value: str) -> bool:
    """Unlike the UUID or prefixed id of an agent's session."""
    return looks_random(value, 24) and not _SESSION_ID.match(value)


def is_name(value: str) -> bool:
    if not _NAME.fullmatch(value) or value.lower() in _NOBODY or value.lower().endswith("name"):
        return False
    words = WORD.findall(value)
    return len(words) < 3 or not any(word.islower() and traits(word) & Trait.FUNCTION_WORD for word in words)


def is_name_of_no_thing(value: str) -> bool:
    """For keys under which a company or a team may stand as well."""
    return is_clearly_a_person(value) or (is_name(value) and not value.islower() and not is_wording(value))


def is_street(value: str) -> bool:
    if len(value) > 200 or _MACHINE_ADDRESS.search(value):
        return False
    if UNSPACED_LETTER.match(value):
        return bool(_PART_OF_ADDRESS.search(value)) and any(map(str.isdigit, value))
    if " " not in value:
        return False
    is_description = value[1:].islower() and not value[0].isdigit() and is_wording(value)
    return not is_description


def has_digits(count: int) -> Callable[[str], bool]:
    return lambda value: len(value) <= 50 and sum(map(str.isdigit, value)) >= count and not _DECIMAL.fullmatch(value)


def never(value: str) -> bool:
    return False
