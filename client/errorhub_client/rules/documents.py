"""Reads a run from whatever an agent or a test has at hand."""

import dataclasses
import json

from errorhub_client.errors import HubError
from errorhub_client.rules.messages import steps_of
from errorhub_client.rules.runs import PROMPTERS, REPORTS, SPEECH, Run, Step
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import plain

EVENT_TYPES = {*SPEECH, *REPORTS, "tool.call", "memory.read", "memory.write", "reflection", "plan"}
STEP_FIELDS = [field.name for field in dataclasses.fields(Step)]
TOKEN_KEYS = (("input_tokens", "prompt_tokens"), ("output_tokens", "completion_tokens"))
MAX_TOKENS = 1e12


class UnreadableRun(HubError):
    """There is no run to check, so it has neither passed nor failed."""


def read_run(document: object, *, error: str | None = None) -> Run:
    """From a parsed tape, bundle or trajectory, or from messages, as a list or under `messages`. SDK objects will do.

    `error` is what the agent died of, for a document that does not tell.
    """
    try:
        trajectory = _trajectory(json.loads(json.dumps(document, default=plain), parse_constant=str))
        steps = [_step(event, position) for position, event in enumerate(trajectory["events"])]
        if error and not (steps and steps[-1].event_type == "error"):
            steps.append(Step(event_type="error", error=error))
        if not steps:
            raise ValueError("it has no steps")
        if not any(map(_is_the_agents, steps)):
            raise ValueError("it has nothing that the agent said or did")
        return Run(steps, trajectory.get("goal"), _tokens((trajectory.get("metadata") or {}).get("usage")))
    except ValueError as cause:
        raise UnreadableRun(f"The run cannot be read: {cause}.") from None
    except (TypeError, AttributeError, RecursionError):
        raise UnreadableRun("The run cannot be read: a part of it is not of the type that its format has.") from None


def _trajectory(document: Json) -> JsonObject:
    if isinstance(document, list):
        document = {"messages": document}
    if isinstance(document, dict):
        trajectory: JsonObject = document.get("trajectory") or document
        if isinstance(trajectory.get("events"), list):
            return trajectory
        if isinstance(messages := document.get("messages"), list):
            prompt = document.get("system") or document.get("instructions")
            opening = [{"role": "system", "content": prompt}] if prompt and messages else []
            events = [*steps_of(opening), *steps_of(_replies_unwrapped(messages))]
            return {"events": events, "metadata": {"usage": document.get("usage")}}
    raise ValueError("it must be a tape, a trajectory, a list of messages, or an object with `messages`")


def _replies_unwrapped(messages: list[Json]) -> list[Json]:
    """A whole reply of OpenAI's may stand where its message would."""
    found = []
    for message in messages:
        match message:
            case {"choices": [{"message": dict(said)} as choice, *_]} | ({"message": dict(said)} as choice):
                found.append(said | {"finish_reason": choice.get("finish_reason")})
            case {"object": "response", "output": [*items]}:
                reason = (message.get("incomplete_details") or {}).get("reason")
                found += [*items[:-1], *(item | {"finish_reason": reason} for item in items[-1:])]
            case _:
                found.append(message)
    return found


def _step(event: Json, position: int) -> Step:
    given = {name: event[name] for name in STEP_FIELDS if event.get(name) is not None}
    if not given.keys() & {"event_type", "input", "output", "error", "agent_name"}:
        raise ValueError(f"step {position} has none of the fields of an event")
    given["agent_name"] = str(given.get("agent_name", "agent"))
    step = Step(**given)
    if step.event_type not in EVENT_TYPES:
        raise ValueError(f"step {position} has the unknown type {step.event_type!r}")
    if not isinstance(step.metadata, dict):
        raise ValueError(f"the metadata of step {position} is no object")
    return step


def _is_the_agents(step: Step) -> bool:
    has_content = step.output is not None or step.error or step.event_type == "tool.call"
    return bool(has_content) and step.agent_name.lower() not in PROMPTERS


def _tokens(usage: Json) -> int | None:
    counts = []
    for keys in TOKEN_KEYS if isinstance(usage, dict) else ():
        counts += [int(n) for n in map(usage.get, keys) if type(n) in (int, float) and 0 <= n < MAX_TOKENS][:1]
    return sum(counts) if counts else None
