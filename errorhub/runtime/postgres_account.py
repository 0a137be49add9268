"""The account that embedded Postgres runs as. It refuses to be root, so root lends it another."""

import contextlib
import os
import pwd
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.core.errors import SetupError

# In order of preference. An operator who wants a dedicated account creates the first.
CANDIDATES = ("errorhub", "nobody")


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_folder(cls, folder: Path) -> "Account":
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        if folder.exists() and (owner := folder.stat()).st_uid != 0:
            return cls(owner.st_uid, owner.st_gid)
        for name in CANDIDATES:
            with contextlib.suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise SetupError("Postgres will not run as root; create an account named errorhub for it.")

    @property
    def is_borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def process_options(self) -> dict[str, Any]:
        return {"user": self.uid, "group": self.gid, "extra_groups": []} if self.is_borrowed else {}

    def make_private_folder(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.is_symlink() or folder.stat().st_uid not in (self.uid, os.geteuid()):
            raise SetupError(f"{folder} belongs to another account; remove it, or run the hub as that account.")
        if self.is_borrowed:
            os.chown(folder, self.uid, self.gid)
        folder.chmod(0o700)

    def open_the_way_to(self, folder: Path) -> None:
        """Let the account pass through one of the hub's own folders. A home, or a folder above, is never loosened."""
        if not self.is_borrowed:
            return
        if folder != Path.home():
            folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
        for step in (folder, *folder.parents):
            if not self._may_enter(step):
                raise SetupError(
                    f"Postgres will not run as root, and its account cannot enter {step}; "
                    "set ERRORHUB_DATA_DIR to a folder outside it, such as /var/lib/errorhub."
                )

    def _may_enter(self, folder: Path) -> bool:
        info = folder.stat()
        bit = stat.S_IXUSR if info.st_uid == self.uid else stat.S_IXGRP if info.st_gid == self.gid else stat.S_IXOTH
        return bool(info.st_mode & bit)
