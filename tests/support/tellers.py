"""The teller in a folder of its own, and a model for it that pays in dollars unless it is told better."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.model_server import Says

COMMAND = [sys.executable, "-S", "teller.py"]
AGENT = shlex.join(COMMAND)
PROMPT, CURE = "You pay invoices.", "Take the currency from the invoice"
RECURRED = ["--recurred-if", "error~overdrawn"]
GUILTY_STEP = 4  # the call of pay


def model(asked):
    if not asked.results:
        return Says(calls=[("read_invoice", {})])
    if len(asked.results) == 1:
        return Says(calls=[("pay", {"currency": "yen" if CURE in asked.system else "dollars"})])
    return "Done."


def install(folder):
    """As a git repository with one commit."""
    shutil.copy(Path(__file__).with_name("teller.py"), folder)
    (folder / "prompt.txt").write_text(PROMPT)
    for step in ("init -q", "add teller.py prompt.txt", "-c user.name=a -c user.email=a@example.com commit -qm first"):
        subprocess.run(["git", *step.split()], cwd=folder, check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()
