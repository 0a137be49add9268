"""Remember hidden values without keeping them.

An entry holds a value's length and keyed hashes of its first characters and of the whole. That is enough to spot the
value in later text. Entries are encrypted as well, so that without the key not even a length or a type shows.
"""

import base64
import hashlib
import hmac
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from apps.redaction.detect.batches import SEPARATOR
from apps.redaction.normalize.scripts import normalize
from apps.redaction.normalize.unescape import Reading
from apps.redaction.normalize.words import fold
from apps.redaction.propagate.found_values import Reach, Value, is_term, term
from apps.redaction.propagate.term_matching import canonical
from apps.redaction.spans import Entity

# Long enough to rule out most positions of a text, short enough that a text has few distinct ones to hash.
HEAD = 4

_LAYOUT = struct.Struct(">8s8sIB11s")  # head, whole, length, reach, entity


class _Entry(NamedTuple):
    entity: Entity
    reach: Reach


class Known:
    def __init__(self, key: bytes, entries: frozenset[str]) -> None:
        self._entries = entries
        self._cipher = AESSIV(hmac.digest(key, b"known:cipher", "sha256"))
        self._hash_key = hmac.digest(key, b"known:hash", "sha256")
        self._lengths: dict[bytes, set[int]] = defaultdict(set)
        self._values: dict[bytes, list[_Entry]] = defaultdict(list)
        for entry in entries:
            try:
                plain = self._cipher.decrypt(base64.urlsafe_b64decode(entry), None)
            except InvalidTag:  # written under another key
                continue
            head, whole, length, reach, entity = _LAYOUT.unpack(plain)
            self._lengths[head].add(length)
            self._values[whole].append(_Entry(Entity(entity.rstrip(b"\0").decode()), Reach(reach)))
        self.has_terms = any(is_term(*entry) for entries in self._values.values() for entry in entries)

    def recover(self, readings: Collection[Reading]) -> Iterator[Value]:
        """The remembered values that occur in these texts."""
        if not self._values:
            return
        # Entries from before version 3 of the rules are of text that was decoded, but not normalised.
        forms = {form for reading in readings for form in (reading.text, reading.decoded)}
        if self.has_terms:
            forms |= {canonical(reading.text).text for reading in readings}
        for text, entity, reach in self._occurring(fold(SEPARATOR.join(forms))):
            # A no-break space in the text stands either for a gap or for itself.
            for normal in {fold(normalize(text)[0]), fold(Reading(text, literally=True).text)}:
                yield term(canonical(normal).text) if is_term(entity, reach) else Value(normal, entity, reach)

    def _occurring(self, folded: str) -> Iterator[Value]:
        sizes = {min(length, HEAD) for lengths in self._lengths.values() for length in lengths}
        grams = {folded[i : i + size] for size in sizes for i in range(len(folded))}
        heads = [(gram, lengths) for gram in grams if (lengths := self._lengths.get(self._hash(gram)))]
        if not heads:
            return
        tried: set[bytes] = set()
        for index, start, _ in AhoCorasick([gram for gram, _ in heads]).find_matches_as_indexes(folded, True):
            for length in heads[index][1]:
                text = folded[start : start + length]
                if (whole := self._hash(text)) in self._values and whole not in tried:
                    tried.add(whole)
                    yield from (Value(text, *entry) for entry in self._values[whole])

    def including(self, values: Iterable[Value]) -> frozenset[str]:
        return self._entries | {self._seal(value) for value in values}

    def _seal(self, value: Value) -> str:
        hashes = self._hash(value.text[:HEAD]), self._hash(value.text)
        plain = _LAYOUT.pack(*hashes, len(value.text), value.reach, value.entity.encode())
        return base64.urlsafe_b64encode(self._cipher.encrypt(plain, None)).decode()

    def _hash(self, text: str) -> bytes:
        return hashlib.blake2b(text.encode(), key=self._hash_key, digest_size=8).digest()
