"""Gathers spans into traces, and makes a run of each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.ingest.formats import loose
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import content, dialects, facts, logs
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.steps import Steps

# On any span: true makes the trace a failure though no span has an error status, and false makes it a pass.
FAILED = "errorhub.failed"

NO_MESSAGES = "A trace's model calls hold no messages; turn on content capture in its instrumentation."
INSTRUMENTATION = re.compile(r"^@?[\w./-]*instrumentation[._-]")


class Traces:
    def __init__(self) -> None:
        self._spans: dict[str, list[Span]] = defaultdict(list)
        self._formats: dict[str, str] = {}

    def add(self, spans: Iterable[Span], format_name: str) -> None:
        for span in spans:
            self._spans[span.trace_id].append(span)
            self._formats.setdefault(span.trace_id, format_name)

    def read(self, name: str, reading: Reading) -> None:
        for number, (trace_id, spans) in enumerate(self._spans.items(), 1):
            with reading.record(), reading.read_as(self._formats[trace_id]):
                place = f"{name}, trace {number}" if len(self._spans) > 1 else name
                if spans := logs.joined(spans):
                    read_trace(spans, place, reading)


def marked_failed(spans: Sequence[Span]) -> bool | None:
    """What the application says of the trace, in the span that ended last."""
    marked = [span for span in spans if loose.flag(span.attributes.get(FAILED)) is not None]
    last = max(marked, key=lambda span: span.end.timestamp() if span.end else 0, default=None)
    return loose.flag(last.attributes[FAILED]) if last else None


def has_failed(spans: Sequence[Span]) -> bool:
    marked = marked_failed(spans)
    return any(dialects.plain(span).error for span in spans) if marked is None else marked


def read_trace(spans: Sequence[Span], name: str, reading: Reading) -> None:
    spans = [dialects.plain(span) for span in _each_once(spans)]
    if len(spans) > limits.MAX_SPANS:
        raise TooLarge(f"{name} has more spans than the limit of {limits.MAX_SPANS:,}.")
    steps = Steps(spans)
    if not steps.has_content and not has_failed(spans):
        raise Invalid(f"{name} has no span with gen_ai or OpenInference attributes, and none that failed.")
    model_calls = [node for node in steps.nodes if node.content.role is Role.MODEL]
    if model_calls and not steps.has_messages:
        reading.warn(NO_MESSAGES)
    scopes = Counter(node.span.scope for node in model_calls if node.span.scope)
    root = steps.nodes[0].span
    steps.transcript.spend(**facts.usage(steps.nodes))
    steps.transcript.finish(
        name,
        reading,
        source=[content.said_in(span) for span in spans],
        passed=None if (marked := marked_failed(spans)) is None else not marked,
        model=facts.model(model_calls or steps.nodes),
        expected=facts.expected(spans),
        scores=facts.scores(spans),
        trace_id=root.trace_id,
        goal=steps.goal,
        framework=next((INSTRUMENTATION.sub("", scope) for scope, _ in scopes.most_common(1)), None),
        started_at=min(filter(None, (span.start for span in spans)), default=None),
        ended_at=max(filter(None, (span.end for span in spans)), default=None),
        metadata=loose.without({"root": root.name, "spans": len(spans), "attributes": content.kept_attributes(root)}),
    )


def _each_once(spans: Sequence[Span]) -> list[Span]:
    """An exporter that retries sends a span again."""
    return list({span.span_id: span for span in spans}.values())
