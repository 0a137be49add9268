"""What a trace says of its run as a whole: the model, what it used, and how it was judged."""

from collections import Counter
from collections.abc import Sequence

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.loose import first, label, mapping
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.timeline import Node

# On any span. Scores are an object, from a name to a value or to {value, comment}.
SCORES, EXPECTED = "errorhub.scores", "errorhub.expected"

MODELS = (
    *("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id", "mlflow.llm.model"),
    "langfuse.observation.model.name",
)
# `key/field` is a field of the object that an attribute holds.
MEASURES = {
    "input_tokens": (
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "ai.usage.inputTokens"),
        *("ai.usage.promptTokens", "mlflow.chat.tokenUsage/input_tokens"),
        *(f"langfuse.observation.usage_details/{field}" for field in ("input", "input_tokens", "prompt_tokens")),
    ),
    "output_tokens": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
        *("ai.usage.outputTokens", "ai.usage.completionTokens", "mlflow.chat.tokenUsage/output_tokens"),
        *(f"langfuse.observation.usage_details/{field}" for field in ("output", "output_tokens", "completion_tokens")),
    ),
    "cost": (
        *("gen_ai.usage.cost", "llm.cost.total", "operation.cost", "mlflow.llm.cost/total_cost"),
        "langfuse.observation.cost_details/total",
    ),
}


def scores(spans: Sequence[Span]) -> JsonObject:
    return {name: score for span in spans for name, score in mapping(span.attributes.get(SCORES)).items()}


def expected(spans: Sequence[Span]) -> Json:
    given = (embedded(span.attributes.get(EXPECTED)) for span in spans)
    return next((value for value in given if value not in loose.EMPTY), None)


def model(calls: Sequence[Node]) -> str | None:
    """The one that was called most."""
    named = Counter(filter(None, (label(node.span.attributes, *MODELS) or _asked_for(node) for node in calls)))
    return next((name for name, _ in named.most_common(1)), None)


def usage(nodes: Sequence[Node]) -> dict[str, float]:
    """A span's own figure counts only if no span inside it has one: it is their sum, or the same call again."""
    totals: dict[str, float] = {}
    for measure, keys in MEASURES.items():
        used: dict[Node, float] = {}
        for node in reversed(nodes):
            used[node] = sum(used[child] for child in node.children) or _amount(node.span.attributes, keys)
        totals[measure] = sum(used[node] for node in nodes if not node.parent)
    return totals


def _asked_for(call: Node) -> str | None:
    return label(call.content.input, "model")


def _amount(attributes: JsonObject, keys: tuple[str, ...]) -> float:
    paths = (key.partition("/") for key in keys)
    given = (first(mapping(attributes.get(key)), field) if field else attributes.get(key) for key, _, field in paths)
    return next(filter(None, map(loose.amount, given)), 0)
