"""Keys that say what their value is, in JSON and in `key=value` text alike."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from apps.redaction.detect import value_checks, value_patterns
from apps.redaction.detect.credential_checks import is_field, is_stand_in, looks_random
from apps.redaction.detect.package_versions import may_name_a_package
from apps.redaction.detect.translated_labels import in_english
from apps.redaction.names.bare_names import is_clearly_a_person
from apps.redaction.normalize.words import key_words
from apps.redaction.spans import Entity, Span


@dataclass(frozen=True, eq=False)
class Label:
    entity: Entity
    keys: str  # a pattern for the key's last words, joined by underscores
    accepts: Callable[[str], object]
    shape: re.Pattern[str] | None = None  # how far an unquoted value runs, if not to the next space

    def in_value(self, text: str, start: int, end: int) -> Iterator[Span]:
        """What to hide of a value whose extent is known."""
        if self is COOKIE and "=" in text[start:end]:
            yield from value_patterns.cookie_values(text, start, end)
            return
        if self is AUTHORIZATION:
            start = after_scheme(text, start, end)
        if lead := (_SCHEME if self.entity is Entity.SECRET else _SPACE).match(text, start, end):
            start = lead.end()
        value = text[start:end].rstrip()
        if value and not is_stand_in(value) and self.accepts(value) and not value_checks.is_complaint(value):
            yield Span(start, start + len(value), self.entity)


def label_of(key: str) -> Label | None:
    if not key.isascii():
        key = _ACCENT.sub("", unicodedata.normalize("NFKD", in_english(key)))
    words = "_" + "_".join(key_words(key))
    if (match := _KEYS.search(_STAGE.sub("", words))) and match.lastindex:
        label = _LABELS[match.lastindex - 1]
        return _PASSWORD_OR_PACKAGE if label is PASSWORD and may_name_a_package(key) else label
    return _QUALIFIED_SECRET if re.search(_QUALIFIED_SECRET.keys, words) else None


def key_of_location(steps: Sequence[object]) -> str:
    """The key of the field that a validator's error points at. `["body", "tokens", 0, "str"]` is one of the tokens."""
    names = [words for step in steps if isinstance(step, str) and (words := " ".join(key_words(step)))]
    return " ".join([name for name in names if not _TYPE_IN_UNION.match(name)][-2:])


def field_key(description: str) -> str:
    """`#login-password`, `Password input` and `input[type=password]` are all keys that end in `password`."""
    words = key_words(description[-_MAX_DESCRIPTION:])
    while words and words[-1] in _WIDGET_WORDS:
        words.pop()
    return " ".join(words)


def is_paired(value: str, label: Label) -> bool:
    """Whether the second of two texts is the value of the first. ["password", "email"] is a list of fields."""
    if label in (PASSWORD, _PASSWORD_OR_PACKAGE):
        return not is_field(value)
    return label is COOKIE or (label.entity is Entity.SECRET and looks_random(value.rpartition(" ")[2]))


def after_scheme(text: str, start: int, end: int) -> int:
    """Where an Authorization header's credential starts. Any word can be the scheme: `SSWS`, `Splunk`, `OAuth`."""
    scheme = _ANY_SCHEME.match(text, start, end)
    return scheme.end() if scheme and looks_random(scheme["credential"], 10) else start


_MAX_DESCRIPTION = 120  # characters
_WIDGET_WORDS = {"input", "field", "box", "textbox", "text", "textarea", "entry", "element", "exact", "true", "i"}
_TYPE_IN_UNION = re.compile(r"(?:str|int|bytes|(?:constrained|function|literal) .*)$")
_ACCENT = re.compile("[\u0300-\u036f]")
_STAGE = re.compile(r"_(?:prod|production|staging|dev|development|qa|uat)$")  # DB_PASS_PROD
_ANY_SCHEME = re.compile(r"""\\*+["']?[A-Za-z][A-Za-z-]{1,19}+\d?[ \xa0](?=(?P<credential>[^\s\0"'`\\,;]{1,200}))""")
_SPACE = re.compile(r"\s+")
_SCHEME = re.compile(r"\s*(?:(?i:bearer|basic|token|bot|api-?key|negotiate|ntlm)(?:\s+|$))?")
_ROLES = (
    "customer|client|passenger|patient|guest|employee|person|contact|recipient|sender|holder|cardholder|owner|author"
    "|buyer|member|student|applicant|candidate|travell?er|driver|beneficiary|payee|assignee|reporter|reviewer|manager"
)


PASSWORD = Label(
    Entity.SECRET,
    r"[a-z]*pass_?(?:word|wd|phrase|code)(?:_(?:confirm|confirmation|hash))?|[a-z]*pwd|pw|psk"
    r"|passwort|kennwort|contrasena|senha|wachtwoord|mot_de_passe"
    r"|(?:db|database|mysql|pg|redis|smtp|mail|ftp|ssh|admin|root|user|proxy|auth|key|store|ldap|wifi|vpn)_?pass"
    r"|requirepass|[a-z]*secret(?:_(?:string|key_base|access_key))?|mnemonic|(?:seed|recovery)_phrase|security_answer"
    r"|[a-z]*(?:api|secret|private|access|signing|encryption|master|license|licence|subscription|account)_?key"
    r"|(?:access|auth|api|refresh|bearer|session|id|bot|oauth|private|security|secret)_?token",
    value_checks.is_password,
)
_PASSWORD_OR_PACKAGE = replace(PASSWORD, accepts=value_checks.is_password_of_no_package)
AUTHORIZATION = Label(Entity.SECRET, "authorization", value_checks.is_token)
COOKIE = Label(Entity.SECRET, "cookie", value_checks.is_token, value_patterns.COOKIES)

# The match that starts first wins, so `next_page_token` is not read as `token`.
_LABELS = [
    Label(
        Entity.SECRET,
        r"(?:page|next|continuation|cursor|pagination|eos|bos|pad|unk)_?token|(?:in|out)put_tokens"
        r"|(?:cache|idempotency|primary|foreign|sort|partition|public|object|row|dedupe?|routing|issue|s|span)_key"
        r"|(?:image_pull|existing|tls)_secret"  # Kubernetes refers to a secret by its name
        r"|(?:ip|mac|email|mail|memory|wallet|contract|server|host|remote|local|bind|base|web)_address",
        value_checks.never,
    ),
    PASSWORD,
    AUTHORIZATION,
    COOKIE,
    Label(
        Entity.SECRET,
        r"[a-z]*token|auth|credential|cred|jwt|pat|pass|[a-z]*sessi?o?n?id|csrf|xsrf",
        value_checks.is_token,
    ),
    Label(
        Entity.SECRET,
        r"key(?:_data)?|sig|signature|hmac|salt|bearer|appid|(?:auth|authorization)_code",
        value_checks.is_random_key,
    ),
    Label(Entity.SECRET, "session|sid", value_checks.is_session_cookie),
    Label(
        Entity.SECRET,
        r"pin(?:_(?:code|number))?|(?:cvv|cvc|cvn|ccv)(?:_(?:code|number))?|card_(?:code|csc|cid)|t?otp(?:_code)?"
        r"|(?:security|verification|mfa|fa|recovery|backup)_code",
        re.compile(r"\d[\d -]{1,14}\d").fullmatch,
        re.compile(r"\d{3,10}\b"),
    ),
    Label(
        Entity.PERSON,
        r"(?:first|last|middle|given|family|maiden|sur|fore|legal|real|f|l)_?name|name_(?:first|last|given|family)"
        r"|(?:passenger|patient|guest|employee|person|holder|cardholder|student|applicant|travell?er)s?_name"
        r"|name_on_card",
        value_checks.is_name,
        value_patterns.CAPITALISED,
    ),
    Label(
        Entity.PERSON,
        rf"(?:{_ROLES})s?_name|full_?name|contributor",
        value_checks.is_name_of_no_thing,
        value_patterns.CAPITALISED,
    ),
    Label(
        Entity.PERSON,
        rf"(?:user|nick)?name|{_ROLES}|user|from|to|cc|by",
        is_clearly_a_person,
        value_patterns.CAPITALISED,
    ),
    Label(
        Entity.PHONE,
        r"(?:(?:tele|cell|mobile)?phone|tel|mobile|cell|fax|whatsapp|msisdn|telefono?)(?:_?(?:number|num|no))?"
        r"|(?:contact|callback)_(?:number|no)|caller_id",
        lambda value: value_patterns.PHONE.fullmatch(value) and value_checks.has_digits(6)(value),
        value_patterns.PHONE,
    ),
    Label(Entity.EMAIL, "e_?mail", re.compile(r"[\w.+-]{1,64}@[\w.-]{1,200}").fullmatch),
    Label(
        Entity.BIRTH_DATE,
        r"dob|d_o_b|birth_?(?:date|day)|date_of_birth|born(?:_on)?",
        value_patterns.DATE.match,
        value_patterns.DATE,
    ),
    Label(
        Entity.CARD,
        r"(?:card|cc)_?(?:number|num|no)|(?:credit|debit)_?card|pan",
        value_checks.has_digits(12),
        value_patterns.ID,
    ),
    Label(
        Entity.CARD,
        r"(?:card|cc)_(?:exp(?:iry|ires|iration)?(?:_(?:date|month|year))?|valid_thru)",
        lambda value: value_patterns.EXPIRY.fullmatch(value) or (value.isdigit() and len(value) <= 4),
        value_patterns.EXPIRY,
    ),
    Label(
        Entity.IBAN,
        r"iban|bank_account(?:_(?:number|no))?|(?:account|acct)_(?:number|num|no)",
        value_checks.has_digits(6),
        value_patterns.ID,
    ),
    Label(
        Entity.NATIONAL_ID,
        r"(?:ssn|sin|nino|itin|tin|cpf|dni|nie|nif|pesel|bsn|aadhaar|nhs|personnummer|passport|social_security"
        r"|national_(?:id|insurance|identity)|tax(?:payer)?_id|id_card|driv(?:er|ers|er_s|ing)_licen[cs]e)"
        r"(?:_(?:number|num|no|id))?",
        value_checks.has_digits(5),
        value_patterns.ID,
    ),
    Label(Entity.ADDRESS, r"(?:address|addr|street)(?:_?line|_name)?", value_checks.is_street, value_patterns.STREET),
    Label(
        Entity.ADDRESS, r"zip(?:_?code)?|post(?:al)?_?code", value_patterns.POSTCODE.fullmatch, value_patterns.POSTCODE
    ),
]
# API_KEY_PROD, or a value anywhere in {"secrets": {...}}. Tried last, since it matches more than a key's end.
_QUALIFIED_SECRET = Label(
    Entity.SECRET,
    r"_(?:password|passwd|secret|api_key|token|credential)s?(?:_[a-z]+){1,2}$"
    r"(?<!_id)(?<!_name)(?<!_at)(?<!_type)(?<!_arn)(?<!_version)(?<!_file)(?<!_path)"
    r"(?<!_integrity)(?<!_checksum)(?<!_resolved)(?<!_resolution)",  # of a package in a lock file
    lambda value: value_checks.is_random_key(value, 10),
)
_KEYS = re.compile("_(?:" + "|".join(f"({label.keys})" for label in _LABELS) + ")s?$")
