"""The Agent Trajectory Interchange Format, which Harbor writes."""

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tool_errors
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

ID_KEYS = ("trajectory_id", "session_id")
KEPT_OF_A_STEP = ("model_name", "metrics", "extra", "is_copied_context")


def recognises(document: Json) -> bool:
    return (label(document, "schema_version") or "").upper().startswith("ATIF")


def read(document: JsonObject, name: str, reading: Reading) -> None:
    transcript = Transcript()
    _add_run(transcript, document, name)
    about = loose.without(mapping(document.get("agent")), "tool_definitions")
    transcript.finish(
        name,
        reading,
        source=document.get("steps"),
        trace_id=label(document, *ID_KEYS),
        framework=label(about, "name"),
        metadata=loose.without(document | {"agent": about}, "steps", "subagent_trajectories", *ID_KEYS),
    )


def _add_run(transcript: Transcript, run: JsonObject, name: str) -> None:
    steps = run.get("steps")
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise Invalid(f"{name}: steps must be a list of objects.")
    helpers = [mapping(helper) for helper in listed(run.get("subagent_trajectories"))]
    waiting = {label(helper, *ID_KEYS) or str(number): helper for number, helper in enumerate(helpers)}

    def hand_over(helper_id: str | None) -> None:
        helper = waiting.pop(helper_id or "", None)
        transcript.hand_over(_agent(run), _agent(helper) if helper else helper_id or "subagent")
        if helper:
            _add_run(transcript, helper, name)

    for step in steps:
        when = loose.moment(step.get("timestamp"))
        _add_turn(transcript, step, _agent(run), timestamp=when)
        for result in _results(step.get("observation")):
            for reference in listed(result.get("subagent_trajectory_ref")):
                hand_over(label(reference, *ID_KEYS))
            _add_result(transcript, result, called=bool(step.get("tool_calls")), timestamp=when)
    for helper_id in list(waiting):
        hand_over(helper_id)


def _results(observation: Json) -> list[JsonObject]:
    results = observation["results"] if isinstance(observation, dict) and "results" in observation else observation
    return [result if isinstance(result, dict) else {"content": result} for result in listed(results)]


def _agent(run: JsonObject) -> str:
    return label(run.get("agent"), "name") or "assistant"


def _add_turn(transcript: Transcript, step: JsonObject, agent: str, **fields: Json) -> None:
    source = label(step, "source") or "agent"
    message = {key: step.get(key) for key in ("message", "reasoning_content", "tool_calls")}
    turn = messages.acts_of(message, "assistant" if source == "agent" else source)
    turn[0].metadata |= {key: step.get(key) for key in KEPT_OF_A_STEP}
    for act in turn:
        transcript.add(act, agent, **fields)


def _add_result(transcript: Transcript, result: JsonObject, called: bool, **fields: Json) -> None:
    content = messages.plain(result.get("content"))
    if called:
        call_id = label(result, "source_call_id")
        transcript.add(acts.result(content, call_id=call_id), **fields)
    elif content not in loose.EMPTY:
        outcome = "error" if tool_errors.is_error(content) else "output"
        transcript.step("environment", EventType.OBSERVATION, **{outcome: content}, **fields)


FORMATS = [DocumentFormat(name="ATIF", keys=("schema_version", "steps", "step_id"), recognises=recognises, read=read)]
