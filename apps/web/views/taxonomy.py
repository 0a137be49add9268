from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from apps.incidents.groups import Category
from apps.jobs.models import UNFINISHED
from apps.taxonomy import categories, inductions, profiles, trends
from apps.taxonomy.profiles import Profile
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.web import posts
from apps.web.access import member_page

State = Category.State
WEEKS = 12


@dataclass(frozen=True)
class Branch:
    profile: Profile
    weekly: list[int]
    is_growing: bool
    children: Sequence["Branch"] = ()
    unused: Sequence[Category] = ()


@member_page
def tree(request: HttpRequest, actor: Actor) -> HttpResponse:
    team, mondays = actor.team, trends.weeks(WEEKS)
    rows = trends.rows(team)
    found = sorted(profiles.of(profiles.listed(team), team, rows), key=lambda profile: -profile.count)
    growing = {trend.category for trend in trends.by_week(rows, mondays) if trend.is_growing}
    accepted = [profile for profile in found if profile.category.state == State.ACCEPTED]

    def branch(profile: Profile) -> Branch:
        below = [other for other in accepted if other.category.parent_id == profile.category.pk]
        used = [other for other in below if other.count or not other.category.is_seed]
        unused = [other.category for other in below if not other.count and other.category.is_seed]
        return Branch(
            profile, trends.weekly(profile.rows, mondays), profile.category in growing, [*map(branch, used)], unused
        )

    context = {
        "families": [branch(profile) for profile in accepted if profile.category.parent_id is None],
        "proposed": _waiting(actor, found),
        "rejected": [
            p.category for p in found if p.category.state == State.REJECTED and _may_review(actor, p.category)
        ],
        "diagnosed": len(rows),
        "uncategorised": sum(row.category is None for row in rows),
        "induction": team.inductions.order_by("pk").last(),
    }
    return TemplateResponse(request, "web/taxonomy.html", context)


@member_page
def category(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    listed = Category.objects.visible_to(actor.team).select_related("parent")
    found = get_object_or_404(listed, key=id)
    if found.merged_into:
        return redirect("category", found.merged_into.key)
    portrait = profiles.portrait(found, actor.team)
    others = listed.filter(state__in=[State.ACCEPTED, State.PROPOSED]).exclude(pk=found.pk).order_by("parent", "pk")
    context = {
        "category": found,
        "portrait": portrait,
        "weekly": trends.weekly(portrait.rows, trends.weeks(WEEKS)),
        "may_review": _may_review(actor, found),
        "families": [other for other in others if other.parent is None],
        "categories": [other for other in others if other.parent and other.team_id in (None, found.team_id)],
    }
    return TemplateResponse(request, "web/category.html", context)


@require_POST
@member_page
def review(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Category.objects.visible_to(actor.team), key=id)
    untouched = {name: None for name in ("name", "description", "parent") if not posts.was_edited(request.POST, name)}
    asked = posts.form(request.POST, categories.Review, **untouched)
    categories.review(actor, found, asked)
    messages.success(request, f"The category is {found.state}." if asked.state or asked.merge_into else "It is saved.")
    return posts.back(request, reverse("category", args=[found.key]))


@require_POST
@member_page
def induce(request: HttpRequest, actor: Actor) -> HttpResponse:
    inductions.start(actor, for_hub="for_hub" in request.POST)
    return redirect("taxonomy")


@member_page
def induction(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """No content leaves the page as it is, and polling."""
    is_going = get_object_or_404(actor.team.inductions, uid=id).status in UNFINISHED
    return HttpResponse(status=204) if is_going else HttpResponseClientRefresh()


def to_review(actor: Actor) -> list[Profile]:
    proposed = [category for category in profiles.listed(actor.team) if category.state == State.PROPOSED]
    return _waiting(actor, profiles.of(proposed, actor.team, trends.rows(actor.team))) if proposed else []


def _waiting(actor: Actor, found: Sequence[Profile]) -> list[Profile]:
    return [p for p in found if p.category.state == State.PROPOSED and p.count and _may_review(actor, p.category)]


def _may_review(actor: Actor, category: Category) -> bool:
    return not category.is_seed and (Right.WRITE if category.team_id else Right.REVIEW_HUB_CATEGORIES) in actor.rights
