"""Which version of the agent's code a trial ran on."""

import os
import subprocess
from pathlib import Path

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
GIT_SECONDS = 20


def current_commit(folder: Path | None = None) -> str | None:
    """What git has checked out, with `-dirty` if a tracked file differs from it. Without git, what CI names."""
    if commit := _git(folder, "rev-parse", "--verify", "HEAD"):
        return f"{commit}-dirty" if _git(folder, "status", "--porcelain", "--untracked-files=no") else commit
    return next(filter(None, (os.environ.get(name, "").strip() for name in CI_VARIABLES)), None)


def _git(folder: Path | None, *arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()
