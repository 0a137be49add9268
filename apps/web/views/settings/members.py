from typing import Any, Literal

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from pydantic import BaseModel

from apps.alerts.models import Channel
from apps.core.addresses import absolute_url
from apps.core.errors import Invalid
from apps.teams import tokens
from apps.teams.access import Actor
from apps.teams.models import Role
from apps.teams.rights import Right
from apps.usecases import members
from apps.web import posts
from apps.web.access import member_page


class MemberChange(BaseModel):
    action: Literal["change", "remove", "invite", "withdraw"] = "change"
    email: str = ""
    role: Role | None = None
    invitation: int = 0


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        actor.require(Right.MANAGE_TEAM)
        asked = posts.form(request.POST, MemberChange)
        if asked.action != "invite":
            messages.success(request, _change(request, actor, asked))
            return redirect("members")
        code = members.invite(actor, asked.role or Role.MEMBER, asked.email)
        context = {"link": absolute_url(request, reverse("join", args=[code])), "mailed_to": asked.email}
    context |= {
        "memberships": actor.team.memberships.select_related("user").order_by("user__email"),
        "invitations": actor.team.invitations.filter(expires_at__gt=timezone.now()).order_by("pk"),
        "roles": Role.values,
    }
    return TemplateResponse(request, "web/settings/members.html", context)


@member_page
def removal(request: HttpRequest, actor: Actor, id: int) -> HttpResponse:
    """Says what ends when this member leaves, and asks about the tokens that would not."""
    member = get_object_or_404(actor.team.memberships, pk=id).user
    actor.require(Right.MANAGE_TEAM)
    context = {
        "member": member,
        "ending": tokens.personal(actor.team, member).order_by("pk"),
        "outliving": tokens.outliving(actor.team, member),
        "channels": Channel.objects.of_projects(actor.team).filter(author=member.email),
        "now": timezone.now(),
    }
    return TemplateResponse(request, "web/settings/removal.html", context)


def _change(request: HttpRequest, actor: Actor, asked: MemberChange) -> str:
    if asked.action == "withdraw":
        members.withdraw(actor, asked.invitation)
        return "The link no longer works."
    if asked.action == "remove":
        members.remove(actor, asked.email, posts.texts(request.POST, "revoke"))
        return f"{asked.email} is no longer in {actor.team}, and their personal tokens have stopped."
    if asked.role is None:
        raise Invalid("Choose a role.")
    if not posts.was_edited(request.POST, "role"):
        return posts.NOTHING_CHANGED
    members.change_role(actor, asked.email, asked.role)
    return f"{asked.email} has the role {asked.role}, and their personal tokens follow it."
