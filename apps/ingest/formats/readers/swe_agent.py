"""SWE-agent's `.traj` files. `trajectory` has what was run, and `history` what the model was shown."""

import re
from collections import defaultdict, deque
from itertools import pairwise
from pathlib import PurePosixPath

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tasks
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

# Without function calling, its own tools are typed like any other command.
TOOLS = {"open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "submit", "filemap"}
TOOLS |= {"find_file", "search_dir", "search_file", "str_replace_editor"}

# It keeps no exit codes, so its own words and the shell's are all that tells of a failure.
STARTS_AS_FAILURE = re.compile(
    r"\s*(?:Your proposed edit has introduced|No replacement was performed|Wrong flag!|No file open\."
    r"|The command '(?s:.{0,2000}?)' was cancelled because|(?:File|Directory) \S{1,500} not found"
    r"|The path \S{1,500} does not exist|Invalid `\w{1,40}`|(?:/bin/)?bash: )"
)
FAILURE_NOTES = ("\nEXECUTION TIMED OUT", "\nEXECUTION FAILED OR COMMAND MALFORMED", "\nCOMMAND FAILED TO EXECUTE")
GOOD_ENDS = (None, "submitted")


def recognises(document: Json) -> bool:
    return _is_attempt(document) or any(map(_is_attempt, listed(first(document, "attempts"))[:1]))


def read(document: JsonObject, name: str, reading: Reading) -> None:
    """An agent that retries keeps each attempt, and beside them a copy of the best."""
    for attempt in list(filter(_is_attempt, listed(document.get("attempts")))) or [document]:
        with reading.record():
            _read_attempt(attempt, name, reading)


def _is_attempt(value: Json) -> bool:
    steps, history = (_objects(first(value, key)) for key in ("trajectory", "history"))
    return any(step.keys() >= {"action", "observation", "response", "thought"} for step in steps[:1]) or any(
        turn.keys() >= {"role", "agent"} and ("message_type" in turn or turn.keys() >= {"thought", "action"})
        for turn in history
    )


def _objects(value: Json) -> list[JsonObject]:
    return [item for item in listed(value) if isinstance(item, dict)]


def _text(turn: JsonObject) -> str:
    return as_text(messages.plain(turn.get("content")))


def _read_attempt(attempt: JsonObject, name: str, reading: Reading) -> None:
    history = [turn for turn in _objects(attempt.get("history")) if not turn.get("is_demo")]
    steps = _objects(attempt.get("trajectory")) or _steps_in(history)
    info, config = mapping(attempt.get("info")), mapping(attempt.get("replay_config"))
    transcript = Transcript()
    for turn in history:
        if turn.get("role") == "assistant":
            break
        transcript.add(Act(Kind.SAY, label(turn, "role") or "user", _text(turn)))
    _add_steps(transcript, steps, history, label(info, "exit_status"))
    stats, agent, problem = mapping(info.get("model_stats")), config.get("agent"), config.get("problem_statement")
    transcript.spend(stats.get("tokens_sent"), stats.get("tokens_received"), stats.get("instance_cost"))
    template, file = first(first(agent, "templates"), "instance_template"), PurePosixPath(name)
    transcript.finish(
        name,
        reading,
        source=[history, [loose.without(step, "query", "messages", "state") for step in steps]],
        goal=label(problem, "text") or tasks.within(transcript.first_request or "", template),
        task_id=label(problem, "id") or (file.stem if file.suffix == ".traj" else None),
        framework="swe-agent",
        model=label(first(agent, "model"), "name"),
        metadata=loose.without({key: info.get(key) for key in ("exit_status", "submission", "swe_agent_version")}),
    )


def _steps_in(history: list[JsonObject]) -> list[JsonObject]:
    """A demonstration has only the history."""
    return [
        {"response": _text(turn), **turn, "observation": _text(answer) if answer.get("role") != "assistant" else None}
        for turn, answer in pairwise([*history, {"role": "assistant"}])
        if turn.get("role") == "assistant"
    ]


def _add_steps(transcript: Transcript, steps: list[JsonObject], history: list[JsonObject], status: str | None) -> None:
    turns: dict[str, deque[JsonObject]] = defaultdict(deque)  # the history lacks the replies that were turned down
    for turn in history:
        if turn.get("role") == "assistant":
            turns[as_text(turn.get("action"))].append(turn)
    ending, action = None, as_text(steps[-1].get("action")) if steps else ""
    if steps and status not in GOOD_ENDS and (not action or action.startswith("exit_")):
        steps, ending = steps[:-1], label(steps[-1], "thought")  # the program wrote that step, in the model's name
    for step, following in pairwise([*steps, {}]):
        complaint, same = _complaint(following), turns[as_text(step.get("action"))]
        _add_step(transcript, step, same.popleft() if same and not complaint else {}, complaint)
    if status not in GOOD_ENDS:
        transcript.step("system", EventType.ERROR, error=f"{status}: {ending}" if ending else status)


def _add_step(transcript: Transcript, step: JsonObject, turn: JsonObject, complaint: str | None) -> None:
    action, said = as_text(step.get("action")), as_text(step.get("thought"))
    for block in listed(turn.get("thinking_blocks")):
        if thought := label(block, "thinking"):
            transcript.add(Act(Kind.THINK, "assistant", thought))
    if action.strip():
        call = transcript.call(_call(action, said, turn), None)
        if complaint or step.get("observation") is not None:
            seconds = loose.amount(step.get("execution_time"))
            result = _result(complaint or as_text(step.get("observation")), bool(complaint))
            transcript.answer(call, result, duration_ms=seconds * 1000 if seconds else None)
        return
    transcript.add(Act(Kind.SAY, "assistant", said or step.get("response")))
    if complaint:
        transcript.step("system", EventType.ERROR, error=complaint)
    elif observation := step.get("observation"):
        transcript.step("environment", EventType.OBSERVATION, output=observation)


def _complaint(following: JsonObject) -> str | None:
    """Why a reply was turned down is kept only in the request that asked for another."""
    last = mapping(next(reversed(listed(following.get("query"))), None))
    return _text(last) if last.get("message_type") == "user" else None


def _call(action: str, said: str, turn: JsonObject) -> Act:
    word = action.split(maxsplit=1)[0]
    call = Act(Kind.CALL, "assistant", {"command": action.strip()}, tool=word if word in TOOLS else "bash")
    if calls := _objects(turn.get("tool_calls")):
        call = messages.acts_of({"tool_calls": calls[:1]})[-1]
    call.preface = said.strip() or None
    return call


def _result(text: str, is_refused: bool) -> Act:
    failed = is_refused or STARTS_AS_FAILURE.match(text) or any(note in text[-600:] for note in FAILURE_NOTES)
    return acts.result(text, flagged=True if failed else None)


KEYS = ("trajectory", "history", "info", "environment", "replay_config")
FORMATS = [DocumentFormat(name="SWE-agent", keys=KEYS, recognises=recognises, read=read)]
