from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django_htmx.http import HttpResponseClientRefresh

from apps.core.errors import Conflict, Invalid
from apps.core.types import JsonObject
from apps.diagnosis import methods
from apps.evaluation import planning, report
from apps.evaluation.models import Evaluation, LeaveOut, Lessons
from apps.evaluation.planning import Options
from apps.incidents.drafts import LEADS
from apps.teams import projects
from apps.teams.access import Actor
from apps.usecases import evaluations
from apps.web import posts
from apps.web.access import member_form, member_page

PER_PAGE = 50
SWITCHES = ("suspects", "runs")


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Its form comes back to it with the cost, and only then is there a button that starts."""
    context: JsonObject = {
        "page": Paginator(actor.team.evaluations.order_by("-pk"), PER_PAGE).get_page(request.GET.get("page")),
        "methods": [*LEADS, *(methods.SCRIPTS if settings.LLM_MODEL else [])],
        "has_model": bool(settings.LLM_MODEL),
        "projects": [str(project) for project in projects.live(actor.team).select_related("team")],
        "kinds_of_lessons": Lessons.choices,
        "ways_to_leave_out": LeaveOut.choices,
        "max_cases": planning.MAX_CASES,
        "asked": Options(),
    }
    if "method" in request.GET:
        try:
            context["asked"] = _options(request.GET)
            context["plan"] = evaluations.plan_evaluation(actor, context["asked"])
        except (Conflict, Invalid) as refusal:
            context["refusal"] = refusal.detail
    return TemplateResponse(request, "web/evaluations/list.html", context)


@member_form
def start(request: HttpRequest, actor: Actor) -> HttpResponse:
    return redirect(evaluations.start_evaluation(actor, _options(request.POST)))


@member_page
def evaluation(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = _own(actor, id)
    cases = report.finished_cases(found).select_related("incident")
    page = Paginator(cases, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "evaluation": report.of_evaluation(found),
        "page": page,
        "pages_anchor": "#cases",
        "cases": [(case, report.answers_of(case).values()) for case in page],
    }
    return TemplateResponse(request, "web/evaluations/evaluation.html", context)


@member_page
def progress(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    if not (found := _own(actor, id)).is_running:
        return HttpResponseClientRefresh()
    context = {"evaluation": found, "progress": report.progress_of(found)}
    return TemplateResponse(request, "web/evaluations/_progress.html", context)


@member_form
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = _own(actor, id)
    match posts.text(request.POST, "action"):
        case "stop":
            evaluations.stop_evaluation(actor, found)
        case "resume":
            evaluations.resume_evaluation(actor, found, posts.form(request.POST, evaluations.Resumption))
        case "delete":
            evaluations.delete_evaluation(actor, found)
            messages.success(request, "The evaluation is deleted.")
            return redirect("evaluations")
        case _:
            raise Invalid("The form must stop, resume or delete the evaluation.")
    return redirect(found)


def _own(actor: Actor, uid: str) -> Evaluation:
    return get_object_or_404(actor.team.evaluations, uid=uid)


def _options(sent: QueryDict) -> Options:
    """A box that is not ticked is not sent."""
    if posts.text(sent, "method") not in methods.SCRIPTS:
        return posts.form(sent, Options, lessons=None)
    return posts.form(sent, Options, lessons=posts.texts(sent, "lessons"), **{name: name in sent for name in SWITCHES})
