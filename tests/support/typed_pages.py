"""A page of the manual, typed into one shell. A `text` block is the output of the `sh` block before it."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.hub import PATIENCE_SECONDS

ROOT = Path(__file__).parents[2]
PAGE_URL = "http://127.0.0.1:8000"
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
SEPARATOR = "=== next block ==="


def steps_of(name, hub):
    page = (ROOT / "docs" / name).read_text().replace(PAGE_URL, hub.url)
    steps = STEP.findall(page)
    assert page.count("```") == 2 * sum(1 + bool(promised) for _, promised in steps)
    return steps


def assert_shows(promised, printed):
    """Each promised line is a whole printed line, in order. `...` stands for any text, and spacing is free."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in promised.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        assert any(re.fullmatch(pattern, found) for found in lines), f"{line!r} is not in:\n{printed}"


def type_in(steps, hub, folder):
    (folder / ".venv").symlink_to(sys.prefix)
    (folder / "examples").symlink_to(ROOT / "examples")
    homes = {"XDG_CONFIG_HOME": str(folder / ".config"), "XDG_STATE_HOME": str(folder / ".state")}
    script, log = f"echo '{SEPARATOR}'\n".join(commands for commands, _ in steps), folder / "shell.log"
    with log.open("w") as written:
        shell = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=folder,
            env=hub.environment | homes | {"COLUMNS": "160", "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=written,
            stderr=written,
            start_new_session=True,
        )
    try:
        shell.wait(4 * PATIENCE_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):  # whatever the page left running
            os.killpg(shell.pid, signal.SIGKILL)
        print(log.read_text())
    assert shell.returncode == 0
    for (_, promised), printed in zip(steps, log.read_text().split(SEPARATOR), strict=True):
        assert_shows(promised, printed)
