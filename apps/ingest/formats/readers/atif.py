"""The Agent Trajectory Interchange Format, which Harbor writes."""

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tool_errors
from apps.ingest.formats.acts import Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Call, Transcript

ID_KEYS = ("trajectory_id", "session_id")
KEPT_OF_A_STEP = ("model_name", "metrics", "extra", "is_copied_context")
MEASURES = ("prompt_tokens", "completion_tokens", "cost_usd")
# The format has no field for these, so they are looked for in `extra`.
SCORE_KEYS = ("reward", "score")
EXPECTED_KEYS = ("expected", "expected_answer", "ground_truth", "target")


def recognises(document: Json) -> bool:
    return (label(document, "schema_version") or "").upper().startswith("ATIF")


def read(document: JsonObject, name: str, reading: Reading) -> None:
    transcript = Transcript()
    _add_run(transcript, document, name)
    about = loose.without(mapping(document.get("agent")), "tool_definitions")
    extra = mapping(first(document.get("final_metrics"), "extra")) | mapping(document.get("extra"))
    models = (label(holder, "model_name") for holder in (about, *document["steps"]))
    for measure, key in zip(("input_tokens", "output_tokens", "cost"), MEASURES, strict=True):
        if total := loose.amount(first(document.get("final_metrics"), f"total_{key}")):
            transcript.usage[measure] = total  # it also counts subagents that are in files of their own
    transcript.finish(
        name,
        reading,
        source=document.get("steps"),
        trace_id=label(document, *ID_KEYS),
        framework=label(about, "name"),
        model=next(filter(None, models), None),
        expected=first(extra, *EXPECTED_KEYS),
        scores=loose.without({key: extra.get(key) for key in SCORE_KEYS} | mapping(first(extra, "rewards", "scores"))),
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
        calls = _add_turn(transcript, step, _agent(run), timestamp=when)
        results = _results(step.get("observation"))
        for result, call in zip(results, _calls_answered(results, calls), strict=True):
            for reference in listed(result.get("subagent_trajectory_ref")):
                hand_over(label(reference, *ID_KEYS))
            _add_result(transcript, result, call, timestamp=when)
    for helper_id in list(waiting):
        hand_over(helper_id)


def _results(observation: Json) -> list[JsonObject]:
    results = observation["results"] if isinstance(observation, dict) and "results" in observation else observation
    return [result if isinstance(result, dict) else {"content": result} for result in listed(results)]


def _agent(run: JsonObject) -> str:
    return label(run.get("agent"), "name") or "assistant"


def _add_turn(transcript: Transcript, step: JsonObject, agent: str, **fields: Json) -> list[tuple[str | None, Call]]:
    """Returns its calls, each with its id."""
    source = label(step, "source") or "agent"
    message = {key: step.get(key) for key in ("message", "reasoning_content", "tool_calls")}
    turn = messages.acts_of(message, "assistant" if source == "agent" else source)
    turn[0].metadata |= {key: step.get(key) for key in KEPT_OF_A_STEP}
    if not step.get("is_copied_context"):
        transcript.spend(*(first(step.get("metrics"), key) for key in MEASURES))
    calls = []
    for act in turn:
        if act.kind is Kind.CALL:
            calls.append((act.call_id, transcript.call(act, agent, **fields)))
        else:
            transcript.add(act, agent, **fields)
    return calls


def _calls_answered(results: list[JsonObject], calls: list[tuple[str | None, Call]]) -> list[Call | None]:
    """Always of the same step. Results without an id go to its last calls: a terminal is read once, after them all."""
    by_id = {call_id: call for call_id, call in calls if call_id}
    named = [by_id.get(label(result, "source_call_id") or "") for result in results]
    taken, last = set(named), calls[-1][1] if calls else None
    others = iter([call for _, call in calls if call not in taken][-named.count(None) :])
    return [call or next(others, last) for call in named]


def _add_result(transcript: Transcript, result: JsonObject, call: Call | None, **fields: Json) -> None:
    content = messages.plain(result.get("content"))
    if call:
        failed = tool_errors.is_error(mapping(result.get("extra"))) or None
        transcript.answer(call, acts.result(content, flagged=failed), **fields)
    elif content not in loose.EMPTY:
        outcome = "error" if tool_errors.is_error(content) else "output"
        transcript.step("environment", EventType.OBSERVATION, **{outcome: content}, **fields)


FORMATS = [DocumentFormat(name="ATIF", keys=("schema_version", "steps", "step_id"), recognises=recognises, read=read)]
