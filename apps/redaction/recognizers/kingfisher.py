"""Kingfisher's maintained rules for several hundred providers. Only its scanner is used, which has no network code."""

from collections.abc import Iterator
from pathlib import Path

from kingfisher_sdk import Rules, Scanner

from apps.redaction.detect.batches import SEPARATOR
from apps.redaction.detect.credential_checks import is_stand_in
from apps.redaction.spans import Entity, Span

MIN_TEXT = 16  # no rule matches less


class SecretScanner:
    def __init__(self, cache: Path) -> None:
        """`cache` keeps the compiled rules, which take seconds to build."""
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scanner = Scanner(Rules(cache_dir=cache))

    def __call__(self, batch: str) -> Iterator[Span]:
        offset = 0
        for text in batch.split(SEPARATOR):  # its rules look for a keyword nearby, even across a NUL
            if len(text) >= MIN_TEXT:
                yield from (Span(offset + start, offset + end, Entity.SECRET) for start, end in self._scan(text))
            offset += len(text) + len(SEPARATOR)

    def _scan(self, text: str) -> Iterator[tuple[int, int]]:
        data = text.encode()
        # Invisible findings are the user names and hosts that go with a key. The curl rules take `user:$VARIABLE`.
        findings = [
            finding for finding in self._scanner.scan(data) if finding.visible and "curl" not in finding.rule_id
        ]
        done = index = 0
        for start, end in sorted((f.location["start_offset"], f.location["end_offset"]) for f in findings):
            index += len(data[done:start].decode(errors="ignore"))  # from bytes to characters
            done = start
            secret = data[start:end].decode(errors="ignore")
            # Our own rules take the password out of a connection string, and leave the host to debug with.
            is_connection_string = "://" in secret and "@" in secret
            if not is_connection_string and not is_stand_in(secret):
                yield index, index + len(secret)
