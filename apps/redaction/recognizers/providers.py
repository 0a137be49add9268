"""Keys that their prefix gives away.

These shapes are looser than a secret scanner's. A scanner wants keys that work, so it checks lengths and checksums; a
key that is cut short, mistyped or in a newer format must be hidden all the same.
"""

import re
from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick, MatchKind

from apps.redaction.detect.credential_checks import is_stand_in, is_wording
from apps.redaction.spans import Entity, Span

_TOKEN = r"[A-Za-z0-9_-]{16,}+"
_PLAIN = r"[A-Za-z0-9]{20,}+"

# What follows each group of prefixes.
_SHAPES = {
    # Models and their tooling
    "sk- pk-lf- pplx- xai- nvapi- tvly- csk- fc- pcsk_ lsv2_ ls__ jina_ tgp_v1_ wandb_v1_ e2b_ llx- ABSK": _TOKEN,
    "hf_ api_org_ gsk_ r8_ fw_ esecret_": _PLAIN,
    # Code hosts and registries
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- gloas- glcbt- ATBB bkua_ CCIPAT_": _TOKEN,
    "npm_ rubygems_": _PLAIN,
    "pypi- dckr_pat_ dckr_oat_ AKCp sqp_ squ_ sqa_": _TOKEN,
    # Clouds and infrastructure
    "AKIA ASIA ABIA ACCA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",
    "AIza GOCSPX- dop_v1_ doo_v1_ dor_v1_ LTAI HRKU- nfp_ rnd_ sbp_ sb_secret_ tskey- pul- napi_ pscale_": _TOKEN,
    "ya29. 1//0 hvs. hvb. dp.pt. dp.st. dp.sa. SG. sl. pk.eyJ sk.eyJ": r"[A-Za-z0-9_.-]{24,}(?<!\.)",
    "dapi": r"[a-f0-9]{32}(?:-\d)?",
    "AGE-SECRET-KEY- ops_eyJ glsa_ glc_ sntrys_ sntryu_ NRAK- phx_ PMAK- ATATT": r"[A-Za-z0-9_+/=-]{20,}+",
    # Payments, messaging and workplaces
    "sk_live_ sk_test_ rk_live_ rk_test_ sk_ whsec_ sq0atp- sq0csp- shpat_ shpss_ shpca_ shppa_": _TOKEN,
    "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp- xkeysib- lin_api_ figd_ ntn_ pat-na1- pat-eu1-": _TOKEN,
    "secret_ key- EAA": r"[A-Za-z0-9]{32,}+",
    "SK": r"[a-f0-9]{32}\b",
    # Signed tokens and password hashes
    "eyJ": r"[A-Za-z0-9_=-]{8,}+(?:\.[A-Za-z0-9_=+/-]*+){1,3}\.?[A-Za-z0-9_=-]*(?<!\.)",
    "$2a$ $2b$ $2y$ $argon2 $6$ $5$ $apr1$ pbkdf2_sha256$": r"[A-Za-z0-9$./+=,]{22,}(?<!,)",
}
_BODIES = [(prefix, re.compile(body)) for prefixes, body in _SHAPES.items() for prefix in prefixes.split()]
_PREFIXES = AhoCorasick([prefix for prefix, _ in _BODIES], MatchKind.LeftmostLongest)
_MAX_KEY = 8192
_SLUG = re.compile(r"[a-z]{1,15}(?:[_-][a-z]{1,15})+")
# Keys that have a form but no prefix: Discord's, Mailchimp's, and Twilio's after its account.
_UNPREFIXED = re.compile(
    r"(?<![\w.-])(?:[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,40}|[0-9a-f]{32}-us\d{1,2}|AC[0-9a-f]{32}:[0-9a-f]{32})\b",
    re.ASCII,
)
_IN_UNPREFIXED = re.compile(r"[.:-](?:[\w-]{6}\.[\w-]{27}|us\d|[0-9a-f]{32})", re.ASCII)  # far quicker to look for


def find(text: str) -> Iterator[Span]:
    read_to = [0] * len(_BODIES)  # or `sk-sk-sk-...` would be read again from every prefix
    for index, start, end in _PREFIXES.find_matches_as_indexes(text):
        if start < read_to[index] or text[start - 1 : start].isalnum():  # task-..., disk_...
            continue
        if body := _BODIES[index][1].match(text, end, end + _MAX_KEY):
            read_to[index] = body.end()
            if not (is_wording(body[0]) or _SLUG.fullmatch(body[0]) or is_stand_in(body[0])):
                yield Span(start, body.end(), Entity.SECRET)
    for key in _UNPREFIXED.finditer(text) if _IN_UNPREFIXED.search(text) else ():
        if not is_wording(key[0]):
            yield Span(*key.span(), Entity.SECRET)
