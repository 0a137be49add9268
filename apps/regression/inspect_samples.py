"""A project's cases as a dataset for Inspect, with the field names that its `json_dataset` reads."""

import json
from collections.abc import Callable, Iterable

from apps.core.errors import Conflict
from apps.core.types import JsonObject
from apps.regression.models import Case
from apps.teams.models import Project


def samples(project: Project, absolute: Callable[[str], str]) -> list[JsonObject]:
    """Of the cases that are on. One that cannot run stops the export, so that no test is dropped unnoticed."""
    cases = list(project.cases.filter(is_on=True).order_by("pk"))
    for case in cases:
        if case.cannot_run:
            raise Conflict(f"The case {case.uid} cannot run, so mend it or turn it off first. {case.cannot_run}")
    return [_sample(case, absolute(case.get_absolute_url())) for case in cases]


def as_lines(rows: Iterable[JsonObject]) -> str:
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _sample(case: Case, url: str) -> JsonObject:
    metadata = {
        "title": case.title,
        "url": url,
        "rule": case.stored_rule,
        "later_turns": case.filled_later_turns,
        "anchor": case.anchor,
        "tolerated_rate": case.tolerated_rate,
        "redacted": case.redacted,
        "stand_ins": case.stand_ins,
    }
    return {"id": case.uid, "input": case.filled_input, "target": case.rule.sentence, "metadata": metadata}
