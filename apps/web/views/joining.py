"""One-time links, and switching between one's teams."""

from typing import cast

from django.contrib import messages
from django.contrib.auth import login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from apps.teams.access import Actor
from apps.teams.models import Role, Team, User
from apps.usecases import members
from apps.usecases.teams import ensure_team
from apps.web.access import activate, member_form, refused_page
from apps.web.accounts import INVITATION
from apps.web.forms import AccountForm, AdministratorForm, TeamForm


@never_cache
@transaction.atomic
def join(request: HttpRequest, code: str) -> HttpResponse:
    invitation = members.lock_invitation(code)
    if invitation is None:
        return refused_page(request, "This link has been used, or has expired.", 404)
    data = request.POST if request.method == "POST" else None
    user = request.user if isinstance(request.user, User) else None
    form: AccountForm | TeamForm | None = None
    if invitation.team is None:
        ownerless = Team.objects.filter(deleted_at=None).exclude(memberships__role=Role.OWNER).order_by("pk")
        form = (TeamForm if user else AdministratorForm)(data, initial={"team": ownerless.first()})
        form.member = user
    elif user is None:
        form, request.session[INVITATION] = AccountForm(data), invitation.digest
    elif user.memberships.filter(team=invitation.team).exists():
        activate(request, invitation.team)
        messages.info(request, f"You are in {invitation.team} already. The link still works for someone else.")
        return redirect("search")
    if data is None or (form and not form.is_valid()):
        return render(request, "web/join.html", {"invitation": invitation, "form": form})

    user = user or cast(AccountForm, form).new_user()
    team = invitation.team or ensure_team(cast(TeamForm, form).cleaned_data["team"])
    members.accept(invitation, user)
    login(request, user)
    activate(request, team)
    return redirect("search")


@member_form
def switch_team(request: HttpRequest, actor: Actor, slug: str) -> HttpResponse:
    activate(request, get_object_or_404(Team, slug=slug, memberships__user=request.user))
    return redirect("search")
