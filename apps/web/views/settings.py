"""A team's settings. Owners change them, and members may also make tokens."""

from typing import Any, Literal

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from pydantic import BaseModel, Field

from apps.core.addresses import absolute_url
from apps.core.errors import Conflict, Invalid
from apps.core.text import counted
from apps.incidents import policies
from apps.ingest import reredaction, retention
from apps.redaction.policy import Profile
from apps.teams import members, projects, tokens
from apps.teams.access import Actor
from apps.teams.models import Project, Role, Token, Visibility
from apps.web import posts
from apps.web.access import FIRST_PROJECT, chosen_project, member_page

AUDIT_PAGE = 50


class MemberChange(BaseModel):
    action: Literal["change", "remove", "invite", "withdraw"] = "change"
    email: str = ""
    role: Role | None = None
    invitation: int = 0


class ProjectChange(BaseModel):
    visibility: Visibility
    retention_days: int | None = Field(None, ge=1, le=36_500)


class NewToken(BaseModel):
    project: str
    name: str = Field("", max_length=100)
    read_only: bool = False
    days: int | None = Field(None, ge=1, le=3650)


@member_page
def members_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        actor.require_owner()
        asked = posts.form(request.POST, MemberChange)
        if asked.action != "invite":
            messages.success(request, _change_members(actor, asked))
            return redirect("members")
        code = members.invite(actor, asked.role or Role.MEMBER)
        context["link"] = absolute_url(request, reverse("join", args=[code]))
    context |= {
        "memberships": actor.team.memberships.select_related("user").order_by("user__email"),
        "invitations": actor.team.invitations.filter(expires_at__gt=timezone.now()).order_by("pk"),
        "roles": Role.values,
    }
    return TemplateResponse(request, "web/settings/members.html", context)


def _change_members(actor: Actor, asked: MemberChange) -> str:
    if asked.action == "withdraw":
        members.withdraw(actor, asked.invitation)
        return "The link no longer works."
    if asked.action == "remove":
        members.change_role(actor, asked.email, None)
        return f"{asked.email} is no longer in {actor.team}."
    if asked.role is None:
        raise Invalid("The form: role is required.")
    members.change_role(actor, asked.email, asked.role)
    return f"{asked.email} has the role {asked.role}."


@member_page
def projects_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        actor.require_owner()
        slug = projects.slug(posts.text(request.POST, "name"))
        if actor.team.projects.filter(slug=slug).exists():
            raise Conflict(f"There is a project {actor.team}/{slug} already.")
        projects.ensure_project(f"{actor.team}/{slug}")
        actor.record("project.created", slug)
        return redirect("project", slug)
    listed = [(project, policies.policy_of(project).profile) for project in actor.team.projects.order_by("slug")]
    return TemplateResponse(request, "web/settings/projects.html", {"projects": listed})


@member_page
def project_page(request: HttpRequest, actor: Actor, slug: str) -> HttpResponse:
    project = get_object_or_404(actor.team.projects, slug=slug)
    if request.method == "POST":
        actor.require_owner()
        messages.success(request, _change_project(request, actor, project))
        return redirect("projects") if request.POST.get("action") == "delete" else redirect("project", slug)
    policy = policies.policy_of(project)
    context = {
        "project": project,
        "profile": policy.profile,
        "profiles": list(Profile),
        "allow": policy.allow,
        "denied": len(policy.deny),
    }
    return TemplateResponse(request, "web/settings/project.html", context)


def _change_project(request: HttpRequest, actor: Actor, project: Project) -> str:
    sent = request.POST
    match sent.get("action"):
        case "redaction" | "again" as action:
            allow, deny = (
                [term for term in posts.text(sent, name).splitlines() if term.strip()] for name in ("allow", "deny")
            )
            asked = posts.form(sent, policies.PolicyChange, allow=allow, deny=deny)
            kept = [] if "forget" in sent else policies.policy_of(project).deny
            policies.change(actor, project, asked, also_deny=kept)
            if action == "redaction":
                return "It applies to what arrives from now on."
            return f"{counted(reredaction.queue_project(actor, project), 'incident')} will be redacted again."
        case "delete":
            if posts.text(sent, "name") != project.slug:
                raise Invalid("To delete the project, type its name.")
            retention.delete_project(actor, project)
            return "The project is being deleted."
    changed = posts.form(sent, ProjectChange)
    if changed.visibility != project.default_visibility:
        projects.set_default_visibility(actor, project, changed.visibility)
    projects.set_retention(actor, project, changed.retention_days)
    return "It is saved."


@member_page
def tokens_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    live, context = Token.objects.filter(project__team=actor.team, revoked_at=None), {}
    if request.method == "POST":
        actor.require_write()
        if uid := posts.text(request.POST, "revoke"):
            tokens.revoke(actor, get_object_or_404(live, uid=uid))
            return redirect("tokens")
        asked = posts.form(request.POST, NewToken)
        project = chosen_project(actor, asked.project)
        secret = tokens.issue(actor, project, name=asked.name, read_only=asked.read_only, days=asked.days)
        context = {"secret": secret, "hub_url": absolute_url(request, "/").rstrip("/")}
    listed = {
        "tokens": live.select_related("project").order_by("-pk"),
        "projects": actor.team.projects.order_by("slug").values_list("slug", flat=True) or [FIRST_PROJECT],
        "now": timezone.now(),
    }
    return TemplateResponse(request, "web/settings/tokens.html", {**context, **listed})


@member_page
def audit_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_owner()
    page = Paginator(actor.team.audit_events.order_by("-pk"), AUDIT_PAGE).get_page(request.GET.get("page"))
    return TemplateResponse(request, "web/settings/audit.html", {"page": page})
