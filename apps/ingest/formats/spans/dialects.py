"""Rewrites what a vendor's SDK says in its own way, so that the rest of the package reads plain attributes."""

import json

from apps.core.json_text import embedded, mend_text
from apps.core.types import Json
from apps.ingest.formats.loose import label
from apps.ingest.formats.spans.span import Span

MLFLOW_MARKS = ("mlflow.spanType", "mlflow.traceRequestId")


def plain(span: Span) -> Span:
    return _langfuse(_mlflow(span))


def decoded(value: Json) -> Json:
    """Like `embedded`, and it also reads a text that was written as a JSON string, as often as it was."""
    while isinstance(value, str) and value.startswith('"') and value.endswith('"'):
        try:
            value = mend_text(json.loads(value))
        except ValueError:
            break
    return embedded(value)


def _mlflow(span: Span) -> Span:
    """MLflow writes every value as JSON."""
    if not any(mark in span.attributes for mark in MLFLOW_MARKS):
        return span
    attributes = {key: decoded(value) for key, value in span.attributes.items() if value != "null"}
    return span.model_copy(update={"attributes": attributes})


def _langfuse(span: Span) -> Span:
    """Langfuse has a level where others have a status."""
    if span.error or (label(span.attributes, "langfuse.observation.level") or "").upper() != "ERROR":
        return span
    said = label(span.attributes, "langfuse.observation.status_message")
    return span.model_copy(update={"error": said or "The observation failed."})
