"""What the readers of tracing tools share. Such a tool keeps whole traces, with the scores that were given to them."""

from collections import Counter
from collections.abc import Iterable

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.loose import first, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import dialects, dialogue
from apps.ingest.formats.spans.content import Role, content_of
from apps.ingest.formats.spans.facts import SCORES
from apps.ingest.formats.spans.span import Span

PARTIAL = (
    "Some spans of a trace are not in the file, so steps may be missing. Export whole traces, with no filter or limit."
)
NO_TIMES = "Some spans have no start time in a form that the hub reads, such as ISO 8601, so steps may be out of order."
ONLY_ROOT = "A trace has only one span, so only its request and its response were read. Export its other spans too."


def scores(given: Iterable[tuple[str | None, Json, Json]]) -> JsonObject:
    """A span's attribute, from names, values and comments. Of several with one name, the last counts."""
    kept = {
        name: {"value": value, "comment": comment} if comment else value
        for name, value, comment in given
        if name and (value is not None or comment)
    }
    return {SCORES: kept} if kept else {}


def checked(spans: list[Span], reading: Reading) -> list[Span]:
    """Each span once. A table that was joined with its scores has a row for each score."""
    by_id: dict[tuple[str, str | None], Span] = {}
    for span in spans:
        if (earlier := by_id.get((span.trace_id, span.span_id))) and (kept := mapping(earlier.attributes.get(SCORES))):
            kept.update(mapping(span.attributes.get(SCORES)))
            span.attributes[SCORES] = kept
        by_id[span.trace_id, span.span_id] = span
    reading.warn(PARTIAL, len({s.trace_id for s in spans if s.parent_id and (s.trace_id, s.parent_id) not in by_id}))
    reading.warn(NO_TIMES, any(span.parent_id and not span.start for span in spans))
    sizes = Counter(trace_id for trace_id, _ in by_id)
    lone = (span for span in by_id.values() if sizes[span.trace_id] == 1)
    return [*by_id.values(), *filter(None, (_conversation(span, reading) for span in lone))]


def _conversation(root: Span, reading: Reading) -> Span | None:
    """A list of traces has only their roots. Each is read as one model call: a graph returns all that was said."""
    [plain] = dialects.plain([root])
    held = content_of(plain)
    if held.role not in (Role.AGENT, Role.OTHER) or held.talks or not (held.input or held.output):
        return None
    given, returned = held.input, embedded(held.output)
    if told := dialogue.within(history := listed(first(returned, "messages"))):
        asked = listed(first(given, "messages")) or [{"role": "user", "content": dialogue.request_in(given)}]
        given, returned = ([] if any(act.role == "user" for act in told) else asked) + history[:-1], history[-1:]
    else:
        reading.warn(ONLY_ROOT)
        if isinstance(returned, dict) and len(returned) == 1 and not dialogue.within(returned):
            [returned] = returned.values()
    said = loose.without({"openinference.span.kind": "LLM", "input.value": given, "output.value": returned})
    return root.model_copy(update={"span_id": f"{root.span_id}.0", "parent_id": root.span_id, "attributes": said})
