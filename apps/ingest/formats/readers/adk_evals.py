"""Google ADK's eval results (.evalset_result.json), and its eval sets, whose cases are recorded conversations."""

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, message_lists, messages
from apps.ingest.formats.acts import Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import adk
from apps.ingest.formats.readers.adk import field
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

PASSED = {"1": True, "PASSED": True, "2": False, "FAILED": False}


def recognises(document: Json) -> bool:
    return bool(_cases(document))


def read(document: Json, name: str, reading: Reading) -> None:
    for place, case in message_lists.numbered(_cases(document), f"{name}: cases"):
        with reading.record():
            _read_case(mapping(case), place, reading)


def _cases(document: Json) -> Json:
    document = mapping(document)  # early versions wrote the results as JSON in a string
    return field(document, "eval_set_id") and (field(document, "eval_case_results") or field(document, "eval_cases"))


def _read_case(case: JsonObject, name: str, reading: Reading) -> None:
    turns = listed(field(case, "eval_metric_result_per_invocation"))
    actual = [field(turn, "actual_invocation") for turn in turns] or listed(case.get("conversation"))
    session = listed(first(field(case, "session_details"), "events"))
    events = [*map(mapping, session)] or [event for invocation in actual for event in _events(invocation)]
    transcript = Transcript()
    known = adk.add(transcript, events, {})
    if not transcript.events:
        raise Invalid(f"{name} holds no conversation.")
    metrics = listed(field(case, "overall_eval_metric_results"))
    transcript.finish(
        name,
        reading,
        source=session or actual,
        passed=PASSED.get(label(case, "final_eval_status", "finalEvalStatus") or ""),
        trace_id=label(case, "session_id", "sessionId"),
        task_id=label(case, "eval_id", "evalId"),
        expected=[_expected(wanted) for turn in turns if (wanted := field(turn, "expected_invocation"))],
        scores=loose.without({str(field(metric, "metric_name")): first(metric, "score") for metric in metrics}),
        framework=known["framework"],
        model=known["model"],
    )


def _events(invocation: Json) -> list[JsonObject]:
    """A turn as the events that it was made from. Early versions keep calls, results and remarks in separate lists."""
    between = field(invocation, "intermediate_data")
    older = [
        *({"function_call": call} for call in listed(field(between, "tool_uses"))),
        *({"function_response": result} for result in listed(field(between, "tool_responses"))),
    ]
    remarks = [pair for pair in map(listed, listed(field(between, "intermediate_responses"))) if pair]
    events = [
        {"author": "agent", "content": {"parts": older}},
        *({"author": pair[0], "content": {"parts": pair[-1]}} for pair in remarks),
        *map(mapping, listed(field(between, "invocation_events"))),
    ]
    when = field(invocation, "creation_timestamp")
    return [
        {"author": "user", "content": field(invocation, "user_content"), "timestamp": when},
        *events,
        {"author": events[-1].get("author"), "content": field(invocation, "final_response")},
    ]


def _expected(invocation: Json) -> JsonObject:
    said = [act for event in _events(invocation)[1:] for act in messages.acts_of(mapping(event.get("content")))]
    calls = [{"tool": act.tool, "arguments": act.content} for act in said if act.kind is Kind.CALL]
    return loose.without({"calls": calls, "response": said[-1].content if said[-1].kind is Kind.SAY else None})


KEYS = ("eval_set_id", "eval_cases", "eval_case_results", "expected_tool_use")
FORMATS = [DocumentFormat(name="Google ADK evals", keys=KEYS, recognises=recognises, read=read)]
