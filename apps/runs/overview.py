"""Runs as the pages and the API show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import prefetch_related_objects

from apps.incidents.models import Incident
from apps.runs import tags, texts
from apps.runs.models import Run, RunText
from apps.runs.outcomes import Mark, Source
from apps.runs.shapes import Remarks


class ExplainedMark(NamedTuple):
    source: Source
    outcome: str
    by: str
    at: datetime
    reason: str | None
    position: int | None


@dataclass(frozen=True)
class RunOverview:
    run: Run
    remarks: Remarks
    has_steps: bool
    probability: float | None
    incident: str | None  # while the run is filed
    withdrawn_from: str | None
    problem: str | None
    title: str | None

    @property
    def tags(self) -> dict[str, str]:
        values = self.run.tags.values
        ordered = {name: values[name] for name in (*tags.STANDARD, *sorted(values)) if name in values}
        return ordered | ({tags.USER: self.run.user} if self.run.user else {})

    @property
    def marks(self) -> list[ExplainedMark]:
        """The one that decides comes first."""
        reasons = {each.source: (each.text, each.position) for each in self.remarks.explanations}
        marks = {source: Mark(**self.run.marks[source]) for source in Source if source in self.run.marks}
        return [ExplainedMark(s, m.outcome, m.by, m.at, *reasons.get(s, (None, None))) for s, m in marks.items()]


def overviews(runs: Sequence[Run]) -> list[RunOverview]:
    """A few queries, however many there are."""
    prefetch_related_objects(list(runs), "tags")
    found = RunText.objects.only("remarks", "size", "probability").in_bulk([run.pk for run in runs])
    linked = Incident.objects.filter(pk__in={run.incident_id for run in runs if run.incident_id})
    incidents = {pk: rest for pk, *rest in linked.values_list("pk", "uid", "title", "recurrence__problem__uid")}
    seen = []
    for run in runs:
        text = found.get(run.pk) or RunText()
        remarks, (uid, title, problem) = texts.remarks_of(text), incidents.get(run.incident_id or 0, [None] * 3)
        seen.append(
            RunOverview(
                run,
                remarks,
                has_steps=uid is not None or text.size > 0,
                probability=text.probability,
                incident=uid if run.is_filed else None,
                withdrawn_from=None if run.is_filed else uid,
                problem=problem if run.is_filed else None,
                title=title or remarks.title,
            )
        )
    return seen
