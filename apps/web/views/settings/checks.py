"""A project's checks, and its rubric."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from apps.core.errors import Invalid
from apps.core.types import JsonObject
from apps.core.validation import validated
from apps.detection import past_runs, rubrics
from apps.detection.models import Check
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases import checks
from apps.usecases.rubrics import RubricChange, change_rubric
from apps.web import posts, rule_forms
from apps.web.access import member_page

FROM_NOW_ON = "It applies to the runs that arrive from now on."
RUNS_STAY = "The runs that broke it keep their outcome."
IS_OFF = "The check is saved, and is off."


@dataclass(frozen=True)
class Form:
    """For a check, or for a new one."""

    check: Check | None
    values: JsonObject


@member_page
def page(request: HttpRequest, actor: Actor, slug: str) -> HttpResponse:
    if not (projects.SLUG.fullmatch(slug) and (project := projects.find(f"{actor.team}/{slug}"))):
        raise Http404
    if project.deleted_at:
        raise projects.ProjectDeleted(project)
    check = get_object_or_404(project.checks, uid=uid) if (uid := posts.text(request.GET, "check")) else None
    action = request.POST.get("action")
    if request.method != "POST":
        if "trial" in request.GET and check:
            return _with_trial(request, project, check, {"trial": past_runs.trial(project, check.rule)})
        return _page(request, project) if project.slug == slug else redirect("checks", project.slug)
    if action == "rubric":
        messages.success(request, _change_rubric(request.POST, actor, project))
        return redirect("checks", project.slug)
    actor.require(Right.WRITE)
    if action == "try":
        headers: dict[str, str] = {}
        try:
            tried: JsonObject = {"trial": checks.try_rule(actor, project, rule_forms.rule_of(request.POST))}
        except Invalid as refusal:  # in the trial's place, since htmx would put it in the button's
            tried, headers = {"refusal": refusal.detail}, refusal.headers
        return _with_trial(request, project, check, tried | {"is_draft": True}, headers)
    messages.success(request, _change(request.POST, actor, check) if check else _add(request.POST, actor, project))
    return redirect("checks", project.slug)


def _page(request: HttpRequest, project: Project, draft: Form | None = None, **more: object) -> HttpResponse:
    forms = [Form(check, rule_forms.values_of(check.stored_rule)) for check in project.checks.order_by("pk")] + [
        Form(None, {})
    ]
    *stored, new = (draft if draft and draft.check == form.check else form for form in forms)
    standing = rubrics.standing(project)
    context = {
        "project": project,
        "forms": stored,
        "new_form": new,
        "standing": standing,
        "rubric": standing.rubric,
        "percent": f"{standing.rubric.share * 100:.10g}",
        "kept_days": rubrics.KEPT_DAYS,
    }
    return TemplateResponse(request, "web/settings/checks.html", rule_forms.context(project) | context | more)


def _with_trial(
    request: HttpRequest,
    project: Project,
    check: Check | None,
    tried: JsonObject,
    headers: dict[str, str] | None = None,
) -> HttpResponse:
    if "HX-Request" in request.headers:
        return TemplateResponse(request, "web/settings/_trial.html", {"tried": tried}, headers=headers)
    draft = Form(check, request.POST.dict()) if "is_draft" in tried else None
    return _page(request, project, draft, tried=tried | {"check": check})


def _add(sent: QueryDict, actor: Actor, project: Project) -> str:
    new = checks.NewCheck(rule=rule_forms.rule_of(sent), on=sent.get("action") != "add_off")
    return f"The check is on. {FROM_NOW_ON}" if checks.create_check(actor, project, new).is_on else IS_OFF


def _change(sent: QueryDict, actor: Actor, check: Check) -> str:
    action = sent.get("action")
    if action == "delete":
        checks.delete_check(actor, check)
        return f"The check is deleted. {RUNS_STAY}"
    if action in ("on", "off"):
        checks.change_check(actor, check, checks.CheckChange(on=action == "on"))
        return f"The check is {action}. {FROM_NOW_ON if action == 'on' else RUNS_STAY}"
    changed = checks.change_check(actor, check, checks.CheckChange(rule=rule_forms.rule_of(sent)))
    if changed.stored_rule == check.stored_rule:
        return posts.NOTHING_CHANGED
    return f"The check is saved. {FROM_NOW_ON}" if changed.is_on else IS_OFF


def _change_rubric(sent: QueryDict, actor: Actor, project: Project) -> str:
    actor.require(Right.CHANGE_PROJECT)
    asked: JsonObject = {name: posts.text(sent, name) for name in ("text", "on") if posts.was_edited(sent, name)}
    if posts.was_edited(sent, "percent"):
        asked["share"] = _share(posts.text(sent, "percent"))
    rubric = change_rubric(actor, project, validated(RubricChange, asked, "The form"))
    return f"The rubric is on. {FROM_NOW_ON}" if rubric.is_on else "The rubric is saved, and is off."


def _share(percent: str) -> float:
    try:
        if 0 < float(percent) <= 100:
            return float(percent) / 100
    except ValueError:
        pass
    raise Invalid("The share must be a percentage above 0 and at most 100.")
