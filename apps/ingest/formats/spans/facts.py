"""What a trace says of its run as a whole: the model, what it used, and how it was judged."""

from collections import Counter
from collections.abc import Iterator, Sequence

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, tokens
from apps.ingest.formats.loose import first, label, mapping
from apps.ingest.formats.spans import events, values
from apps.ingest.formats.spans.content import Role
from apps.ingest.formats.spans.conventions import KEYS
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.timeline import Node

# On any span. Scores are an object, from a name to a value or to {value, comment}.
SCORES, EXPECTED = "errorhub.scores", "errorhub.expected"

MEASURES = {"input_tokens": KEYS.input_tokens, "output_tokens": KEYS.output_tokens, "cost": KEYS.cost}


def scores(spans: Sequence[Span]) -> JsonObject:
    evaluations = sorted((each for span in spans for each in events.evaluations(span)), key=lambda each: each.failed)
    judged = {each.name: _score(each) for each in evaluations}  # of several with one name, a failure is kept
    given = {name: score for span in spans for name, score in mapping(span.attributes.get(SCORES)).items()}
    return loose.without(judged) | given


def expected(spans: Sequence[Span]) -> Json:
    given = (embedded(span.attributes.get(EXPECTED)) for span in spans)
    return next((value for value in given if value not in loose.EMPTY), None)


def model(calls: Sequence[Node]) -> str | None:
    """The one that was called most."""
    named = Counter(filter(None, (label(node.span.attributes, *KEYS.model) or _asked_for(node) for node in calls)))
    return next((name for name, _ in named.most_common(1)), None)


def offers(nodes: Sequence[Node]) -> Iterator[Json]:
    """Where the model's calls do not list their tools, the tools that ran may describe themselves."""
    for node in nodes:
        if node.content.role is Role.MODEL:
            yield values.first(node.span.attributes, KEYS.tools) or first(node.content.input, "tools")
    for node in nodes:
        if node.content.role is Role.TOOL and (schema := node.span.attributes.get("tool.parameters")):
            description = node.span.attributes.get("tool.description")
            yield {"name": node.content.tool, "description": description, "parameters": schema}


def usage(nodes: Sequence[Node]) -> dict[str, float]:
    """A span's own figure counts only if no span inside it has one: it is their sum, or the same call again."""
    totals: dict[str, float] = {}
    own = {node: _used(node) for node in nodes}
    for measure in MEASURES:
        used: dict[Node, float] = {}
        for node in reversed(nodes):
            used[node] = sum(used[child] for child in node.children) or own[node][measure]
        totals[measure] = sum(used[node] for node in nodes if not node.parent)
    return totals


def _used(node: Node) -> dict[str, float]:
    in_reply = tokens.counts(tokens.usage_in(mapping(node.content.output) if node.content.role is Role.MODEL else None))
    pairs = zip(MEASURES.items(), in_reply, strict=True)
    return {measure: _amount(node.span.attributes, keys) or otherwise for (measure, keys), otherwise in pairs}


def _score(evaluation: events.Evaluation) -> Json:
    value = evaluation.label if evaluation.value is None else evaluation.value
    return {"value": value, "comment": evaluation.explanation} if evaluation.explanation else value


def _asked_for(call: Node) -> str | None:
    return label(call.content.input, "model")


def _amount(attributes: JsonObject, keys: tuple[str, ...]) -> float:
    paths = (key.partition("/") for key in keys)
    given = (first(mapping(attributes.get(key)), field) if field else attributes.get(key) for key, _, field in paths)
    return next(filter(None, map(loose.amount, given)), 0)
