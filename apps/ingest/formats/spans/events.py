"""OpenTelemetry's gen_ai events, whether they came on their span or as log records."""

import re
from dataclasses import dataclass

from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, messages
from apps.ingest.formats.loose import first, label, mapping
from apps.ingest.formats.spans.span import Span, SpanEvent

MESSAGE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
REPLY, EVALUATION = "gen_ai.choice", "gen_ai.evaluation.result"

# Each evaluator has its own labels and its own scale, so only a label that can mean nothing else is a failure.
FAILING = {"fail", "failed", "failure", "incorrect", "wrong", "not_relevant", "irrelevant"}
PASSING = {"pass", "passed", "correct"}


@dataclass
class Evaluation:
    name: str
    label: str | None
    value: Json
    explanation: str | None

    @property
    def failed(self) -> bool:
        return (self.label or "").lower() in FAILING

    @property
    def passed(self) -> bool:
        return (self.label or "").lower() in PASSING


def attributes(span: Span) -> JsonObject:
    """Some events hold what others put on the span, as `gen_ai.client.inference.operation.details` does."""
    found: JsonObject = {}
    for event in span.events:
        if event.name.startswith("gen_ai.") and event.name != EVALUATION and not MESSAGE.fullmatch(event.name):
            found = {key: value for key, value in _fields(event).items() if "." in key} | found
    return found


def conversation(span: Span) -> tuple[list[JsonObject], list[JsonObject]]:
    """The messages that were sent, and those that came back."""
    sent, received = [], []
    for event in span.events:
        if named := MESSAGE.fullmatch(event.name):
            sent.append({"role": named[1]} | _message(_fields(event)))
        elif event.name == REPLY:
            received.append({"role": "assistant"} | _message(_fields(event)))
    return sent, received


def evaluations(span: Span) -> list[Evaluation]:
    return [
        Evaluation(
            label(fields, "gen_ai.evaluation.name") or "evaluation",
            label(fields, "gen_ai.evaluation.score.label"),
            first(fields, "gen_ai.evaluation.score.value"),
            label(fields, "gen_ai.evaluation.explanation"),
        )
        for fields in (span.attributes, *(_fields(event) for event in span.events if event.name == EVALUATION))
        if any(key.startswith("gen_ai.evaluation.") for key in fields)
    ]


def _fields(event: SpanEvent) -> JsonObject:
    body = first(event.attributes, "gen_ai.event.content", "body")
    return loose.without(event.attributes, "gen_ai.event.content", "body") | (
        mapping(body) or loose.without({"content": body})
    )


def _message(fields: JsonObject) -> JsonObject:
    """A choice holds its message, and Google's events hold theirs as the content."""
    inner = mapping(message := fields.get("message"))
    if isinstance(message, dict) or message == "{}" or inner.keys() & {"role", "content", "tool_calls"}:
        return loose.without(fields, "message") | inner
    content = fields.get("content")
    if "parts" in (inner := mapping(content)) or (isinstance(content, dict) and messages.is_message(content)):
        return loose.without(fields, "content") | loose.without(inner)
    return fields
