from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from apps.incidents.groups import Category
from apps.jobs.models import UNFINISHED
from apps.taxonomy import members, neighbours, summaries, trends, unconfirmed
from apps.taxonomy.summaries import Summary
from apps.teams.access import Actor
from apps.usecases.categories import Review, may_review, review_category
from apps.usecases.inductions import start_induction
from apps.web import posts
from apps.web.access import member_form, member_page

State = Category.State
WEEKS = 12
CAUSES_SHOWN = 3
PER_PAGE = 25


@dataclass(frozen=True)
class Branch:
    summary: Summary
    weekly: list[int]
    is_growing: bool
    children: Sequence["Branch"] = ()
    unused: Sequence[Category] = ()


@member_page
def tree(request: HttpRequest, actor: Actor) -> HttpResponse:
    team, mondays = actor.team, trends.weeks(WEEKS)
    found = sorted(summaries.of_all(team), key=lambda summary: -summary.count)
    all_trends = trends.by_week(trends.diagnosed(team), mondays)
    growing = {trend.category for trend in all_trends if trend.is_growing}
    accepted = [summary for summary in found if summary.category.state == State.ACCEPTED]

    def branch(summary: Summary) -> Branch:
        below = [other for other in accepted if other.category.parent_id == summary.category.pk]
        used = [other for other in below if other.count or not other.category.is_seed]
        unused = [other.category for other in below if not other.count and other.category.is_seed]
        own = [t for t in all_trends if t.category and summary.category in (t.category, t.category.parent)]
        weekly = trends.weekly_sum(own, mondays)
        return Branch(summary, weekly, summary.category in growing, [*map(branch, used)], unused)

    causes = members.samples([each.category for each in _proposed(found)], team, CAUSES_SHOWN)
    context = {
        "families": [branch(summary) for summary in accepted if summary.category.parent_id is None],
        "proposed": [(each, causes.get(each.category.pk, [])) for each in _proposed(found)],
        "may_review": [each.category for each in found if may_review(actor, each.category)],
        "in_doubt": members.doubtful(team).count(),
        "undiagnosed": unconfirmed.incidents(team).count(),
        "rejected": [p.category for p in found if p.category.state == State.REJECTED and may_review(actor, p.category)],
        "diagnosed": sum(trend.total for trend in all_trends),
        "uncategorised": sum(trend.total for trend in all_trends if trend.category is None),
        "induction": team.inductions.order_by("pk").last(),
    }
    return TemplateResponse(request, "web/taxonomy.html", context)


@member_page
def category(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    listed = Category.objects.visible_to(actor.team).select_related("parent")
    found = get_object_or_404(listed, key=id)
    if found.merged_into:
        return redirect("category", found.merged_into.key)
    summary, mondays = summaries.of_one(found, actor.team), trends.weeks(WEEKS)
    others = listed.filter(state__in=[State.ACCEPTED, State.PROPOSED]).exclude(pk=found.pk).order_by("parent", "pk")
    context = {
        "category": found,
        "summary": summary,
        "page": Paginator(cast(Sequence[members.Member], members.Members(found, actor.team)), PER_PAGE).get_page(
            request.GET.get("page")
        ),
        "pages_anchor": "#members",
        "neighbours": neighbours.of_category(found, actor.team),
        "weekly": trends.weekly_sum(trends.by_week(summary.members, mondays), mondays),
        "may_review": may_review(actor, found),
        "families": [other for other in others if other.parent is None],
        "categories": [other for other in others if other.parent and other.team_id in (None, found.team_id)],
    }
    return TemplateResponse(request, "web/category.html", context)


@member_page
def doubts(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = Paginator(members.doubtful(actor.team).order_by("-fit", "pk"), PER_PAGE).get_page(request.GET.get("page"))
    return TemplateResponse(
        request, "web/doubts.html", {"page": page, "doubts": members.doubts(list(page), actor.team)}
    )


@member_form
def review(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Category.objects.visible_to(actor.team), key=id)
    untouched = {name: None for name in ("name", "description", "parent") if not posts.was_edited(request.POST, name)}
    asked = posts.form(request.POST, Review, **untouched)
    if posts.was_edited(request.POST, "description"):  # it may have been emptied
        asked.description = asked.description or ""
    review_category(actor, found, asked)
    if asked.name and found.title != (typed := " ".join(asked.name.split())) and found.title.startswith(typed):
        messages.info(request, "Another category has that name, so this one has a number after it.")
    messages.success(request, f"The category is {found.state}." if asked.state or asked.merge_into else "It is saved.")
    return posts.back(request, reverse("category", args=[found.key]))


@member_form
def induce(request: HttpRequest, actor: Actor) -> HttpResponse:
    start_induction(actor, for_hub="for_hub" in request.POST)
    return redirect("taxonomy")


@member_page
def induction(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """No content leaves the page as it is, and polling."""
    is_going = get_object_or_404(actor.team.inductions, uid=id).status in UNFINISHED
    return HttpResponse(status=204) if is_going else HttpResponseClientRefresh()


def _proposed(found: Sequence[Summary]) -> list[Summary]:
    return [p for p in found if p.category.state == State.PROPOSED and p.count]
