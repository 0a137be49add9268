"""Gathers spans into traces, and makes a run of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.ingest import trials
from apps.ingest.formats import loose, tool_definitions
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import content, dialects, events, facts, logs, tags
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.steps import Steps

# On any span: true makes the trace a failure though no span has an error status, and false makes it a pass.
FAILED = "errorhub.failed"

NO_MESSAGES = "A trace's model calls hold no messages; turn on content capture in its instrumentation."
NO_AGENT = "A trace with nothing of an agent's work in it, such as a web request, was skipped."
NO_AGENT_REFUSAL = (
    "has no span of an agent's work: no model call, tool or chain in the gen_ai, OpenInference or another known "
    f"convention. To file such a trace anyway, set {FAILED} on one of its spans."
)
INSTRUMENTATION = re.compile(r"^@?[\w./-]*instrumentation[._-]")


class NoAgent(Invalid):
    """The trace is of something else."""


class Traces:
    def __init__(self) -> None:
        self._spans: dict[str, list[Span]] = defaultdict(list)
        self._formats: dict[str, str] = {}

    def add(self, spans: Iterable[Span], format_name: str) -> None:
        for span in spans:
            self._spans[span.trace_id].append(span)
            self._formats.setdefault(span.trace_id, format_name)

    def read(self, name: str, reading: Reading) -> None:
        empty = foreign = 0
        for number, (trace_id, received) in enumerate(self._spans.items(), 1):
            if not (spans := logs.joined(received)):
                continue
            with reading.record(), reading.read_as(self._formats[trace_id]):
                try:
                    read_trace(spans, f"{name}, trace {number}" if len(self._spans) > 1 else name, reading)
                except NoAgent:
                    empty += 1
                    foreign += not any(map(content.is_of_an_agent, spans))  # creating an agent is no news
        if empty and empty == len(self._spans):
            reading.refuse(NoAgent(f"{name} {NO_AGENT_REFUSAL}"))
        else:
            reading.warn(NO_AGENT, foreign)


def marked_failed(spans: Sequence[Span]) -> bool | None:
    """What the application says of the trace, in the span that ended last."""
    marked = [span for span in spans if loose.flag(span.attributes.get(FAILED)) is not None]
    last = max(marked, key=lambda span: span.end.timestamp() if span.end else 0, default=None)
    return loose.flag(last.attributes[FAILED]) if last else None


def verdict(spans: Sequence[Span]) -> tuple[bool | None, str | None]:
    """Whether the trace passed, by the application's word or else by its evaluations, and why."""
    if (marked := marked_failed(spans)) is not None:
        return not marked, None
    has_crashed = any(span.error and not span.parent_id for span in spans)  # then passing one test is not enough
    results = (each for span in spans for each in events.evaluations(span))
    judged = [each for each in results if each.failed or (each.passed and not has_crashed)]
    deciding = [each for each in judged if each.failed] or judged
    reasons = (f"{each.name}: {each.explanation or each.label}" for each in deciding)
    return (not deciding[0].failed, "\n".join(reasons)) if judged else (None, None)


def read_trace(spans: Sequence[Span], name: str, reading: Reading) -> None:
    given = _each_once(spans)
    if len(given) > limits.MAX_SPANS:
        raise TooLarge(f"{name} has more spans than the limit of {limits.MAX_SPANS:,}.")
    spans = dialects.plain(given)
    steps, (passed, reason) = Steps(spans), verdict(spans)
    has_crashed = any(span.error for span in spans) and any(map(content.is_of_an_agent, spans))
    if not steps.has_content and passed is None and not has_crashed:
        raise NoAgent(f"{name} {NO_AGENT_REFUSAL}")
    model_calls = [node for node in steps.nodes if node.content.role is Role.MODEL]
    if model_calls and not steps.has_messages:
        reading.warn(NO_MESSAGES)
    scopes = Counter(node.span.scope for node in model_calls if node.span.scope)
    root = steps.nodes[0].span
    metadata = {"root": root.name, "spans": len(spans), "attributes": content.kept_attributes(root)}
    metadata |= tool_definitions.as_metadata(facts.offers(steps.nodes))
    steps.transcript.spend(**facts.usage(steps.nodes))
    steps.transcript.finish(
        name,
        reading,
        source=[content.said_in(span) for span in spans],
        passed=passed,
        reason=reason,
        model=facts.model(model_calls or steps.nodes),
        expected=facts.expected(spans),
        tags=tags.of_trace([node.span for node in steps.nodes]),
        scores=facts.scores(spans),
        trace_id=root.trace_id,
        goal=steps.goal,
        framework=next((INSTRUMENTATION.sub("", scope) for scope, _ in scopes.most_common(1)), None),
        started_at=min(filter(None, (span.start for span in spans)), default=None),
        ended_at=max(filter(None, (span.end for span in spans)), default=None),
        metadata=loose.without(metadata | {trials.MARK: any(span.is_of_a_trial for span in given) or None}),
    )


def _each_once(spans: Sequence[Span]) -> list[Span]:
    """An exporter that retries sends a span again."""
    return list({span.span_id: span for span in spans}.values())
