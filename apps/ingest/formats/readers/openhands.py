"""OpenHands: lists of events, bare or in an export, and the `output.jsonl` of its evaluations and its resolver."""

from collections.abc import Sequence

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose, tasks
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.openhands import v0, v1
from apps.ingest.formats.readers import chat
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "OpenHands"
LIST_KEYS = ("history", "trajectory", "events", "items")
EXPECTED_KEYS = ("patch", "FAIL_TO_PASS", "ground_truth")


def is_event(value: Json) -> bool:
    """The first versions wrote each action and its observation as a pair."""
    if isinstance(value, list):
        return len(value) == 2 and all(map(v0.is_event, value)) and "action" in value[0] and "observation" in value[1]
    return v0.is_event(value) or v1.is_event(value)


def recognises(document: Json) -> bool:
    """An evaluation that crashed has no events."""
    if any(map(is_event, listed(first(document, *LIST_KEYS)))):
        return True
    return (
        isinstance(document, dict)
        and document.keys() >= {"instance_id", "test_result", "history"}
        and not document["history"]
    )


def read(document: JsonObject, name: str, reading: Reading) -> None:
    events = [Record(f"{name}: event {n}", event) for n, event in enumerate(listed(first(document, *LIST_KEYS)))]
    read_run(events, mapping(document.get("conversation")) | document, name, reading)


def read_events(records: Sequence[Record], name: str, reading: Reading) -> None:
    if len(records) == 1 and isinstance(records[0].value, dict):
        raise Invalid(
            f"{name} is one event of an OpenHands conversation. Zip the conversation's folder, and send that."
        )
    read_run(records, {}, name, reading)


def read_run(records: Sequence[Record], about: JsonObject, name: str, reading: Reading) -> None:
    """`about` is what is kept beside the events: an evaluation's fields, or the conversation's state."""
    events = _events(records, reading)
    version = v1 if any(map(v1.is_event, events)) else v0
    steps = version.Steps()
    transcript, result = steps.transcript, mapping(about.get("test_result"))
    if not events and about.get("instruction"):
        transcript.add(Act(Kind.SAY, "user", about["instruction"]))
    for event in events:
        steps.add(event)
    if isinstance(steps, v1.Steps):
        steps.add_state(about)
    error = as_text(first(about, "error"))
    if error and not any(error in as_text(step.get("error")) for step in transcript.events[-3:]):
        transcript.step("system", EventType.ERROR, error=error)
    metrics = listed(about.get("metrics") or steps.metrics)
    _spend(transcript, metrics)
    verdict = result | mapping(result.get("report")) | mapping(about.get("report"))
    settings, known = first(about.get("metadata"), "llm_config", "llm"), mapping(about.get("instance")) | result
    transcript.finish(
        name,
        reading,
        source=[version.shown(event) for event in events],
        passed=verdict["score"]
        if isinstance(verdict.get("score"), bool)
        else chat.pass_mark(about | verdict, *chat.PASSED_KEYS),
        goal=label(known, "problem_statement")
        or _issue(about.get("issue"))
        or tasks.within(transcript.first_request or ""),
        trace_id=label(about, "conversation_id", "id"),
        task_id=label(about, "instance_id"),
        framework="openhands",
        model=label(settings, "model") or steps.model or next((label(m, "model_name") for m in metrics), None),
        expected=loose.without({key: embedded(known.get(key)) for key in EXPECTED_KEYS}),
        scores={key: value for key, value in verdict.items() if isinstance(value, int | float)},
        metadata=loose.without({"title": about.get("title"), "git_patch": first(about | result, "git_patch")}),
    )


def _events(records: Sequence[Record], reading: Reading) -> list[JsonObject]:
    events = []
    for place, value in records:
        for event in value if isinstance(value, list) else [value]:
            if label(event, "kind", "action", "observation"):
                events.append(event)
            else:
                reading.refuse(Invalid(f"{place} is not an OpenHands event."))
    return events


def _issue(issue: Json) -> str:
    return "\n\n".join(filter(None, [label(issue, "title"), label(issue, "body")]))


def _spend(transcript: Transcript, metrics: list[Json]) -> None:
    """Its own totals, one for each model, are better than the sum of the replies that happen to be in the events."""
    if any(first(first(totals, "accumulated_token_usage"), "prompt_tokens") for totals in metrics):
        transcript.usage.clear()
    for totals in metrics:
        tokens = first(totals, "accumulated_token_usage")
        transcript.spend(
            first(tokens, "prompt_tokens"), first(tokens, "completion_tokens"), first(totals, "accumulated_cost")
        )


KEYS = ("action", "observation", "args", "extras", "history", "test_result", "llm_message")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=recognises, read=read),
    LinesFormat(name=NAME, keys=KEYS, recognises=is_event, read=read_events),
]
