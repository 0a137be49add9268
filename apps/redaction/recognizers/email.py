"""E-mail addresses, on internal domains too."""

import re
from collections.abc import Iterator

from apps.redaction.spans import Entity, Span

# Starting from the @ spares the search every other word of the text.
_DOMAIN = re.compile(r"(?:@|\[at\]| \[at\] |\(at\))(?P<domain>(?:[^\W_][\w-]{0,62}+\.){1,8}[^\W\d_]{2,24})(?![^\W_])")
_LOCAL_BACKWARDS = re.compile(r"[\w+-](?:[\w.%+-]|'(?=[^\W\d_]{1,2}\b))*")
_MAX_LOCAL = 64
# logo@2x.png, git@github.com:team/repo, weights@matrix.npy
_FILE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|js|css|json|ts|txt|npy|service|tgz|whl)$")
_URL_USER = re.compile(r"://[^\s/@]*:\Z")


def find(text: str) -> Iterator[Span]:
    for at in _DOMAIN.finditer(text):
        local = _LOCAL_BACKWARDS.match(text[max(0, at.start() - _MAX_LOCAL) : at.start()][::-1])
        if not local or local[0][::-1] == "git" or _FILE.search(at["domain"]):
            continue
        start = at.start() - len(local[0].rstrip(".-+"))
        if start < at.start() and not _URL_USER.search(text[max(0, start - _MAX_LOCAL) : start]):
            yield Span(start, at.end(), Entity.EMAIL)
