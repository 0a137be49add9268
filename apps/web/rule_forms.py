"""The fields of a rule, in the form of a check and in that of a regression case."""

from django.http import QueryDict

from apps.core.errors import Invalid
from apps.core.types import JsonObject
from apps.detection import past_runs
from apps.detection.rules import KINDS, AnyRule
from apps.teams.models import Project
from apps.web import posts


def context(project: Project) -> JsonObject:
    """For `_rule_fields.html` and `_rule_names.html`."""
    tools = past_runs.tools(project)
    return {
        "kinds": {kind: rule.label for kind, rule in KINDS.items()},
        "tools": tools,
        "fields": sorted({path for tool in tools for path in (*tool.arguments, *tool.result)}),
    }


def values_of(stored: JsonObject) -> JsonObject:
    return {name: f"{value:.15g}" if isinstance(value, float) else value for name, value in stored.items()}


def rule_of(sent: QueryDict) -> AnyRule:
    """The form sends the fields of every kind. A space at the end of a pattern is part of it."""
    if (shape := KINDS.get(posts.text(sent, "kind"))) is None:
        raise Invalid("Choose a kind of check.")
    pattern = {"pattern": posts.verbatim(sent, "pattern") or None} if "pattern" in shape.model_fields else {}
    return posts.form(sent, shape, **pattern)
