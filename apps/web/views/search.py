from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from apps.core import bodies, replicas
from apps.core.errors import Invalid, Refusal
from apps.core.json_text import mend_text
from apps.core.validation import validated
from apps.diagnosis import leads
from apps.fixes.overview import Overview, overviews
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident
from apps.ingest.formats import detect
from apps.lessons import choosing, failures
from apps.lessons.failures import Failure
from apps.problems import details
from apps.retrieval import search as retrieval
from apps.retrieval.query import syntax
from apps.retrieval.results import facets
from apps.retrieval.saved_searches import SearchDraft
from apps.runs.models import Tally
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.usecases.searches import delete_search, save_search
from apps.web import beside, marking, posts
from apps.web.access import is_scripted, member_form, member_page
from apps.web.search_state import SearchState

RESULTS = 20

# Without a query, this many of the newest can be paged through, and are counted in the facets.
BROWSED = 5000


@member_page
def search(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent = request.POST if request.method == "POST" else request.GET
    try:
        return _search(request, actor, sent)
    except Refusal as refusal:
        if is_scripted(request):
            raise
        # What was pasted stays in the box.
        context = {"query": mend_text(sent.get("q", "")), "error": refusal.detail}
        return TemplateResponse(request, "web/search.html", context, status=refusal.status)


def _search(request: HttpRequest, actor: Actor, sent: QueryDict) -> HttpResponse:
    state = SearchState.of_form(sent, actor.team)
    if request.method == "POST" and not is_scripted(request):
        if state.is_in_address:
            return redirect(state.address())
        if request.get_full_path() != state.address():  # the paste stays in the body, and its filters join the address
            return redirect(state.address(), preserve_request=True)
    context = replicas.read(lambda: _by_words(actor, state) if state.query else _newest(actor, state))
    context |= {
        "state": state,
        "faults": faults_of(context["results"], actor.team),
        "query": state.query,
        "marks": marking.of_query(state.query),
        "lost_its_query": "pasted" in sent and not state.query,
        "saved_searches": actor.team.searches.exclude(name="").defer("query").order_by("name"),
    }
    if is_scripted(request):
        return TemplateResponse(request, "web/_found.html", context)
    if not Incident.objects.listed_for(actor.team).exists():
        context |= {"is_empty": True, "has_runs": Tally.objects.filter(project__in=actor.team.projects.all()).exists()}
    return TemplateResponse(request, "web/search.html", context)


@member_form
def save(request: HttpRequest, actor: Actor) -> HttpResponse:
    state, is_link = SearchState.of_form(request.POST, actor.team), "link" in request.POST
    if not (is_link or posts.text(request.POST, "name")):
        raise Invalid("Give the search a name.")
    given = {"query": state.query, "is_text": state.is_text, "filters": state.filters.as_parameters()}
    given["name"] = "" if is_link else posts.text(request.POST, "name")
    saved = save_search(actor, validated(SearchDraft, given, "The form"))
    options = state.options.model_copy(update={"saved": saved.uid, "read": None})
    return redirect(replace(state, saved=saved, options=options).address())


@member_form
def delete(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    delete_search(actor, get_object_or_404(actor.team.searches, uid=id))
    messages.success(request, "The search is deleted, and its link no longer opens.")
    return redirect("search")


@member_form
def similar(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The body is a trace file, which is read in memory and not stored."""
    reading = detect.read_body(bodies.read(request))
    if not reading.runs:
        raise Invalid("The file marks all of its runs as passed.")
    trajectory, state = reading.runs[0].bundle.trajectory, SearchState.of_form(request.GET, actor.team)
    own = list(projects.live(actor.team).select_related("team"))
    # Of several, only the filter can tell which the run belongs to.
    project = own[0] if len(own) == 1 else next((each for each in own if str(each) == state.filters.project), None)
    located = leads.of_query(actor, project, trajectory)
    problem = details.problem_with(project, located.explanation.findings[0]) if project else None
    failure = failures.of_run(trajectory, located.explanation.findings, problem)
    context = replicas.read(
        lambda: _found(actor, state, retrieval.begin(actor.team, trajectory, RESULTS, filters=state.filters), failure)
    )
    context |= beside.context(actor.team, trajectory, located.nearest_passed_run)
    context |= {
        "state": state,
        "is_of_a_trace": True,
        "faults": faults_of(context["results"], actor.team),
        "runs": len(reading.runs),
        "needs_a_project": project is None and bool(own),
        "problem": problem,
        "problem_diagnosis": problem and details.confirmed_for(problem),
        "located": located,
        "suspects": [(suspect, trajectory.events[suspect.position]) for suspect in located.worth_showing],
    }
    return TemplateResponse(request, "web/_found.html", context)


def _by_words(actor: Actor, state: SearchState) -> dict[str, Any]:
    """A short error can look typed. If nothing holds what it quotes, it is searched for as any paste is."""
    typed = None if state.is_text else syntax.read(state.query)
    if typed and typed.phrases:
        asked = retrieval.begin(actor.team, typed, RESULTS, filters=state.filters)
        if (asked.holders and asked.holders.snippets) or state.options.read:
            return _found(actor, state, asked) | {"phrases": typed.phrases}
    asked = retrieval.begin(actor.team, state.query, RESULTS, filters=state.filters)
    return _found(actor, state, asked) | {"missing_phrases": typed.phrases if typed else []}


def _found(actor: Actor, state: SearchState, asked: retrieval.Search, failure: Failure | None = None) -> dict[str, Any]:
    matches = asked.matches(collapse=not state.options.every)
    page = Paginator(matches.best, RESULTS).get_page(state.options.page)
    return _paged(state, page) | {
        "results": matches.results((page.number - 1) * RESULTS),
        "lessons": choosing.choose(actor, asked, failure=failure).lessons if page.number == 1 else [],
        "is_ranked": True,
        "can_expand": state.options.every or len(matches.best) < len(matches.ranking),
        "is_partial": matches.is_partial,
        "facets": matches.facets(state.filters),
    }


def _newest(actor: Actor, state: SearchState) -> dict[str, Any]:
    visible, only = Incident.objects.listed_for(actor.team), state.filters.incidents(actor.team)
    newest = list((visible if only is None else only).order_by("-pk").values_list("pk", flat=True)[:BROWSED])
    page = Paginator(newest, RESULTS).get_page(state.options.page)
    return _paged(state, page) | {
        "results": overviews(visible.filter(pk__in=list(page)).order_by("-pk"), actor.team),
        "is_partial": len(newest) == BROWSED,
        "facets": facets.count(newest, {}, actor.team, state.filters),
    }


def faults_of(results: Sequence[Overview], team: Team) -> dict[int, Problem]:
    """By incident, the team's own problems that say what went wrong."""
    members = Recurrence.objects.filter(incident__in=[each.incident for each in results], problem__team=team)
    return {each.pk: each.problem for each in members.filter(is_sure=True).select_related("problem").defer("terms")}


def _paged(state: SearchState, page: "Page[Any]") -> dict[str, Any]:
    around = {"Previous": page.number - 1, "Next": page.number + 1}
    turns = {label: (n, state.address(n)) for label, n in around.items() if n in page.paginator.page_range}
    return {"page": page, "turns": turns}
