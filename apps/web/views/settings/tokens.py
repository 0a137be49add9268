from typing import Literal

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from pydantic import BaseModel, Field

from apps.core.addresses import absolute_url
from apps.teams import projects, tokens
from apps.teams.access import Actor
from apps.teams.models import TokenKind
from apps.teams.rights import Right
from apps.usecases.tokens import issue_token, revoke_token
from apps.web import posts
from apps.web.access import FIRST_PROJECT, chosen_project, member_page


class NewToken(BaseModel):
    project: str
    kind: Literal["personal", "project"] = "personal"
    name: str = Field("", max_length=100)
    read_only: bool = False
    days: int | None = Field(None, ge=1, le=3650)


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    unrevoked, context = tokens.unrevoked(actor.team), {}
    if request.method == "POST":
        if uid := posts.text(request.POST, "revoke"):
            revoke_token(actor, get_object_or_404(unrevoked, uid=uid))
            messages.success(request, "The token no longer works.")
            return redirect("tokens")
        actor.require(Right.MAKE_OWN_TOKENS)
        asked = posts.form(request.POST, NewToken)
        options = asked.model_dump(include={"name", "read_only", "days"})
        secret = issue_token(actor, chosen_project(actor, asked.project), for_team=asked.kind == "project", **options)
        context = {"secret": secret, "hub_url": absolute_url(request, "/").rstrip("/")}
    rows = [(token, tokens.may_revoke(actor, token)) for token in unrevoked.order_by("-pk")]
    listed = {
        "tokens": rows,
        "has_legacy": any(token.kind == TokenKind.LEGACY for token, _ in rows),
        "projects": projects.live(actor.team),
        "first_project": FIRST_PROJECT,
        "now": timezone.now(),
    }
    return TemplateResponse(request, "web/settings/tokens.html", {**context, **listed})
