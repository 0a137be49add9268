"""Regression cases, and the test runs that report on them."""

import json
from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core.addresses import absolute_url
from apps.core.errors import Invalid
from apps.core.types import JsonObject
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.regression import drafting, inspect_samples, listing, proposing
from apps.regression.drafting import Draft
from apps.regression.drafts import MAX_TOLERANCE, CaseChange, CaseFields
from apps.regression.models import Case
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases import cases
from apps.web import case_forms, posts, rule_forms, undo
from apps.web.access import by_latest_run, member_form, member_page, viewed_project, visible_incident
from apps.web.views.problems.finding import successor

PER_PAGE = 50
RESULTS_PER_PAGE = 15

FAILING = Q(is_on=True, failing_since__isnull=False)
BROKEN = Q(is_on=True) & (Q(input="") | Q(rule_lost_text=True))


@member_page
def case_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = _project(request, actor)
    rows = listing.cases(actor.team).filter(project=project)
    counts = {"on": Q(is_on=True), "off": Q(is_on=False), "failing": FAILING, "broken": BROKEN}
    worst_first = rows.alias(broken=BROKEN, failing=FAILING).order_by("-broken", "-failing", "-is_on", "-pk")
    context = {
        "page": Paginator(worst_first, PER_PAGE).get_page(request.GET.get("page")),
        "counts": rows.aggregate(**{name: Count("pk", filter=held) for name, held in counts.items()}),
        "latest": listing.test_runs(actor.team).filter(project=project).order_by("-pk").first(),
    }
    return TemplateResponse(request, "web/cases/list.html", context | _projects(actor, project))


@member_page
def export(request: HttpRequest, actor: Actor) -> HttpResponse:
    if (project := _project(request, actor)) is None:
        raise Invalid("Your team has no project yet, and so no cases.")
    lines = inspect_samples.as_lines(inspect_samples.samples(project, partial(absolute_url, request)))
    download = {"Content-Disposition": f'attachment; filename="{project.slug}-cases.jsonl"'}
    return HttpResponse(lines, "application/x-ndjson", headers=download)


@member_page
def new_case(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Right.WRITE)
    source = _source(request, actor)
    if request.method != "POST":
        return _form(request, cases.draft_case(actor, source, CaseFields()), source)
    if "HX-Request" in request.headers:
        return _tried(request, actor, source)
    case, is_new = cases.create_case(actor, source, case_forms.new_case(request.POST, {"incident": source.uid}))
    messages.success(request, "The case is saved." if is_new else "This case was saved already.")
    return redirect(case)


@member_page
def one_case(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    case = _own_case(actor, id)
    results = case.results.select_related("test_run").order_by("-pk")
    context = {
        "case": case,
        "fix": listing.guarded_fix(case),
        "stand_ins": _stand_ins(case),
        "percent": _percent(case.tolerated_rate),
        "page": Paginator(results, RESULTS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return TemplateResponse(request, "web/cases/case.html", context)


@member_page
def trial(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """It reads many runs, so it is fetched once the page is there."""
    return TemplateResponse(
        request, "web/cases/_evidence.html", {"evidence": drafting.evidence_of(_own_case(actor, id))}
    )


@member_page
def edit(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    case = _own_case(actor, id)
    actor.require(Right.WRITE)
    if request.method != "POST":
        return _form(request, Draft(case, proposing.propose(case.incident) if case.incident else []))
    if "HX-Request" in request.headers:
        return _tried(request, actor, case)
    is_changed = cases.change_case(actor, case, case_forms.change(request.POST))
    messages.success(request, "The case is saved." if is_changed else posts.NOTHING_CHANGED)
    return redirect(case)


@member_form
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    case, action = _own_case(actor, id), posts.text(request.POST, "action")
    actor.require(Right.WRITE)
    if action == "delete":
        cases.delete_case(actor, case)
        messages.success(request, "The case is deleted. If it was pulled into a repository, delete that file too.")
        return redirect(f"{reverse('cases')}?project={case.project.slug}")
    if action not in ("on", "off"):
        raise Invalid("The form must turn the case on or off, or delete it.")
    cases.change_case(actor, case, CaseChange(on=action == "on"))
    back = undo.Undo(request.path, [("action", "off" if action == "on" else "on")])
    undo.tell(request, f"The case is {action}, so test runs {'include' if action == 'on' else 'skip'} it.", back)
    return redirect(case)


@member_page
def test_run_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = _project(request, actor)
    rows = listing.test_runs(actor.team).filter(project=project).order_by("-pk")
    page = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    return TemplateResponse(request, "web/cases/test_runs.html", {"page": page} | _projects(actor, project))


@member_page
def one_test_run(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    test_run = get_object_or_404(listing.test_runs(actor.team), uid=id)
    earlier = test_run.project.cases.filter(is_on=True, created_at__lt=test_run.created_at)
    context = {
        "test_run": test_run,
        "page": Paginator(listing.results_of(test_run), PER_PAGE).get_page(request.GET.get("page")),
        "left_out": earlier.exclude(results__test_run=test_run).count(),
    }
    return TemplateResponse(request, "web/cases/test_run.html", context)


def _own_case(actor: Actor, uid: str) -> Case:
    return get_object_or_404(listing.cases(actor.team), uid=uid)


def _project(request: HttpRequest, actor: Actor) -> Project | None:
    """With no name, the one that was tested last, or else one that has cases."""
    if name := posts.text(request.GET, "project"):
        return viewed_project(actor, name)
    having = by_latest_run(actor.team).filter(pk__in=Case.objects.of_team(actor.team).values("project"))
    tested = listing.test_runs(actor.team).order_by("-pk").values("project")[:1]
    return having.filter(pk__in=tested).first() or having.first() or viewed_project(actor, name)


def _projects(actor: Actor, project: Project | None) -> JsonObject:
    return {"project": project, "projects": by_latest_run(actor.team)}


def _source(request: HttpRequest, actor: Actor) -> Incident | Problem:
    if uid := posts.text(request.GET, "incident"):
        return visible_incident(actor, uid)
    if uid := posts.text(request.GET, "problem"):
        return successor(actor, uid)
    raise Invalid("A case is made from an incident or a problem. Open one, and choose “Make a regression case”.")


def _percent(rate: float) -> str:
    return f"{rate * 100:.12g}"


def _stand_ins(case: Case) -> list[tuple[str, str]]:
    return [(name, case.stand_ins.get(name, "")) for name in case.redacted]


def _form(request: HttpRequest, draft: Draft, source: Incident | Problem | None = None) -> HttpResponse:
    case = draft.case
    # By its incident, so that what is saved is what was shown though the problem's typical incident changes.
    address = f"{request.path}?incident={case.incident.uid}" if source and case.incident else request.path
    context = {
        "draft": draft,
        "case": case,
        "source_problem": source if isinstance(source, Problem) else None,
        "address": address,
        "was": json.dumps(case.editable),
        "values": rule_forms.values_of(case.stored_rule),
        "candidates": [(each, each.rule.model_dump_json()) for each in draft.proposals],
        "stand_ins": _stand_ins(case),
        "percent": _percent(case.tolerated_rate),
        "max_percent": _percent(MAX_TOLERANCE),
    }
    return TemplateResponse(request, "web/cases/form.html", context | rule_forms.context(case.project))


def _tried(request: HttpRequest, actor: Actor, subject: Incident | Problem | Case) -> HttpResponse:
    """With the rule's fields too, when a candidate was chosen."""
    is_chosen, context = "use" in request.POST, dict[str, object]()
    try:
        asked = case_forms.check(request.POST, is_new=not isinstance(subject, Case))
        if isinstance(subject, Case):
            draft = cases.draft_change(actor, subject, asked)
        else:
            draft = cases.draft_case(actor, subject, asked, with_candidates=False)
        context, headers = {"draft": draft, "values": rule_forms.values_of(draft.case.stored_rule)}, {}
    except Invalid as refusal:  # in the trial's place, since htmx would put it in the fields'
        context, headers = {"refusal": refusal.detail}, refusal.headers
    if is_chosen:
        context |= rule_forms.context(subject.project) | {"address": request.get_full_path()}
    return TemplateResponse(request, f"web/cases/{'_check' if is_chosen else '_tried'}.html", context, headers=headers)
