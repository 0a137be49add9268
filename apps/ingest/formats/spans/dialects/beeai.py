"""BeeAI's instrumentation makes a span of each event that the framework emits, down to the tokens of a stream."""

import re
from collections.abc import Sequence

from apps.core.types import JsonObject
from apps.ingest.formats.loose import first, label, listed
from apps.ingest.formats.spans import values
from apps.ingest.formats.spans.dialects.libraries import KIND
from apps.ingest.formats.spans.span import Span

# Such as `tool.search.wikipedia.success-12`: who emitted it, the event, and its number.
TARGET = re.compile(r"(?P<kind>agent|backend|tool)\.(?P<emitter>[\w.-]{1,200})\.(?P<event>\w{1,50})-[0-9]+")


def rewrite(spans: Sequence[Span]) -> None:
    emitted = [(span, target) for span in spans if (target := TARGET.fullmatch(span.name))]
    if not any("target" in span.attributes for span, _ in emitted):
        return
    # A ReAct agent's updates tell of all that it does, and its prompts tell of it again as text.
    is_react = any(target["event"] == "update" and "thought" in span.attributes for span, target in emitted)
    for span, target in emitted:
        span.end = span.start  # all are ended together, when the run is over
        match target["kind"], target["event"]:
            case "agent", "update" if is_react:
                span.attributes = _update(span.attributes)
            case "backend", "start" if is_react:
                prompt = listed(values.decoded(values.first(span.attributes, ["llm.input_messages", "input.value"])))
                own = [message for message in prompt if label(message, "role") != "assistant"]
                span.attributes = {KIND: "LLM", "input.value": own, **_only(span.attributes, "llm.model_name")}
            case "backend", "start" | "success" if not is_react:
                pass
            case "tool", "success" | "error" if not is_react:
                name = label(span.attributes, "tool.name") or target["emitter"].rpartition(".")[2]
                span.attributes |= {"tool.name": name, "input.value": span.attributes.get("tool.parameters")}
            case _:
                span.attributes = {KIND: "CHAIN", **_only(span.attributes, "llm.token_count.")}


def _update(attributes: JsonObject) -> JsonObject:
    """Each holds the step so far: a thought, then a tool, its arguments and its result, or else the answer."""
    tool, output = label(attributes, "tool.name"), first(attributes, "output.value")
    if tool:
        ran = {"tool.name": tool, "input.value": attributes.get("tool.parameters"), "output.value": output}
        return {KIND: "TOOL", **ran} if output else {KIND: "CHAIN"}
    said = {"content": output} if output else {"reasoning": label(attributes, "thought")}
    return {KIND: "LLM", "gen_ai.output.messages": [{"role": "assistant", **said}]}


def _only(attributes: JsonObject, prefix: str) -> JsonObject:
    return {key: value for key, value in attributes.items() if key.startswith(prefix)}
