from collections.abc import Callable
from typing import Annotated, Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from pydantic import BaseModel, Field, StringConstraints

from apps.core.addresses import absolute_url
from apps.core.errors import Invalid
from apps.teams.access import Actor
from apps.teams.models import Role, Team, User
from apps.usecases import administration, members
from apps.usecases.teams import set_budget
from apps.web import hub_status, posts
from apps.web.access import administrator_page


class BudgetForm(BaseModel):
    monthly_tokens: int | None = Field(None, ge=0, le=2**62)


class RoleForm(BaseModel):
    role: Role = Role.OWNER


class GroupForm(BaseModel):
    group: Annotated[str, StringConstraints(max_length=255)]
    role: Role | None = None


@administrator_page
def listing(request: HttpRequest, user: User) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        owner = posts.text(request.POST, "email")
        created, code = administration.create_team(user, posts.text(request.POST, "name"), owner)
        context = _invited(request, created, code, owner)
    context |= {"vitals": hub_status.vitals(), "usages": hub_status.usage(Team.objects.order_by("slug"))}
    return TemplateResponse(request, "web/admin/teams.html", context | _defaults())


@administrator_page
def team(request: HttpRequest, user: User, slug: str) -> HttpResponse:
    managed = get_object_or_404(Team, slug=slug, deleted_at=None)
    actor, sent, context = Actor.administrator(user, managed), request.POST, {}
    if (action := sent.get("action", "")) == "invite":
        code = members.invite(actor, Role.OWNER, email := posts.text(sent, "email"))
        context = _invited(request, managed, code, email)
    elif request.method == "POST":
        if action not in FORMS:
            raise Invalid("The form does not say what to do. Reload the page.")
        messages.success(request, FORMS[action](sent, actor, user))
        managed.refresh_from_db()
        return redirect("admin") if managed.deleted_at else redirect("admin_team", managed.slug)
    memberships = list(managed.memberships.select_related("user").order_by("user__email"))
    context |= {
        "managed": managed,
        "usage": hub_status.usage(Team.objects.filter(pk=managed.pk))[0],
        "memberships": memberships,
        "is_in_it": any(membership.user == user for membership in memberships),
        "mappings": managed.group_mappings.order_by("group"),
        "roles": Role.values,
    }
    return TemplateResponse(request, "web/admin/team.html", context | _defaults())


def _defaults() -> dict[str, Any]:
    return {"default_budget": settings.LLM_MONTHLY_TOKENS, "has_llm": bool(settings.LLM_MODEL)}


def _invited(request: HttpRequest, to: Team, code: str, email: str) -> dict[str, Any]:
    return {"link": absolute_url(request, reverse("join", args=[code])), "invited_to": to, "mailed_to": email}


def _rename(sent: QueryDict, actor: Actor, user: User) -> str:
    renamed = administration.rename_team(actor, posts.text(sent, "name"))
    if renamed.slug == actor.team.slug:
        return posts.NOTHING_CHANGED
    return f"It is {renamed} now. Its tokens work as before, and its own scripts may still use the old name."


def _budget(sent: QueryDict, actor: Actor, user: User) -> str:
    set_budget(actor, tokens := posts.form(sent, BudgetForm).monthly_tokens)
    return "It has the hub's default budget." if tokens is None else f"It may use {tokens:,} tokens a month."


def _join(sent: QueryDict, actor: Actor, user: User) -> str:
    administration.join_team(user, actor.team, posts.form(sent, RoleForm).role)
    return f"You are in {actor.team}, and its audit log says so. Switch to it in the menu."


def _map_group(sent: QueryDict, actor: Actor, user: User) -> str:
    asked = posts.form(sent, GroupForm)
    administration.map_group(actor, asked.group, asked.role)
    return "Each person's teams follow when they next sign in."


def _delete(sent: QueryDict, actor: Actor, user: User) -> str:
    if posts.text(sent, "name") != actor.team.slug:
        raise Invalid("To delete the team, type its name.")
    administration.start_deleting_team(actor)
    return f"{actor.team} is being deleted."


FORMS: dict[str, Callable[[QueryDict, Actor, User], str]] = {
    "rename": _rename,
    "budget": _budget,
    "join": _join,
    "group": _map_group,
    "delete": _delete,
}
