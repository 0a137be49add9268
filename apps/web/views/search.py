import re
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core import bodies
from apps.core.errors import Invalid, Refusal
from apps.core.json_text import mend_text
from apps.diagnosis import leads
from apps.fixes.overview import overviews
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.ingest.formats import detect
from apps.lessons import choosing, failures
from apps.lessons.failures import Failure
from apps.problems import details
from apps.retrieval import search as retrieval
from apps.retrieval.query.filters import Filters
from apps.runs.models import Tally
from apps.teams import projects
from apps.teams.access import Actor
from apps.web import beside, facets, marking, posts
from apps.web.access import member_form, member_page

RESULTS = 20

# Without a query, this many of the newest can be paged through, and are counted in the facets.
BROWSED = 5000

# A few plain words make a link worth sharing. Anything else was pasted, and may hold what no URL should.
PLAIN_WORDS = re.compile(r"(?:[^\W\d_]{1,16}(?:[ ,.?'-]+|$)){0,16}")
HTTP_STATUS = re.compile(r"\b[45]\d\d\b")  # one counts as a word


@member_page
def search(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent = request.POST if request.method == "POST" else request.GET
    try:
        return _search(request, actor, sent)
    except Refusal as refusal:  # what was pasted stays in the box
        context = {"query": mend_text(sent.get("q", "")), "error": refusal.detail}
        return TemplateResponse(request, "web/search.html", context, status=refusal.status)


def _search(request: HttpRequest, actor: Actor, sent: QueryDict) -> HttpResponse:
    query, filters = posts.text(sent, "q"), posts.form(sent, Filters)
    if request.method == "POST" and PLAIN_WORDS.fullmatch(HTTP_STATUS.sub("status", query, count=1)):
        given = {name: value for name in ("q", *Filters.model_fields) if (value := posts.text(sent, name))}
        return redirect(reverse("search", query=given))
    context = _found(actor, query, filters) if query else _newest(actor, filters, sent)
    context |= {
        "query": query,
        "marks": marking.of_query(query),
        "is_empty": not Incident.objects.listed_for(actor.team).exists(),
    }
    if context["is_empty"]:
        context["has_runs"] = Tally.objects.filter(project__in=actor.team.projects.all()).exists()
    return TemplateResponse(request, "web/search.html", context)


@member_form
def similar(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The body is a trace file, which is read in memory and not stored."""
    reading = detect.read_body(bodies.read(request))
    if not reading.runs:
        raise Invalid("The file marks all of its runs as passed.")
    trajectory, filters = reading.runs[0].bundle.trajectory, posts.form(request.GET, Filters)
    own = list(projects.live(actor.team).select_related("team"))
    # Of several, only the filter can tell which the run belongs to.
    project = own[0] if len(own) == 1 else next((each for each in own if str(each) == filters.project), None)
    located = leads.of_query(actor, project, trajectory)
    problem = details.problem_with(project, located.explanation.findings[0]) if project else None
    context = _found(actor, trajectory, filters, failures.of_run(trajectory, located.explanation.findings, problem))
    context |= beside.context(actor.team, trajectory, located.nearest_passed_run)
    context |= {
        "runs": len(reading.runs),
        "needs_a_project": project is None and bool(own),
        "problem": problem,
        "problem_diagnosis": problem and details.confirmed_for(problem),
        "located": located,
        "suspects": [(suspect, trajectory.events[suspect.position]) for suspect in located.worth_showing],
    }
    return TemplateResponse(request, "web/_found.html", context)


def _found(actor: Actor, query: str | Trajectory, filters: Filters, failure: Failure | None = None) -> dict[str, Any]:
    asked = retrieval.begin(actor.team, query, RESULTS, filters=filters)
    results = asked.results(collapse=True)
    found = [result.incident.pk for result in results]
    return {
        "results": results,
        "lessons": choosing.choose(actor, asked, failure=failure).lessons,
        "is_ranked": True,
        "filters": filters,
        "facets": facets.count(found, actor.team, filters),
    }


def _newest(actor: Actor, filters: Filters, sent: QueryDict) -> dict[str, Any]:
    visible, only = Incident.objects.listed_for(actor.team), filters.incidents(actor.team)
    newest = list((visible if only is None else only).order_by("-pk").values_list("pk", flat=True)[:BROWSED])
    page = Paginator(newest, RESULTS).get_page(sent.get("page"))
    return {
        "results": overviews(visible.filter(pk__in=list(page)).order_by("-pk"), actor.team),
        "page": page,
        "is_capped": len(newest) == BROWSED,
        "filters": filters,
        "facets": facets.count(newest, actor.team, filters),
    }
