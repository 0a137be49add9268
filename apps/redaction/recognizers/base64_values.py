"""Base64 that hides a credential or an address, as in a Kubernetes secret or `echo ... | base64 -d`."""

import re
from collections.abc import Iterator

from apps.core import binary, charsets
from apps.redaction.recognizers import commands, credentials, email, labelled, providers
from apps.redaction.spans import Entity, Span

_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{20,}+={0,2}")
_FINDERS = (providers.find, credentials.find, commands.find, labelled.find, email.find)


def find(text: str) -> Iterator[Span]:
    for blob in _BASE64.finditer(text):
        content = charsets.decode(binary.from_base64(blob[0]), *charsets.UNICODE)  # None for a long word or a path
        if content and (entities := {span.entity for find_in in _FINDERS for span in find_in(str(content))}):
            yield Span(*blob.span(), Entity.SECRET if Entity.SECRET in entities else min(entities))
