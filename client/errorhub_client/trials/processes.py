"""Runs a command that the user typed, without a shell."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from errorhub_client.errors import HubError
from errorhub_client.replay import plan as plans
from errorhub_client.replay.plan import Plan
from errorhub_client.trials.parallel import raise_if_interrupted

LAST_WORDS = 300
POLL_SECONDS = 0.05
OUTPUT = "output.log"  # in the trial's folder: all that the last command wrote

PLACEHOLDER = "{input}"
# Linux takes 128 KiB in one argument or variable, and Windows 32,767 characters in a whole command line.
MAX_INLINE_BYTES = 30_000 if os.name == "nt" else 120_000


class Crashed(HubError):
    """The trial has no outcome."""


@dataclass(frozen=True)
class Command:
    """`given` is an input for it: on standard input, in the environment, and in place of an argument `{input}`."""

    line: str
    timeout: float
    given: str | None = None
    later_turns: tuple[str, ...] = ()  # what the user says after it
    cwd: Path | None = None

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.line)
        except ValueError as error:
            raise HubError(f"{self.line!r} is not a command: {str(error).lower()}.") from None
        if not shutil.which(program := next(iter(words), "")):
            raise HubError(f"There is no program {program!r}. For pipes or variables, use sh -c '...'.")
        if self.given is not None and any(PLACEHOLDER in word and word != PLACEHOLDER for word in words):
            raise HubError(f'{PLACEHOLDER} must be a whole argument. Inside sh -c, write "$ERRORHUB_INPUT".')

    def run(
        self,
        plan: Plan,
        folder: Path,
        accepted: tuple[int, ...],
        advice: str = "",
        variables: Mapping[str, str] | None = None,
    ) -> int:
        """Returns one of the accepted exit codes. Threads may run it at once, each with a folder of its own."""
        raise_if_interrupted()
        given, log = folder / "input.txt", folder / OUTPUT
        given.write_bytes((self.given or "").encode(errors="replace"))
        arguments, environment = self._arguments(), self._environment(given) | _variables(plan, folder)
        with given.open("rb") as source, log.open("wb") as output:
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=self.cwd,
                    env=environment | dict(variables or {}),
                    stdin=source,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise Crashed(f"It could not be started: {error.strerror}.") from None
            try:
                code = self._wait_for(process)
            finally:
                _end(process)
        if code not in accepted:
            said = f" ({words})" if (words := last_line(folder)) else ""
            raise Crashed(f"It ended with exit code {code}{said}. {advice}".strip())
        return code

    @property
    def _inline(self) -> str | None:
        """The input, if an argument or a variable can hold it."""
        data = (self.given or "").encode(errors="replace")
        return None if self.given is None or len(data) > MAX_INLINE_BYTES or b"\0" in data else os.fsdecode(data)

    def _arguments(self) -> list[str]:
        words, text = shlex.split(self.line), self._inline
        if self.cwd and os.sep in words[0] and not (self.cwd / words[0]).exists():
            words[0] = str(Path(words[0]).absolute())  # such as .venv/bin/python, which no commit holds
        if self.given is None or PLACEHOLDER not in words:
            return words
        if text is None:
            raise Crashed(
                f"No argument can hold the input, which is over {MAX_INLINE_BYTES:,} bytes or has a NUL. "
                f"Leave out {PLACEHOLDER}, and read standard input or the file $ERRORHUB_INPUT_FILE."
            )
        if text.startswith("-") and "--" not in words[: words.index(PLACEHOLDER)]:
            text = f" {text}"  # or the agent would take it for an option
        return [text if word == PLACEHOLDER else word for word in words]

    def _environment(self, given: Path) -> dict[str, str]:
        environment = os.environ | ({"PWD": str(self.cwd)} if self.cwd else {})
        if self.given is not None:
            environment.pop("ERRORHUB_INPUT", None)
            (turns := given.with_name("turns.json")).write_text(json.dumps([self.given, *self.later_turns]))
            environment |= {"ERRORHUB_INPUT_FILE": str(given), "ERRORHUB_TURNS": str(turns)}
        if (text := self._inline) is not None:
            environment["ERRORHUB_INPUT"] = text
        return environment

    def _wait_for(self, process: subprocess.Popen[bytes]) -> int:
        deadline = time.monotonic() + self.timeout
        while (left := deadline - time.monotonic()) > 0:
            raise_if_interrupted()
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(min(left, POLL_SECONDS))
        raise Crashed(f"It ran longer than {self.timeout:g} seconds.")


def last_line(folder: Path) -> str:
    """Of what the last command in a trial's folder printed."""
    return (folder / OUTPUT).read_text(errors="replace").strip().rpartition("\n")[2][-LAST_WORDS:]


def _variables(plan: Plan, folder: Path) -> dict[str, str]:
    plan.save(folder / "trial.json")
    (folder / "fix.json").write_text(json.dumps(plan.fix))
    attributes = os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "").strip(", ")
    return {
        plans.VARIABLE: str(folder / "trial.json"),
        "ERRORHUB_ARM": plan.arm,
        "ERRORHUB_SEED": str(plan.seed),
        "ERRORHUB_FIX": str(folder / "fix.json"),
        "ERRORHUB_TRACE": plan.trace or "",
        # If the agent also reports to the hub, this keeps the trial out of production's rates.
        "OTEL_RESOURCE_ATTRIBUTES": f"{attributes},errorhub.trial={plan.arm}".lstrip(","),
    }


def _end(process: subprocess.Popen[bytes]) -> None:
    """With whatever it started, which would otherwise run on into the next trial."""
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
