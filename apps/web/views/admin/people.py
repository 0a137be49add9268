from typing import Any, Literal

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse
from pydantic import BaseModel

from apps.teams.models import User
from apps.usecases import users
from apps.web import posts
from apps.web.access import administrator_page

PER_PAGE = 50

CHANGES = {
    "disable": (users.set_active, False, "{} is disabled. Their sessions and personal tokens have stopped."),
    "enable": (users.set_active, True, "{} can sign in again."),
    "promote": (users.set_administrator, True, "{} is an administrator."),
    "demote": (users.set_administrator, False, "{} is no longer an administrator."),
}


class UserChange(BaseModel):
    action: Literal["disable", "enable", "promote", "demote", "reset"]
    email: str


@administrator_page
def listing(request: HttpRequest, user: User) -> HttpResponse:
    context: dict[str, Any] = {}
    if request.method == "POST":
        asked = posts.form(request.POST, UserChange)
        person = get_object_or_404(User, email=asked.email)
        if asked.action != "reset":
            change, value, said = CHANGES[asked.action]
            change(user, person, value)
            messages.success(request, said.format(person))
            return posts.back(request, reverse("admin_people"))
        context = {"link": users.issue_reset_link(user, person), "holder": person}
    found = User.objects.filter(email__icontains=(q := posts.text(request.GET, "q"))).order_by("email")
    page = Paginator(found.prefetch_related("memberships__team"), PER_PAGE).get_page(request.GET.get("page"))
    return TemplateResponse(request, "web/admin/people.html", context | {"page": page, "q": q})
