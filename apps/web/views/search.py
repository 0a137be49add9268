import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core import limits
from apps.core.addresses import absolute_url
from apps.core.errors import TooLarge
from apps.core.json_text import mend_text
from apps.fixes.overview import overviews
from apps.incidents.models import Incident
from apps.retrieval import search as retrieval
from apps.teams.access import Actor
from apps.web.access import member_page

RESULTS = 20

# A few plain words make a link worth sharing. Anything else was pasted, and may hold what no URL should.
PLAIN_WORDS = re.compile(r"(?:[^\W\d_]{1,16}(?:[ ,.?'-]+|$)){0,16}")


@member_page
def search(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = mend_text((request.POST if request.method == "POST" else request.GET).get("q", "")).strip()
    if len(query) > limits.MAX_TEXT_KB * 1024:
        raise TooLarge(f"The query is longer than the limit of {limits.MAX_TEXT_KB} KB.")
    if request.method == "POST" and PLAIN_WORDS.fullmatch(query):
        return redirect(reverse("search", query={"q": query} if query else None))
    visible = Incident.objects.visible_to(actor.team)
    context = {
        "query": query,
        "results": retrieval.search(actor.team, query, RESULTS)
        if query
        else overviews(visible.order_by("-pk")[:RESULTS], actor.team),
        "is_empty": not visible.exists(),
        "hub_url": absolute_url(request, "/").rstrip("/"),
    }
    return TemplateResponse(request, "web/search.html", context)
