"""A trace's tags: which release ran, where, and for whom."""

from collections.abc import Sequence

from apps.core.json_text import embedded
from apps.core.types import JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.spans.span import Span
from apps.runs.tags import USER, pairs

# On any span, or on its resource: JSON from names to values, or an attribute for each.
OWN, OWN_PREFIX = "errorhub.tags", "errorhub.tag."

# In a span's attributes or resource, or in the metadata that tracing tools keep with it.
USUAL = {
    "release": ("service.version", "langfuse.release", "release", "revision_id", "mlflow.source.git.commit"),
    "environment": ("deployment.environment.name", "deployment.environment", "langfuse.environment", "environment"),
    USER: ("user.id", "enduser.id", "enduser.pseudo.id", "langfuse.user.id", "mlflow.trace.user", "user_id", "userId"),
}
LISTS = ("tags", "tag.tags", "langfuse.trace.tags", "gen_ai.tags")


def of_trace(spans: Sequence[Span]) -> dict[str, str]:
    """The outermost span comes first, and wins: a service that the agent called has a release of its own."""
    found: dict[str, str] = {}
    for span in spans:
        found = _of_span(span) | found
    return found


def _of_span(span: Span) -> dict[str, str]:
    given: JsonObject = loose.mapping(span.attributes.get("metadata")) | span.resource | span.attributes
    usual = {tag: loose.label(given, *names) for tag, names in USUAL.items()}
    listed = {} if span.parent_id else pairs(embedded(loose.first(given, *LISTS)))  # frameworks tag their own steps
    single = {key.removeprefix(OWN_PREFIX): value for key, value in given.items() if key.startswith(OWN_PREFIX)}
    return listed | pairs(usual) | pairs(embedded(given.get(OWN))) | pairs(single)
