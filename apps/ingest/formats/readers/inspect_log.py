"""Inspect's logs, and single samples of them. Each sample is a run. `folders` hands over those of an `.eval` file."""

from collections.abc import Iterable

from apps.core.errors import Invalid
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import inspect_events, loose
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME, FRAMEWORK = "Inspect", "inspect"
# Correct, incorrect, partly correct and no answer.
GRADES = {"C": True, "I": False, "P": False, "N": False}


def is_log(document: Json) -> bool:
    return mapping(first(document, "eval")).keys() >= {"task", "model"}


def is_sample(document: Json) -> bool:
    return isinstance(document, dict) and document.keys() >= {"epoch", "input", "target", "messages"}


def recognises(document: Json) -> bool:
    return is_log(document) or is_sample(document)


def read(document: JsonObject, name: str, reading: Reading) -> None:
    if is_sample(document):
        read_samples({}, [Record(name, document)], name, reading)
    else:
        samples = enumerate(listed(document.get("samples")))
        read_samples(document, (Record(f"{name}: samples[{n}]", sample) for n, sample in samples), name, reading)


def read_samples(log: JsonObject, samples: Iterable[Record], name: str, reading: Reading) -> None:
    spec, is_empty = mapping(log.get("eval")), True
    for place, sample in samples:
        is_empty = False
        with reading.record():
            if not isinstance(sample, dict):
                raise Invalid(f"{place} is not a sample, which is an object.")
            _read_sample(sample, spec, place, reading)
    if is_empty and not log.get("error"):
        raise Invalid(f"{name} is an Inspect log with no samples. They are not kept under --no-log-samples.")
    if is_empty:  # the task failed before its first sample ended
        _add_error(transcript := Transcript(), log["error"])
        about: JsonObject = {"task_id": label(spec, "task"), "model": label(spec, "model")}
        transcript.finish(name, reading, source=first(log["error"], "message"), framework=FRAMEWORK, **about)


def _read_sample(sample: JsonObject, spec: JsonObject, name: str, reading: Reading) -> None:
    steps, request = inspect_events.Steps(sample, reading.budget), _request(sample.get("input"))
    transcript, limit = steps.transcript, mapping(sample.get("limit"))
    if not transcript.events and request:
        transcript.add(Act(Kind.SAY, "user", request))
    if limit and not steps.has_hit_limit:
        reached = f"The sample reached its {limit.get('type')} limit of {limit.get('limit')}."
        transcript.step("system", EventType.ERROR, error=reached)
    if error := sample.get("error"):
        _add_error(transcript, error)
    if not transcript.usage:  # these count the graders' tokens too
        for usage in mapping(sample.get("model_usage")).values():
            inspect_events.spend(transcript, usage)
    scores = mapping(sample.get("scores")) or loose.without({"score": sample.get("score")})
    values = {scorer: mapping(score).get("value") for scorer, score in scores.items()}
    task, number = label(spec, "task"), label(sample, "id")
    about = {key: sample.get(key) for key in ("epoch", "choices", "metadata")} | {
        "grading": {scorer: loose.without(mapping(score), "value", "history") for scorer, score in scores.items()},
        "retried_after": [first(retry, "message") for retry in listed(sample.get("error_retries"))],
    }
    transcript.finish(
        name,
        reading,
        source=steps.source,
        passed=False if error else _pass_mark(values.values()),
        goal=request,
        trace_id=label(sample, "uuid")
        or "-".join(filter(None, [label(spec, "task_id"), number, label(sample, "epoch")])),
        task_id="/".join(filter(None, [task, number])) or None,
        framework=FRAMEWORK,
        model=label(spec, "model") or steps.model or label(sample.get("output"), "model"),
        tags=loose.without({"release": label(spec.get("revision"), "commit"), "task": task}),
        expected=sample.get("target"),
        scores=loose.without(values),
        started_at=loose.moment(sample.get("started_at")),
        ended_at=loose.moment(sample.get("completed_at")),
        metadata=loose.without(about | {"task": task}),
    )


def _request(given: Json) -> str:
    """Messages before the last of the user's are examples."""
    asked = [message for message in listed(given) if label(message, "role") == "user"]
    return "\n".join(inspect_events.texts_of(asked[-1] if asked else {"content": given}))


def _pass_mark(values: Iterable[Json]) -> bool | None:
    """Every scorer must call it correct. A number does not say how much is enough."""
    marks = [value if isinstance(value, bool) else GRADES.get(as_text(value)) for value in values]
    return False if False in marks else (bool(marks) and all(marks)) or None


def _add_error(transcript: Transcript, error: Json) -> None:
    message, trace = first(error, "message") or error, loose.without({"traceback": first(error, "traceback")})
    if [step.get("error") for step in transcript.events[-1:]] != [message]:  # a model's error is the sample's too
        transcript.step("system", EventType.ERROR, error=message, metadata=trace)


KEYS = ("eval", "samples", "epoch", "target")
FORMATS = [DocumentFormat(name=NAME, keys=KEYS, recognises=recognises, read=read)]
