"""Credentials that their place gives away: key blocks, URLs, statements, and random text near a telling word."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from apps.redaction.detect.credential_checks import (
    MIN_RANDOM_LENGTH,
    OPAQUE_ID,
    is_code,
    is_stand_in,
    is_wording,
    looks_random,
)
from apps.redaction.detect.package_versions import is_version
from apps.redaction.normalize.words import fold
from apps.redaction.recognizers.cues import Cues
from apps.redaction.spans import Entity, Span


class _Rule(NamedTuple):
    cues: str  # the pattern is tried where one of these, separated by |, starts
    pattern: str  # the last group that matched is the secret
    accepts: Callable[[str], bool] = lambda value: True


def _is_not_prose(value: str) -> bool:
    return not is_code(value) and not (is_wording(value) and not any(map(str.isdigit, value)))


def _is_one_word(value: str) -> bool:
    return " " not in value and not is_version(value)


def _is_chosen_password(value: str) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    is_scrambled = value.isalpha() and not value[1:].islower() and not value.isupper() and looks_random(value, 8)
    return value[0].isalnum() and "=" not in value and (is_mixed or is_scrambled) and not is_version(value)


_ARGUMENT = r"""(?:'([^'\n\0]{1,200})'|"([^"\n\0]{1,200})"|([^\s\0'"`]{1,200}))"""
_QUOTED = r"""\\*["']([^\n\0"'\\]{1,200})\\*["']"""
_SQL_WORD = r"""(?!PASSWORD |RANDOM |VALUES )([^\s\0"'\\;:][^\s\0;]{0,200})"""
_SAME_COMMAND = r"[^\n\0|;&]{0,200}?"
_ALGORITHM = re.compile(r"(?i)sha-?\d{1,3}|md5")
_KEY_LINE = r"""[\s"',+>]{0,40}+(?:[A-Za-z-]{4,20}: [^\n\0]{1,80}|[A-Za-z0-9+/=]{16,}+)"""

_RULES = [
    # A block that lost its end is hidden as far as it looks like a key.
    _Rule(
        "-----begin |---- begin ",
        r"(-+ ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-+"
        rf"(?:(?:[^\0-]|-(?!---)){{16,16000}}+-+ ?END [A-Z0-9 ]{{1,50}}-+|(?:{_KEY_LINE})++))",
    ),
    _Rule("private-lines:", r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{16,}+\s?)++)"),
    _Rule("://", r"://[^\s\0/:?#\"']{0,128}+:(?!\d{1,5}[/?\"',])([^ \t\r\n\0\"<>]{1,256}?)@(?![^\s/?\"',]{0,256}@)"),
    _Rule("://", r"://([\w.~%-]{16,256}+):?@", looks_random),
    _Rule("akia|asia", r"A[KS]IA[A-Z0-9]{16}[^\0]{1,80}?(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+])", looks_random),
    _Rule("hooks.slack.com/", r"hooks\.slack\.com/\w+/([\w/]{20,200})"),
    _Rule("/api/webhooks/", r"/api/webhooks/\d+/([\w-]{20,200})"),
    _Rule("/webhookb2/", r"/webhookb2/([\w@/-]{40,400})"),
    _Rule("/bot", r"/bot(\d{6,12}:[\w-]{30,60})"),
    _Rule(":aa", r"(?<=\d{6}):(AA[\w-]{30,40})"),  # Telegram
    _Rule("?code=|&code=|#code=", r".code=([\w./-]{20,2048})", looks_random),  # OAuth
    _Rule("digest username", r"Digest [^\n\0]{0,400}?response=\\*\"([0-9a-f]{32,64})"),
    _Rule(" login ", r"(?<=[a-z]) login ([\w.-]{24,200})", looks_random),  # wandb login, vault login
    _Rule("bearer", r"(?i:bearer)[ \xa0+]{1,4}([\w.~+/=|:-]{8,8192}+)(?<![.:])", _is_not_prose),
    _Rule("basic ", r"Basic ([A-Za-z0-9+/]{12,2048}+={0,2})", lambda value: looks_random(value, 12)),
    _Rule("echo ", r"""echo (?:-e )?["']?[\w.-]{1,40}:([^\s\0]{1,200}?)["']? ?\| ?(?:sudo )?chpasswd"""),
    _Rule("chpasswd", r"""chpasswd ?<<< ?["']?[\w.-]{1,40}:([^\s\0"']{1,200})"""),
    _Rule("convertto-securestring ", rf"(?i:ConvertTo-SecureString(?: -AsPlainText| -Force| -String)*+) {_QUOTED}"),
    _Rule("securestring", rf"""SecureString["']?,?\s{{1,40}}["']?(?:Value["']?:|--value) {_ARGUMENT}"""),
    _Rule("--value ", rf"--value {_ARGUMENT}(?={_SAME_COMMAND} --type .?SecureString)"),
    _Rule(
        "jdbc:oracle:|sqlplus |expdp |impdp |sqlldr ",
        r"""(?:jdbc:oracle:\w{3,4}:|[a-z]{5,7}(?: -\w{1,10}){0,3} ["']?)\w{1,40}/"?([^\s\0@"']{1,200})""",
    ),
    _Rule("htpasswd -", rf"htpasswd -\w{{0,4}}b\w{{0,4}} \S{{1,200}} \S{{1,80}} {_ARGUMENT}"),
    _Rule(" pass:", rf"(?:(?<=-passin)|(?<=-passout)|(?<=-pass)) pass:{_ARGUMENT}"),
    _Rule("machine |default", r"\w+(?: \S{1,200})?\s{1,20}login \S{1,200}\s{1,20}password ([^\s\0]{1,200})"),  # netrc
    _Rule(":5432:", r":5432:[^\s:]{1,64}:[^\s:]{1,64}:([^\s\0]{1,200})"),  # pgpass
    _Rule("identified ", rf"(?i:identified (?:with \w{{1,40}} )?by ){_QUOTED}"),
    _Rule("identified by ", f"IDENTIFIED BY {_SQL_WORD}", _is_not_prose),
    _Rule("create user |alter user ", rf"(?i:\w+ user \S{{1,80}} identified by {_SQL_WORD})"),
    # Commands that put a value into a store of secrets.
    _Rule(
        "secret set |secrets set |secret create |secrets put|secret put|glab variable set ",
        rf"[a-z]{{4,7}} (?:variable )?[a-z-]{{3,10}}+(?:{_SAME_COMMAND}|[^\0|;&]{{0,200}}?\\\r?\n *)"
        rf"(?:(?<= )(?:--body|--value|--string-value)[ =]|(?<= )-b[ =]?|<<< ?){_ARGUMENT}",
    ),
    _Rule(
        "'secret', |\"secret\", ", rf""".secret., .set., [^\0\]]{{0,200}}?["'](?:--body|-b|--value)["'], {_QUOTED}"""
    ),
    _Rule("secrets set ", rf"secrets set [\"']?\w[\w:.-]{{0,80}}+[\"']? (?!-|\w+=){_ARGUMENT}", _is_not_prose),
    _Rule("set --secret ", rf"set --secret [\w:.-]{{1,80}}+ {_ARGUMENT}"),  # Pulumi
    _Rule("--from-literal", rf"--from-literal[= ][\w.-]{{1,80}}+={_ARGUMENT}", lambda value: looks_random(value, 12)),
    _Rule(
        "echo |printf ",
        rf"\w+ (?:-n |[\"']?%s[\"']? )?{_ARGUMENT} ?\|[^\n\0|]{{1,200}}?"
        r"(?:--password-stdin|--with-token|sudo -S|secrets? (?:set|put|create|versions add)|vercel env add)",
    ),
    _Rule("-password ", rf"(?:(?<=add-generic)|(?<=add-internet))-password {_SAME_COMMAND}-w {_ARGUMENT}"),  # macOS
    _Rule("openssl passwd ", rf"openssl passwd (?:-salt \S{{1,40}} |-\w{{1,8}} ){{0,4}}+{_ARGUMENT}", _is_not_prose),
    # Functions whose first argument, or whose second, is a password or a key.
    _Rule(
        "crypt|argon2|hashpw(|checkpw(|password_hash(|password_verify("
        "|pwd_context.|pbkdf2|hash::make(|fernet(|hmac.new(",
        rf"(?i:(?:(?<![a-z])|(?<=\b[bs]))crypt|(?!crypt)[a-z][\w:]{{3,16}}+)"
        rf"(?:\.(?i:hash|compare|verify|encrypt|crypt|new|generateFrom)\w{{0,8}})?"
        rf"\(\s{{0,40}}(?:'sha\d+', )?b?{_QUOTED}",
        lambda value: not _ALGORITHM.fullmatch(value),
    ),
    _Rule("password", rf"(?i:password\w{{0,8}} ?= ?(?:md5|sha[12]?|sha256))\({_QUOTED}"),
    _Rule(
        "pgp_sym_|aes_encrypt(|aes_decrypt(|jwt.|createhmac(",
        r"(?i:jwt\.(?:sign|verify|encode|decode)|(?!jwt)\w{10,21})"
        rf"\((?:[^\n\0,(){{}}]|\{{[^\0{{}}]{{0,200}}+\}}|\([^\0()]{{0,200}}+\)){{1,200}}+, ?(?:key=)?{_QUOTED}",
    ),
    _Rule(
        "password ", r"(?i:password) {1,40}+\| {1,40}+([^\s\0|(]{6,100}+)(?= *+\|? *+(?:\n|\Z))", _is_chosen_password
    ),
    _Rule("password|passphrase", rf"(?i:pass[a-z]{{4,6}})(?: to | |\(){_QUOTED}", _is_one_word),
    _Rule(
        "auth=|auth =|auth(|login(|credentials=|credentials(",
        rf"(?i:[a-z]+)(?: ?= ?)?[(\[][^\n\0,()]{{1,80}}, ?{_QUOTED}",
    ),
    _Rule(
        "password|passphrase|passcode|requirepass",
        r"(?i:[a-z]{8,11})(?: (?:for|of|on) [^\n\0]{1,60}?(?: is|:)| to|:\r?\n)?"
        r"[ \t]+([^\s\0\"'`(\[]{6,100}?)[.,;)]?(?![^\s\0])",
        _is_chosen_password,
    ),
]
_PATTERNS = [re.compile(rule.pattern) for rule in _RULES]
_CUES = Cues(rule.cues for rule in _RULES)
# Go's MySQL driver writes `user:password@tcp(host)/database`.
_GO_ADDRESS = re.compile(r"@(?:tcp[46]?|unix)\(")
_GO_LOGIN = re.compile(r"""(?<![\w.-])[\w.-]{1,40}+:(?!//)([^\s"'`]{1,100}+)\Z""")

_TELLING = "key|token|secret|password|passphrase|credential|密钥|密鑰|密码|密碼|秘钥|令牌|トークン|キー|토큰"
_TELLING_CUES = Cues([_TELLING])
_TELLING_WORD = re.compile(rf"(?:{_TELLING})s?(?![a-z])")
_CANDIDATE = re.compile(r"(?<![\w/.+-])[A-Za-z0-9][\w+/-]{15,512}+={0,2}(?![\w(@]|\.\w)", re.ASCII)
# Between the word and the random text, one of these means that the text is something else.
_OTHER_SUBJECT = re.compile(
    r"[\n\0,;&{}\ufffc。，；]|\. "
    r"|(?<![a-z])(?:id|uuid|commit|sha\d*|md5|hash|digest|checksum|request|trace|version|run|job"
    r"|cache|idempotency|public|primary|foreign|duplicate|page|next|object|file|fingerprint|row|order|call)(?![a-z])"
    r"|(?:page|next|continuation|cache)(?:key|token)"
)
_LAST_WORD = re.compile(r"[a-z]*[ _-]?\Z")
_MAX_LOGIN = 140  # characters of a user name and a password
_MAX_DISTANCE = 40  # characters from the word to the random text
_QUALIFIER = 14  # characters before the word: enough for "idempotency key"


def find(text: str) -> Iterator[Span]:
    folded = fold(text)
    for index, start in _CUES.find(folded):
        match = _PATTERNS[index].match(text, start)
        if (
            match
            and (group := match.lastindex)
            and not is_stand_in(match[group])
            and _RULES[index].accepts(match[group])
        ):
            yield Span(*match.span(group), Entity.SECRET)
    yield from _go_connection_strings(text)
    yield from _random_near_telling_word(text, folded)


def _go_connection_strings(text: str) -> Iterator[Span]:
    done = 0
    for address in _GO_ADDRESS.finditer(text):
        login = _GO_LOGIN.search(text, max(done, address.start() - _MAX_LOGIN), address.start())
        done = address.end()
        if login and not is_stand_in(login[1]):
            yield Span(*login.span(1), Entity.SECRET)


def _random_near_telling_word(text: str, folded: str) -> Iterator[Span]:
    for word in filter(None, (_TELLING_WORD.match(folded, start) for _, start in _TELLING_CUES.find(folded))):
        candidate = _CANDIDATE.search(text, word.end(), word.end() + _MAX_DISTANCE + MIN_RANDOM_LENGTH)
        if not candidate or not (candidate := _CANDIDATE.match(text, candidate.start())):
            continue
        qualifier = _LAST_WORD.findall(folded[max(0, word.start() - _QUALIFIER) : word.start()])[0]
        between = qualifier + folded[word.start() : candidate.start()]
        if not _OTHER_SUBJECT.search(between) and not OPAQUE_ID.match(candidate[0]) and looks_random(candidate[0]):
            yield Span(*candidate.span(), Entity.SECRET)
