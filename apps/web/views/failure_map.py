from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import BaseModel, Field

from apps.incidents.groups import Category
from apps.incidents.models import Incident
from apps.retrieval.query.filters import Filters
from apps.taxonomy import failure_map, members
from apps.teams import projects
from apps.teams.access import Actor
from apps.web import posts
from apps.web.access import member_page

# More cannot be told apart. Smaller categories share one.
COLOURS = 10

# Of the map's width and height, so that no point is cut by its edge.
MARGIN = 0.03


class Asked(BaseModel):
    page: int = Field(1, ge=1, le=10**6)


@member_page
def page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, number = posts.form(request.GET, Filters), posts.form(request.GET, Asked).page
    points = failure_map.points(actor.team, filters, (number - 1) * failure_map.POINTS)
    sizes = Counter(point.category for point in points if point.category).most_common()
    order: dict[Category | None, int] = {category: n for n, (category, _) in enumerate(sizes)}
    colours = {category: str(n) if n < COLOURS else "other" for category, n in order.items()}
    listed = filters.incidents(actor.team)
    total = (Incident.objects.listed_for(actor.team) if listed is None else listed).count()
    context = {
        "points": [
            (point, colours.get(point.category, "none"), _percent(point.x), _percent(point.y))
            for point in sorted(points, key=lambda each: (order.get(each.category, len(order)), each.x))
        ],
        "legend": [(category, colours[category], size) for category, size in sizes],
        "uncategorised": len(points) - sum(size for _, size in sizes),
        "total": total,
        "in_doubt": members.doubtful(actor.team).count(),
        "newer": number - 1,
        "older": number + 1 if total > number * failure_map.POINTS else None,
        "projects": projects.live(actor.team).select_related("team"),
        "filters": filters,
    }
    return TemplateResponse(request, "web/map.html", context)


def _percent(share: float) -> str:
    return f"{MARGIN + share * (1 - 2 * MARGIN):.2%}"
