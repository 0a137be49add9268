"""Each of these changes a span in place, if its library made it."""

import re

from apps.core.json_text import embedded
from apps.ingest.formats import loose
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.spans import events, values
from apps.ingest.formats.spans.conventions import KEYS
from apps.ingest.formats.spans.span import Span, SpanEvent

KIND = "openinference.span.kind"

# OpenLLMetry records each of LangChain's callbacks with all its arguments.
CALLBACK_VALUES = ("inputs", "input_str", "outputs", "output")
CALLBACK_KEYS = {*CALLBACK_VALUES, "tags", "metadata", "kwargs"}

GRAPH_SIGNAL = re.compile(r"(?:langgraph\.errors\.)?(?:ParentCommand|(?P<interrupt>GraphInterrupt))(?:: )?(?P<said>.*)")

ANNOTATION = {"name": "name", "score": "score.value", "label": "score.label", "explanation": "explanation"}


def _gen_ai(span: Span) -> None:
    span.attributes = events.attributes(span) | span.attributes


def _logfire(span: Span) -> None:
    """Older versions of Pydantic AI keep their events in an attribute."""
    held = listed(embedded(span.attributes.get("events")))
    span.events = span.events + [SpanEvent(name=name, attributes=e) for e in held if (name := label(e, "event.name"))]


def _mlflow(span: Span) -> None:
    """It writes every value as JSON."""
    if span.attributes.keys() & {"mlflow.spanType", "mlflow.traceRequestId"}:
        span.attributes = {key: values.unquoted(value) for key, value in span.attributes.items() if value != "null"}


def _langfuse(span: Span) -> None:
    """It has a level where others have a status."""
    if not span.error and (label(span.attributes, "langfuse.observation.level") or "").upper() == "ERROR":
        span.error = label(span.attributes, "langfuse.observation.status_message") or "The observation failed."


def _openllmetry(span: Span) -> None:
    if "traceloop.span.kind" in span.attributes:
        for key in (*KEYS.input, *KEYS.output):
            callback = mapping(span.attributes.get(key))
            if "kwargs" in callback and callback.keys() <= CALLBACK_KEYS and callback.keys() & CALLBACK_VALUES:
                span.attributes[key] = first(callback, *CALLBACK_VALUES)


def _vercel(span: Span) -> None:
    """A reply comes in pieces. The span of `generateText` as a whole has the request, and repeats the last reply."""
    attributes = span.attributes
    if "ai.prompt.messages" in attributes:
        reply = {
            "reasoning": attributes.get("ai.response.reasoning"),
            "content": first(attributes, "ai.response.text", "ai.response.object"),
            "tool_calls": attributes.get("ai.response.toolCalls"),
        }
        if reply := loose.without(reply):
            attributes.setdefault("gen_ai.output.messages", [{"role": "assistant", **reply}])
    elif "ai.prompt" in attributes:
        attributes.setdefault("input.value", attributes["ai.prompt"])


def _langgraph(span: Span) -> None:
    """It raises to pause for a person, and to hand over to another graph. Neither is a failure."""
    thrown = (event.attributes for event in span.events if event.name == "exception")
    caught = (f"{label(each, 'exception.type')}: {label(each, 'exception.message')}" for each in thrown)
    lines = (span.error or next(caught, "")).strip().splitlines()
    if signal := next(filter(None, map(GRAPH_SIGNAL.match, lines[:1] + lines[-1:])), None):
        span.error = None
        if signal["interrupt"]:
            span.attributes["output.value"] = f"Interrupted: {signal['said']}"


def _openai_agents(span: Span) -> None:
    """A hand-off has a tool's span, beside the call that asked for it."""
    if span.name.partition(" to ")[0] == "handoff" and not label(span.attributes, *KEYS.tool):
        span.attributes = loose.without(span.attributes, "input.value", "output.value") | {KIND: "CHAIN"}


def _phoenix(span: Span) -> None:
    """Its downloads keep a span's and its trace's annotations as attributes."""
    places = ("annotations", "trace.annotations")
    for item in (item for place in places for item in listed(values.first(span.attributes, [place]))):
        if note := mapping(first(item, "annotation")):
            judged = {f"gen_ai.evaluation.{field}": note.get(key) for key, field in ANNOTATION.items()}
            span.events = [*span.events, SpanEvent(name=events.EVALUATION, attributes=judged)]


def _crewai(span: Span) -> None:
    """A crew is given its tasks, where other programs have an input."""
    if task := label(next(iter(listed(embedded(span.attributes.get("crew_tasks")))), None), "description"):
        span.attributes["input.value"] = first(span.attributes, "input.value") or task


REWRITES = (_mlflow, _logfire, _gen_ai, _langfuse, _openllmetry, _vercel, _langgraph, _openai_agents, _phoenix, _crewai)
