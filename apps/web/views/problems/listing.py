"""The list of problems. Its search, filters and order are all in its address."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core.errors import Invalid
from apps.incidents.groups import Problem
from apps.problems import listing as problems
from apps.problems.listing import ProblemFilter
from apps.runs import tags
from apps.runs.models import TagSet
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.web import posts, run_filters
from apps.web.access import member_page, viewed_project
from apps.web.views.problems.finding import selected_ids

PER_PAGE = 25
SEARCH_LENGTH = 200

# The first of each is the default.
STATES = ("unresolved", "regressed", "ignored", "resolved", "open", "all")
ORDERS = {"frequent": "Most runs", "recent": "Last seen", "new": "Newest"}
ORDERED_BY = {"frequent": "occurrences", "recent": "last_seen", "new": "first_seen"}

NARROWING = ("q", "project", "period", "problem", "assignee", *tags.STANDARD)


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent = request.GET
    if "" in sent.values():  # a form sends its empty fields too, and the address is there to be shared
        return redirect(reverse("problems", query={name: values for name, values in sent.lists() if any(values)}))
    name = posts.text(sent, "project")
    project = viewed_project(actor, name) if name else None
    try:
        return TemplateResponse(request, "web/problems/list.html", _found(actor, project, sent))
    except Invalid as refusal:
        return TemplateResponse(request, "web/problems/list.html", {"error": refusal.detail}, status=refusal.status)


def _found(actor: Actor, project: Project | None, sent: QueryDict) -> dict[str, Any]:
    team = actor.team
    state, order = _one_of(sent, "state", [*STATES], "State"), _one_of(sent, "order", [*ORDERS], "Sort by")
    period = _one_of(sent, "period", ["", *run_filters.PERIODS], "Seen in")
    wanted = {name: value for name in tags.STANDARD if (value := posts.text(sent, name))}
    asked = ProblemFilter.model_validate(
        wanted
        | {
            "project": project and str(project),
            "q": posts.text(sent, "q")[:SEARCH_LENGTH],
            "assignee": posts.text(sent, "assignee"),
            "since": run_filters.start_of(period) if period else None,
            "order": ORDERED_BY[order],
        }
    )
    only = {"uid__in": uids} if (uids := selected_ids(sent)) else {}
    counts = dict(asked.problems(team, actor.user).filter(**only).order_by().values_list("state").annotate(Count("pk")))
    counts |= {"all": sum(counts.values()), "unresolved": counts.get("open", 0) + counts.get("regressed", 0)}
    rows = (
        asked.model_copy(update={"state": None if state == "all" else state}).problems(team, actor.user).filter(**only)
    )
    page = Paginator(rows, PER_PAGE).get_page(sent.get("page"))
    tag_sets = project.tag_sets.all() if project else TagSet.objects.filter(project__team=team)
    choices = [choice for choice in run_filters.tag_choices(tag_sets, wanted) if choice.name in tags.STANDARD]
    outdated = problems.of_team(team).live().filter(grouping=Problem.Grouping.OUTDATED)
    return {
        "page": page,
        "problems": problems.summaries(list(page)),
        "states": [(name, counts.get(name, 0)) for name in STATES if name != "open" or name == state],
        "state": state,
        "elsewhere": counts["all"],
        "order": order,
        "orders": ORDERS,
        "period": period,
        "periods": run_filters.PERIODS,
        "q": asked.q,
        "assignee": asked.assignee,
        "members": team.memberships.exclude(user=actor.user)
        .exclude(problems=None)
        .values_list("user__email", flat=True),
        "project": project,
        "projects": projects.live(team),
        "tag_choices": choices,
        "releases": next((choice.values for choice in choices if choice.name == "release"), []),
        "is_filtered": any(name in sent for name in NARROWING),
        "counts_are_wider": bool(wanted or period),
        "is_selection": bool(only),
        "outdated": (outdated.filter(project=project) if project else outdated)
        .values_list("project__slug")
        .annotate(Count("pk"))
        .order_by("project__slug"),
    }


def _one_of(sent: QueryDict, name: str, choices: list[str], label: str) -> str:
    if (value := posts.text(sent, name) or choices[0]) not in choices:
        raise Invalid(f"In the address, “{label}” must be one of {', '.join(filter(None, choices))}.")
    return value
