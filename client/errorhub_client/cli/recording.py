"""`ehub record`."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from errorhub_client import proxy
from errorhub_client.cli import output
from errorhub_client.errors import HubError
from errorhub_client.proxy import conclusion, upstreams
from errorhub_client.proxy.transcript import failure
from errorhub_client.replay import Plan, Tape
from errorhub_client.replay import plan as plans

BY_SIGNAL = 128  # a shell adds this to the signal's number


@click.command()
@click.argument("path", metavar="TAPE", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--volatile",
    metavar="FIELD[~REGEX]",
    multiple=True,
    help="Something that differs in every run, such as today's date, for replays to ignore. ~REGEX alone is any text.",
)
def record(path: Path, command: tuple[str, ...], volatile: tuple[str, ...]) -> None:
    """Run an agent as it is, and record its model calls on a tape.

    The agent keeps the terminal, and its exit code is this command's. `ehub push` takes the tape, and
    `ehub verify --tape` replays it.
    """
    if not shutil.which(command[0]):
        raise HubError(f"There is no program {command[0]!r}. For pipes or variables, use sh -c '...'.")
    if not os.access(path.resolve().parent, os.W_OK):
        raise HubError(f"{path} cannot be written, since its folder is missing or read-only.")
    hosts = dict.fromkeys(map(upstreams.shown, upstreams.find(os.environ).values()))
    with tempfile.TemporaryDirectory(prefix="ehub-record-") as folder, _outliving_signals() as agents:
        plan = Plan("control", trace=f"{folder}/tape.json", volatile=volatile)
        with proxy.serving(plan) as variables:
            output.note(f"Recording. Model calls go on to {' and '.join(hosts)}.", "dim")
            environment = {name: value for name, value in os.environ.items() if name != plans.VARIABLE}
            agents.append(subprocess.Popen(command, env=environment | variables))
            code = agents[0].wait()
        tape = Tape.load(plan.trace or "")
        if has_steps := bool(tape.trajectory["events"]):
            _save(tape, path, code)
    if not has_steps:
        output.complain(f"Nothing was written. {conclusion.NO_CALL}")
    raise click.exceptions.Exit(BY_SIGNAL - code if code < 0 else code or int(not has_steps))


def _save(tape: Tape, path: Path, code: int) -> None:
    steps, asked = tape.trajectory["events"], [call for call in tape.calls if call.kind == "model"]
    if code and steps[-1]["event_type"] != "error":
        ending = f"exit code {code}" if code > 0 else f"signal {-code}"
        conclusion.add_step(
            tape, {"agent_name": "agent", "event_type": "error", "error": f"The agent ended with {ending}."}
        )
    tape.fault = tape.divergence = None  # these are of replays
    tape.save(path)
    if tape.is_http and asked and (cause := failure(asked[-1])):
        output.note(f"The last model call failed. {cause}", "yellow")
    output.note(f"{path} holds {output.counted(len(asked), 'model call')} in {output.counted(len(steps), 'step')}.")


@contextlib.contextmanager
def _outliving_signals() -> Iterator[list[subprocess.Popen[bytes]]]:
    """The agent decides what a signal means, and the tape is written once it has ended.

    The terminal sends Ctrl-C to the agent itself. Other signals are passed on to the agents in the list.
    """
    agents: list[subprocess.Popen[bytes]] = []

    def pass_on(number: int, _: object) -> None:
        if number != signal.SIGINT or not _is_in_foreground():
            for agent in agents:
                agent.send_signal(number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # nohup must still hold
    before = {number: signal.signal(number, pass_on) for number in heeded}
    try:
        yield agents
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    if not hasattr(os, "tcgetpgrp"):  # Windows tells every process of a console
        return True
    try:
        with Path(os.ctermid()).open("rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
