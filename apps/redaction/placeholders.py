"""Placeholders such as `<PERSON_3fa2c1>`: a type, and a keyed hash that is the same for the same value."""

import hmac
import json
import re
from collections import Counter

from apps.core.types import Json
from apps.redaction.extract.walk import Field, Walker
from apps.redaction.normalize.words import fold
from apps.redaction.spans import Entity

PLACEHOLDER = re.compile(rf"<(?P<type>{'|'.join(Entity)})_(?P<tag>[0-9a-f]{{6}})>")
DATA_URI = re.compile(r"(?i:data):[^\s,]{0,200}+,|;base64,")

# One number is written with different spaces and dashes from step to step.
_NUMBERS = {Entity.PHONE, Entity.CARD, Entity.IBAN, Entity.NATIONAL_ID}


def placeholder(entity: Entity, value: str, key: bytes) -> str:
    if entity in _NUMBERS:
        value = "".join(filter(str.isalnum, value))
    if entity is not Entity.SECRET:  # a password in the wrong case may be the very fault
        value = fold(value)
    tag = hmac.digest(key, b"placeholder:" + value.encode(), "sha256")[:3].hex()
    return f"<{entity}_{tag}>"


def count_placeholders(value: Json) -> dict[str, int]:
    """How many distinct placeholders of each type the value holds, at any depth."""
    whole = value if isinstance(value, str) else json.dumps(value)
    # Only a data URI encodes a placeholder, and walking the value costs a tenth of redacting it.
    texts = {leaf.text for leaf in Walker().leaves(Field("", value))} if DATA_URI.search(whole) else [whole]
    found = {match for text in texts for match in PLACEHOLDER.findall(text)}
    return dict(sorted(Counter(kind for kind, _ in found).items()))
