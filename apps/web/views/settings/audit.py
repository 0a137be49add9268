from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from apps.history import log
from apps.teams.access import Actor
from apps.web import posts
from apps.web.access import member_page

PER_PAGE = 50


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    asked = posts.form(request.GET, log.LogFilter)
    page = Paginator(log.audit_log(actor, asked), PER_PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "entries": log.entries(actor.team, list(page)), "asked": asked, "subjects": log.SUBJECTS}
    return TemplateResponse(request, "web/settings/audit.html", context)
