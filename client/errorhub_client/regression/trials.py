"""One trial of a case: a run of the agent, and the case's rule applied to it."""

import asyncio
import functools
import inspect
import json
import random
import tempfile
import threading
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from errorhub_client import rules
from errorhub_client.errors import HubError
from errorhub_client.regression.results import Trial
from errorhub_client.regression.suite import Task
from errorhub_client.replay import Plan, ReplayError, Tape
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import encoded
from errorhub_client.trials.agents import CommandAgent
from errorhub_client.trials.processes import OUTPUT, Command

KEPT_OUTPUT_BYTES = 1_000_000
JOBS, TIMEOUT_SECONDS = 4, 600

_seeds = random.SystemRandom()  # a test suite may have seeded the module's generator
_loop_lock = threading.Lock()


@dataclass(frozen=True)
class CommandTrials:
    line: str
    timeout: float
    exit_codes: tuple[int, ...] = (0,)

    def __post_init__(self) -> None:
        Command(self.line, self.timeout, given="")  # refuses a bad command before any case runs

    def __call__(self, task: Task) -> Trial:
        command = Command(self.line, self.timeout, given=task.turns[0], later_turns=tuple(task.turns[1:]))
        exit_codes = (0,) if _is_about_crashing(task.rule) else self.exit_codes
        with tempfile.TemporaryDirectory(prefix="ehub-trial-") as name:
            folder, trace, crash = Path(name), Path(name, "trace.json"), None
            plan = Plan("control", _seeds.getrandbits(31), trace=str(trace), changed=True)
            try:
                if task.tape:
                    plan = replace(plan, tape=str(task.tape), anchor=task.anchor)
                CommandAgent(command, exit_codes, task.is_proxied).run(plan, folder)
            except (HubError, OSError) as error:
                crash = str(error)
            fault = task.tape and _fault(trace, crash)
            written, printed = _contents(trace), _contents(folder / OUTPUT)[-KEPT_OUTPUT_BYTES:]
        if fault and "diverged" in fault:
            advice = "Record it again, or remove it to run the case from its beginning."
            trial = Trial("crashed", f"The agent no longer fits {task.tape}. {advice} {fault}")
        else:
            trial = Trial("crashed", fault) if fault else _of_trace(task.rule, written, crash)
        return _with_files(trial, written, printed)


@dataclass(frozen=True)
class FunctionTrials:
    """`function` takes the input, and `later_turns` if it has that parameter. It may be async."""

    function: Callable[..., object]

    def __call__(self, task: Task) -> Trial:
        more = {"later_turns": task.turns[1:]} if "later_turns" in inspect.signature(self.function).parameters else {}
        try:
            said = self.function(task.turns[0], **more)
            said = _awaited(said) if inspect.isawaitable(said) else said
            written = encoded(list(said) if inspect.isgenerator(said) else said)
        except (Exception, SystemExit) as error:
            asked = {"events": [{"agent_name": "user", "output": task.turns[0]}]}
            trial = judged(task.rule, asked, f"{type(error).__name__}: {error}")
            return _with_files(trial, b"", traceback.format_exc().encode(errors="replace"))
        return _with_files(_of_trace(task.rule, written, None), written, b"")


def parsed(written: bytes, name: str) -> Json:
    """JSON, or JSON Lines with a message on each."""
    try:
        text = written.decode(json.detect_encoding(written))
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise rules.UnreadableRun(f"{name} is neither JSON nor JSON Lines: {error}.") from None


def judged(rule: JsonObject, document: Json, crash: str | None = None) -> Trial:
    """A run that crashed may have had the failure first, such as a loop that ran out of time."""
    try:
        run = rules.read_run(document, error=crash)
        breach, applied = rules.broken(rule, run), rules.applies(rule, run)
    except HubError as error:
        return Trial("crashed", crash or str(error))
    stopped = crash or _stopped_by_model(run)
    if breach and not (stopped and breach.is_omission):  # any run that stops early lacks something
        return Trial("recurred", breach.how, breach.position)
    if stopped:
        return Trial("crashed", stopped)
    if not applied and run.met_outage():
        return Trial("crashed", "An outage cut the run short, before it came to what the check is about.")
    return Trial("clean", applied=applied)


def _awaited(reply: Awaitable[object]) -> object:
    async def outcome() -> object:
        try:
            return await reply
        except SystemExit as error:  # it would stop the loop
            raise RuntimeError(f"The agent called sys.exit({error.code!r}).") from error

    with _loop_lock:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(outcome(), loop).result()


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all trials, since an SDK's async client keeps connections that belong to the loop that made them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="errorhub-agent", daemon=True).start()
    return loop


def _stopped_by_model(run: rules.Run) -> str | None:
    """An agent may catch a refused key or a rate limit, and end as if all were well."""
    said = [step for step in run.steps if step.event_type.startswith("llm.") or step.agent_name == "assistant"]
    if said and said[-1].failure and said[-1].event_type != "tool.call":
        return f"Its last model call failed. {said[-1].failure}"
    if not (run.calls or run.replies):
        return f"It ended in an error: {run.crash.value}" if run.crash else "It made no call and gave no reply."
    return None


def _of_trace(rule: JsonObject, written: bytes, crash: str | None) -> Trial:
    try:
        document = parsed(written, "Its trace")
    except HubError as error:
        return Trial("crashed", crash or str(error))
    if crash and not _took_a_step(document):  # such as a missing module, which no case is about
        return Trial("crashed", crash)
    return judged(rule, document, crash)


def _took_a_step(document: Json) -> bool:
    try:
        run = rules.read_run(document)
    except HubError:
        return False
    return bool(run.calls or run.replies)


def _is_about_crashing(rule: JsonObject) -> bool:
    return rule["kind"] == "no_error" and not rule.get("tool")


def _fault(trace: Path, crash: str | None) -> str | None:
    """Why the replay did not reach its anchor."""
    try:
        return Tape.load(trace).fault
    except (ReplayError, OSError):
        return None if crash else "It wrote no new tape, so it does not run inside a Session as this tape's agent did."


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _with_files(trial: Trial, trace: bytes, printed: bytes) -> Trial:
    files = {suffix: content for suffix, content in (("json", trace), ("log", printed)) if content}
    return trial if trial.outcome == "clean" else replace(trial, files=files)
