"""smolagents: the steps of an agent's memory, bare or in a RunResult."""

import re

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, message_lists, messages, parts, tokens
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.transcript import Transcript

NAME = "smolagents"
AGENT = "assistant"
INTERPRETER, FINAL_ANSWER = "python_interpreter", "final_answer"

# Some versions put their own words for a call where the model's belong.
CALL_IN_WORDS = re.compile(r"(?m)^(?:Called Tool: '|Tool call \S{1,100}: calling ').*")
EMPTY_BLOCK = re.compile(r"(?:Code:\s{0,9})?(?:<code>\s{0,9}</code>|```\w{0,9}\s{0,9}```)(?:<end_code>)?")
LAST_OUTPUT = "Last output from code snippet:"
NEW_TASK = "New task:\n"


def is_step(value: Json) -> bool:
    keys = value.keys() if isinstance(value, dict) else set()
    return "model_output_message" in keys or keys >= {"model_output", "observations"} or keys >= {"task", "task_images"}


def add(transcript: Transcript, steps: list[JsonObject], result: JsonObject) -> JsonObject:
    _add_prompt(transcript, steps)
    for step in steps:
        add_step(transcript, step)
        transcript.spend(*tokens.counts(step.get("token_usage")))
    _add_answer(transcript, result.get("output"))
    models = (label(first(step.get("model_output_message"), "raw"), "model") for step in steps)
    return {
        "framework": NAME,
        "model": next(filter(None, models), None),
        "source": [loose.without(step, "model_input_messages") for step in steps],  # the steps so far, as a prompt
    }


def _add_prompt(transcript: Transcript, steps: list[JsonObject]) -> None:
    """Only a model's input has the system prompt, and the task too if the steps were saved by a callback."""
    sent = next((step["model_input_messages"] for step in steps if "plan" not in step and _has_input(step)), None)
    told = {key for step in steps for key in ("task", "system_prompt") if key in step}
    for act in messages.within(sent):
        if act.role == "system" and "system_prompt" not in told:
            transcript.add(act)
        elif act.role == "user" and "task" not in told and as_text(act.content).startswith(NEW_TASK):
            transcript.add(Act(Kind.SAY, "user", act.content.removeprefix(NEW_TASK)))


def _has_input(step: JsonObject) -> bool:
    return bool(step.get("model_input_messages"))


def add_step(transcript: Transcript, step: JsonObject) -> None:
    timing = mapping(step.get("timing")) or step
    start, end = loose.moment(timing.get("start_time")), loose.moment(timing.get("end_time"))
    for key, role in (("system_prompt", "system"), ("task", "user")):
        if key in step:
            transcript.add(Act(Kind.SAY, role, step[key]))
    if plan := first(step, "plan"):
        transcript.step(AGENT, EventType.PLAN, output=_lines(step.get("facts"), plan), timestamp=start)
    else:
        _add_action(transcript, step, start, end)


def _lines(*texts: Json) -> str:
    return "\n".join(filter(None, map(as_text, texts)))


def _add_action(transcript: Transcript, step: JsonObject, start: Json, end: Json) -> None:
    reply, error = mapping(step.get("model_output_message")), first(step, "error")
    for act in messages.within(reply.get("raw")):
        if act.kind is Kind.THINK:
            transcript.add(act, timestamp=start)
    # A step that failed may not have taken over the calls of its reply.
    calls = [parts.call(mapping(call), AGENT) for call in listed(first(step, "tool_calls") or reply.get("tool_calls"))]
    said = CALL_IN_WORDS.sub("", as_text(messages.plain(first(step, "model_output") or reply.get("content")))).strip()
    observed, answer = step.get("observations"), step.get("output")
    if [call.tool for call in calls] == [FINAL_ANSWER] and not error:
        calls, observed, answer = [], None, first(calls[0].content, "answer") or calls[0].content
    elif [call.tool for call in calls] == [INTERPRETER] and isinstance(code := calls[0].content, str):
        said, calls[0].content = _without_code(said, code), {"code": code}
        if not error and step.get("is_final_answer", f"{FINAL_ANSWER}(" in code) and "action_output" in step:
            observed, answer = as_text(observed).partition(LAST_OUTPUT)[0], step["action_output"]
    elif not calls:
        answer = first(step, "action_output", "output", FINAL_ANSWER)  # at its limit, the agent is made to answer
    if calls:
        calls[0].preface = said or None
    for act in calls or ([Act(Kind.SAY, AGENT, said)] if said else []):
        transcript.add(act, timestamp=start)
    _add_outcome(transcript, calls, observed, error and messages.error_text(error), end)
    _add_answer(transcript, answer, timestamp=end)


def _without_code(said: str, code: str) -> str:
    if thought := label(embedded(said), "thought"):  # with structured output
        return thought
    return EMPTY_BLOCK.sub("", said.replace(code, "", 1)).strip()


def _add_outcome(transcript: Transcript, calls: list[Act], observed: Json, error: str | None, when: Json) -> None:
    if not calls:
        if error or observed:
            kind = EventType.ERROR if error else EventType.OBSERVATION
            transcript.step("system", kind, output=observed or None, error=error or None, timestamp=when)
        return
    if not error and observed is None:
        return
    # The results of several calls are joined by line breaks, so they can be told apart only if each is one line.
    lines = as_text(observed).split("\n") if len(calls) > 1 and not error else []
    outcomes = lines if len(lines) == len(calls) else [_lines(observed, error)]
    for call, outcome in zip(calls, outcomes, strict=False):
        result = acts.result(outcome, tool=call.tool, call_id=call.call_id, flagged=bool(error) or None)
        transcript.add(result, timestamp=when)


def _add_answer(transcript: Transcript, answer: Json, **fields: Json) -> None:
    last = transcript.events[-1].get("output") if transcript.events else None
    if answer not in loose.EMPTY and as_text(answer := messages.plain(answer)) != as_text(last):
        transcript.add(Act(Kind.SAY, AGENT, answer), **fields)


KEYS = ("step_number", "model_output", "observations", "action_output")
LIST_KEYS = ("steps", "messages", "memory", "intermediate_steps")
FORMATS = message_lists.formats(NAME, KEYS, is_step, LIST_KEYS, add)
