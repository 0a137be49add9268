"""LangSmith's runs, flat or as trees: from its client, its API, its CLIs, its copy button or a bulk export."""

import hashlib
from collections.abc import Iterator

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, messages, reprs, stores
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.span import Span

KINDS = {kind: kind.upper() for kind in ("llm", "chain", "tool", "retriever", "embedding")}
KINDS |= {"chat_model": "LLM", "prompt": "CHAIN", "parser": "CHAIN"}
RUN_KEYS = frozenset({"inputs", "outputs", "trace_id", "dotted_order", "parent_run_id", "child_runs"})

# What these return only restates a model's prompt or its reply.
RESTATING = ("prompt", "parser")
HIDDEN = "langsmith:hidden"

UUID_LENGTH = 36


def recognises(record: Json) -> bool:
    is_run = (_type(record) in KINDS and record.keys() & RUN_KEYS) or (label(record, "dotted_order") and "id" in record)
    return bool(is_run) or _is_fetched(record) or _is_copied(record)


def spans_of(record: JsonObject, place: str, reading: Reading) -> Iterator[Span]:
    if _is_fetched(record):
        record = record["metadata"] | record | {"outputs": {"messages": record["messages"]}}
    elif _is_copied(record) and first(record.get("metadata"), "ls_model_type"):
        record = {"run_type": "llm"} | record
    digest = label(record, "id", "run_id") or hashlib.sha256(as_text(record).encode()).hexdigest()[:32]
    yield from _tree(record, digest, None, place)


def together(spans: list[Span], reading: Reading) -> list[Span]:
    by_id: dict[str, Span] = {}
    for span in spans:  # a client sends a run when it starts, and the rest of it when it ends
        if earlier := by_id.get(span.span_id):
            span = earlier.model_copy(
                update=loose.without(dict(span)) | {"attributes": earlier.attributes | span.attributes}
            )
        by_id[span.span_id] = span
    for span in by_id.values():  # old runs, and those that a script picked fields from, name only their parent
        below = []
        while not span.trace_id:
            below.append(span)
            span.trace_id = span.parent_id or span.span_id
            span = by_id.get(span.trace_id, span)
        for descendant in below:
            descendant.trace_id = span.trace_id
    return stores.checked(list(by_id.values()), reading)


def _type(run: Json) -> str:
    return (label(run, "run_type") or "").lower().removeprefix("runtypeenum.")


def _is_fetched(value: Json) -> bool:
    """`langsmith-fetch` gives the messages of a trace or a thread, and what it knows of the root."""
    metadata = first(value, "metadata")
    return isinstance(metadata, dict) and "custom_metadata" in metadata and value.keys() >= {"messages", "feedback"}


def _is_copied(value: Json) -> bool:
    """The web app gives one run, without its children, its type or its id."""
    return isinstance(first(value, "langsmith"), dict) and bool(value.keys() & {"inputs", "outputs"})


def _tree(run: JsonObject, default_id: str, parent_id: str | None, place: str) -> Iterator[Span]:
    root = (label(run, "dotted_order") or "").partition(".")[0].partition("Z")[2]
    failed = (label(run, "status") or "").lower() == "error"
    library = label(mapping(run.get("extra")).get("runtime"), "library")
    span = Span(
        trace_id=label(run, "trace_id") or (root if len(root) == UUID_LENGTH else ""),
        span_id=label(run, "id", "run_id") or default_id,
        parent_id=parent_id or label(run, "parent_run_id", "parent_id"),
        name=label(run, "name") or "",
        start=loose.moment(run.get("start_time")),
        end=loose.moment(run.get("end_time")),
        attributes=loose.without(_said(run) | _facts(run)) | stores.scores(_feedback(run)),
        error=as_text(first(run, "error")) or ("The run ended with an error status." if failed else None),
        scope="langchain" if (library or "").startswith("langchain") else None,
    )
    yield span
    for number, child in enumerate(listed(embedded(first(run, "child_runs", "children")))):
        if not isinstance(child, dict):
            raise Invalid(f"{place} has a child that is not a LangSmith run.")
        yield from _tree(child, f"{span.span_id}.{number}", span.span_id, place)


def _said(run: JsonObject) -> JsonObject:
    kind, inputs, outputs = _type(run), embedded(run.get("inputs")), embedded(run.get("outputs"))
    if kind in RESTATING or HIDDEN in listed(embedded(run.get("tags"))):
        return {}
    # A value that is no object is wrapped in one.
    inputs, outputs = _only(inputs, "input"), _only(outputs, "output", "outputs", "documents")
    if kind == "tool" and isinstance(inputs, str):
        inputs = reprs.parsed(inputs)  # older versions of LangChain print the arguments
    if KINDS.get(kind) == "LLM":  # a text completion has no messages
        inputs = inputs if messages.within(inputs) else first(inputs, "prompts", "prompt") or inputs
        choices = (choice for group in listed(first(outputs, "generations", "choices")) for choice in listed(group))
        outputs = outputs if messages.within(outputs) else first(next(choices, None), "text") or outputs
    return {"input.value": inputs, "output.value": outputs}


def _only(value: Json, *names: str) -> Json:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 and value.keys() & names else value


def _facts(run: JsonObject) -> JsonObject:
    extra, outputs = mapping(run.get("extra")), mapping(run.get("outputs"))
    metadata = mapping(extra.get("metadata") or first(run, "custom_metadata", "metadata"))
    # The server adds the totals. A run that was saved before it got there has only what the model reported.
    reported = first(metadata, "usage_metadata") or first(outputs, "usage_metadata", "usage")
    reported = reported or first(outputs.get("llm_output"), "token_usage")
    used = mapping(reported) | mapping(run.get("token_usage")) | mapping(run.get("costs")) | loose.without(run)
    return {
        "openinference.span.kind": KINDS.get(_type(run)),
        "gen_ai.request.model": label(metadata, "ls_model_name")
        or label(extra.get("invocation_params"), "model", "model_name"),
        "gen_ai.tool.call.id": label(extra, "tool_call_id"),
        "gen_ai.usage.input_tokens": loose.amount(first(used, "prompt_tokens", "input_tokens")),
        "gen_ai.usage.output_tokens": loose.amount(first(used, "completion_tokens", "output_tokens")),
        "gen_ai.usage.cost": loose.amount(used.get("total_cost")),
        "session.id": label(metadata, "thread_id", "session_id", "conversation_id"),
        "metadata": metadata,
    }


def _feedback(run: JsonObject) -> Iterator[tuple[str | None, Json, Json]]:
    """The server sums feedback up by key: a mean for scores, and a count for each label."""
    for key, stats in mapping(run.get("feedback_stats")).items():
        mean, labels = first(stats, "avg"), mapping(first(stats, "values"))
        yield key, mean if mean is not None else ", ".join(labels) or None, None
    for item in listed(embedded(first(run, "feedback", "feedbacks"))):
        yield label(item, "key"), first(item, "score", "value"), first(item, "comment")


KEYS = ("run_type", "dotted_order", "parent_run_id", "child_runs", "inputs", "outputs")
FORMATS = [SpanFormat(name="LangSmith", keys=KEYS, recognises=recognises, spans=spans_of, together=together)]
