"""docs/tutorial.md, typed into one shell. A `text` block is the output of the `sh` block before it."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.hub import PATIENCE_SECONDS, Hub, eventually

ROOT = Path(__file__).parents[2]
PAGE_URL = "http://127.0.0.1:8000"
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
SEPARATOR = "=== next block ==="


def assert_shows(promised, printed):
    """Each promised line is a whole printed line, in order. `...` stands for any text, and spacing is free."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in promised.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        assert any(re.fullmatch(pattern, found) for found in lines), f"{line!r} is not in:\n{printed}"


def test_every_command_works_and_prints_what_the_page_shows(postgres, tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with Hub() as hub:  # a new one without an LLM, as the reader's is
        page = (ROOT / "docs/tutorial.md").read_text().replace(PAGE_URL, hub.start().url)
        (serve, banner), *steps = STEP.findall(page)
        assert page.count("```") == 2 * sum(1 + bool(promised) for _, promised in [(serve, banner), *steps])

        assert serve == "python3 deploy/hub.py serve\n"  # installs, and then runs what `start` has run
        eventually(lambda: "/join/" in hub.log.read_text())
        assert_shows(banner, hub.log.read_text())

        homes = {"XDG_CONFIG_HOME": str(tmp_path / ".config"), "XDG_STATE_HOME": str(tmp_path / ".state")}
        shell = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f"echo '{SEPARATOR}'\n".join(commands for commands, _ in steps)],
            cwd=tmp_path,
            env=hub.environment | homes | {"COLUMNS": "160"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=2 * PATIENCE_SECONDS,
        )
    print(shell.stdout)
    assert shell.returncode == 0
    for (_, promised), printed in zip(steps, shell.stdout.split(SEPARATOR), strict=True):
        assert_shows(promised, printed)
