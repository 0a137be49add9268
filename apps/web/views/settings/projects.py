from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from apps.core.errors import Conflict, Invalid
from apps.core.text import counted
from apps.core.validation import validated
from apps.incidents import policies
from apps.redaction.policy import Profile
from apps.teams.access import Actor
from apps.teams.models import Project, Tracker
from apps.teams.projects import SLUG, ProjectDeleted, find
from apps.teams.rights import Right
from apps.usecases import projects, redaction
from apps.usecases.projects import change_project, create_project, delete_project
from apps.web import posts, run_settings
from apps.web.access import member_page


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        return redirect("project", create_project(actor, posts.text(request.POST, "name")).slug)
    listed = [(project, policies.policy_of(project).profile) for project in actor.team.projects.order_by("slug")]
    return TemplateResponse(request, "web/settings/projects.html", {"projects": listed})


@member_page
def project(request: HttpRequest, actor: Actor, slug: str) -> HttpResponse:
    if not (SLUG.fullmatch(slug) and (found := find(f"{actor.team}/{slug}"))):
        raise Http404
    if found.deleted_at:
        raise ProjectDeleted(found)
    if request.method == "POST":
        action = FORMS.get(request.POST.get("action", ""), _change_settings)
        messages.success(request, action(request.POST, actor, found))
        found.refresh_from_db()
        return redirect("projects") if found.deleted_at else redirect("project", found.slug)
    if found.slug != slug:
        return redirect("project", found.slug)
    policy = policies.policy_of(found)
    context = {
        "project": found,
        "profile": policy.profile,
        "profiles": list(Profile),
        "allow": "\n".join(policy.allow),
        "trackers": Tracker.choices,
        "denied": len(policy.deny),
    } | run_settings.shown(found)
    return TemplateResponse(request, "web/settings/project.html", context)


def _change_settings(sent: QueryDict, actor: Actor, project: Project) -> str:
    fields = [name for name in projects.ProjectChange.model_fields if posts.was_edited(sent, name)]
    asked = validated(projects.ProjectChange, {name: posts.text(sent, name) or None for name in fields}, "The form")
    changed = change_project(actor, project, asked)
    if changed.slug != project.slug:
        return f"It is {changed} now. Its tokens work as before, and your team's scripts may still use the old name."
    return "It is saved." if fields else posts.NOTHING_CHANGED


def _change_judging(sent: QueryDict, actor: Actor, project: Project) -> str:
    change_project(actor, project, asked := run_settings.read(sent))
    return "It applies to the runs that arrive from now on." if asked.model_fields_set else posts.NOTHING_CHANGED


@transaction.atomic
def _change_policy(sent: QueryDict, actor: Actor, project: Project) -> str:
    """The allow list is sent as additions and removals, so that an old tab undoes nobody's change."""
    allow, shown = _terms(sent, "allow"), _terms(sent, "was_allow")
    change = {
        "profile": posts.text(sent, "profile") if posts.was_edited(sent, "profile") else None,
        "add_allow": [term for term in allow if term not in shown],
        "remove_allow": [term for term in shown if term not in allow],
        "add_deny": _terms(sent, "deny"),
    }
    policy = redaction.change_policy(actor, project, validated(policies.PolicyChange, change, "The form"))
    if sent["action"] == "again":
        return f"{counted(redaction.redact_project(actor, project), 'incident')} will be redacted again."
    if not any(change.values()):
        return posts.NOTHING_CHANGED
    return f"It applies to what arrives from now on. The project hides {counted(len(policy.deny), 'term')}."


def _remove_deny_terms(sent: QueryDict, actor: Actor, project: Project) -> str:
    actor.require(Right.CHANGE_REDACTION)
    if sent["action"] == "remove_term":
        asked = validated(policies.PolicyChange, {"remove_deny": [posts.text(sent, "term")]}, "The form")
    elif posts.number(sent, "denied") == len(policies.policy_of(project).deny):
        asked = policies.PolicyChange(deny=[])
    else:
        raise Conflict("The terms have changed since this page was opened. Reload it, and decide again.")
    left = len(redaction.change_policy(actor, project, asked).deny)
    return f"The project hides {counted(left, 'term')} now. What was hidden before stays hidden."


def _delete(sent: QueryDict, actor: Actor, project: Project) -> str:
    actor.require(Right.MANAGE_TEAM)
    if posts.text(sent, "name") != project.slug:
        raise Invalid("To delete the project, type its name.")
    delete_project(actor, project)
    return "The project is being deleted."


def _terms(sent: QueryDict, name: str) -> list[str]:
    return [term.strip() for term in posts.text(sent, name).splitlines() if term.strip()]


FORMS = {
    "judging": _change_judging,
    "redaction": _change_policy,
    "again": _change_policy,
    "remove_term": _remove_deny_terms,
    "remove_all_terms": _remove_deny_terms,
    "delete": _delete,
}
