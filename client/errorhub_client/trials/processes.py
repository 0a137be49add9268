"""Runs a command that the user typed, without a shell."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from errorhub_client.errors import HubError
from errorhub_client.replay import plan as plans
from errorhub_client.replay.plan import Plan

LAST_WORDS = 300


class Crashed(HubError):
    """The trial has no outcome."""


@dataclass(frozen=True)
class Command:
    line: str
    timeout: float

    def __post_init__(self) -> None:
        try:
            program = next(iter(shlex.split(self.line)), "")
        except ValueError as error:
            raise HubError(f"{self.line!r} is not a command: {str(error).lower()}.") from None
        if not shutil.which(program):
            raise HubError(f"There is no program {program!r}. For pipes or variables, use sh -c '...'.")

    def run(self, plan: Plan, folder: Path, accepted: tuple[int, ...], advice: str = "") -> int:
        """Returns one of the accepted exit codes."""
        log = folder / "output.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                shlex.split(self.line),
                env=os.environ | _variables(plan, folder),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                code = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                raise Crashed(f"It ran longer than {self.timeout:g} seconds.") from None
            finally:
                _end(process)
        if code not in accepted:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2][-LAST_WORDS:]
            said = f" ({last_line})" if last_line else ""
            raise Crashed(f"It ended with exit code {code}{said}. {advice}".strip())
        return code


def _variables(plan: Plan, folder: Path) -> dict[str, str]:
    plan.save(folder / "trial.json")
    (folder / "fix.json").write_text(json.dumps(plan.fix))
    return {
        plans.VARIABLE: str(folder / "trial.json"),
        "ERRORHUB_ARM": plan.arm,
        "ERRORHUB_SEED": str(plan.seed),
        "ERRORHUB_FIX": str(folder / "fix.json"),
        "ERRORHUB_TRACE": plan.trace or "",
    }


def _end(process: subprocess.Popen[bytes]) -> None:
    """With whatever it started, which would otherwise run on into the next trial."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
