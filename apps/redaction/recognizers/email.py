"""E-mail addresses, on internal domains too."""

import re
from collections.abc import Iterator

from apps.redaction.normalize.scripts import GAP, UNSPACED
from apps.redaction.spans import Entity, Span

# Starting from the @ spares the search every other word of the text.
_DOMAIN = re.compile(
    r"(?:@|\[at\]| \[at\] |\(at\))"
    rf"(?:(?:[^\W_{UNSPACED}][\w-]{{0,62}}+\.){{1,8}}[^\W\d_{UNSPACED}]{{2,24}}(?![^\W_])"
    rf"|[{UNSPACED}][\w{GAP}-]{{0,62}}+\.(?:(?:[a-z]{{2,24}}\.)?[a-z]{{2,24}}|[{UNSPACED}]{{2}}))"
)
# Nothing shows where a mailbox in Chinese starts, so it is taken to be no longer than a name.
_LOCAL_BACKWARDS = re.compile(rf"[{UNSPACED}]{{1,4}}|[\w+-](?:(?![{UNSPACED}])[\w.%+-]|'(?=[^\W\d_]{{1,2}}\b))*")
_MAX_LOCAL = 64
# What is left of `logo@2x.png` is no address, and what is left of `ana@example.com.json` is one.
_EXTENSIONS = re.compile(
    r"(?:\.(?:png|jpe?g|gif|svg|webp|js|css|jsonl?|ts|txt|npy|service|tgz|whl|pdf|csv|eml|html|log|xml|ya?ml|tar|gz"
    r"|min|esm|umd|map|bak))+$"
)
_URL_USER = re.compile(r"://[^\s/@]*:\Z")


def find(text: str) -> Iterator[Span]:
    for match in _DOMAIN.finditer(text):
        extensions = _EXTENSIONS.search(text, *match.span())
        if not (at := _DOMAIN.match(text, match.start(), extensions.start()) if extensions else match):
            continue
        local = _LOCAL_BACKWARDS.match(text[max(0, at.start() - _MAX_LOCAL) : at.start()][::-1])
        if not local or local[0][::-1] == "git":  # git@github.com:team/repo
            continue
        start = at.start() - len(local[0].rstrip(".-+"))
        if start < at.start() and not _URL_USER.search(text[max(0, start - _MAX_LOCAL) : start]):
            yield Span(start, at.end(), Entity.EMAIL)
