"""Keys that say what their value is, in JSON and in `key=value` text alike."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from apps.redaction.lexicon import Trait, traits
from apps.redaction.people import is_clearly_a_person
from apps.redaction.secrecy import MIN_RANDOM_LENGTH, is_stand_in, is_wording, looks_random
from apps.redaction.shapes import DATE, PHONE, cookie_values
from apps.redaction.spans import Entity, Span
from apps.redaction.words import LETTER, WORD, key_words


@dataclass(frozen=True)
class Label:
    entity: Entity
    keys: str  # a pattern for the key's last words, joined by underscores
    accepts: Callable[[str], object]
    shape: re.Pattern[str] | None = None  # how far an unquoted value runs, if not to the next space

    def in_value(self, text: str, start: int, end: int) -> Iterator[Span]:
        """What to hide of a value whose extent is known."""
        if self is COOKIE and "=" in text[start:end]:
            yield from cookie_values(text, start, end)
            return
        if lead := (_SCHEME if self.entity is Entity.SECRET else _SPACE).match(text, start, end):
            start = lead.end()
        value = text[start:end].rstrip()
        if value and not is_stand_in(value) and self.accepts(value):
            yield Span(start, start + len(value), self.entity)


def label_of(key: str) -> Label | None:
    words = "_" + "_".join(key_words(key))
    if (match := _KEYS.search(words)) and match.lastindex:
        return _LABELS[match.lastindex - 1]
    return _QUALIFIED_SECRET if re.search(_QUALIFIED_SECRET.keys, words) else None


_SPACE = re.compile(r"\s+")
_SCHEME = re.compile(r"\s*(?:(?i:bearer|basic|token|bot|api-?key|negotiate|ntlm)(?:\s+|$))?")
_NAME = re.compile(rf"{LETTER}{{1,40}}(?:[ ,._'’-]{{1,2}}{LETTER}{{1,40}}){{0,5}}\.?")
_CAPITALISED = re.compile(r"(?:[^\W\d_a-z][\w'’-]{0,40}+(?: (?=[^\W\d_a-z]))?){1,4}|[a-z]{2,30}+(?=[&\n]|\Z)")
_ID = re.compile(r"(?i:[a-z]{0,6}[ -]?\d[a-z0-9]{0,20})(?:[ ./-][A-Z]?\d[A-Z0-9]{0,20}){0,7}(?: [A-D]\b)?")
_POSTCODE = re.compile(r"[A-Z]{0,2}-?\d[A-Z\d]{1,6}(?:[ -](?:\d[A-Z\d]{1,3}|[A-Z]{2}))?\b")
_STREET = re.compile(r"(?=[^\n\0]{0,60}\d)[^\W_a-z](?:(?![,.]? \w+:|(?<=[a-z]{4})\. )[^\n\0\"|;<>{}()=]){4,160}")
_NUMBER = re.compile(r"[\d.,_]{1,12}")
_STORAGE_KEY = re.compile(r"^[a-z_]+[:/]|\.[a-z]{2,7}$")
_MACHINE_ADDRESS = re.compile(r"@|://|0x[0-9a-f]{4}|\d\.\d+\.\d|[0-9A-Fa-f]:[0-9A-Fa-f]")
_COOKIES = re.compile(r"""(?:[\w.%-]{1,4096}+(?:=(?:"[^"\s]{0,4096}"|[^\s\0;"'\\]{0,4096}+))?(?:; ?|(?!\w))){1,64}""")
_NOBODY = {"user", "unknown", "anonymous", "test", "name", "first", "last", "admin", "agent", "assistant", "system"}
_ROLES = (
    "customer|client|passenger|patient|guest|employee|person|contact|recipient|sender|holder|cardholder|owner|author"
    "|buyer|member|student|applicant|candidate|travell?er|driver|beneficiary|payee|assignee|reporter|reviewer|manager"
)


def _is_password(value: str) -> bool:
    """Anything but a sentence about a password, as in a tool's schema or a form's error."""
    words = value.split(maxsplit=8)
    is_count = len(value) < 4 and value.isdigit()
    return not is_count and (len(words) < 3 or not any(traits(word) & Trait.FUNCTION_WORD for word in words[:8]))


def _is_token(value: str) -> bool:
    """Unlike a language model's token, or a count of them."""
    if " " in value or len(value) < 6 or _NUMBER.fullmatch(value):
        return False
    return looks_random(value, 8) or any(map(str.isdigit, value))


def _is_random_key(value: str, min_length: int = MIN_RANDOM_LENGTH) -> bool:
    """Unlike the key of a file in a bucket, or of an entry in a cache."""
    return looks_random(value, min_length) and not _STORAGE_KEY.search(value)


def _is_name(value: str) -> bool:
    if not _NAME.fullmatch(value) or value.lower() in _NOBODY or value.lower().endswith("name"):
        return False
    words = WORD.findall(value)
    return len(words) < 3 or not any(word.islower() and traits(word) & Trait.FUNCTION_WORD for word in words)


def _is_name_of_no_thing(value: str) -> bool:
    """For keys under which a company or a team may stand as well."""
    return is_clearly_a_person(value) or (_is_name(value) and not value.islower() and not is_wording(value))


def _is_street(value: str) -> bool:
    if len(value) > 200 or " " not in value or _MACHINE_ADDRESS.search(value):
        return False
    is_description = value[1:].islower() and not value[0].isdigit() and is_wording(value)
    return not is_description


def _has_digits(count: int) -> Callable[[str], bool]:
    return lambda value: len(value) <= 50 and sum(map(str.isdigit, value)) >= count


def _never(value: str) -> bool:
    return False


PASSWORD = Label(
    Entity.SECRET,
    r"[a-z]*pass_?(?:word|wd|phrase|code)(?:_(?:confirm|confirmation|hash))?|[a-z]*pwd|pw|psk|passwort|contrasena"
    r"|(?:db|database|mysql|pg|redis|smtp|mail|ftp|ssh|admin|root|user|proxy|auth|key|store|ldap|wifi|vpn)_?pass"
    r"|requirepass|[a-z]*secret(?:_(?:string|key_base|access_key))?|mnemonic|(?:seed|recovery)_phrase|security_answer"
    r"|[a-z]*(?:api|secret|private|access|signing|encryption|master|license|licence|subscription|account)_?key"
    r"|(?:access|auth|api|refresh|bearer|session|id|bot|oauth|private|security|secret)_?token",
    _is_password,
)
COOKIE = Label(Entity.SECRET, "cookie", _is_token, _COOKIES)

# The match that starts first wins, so `next_page_token` is not read as `token`.
_LABELS = [
    Label(
        Entity.SECRET,
        r"(?:page|next|continuation|cursor|pagination|eos|bos|pad|unk)_?token"
        r"|(?:cache|idempotency|primary|foreign|sort|partition|public|object|row|dedupe?|routing|issue|s|span)_key"
        r"|(?:ip|mac|email|mail|memory|wallet|contract|server|host|remote|local|bind|base|web)_address",
        _never,
    ),
    PASSWORD,
    COOKIE,
    Label(
        Entity.SECRET,
        r"[a-z]*token|auth|authorization|credential|cred|jwt|pat|pass|[a-z]*sessi?o?n?id|csrf|xsrf",
        _is_token,
    ),
    Label(
        Entity.SECRET, r"key(?:_data)?|sig|signature|hmac|salt|bearer|appid|(?:auth|authorization)_code", _is_random_key
    ),
    Label(
        Entity.SECRET,
        r"pin(?:_(?:code|number))?|cvv|cvc|t?otp(?:_code)?|(?:security|verification|mfa|fa|recovery|backup)_code",
        re.compile(r"\d[\d -]{1,14}\d").fullmatch,
        re.compile(r"\d{3,10}\b"),
    ),
    Label(
        Entity.PERSON,
        r"(?:first|last|middle|given|family|maiden|sur|fore|legal|real|f|l)_?name|name_(?:first|last|given|family)"
        r"|(?:passenger|patient|guest|employee|person|holder|cardholder|student|applicant|travell?er)s?_name"
        r"|name_on_card",
        _is_name,
        _CAPITALISED,
    ),
    Label(Entity.PERSON, rf"(?:{_ROLES})s?_name|full_?name|contributor", _is_name_of_no_thing, _CAPITALISED),
    Label(Entity.PERSON, rf"(?:user|nick)?name|{_ROLES}|user|from|to|cc|by", is_clearly_a_person, _CAPITALISED),
    Label(
        Entity.PHONE,
        r"(?:(?:tele|cell|mobile)?phone|tel|mobile|cell|fax|whatsapp|msisdn|telefono?)(?:_?(?:number|num|no))?"
        r"|(?:contact|callback)_(?:number|no)|caller_id",
        lambda value: PHONE.fullmatch(value) and _has_digits(6)(value),
        PHONE,
    ),
    Label(Entity.BIRTH_DATE, r"dob|d_o_b|birth_?(?:date|day)|date_of_birth|born(?:_on)?", DATE.match, DATE),
    Label(Entity.CARD, r"(?:card|cc)_?(?:number|num|no)|(?:credit|debit)_?card|pan", _has_digits(12), _ID),
    Label(Entity.IBAN, r"iban|bank_account(?:_(?:number|no))?|(?:account|acct)_(?:number|num|no)", _has_digits(6), _ID),
    Label(
        Entity.NATIONAL_ID,
        r"(?:ssn|sin|nino|itin|tin|cpf|dni|nie|nif|pesel|bsn|aadhaar|nhs|personnummer|passport|social_security"
        r"|national_(?:id|insurance|identity)|tax(?:payer)?_id|id_card|driv(?:er|ers|er_s|ing)_licen[cs]e)"
        r"(?:_(?:number|num|no|id))?",
        _has_digits(5),
        _ID,
    ),
    Label(Entity.ADDRESS, r"(?:address|addr|street)(?:_?line|_name)?", _is_street, _STREET),
    Label(Entity.ADDRESS, r"zip(?:_?code)?|post(?:al)?_?code", _POSTCODE.fullmatch, _POSTCODE),
]
# API_KEY_PROD, or a value anywhere in {"secrets": {...}}. Tried last, since it matches more than a key's end.
_QUALIFIED_SECRET = Label(
    Entity.SECRET,
    r"_(?:password|passwd|secret|api_key|token|credential)s?(?:_[a-z]+){1,2}$"
    r"(?<!_id)(?<!_name)(?<!_at)(?<!_type)(?<!_arn)(?<!_version)(?<!_file)(?<!_path)",
    lambda value: _is_random_key(value, 10),
)
_KEYS = re.compile("_(?:" + "|".join(f"({label.keys})" for label in _LABELS) + ")s?$")
