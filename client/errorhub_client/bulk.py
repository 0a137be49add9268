"""Pushes many files. After an interruption, the same push sends only what the hub has not accepted yet."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from errorhub_client import sources
from errorhub_client.client import Client
from errorhub_client.connection import UNFINISHED
from errorhub_client.errors import Refused
from errorhub_client.shapes import Outcome, Upload, Visibility
from errorhub_client.tags import listed

# These are about the token or the hub, so the next file would fare no better.
STOPS_THE_PUSH = (403, 429)


@dataclass
class Sent:
    source: Path
    upload: Upload | None = None
    error: str | None = None
    resumed: bool = False

    @property
    def is_whole(self) -> bool:
        return self.upload is not None and self.upload["status"] != "held" and not self.upload["refused_records"]


class Push:
    def __init__(
        self,
        hub: Client,
        paths: Sequence[Path],
        confirmed: bool,
        visibility: Visibility | None,
        outcome: Outcome | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self.hub, self.confirmed, self.visibility, self.outcome, self.tags = hub, confirmed, visibility, outcome, tags
        asked = [hub.url, hub.status()["project"], confirmed, visibility, [str(path.resolve()) for path in paths]]
        if outcome or tags:  # otherwise the name is the one that an older client gave its journal
            asked += [outcome, listed(tags)]
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        self._journal = state / "errorhub" / f"push-{_digest(json.dumps(asked).encode())}"
        lines = self._journal.read_text(errors="replace").splitlines() if self._journal.exists() else []
        self._accepted = dict(line.split() for line in lines if len(line.split()) == 2)

    def send(self, source: Path, body: bytes | None = None) -> Sent:
        try:
            body = sources.read(source) if body is None else body
            if upload := self._earlier(digest := _digest(body)):
                return Sent(source, upload, resumed=True)
            name = "" if source.name == "-" else source.name
            upload = self.hub.upload(
                body,
                confirmed=self.confirmed,
                visibility=self.visibility,
                outcome=self.outcome,
                tags=self.tags,
                name=name,
            )
        except OSError as error:
            return Sent(source, error=f"It cannot be read: {error.strerror}.")
        except Refused as refusal:
            if refusal.status in STOPS_THE_PUSH:
                raise
            return Sent(source, error=refusal.detail.replace("The request body", "The file"))
        self._remember(digest, upload["id"])
        return Sent(source, upload)

    def finish(self, sent: Sequence[Sent]) -> None:
        if all(item.is_whole for item in sent):
            self._journal.unlink(missing_ok=True)

    def _earlier(self, digest: str) -> Upload | None:
        """Unless the hub has since lost, held or deleted any of it."""
        if digest not in self._accepted:
            return None
        try:
            upload: Upload = self.hub.request("GET", f"uploads/{self._accepted[digest]}")
        except Refused:
            return None
        is_whole = upload["status"] == "ready" and len(upload["incidents"]) == upload["runs"]
        return upload if is_whole or upload["status"] in UNFINISHED else None

    def _remember(self, digest: str, upload: str) -> None:
        try:
            self._journal.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self._journal.open("a") as journal:
                journal.write(f"\n{digest} {upload}")
        except OSError:
            pass  # without a journal everything is sent again, and the hub still stores it once


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
