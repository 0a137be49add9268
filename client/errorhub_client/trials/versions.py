"""Which version of the agent's code a trial runs on."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from errorhub_client.errors import HubError

# Of GitHub Actions, GitLab, CircleCI, Buildkite, Bitbucket, Azure Pipelines and Jenkins.
CI_VARIABLES = (
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "CIRCLE_SHA1",
    "BUILDKITE_COMMIT",
    "BITBUCKET_COMMIT",
    "BUILD_SOURCEVERSION",
    "GIT_COMMIT",
)
GIT_SECONDS = 120


@dataclass(frozen=True)
class Checkout:
    commit: str
    folder: Path  # what stands in it for the current folder
    original: Path  # the top of the working tree
    is_same: bool  # no tracked file of the working tree differs from it

    def bypassed_by(self, word: str) -> bool:
        """Whether a word of a command names a tracked file of the working tree by its whole path."""
        return Path(word).is_absolute() and Path(word).is_file() and bool(_git(self.original, "ls-files", "--", word))


def current_commit(folder: Path | None = None) -> str | None:
    """What git has checked out, with `-dirty` if a tracked file differs from it. Without git, what CI names."""
    if commit := _git(folder, "rev-parse", "--verify", "HEAD"):
        return f"{commit}-dirty" if _git(folder, "status", "--porcelain", "--untracked-files=no") else commit
    return next(filter(None, (os.environ.get(name, "").strip() for name in CI_VARIABLES)), None)


@contextlib.contextmanager
def checked_out(revision: str) -> Iterator[Checkout]:
    """The tracked files of a commit, in a temporary folder. The user's repository is only read."""
    if not (top := _git(None, "rev-parse", "--show-toplevel")):
        raise HubError("This folder is in no git repository, so there is no commit to check out.")
    if not (commit := _git(None, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")):
        raise HubError(f"git knows no commit {revision!r}. In a shallow clone, fetch it first.")
    with tempfile.TemporaryDirectory(prefix="ehub-control-") as scratch:
        tree, own_index = Path(scratch, "tree"), {"GIT_INDEX_FILE": f"{scratch}/index"}
        for step in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={tree}/"]):
            if _git(Path(top), *step, variables=own_index) is None:
                raise HubError(f"git could not check out {revision}.")
        if not (folder := tree / (_git(None, "rev-parse", "--show-prefix") or "")).is_dir():
            raise HubError(f"The current folder is not in {revision}.")
        yield Checkout(commit, folder, Path(top), _git(Path(top), "diff", "--quiet", commit, "--") is not None)


def _git(folder: Path | None, *arguments: str, variables: dict[str, str] | None = None) -> str | None:
    command, environment = ["git", "--no-optional-locks", *arguments], os.environ | (variables or {})
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, timeout=GIT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
