from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.response import TemplateResponse

from apps.diagnosis import details, leads, methods
from apps.fixes import experiments
from apps.fixes.models import Experiment
from apps.fixes.overview import Overview, overview
from apps.incidents import storage
from apps.incidents.drafts import Method, State
from apps.incidents.groups import Category
from apps.incidents.models import Incident
from apps.ingest import export
from apps.jobs.models import Status
from apps.problems.details import best_fix, confirmed_for
from apps.retrieval import search
from apps.runs.outcomes import Source
from apps.runs.overview import overviews
from apps.taxonomy import members
from apps.teams.access import Actor
from apps.web import run_story, steps, timeline
from apps.web.access import member_page, visible_incident
from apps.web.steps import STEPS_PER_PAGE
from apps.web.templatetags.hub import best_first
from apps.web.views import recovery
from apps.web.views.experiments import ARMS, COUNTS, listings
from apps.web.views.search import faults_of

SIMILAR = 5
SHOWN_DIAGNOSES = 12
SHOWN_RUNS = 5


@member_page
def incident(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    team, found, whole = actor.team, visible_incident(actor, id), "whole" in request.GET
    # Read before what they make. Otherwise one that ends in between would show neither as waiting nor as done.
    analyses = list(found.analyses.filter(team=team).defer("sealed"))
    recoveries = recovery.waiting_or_failed(found, team)
    seen = overview(found, team)
    causes = [d.pk for d in seen.diagnoses if d.method != Method.RULES]
    shown = found.diagnoses.filter(pk__in=causes if whole else causes[:SHOWN_DIAGNOSES])
    layers = list(shown.best_first().select_related("team"))
    described = details.describe(layers, found, team)
    replicated = set(
        Experiment.objects.filter(fix__in=seen.fixes).exclude(replicator=None).values_list("fix", flat=True)
    )
    problem = team.problems.filter(recurrences__incident=found).first()
    placing = members.placing_of(found, team)
    context = (
        {
            "seen": seen,
            "incident": found,
            "guilty": seen.diagnosis.position if seen.diagnosis else None,
            "diagnosis_count": len(causes),
            "diagnoses": described,
            "best": next((each for each in described if each.diagnosis == seen.diagnosis), None),
            "listings": listings(best_first(seen.fixes), team, whole),
            "experiment_arms": ARMS,
            "experiment_counts": COUNTS,
            "replications": [
                (fix, r) for fix in seen.fixes if fix.pk in replicated for r in experiments.replications(fix, team)
            ],
            "notes": found.notes.visible_to(team).select_related("team"),
            "placing": placing,
            "category": placing and placing.category,
            "categories": Category.objects.visible_to(team)
            .filter(state=Category.State.ACCEPTED)
            .exclude(parent=None)
            .select_related("parent")
            .order_by("parent", "pk"),
            "problem": problem,
            "problem_diagnosis": problem and confirmed_for(problem),
            "problem_fix": problem and best_fix(problem),
            "analyses": [a for a in analyses if not a.is_over or (a.status == Status.FAILED and a == analyses[-1])],
            "methods": [*(reversed(methods.SCRIPTS) if settings.LLM_MODEL else []), Method.MEMORY],
            "recoveries": recoveries,
            "strategies": recovery.possible_strategies(seen),
            "has_model": bool(settings.LLM_MODEL),
            "revisions": list(found.revisions.filter(team=team).order_by("-pk")),
            "artifacts": found.artifacts.all(),
            "can_change": actor.can_write and found.team_id == team.pk,
        }
        | steps.of_incident(request.GET, found, seen.diagnoses)
        | (_runs(found) if found.team_id == team.pk else {})
    )
    # Leads need the whole run, so those of a long one are fetched once the page is there.
    return TemplateResponse(
        request, "web/incident.html", context | (_leads(actor, seen) if found.step_count <= STEPS_PER_PAGE else {})
    )


@member_page
def timeline_and_leads(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = visible_incident(actor, id)
    context = {"incident": found, "can_change": actor.can_write and found.team_id == actor.team.pk}
    return TemplateResponse(request, "web/_late_leads.html", context | _leads(actor, overview(found, actor.team)))


@member_page
def similar(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = visible_incident(actor, id)
    results = search.search(actor.team, found, SIMILAR, collapse=True)
    context = {"results": results, "is_ranked": True, "compared_with": found, "faults": faults_of(results, actor.team)}
    return TemplateResponse(request, "web/_results.html", context)


@member_page
def bundle(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = visible_incident(actor, id)
    download = {"Content-Disposition": f'attachment; filename="bundle_{found.uid}.json"'}
    return JsonResponse(export.bundle(found, actor.team), headers=download)


def _runs(found: Incident) -> dict[str, Any]:
    """For its own team only, since runs never leave theirs."""
    latest = found.runs.order_by("-happened_at", "-pk")
    runs = overviews(list(latest[: SHOWN_RUNS + 1]))
    filed = [seen for seen in runs if seen.run.is_filed] or overviews(list(latest.exclude(occurrence_id=None)[:1]))
    telling = filed or runs
    return {
        "runs": runs[:SHOWN_RUNS],
        "has_more_runs": len(runs) > SHOWN_RUNS,
        "judged": min(telling, key=lambda seen: not (seen.marks and seen.marks[0].reason), default=None),
        "expecting": next((seen for seen in [*telling, *runs] if seen.remarks.expected is not None), None),
        "scores": run_story.scores_in(found.metadata),
        "has_unfiled_runs": any(not seen.run.is_filed for seen in runs),
        "has_persons_word": any(Source.PERSON in seen.run.marks for seen in runs),
    }


def _leads(actor: Actor, seen: Overview) -> dict[str, Any]:
    trajectory = storage.read_trajectory(seen.incident)
    located = leads.of_incident(actor.team, seen.incident, trajectory)
    guilty = seen.diagnosis.position if seen.diagnosis else None
    is_settled = any(d.state == State.CONFIRMED and d.position is not None for d in seen.diagnoses)
    suspects = [] if is_settled else located.worth_showing
    symptoms = {symptom.position or 0 for symptom in located.symptoms}
    return {
        "located": located,
        "guilty": guilty,
        "suspects": [(suspect, trajectory.events[suspect.position]) for suspect in suspects],
        "symptom": located.symptoms[-1] if located.symptoms else None,
        "lanes": timeline.lanes(
            trajectory.events, guilty, {suspect.position for suspect in suspects}, symptoms
        ).items(),
    }
