"""Base64 that hides a credential or an address, as in a Kubernetes secret or `echo ... | base64 -d`."""

import base64
import re
from collections.abc import Iterator

from apps.redaction.recognizers import commands, credentials, email, labelled, providers
from apps.redaction.spans import Entity, Span

_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{20,}+={0,2}")
_FINDERS = (providers.find, credentials.find, commands.find, labelled.find, email.find)


def find(text: str) -> Iterator[Span]:
    for blob in _BASE64.finditer(text):
        try:
            content = base64.b64decode(blob[0] + "==").decode()
        except ValueError:  # a long word, a path or binary data
            continue
        entities = {span.entity for find_in in _FINDERS for span in find_in(content)}
        if entities:
            yield Span(*blob.span(), Entity.SECRET if Entity.SECRET in entities else min(entities))
