"""Rebuilds what a model was sent at one step, from the steps before it. A run stores each message only once."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.detection.outline import SPEECH, THOUGHT, sent_by
from apps.incidents.roles import INSTRUCTIONS, PROMPTERS, USERS
from apps.incidents.shapes import Event, EventType, Trajectory
from apps.regression.stand_ins import placeholders_in
from apps.retrieval.features.behaviour import tool_name

JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", dict: "object"}


class StepPrompt(BaseModel):
    position: int = Field(description="The first step of the reply that this prompt led to.")
    model: str | None
    temperature: float | None = Field(description="Null if the trace does not state it.")
    messages: list[JsonObject] = Field(description="In the form of OpenAI's chat API, like `tools`.")
    tools: list[JsonObject]
    reply: JsonObject = Field(description="What the model answered then.")
    redacted: list[str] = Field(description="The placeholders in it.")
    warnings: list[str] = Field(description="How it is known to differ from what was sent.")


def before(trajectory: Trajectory, position: int) -> StepPrompt:
    """For a tool's result, it is the prompt that led to the call."""
    events = trajectory.events
    if position >= len(events):
        raise Invalid(f"The run's steps are 0 to {len(events) - 1}, so it has no step {position}.")
    results = _results(events)
    start = _start_of_reply(events, next((call for call, at in results.items() if at == position), position))
    heard = _heard(events, results, start)
    messages = _messages(events, heard, results, events[start].agent_name)
    if all(message["role"] == "system" for message in messages):
        raise Invalid(f"The run holds no message before step {start}; turn on content capture in its instrumentation.")
    recorded = _recorded_tools(trajectory)
    guessed = {name: tool for name, tool in _called_tools(events, events[start].agent_name) if name not in recorded}
    tools = [{"type": "function", "function": tool} for tool in (recorded | guessed).values()]
    doubts = {
        "The run has no system prompt.": messages[0]["role"] != "system",
        f"The run does not define {', '.join(guessed)}, so that is guessed from its calls.": guessed,
        "The run does not list its tools, so any that it never called are missing.": guessed and not recorded,
    }
    settings = _settings(events[start])
    return StepPrompt(
        position=start,
        model=next(
            (name for name in (settings.get("model"), trajectory.metadata.get("model")) if _is_name(name)), None
        ),
        temperature=value if type(value := settings.get("temperature")) in (int, float) else None,
        messages=messages,
        tools=tools,
        reply=_reply(events, start),
        redacted=sorted(placeholders_in([as_text([messages, tools])])),
        warnings=[doubt for doubt, holds in doubts.items() if holds],
    )


def _results(events: Sequence[Event]) -> dict[int, int]:
    """From each call's position to its result's: by the result's parent, then by the tool's name, then in order."""
    waiting: dict[int, Event] = {}
    found = {}
    for position, event in enumerate(events):
        if event.event_type == EventType.TOOL_CALL:
            waiting[position] = event
        elif event.event_type == EventType.TOOL_RESULT and waiting:
            by_id = (at for at, call in waiting.items() if call.event_id and call.event_id == event.parent_event_id)
            by_name = (at for at, call in waiting.items() if tool_name(call) == event.agent_name)
            call_at = next(by_id, next(by_name, next(iter(waiting))))
            found[call_at] = position
            del waiting[call_at]
    return found


def _is_the_models(event: Event) -> bool:
    return event.agent_name.lower() not in PROMPTERS and event.event_type in (*SPEECH, *THOUGHT, EventType.TOOL_CALL)


def _continues(earlier: Event, event: Event) -> bool:
    """One reply may think, speak and call several tools."""
    leads_in = earlier.event_type in THOUGHT or event.event_type == EventType.TOOL_CALL
    return leads_in and earlier.agent_name == event.agent_name and _is_the_models(earlier) and _is_the_models(event)


def _start_of_reply(events: Sequence[Event], position: int) -> int:
    if not _is_the_models(events[position]):
        raise Invalid(f"Step {position} is not a model's reply or call, so no prompt led to it. Choose one that is.")
    while position and _continues(events[position - 1], events[position]):
        position -= 1
    return position


def _reply(events: Sequence[Event], start: int) -> JsonObject:
    end = start + 1
    while end < len(events) and _continues(events[end - 1], events[end]):
        end += 1
    return next(iter(_messages(events, list(range(start, end)), {}, events[start].agent_name)), {"role": "assistant"})


def _heard(events: Sequence[Event], results: dict[int, int], start: int) -> list[int]:
    """An agent that runs inside a tool has a conversation of its own, which its caller never sees."""
    speaker = events[start].agent_name
    around = (call for call, at in results.items() if call < start < at and events[call].agent_name != speaker)
    heard, busy_until, caller = [], 0, ""
    for position in range(max(around, default=-1) + 1, start):
        event = events[position]
        if event.event_type == EventType.TOOL_CALL and (position >= busy_until or event.agent_name == caller):
            heard.append(position)
            caller, ends = event.agent_name, results.get(position, 0)
            busy_until = max(busy_until, ends if ends < start else 0)
        elif position >= busy_until:
            heard.append(position)
    return heard


def _messages(events: Sequence[Event], heard: list[int], results: dict[int, int], speaker: str) -> list[JsonObject]:
    hands_over = any(events[position].event_type == EventType.HANDOFF for position in heard)
    instructions = _instructions_of(speaker, events, heard)
    messages: list[JsonObject] = []
    reply: JsonObject | None = None  # which further calls join
    for position in heard:
        event, name = events[position], events[position].agent_name.lower()
        text = as_text(event.output or event.input)
        if event.event_type == EventType.TOOL_CALL:
            if reply is None:
                messages.append(reply := {"role": "assistant", "content": as_text(event.output) or None})
            call_id, result = f"call_{position}", events[results.get(position, position)]
            function = {"name": tool_name(event), "arguments": as_text(sent_by(event) or {})}
            reply.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
            told = result.metadata.get("told_as") or result.error or result.output
            messages.append({"role": "tool", "tool_call_id": call_id, "content": as_text(told)})
            continue
        reply = None
        if name in INSTRUCTIONS:
            messages += [{"role": "system", "content": text}] if position in instructions else []
        elif text and (name in USERS or event.event_type in (EventType.OBSERVATION, EventType.HUMAN_FEEDBACK)):
            messages.append({"role": "user", "content": text})
        elif event.output and event.event_type in SPEECH and (hands_over or event.agent_name == speaker):
            messages.append(reply := {"role": "assistant", "content": text})
        elif event.output and event.event_type in SPEECH:  # in a group chat, the others are its users
            messages.append({"role": "user", "content": f"{event.agent_name}: {text}"})
    return sorted(messages, key=lambda message: message["role"] != "system")


def _instructions_of(speaker: str, events: Sequence[Event], heard: list[int]) -> set[int]:
    """A system prompt is for whoever speaks next. An agent with none of its own has all that there are."""
    owners, following = {}, speaker
    for position in reversed(heard):
        if events[position].agent_name.lower() in INSTRUCTIONS:
            owners[position] = following
        elif _is_the_models(events[position]):
            following = events[position].agent_name
    return {position for position, owner in owners.items() if owner == speaker} or set(owners)


def _recorded_tools(trajectory: Trajectory) -> dict[str, JsonObject]:
    listed = trajectory.metadata.get("tool_definitions")
    tools = [tool for tool in listed if isinstance(tool, dict)] if isinstance(listed, list) else []
    return {
        tool["tool"]: {"name": tool["tool"], **{key: tool[key] for key in ("description", "parameters") if key in tool}}
        for tool in tools
        if _is_name(tool.get("tool"))
    }


def _called_tools(events: Sequence[Event], speaker: str) -> Iterator[tuple[str, JsonObject]]:
    arguments: dict[str, JsonObject] = {}
    for event in events:
        if event.event_type == EventType.TOOL_CALL and event.agent_name in (speaker, tool_name(event)):
            sent = embedded(sent_by(event))
            arguments.setdefault(tool_name(event), {}).update(sent if isinstance(sent, dict) else {})
    for name, examples in arguments.items():
        properties = {key: _schema_of(value) for key, value in examples.items()}
        yield name, {"name": name, "parameters": {"type": "object", "properties": properties}}


def _schema_of(example: Json) -> JsonObject:
    if isinstance(example, list):
        return {"type": "array", "items": _schema_of(next(iter(example), None))}
    return {"type": JSON_TYPES[type(example)]} if type(example) in JSON_TYPES else {}


def _settings(reply: Event) -> JsonObject:
    """From the attributes of its span."""
    attributes = reply.metadata.get("attributes")
    if not isinstance(attributes, dict):
        return {}
    stated = embedded(attributes.get("llm.invocation_parameters"))
    keys = {f"gen_ai.request.{name}": name for name in ("model", "temperature")} | {"llm.model_name": "model"}
    found = {name: attributes[key] for key, name in keys.items() if key in attributes}
    return found | (stated if isinstance(stated, dict) else {})


def _is_name(value: Json) -> bool:
    return isinstance(value, str) and bool(value)
