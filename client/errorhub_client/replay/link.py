"""The private folder through which the proxy and a Session in its agent tell each other what they must know."""

import os
from dataclasses import dataclass
from pathlib import Path

VARIABLE = "ERRORHUB_PROXY"


@dataclass(frozen=True)
class Link:
    folder: Path

    @classmethod
    def from_environment(cls) -> "Link | None":
        folder = os.environ.get(VARIABLE)
        return cls(Path(folder)) if folder and Path(folder).is_dir() else None

    @property
    def session_tape(self) -> Path:
        return self.folder / "session.json"

    @property
    def is_replaying(self) -> bool:
        """Whether the proxy still has model calls to serve before the anchor."""
        return (self.folder / "replaying").exists()

    def set_replaying(self, replaying: bool) -> None:
        if replaying:
            (self.folder / "replaying").touch()
        else:
            (self.folder / "replaying").unlink(missing_ok=True)
