"""The form for a project's score rules and its threshold."""

import json
from itertools import count, takewhile
from typing import Any

from django.http import QueryDict
from pydantic import BaseModel, Field

from apps.core.errors import Invalid
from apps.core.types import JsonObject
from apps.core.validation import FORM, validated
from apps.runs.shapes import ScoreRule
from apps.teams.models import Project
from apps.usecases.projects import ProjectChange
from apps.web import posts

EMPTY_ROWS = 2


class Threshold(BaseModel):
    threshold: float | None = Field(None, gt=0, le=100)  # in percent


def shown(project: Project) -> dict[str, Any]:
    rows = [{name: _typed(rule.get(name)) for name in ScoreRule.model_fields} for rule in project.score_rules]
    return {
        "score_rules": [*rows, *[{}] * EMPTY_ROWS],
        "was_score_rules": json.dumps(rows),
        "threshold": _typed(project.file_above and round(100 * project.file_above, 10)),
    }


def read(sent: QueryDict) -> ProjectChange:
    """Only what its user edited."""
    numbers = takewhile(lambda number: f"name_{number}" in sent, count(1))
    rows = {n: {name: posts.text(sent, f"{name}_{n}") for name in ScoreRule.model_fields} for n in numbers}
    filled = {number: row for number, row in rows.items() if any(row.values())}
    change: JsonObject = {}
    if rows and json.dumps(list(filled.values())) != posts.text(sent, "was_score_rules"):
        change["score_rules"] = [_rule(number, row) for number, row in filled.items()]
    if posts.was_edited(sent, "threshold"):
        percent = posts.form(sent, Threshold).threshold
        change["file_above"] = percent and round(percent / 100, 12)
    return validated(ProjectChange, change, "The form")


def _rule(number: int, row: dict[str, str]) -> ScoreRule:
    try:
        return validated(ScoreRule, {name: value for name, value in row.items() if value}, FORM)
    except Invalid as refusal:
        raise Invalid(f"Rule {number}: {refusal.detail.replace(FORM, 'it')}") from None


def _typed(value: str | float | None) -> str:
    return "" if value is None else value if isinstance(value, str) else repr(value).removesuffix(".0")
