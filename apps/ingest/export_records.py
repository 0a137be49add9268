"""Writes the `hub_records` of an export."""

from django.db.models import Q

from apps.core.types import JsonObject
from apps.fixes.overview import overview
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.problems import states
from apps.problems.models import Comment
from apps.regression.models import Case
from apps.runs import texts
from apps.runs.models import Run
from apps.runs.outcomes import GIVEN


def of_incident(incident: Incident) -> JsonObject:
    """An incident is exported as one run, so it has the outcomes of its first."""
    return _about(incident) | {"outcomes": _outcomes(incident.runs.exclude(occurrence_id=None).order_by("pk").first())}


def of_run(run: Run) -> JsonObject:
    return (_about(run.incident) if run.incident else {}) | {"outcomes": _outcomes(run)}


def _about(incident: Incident) -> JsonObject:
    problem = Problem.objects.filter(recurrences__incident=incident).first()
    is_first = problem is not None and problem.recurrences.order_by("pk").values_list("pk", flat=True)[0] == incident.pk
    # A case whose incident has expired goes with its problem's first.
    orphans = Q(incident=None, problem__in=problem.with_parts() if problem and is_first else [])
    cases = Case.objects.filter(Q(incident=incident) | orphans).order_by("pk")
    notes = incident.notes.filter(team=incident.team_id).order_by("pk")
    return {
        "notes": list(notes.values("text", "author", "created_at", "visibility")),
        "problem": problem and _problem(problem, incident, is_first),
        "cases": [_case(case) for case in cases if not case.cannot_run],
    }


def _problem(problem: Problem, incident: Incident, is_first: bool) -> JsonObject:
    comments = Comment.objects.filter(problem__in=problem.with_parts() if is_first else []).order_by("pk")
    return {
        "id": problem.uid,
        "is_reviewed": problem.grouping == Problem.Grouping.REVIEWED,
        "state": problem.state,
        "decision": _decision(problem, incident),
        "title": problem.title if problem.title_source == Problem.TitleSource.PERSON else None,
        "assignee": problem.assignee and problem.assignee.user.email,
        "ticket": problem.ticket,
        "comments": [{"text": c.as_written, "author": c.author, "created_at": c.created_at} for c in comments],
    }


def _decision(problem: Problem, incident: Incident) -> JsonObject | None:
    if (triage := states.triage_of(problem)) is None or triage.state == Problem.State.OPEN:
        return None
    fixes = [fix.pk for fix in overview(incident, incident.team).fixes] if triage.fix_id else []
    fields = {
        name: getattr(triage, name) for name in ("state", "author", "made_at", "release", "until", "until_weekly")
    }
    return fields | {"fix": fixes.index(triage.fix_id) if triage.fix_id in fixes else None}


def _case(case: Case) -> JsonObject:
    return case.editable | {"on": case.is_on} | ({} if case.incident_id else {"anchor": None})


def _outcomes(run: Run | None) -> list[JsonObject]:
    if run is None or not (given := [source for source in GIVEN if source in run.marks]):
        return []
    remarks = texts.remarks_of(texts.text_of(run))
    reasons = {explanation.source: explanation.text for explanation in remarks.explanations}
    return [
        {"source": source, "outcome": mark["outcome"], "author": mark["by"], "reason": reasons.get(source)}
        | {"expected": remarks.expected}
        for source in given
        for mark in [run.marks[source]]
    ]
